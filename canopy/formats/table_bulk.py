"""The fast reading of a table. Whatever it accepts, it reads as `TableReader.parse_line` does."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from canopy.formats import bulk
from canopy.formats.arrow import strings_of
from canopy.formats.blocks import Block
from canopy.formats.bulk import Irregular
from canopy.formats.cells import BLANKS, cells_if_any
from canopy.formats.lines import count_lines
from canopy.formats.table_layout import Table
from canopy.points import Floats

# pyarrow spends microseconds on each column, so columns shorter than this are parsed as one.
SHORT_COLUMN_BYTES = 4096


def parse(text: bytes, table: Table) -> Block:
    if b"#" in text and re.search(rb"\n[ \t]*# ", b"\n" + text):
        raise Irregular
    if b'"' in text:
        values, ids = _read_quoted(text, table)
    else:
        values, ids = _read_unquoted(text, table)
        if ids is not None and bulk.any_padded(ids):
            ids = strings_of([name.strip(BLANKS) for name in ids.to_pylist()])

    dimensions = len(table.used)
    if values.shape[1] > dimensions:
        if not np.isnan(values[:, dimensions:]).all():
            raise Irregular
        values = np.ascontiguousarray(values[:, :dimensions])
    usable = np.ones(len(values), np.bool_)
    missing = bulk.missing_values(values)
    if missing is None:
        return Block(values, usable, ids)
    usable[np.flatnonzero(missing) // dimensions] = False
    blank_row = rb"\n[ \t%b]+\n" % re.escape(table.separator.encode())
    if missing[~usable].all(axis=1).any() and re.search(blank_row, b"\n" + text):
        raise Irregular
    return Block(values.compress(usable, axis=0), usable, ids)


def _parsed_columns(table: Table) -> list[int]:
    """Those that are used, then those that must be empty."""
    return [*table.used, *table.vacant, *range(table.width, table.width + table.trailing)]


def _read_unquoted(text: bytes, table: Table) -> tuple[Floats, Any]:
    if len(text) < table.width * SHORT_COLUMN_BYTES:
        return _read_as_one_column(text, table)
    if table.separator != " ":
        return _read_columns(text, table)
    # pyarrow finds an empty cell in a run of spaces, but objects only where it wants a number.
    if len(table.used) == table.width or not bulk.is_padded(text):
        with suppress(Irregular):
            return _read_columns(text, table)
    return _read_as_one_column(text, table)


def _has_quote_after_padding(text: bytes, separator: str) -> bool:
    if separator == " ":
        return bulk.is_padded(text)
    codes = np.frombuffer(text, np.uint8)
    if b" " not in text or not (codes[np.flatnonzero(codes == ord('"')) - 1] == ord(" ")).any():
        return False
    return re.search(rb'[\n%b] +"' % re.escape(separator.encode()), b"\n" + text) is not None


def _read_quoted(text: bytes, table: Table) -> tuple[Floats, Any]:
    """pyarrow takes a quote after padding for text, and lets an open one swallow lines."""
    last_line = text[text.rfind(b"\n", 0, -1) + 1 : -1].decode()
    if _has_quote_after_padding(text, table.separator) or not cells_if_any(
        last_line, table.separator
    ):
        raise Irregular
    values, ids = _read_columns(text, table, quoted=True)
    if len(values) != count_lines(text):
        raise Irregular
    if ids is not None and (bulk.any_padded(ids) or b"\r" in ids.buffers()[2].to_pybytes()):
        raise Irregular
    return values, ids


def _read_columns(text: bytes, table: Table, quoted: bool = False) -> tuple[Floats, Any]:
    types = dict.fromkeys(_parsed_columns(table), pa.float64())
    if table.id is not None:
        types[table.id] = pa.string()
    width = table.width + table.trailing
    batch = bulk.read_columns(
        text, width, types, table.separator, decimal=table.decimal, quoted=quoted
    )
    if table.id is None:
        return bulk.matrix_of(batch), None
    last = len(types) - 1
    return bulk.matrix_of(batch.remove_column(last)), batch.column(last)


def _read_as_one_column(text: bytes, table: Table) -> tuple[Floats, Any]:
    """With each cell on a line of its own, the numbers come out in the points' own order."""
    width, columns = table.width + table.trailing, np.array(_parsed_columns(table))
    cells = bulk.find_cells(text, table.separator)
    if (np.diff(cells.row_starts) != width).any():
        raise Irregular
    rows = cells.row_starts[:-1]
    ids = None if table.id is None else cells.strings(rows + table.id)
    parsed = np.zeros(width, np.bool_)
    parsed[columns] = True
    if not parsed.all():
        cells.erase((rows[:, None] + np.flatnonzero(~parsed)).ravel())
    batch = bulk.read_columns(cells.codes, 1, {0: pa.float64()}, ";", decimal=table.decimal)
    numbers = bulk.matrix_of(batch).ravel()
    if len(numbers) == len(rows) * len(columns):
        values = numbers.reshape(len(rows), len(columns))
    else:  # pyarrow passed over the empty cells
        values = np.full((len(rows), len(columns)), np.nan)
        values[(cells.ends > cells.starts).reshape(-1, width)[:, parsed]] = numbers
    order = (np.cumsum(parsed) - 1)[columns]
    return values if (np.diff(order) > 0).all() else values.take(order, axis=1), ids
