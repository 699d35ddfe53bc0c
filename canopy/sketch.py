"""A dense, narrow, unit-free copy of a sample, in which to look for groups."""

import math

import numpy as np

from canopy.measures import Cosine, Jaccard, Measure
from canopy.partition import median
from canopy.points import (
    Floats,
    Points,
    is_sparse,
    row_of_each_value,
    squared_norms,
    values_of,
    with_values,
)

MOST_VALUES = 2**22
NARROWEST, WIDEST = 128, 512
# Rounding to this share of a typical distance removes what a change of units leaves behind.
GRAIN = 2.0**-30


def sketch(sample: Points, measure: Measure) -> Floats:
    """Rows that are near by the measure are near here by Euclidean distance."""
    if isinstance(measure, Cosine | Jaccard):
        unit_rows = Cosine().embedding(sample).map(sample)
        sample = with_values(unit_rows, _on_grid(values_of(unit_rows)))
    points = _narrow(sample)
    some = np.sort(points[:: len(points) // 100 + 1], axis=0)
    points = points - some[len(some) // 2]
    points /= np.abs(points).max() or 1
    lengths = squared_norms(points)
    lengths = lengths[lengths > 1e-100]
    if lengths.size:
        points = _on_grid(points / math.sqrt(median(lengths)))
    return points


def _on_grid(values: Floats) -> Floats:
    return np.round(values / GRAIN) * GRAIN


def _narrow(sample: Points) -> Floats:
    """The columns that are in use. If they are too many, they share places, with random signs."""
    count = sample.shape[0]
    widest = min(max(MOST_VALUES // count, NARROWEST), WIDEST)
    if is_sparse(sample):
        used, columns = np.unique(sample.indices, return_inverse=True)
        rows, values = row_of_each_value(sample), sample.data
    else:
        used = np.flatnonzero(sample.any(axis=0))
        if 0 < len(used) <= widest:
            return np.asarray(sample.take(used, axis=1))
        rows, columns = np.nonzero(sample[:, used])
        values = sample[rows, used[columns]]
    if len(used) > widest:
        # Dealt out from the heaviest down, so that no two heavy columns meet.
        weights = np.bincount(columns, np.square(values))
        ranks = np.argsort(np.argsort(-np.round(weights / weights.max(), 9), kind="stable"))
        values = values * np.random.default_rng(0).choice([-1.0, 1.0], len(used))[columns]
        columns = ranks[columns] % widest
    width = min(max(len(used), 1), widest)
    cells = np.bincount(rows * width + columns, values, minlength=count * width)
    return cells.astype(np.float64, copy=False).reshape(count, width)
