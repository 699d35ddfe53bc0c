"""Mahout's VectorWritable, for many vectors at once.

Flags, the size, a body, and a name if flagged. A dense body is the values. A sparse one is a
count and that many entries: an index (in sequential vectors, the step to it) and a value.
"""

import re
from typing import Any

import numpy as np

from canopy.errors import CanopyError
from canopy.formats.sequence_file_fields import (
    Damaged,
    Field,
    Reader,
    constant_field,
    contents,
    field_of,
    joined,
    leb_field,
    numbers_field,
    starts_of,
    utf_field,
)
from canopy.points import Floats, Ints, Points, is_sparse, sparse_rows

DENSE, SEQUENTIAL, NAMED, FLOAT32 = 1, 2, 4, 8

_FEWEST_IN_STEP = 100
_ENTRY = {width: re.compile(rb"[\x80-\xff]{0,4}.{%d}" % (1 + width), re.S) for width in (4, 8)}


class Vectors:
    """Finds the parts of the next vector in each record, and moves the reader past it."""

    def __init__(self, reader: Reader) -> None:
        flags = reader.byte()
        if (flags >= 2 * FLOAT32).any():
            raise Damaged("a vector has unknown flags")
        self.dense = flags & DENSE > 0
        self.named = flags & NAMED > 0
        self.sizes = reader.leb()
        self._sequential = flags & SEQUENTIAL > 0
        self._widths = np.where(flags & FLOAT32, 4, 8)
        self._counts = reader.leb(~self.dense)
        self._bodies = reader.span(self.dense * self.sizes * self._widths)
        self._entries = _find_entries(reader, self._counts, self._widths)
        self.names = reader.utf(self.named)

    def points(self, size: int, sparse: bool) -> Points:
        """All the vectors in one form, however stored. One of another size comes out as zeros."""
        fits = self.sizes == size
        dense_rows = np.flatnonzero(self.dense & fits)
        dense = _floats(self._bodies[dense_rows], self._widths[dense_rows], size)
        if not sparse and len(dense_rows) == len(fits):
            return dense
        rows, indices, values = self._sparse_entries()
        if len(dense_rows):
            found = np.nonzero(dense)
            rows = np.concatenate([rows, dense_rows[found[0]]])
            indices = np.concatenate([indices, found[1]])
            values = np.concatenate([values, dense[found]])
        places = rows << 31 | indices
        kept = np.flatnonzero(fits[rows] & (values != 0))
        if (np.diff(places) <= 0).any():
            kept = kept[np.argsort(places[kept])]
            if not np.diff(places[kept]).all():
                raise Damaged("a vector repeats an index")
        rows, indices, values = rows[kept], indices[kept], values[kept]
        if sparse:
            return sparse_rows(values, indices, starts_of(np.bincount(rows, minlength=len(fits))))
        points = np.zeros((len(fits), size))
        points[rows, indices] = values
        return points

    def _sparse_entries(self) -> tuple[Ints, Ints, Floats]:
        rows = np.repeat(np.arange(len(self._counts)), self._counts)
        entries = self._entries[:]
        indices = entries.leb()
        totals = starts_of(indices)
        summed = totals[1:] - totals[starts_of(self._counts)[:-1]][rows]
        indices = np.where(self._sequential[rows], summed, indices)
        if (indices >= self.sizes[rows]).any():
            raise Damaged("a vector has an index beyond its size")
        return rows, indices, _floats(entries, self._widths[rows], 1)[:, 0]


def _floats(reader: Reader, widths: Ints, count: int) -> Floats:
    if (widths == 8).all():
        return reader.numbers(">f8", count).astype(np.float64)
    values = np.empty((len(reader), count))
    with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
        for width in (4, 8):
            values[widths == width] = reader[widths == width].numbers(f">f{width}", count)
    return values


def _find_entries(reader: Reader, counts: Ints, widths: Ints) -> Reader:
    """Each entry starts where the last one ended, so take a step through all vectors at a time."""
    if (counts * (1 + widths) > reader.ends - reader.at).any():
        raise Damaged("a record is shorter than its contents")
    firsts = starts_of(counts)
    starts = np.empty(firsts[-1], np.intp)
    ends = reader.at.copy()
    rows, step = np.flatnonzero(counts), 0
    while len(rows) >= _FEWEST_IN_STEP:
        entries = Reader(reader.data, ends[rows], reader.ends[rows])
        starts[firsts[rows] + step] = entries.at
        entries.leb()
        ends[rows] = entries.at + widths[rows]
        step += 1
        rows = rows[counts[rows] > step]
    # With few vectors left, a step would cost more than it finds.
    for row in rows:
        left = counts[row] - step
        rest = reader.data[ends[row] : min(reader.ends[row], ends[row] + left * (5 + widths[row]))]
        found = _ENTRY[widths[row]].findall(rest.tobytes())[:left]
        if len(found) < left:
            raise Damaged("a record is shorter than its contents")
        positions = ends[row] + starts_of(np.fromiter(map(len, found), np.intp))
        starts[firsts[row] + step : firsts[row + 1]] = positions[:-1]
        ends[row] = positions[-1]
    reader.skip(ends - reader.at)
    return Reader(reader.data, starts, np.repeat(ends, counts))


def vector_fields(points: Points, size: int, names: Any = None) -> list[Field]:
    """DenseVectors, or SequentialAccessSparseVectors of this size. Named, if names are given."""
    flags = SEQUENTIAL | (0 if is_sparse(points) else DENSE) | (0 if names is None else NAMED)
    head = bytes([flags]) + contents(leb_field(np.array([size])))[0].tobytes()
    body = _sparse_fields(points, size) if is_sparse(points) else [numbers_field(points, ">f8")]
    tail = [] if names is None else [utf_field(names)]
    return [constant_field(head, points.shape[0]), *body, *tail]


def _sparse_fields(points: Points, size: int) -> list[Field]:
    if not points.data.all():  # Mahout stores no zeros
        points = points.copy()
        points.eliminate_zeros()
    if (largest := points.indices.max(initial=-1)) >= size:
        raise CanopyError(f"the index {largest:,} doesn't fit in a vector of size {size:,}")
    counts = np.diff(points.indptr)
    steps = np.diff(points.indices, prepend=0)
    firsts = points.indptr[:-1][counts > 0]
    steps[firsts] = points.indices[firsts]
    data, lengths = contents(joined(leb_field(steps), numbers_field(points.data, ">f8")))
    return [leb_field(counts), field_of(data, np.diff(starts_of(lengths)[points.indptr]))]
