"""K-means on points that stay in memory, so that a round need only look at what may change."""

import numpy as np

from canopy.clusters import Clusters
from canopy.kmeans import move_centers
from canopy.measures import Measure, Similarity, SquaredEuclidean
from canopy.neighbours import Neighbours
from canopy.points import Bools, Floats, Ints, Points, stack, take, values_per_row
from canopy.rivals import nearest_rivals
from canopy.sums import PartialSums, Sums
from canopy.threads import ONE_THREAD, PerThread, Threads

VALUES_IN_A_PART = 2**21
# With more centres, finding the gaps between them costs more than it saves.
MOST_CENTERS_FOR_GAPS = 4096
# More than the rounding of a length: relative, and of the root of a cosine or Tanimoto distance.
ROUNDING = 1e-6


class KMeansRounds:
    """The `one_round` of `refine`. Its results are those of looking at every point each time."""

    def __init__(self, measure: Measure, points: Points, threads: Threads = ONE_THREAD) -> None:
        self._measure, self._points, self._threads = measure, points, threads
        self._centers: Points = None  # those that the labels are for
        self._labels = np.zeros(points.shape[0], np.intp)
        self._reaches = np.full(points.shape[0], np.inf)  # no point's centre is further
        self._stale: Bools = np.zeros(0, bool)  # the clusters whose points have changed

    def __call__(self, clusters: Clusters) -> Clusters:
        labels, stale = self.labels(clusters), self._stale
        if not stale.any():
            return clusters
        in_stale = stale.take(labels)

        def partial_sums(part: slice) -> PartialSums:
            rows = part.start + np.flatnonzero(in_stale[part])
            sums = Sums.like(self._points, clusters.size)
            sums.add(self._points, rows, labels.take(rows))
            return sums.partial()

        step = max(VALUES_IN_A_PART // values_per_row(self._points), 16 * clusters.size)
        moved = move_centers(clusters, self._threads.over_rows(partial_sums, len(labels), step))
        self._stale = np.zeros_like(stale)
        counts = np.where(stale, moved.points, clusters.points)
        rows = np.arange(clusters.size) + clusters.size * stale
        radii = take(stack([clusters.radii, moved.radii]), rows)
        return Clusters(clusters.ids, counts, counts, moved.centers, radii)

    def labels(self, clusters: Clusters) -> Ints:
        """Each point's nearest centre. The array is reused by the next call."""
        centers, before = clusters.centers, self._centers
        if before is None:
            self._stale = np.ones(clusters.size, bool)
        if before is not centers:
            if before is None or not 1 < clusters.size <= MOST_CENTERS_FOR_GAPS:
                self._search(centers, np.arange(len(self._labels)), np.arange(clusters.size))
            else:
                self._search(centers, *self._in_doubt(centers))
        self._centers = centers
        return self._labels

    def _in_doubt(self, centers: Points) -> tuple[Ints, Ints]:
        """The points that may change centre, and the centres that they may leave or join.

        To do either, a point must reach halfway from that centre to the next.
        """
        _, gaps = nearest_rivals(self._measure, centers, centers, np.arange(centers.shape[0]), 1)
        halfway = self._lengths(gaps[:, 0], -ROUNDING) / 2
        moves = self._lengths(self._measure.between(self._centers, centers), ROUNDING)
        self._reaches += moves.take(self._labels)
        rows = np.flatnonzero(self._reaches >= halfway.take(self._labels))
        return rows, np.flatnonzero(halfway <= self._reaches.take(rows).max(initial=0))

    def _search(self, centers: Points, rows: Ints, among: Ints) -> None:
        searches = PerThread(lambda: Neighbours(self._measure, take(centers, among)))

        def search(part: slice) -> tuple[Ints, Ints, Floats]:
            nearest, distances = searches.get().nearest(take(self._points, rows[part]))
            return rows[part], among.take(nearest), distances

        for some, nearest, distances in self._threads.over_rows(search, len(rows)):
            before = self._labels.take(some)
            changed = nearest != before
            self._stale[before[changed]] = self._stale[nearest[changed]] = True
            self._labels[some], self._reaches[some] = nearest, self._lengths(distances, ROUNDING)

    def _lengths(self, distances: Floats, margin: float) -> Floats:
        """Distances in the form that obeys the triangle inequality, erring by the margin."""
        if isinstance(self._measure, Similarity):
            return np.sqrt(distances) + margin
        is_squared = type(self._measure) is SquaredEuclidean
        return (np.sqrt(distances) if is_squared else distances) * (1 + margin)
