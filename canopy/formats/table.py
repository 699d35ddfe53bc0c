"""Rows of a delimited table.

A split can't see the top of its file, so titles and headers are known by their text, wherever they
stand. That also drops them from the middle of files joined with `cat`.
"""

import io
import math
import re
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from canopy.formats import table_bulk
from canopy.formats.blocks import Block, Layout
from canopy.formats.bulk import Irregular
from canopy.formats.cells import (
    Malformed,
    cells_if_any,
    decoded,
    headings,
    is_commented,
    is_meant_as_number,
    is_missing,
    is_number,
    is_value,
    plain_values,
    shown,
    split_cells,
    trimmed,
    uncommented,
    unpadded,
    value_of,
)
from canopy.formats.lines import Chunk, LineError
from canopy.formats.rows import Mismatch, Row, RowReader
from canopy.formats.table_layout import Table
from canopy.points import Points

_LONGEST_TITLE = 200  # lines


class TableReader(RowReader):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.table = table = Table(**layout.details["table"])
        self.words = {name for name in table.header if not is_value(name)}
        # Such as `country,2019,2020`.
        self.header_is_like_row = bool(table.header) and self._is_like_row(table.header)
        # Text that betrays a line which the bulk parser would take for a row.
        lookalikes = [line for line in table.dropped if self._is_like_row(self._cells(line))]
        if self.header_is_like_row and self.words:
            lookalikes.append(max(self.words, key=len).split('"')[0])
        self.lookalikes = [text.encode() for text in lookalikes]

    def parse_bulk(self, text: bytes) -> Block:
        if any(lookalike in text for lookalike in self.lookalikes):
            raise Irregular
        return table_bulk.parse(text, self.table)

    def parse_line(self, line: bytes) -> Row | None:
        if line.lstrip(b" \t").startswith(b"# "):
            return None
        text = decoded(line)
        content = trimmed(text, self.table.separator)
        if not content or content in self.table.dropped:
            return None
        cells: list[str] = []
        try:
            cells = split_cells(text, self.table.separator)
            if self.words and self.words.issubset(cells):
                if headings(cells) == self.table.header:
                    return None
                if self.header_is_like_row:
                    raise Mismatch(self._differs(cells))
            return self._row_of(cells)
        except Malformed:
            may_start_with_hash = 0 not in self.table.used and self._has_numbers(cells)
            if is_commented(text) and not may_start_with_hash:
                return None
            words = cells if len(cells) > 1 else re.split(r'[\t ,;|"]', text)
            if self.words.intersection(words) and not any(map(is_meant_as_number, words)):
                raise Mismatch(self._differs(cells)) from None
            raise

    def without_top(self, chunk: Chunk) -> Chunk:
        """A file may have a title of its own, above the header; but not a header of its own."""
        header = self.table.header
        if not header:
            return chunk
        below, number, other_header = 0, chunk.line, None
        for stored in islice(io.BytesIO(chunk.text), _LONGEST_TITLE + 1):
            line = stored[:-1].decode(errors="replace")
            cells, is_comment = self._cells(line), is_commented(line)
            names = headings(self._cells(uncommented(line)) if is_comment else cells)
            below += len(stored)
            if names == header or headings(cells) == header:
                return Chunk(chunk.text[below:], number + 1 + line.count("\r"))
            if sorted(names) == sorted(header):
                raise LineError(number, self._differs(names))
            if self._may_be_row(stored[:-1], cells):
                break
            is_title = trimmed(line, self.table.separator) in self.table.dropped
            is_wordy = len(names) == len(header) and not any(map(is_meant_as_number, names))
            if is_wordy and not is_title and not is_comment:
                other_header = LineError(number, self._differs(cells))
            number += 1 + line.count("\r")
        if other_header:
            raise other_header
        return chunk

    def _may_be_row(self, line: bytes, cells: list[str]) -> bool:
        try:
            row = self.parse_line(line)
        except (Malformed, Mismatch):
            is_full = len(cells) >= self.table.width
            return self._has_numbers(cells) and (is_full or all(map(is_value, cells)))
        # A spreadsheet pads a title with empty cells, which look like missing values.
        is_title = len(unpadded(cells)) == 1 < self.table.width and not is_value(cells[0])
        return row is not None and not is_title

    def _cells(self, line: str) -> list[str]:
        return cells_if_any(line, self.table.separator)

    def _has_numbers(self, cells: list[str]) -> bool:
        return any(is_meant_as_number(cells[c]) for c in self.table.used if c < len(cells))

    def _is_like_row(self, cells: list[str]) -> bool:
        with suppress(Malformed, Mismatch):
            return bool(self._row_of(cells + [""] * (self.table.width - len(cells))))
        return False

    def _differs(self, cells: list[str]) -> str:
        found, wanted = (shown(", ".join(names), 200) for names in (cells, self.table.header))
        return f"the header is {found}, but the input starts with the header {wanted}"

    def _row_of(self, cells: list[str]) -> Row:
        table = self.table
        if table.separator == "\t" and len(cells) != table.width == len(table.used):
            cells = self._spaced_out(cells)
        trailing = cells[table.width : table.width + table.trailing]
        beyond = cells[table.width + table.trailing :]
        if len(cells) < table.width or any(beyond) or not all(map(is_missing, trailing)):
            raise Malformed(f"expected {table.width:,} columns but found {len(cells):,}")
        for column in table.vacant:
            if is_meant_as_number(cells[column]):
                raise Mismatch(
                    f"{self._label(column)} is empty at the start of the input but holds a number "
                    "here; use it with --columns, or leave it out with --ignore-columns"
                )
        name = "" if table.id is None else cells[table.id]
        if values := plain_values([cells[column] for column in table.used], table.decimal):
            return Row(values, name)
        values = [self._value(cells, column) for column in table.used]
        return Row(None if any(map(math.isnan, values)) else values, name)

    def _spaced_out(self, cells: list[str]) -> list[str]:
        """Bare numbers may be parted by any blanks, though the first rows had single tabs."""
        spaced = split_cells(" ".join(cells), " ")
        return spaced if len(spaced) == self.table.width and not self.table.header else cells

    def _value(self, cells: list[str], column: int) -> float:
        cell, decimal = cells[column], self.table.decimal
        try:
            return value_of(cell, decimal)
        except Malformed as error:
            if is_number(cell, decimal) or not is_meant_as_number(cell) or cell.startswith("#"):
                advice = ""
            elif is_number(cell, "," if decimal == "." else "."):
                advice = f" with the decimal mark {decimal!r} (--decimal sets it)"
            else:
                advice = " (write it plainly, as in -1234.5, or give --ignore-columns)"
            raise Malformed(f"in {self._label(column)}, {error}{advice}") from None

    def _label(self, column: int) -> str:
        name = self.table.names[column] if self.table.names else ""
        return f"column {column + 1}" + (f" ({shown(name)})" if name else "")

    def points_of(self, rows: list[Any]) -> Points:
        return np.array(rows, np.float64).reshape(-1, len(self.table.used))

    def id_of_malformed(self, line: str) -> str:
        cells, column = self._cells(line), self.table.id
        return cells[column] if column is not None and column < len(cells) else ""
