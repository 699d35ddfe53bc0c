"""Merge groups by Ward's rule, with k-means rounds in between."""

import sys

import numpy as np

from canopy.partition import Partition, median, renumber, subdivide
from canopy.points import Bools, Floats, Ints

# A step merges pairs of similar cost, so that it seldom passes over a natural number of groups.
COST_GROWTH = 1.5
# With so few groups, a step merges a smaller share of them and takes a second k-means round.
FEW_GROUPS = 200


class Merger:
    def __init__(self, points: Floats, fewest: int = 1, most_at_once: int = sys.maxsize) -> None:
        self._points, self.fewest, self._most_at_once = points, fewest, most_at_once
        self._limit = 0.0

    def step(self, partition: Partition, apart: Bools | bool = False) -> Partition:
        """Merge the neighbours that add least squared error, other than those `apart`."""
        costs = np.where(apart, np.inf, partition.merge_costs())
        cheapest = np.sort(costs.min(axis=1))
        limit = self._limit * COST_GROWTH or median(cheapest[np.isfinite(cheapest)])
        limit = max(limit, cheapest[0])
        most = max(partition.size // (6 if partition.size <= FEW_GROUPS else 3), 1)
        most = min(most, self._most_at_once, partition.size - self.fewest)
        self._limit = min(limit, cheapest[min(2 * most, partition.size - 1)])

        hosts = _hosts(partition, costs, limit, most)
        partition = Partition(self._points, hosts[partition.improved_labels()])
        if partition.size <= FEW_GROUPS:
            partition = Partition(self._points, partition.improved_labels())
        return partition


def regroup(points: Floats, labels: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Exactly `size` groups, whatever the gaps; fewer only if so many points are not distinct."""
    labels, merger = renumber(labels), Merger(points, fewest=size)
    if labels.max() >= size:
        partition = Partition(points, labels)
        while partition.size > size:
            partition = merger.step(partition)
        labels = partition.labels
    return subdivide(points, labels, size, rng)


def _hosts(partition: Partition, costs: Floats, limit: float, most: int) -> Ints:
    """The group that each one joins, or itself. A group that takes in others stays put."""
    hosts = np.arange(partition.size)
    best = costs.argmin(axis=1)
    cheapest, partners = costs[hosts, best], partition.neighbours[hosts, best]
    order = np.argsort(cheapest, kind="stable")
    order = order[cheapest[order] <= limit]
    counts = partition.counts.tolist()
    gone: set[int] = set()
    grown: set[int] = set()
    for guest, host in zip(order.tolist(), partners[order].tolist(), strict=True):
        if counts[guest] > counts[host]:
            guest, host = host, guest
        if guest not in gone and guest not in grown and host not in gone:
            hosts[guest] = host
            gone.add(guest)
            grown.add(host)
            if len(gone) == most:
                break
    return hosts
