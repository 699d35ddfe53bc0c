"""Mahout's `clusteredPoints`: a cluster id, then the point itself, a weight and a distance."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from canopy.classifier import OUTLIER, Assignments
from canopy.formats.arrow import from_numpy, to_numpy
from canopy.formats.binary_rows import as_strings
from canopy.formats.blocks import Block
from canopy.formats.mahout_writable import Vectors, vector_fields
from canopy.formats.sequence_file import INT, SequenceFile, Writer, reporting_damage
from canopy.formats.sequence_file_fields import (
    Damaged,
    constant_field,
    numbers_field,
    utf_field,
)
from canopy.points import Floats, Ints, take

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
                distances = to_numpy(values.utf().strings().cast(pa.float64()))
            except pa.ArrowInvalid:
                raise Damaged("a distance is not a number") from None
            values.expect_end()
            names = vectors.names.strings() if vectors.named.any() else None
            yield ClusteredPoints(keys.integer(">i4"), distances, weights, names)


class ClusteredPointsWriter:
    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._writer, self._size = Writer(stream, INT, _CLUSTERED_POINT), size

    def write(self, block: Block, found: Assignments) -> None:
        """`found` has rows of the block, and clusters' ids. Mahout writes no outliers."""
        found = found.where(found.clusters != OUTLIER)
        points = take(block.points, np.cumsum(block.usable)[found.rows] - 1)
        names = None if block.ids is None else block.ids.take(from_numpy(found.rows))
        self._writer.write(
            numbers_field(found.clusters, ">i4"),
            *vector_fields(points, self._size, names),
            numbers_field(found.weights, ">f8"),
            constant_field(_ONE_PROPERTY, len(found.rows)),
            utf_field(as_strings(found.distances)),
        )


def append_clustered_points(source: Path, target: Path) -> None:
    """Both files are ours, so they have the same header and sync marker."""
    with source.open("rb") as records, target.open("ab") as stream:
        SequenceFile(records, str(source), _CLUSTERED_POINT)
        shutil.copyfileobj(records, stream)
