"""Find the groups in a sample: cut it too finely, then merge what no gap keeps apart."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from canopy.merging import Merger
from canopy.partition import Partition, median, subdivide
from canopy.points import Bools, Floats, Ints

NOISE = -1

ROWS_A_FRAGMENT = 8
MOST_FRAGMENTS = 2500
FRAGMENTS_A_GROUP = 4

# Separations. Two halves of a Gaussian have 1.3, and many cells of an even spread 1.7 to 1.9.
# Two Gaussians that are six standard deviations apart have 3.
CLEAR = 2.3
FAINT = 1.9


class Grouping(NamedTuple):
    labels: Ints  # NOISE for a point in no group
    size: int
    silhouette: float
    has_gaps: bool  # whether it is more than cuts through one mass


def groupings(points: Floats, rng: np.random.Generator) -> list[Grouping]:
    """From fine to coarse, until all neighbours are clearly apart or one group is left."""
    distinct = _distinct_rows(points, rng)
    if distinct < len(points) / 2:
        points = _smoothed(points, rng)
        distinct = _distinct_rows(points, rng)
    fragments = min(len(points) // 2, 24 + distinct // ROWS_A_FRAGMENT, MOST_FRAGMENTS)
    found = list(_merging(points, subdivide(points, np.zeros(len(points), int), fragments, rng)))

    best = best_grouping(found)
    finer = min(len(points) // 2, FRAGMENTS_A_GROUP * best.size)
    if finer > fragments:  # some groups will have had no fragment of their own
        found = list(_merging(points, subdivide(points, best.labels - NOISE, finer, rng)))
    return found


def best_grouping(candidates: list[Grouping]) -> Grouping:
    with_gaps = [each for each in candidates if each.has_gaps] or candidates[-1:]
    return max(reversed(with_gaps), key=lambda each: each.silhouette)


def _merging(points: Floats, labels: Ints) -> Iterator[Grouping]:
    partition, merger = Partition(points, labels), Merger(points)
    grain = median(partition.variances[partition.labels]) or float(partition.squares.mean())

    def chance(counts: Any) -> Any:
        """The separation that luck adds between few points in few dimensions."""
        return 8 / (counts * math.sqrt(points.shape[1]))

    while partition.size > 1:
        separations, real = partition.separations(grain), ~_is_noise(partition)
        size, usual_count = int(real.sum()), median(partition.counts[real])
        # The fewer the pieces of one mass, the more of its tails each holds.
        of_one_mass = FAINT - 0.7 / size + chance(usual_count)
        yield Grouping(
            np.where(real, np.cumsum(real) - 1, NOISE)[partition.labels],
            size,
            partition.silhouette(grain),
            median(separations.min(axis=1)[real]) >= of_one_mass,
        )
        fewer = np.minimum(partition.counts[:, None], partition.counts[partition.neighbours])
        apart = separations >= CLEAR + np.maximum(1 / np.sqrt(fewer), chance(fewer + 1))
        if apart.all():
            return
        partition = merger.step(partition, apart)
    yield Grouping(partition.labels, 1, 0.0, False)


def _is_noise(partition: Partition) -> Bools:
    """Groups that are tiny, or that are small and spread thinly up to their neighbour."""
    counts, variances, rows = partition.counts, partition.variances, len(partition.labels)
    usual_count = median(counts[partition.labels])
    tiny = counts < min(max(min(3, rows / 10), usual_count / 300), usual_count)
    wide = variances > 6 * median(variances[partition.labels])
    touching = variances > partition.squared_gaps[:, 0] / 10
    noise: Bools = tiny | (wide & touching & (counts < rows / 50))
    return noise


def _distinct_rows(points: Floats, rng: np.random.Generator) -> int:
    return len(set(np.einsum("ij,j->i", points, rng.random(points.shape[1])).tolist()))


def _smoothed(points: Floats, rng: np.random.Generator) -> Floats:
    """Fill in the steps of rounded columns, which would pass for gaps."""
    points = points.copy()
    for column in points.T:
        steps = np.diff(np.sort(column))
        steps = steps[steps > 0]
        if len(steps) >= 8 and median(steps) < 1.5 * steps.min():
            column += steps.min() * (rng.random(len(column)) - 0.5)
    return points
