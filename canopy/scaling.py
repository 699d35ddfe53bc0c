"""Put columns on one scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from canopy.points import Floats
from canopy.sums import PartialSums, Sums, combine


class Scaling(NamedTuple):
    """A value x becomes (x - shift) / scale."""

    method: str
    shift: list[float]
    scale: list[float]


class ColumnSummary(NamedTuple):
    sums: PartialSums
    lowest: Floats
    highest: Floats


class ColumnStatistics:
    def __init__(self, dimensions: int) -> None:
        self._sums = Sums.like(np.empty((0, dimensions)), 1)
        self._lowest, self._highest = np.full(dimensions, np.inf), np.full(dimensions, -np.inf)

    def add(self, points: Floats) -> None:
        self._sums.add(points, np.arange(len(points)), np.zeros(len(points), np.intp))
        np.minimum(self._lowest, points.min(axis=0, initial=np.inf), out=self._lowest)
        np.maximum(self._highest, points.max(axis=0, initial=-np.inf), out=self._highest)

    def summary(self) -> ColumnSummary:
        return ColumnSummary(self._sums.partial(), self._lowest, self._highest)


def fit_scaling(method: str, parts: Sequence[ColumnSummary]) -> Scaling:
    if method == "standard":
        _, means, variances = combine((part.sums for part in parts), 1)
        shift, scale = means[0], np.sqrt(variances[0])
    else:
        shift = np.min([part.lowest for part in parts], axis=0)
        scale = np.max([part.highest for part in parts], axis=0) - shift
    return Scaling(method, shift.tolist(), np.where(scale > 0, scale, 1).tolist())
