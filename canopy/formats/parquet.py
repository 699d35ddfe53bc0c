"""Parquet: columns of numbers, or one column that holds a list of numbers for each row."""

import json
import shutil
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from canopy.errors import CanopyError
from canopy.formats.arrow import strings_of, to_numpy
from canopy.formats.binary_rows import (
    NoRows,
    check_dimensions,
    checked_block,
    place_of_row,
    rows_per_block,
    share_of_rows,
)
from canopy.formats.blocks import Block, InputFile, Layout, Split
from canopy.formats.columns import Selection, choose_columns
from canopy.formats.options import InputOptions
from canopy.points import Bools, Floats

# Fewer rows than this at a time, and a wide table costs more in calls than in decoding.
_FEWEST_COLUMN_ROWS = 1024


def settle_layout(
    file: InputFile, options: InputOptions, model_columns: list[str] | None
) -> Layout:
    with _seekable(file) as stream, _opened(stream, file.name) as parquet:
        schema = parquet.schema_arrow
        chosen = _choose(schema, options, model_columns)
        used = [schema.names[column] for column in chosen.used]
        listed = _is_list(schema.types[chosen.used[0]])
        id_column = None if chosen.id is None else schema.names[chosen.id]
        layout = Layout(
            format="parquet",
            dimensions=len(used),
            columns=None if listed else used,
            has_ids=id_column is not None,
            skip_bad_rows=options.skip_bad_rows,
            description=f"Parquet; {chosen.description}",
            details={"list": used[0] if listed else None, "id": id_column},
        )
        _check_schema(schema, layout, file.name)
        dimensions = _first_length(parquet, used[0], file.name) if listed else len(used)
    check_dimensions(dimensions, file.name)
    return replace(layout, dimensions=dimensions)


def read_split(path: str, split: Split, layout: Layout) -> Iterator[Block]:
    listed, id_column = layout.details["list"], layout.details["id"]
    dimensions = layout.dimensions or 0
    step = max(rows_per_block(dimensions), _FEWEST_COLUMN_ROWS if listed is None else 1)
    with _opened(path, split.name) as parquet:
        names = _check_schema(parquet.schema_arrow, layout, split.name)
        for start, batch in _batches(parquet, names, split, step):
            if listed is None:
                columns = [_floats(batch.column(name)) for name in layout.columns or ()]
                points, misshapen = np.ascontiguousarray(np.array(columns).T), None
            else:
                points, misshapen = _unlisted(batch.column(listed), dimensions)
            ids = None if id_column is None else _ids(batch.column(id_column))
            place = partial(place_of_row, split.name, start)
            yield checked_block(points, ids, layout, place, misshapen)


@contextmanager
def _seekable(file: InputFile) -> Iterator[BinaryIO]:
    """Parquet keeps its schema at the end."""
    with file.open() as stream:
        if stream.seekable():
            yield stream
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                yield copy


