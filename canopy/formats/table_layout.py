"""Settle a table's layout from its first lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from canopy.formats.blocks import Layout
from canopy.formats.cells import (
    MOST_COLUMNS,
    cells_if_any,
    headings,
    is_meant_as_number,
    is_missing,
    shown,
    trimmed,
    unpadded,
)
from canopy.formats.columns import choose_columns
from canopy.formats.dialect import (
    Line,
    SplitLine,
    commonest_width,
    detect_decimal,
    detect_separator,
    without_comments,
)
from canopy.formats.lines import LineError
from canopy.formats.options import SEPARATORS, InputOptions
from canopy.formats.table_top import Top


@dataclass(frozen=True, kw_only=True)
class Table:
    separator: str
    decimal: str
    width: int
    trailing: int  # separators after the last column, in most rows
    used: list[int]
    vacant: list[int]  # ignored only because they were empty as far as we looked
    id: int | None
    names: list[str] | None
    header: list[str]  # as written, if at all: R gives its column of row names no heading
    dropped: list[str]  # the lines of the title, and the header unless it could be a row


def settle_table(
    sample: Sequence[Line],
    rest: Iterable[Line],
    options: InputOptions,
    model_columns: list[str] | None,
) -> Layout:
    """`rest` follows the sample, and is consulted only about columns that are empty in it."""
    lines = without_comments(sample)
    separator = options.separator_character or detect_separator(lines, options.decimal)
    rows = [SplitLine(*line, cells_if_any(line.text, separator)) for line in lines]
    body = _body(rows)
    numeric = _column_kinds(body, rest, separator)
    top = Top(rows, body, numeric, separator)
    header = top.commented_header(sample, options.header) or top.header(options.header)
    titles = top.titles(header)

    names = None if header is None else top.names(header)
    width = len(names or numeric)
    numeric += [None] * (width - len(numeric))
    named = options.columns is not None or (model_columns is not None and names is not None)
    kinds = [named if kind is None else kind for kind in numeric]
    selection = choose_columns(names, kinds, options, model_columns)
    vacant = []
    if None in numeric and not named:
        hoped = choose_columns(names, [kind is not False for kind in numeric], options, None)
        vacant = [column for column in hoped.used if numeric[column] is None]

    # A header of numbers is known only by its place, which only a file's first line keeps.
    known_by_place = header is not None and all(map(is_meant_as_number, headings(header.cells)))
    dropped = titles if header is None or known_by_place else [*titles, header]
    data = [row for row in body if row is not header and row not in titles]
    marks = {"point": ".", "comma": ",", None: None}
    table = Table(
        separator=separator,
        decimal=marks[options.decimal] or detect_decimal(data, selection.used, separator),
        width=width,
        trailing=max(0, commonest_width([row.cells for row in body]) - width),
        used=selection.used,
        vacant=vacant,
        id=selection.id,
        names=names,
        header=[] if header is None else headings(header.cells),
        dropped=[trimmed(line.text, separator) for line in dropped],
    )
    return Layout(
        format="table",
        dimensions=len(selection.used),
        columns=selection.names,
        has_ids=selection.id is not None,
        description=f"{_describe(table, bool(titles))}; {selection.description}",
        details={
            "table": vars(table),
            "whole_files": known_by_place and header is not None and header.number > 1,
        },
    )


def _describe(table: Table, titled: bool) -> str:
    names = {character: name for name, character in SEPARATORS.items()}
    parts = [f"{names.get(table.separator, repr(table.separator))}-separated"]
    if table.decimal == ",":
        parts.append("decimal commas")
    if titled:
        parts.append(f"title {shown(table.dropped[0], 30)}")
    parts.append("no header" if table.names is None else "header")
    return ", ".join(parts)


def _body(rows: Sequence[SplitLine]) -> list[SplitLine]:
    """The rows of the usual width, give or take empty cells, from the first that has a number."""
    written = commonest_width([row.cells for row in rows])
    usual = [row for row in rows if len(row.cells) == written]
    if written > MOST_COLUMNS:
        raise LineError(usual[0].number, f"the row has more than {MOST_COLUMNS:,} columns")
    width = max(len(unpadded(row.cells)) for row in usual)
    full = [row for row in rows if len(row.cells) >= width >= len(unpadded(row.cells))]
    for first, row in enumerate(full):
        if any(map(is_meant_as_number, row.cells)):
            return full[first:]
    raise LineError(
        rows[0].number, f"no column holds numbers, in {shown(rows[0].text)} or the lines below"
    )


def _column_kinds(
    body: Sequence[SplitLine], rest: Iterable[Line], separator: str
) -> list[bool | None]:
    """For each column: True for numbers, False for text, None if it is empty."""
    width = min(len(row.cells) for row in body)
    columns = list(zip(*(row.cells for row in body), strict=False))
    kinds = [_kind(column) for column in columns]
    if None in kinds:
        later = [cells_if_any(line.text, separator) for line in rest]
        for column in [column for column, kind in enumerate(kinds) if kind is None]:
            kinds[column] = _kind([cells[column] for cells in later if len(cells) >= width])
    while kinds[-1] is None and not any(columns[len(kinds) - 1]):  # a trailing separator
        kinds.pop()
    return kinds


def _kind(cells: Sequence[str]) -> bool | None:
    """By majority, so that a stray word is an error and doesn't put its column out of use."""
    numbers = words = 0
    for cell in cells:
        if is_meant_as_number(cell):
            numbers += 1
        elif not is_missing(cell):
            words += 1
        if 2 * numbers >= len(cells):
            return True
    return numbers >= words if numbers or words else None
