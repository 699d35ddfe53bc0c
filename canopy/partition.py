"""Dense points in groups, and how each group lies against its nearest neighbours."""

import numpy as np

from canopy.measures import SquaredEuclidean
from canopy.neighbours import Neighbours
from canopy.points import Bools, Floats, Ints, Points, slices, squared_norms
from canopy.rivals import nearest_rivals
from canopy.sums import Sums

NEIGHBOURS = 5
VALUES_IN_CACHE = 2**16
# A small group's variance is drawn to the pair's, as if by so many more points.
PRIOR_POINTS = 2
# The centre of n points is off by a squared distance of variance / n. In many dimensions that
# alone would look like a gap, so this share of it counts as spread.
DOUBT = 0.6


class Partition:
    """Arrays have a row for each group or each point, and a column for each neighbour.

    `grain` is the variance of the finest groups: none counts as tighter than that.
    """

    def __init__(self, points: Floats, labels: Ints) -> None:
        self.labels = renumber(labels)
        self.counts = np.bincount(self.labels)
        self.size = len(self.counts)
        self.centers = group_means(points, self.labels)
        self.neighbours, self.squared_gaps = nearest_rivals(
            SquaredEuclidean(), self.centers, self.centers, np.arange(self.size), NEIGHBOURS
        )
        self.squares = np.empty(len(points))  # from each point to its centre
        self._dots = np.empty((len(points), self.neighbours.shape[1]))
        axes = self.centers[self.neighbours] - self.centers[:, None]
        for part in slices(len(points), VALUES_IN_CACHE // (NEIGHBOURS * points.shape[1])):
            own = self.labels[part]
            offsets = points[part] - self.centers.take(own, axis=0)
            self.squares[part] = np.einsum("ij,ij->i", offsets, offsets)
            self._dots[part] = np.einsum("ij,ikj->ik", offsets, axes.take(own, axis=0))
        self._belongs = ~self._strays(points.shape[1])
        self.scatter = self._totals(self.squares * self._belongs)
        self.variances = self.scatter / np.maximum(self.counts - 1, 1)
        self._other_squares = np.maximum(
            self.squares[:, None] - 2 * self._dots + self.squared_gaps.take(self.labels, axis=0), 0
        )

    def _totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.labels, values), np.float64)

    def _strays(self, dimensions: int) -> Bools:
        """Points far beyond the rest of their group: one would do to hide a gap."""
        roots = np.sqrt(np.sqrt(self.squares))  # so that a stray hardly moves the mean
        usual = (self._totals(roots) / self.counts) ** 4
        # A Gaussian has about one point in a thousand beyond this, or fewer.
        strays: Bools = self.squares > (4 + 12 / dimensions) * usual[self.labels]
        return strays

    def improved_labels(self) -> Ints:
        """Each point goes where it adds least squared error, as in Hartigan's k-means."""
        if self.size == 1:
            return self.labels
        joining = (self.counts / (self.counts + 1))[self.neighbours]
        costs = self._other_squares * joining.take(self.labels, axis=0)
        best = costs.argmin(axis=1)
        staying = self.squares * (self.counts / np.maximum(self.counts - 1, 1))[self.labels]
        moves = costs[np.arange(len(best)), best] < staying
        return np.where(moves, self.neighbours[self.labels, best], self.labels)

    def silhouette(self, grain: float) -> float:
        """Each point is measured against the centre that its group would have without it."""
        if self.size == 1:
            return 0.0
        counts = self.counts[self.labels]
        own = np.sqrt(np.maximum(self.squares * (counts / np.maximum(counts - 1, 1)) ** 2, grain))
        return silhouette(own, np.sqrt(self._other_squares.min(axis=1)), counts)

    def merge_costs(self) -> Floats:
        """The squared error that merging with each neighbour would add."""
        ours, theirs = self.counts[:, None], self.counts[self.neighbours]
        costs: Floats = self.squared_gaps * ours * theirs / (ours + theirs)
        return costs

    def separations(self, grain: float) -> Floats:
        """The gap to each neighbour, over the sum of the two spreads along the line between."""
        along = np.column_stack([self._totals(dots**2 * self._belongs) for dots in self._dots.T])
        along /= np.maximum(self.squared_gaps, 1e-300)
        # A neighbour's spread towards us is known if we are its neighbour. Else take its widest.
        facing = self.neighbours[self.neighbours] == np.arange(self.size)[:, None, None]
        back = np.where(
            facing.any(axis=2),
            (along[self.neighbours] * facing).sum(axis=2),
            along.max(axis=1)[self.neighbours],
        )
        ours, theirs = self.counts[:, None], self.counts[self.neighbours]
        our_scatter, their_scatter = self.scatter[:, None], self.scatter[self.neighbours]
        freedom = ours + theirs - 2
        pooled = np.maximum((our_scatter + their_scatter + grain) / (freedom + 1), grain)

        def spreads(along: Floats, scatter: Floats, counts: Ints) -> Floats:
            variances = (scatter + PRIOR_POINTS * pooled) / (counts - 1 + PRIOR_POINTS)
            spread: Floats = np.sqrt((along + DOUBT * np.maximum(variances, grain)) / counts)
            return spread

        both = spreads(along, our_scatter, ours) + spreads(back, their_scatter, theirs)
        separations: Floats = np.sqrt(self.squared_gaps) / np.maximum(both, 1e-150)
        return separations


def silhouette(own: Floats, other: Floats, counts: Ints) -> float:
    """From each point's distances to its own and the next centre. A lone point scores 0."""
    scores = (other - own) / np.maximum(np.maximum(own, other), 1e-300)
    return float(np.mean(scores * (counts > 1)))


def median(values: Floats | Ints) -> float:
    return quantile(values, 0.5)


def quantile(values: Floats | Ints, share: float) -> float:
    """One of the values. NumPy's own is slow to start."""
    position = int(share * len(values))
    return float(np.partition(values, position)[position])


def renumber(labels: Ints) -> Ints:
    """From 0 with no gaps, in the same order."""
    numbers: Ints = np.cumsum(np.bincount(labels) > 0) - 1
    return numbers[labels]


def group_means(points: Points, labels: Ints, size: int = 0) -> Points:
    sums = Sums.like(points, size or int(labels.max()) + 1, squares=False)
    sums.add(points, np.arange(len(labels)), labels)
    return sums.means()


def subdivide(points: Floats, labels: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Found groups at ill-served points, as k-means++ does, until there are `size` or no such."""
    labels = renumber(labels)
    # A mean is nearer to all points than any point is, so each group's most central stands for it.
    order = np.lexsort((squared_norms(points - group_means(points, labels)[labels]), labels))
    counts = np.bincount(labels)
    squares = squared_norms(points - points[order[np.cumsum(counts) - counts][labels]])
    while (wanted := size - (count := int(labels.max()) + 1)) > 0 and squares.any():
        waits = rng.exponential(size=len(points)) / np.maximum(squares, 1e-300)
        founders = np.argsort(waits, kind="stable")[: min(wanted, count // 2 + 4)]
        founders = founders[squares[founders] > 0]
        nearest, distances = Neighbours(SquaredEuclidean(), points[founders]).nearest(points)
        labels = renumber(np.where(distances < squares, count + nearest, labels))
        squares = np.minimum(distances, squares)
    return labels
