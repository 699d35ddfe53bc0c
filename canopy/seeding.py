"""Choose k, and the centres from which k-means starts."""

import numpy as np

from canopy.clusters import Clusters
from canopy.errors import CanopyError
from canopy.groups import NOISE, regroup
from canopy.neighbours import Neighbours
from canopy.options import ClusteringOptions
from canopy.partition import median
from canopy.points import Ints, Points, square_roots, stack
from canopy.sums import Sums
from canopy.survey import Survey

# A canopy with fewer rows than this in the sample can go unnoticed there.
EASILY_MISSED = 12
# It counts as a cluster if it has this many rows in the input, and this share of a usual one's.
FEWEST_ROWS = 10
SMALLEST_SHARE = 0.05


def choose_seeds(
    canopies: Clusters, sample: Points, total_rows: int, options: ClusteringOptions
) -> Clusters:
    """The sample's groups and the canopies that it missed; or `options.k` seeds, if not so many."""
    survey = Survey(sample, total_rows, options)
    seeds = _as_clusters(survey, survey.groups.labels)
    if total_rows > survey.rows:
        seeds = _joined(seeds, _missed(survey, seeds, canopies, options.t2 or 0))
    if options.k is None or options.k == seeds.size:
        return seeds
    return _as_clusters(survey, _exactly(survey, options.k))


def _as_clusters(survey: Survey, labels: Ints) -> Clusters:
    size, rows = int(labels.max()) + 1, np.flatnonzero(labels != NOISE)
    sums = Sums.like(survey.sample, size)
    sums.add(survey.sample, rows, labels[rows])
    points = sums.counts * survey.total_rows // survey.rows
    return Clusters(np.arange(size), points, points, sums.means(), square_roots(sums.variances()))


def _missed(survey: Survey, seeds: Clusters, canopies: Clusters, t2: float) -> Clusters:
    fewest = max(FEWEST_ROWS, SMALLEST_SHARE * median(seeds.points))
    most = EASILY_MISSED * survey.total_rows / survey.rows
    canopies = canopies.where((fewest <= canopies.points) & (canopies.points <= most))
    if not canopies.size:
        return canopies
    nearest, distances = Neighbours(survey.measure, seeds.centers).nearest(canopies.centers)
    radii = survey.measure.between(seeds.centers, seeds.centers + seeds.radii)
    return canopies.where(distances > np.maximum(2 * radii[nearest], t2 / 2))


def _joined(seeds: Clusters, more: Clusters) -> Clusters:
    points = np.append(seeds.points, more.points)
    centers, radii = stack([seeds.centers, more.centers]), stack([seeds.radii, more.radii])
    return Clusters(np.arange(len(points)), points, points, centers, radii)


def _exactly(survey: Survey, k: int) -> Ints:
    enough = [each for each in survey.groupings if each.size >= k]
    labels = enough[-1].labels.copy() if enough else survey.groupings[0].labels + 1
    rows = labels != NOISE
    labels[rows] = regroup(survey.sketch[rows], labels[rows], k, survey.random())
    if (found := labels.max() + 1) < k:
        where = "the input" if survey.rows == survey.total_rows else "a sample of the input"
        raise CanopyError(
            f"-k {k} is too many: the number of distinct points in {where} is {found:,}"
        )
    return labels
