"""The thresholds worth trying, read from the distances between sampled rows."""

import math
from functools import cached_property

import numpy as np

from canopy.groups import NOISE
from canopy.measures import SquaredEuclidean
from canopy.options import LARGEST_DISTANCE, ClusteringOptions
from canopy.partition import group_means, median, quantile
from canopy.points import Floats, Ints
from canopy.rivals import nearest_rivals
from canopy.survey import Survey
from canopy.vectors import Vectors

RUNGS = 14
PAIRS = 4000
# T1 over T2. A wider canopy takes in its neighbours' points, and its centre drifts to them.
LOOSENESS = 1.1
# Up to this many rows, the mean distance is that of all pairs.
ALL_PAIRS_ROWS = 300


class Ladder:
    def __init__(self, survey: Survey, options: ClusteringOptions) -> None:
        self._survey, self._vectors = survey, Vectors(survey.sample)
        self._largest = LARGEST_DISTANCE[options.measure]

    def t1_for(self, t2: float) -> float:
        """Never past halfway to the farthest rows: in text, they are only just beyond T2."""
        halfway = (t2 + self._farthest) / 2 if t2 < self._farthest else math.inf
        return max(self._usable(min(LOOSENESS * t2, halfway)), t2)

    def t2_for(self, t1: float) -> float:
        from_halfway = 2 * t1 - self._farthest if t1 < self._farthest else 0
        return min(rounded(max(t1 / LOOSENESS, from_halfway)), t1)

    def mean_distance(self) -> tuple[float, float]:
        """T1 and T2 by the rule that T2 is the mean distance between two rows, and T1 twice it."""
        t2 = self._usable(float(self._pair_distances(25 * PAIRS).mean()))
        return min(2 * t2, self._largest), t2

    def rungs(self) -> list[float]:
        """Values of T2 from cutting groups apart to making one of all, the likeliest first."""
        distances = self._distances(np.zeros(self._survey.rows, np.intp), self._rows)
        covering = self._usable(2 * max(float(distances.max()), self._farthest))
        if not self._farthest:
            return [covering]
        inside, across = self._group_distances()
        high = median(across)
        low = quantile(inside, 0.25) or high / 8
        likeliest = math.sqrt(max(quantile(inside, 0.95), low) * quantile(across, 0.05)) or low
        # Even steps in odds are even ratios at small distances, and finer where distances crowd.
        edge = self._farthest * 1.01
        odds = np.geomspace(min(low, high / 1.2) / (edge - low), high / (edge - high), RUNGS)
        steps = sorted(edge * odds / (1 + odds), key=lambda t2: abs(math.log(t2 / likeliest)))
        rungs = [self._usable(t2) for t2 in [likeliest, *steps[1:]]]
        rungs.insert(0 if self._survey.groups.size == 1 else RUNGS, covering)
        return list(dict.fromkeys(rungs))

    def _usable(self, threshold: float) -> float:
        return min(rounded(threshold) or 1.0, self._largest)

    @property
    def _rows(self) -> Ints:
        return np.arange(self._survey.rows)

    @cached_property
    def _farthest(self) -> float:
        return float(self._pair_distances(PAIRS).max())

    def _distances(self, rows: Ints, others: Ints) -> Floats:
        distances = self._survey.measure.distances(self._vectors, rows, self._vectors, others)
        return distances

    def _pair_distances(self, count: int) -> Floats:
        rows, rng = self._survey.rows, self._survey.random()
        if rows * (rows - 1) <= 2 * count:
            return self._distances(*np.triu_indices(rows, min(rows - 1, 1)))
        first = rng.integers(rows, size=count)
        return self._distances(first, (first + rng.integers(1, rows, count)) % rows)

    def _group_distances(self) -> tuple[Floats, Floats]:
        """From rows to others in their own group, and to rows in the next group."""
        groups, rng = self._survey.groups, self._survey.random()
        if groups.size == 1:
            distances = self._pair_distances(PAIRS)
            return distances / 2, distances[distances >= median(distances[distances > 0])]
        members = np.argsort(groups.labels, kind="stable")[np.sum(groups.labels == NOISE) :]
        labels = groups.labels[members]
        counts = np.bincount(labels)
        starts = np.cumsum(counts) - counts
        centers = group_means(self._survey.sketch[members], labels)
        next_group, _ = nearest_rivals(
            SquaredEuclidean(), centers, centers, np.arange(groups.size), 1
        )

        def rows_from(chosen: Ints) -> Ints:
            return members[starts[chosen] + rng.integers(counts[chosen])]

        own = np.arange(PAIRS) % groups.size
        rows = rows_from(own)
        inside = self._distances(rows, rows_from(own))
        across = self._distances(rows, rows_from(next_group[own, 0]))
        return np.minimum(inside, self._farthest), across.clip(
            self._farthest * 1e-15, self._farthest
        )


def rounded(threshold: float) -> float:
    """Short enough to print and type."""
    return float(f"{threshold:.3g}")
