"""Tell a table's title and header from its rows. A line that may be a row is never dropped."""

import re
from collections.abc import Sequence
from itertools import pairwise

from canopy.formats.cells import (
    cells_if_any,
    headings,
    is_missing,
    is_value,
    shown,
    uncommented,
    unpadded,
)
from canopy.formats.dialect import Line, SplitLine
from canopy.formats.lines import LineError

_YEAR = re.compile(r"(19|20)[0-9][0-9]")
_DAMAGED_NUMBER = re.compile(r"[+-]?\.?[0-9]+[^\w]")


class Top:
    """The lines above the first that is plainly a row."""

    def __init__(
        self,
        rows: Sequence[SplitLine],
        body: Sequence[SplitLine],
        kinds: list[bool | None],
        separator: str,
    ) -> None:
        self.body, self.separator, self.width = body, separator, len(kinds)
        self.numeric = [column for column, kind in enumerate(kinds) if kind]
        self.first = next((row for row in body if not self._words(row)), body[0])
        self.above = rows[: rows.index(self.first)]

    def header(self, declared: bool | None) -> SplitLine | None:
        if declared is False:
            return None
        full = [row for row in self.above if self._is_full(row)]
        if worded := [row for row in full if self._words(row) == self._filled(row) != []]:
            return self._choose(worded, declared)
        if self.above and self._lacks_first_heading(self.above[-1]):
            return self.above[-1]
        candidate = full[0] if full else self.first
        if declared or self._has_label_heading(candidate):
            return candidate
        if self._words(candidate) or self._counts_columns(candidate):
            raise self._doubt(candidate)
        return None

    def commented_header(self, sample: Sequence[Line], declared: bool | None) -> SplitLine | None:
        """`# x,y,z` right above the rows, as NumPy writes it. With spaces, it may be prose."""
        comments = [line for line in sample if line.number < self.first.number]
        if declared is False or self.above or not comments:
            return None
        cells = cells_if_any(uncommented(comments[-1].text), self.separator)
        if len(unpadded(cells)) != self.width or any(is_value(cell) for cell in cells if cell):
            return None
        may_be_prose = self.separator == " " or self.width == 1 or " " in comments[-1].text[2:]
        return SplitLine(*comments[-1], cells) if declared or not may_be_prose else None

    def names(self, header: SplitLine) -> list[str]:
        names = [""] * (len(header.cells) < self.width) + headings(header.cells)
        return names + [""] * (self.width - len(names))

    def titles(self, header: SplitLine | None) -> list[SplitLine]:
        """The lines above the header, or else above the first line that may be a row."""
        titles = []
        for row in self.above:
            filled = [cell for cell in row.cells if cell]
            values = sum(map(is_value, filled))
            if header is not None:
                if row.number >= header.number:
                    break
                if filled and values == len(filled):
                    raise self._unless_title(row, "stands above the header")
            elif self._may_be_row(row) or values >= min(len(filled) / 2, len(self.numeric)):
                break
            elif self.separator != " " and len(filled) > 1:
                widths = f"has {len(row.cells):,} columns, but the rows have {self.width:,}"
                raise self._unless_title(row, widths)
            titles.append(row)
        return titles

    def _filled(self, row: SplitLine) -> list[str]:
        """What the row has in the columns of numbers."""
        cells = (row.cells[column] for column in self.numeric if column < len(row.cells))
        return [cell for cell in cells if not is_missing(cell)]

    def _words(self, row: SplitLine) -> list[str]:
        return [cell for cell in self._filled(row) if not is_value(cell)]

    def _is_full(self, row: SplitLine) -> bool:
        """A spreadsheet pads a title with empty cells."""
        fewest, most = min(2, self.width), max(self.width, len(self.first.cells))
        return len(row.cells) >= self.width and fewest <= len(unpadded(row.cells)) <= most

    def _may_be_row(self, row: SplitLine) -> bool:
        return self._is_full(row) or (len(row.cells) >= self.width and not self._words(row))

    def _choose(self, worded: list[SplitLine], declared: bool | None) -> SplitLine:
        """Among lines with words and no numbers. A blank line parts a title from the header."""
        header = worded[0]
        for earlier, later in pairwise(worded):
            if later.number > earlier.number + 1 and later.cells != header.cells:
                header = later
        if declared:
            return header
        for row in worded:
            if row.number > header.number and row.cells != header.cells:
                raise LineError(
                    row.number,
                    f"{shown(row.text)} holds no numbers, nor does the line above; "
                    "give --skip-lines if that one is a title, or --header if it is the header",
                )
        words = self._words(header)
        labelled = not header.cells[0] and 0 in self.numeric
        if 2 * len(words) + labelled <= len(self.numeric) or all(map(_DAMAGED_NUMBER.match, words)):
            raise self._doubt(header)
        return header

    def _lacks_first_heading(self, row: SplitLine) -> bool:
        """R writes no heading for its row names, which are text or count the rows."""
        if len(row.cells) != self.width - 1 or any(map(is_value, row.cells)):
            return False
        labels = [other.cells[0] for other in self.body]
        counts = ([str(start + i) for i in range(len(labels))] for start in (0, 1))
        if row.text.startswith('"') and self.first.text.startswith('"'):
            return True
        return len(row.cells) > 1 and (
            0 not in self.numeric or (len(labels) > 2 and labels in counts)
        )

    def _has_label_heading(self, row: SplitLine) -> bool:
        """As in `id,2019,2020`, or the `,0,1,2` of pandas."""
        if row.cells[0].lower() == "id":
            return True
        labelled = all(other.cells[0] for other in self.body if other is not row)
        return self.width > 2 and labelled and row.cells == ["", *map(str, range(self.width - 1))]

    def _counts_columns(self, row: SplitLine) -> bool:
        """`0,1,2` or a run of years, above numbers of another kind."""
        cells = self._filled(row)
        if len(cells) < 2 or len(self.body) < 4:
            return False
        below = (cell for other in self.body[1:] for cell in self._filled(other))
        if cells == list(map(str, range(len(cells)))):
            return self.separator != " " and not any(cell.isdigit() for cell in below)
        if all(map(_YEAR.fullmatch, cells)) and cells == sorted(set(cells)):
            years = [bool(_YEAR.fullmatch(cell)) for cell in below]
            return 10 * sum(years) < len(years)
        return False

    def _doubt(self, row: SplitLine) -> LineError:
        fault = "".join(f" in which {shown(word)} is not a number" for word in self._words(row)[:1])
        return LineError(
            row.number,
            f"{shown(row.text)} may be a header, or a row{fault}; "
            "give --header or --no-header, or --skip-lines if it is a title",
        )

    @staticmethod
    def _unless_title(row: SplitLine, fault: str) -> LineError:
        return LineError(
            row.number, f"{shown(row.text)} {fault}; if it is a title, give --skip-lines"
        )
