"""Mahout's `clusteredPoints`: a cluster id, then the point itself, a weight and a distance."""

from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from canopy.formats.binary_rows import as_strings
from canopy.formats.mahout_writable import Vectors, vector_fields
from canopy.formats.sequence_file import INT, SequenceFile, Writer, reporting_damage
from canopy.formats.sequence_file_fields import (
    Damaged,
    constant_field,
    numbers_field,
    utf_field,
)
from canopy.points import Floats, Ints, Points

_CLUSTERED_POINT = "org.apache.mahout.clustering.classify.WeightedPropertyVectorWritable"
_ONE_PROPERTY = b"\0\0\0\1\0\x08distance"


class ClusteredPoints(NamedTuple):
    clusters: Ints  # ids
    distances: Floats
    weights: Floats
    names: Any  # a pyarrow string array, or None


def read_clustered_points(stream: BinaryIO, name: str) -> Iterator[ClusteredPoints]:
    with reporting_damage(name):
        for keys, values in SequenceFile(stream, name, _CLUSTERED_POINT).records():
            vectors = Vectors(values)
            weights = values.numbers(">f8", 1)[:, 0].astype(np.float64)
            if (values.numbers(f"S{len(_ONE_PROPERTY)}", 1) != _ONE_PROPERTY).any():
                raise Damaged("a point has other properties than its distance")
            try:
                distances: Any = np.from_dlpack(values.utf().strings().cast(pa.float64()))
            except pa.ArrowInvalid:
                raise Damaged("a distance is not a number") from None
            values.expect_end()
            names = vectors.names.strings() if vectors.named.any() else None
            yield ClusteredPoints(keys.integer(">i4"), distances, weights, names)


class ClusteredPointsWriter:
    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._writer, self._size = Writer(stream, INT, _CLUSTERED_POINT), size

    def write(self, points: Points, found: ClusteredPoints) -> None:
        self._writer.write(
            numbers_field(found.clusters, ">i4"),
            *vector_fields(points, self._size, found.names),
            numbers_field(found.weights, ">f8"),
            constant_field(_ONE_PROPERTY, points.shape[0]),
            utf_field(as_strings(found.distances)),
        )
