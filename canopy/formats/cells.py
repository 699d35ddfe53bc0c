"""How a line falls into cells, and what counts as a number. The bulk parsers must agree."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from canopy.formats.lines import LONGEST_LINE, Chunk, LineError, count_lines
from canopy.points import LARGEST_VALUE

MOST_COLUMNS = 200_000
BLANKS = " \t"
MISSING = frozenset(
    (
        "",
        "?",
        "NA",
        "na",
        "N/A",
        "n/a",
        "#N/A",
        "<NA>",
        "NaN",
        "null",
        "NULL",
        "Null",
        "None",
        r"\N",
    )
)
_NUMBER = r"[+-]?(?:(?:[0-9]++{0}?[0-9]*+|{0}[0-9]++)(?:e[+-]?[0-9]++)?|inf|infinity)"
_NUMBERS = {mark: re.compile(_NUMBER.format(f"[{mark}]"), re.I | re.A) for mark in ".,"}
_NAN = re.compile(r"[+-]?nan(?:\(\w*\))?", re.I | re.A)
# Numbers as spreadsheets show them: 1,234.5  1'234  $5  (12)  15 %
_DISPLAYED = re.compile(
    r"[(+\-\u2212\u2013]?[$€£¥]? ?[+\-\u2212]?"
    r"(?:[0-9]{1,3}(?:[.,'\u2019 \xa0\u202f][0-9]{3})+|[0-9]+)(?:[.,][0-9]+)?"
    r"(?:[eE][+\-\u2212]?[0-9]+)?[ \xa0\u202f]?[%$€£¥]?[)-]?"
)
_FAILED_FORMULA = r"#[A-Z/0]+[!?]"  # such as #DIV/0!
_COMMENT_MARK = re.compile(rf"[ \t]*(?!{_FAILED_FORMULA}|#N/A)# *")
_QUOTED = r'"((?:[^"]++|"")*+)"'


class Malformed(Exception):
    """Why a line is no row. --skip-bad-rows passes over it."""


def is_number(cell: str, decimal: str = ".") -> bool:
    return _NUMBERS[decimal].fullmatch(cell.strip(BLANKS)) is not None


def is_missing(cell: str) -> bool:
    return cell in MISSING or _NAN.fullmatch(cell.strip(BLANKS)) is not None


def is_meant_as_number(cell: str) -> bool:
    """True also of numbers that we refuse to read, which mustn't pass for text and be ignored."""
    if cell.startswith("#"):
        return re.fullmatch(_FAILED_FORMULA, cell) is not None
    return is_number(cell) or is_number(cell, ",") or _DISPLAYED.fullmatch(cell) is not None


def is_value(cell: str) -> bool:
    return is_meant_as_number(cell) or is_missing(cell)


def value_of(cell: str, decimal: str = ".") -> float:
    """The number in a cell, or NaN if it is missing."""
    if not is_number(cell, decimal):
        if is_missing(cell):
            return math.nan
        raise Malformed(f"{shown(cell)} is not a number")
    value = float(cell.replace(",", "."))
    if abs(value) > LARGEST_VALUE:
        raise Malformed(f"{shown(cell)} is infinite or too large (the limit is {LARGEST_VALUE:g})")
    return value


def plain_values(cells: list[str], decimal: str) -> list[float] | None:
    """A short cut for `value_of` on each cell, good if all are ordinary numbers."""
    if "".join(cells).strip("0123456789+-eE" + decimal):
        return None
    try:
        values = list(map(float, cells if decimal == "." else (c.replace(",", ".") for c in cells)))
    except ValueError:
        return None
    return values if min(values) >= -LARGEST_VALUE and max(values) <= LARGEST_VALUE else None


def shown(text: str, longest: int = 60) -> str:
    """Text from a file, fit for a message."""
    return repr(text if len(text) <= longest else text[:longest] + "...")


def decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        raise Malformed(
            "the text is not valid in its encoding, which is UTF-8 unless you give --encoding "
            "(such as cp1252 or utf-16)"
        ) from None


def words_of(line: str) -> list[str]:
    return [word for word in line.replace("\t", " ").split(" ") if word]


def split_cells(line: str, separator: str) -> list[str]:
    """The cells without their padding and quotes, up to one more than a table may have.

    A space as the separator stands for any run of spaces and tabs.
    """
    if '"' not in line and separator != " ":
        return [cell.strip(BLANKS) for cell in line.split(separator, MOST_COLUMNS)]
    if '"' not in line and len(line) < MOST_COLUMNS:
        return words_of(line)
    if separator == " ":
        pattern = rf"(?:{_QUOTED}|(?=[^ \t]))([^ \t]*)"
    else:
        between = re.escape(separator)
        pattern = rf"{between} *(?:{_QUOTED})?([^{between}]*)"
        line = separator + line
    cells = []
    for found in islice(re.finditer(pattern, line), MOST_COLUMNS + 1):
        quoted, rest = found.groups()
        if quoted is not None:
            cells.append(quoted.replace('""', '"').replace("\r", "\n") + rest.rstrip(BLANKS))
        elif rest.startswith('"'):
            raise Malformed("a quote is never closed (if cells span lines, give --multiline-cells)")
        else:
            cells.append(rest.strip(BLANKS))
    return cells


def cells_if_any(line: str, separator: str) -> list[str]:
    with suppress(Malformed):
        return split_cells(line, separator)
    return []


def unpadded(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return cells[:width]


def headings(cells: list[str]) -> list[str]:
    return unpadded([cell.strip() for cell in cells])


def trimmed(line: str, separator: str) -> str:
    return line.rstrip(BLANKS + separator).lstrip(" ")


def is_commented(line: str) -> bool:
    return _COMMENT_MARK.match(line) is not None


def uncommented(line: str) -> str:
    return line[mark.end() :] if (mark := _COMMENT_MARK.match(line)) else line


def join_quoted_lines(chunks: Iterable[Chunk], separators: str) -> Iterator[Chunk]:
    """Turn each line break inside quotes into CR, which chunks never hold, so a row is one line."""
    between = re.escape(separators.encode())
    cell = re.compile(rb'(?<![^%b\n]) *"(?:[^"]++|"")*+("?)|^#.*' % between, re.M)
    rest, line = b"", 0
    for chunk in chunks:
        line = line or chunk.line
        text = cell.sub(lambda found: found[0].replace(b"\n", b"\r"), rest + chunk.text)
        cut = text.rfind(b"\n") + 1
        text, rest = text[:cut], text[cut:]
        if text:
            yield Chunk(text, line)
        line += count_lines(text) + text.count(b"\r")
        if len(rest) > LONGEST_LINE:
            break
    if rest:
        raise LineError(line, "a quote is never closed")
