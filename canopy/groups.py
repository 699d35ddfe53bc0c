"""Find the groups in a sample: cut it too finely, then merge what no gap keeps apart."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from canopy.merging import Merger
from canopy.partition import Partition, median, subdivide
from canopy.points import Bools, Floats, Ints

NOISE = -1

ROWS_A_FRAGMENT = 8
MOST_FRAGMENTS = 2500
FRAGMENTS_A_GROUP = 4
SMALL_STEPS = 7

# Separations. Two halves of a Gaussian have 1.3, and many cells of an even spread up to 1.8.
# Two Gaussians that are six standard deviations apart have 3.
CLEAR = 2.3
FAINT = 1.8


class Grouping(NamedTuple):
    parts: Ints  # each point's part
    real: Bools  # which parts are groups, rather than noise
    silhouette: float
    has_gaps: bool  # whether it is more than cuts through one mass

    @property
    def size(self) -> int:
        return int(self.real.sum())

    @property
    def labels(self) -> Ints:
        return np.where(self.real, np.cumsum(self.real) - 1, NOISE)[self.parts]


def groupings(points: Floats, rng: np.random.Generator) -> list[Grouping]:
    """From fine to coarse, until all neighbours are clearly apart or one group is left."""
    distinct = _distinct_rows(points, rng)
    if distinct < len(points) / 2:
        points = _smoothed(points, rng)
        distinct = _distinct_rows(points, rng)
    fragments = min(len(points) // 2, 24 + distinct // ROWS_A_FRAGMENT, MOST_FRAGMENTS)
    partition = Partition(points, subdivide(points, np.zeros(len(points), int), fragments, rng))
    grain = median(partition.variances[partition.labels]) or float(partition.squares.mean())
    found = list(_merging(partition, Merger(points), grain))

    best = best_grouping(found)
    finer = min(len(points) // 2, FRAGMENTS_A_GROUP * best.size)
    if finer > fragments:  # some groups will have had no fragment of their own
        partition = Partition(points, subdivide(points, best.parts, finer, rng))
        found = list(_merging(partition, Merger(points), grain))
    for _ in range(2):
        found = _with_smaller_steps(points, found, grain)
    return found


def best_grouping(candidates: list[Grouping]) -> Grouping:
    with_gaps = [each for each in candidates if each.has_gaps] or candidates[-1:]
    return max(reversed(with_gaps), key=lambda each: each.silhouette)


def _with_smaller_steps(points: Floats, found: list[Grouping], grain: float) -> list[Grouping]:
    """Where clusters overlap, no gap stops a step from passing over the best grouping."""
    best = best_grouping(found)
    at = next(at for at, each in enumerate(found) if each is best)
    if not 0 < at < len(found) - 1:
        return found
    before, after = found[at - 1], found[at + 1]
    span = len(before.real) - len(after.real)
    if span <= 2:
        return found
    merger = Merger(points, fewest=len(after.real) + 1, most_at_once=math.ceil(span / SMALL_STEPS))
    _, *between = _merging(Partition(points, before.parts), merger, grain)
    return sorted(found + between, key=lambda each: -len(each.real))


def _merging(partition: Partition, merger: Merger, grain: float) -> Iterator[Grouping]:
    # The separation that luck adds between groups of one point each.
    luck = 8 / math.sqrt(partition.centers.shape[1])
    while partition.size > 1:
        separations, real = partition.separations(grain), ~_is_noise(partition)
        size, usual_count = int(real.sum()), median(partition.counts[real])
        # The fewer the pieces of one mass, the more of its tails each holds, and the more luck.
        margin = (0.1 + luck / usual_count) * min(math.sqrt(10 / size), 1)
        of_one_mass = FAINT - 0.7 / size + margin
        has_gaps = median(separations.min(axis=1)[real]) >= of_one_mass
        yield Grouping(partition.labels, real, partition.silhouette(grain), has_gaps)

        fewer = np.minimum(partition.counts[:, None], partition.counts[partition.neighbours])
        apart = separations >= CLEAR + np.maximum(1 / np.sqrt(fewer), luck / (fewer + 1))
        if apart.all() or partition.size <= merger.fewest:
            return
        partition = merger.step(partition, apart)
    yield Grouping(partition.labels, np.ones(1, bool), 0.0, False)


def _is_noise(partition: Partition) -> Bools:
    """Groups that are tiny, or that are small and spread thinly up to their neighbour."""
    counts, variances, rows = partition.counts, partition.variances, len(partition.labels)
    usual_count = median(counts[partition.labels])
    tiny = counts < min(max(min(3, rows / 10), usual_count / 300), usual_count)
    usual_variance = median(variances[partition.labels])
    wide = variances > usual_variance * np.where(counts < usual_count / 10, 2, 6)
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
