"""SequenceFiles of VectorWritable: Mahout's input."""

from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from canopy.errors import CanopyError
from canopy.formats.binary_rows import (
    NoRows,
    as_strings,
    check_dimensions,
    checked_block,
    place_of_row,
    rows_per_block,
)
from canopy.formats.blocks import Block, InputFile, Layout, Split
from canopy.formats.mahout_writable import Vectors, vector_fields
from canopy.formats.options import InputOptions
from canopy.formats.sequence_file import INT, LONG, TEXT, SequenceFile, Writer, reporting_damage
from canopy.formats.sequence_file_fields import Reader, bytes_field, text_field
from canopy.points import Points, slices

VECTOR = "org.apache.mahout.math.VectorWritable"

_NUMERIC_KEYS = {INT: ">i4", LONG: ">i8"}


def settle_layout(
    file: InputFile, options: InputOptions, model_columns: list[str] | None
) -> Layout:
    if options.columns or options.ignore_columns or options.id_column:
        raise CanopyError(f"{file.name} holds Mahout's vectors, which have no columns to choose")
    with file.open() as stream, reporting_damage(file.name):
        source = SequenceFile(stream, file.name, VECTOR)
        records = next(source.records(), None)
        if records is None:
            raise NoRows(f"{file.name} has no rows")
        first = Vectors(records.values[:1])
    sparse, size = not first.dense[0], int(first.sizes[0])
    if not sparse:
        check_dimensions(size, file.name)
    return Layout(
        format="mahout",
        sparse=sparse,
        dimensions=size,
        has_ids=bool(first.named[0]) or source.key_class in (TEXT, *_NUMERIC_KEYS),
        skip_bad_rows=options.skip_bad_rows,
        description=f"Mahout's {'sparse' if sparse else 'dense'} vectors of size {size:,}",
    )


def read_split(path: str, split: Split, layout: Layout) -> Iterator[Block]:
    size, done = layout.dimensions or 0, 0
    with open(path, "rb") as stream, reporting_damage(split.name):
        source = SequenceFile(stream, split.name, VECTOR)
        for keys, values in source.records(split):
            for part in slices(len(keys), len(keys) if layout.sparse else rows_per_block(size)):
                reader = values[part]
                vectors = Vectors(reader)
                reader.expect_end()
                ids = _ids(vectors, keys[part], source.key_class) if layout.has_ids else None
                place = partial(_place, path, split, done)
                points = vectors.points(size, layout.sparse)
                yield checked_block(points, ids, layout, place, vectors.sizes != size)
                done += len(reader)


def _ids(vectors: Vectors, keys: Reader, key_class: str) -> Any:
    """A vector's name, or else its key."""
    if vectors.named.all() or key_class not in (TEXT, *_NUMERIC_KEYS):
        return vectors.names.strings()
    if key_class == TEXT:
        ids = keys.span(keys.vint()).strings()
    else:
        ids = as_strings(keys.integer(_NUMERIC_KEYS[key_class]))
    keys.expect_end()
    if not vectors.named.any():
        return ids
    choices = zip(vectors.named, vectors.names.strings().to_pylist(), ids.to_pylist(), strict=True)
    chosen = [(name if named else key).encode() for named, name, key in choices]
    return bytes_field(chosen).view(ids.type)


def _place(path: str, split: Split, block_start: int, row: int) -> str:
    with open(path, "rb") as stream:
        earlier = SequenceFile(stream, split.name, VECTOR).records(
            split._replace(start=0, length=split.start)
        )
        before = sum(len(records.keys) for records in earlier)
    return place_of_row(split.name, before + block_start, row)


class VectorWriter:
    """Writes unnamed vectors of one size under Text keys, which Mahout takes as their names."""

    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._writer, self._size = Writer(stream, TEXT, VECTOR), size

    def write(self, points: Points, keys: Any) -> None:
        self._writer.write(text_field(keys), *vector_fields(points, self._size))
