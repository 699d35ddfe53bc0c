"""Rows of a delimited table.

A split can't see the top of its file, so titles and headers are known by their text, wherever they
stand. That also drops them from the middle of files joined with `cat`.
"""

import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from canopy.formats import bulk
from canopy.formats.blocks import Block, Layout
from canopy.formats.bulk import Irregular
from canopy.formats.cells import (
    BLANKS,
    Malformed,
    decoded,
    is_meant_as_number,
    is_missing,
    is_number,
    shown,
    split_cells,
    value_of,
)
from canopy.formats.lines import Chunk, LineError, count_lines
from canopy.formats.rows import Mismatch, Row, RowReader
from canopy.points import Floats, Points

LONGEST_TOP = 1000  # lines above a file's first row
# pyarrow spends microseconds on each column, so short columns are parsed as a single long one.
SHORT_COLUMN_BYTES = 4096


@dataclass(frozen=True, kw_only=True)
class Table:
    separator: str
    decimal: str
    width: int
    trailing: int  # separators after the last column, in most rows
    used: list[int]
    vacant: list[int]  # ignored only because they were empty as far as we looked
    id: int | None
    header: list[str] | None  # as written: R gives the column of row names no heading
    titles: list[str]


def unpadded(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return cells[:width]


def headings(cells: list[str]) -> list[str]:
    return unpadded([cell.strip() for cell in cells])


class TableReader(RowReader):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.table = table = Table(**layout.details["table"])
        self.blank = BLANKS + table.separator
        self.header = table.header or []
        self.names = [""] * (table.width - len(self.header)) + self.header
        self.words = {name for name in self.header if not is_missing(name) and not is_number(name)}
        self.titles = set(table.titles)
        # Whatever isn't used is parsed all the same if it must be empty.
        self.parsed = table.used + table.vacant
        self.parsed += range(table.width, table.width + table.trailing)
        self.starts_with_text = 0 not in table.used
        self.header_like_row = bool(self.header) and self._is_like_row(self.names)
        self.like_rows = self._texts_like_rows()

    def _is_like_row(self, cells: list[str]) -> bool:
        with suppress(Malformed, Mismatch):
            return bool(self._row_of(cells))
        return False

    def _texts_like_rows(self) -> list[bytes]:
        """Bytes that betray a title or header which a bulk parser would take for a row."""
        texts = [title for title in self.titles if self._is_like_row(self._cells_if_any(title))]
        if self.header_like_row and self.words:
            texts.append(max(self.words, key=len).split('"')[0])
        return [text.encode() for text in texts]

    def _cells_if_any(self, line: str) -> list[str]:
        with suppress(Malformed):
            return split_cells(line, self.table.separator)
        return []

    def without_top(self, chunk: Chunk) -> Chunk:
        """Each file may have a title of its own, if the header follows it."""
        below, line_number, foreign = 0, chunk.line, None
        for stored in islice(io.BytesIO(chunk.text), LONGEST_TOP):
            line = stored[:-1].decode(errors="replace")
            cells = self._cells_if_any(line)
            below += len(stored)
            line_number += 1 + line.count("\r")
            if self.header and self._is_header(cells):
                return Chunk(chunk.text[below:], line_number)
            if line.strip(self.blank) in self.titles or line.lstrip(BLANKS).startswith("# "):
                continue
            if self._is_other_header(cells):
                foreign = foreign or LineError(line_number - 1, self._differs(cells))
            elif len(unpadded(cells)) > 1 and self._is_like_row(cells):
                break
            elif any(is_number(cells[c], self.table.decimal) for c in self._used_in(cells)):
                if len(cells) >= self.table.width or all(map(is_meant_as_number, cells)):
                    break
        if foreign:
            raise foreign
        return chunk

    def _used_in(self, cells: list[str]) -> list[int]:
        return [column for column in self.table.used if column < len(cells)]

    def _is_header(self, cells: list[str]) -> bool:
        found = headings(cells)
        if found and found[0].startswith("#") and not self.header[0].startswith("#"):
            found = headings([found[0][1:], *found[1:]])
        return found == self.header

    def _is_other_header(self, cells: list[str]) -> bool:
        """Of a line at the top of a file."""
        if not self.header or len(cells) < len(self.header) or cells[0].startswith("#"):
            return False
        if self.header_like_row:
            return sorted(headings(cells)) == sorted(self.header) or bool(self.words & set(cells))
        if len(headings(cells)) != len(self.header):
            return False
        return not any(
            is_meant_as_number(cell) or is_missing(cell) for cell in unpadded(cells)[-1:]
        ) and (not any(map(is_meant_as_number, cells)) and not self._is_like_row(cells))

    def _differs(self, cells: list[str]) -> str:
        found, wanted = (shown(", ".join(names), 200) for names in (headings(cells), self.header))
        return f"the header is {found}, but the input starts with the header {wanted}"

    def parse_line(self, line: bytes) -> Row | None:
        if line.lstrip(b" \t").startswith(b"# "):
            return None
        text = decoded(line)
        content = text.strip(self.blank)
        if not content or content in self.titles:
            return None
        cells: list[str] = []
        try:
            cells = split_cells(text, self.table.separator)
            # A header of numbers alone could be a row, so it is dropped only at the top.
            if self.words and self._is_header(cells):
                return None
            return self._row_of(cells)
        except Malformed:
            numbers = any(is_meant_as_number(cells[column]) for column in self._used_in(cells))
            if text.lstrip(BLANKS).startswith("#") and not (self.starts_with_text and numbers):
                return None
            # A header can be told from a row with stray words by our own headings in it.
            cells = cells if len(cells) > 1 else re.split(r"[\t ,;|]", text)
            if self.words & set(cells) and not any(map(is_meant_as_number, cells)):
                raise Mismatch(self._differs(split_cells(text, self.table.separator))) from None
            raise

    def _row_of(self, cells: list[str]) -> Row:
        table = self.table
        if table.separator == "\t" and len(cells) != table.width == len(table.used):
            cells = self._spaced_out(cells)
        extra = cells[table.width :]
        if (
            len(cells) < table.width
            or any(extra[table.trailing :])
            or not all(map(is_missing, extra))
        ):
            raise Malformed(f"expected {table.width:,} columns but found {len(cells):,}")
        for column in table.vacant:
            if is_meant_as_number(cells[column]):
                raise Mismatch(
                    f"{self._label(column)} is empty at the start of the input but holds a number "
                    "here; use it with --columns, or leave it out with --ignore-columns"
                )
        values = [self._value(cells, column) for column in table.used]
        id = "" if table.id is None else cells[table.id]
        return Row(None if any(map(math.isnan, values)) else values, id)

    def _spaced_out(self, cells: list[str]) -> list[str]:
        """Bare numbers may be parted by any run of blanks, though the first rows had single tabs."""
        spaced = [cell for cell in " ".join(cells).split(" ") if cell]
        return spaced if len(spaced) == self.table.width and not self.header else cells

    def _value(self, cells: list[str], column: int) -> float:
        cell, decimal = cells[column], self.table.decimal
        try:
            return value_of(cell, decimal)
        except Malformed as error:
            if is_number(cell, decimal) or not is_meant_as_number(cell):
                advice = ""
            elif is_number(cell, "," if decimal == "." else "."):
                advice = f" with the decimal mark {decimal!r} (--decimal sets it)"
            else:
                advice = " (save it with no grouping or units, or give --ignore-columns)"
            raise Malformed(f"in {self._label(column)}, {error}{advice}") from None

    def _label(self, column: int) -> str:
        name = self.names[column]
        return f"column {column + 1}" + (f" ({shown(name)})" if name else "")

    def points_of(self, rows: list[Any]) -> Points:
        return np.array(rows, np.float64).reshape(-1, len(self.table.used))

    def id_of_malformed(self, line: str) -> str:
        cells, column = self._cells_if_any(line), self.table.id
        return cells[column] if column is not None and column < len(cells) else ""

    def parse_bulk(self, text: bytes) -> Block:
        table = self.table
        if any(betraying in text for betraying in self.like_rows):
            raise Irregular
        if b"#" in text and re.search(rb"\n[ \t]*# ", b"\n" + text):
            raise Irregular
        padded = table.separator == " " and bulk.is_padded(text)
        if b'"' in text:
            values, ids = self._read_quoted(text, padded)
        elif padded or len(text) < table.width * SHORT_COLUMN_BYTES:
            values, ids = self._read_as_one_column(text)
        else:
            values, ids = self._read_columns(text)
        if ids is not None and bulk.any_padded(ids):
            if b'"' in text:
                raise Irregular
            ids = bulk.strings_of([id.strip(BLANKS) for id in ids.to_pylist()])

        if len(self.parsed) > len(table.used):
            if not np.isnan(values[:, len(table.used) :]).all():
                raise Irregular
            values = np.ascontiguousarray(values[:, : len(table.used)])
        missing = bulk.missing_values(values)
        if missing is None:
            return Block(values, np.ones(len(values), np.bool_), ids)
        usable = np.ones(len(values), np.bool_)
        usable[np.flatnonzero(missing) // values.shape[1]] = False
        blank_row = rb"\n[%b]+\n" % re.escape(self.blank.encode())
        if missing[~usable].all(axis=1).any() and re.search(blank_row, b"\n" + text):
            raise Irregular
        return Block(values.compress(usable, axis=0), usable, ids)

    def _read_columns(self, text: bytes, quoted: bool = False) -> tuple[Floats, Any]:
        table = self.table
        types = dict.fromkeys(self.parsed, pa.float64())
        if table.id is not None:
            types[table.id] = pa.string()
        width = table.width + table.trailing
        batch = bulk.read_columns(
            text, width, types, table.separator, decimal=table.decimal, quoted=quoted
        )
        if table.id is None:
            return bulk.matrix_of(batch), None
        last = len(self.parsed)
        return bulk.matrix_of(batch.remove_column(last)), batch.column(last)

    def _read_quoted(self, text: bytes, padded: bool) -> tuple[Floats, Any]:
        """pyarrow takes a quote after padding for text, and lets an open one swallow lines."""
        separator = self.table.separator
        if padded or b"\r" in text:
            raise Irregular
        if separator != " " and b" " in text and b' "' in text:
            raise Irregular
        last_line = text[text.rfind(b"\n", 0, -1) + 1 : -1]
        values, ids = self._read_columns(text, quoted=True)
        if len(values) != count_lines(text) or not self._cells_if_any(last_line.decode()):
            raise Irregular
        return values, ids

    def _read_as_one_column(self, text: bytes) -> tuple[Floats, Any]:
        table = self.table
        width = table.width + table.trailing
        cells = bulk.find_cells(text, table.separator)
        if (np.diff(cells.row_starts) != width).any():
            raise Irregular
        rows = cells.row_starts[:-1]
        ids = None if table.id is None else cells.strings(rows + table.id)
        parsed = np.zeros(width, np.bool_)
        parsed[self.parsed] = True
        filled = (cells.ends > cells.starts).reshape(-1, width)
        if not parsed.all():
            cells.erase((rows[:, None] + np.flatnonzero(~parsed)).ravel())
            filled = filled[:, parsed]
        batch = bulk.read_columns(cells.codes, 1, {0: pa.float64()}, "\x02", decimal=table.decimal)
        numbers = bulk.matrix_of(batch).ravel()
        if len(numbers) == filled.size:
            values = numbers.reshape(filled.shape)
        else:
            values = np.full(filled.shape, np.nan)
            values[filled] = numbers
        order = (np.cumsum(parsed) - 1)[self.parsed]
        return values if (np.diff(order) > 0).all() else values.take(order, axis=1), ids
