"""Settle a table's layout from its first lines: its title, its header and its columns."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import NamedTuple

from canopy.formats.blocks import Layout
from canopy.formats.cells import BLANKS, is_meant_as_number, is_missing, shown
from canopy.formats.columns import choose_columns
from canopy.formats.dialect import (
    Line,
    cells_of,
    commonest_width,
    detect_decimal,
    detect_separator,
)
from canopy.formats.lines import LineError
from canopy.formats.options import SEPARATORS, InputOptions
from canopy.formats.table import Table, headings, unpadded

MOST_COLUMNS = 200_000


class _Row(NamedTuple):
    line: Line
    cells: list[str]


def is_comment(line: str) -> bool:
    return line.lstrip(BLANKS).startswith("#")


def without_comments(lines: Sequence[Line]) -> list[Line]:
    """Where most lines start like `#ff0000`, they are rows."""
    lines = [line for line in lines if not line.text.lstrip(BLANKS).startswith("# ")]
    plain = [line for line in lines if not is_comment(line.text)]
    tagged = [line for line in lines if is_comment(line.text) and re.search(r"\W\d", line.text)]
    return lines if len(tagged) > 2 * len(plain) else plain


def settle_table(
    sample: Sequence[Line],
    rest: Sequence[str],
    options: InputOptions,
    model_columns: list[str] | None,
) -> Layout:
    """`rest` follows the sample, and is consulted only about columns that are empty in it."""
    lines = without_comments(sample)
    separator = options.separator_character or detect_separator([line.text for line in lines[-40:]])
    rows = [_Row(line, cells_of(line.text, separator)) for line in lines]
    width, trailing = _width(rows)
    if width > MOST_COLUMNS:
        raise LineError(rows[-1].line.number, f"the row has more than {MOST_COLUMNS:,} columns")
    body = _body(rows, width)
    numeric = _column_kinds(body, rest, separator, width)
    top = _Top(rows, body, numeric, separator)
    header = top.header(options.header) or top.commented_header(sample, options.header)
    titles = top.titles(header)

    written = None if header is None else headings(header.cells)
    names = None
    if written is not None:
        width = max(width, len(written))
        names = [""] * top.lacks_first_heading(written) + written
        names += [""] * (width - len(names))
    numeric += [None] * (width - len(numeric))
    named = options.columns is not None or (model_columns is not None and names is not None)
    kinds = [named if kind is None else kind for kind in numeric]
    selection = choose_columns(names, kinds, options, model_columns)
    # Which of the empty columns would have been used, had they held numbers?
    hopeful = choose_columns(names, [kind is not False for kind in numeric], options, None)

    data = [row for row in body if row is not header]
    if options.decimal is None:
        decimal = detect_decimal(
            [
                (line, [cells[column] for column in selection.used if column < len(cells)])
                for line, cells in data
            ],
            separator,
        )
    else:
        decimal = {"point": ".", "comma": ","}[options.decimal]
    table = Table(
        separator=separator,
        decimal=decimal,
        width=width,
        trailing=max(0, len(body[0].cells) - width) if trailing else 0,
        used=selection.used,
        vacant=[] if named else [column for column in hopeful.used if numeric[column] is None],
        id=selection.id,
        header=names if written is None or len(written) < width - 1 else written,
        titles=[title.line.text.strip(BLANKS + separator) for title in titles],
    )
    # A header of numbers is known only by its place, which only a file's first line keeps.
    known_by_place = header is not None and all(map(_is_value, header.cells))
    return Layout(
        format="table",
        dimensions=len(selection.used),
        columns=selection.names,
        has_ids=selection.id is not None,
        description=f"{_describe(table)}; {selection.description}",
        details={
            "table": asdict(table),
            "whole_files": header is not None and known_by_place and header.line.number > 1,
        },
    )


def _describe(table: Table) -> str:
    names = {character: name for name, character in SEPARATORS.items()}
    parts = [f"{names.get(table.separator, repr(table.separator))}-separated"]
    parts += ["decimal commas"] * (table.decimal == ",")
    parts += [f"title {shown(title, 30)}" for title in table.titles[:1]]
    parts.append("no header" if table.header is None else "header")
    return ", ".join(parts)


def _is_value(cell: str) -> bool:
    return is_meant_as_number(cell) or is_missing(cell)


def _width(rows: Sequence[_Row]) -> tuple[int, int]:
    """The number of columns, and of the separators that follow the last."""
    written = commonest_width([row.cells for row in rows])
    width = max(len(unpadded(row.cells)) for row in rows if len(row.cells) == written)
    return width, written - width


def _body(rows: Sequence[_Row], width: int) -> list[_Row]:
    """The rows of full width, from the first that holds a number."""
    full = [row for row in rows if len(row.cells) >= width >= len(unpadded(row.cells))]
    first = next((i for i, row in enumerate(full) if any(map(is_meant_as_number, row.cells))), None)
    if first is None:
        raise LineError(
            rows[-1].line.number,
            f"no column holds numbers, here or above: the line is {shown(rows[-1].line.text)}",
        )
    return full[first:]


def _column_kinds(
    body: Sequence[_Row], rest: Sequence[str], separator: str, width: int
) -> list[bool | None]:
    """For each column: True for numbers, False for text, None if it is empty."""
    kinds = [_kind([row.cells[column] for row in body]) for column in range(width)]
    if None in kinds:
        later = [cells for line in rest if len(cells := cells_of(line, separator)) >= width]
        for column in [column for column, kind in enumerate(kinds) if kind is None]:
            kinds[column] = _kind([cells[column] for cells in later])
    return kinds


def _kind(cells: Sequence[str]) -> bool | None:
    numbers = sum(map(is_meant_as_number, cells))
    if numbers == len(cells) > 0:
        return True
    words = len(cells) - numbers - sum(map(is_missing, cells))
    return numbers >= words if numbers or words else None


class _Top:
    """The lines down to the first that is plainly a row. Any that might be one is never dropped."""

    def __init__(
        self, rows: Sequence[_Row], body: Sequence[_Row], numeric: list[bool | None], separator: str
    ) -> None:
        self.body, self.separator = body, separator
        self.width = len(numeric)
        self.numeric = [column for column, kind in enumerate(numeric) if kind]
        self.first = next((row for row in body if not self._words(row)), body[0])
        self.above = rows[: rows.index(self.first)]

    def _words(self, row: _Row) -> list[str]:
        """What the row has, other than values, in the columns of numbers."""
        return [cell for cell in self._in_numeric_columns(row) if not _is_value(cell)]

    def _in_numeric_columns(self, row: _Row) -> list[str]:
        return [row.cells[column] for column in self.numeric if column < len(row.cells)]

    def _is_full(self, row: _Row) -> bool:
        """A spreadsheet pads a title with empty cells."""
        filled = len(unpadded(row.cells))
        most = max(self.width, len(self.first.cells))
        return len(row.cells) >= self.width and min(2, self.width) <= filled <= most

    def lacks_first_heading(self, cells: list[str]) -> bool:
        """R writes no heading for its row names, which are text or count the rows."""
        if len(cells) != self.width - 1 or not all(cells):
            return False
        labels = [row.cells[0] for row in self.body]
        counts = all(re.fullmatch("[0-9]{1,18}", label) for label in labels) and all(
            int(a) + 1 == int(b) for a, b in pairwise(labels)
        )
        return (
            0 not in self.numeric
            or self.first.line.text.startswith('"')
            or (counts and labels[0] in ("0", "1") and len(cells) > 1 and len(labels) > 2)
        )

    def header(self, declared: bool | None) -> _Row | None:
        if declared is False:
            return None
        full = [row for row in self.above if self._is_full(row)]
        worded = [row for row in full if len(self._words(row)) == len(self._filled(row)) > 0]
        if worded:
            return self._choose(worded, declared)
        if self.above and len(self.above[-1].cells) == self.width - 1:
            last = self.above[-1]
            if self.lacks_first_heading(last.cells) and not all(map(_is_value, last.cells)):
                return last
        candidate = full[0] if full else self.first
        if declared or self._has_label_heading(candidate):
            return candidate
        if self._is_doubtful(candidate):
            raise LineError(
                candidate.line.number,
                f"{shown(candidate.line.text)} may be a header, or a row"
                + "".join(
                    f" in which {shown(word)} is not a number"
                    for word in self._words(candidate)[:1]
                )
                + "; give --header or --no-header, or --skip-lines if it is a title",
            )
        return None

    def _filled(self, row: _Row) -> list[str]:
        return [cell for cell in self._in_numeric_columns(row) if not is_missing(cell)]

    def _choose(self, worded: list[_Row], declared: bool | None) -> _Row:
        """A blank line parts a title from the header."""
        header = worded[0]
        for earlier, later in pairwise(worded):
            if later.line.number > earlier.line.number + 1 and self._words(later):
                header = later
        following = worded[worded.index(header) + 1 :]
        if not declared and any(row.cells != header.cells for row in following):
            raise LineError(
                following[0].line.number,
                f"{shown(following[0].line.text)} holds no numbers, nor does the line above; "
                "give --skip-lines if that one is a title, or --header if it is the header",
            )
        if not declared and all(
            re.match(r"[+-]?\.?\d+[^a-zA-Z_\d]", w) for w in self._words(header)
        ):
            raise LineError(
                header.line.number,
                f"{shown(header.line.text)} may be a header or a malformed row; "
                "give --header or --no-header",
            )
        return header

    def _has_label_heading(self, row: _Row) -> bool:
        """As in `id,2019,2020`, or the `,0,1,2` of pandas."""
        counting = ["", *map(str, range(self.width - 1))]
        labelled = all(other.cells[0] for other in self.body if other is not row)
        return any(cell.lower() == "id" for cell in row.cells) or (
            self.width > 2 and row.cells == counting and labelled
        )

    def _is_doubtful(self, row: _Row) -> bool:
        """Words among numbers; or `0,1,2` or a run of years above numbers of another kind."""
        if self._words(row):
            return True
        cells = self._in_numeric_columns(row)
        below = [cell for other in self.body[1:] for cell in self._filled(other)]
        if len(cells) < 2 or len(self.body) < 4 or row is not self.body[0]:
            return False
        if cells == list(map(str, range(len(cells)))):
            return self.separator != " " and not any(cell.isdigit() for cell in below)
        year = re.compile(r"(19|20)\d\d").fullmatch
        ascending = all(map(year, cells)) and cells == sorted(set(cells))
        return ascending and 10 * sum(map(bool, map(year, below))) < len(below)

    def commented_header(self, sample: Sequence[Line], declared: bool | None) -> _Row | None:
        """`# x,y,z` right above the rows, as NumPy writes it. Prose has spaces, so those can't tell."""
        place = sample.index(self.first.line)
        if declared is False or self.separator == " " or self.above or not place:
            return None
        line = sample[place - 1]
        cells = cells_of(line.text, self.separator)
        if len(cells) != self.width or self.width < 2:
            return None
        cells[0] = cells[0].removeprefix("#").strip()
        if any(_is_value(cell) or " " in cell for cell in cells[not cells[0] :]):
            return None
        return _Row(line, cells)

    def titles(self, header: _Row | None) -> list[_Row]:
        """The lines above the header, or else above the first line that may be a row."""
        if header is not None:
            titles = [row for row in self.above if row.line.number < header.line.number]
            for line, cells in titles:
                if cells and all(map(_is_value, cells)):
                    raise LineError(
                        line.number,
                        f"{shown(line.text)} stands above the header; if it is no row, give --skip-lines",
                    )
            return titles
        titles = []
        for row in self.above:
            filled = [cell for cell in row.cells if cell]
            if self._is_full(row) or 2 * sum(map(_is_value, filled)) >= len(filled):
                break
            if len(row.cells) >= self.width and not self._words(row):
                break
            if self.separator != " " and len(filled) > 1:
                raise LineError(
                    row.line.number,
                    f"{shown(row.line.text)} has {len(row.cells):,} columns, but the rows have "
                    f"{self.width:,}; if it is a title, give --skip-lines",
                )
            titles.append(row)
        return titles
