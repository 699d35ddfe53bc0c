"""Choose k, and the centres from which k-means starts."""

import numpy as np

from canopy.clusters import Clusters
from canopy.errors import CanopyError
from canopy.groups import NOISE
from canopy.kmeans import refine
from canopy.merging import regroup
from canopy.neighbours import Neighbours
from canopy.options import ClusteringOptions, KMeansOptions
from canopy.partition import median
from canopy.points import Ints, square_roots, stack, take
from canopy.rounds import KMeansRounds
from canopy.study import Study
from canopy.sums import Sums

# A canopy with fewer rows than this in the sample can go unnoticed there.
EASILY_MISSED = 12
# It counts as a cluster if it has this many rows in the input, and this share of a usual one's.
FEWEST_ROWS = 10
SMALLEST_SHARE = 0.05


def choose_seeds(study: Study, canopies: Clusters, options: ClusteringOptions) -> Clusters:
    """The sample's groups and the canopies that it missed, unless `options.k` is another number."""
    seeds = _as_clusters(study, study.groups.labels)
    if study.total_rows > study.rows:
        seeds = _joined(seeds, _missed(study, seeds, canopies, options.t2 or 0))
    if seeds.points.max() > options.cluster_filter:
        seeds = seeds.where(seeds.points > options.cluster_filter)
    if options.k not in (None, seeds.size):
        assert options.k
        seeds = _settled(study, _as_clusters(study, _exactly(study, options.k)))
    return seeds._replace(ids=np.arange(seeds.size))


def require_k(clusters: Clusters, k: int | None) -> None:
    """For the end of k-means."""
    if k and (found := np.count_nonzero(clusters.points)) < k:
        raise CanopyError(
            f"-k {k} can't be met: k-means left only {found:,} clusters with points. "
            "Ask for fewer, or try another --seed"
        )


def _as_clusters(study: Study, labels: Ints) -> Clusters:
    size, rows = int(labels.max()) + 1, np.flatnonzero(labels != NOISE)
    sums = Sums.like(study.sample, size)
    sums.add(study.sample, rows, labels[rows])
    points = sums.counts * study.total_rows // study.rows
    return Clusters(np.arange(size), points, points, sums.means(), square_roots(sums.variances()))


def _missed(study: Study, seeds: Clusters, canopies: Clusters, t2: float) -> Clusters:
    fewest = max(FEWEST_ROWS, SMALLEST_SHARE * median(seeds.points))
    most = EASILY_MISSED * study.total_rows / study.rows
    canopies = canopies.where((fewest <= canopies.points) & (canopies.points <= most))
    if not canopies.size:
        return canopies
    nearest, distances = Neighbours(study.measure, seeds.centers).nearest(canopies.centers)
    radii = study.measure.between(seeds.centers, seeds.centers + seeds.radii)
    # In few dimensions, a cluster's own outskirts reach to several times its radius.
    outskirts = (1.25 + 3 / study.sketch.shape[1]) * radii[nearest]
    return canopies.where(distances > np.maximum(outskirts, 0.75 * t2))


def _joined(seeds: Clusters, more: Clusters) -> Clusters:
    points = np.append(seeds.points, more.points)
    centers, radii = stack([seeds.centers, more.centers]), stack([seeds.radii, more.radii])
    return Clusters(np.arange(len(points)), points, points, centers, radii)


def _exactly(study: Study, k: int) -> Ints:
    enough = [each for each in study.groupings if each.size >= k]
    labels = enough[-1].labels if enough else study.groupings[0].parts.copy()
    rows = labels != NOISE
    labels[rows] = regroup(study.sketch[rows], labels[rows], k, study.random())
    if (found := labels.max() + 1) < k:
        where = "the input" if study.rows == study.total_rows else "a sample of the input"
        raise CanopyError(
            f"-k {k} is too many: the number of distinct points in {where} is {found:,}"
        )
    return labels


def _settled(study: Study, seeds: Clusters) -> Clusters:
    """K-means on the sample, where a centre that loses all its points can still be moved."""
    rounds = KMeansRounds(study.measure, study.sample)

    def one_round(clusters: Clusters) -> Clusters:
        moved = rounds(clusters)
        empty = moved.points == 0
        if not empty.any():
            return moved
        _, distances = Neighbours(study.measure, moved.centers).nearest(study.sample)
        farthest = np.argsort(-distances, kind="stable")[: empty.sum()]
        rows = np.where(empty, moved.size + np.cumsum(empty) - 1, moved.ids)
        centers = take(stack([moved.centers, take(study.sample, farthest)]), rows)
        return moved._replace(centers=centers)

    return refine(seeds, one_round, study.measure, KMeansOptions()).clusters
