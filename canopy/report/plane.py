"""Lay the sampled rows and the centres out on a plane, as the measure sees them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from canopy.measures import Cosine
from canopy.neighbours import Neighbours
from canopy.points import Floats, Ints, Points, is_sparse, squared_norms, take
from canopy.report.markup import percent
from canopy.report.subject import Subject, dense

CENTERS_FITTED = 2000
# Subspace iteration finds the first two components quickly if it carries a few more.
DIRECTIONS, ITERATIONS = 10, 8


class Plane(NamedTuple):
    points: Floats  # shape (sampled, 2), scaled
    nearest: Ints  # each point's nearest centre, in the full space
    centers: Floats  # shape (clusters, 2)
    titles: Sequence[str]
    columns: int  # above 2, this is a projection


def lay_out(subject: Subject) -> Plane:
    measure = subject.policy.distance_measure()
    points = subject.policy.prepare(subject.sample)
    centers = subject.model.scaled_clusters().centers
    nearest, distances = Neighbours(measure, centers).nearest(points)
    points, centers = subject.narrow(points), subject.narrow(centers)

    columns = centers.shape[1]
    if columns == 1:
        heights = np.random.default_rng(0).uniform(-1, 1, subject.sampled)
        points = np.column_stack([dense(points), heights])
        centers = np.column_stack([dense(centers), np.zeros(subject.clusters.size)])
        return Plane(points, nearest, centers, [subject.column_name(0), ""], columns)
    if columns == 2:
        titles = [subject.column_name(0), subject.column_name(1)]
        return Plane(dense(points), nearest, dense(centers), titles, columns)

    if isinstance(measure, Cosine):
        unit_rows = measure.embedding(centers).map
        # The mean of unit rows is shorter than they are, by their mean cosine to it.
        shortening = 1 - distances.mean() if subject.sampled else 1
        points, centers = unit_rows(points), unit_rows(centers) * shortening
    fitted = points
    if subject.sampled < 3:
        fitted = take(centers, subject.largest_first[:CENTERS_FITTED])
    mean, components, shares = principal_components(fitted)
    titles = [_title(subject, n, components[:, n], shares[n]) for n in (0, 1)]
    points, centers = (_centered_product(rows, mean, components) for rows in (points, centers))
    return Plane(points, nearest, centers, titles, columns)


def principal_components(points: Points) -> tuple[Floats, Floats, Floats]:
    """The mean, the first two components as columns, and their shares of the variance."""
    count, width = points.shape
    mean = points.mean(axis=0)
    if is_sparse(points):
        total = squared_norms(points).sum() - count * mean @ mean
        offset = mean
    else:
        points, offset = points - mean, np.zeros(width)
        total = squared_norms(points).sum()

    basis = np.random.default_rng(0).normal(size=(width, DIRECTIONS))
    for _ in range(ITERATIONS):
        basis = np.linalg.qr(points.T @ _centered_product(points, offset, basis)).Q
    projected = _centered_product(points, offset, basis)
    variances, turns = np.linalg.eigh(projected.T @ projected)
    components = basis @ turns[:, [-1, -2]]
    components *= np.sign(components[np.abs(components).argmax(axis=0), [0, 1]])
    shares = np.clip(variances[[-1, -2]] / total, 0, 1) if total > 0 else np.zeros(2)
    return mean, components, shares


def _centered_product(points: Points, mean: Floats, basis: Floats) -> Floats:
    """(points - mean) @ basis, without making sparse rows dense."""
    if is_sparse(points):
        return np.asarray(points @ basis - mean @ basis)
    return np.asarray((points - mean) @ basis)


def _title(subject: Subject, position: int, component: Floats, share: float) -> str:
    title = f"Component {position + 1}, {percent(share)} of the variance"
    heaviest = np.argsort(-np.abs(component), kind="stable")[:3]
    terms = [
        f"{'more' if component[column] > 0 else 'less'} {subject.column_name(column)}"
        for column in heaviest
        if component[column] ** 2 > 0.1
    ]
    return f"{title}: {', '.join(terms)}" if terms and share >= 0.005 else title
