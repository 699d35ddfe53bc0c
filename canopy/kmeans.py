"""K-means: a round is partial sums over parts of the input, then their combination."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from canopy.clusters import Clusters
from canopy.measures import Measure, SquaredEuclidean
from canopy.neighbours import Neighbours
from canopy.options import KMeansOptions
from canopy.points import Points, square_roots, stack, take
from canopy.sums import PartialSums, Sums, combine

# By default, k-means ends when no centre moves further than this share of a typical radius.
SETTLED = 0.01


class KMeansRound:
    """Sums the points that are nearest to each centre."""

    def __init__(self, measure: Measure, centers: Points) -> None:
        self._neighbours = Neighbours(measure, centers)
        self._sums = Sums.like(centers, centers.shape[0])

    def add(self, points: Points) -> None:
        nearest, _ = self._neighbours.nearest(points)
        self._sums.add(points, np.arange(len(nearest)), nearest)

    def partial_sums(self) -> PartialSums:
        return self._sums.partial()


def move_centers(clusters: Clusters, partials: Iterable[PartialSums]) -> Clusters:
    """Each centre goes to the mean of its points. An empty cluster keeps its centre."""
    counts, means, variances = combine(partials, clusters.size)
    rows = np.arange(clusters.size) + np.where(counts > 0, 0, clusters.size)
    centers = take(stack([means, clusters.centers]), rows)
    return Clusters(clusters.ids, counts, counts, centers, square_roots(variances))


class Refinement(NamedTuple):
    clusters: Clusters
    rounds: int
    converged: bool


def refine(
    clusters: Clusters,
    one_round: Callable[[Clusters], Clusters],
    measure: Measure,
    options: KMeansOptions,
) -> Refinement:
    for rounds in range(1, options.max_iterations + 1):
        before, clusters = clusters, one_round(clusters)
        if _has_settled(measure, before, clusters, options.convergence_delta):
            return Refinement(clusters, rounds, True)
    return Refinement(clusters, options.max_iterations, False)


def _has_settled(measure: Measure, before: Clusters, after: Clusters, delta: float | None) -> bool:
    if delta is None:
        nudges = measure.between(after.centers, after.centers + SETTLED * after.radii)
        delta = float(np.average(nudges, weights=after.points))
    # Rounding can leave a centre at a cosine distance of 1e-16 from itself.
    unmoved = SquaredEuclidean().between(before.centers, after.centers) == 0
    return bool(np.all(unmoved | (measure.between(before.centers, after.centers) <= delta)))
