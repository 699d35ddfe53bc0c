"""Compare points that are in memory with fixed centres."""

from functools import partial

import numpy as np

from canopy.classifier import OUTLIER, Assignments, Classifier
from canopy.measures import Measure
from canopy.neighbours import Neighbours
from canopy.points import Floats, Ints, Points, sparse_rows, stack
from canopy.threads import PerThread, Threads


class Predictor:
    def __init__(
        self, measure: Measure, centers: Points, t1: float, max_distance: float | None
    ) -> None:
        self._size = centers.shape[0]
        classifier = partial(Classifier, measure, centers, t1=t1, max_distance=max_distance)
        self._nearest = PerThread(classifier)
        self._overlapping = PerThread(partial(classifier, emit="canopies"))
        self._neighbours = PerThread(partial(Neighbours, measure, centers))

    def labels(self, points: Points, threads: Threads) -> Ints:
        def label(part: slice) -> Ints:
            ((_, found),) = self._nearest.get().assign(points[part])
            return found.clusters

        return np.concatenate(list(threads.over_rows(label, points.shape[0])))

    def distances(self, points: Points, threads: Threads) -> Floats:
        distances = np.empty((points.shape[0], self._size))

        def fill(part: slice) -> None:
            for rows, table in self._neighbours.get().tables(points[part]):
                distances[part][rows] = table

        list(threads.over_rows(fill, points.shape[0]))
        return distances

    def memberships(self, points: Points, threads: Threads) -> Points:
        def assign(part: slice) -> Points:
            batches = self._overlapping.get().assign(points[part])
            return stack([self._as_matrix(*batch) for batch in batches])

        return stack(list(threads.over_rows(assign, points.shape[0])))

    def _as_matrix(self, part: slice, found: Assignments) -> Points:
        found = found.where(found.clusters != OUTLIER)
        starts = np.searchsorted(found.rows, np.arange(part.stop - part.start + 1))
        return sparse_rows(found.weights, found.clusters, starts, self._size)
