"""Find the groups in a sample: cut it too finely, then merge what no gap keeps apart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from canopy.partition import Partition, median, renumber, subdivide
from canopy.points import Bools, Floats, Ints

MOST_FRAGMENTS = 2500
FRAGMENTS_A_GROUP = 4
CLEAR = 2.3
SLACK = 1.0
COST_GROWTH = 1.5
NOISE = -1
FAINT = 1.9


class Grouping(NamedTuple):
    labels: Ints  # NOISE for a point in no group
    size: int
    silhouette: float
    separation: float  # of a usual group from its closest neighbour


def groupings(points: Floats, rng: np.random.Generator) -> list[Grouping]:
    """From fine to coarse, until all neighbours are clearly apart or one group is left."""
    distinct = len(set(np.einsum("ij,j->i", points, rng.random(points.shape[1])).tolist()))
    labels = np.zeros(len(points), np.intp)
    fragments = min(len(points) // 2, 24 + distinct // 8, MOST_FRAGMENTS)
    found = list(_merging(points, subdivide(points, labels, fragments, rng)))
    best = best_grouping(found)
    finer = min(len(points) // 2, FRAGMENTS_A_GROUP * best.size)
    if finer > fragments:  # some groups will have had no fragment of their own
        found = list(_merging(points, subdivide(points, best.labels + 1, finer, rng)))
    return found


def _merging(points: Floats, labels: Ints) -> Iterator[Grouping]:
    partition = Partition(points, labels)
    grain = median(partition.variances[partition.labels]) or float(partition.squares.mean())
    merger = Merger(points)
    while partition.size > 1:
        separations, real = partition.separations(grain), _real(partition)
        yield Grouping(
            np.where(real, np.cumsum(real) - 1, NOISE)[partition.labels],
            int(real.sum()),
            partition.silhouette(grain),
            median(separations.min(axis=1)[real]),
        )
        fewer = np.minimum(partition.counts[:, None], partition.counts[partition.neighbours])
        apart = separations >= CLEAR + SLACK / np.sqrt(fewer)
        if apart.all():
            return
        partition = merger.step(partition, apart)
    yield Grouping(partition.labels, 1, 0.0, np.inf)


def best_grouping(candidates: list[Grouping]) -> Grouping:
    """The best silhouette, among groupings that are more than cuts through one mass."""
    distinct = [each for each in candidates if each.separation >= FAINT - 0.7 / each.size]
    return max(reversed(distinct or candidates[-1:]), key=lambda each: each.silhouette)


def regroup(points: Floats, labels: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Exactly `size` groups, whatever the gaps; fewer only if so many points are not distinct."""
    labels, merger = renumber(labels), Merger(points, fewest=size)
    if labels.max() >= size:
        partition = Partition(points, labels)
        while partition.size > size:
            partition = merger.step(partition)
        labels = partition.labels
    return subdivide(points, labels, size, rng)


class Merger:
    """Merges the neighbours that add least squared error, in batches of similar cost."""

    def __init__(self, points: Floats, fewest: int = 1) -> None:
        self._points, self._fewest = points, fewest
        self._limit = 0.0

    def step(self, partition: Partition, apart: Bools | bool = False) -> Partition:
        costs = np.where(apart, np.inf, partition.merge_costs())
        cheapest = np.sort(costs.min(axis=1))
        limit = self._limit * COST_GROWTH or median(cheapest[np.isfinite(cheapest)])
        limit = max(limit, cheapest[0])
        most = max(partition.size // (3 if partition.size > 200 else 6), 1)
        most = min(most, partition.size - self._fewest)
        targets = _merge(partition, costs, limit, most)
        self._limit = min(limit, cheapest[min(2 * most, partition.size - 1)])
        partition = Partition(self._points, targets[partition.improved_labels()])
        if partition.size <= 200:
            partition = Partition(self._points, partition.improved_labels())
        return partition


def _merge(partition: Partition, costs: Floats, limit: float, most: int) -> Ints:
    targets = np.arange(partition.size)
    best = costs.argmin(axis=1)
    cheapest, partners = costs[targets, best], partition.neighbours[targets, best]
    order = np.argsort(cheapest, kind="stable")
    order = order[cheapest[order] <= limit]
    gone: set[int] = set()
    hosts: set[int] = set()
    counts = partition.counts.tolist()
    for guest, host in zip(order.tolist(), partners[order].tolist(), strict=True):
        if counts[guest] > counts[host]:
            guest, host = host, guest
        if guest not in gone and guest not in hosts and host not in gone:
            targets[guest] = host
            gone.add(guest)
            hosts.add(host)
            if len(gone) == most:
                break
    return targets


def _real(partition: Partition) -> Bools:
    counts = partition.counts
    usual = median(counts[partition.labels])
    radii = partition.variances
    diffuse = (
        (radii > 6 * median(radii[partition.labels]))
        & (radii > 0.1 * partition.squared_gaps[:, 0])
        & (counts < 0.02 * counts.sum())
    )
    real: Bools = (counts >= min(usual, max(min(3, counts.sum() / 25), 0.003 * usual))) & ~diffuse
    return real
