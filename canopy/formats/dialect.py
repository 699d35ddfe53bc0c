"""Tell a table's separator and decimal mark from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from canopy.formats.cells import Malformed, is_meant_as_number, is_number, split_cells
from canopy.formats.lines import LineError
from canopy.formats.options import SEPARATORS

_CELLS_JUDGED = 50  # in each line
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Line(NamedTuple):
    number: int
    text: str


class _Fit(NamedTuple):
    """How well a separator cuts up the lines."""

    score: int  # the numbers that it sets free, less the cells that it leaves several in
    flawless: bool


def cells_of(line: str, separator: str) -> list[str]:
    with suppress(Malformed):
        return split_cells(line, separator)
    return []


def commonest_width(rows: Sequence[list[str]]) -> int:
    """Among the rows that hold a number, if any does. The earliest wins a tie."""
    widths = Counter(len(row) for row in rows if any(map(is_meant_as_number, row)))
    return (widths or Counter(map(len, rows))).most_common(1)[0][0]


def detect_separator(lines: Sequence[str]) -> str:
    fits = {
        separator: _fit(lines, separator)
        for separator in SEPARATORS.values()
        if separator != " " and any(separator in line for line in lines)
    }
    if not fits:
        return " "
    best = max(fits, key=lambda separator: fits[separator].score)
    if fits[best].flawless:
        return best
    spaces = _fit(lines, " ")
    if spaces.score == fits[best].score:
        return " " if best == "\t" and spaces.score > 0 else best
    return " " if spaces.score > fits[best].score else best


def _fit(lines: Sequence[str], separator: str) -> _Fit:
    rows = [cells_of(line, separator) for line in lines]
    width = commonest_width(rows)
    if width == 1 and separator != " ":
        return _Fit(-1, False)
    full = [row[:_CELLS_JUDGED] for row in rows if len(row) == width]
    numbers = sum(is_number(cell) or is_number(cell, ",") for row in full for cell in row)
    uncut = sum(_holds_several_numbers(cell) for row in full for cell in row)
    flawless = numbers > 0 and not uncut and 2 * len(full) > len(rows)
    if separator == "\t":  # runs of tabs that only line up the columns
        filled = {len([cell for cell in row if cell]) for row in rows[1:]}
        flawless &= len(filled) > 1 or filled <= {width}
    return _Fit(numbers - uncut, flawless)


def _holds_several_numbers(cell: str) -> bool:
    parts = re.split(r"[ \t;|]+", cell[:100])[:2]
    return len(parts) > 1 and all(is_number(part) or is_number(part, ",") for part in parts)


def detect_decimal(rows: Sequence[tuple[Line, list[str]]], separator: str) -> str:
    """1,234 may be a thousand, so it is no proof of a decimal comma."""
    proofs: Counter[str] = Counter({".": 0})
    doubtful = None
    for line, cells in rows:
        for cell in cells:
            for mark in ".,":
                if mark in cell and is_number(cell, mark):
                    proofs[mark] += not _GROUPED.fullmatch(cell)
                    if mark == "," and doubtful is None:
                        doubtful = line.number, cell
    if doubtful is None or any(proofs.values()):
        return proofs.most_common(1)[0][0]
    if separator == ";":
        return ","
    number, cell = doubtful
    raise LineError(
        number,
        f"the comma in {cell!r} may be a decimal mark or may group thousands; "
        "give --decimal comma, or save the numbers with no grouping",
    )
