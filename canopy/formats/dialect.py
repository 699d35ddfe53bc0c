"""Tell a table's comments, separator and decimal mark from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from canopy.formats.cells import (
    BLANKS,
    MOST_COLUMNS,
    cells_if_any,
    is_commented,
    is_meant_as_number,
    is_number,
)
from canopy.formats.lines import LineError
from canopy.formats.options import SEPARATORS

_LINES_JUDGED = 40
_CELLS_JUDGED = 50  # in each line
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Line(NamedTuple):
    number: int
    text: str


class SplitLine(NamedTuple):
    number: int
    text: str
    cells: list[str]


class _Fit(NamedTuple):
    """How well a separator cuts up the lines."""

    score: int  # the numbers that it sets free, less the cells that it leaves several in
    rows: int  # that have the commonest width
    flawless: bool


def is_surely_comment(line: str) -> bool:
    """`#ff0000,1,2` may be a row."""
    if not is_commented(line):
        return False
    return line.lstrip(BLANKS).startswith("# ") or not re.search(r"[^\w#]\d", line)


def without_comments(lines: Sequence[Line]) -> list[Line]:
    """Lines that start with `#` are taken for rows only where most do."""
    lines = [line for line in lines if not is_surely_comment(line.text)]
    plain = [line for line in lines if not is_commented(line.text)]
    return lines if len(lines) > 2 * len(plain) else plain


def commonest_width(rows: Sequence[list[str]]) -> int:
    """Among the rows that hold a number, if any does. The earliest wins a tie."""
    widths = Counter(len(row) for row in rows if any(map(is_meant_as_number, row)))
    return (widths or Counter(map(len, rows))).most_common(1)[0][0]


def detect_separator(lines: Sequence[Line], decimal: str | None) -> str:
    texts = [line.text for line in lines[-_LINES_JUDGED:]]
    present = [mark for mark in SEPARATORS.values() if any(mark in text for text in texts)]
    if decimal == "comma" and not any('"' in text for text in texts):
        present = [mark for mark in present if mark != ","]
    fits = {mark: _fit(texts, mark) for mark in present if mark != " "}
    if not fits:
        return " "
    best = max(fits, key=lambda mark: fits[mark].score)
    if best == "," and decimal is None:
        _refuse_lone_decimal_commas(lines)
    if fits[best].flawless:
        return best
    spaces = _fit(texts, " ")
    if 2 * spaces.rows < fits[best].rows:  # the spaces are those of prose
        return best
    return " " if spaces.score + (best == "\t") > fits[best].score else best


def _refuse_lone_decimal_commas(lines: Sequence[Line]) -> None:
    heading, *rest = lines
    is_one_word = "," not in heading.text and not is_number(heading.text)
    if is_one_word and all(is_number(line.text, ",") for line in rest):
        raise LineError(
            heading.number,
            "the lines below may be one column with decimal commas, or two columns; "
            "give --decimal comma or --separator comma",
        )


def _fit(lines: Sequence[str], separator: str) -> _Fit:
    rows = [cells_if_any(line, separator) for line in lines]
    width = commonest_width(rows)
    if width == 1 and separator != " ":
        return _Fit(-1, 0, False)
    full = [row[:_CELLS_JUDGED] for row in rows if len(row) == width]
    numbers = sum(_is_any_number(cell) for row in full for cell in row)
    uncut = sum(_holds_several_numbers(cell) for row in full for cell in row)
    # Runs of tabs may only be there to line up the columns.
    lined_up = separator == "\t" and len(full) < len(rows)
    lined_up &= len({len(line.split(None, MOST_COLUMNS)) for line in lines}) == 1
    flawless = numbers > 0 and not uncut and not lined_up and 2 * len(full) > len(rows)
    return _Fit(numbers - uncut, len(full), flawless)


def _is_any_number(cell: str) -> bool:
    return is_number(cell) or is_number(cell, ",")


def _holds_several_numbers(cell: str) -> bool:
    parts = re.split(r"[ \t;|]+", cell)
    return len(parts) > 1 and _is_any_number(parts[0]) and _is_any_number(parts[-1])


def detect_decimal(rows: Sequence[SplitLine], columns: Sequence[int], separator: str) -> str:
    """1,234 may be a thousand, so it is no proof of a decimal comma."""
    if not any("," in "".join(row.cells) for row in rows):
        return "."
    proofs, doubtful = Counter({".": 0}), None
    for number, _, cells in rows:
        for cell in (cells[column] for column in columns if column < len(cells)):
            mark = "," if "," in cell else "."
            if mark in cell and is_number(cell, mark):
                proofs[mark] += not _GROUPED.fullmatch(cell)
                if mark == "," and doubtful is None:
                    doubtful = number, cell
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