@contextmanager
def _opened(source: str | BinaryIO, name: str) -> Iterator[Any]:
    try:
        with pq.ParquetFile(
            pa.OSFile(source) if isinstance(source, str) else source,
            buffer_size=1 << 16,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as parquet:
            yield parquet
    except FileNotFoundError:
        raise
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise CanopyError(f"{name} is a damaged or truncated Parquet file: {error}") from None


def _is_number(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _is_list(kind: Any) -> bool:
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
    return isinstance(kind, lists) and _is_number(kind.value_type)


def _choose(schema: Any, options: InputOptions, model_columns: list[str] | None) -> Selection:
    """A list column is the whole point, unless the options or the model name other columns."""
    names, lists = schema.names, [_is_list(kind) for kind in schema.types]
    numbers = [_is_number(kind) for kind in schema.types]
    # A data frame's index is stored as columns, but is no feature.
    pandas = schema.pandas_metadata or {}
    index = [name for name in pandas.get("index_columns", ()) if name in names]
    if options.columns is None:
        numbers = [
            number and name not in index for name, number in zip(names, numbers, strict=True)
        ]
    if any(lists) and not (model_columns and set(model_columns) <= set(names)):
        either = [a or b for a, b in zip(lists, numbers, strict=True)]
        if any(lists[column] for column in choose_columns(names, either, options, None).used):
            numbers, model_columns = lists if options.columns is None else either, None
    chosen = choose_columns(names, numbers, options, model_columns)
    if len(chosen.used) > 1 and any(lists[column] for column in chosen.used):
        raise CanopyError(
            "a column of lists is a whole point, and can't be used with another: "
            f"choose with --columns from {chosen.description}"
        )
    if chosen.id is None and len(index) == 1 and names.index(index[0]) not in chosen.used:
        return choose_columns(names, numbers, replace(options, id_column=index[0]), model_columns)
    return chosen


def _check_schema(schema: Any, layout: Layout, name: str) -> list[str]:
    """Each file's columns are found by name. Gives those to read."""
    wanted: dict[str, Any] = dict.fromkeys(layout.columns or (), _is_number)
    if layout.details["list"] is not None:
        wanted[layout.details["list"]] = _is_list
    if layout.details["id"] is not None:
        wanted[layout.details["id"]] = lambda kind: not pa.types.is_nested(kind)
    for column, suits in wanted.items():
        found = schema.get_all_field_indices(column)
        if len(found) != 1:
            raise CanopyError(f"{name} has {len(found) or 'no'} columns named {column!r}")
        kind = schema.field(found[0]).type
        if not (suits(kind) or pa.types.is_null(kind)):
            raise CanopyError(f"{name}: the column {column!r} can't be used, for it holds {kind}")
    return list(wanted)


def _first_length(parquet: Any, column: str, name: str) -> int:
    for batch in parquet.iter_batches(16, columns=[column], use_threads=False):
        for row in batch.column(column):
            if row.is_valid and len(row):
                return len(row)
    raise NoRows(f"{name} has no rows")


def _batches(parquet: Any, names: list[str], split: Split, step: int) -> Iterator[tuple[int, Any]]:
    """The split's rows, and where each batch starts. A row group is decoded from its beginning."""
    metadata = parquet.metadata
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    if sum(sizes) != metadata.num_rows or min(sizes, default=0) < 0:
        raise pa.ArrowInvalid("its row counts disagree")
    share = share_of_rows(metadata.num_rows, split)
    if not share:
        return
    ends = list(accumulate(sizes))
    groups = range(bisect_right(ends, share.start), bisect_left(ends, share.stop) + 1)
    at = sum(sizes[: groups.start])
    for batch in parquet.iter_batches(step, list(groups), names, use_threads=False):
        start, stop = max(at, share.start), min(at + len(batch), share.stop)
        if start < stop:
            yield start, batch.slice(start - at, stop - start)
        at += len(batch)
        if at >= share.stop:
            return
    raise pa.ArrowInvalid("it has fewer rows than it declares")


def _valid(array: Any) -> Bools:
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].astype(bool)


def _floats(array: Any) -> Floats:
    """Nulls become NaN. Read from the buffers, because `to_numpy` imports pandas."""
    if array.null_count == len(array):
        return np.full(len(array), np.nan)
    if pa.types.is_decimal(array.type):  # by way of text, as the direct cast misses the last digit
        array = array.cast(pa.string()).cast(pa.float64())
    signed = pa.types.is_signed_integer(array.type)
    kind = "f" if pa.types.is_floating(array.type) else "i" if signed else "u"
    width = array.type.byte_width
    stored = np.frombuffer(array.buffers()[1], f"{kind}{width}", len(array), array.offset * width)
    with np.errstate(invalid="ignore"):
        values = stored.astype(np.float64)
    if array.null_count:
        values[~_valid(array)] = np.nan
    return values


def _unlisted(lists: Any, dimensions: int) -> tuple[Floats, Bools]:
    """A null or empty list is missing, and one of another length misshapen."""
    count = len(lists)
    if lists.null_count == count:
        return np.full((count, dimensions), np.nan), np.zeros(count, bool)
    if pa.types.is_fixed_size_list(lists.type):
        starts = (lists.offset + np.arange(count + 1)) * lists.type.list_size
    else:
        starts = to_numpy(lists.offsets).astype(np.intp)
    values = _floats(lists.values[starts[0] : starts[-1]])
    lengths = np.diff(starts) * (_valid(lists) if lists.null_count else 1)
    whole = lengths == dimensions
    if whole.all():
        return values.reshape(count, dimensions), ~whole
    points = np.full((count, dimensions), np.nan)
    points[whole] = values[(starts[:-1] - starts[0])[whole, None] + np.arange(dimensions)]
    return points, ~whole & (lengths > 0)


def _ids(array: Any) -> Any:
    if array.type != pa.string():
        array = array.cast(pa.string())
    array.validate(full=True)
    return array.fill_null(strings_of([""])[0]) if array.null_count else array
