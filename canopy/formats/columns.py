"""Which of a table's columns are features, and which is the id. The same for every format."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from canopy.errors import CanopyError
from canopy.formats.options import InputOptions

# What pandas and R call the first column when it holds their row labels.
_ROW_LABELS = ("", "Unnamed: 0")
_POSITIONS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_MOST_LISTED = 8


class Selection(NamedTuple):
    used: list[int]  # from 0, in the points' order
    id: int | None
    names: list[str] | None  # of the used columns
    description: str


def choose_columns(
    names: list[str] | None,
    numeric: list[bool],
    options: InputOptions,
    model_columns: list[str] | None,
) -> Selection:
    """Apply the options, and a model's column names, to columns of which some hold numbers."""
    columns = _Columns(names, len(numeric))
    ignored = set(columns.find(options.ignore_columns, "--ignore-columns"))
    labels = columns.labelling_rows()
    id_column = next((column for column in labels if column not in ignored), None)
    if options.id_column is not None:
        id_column, *others = columns.find(options.id_column, "--id-column")
        if others:
            raise CanopyError(f"--id-column takes one column, not {options.id_column!r}")
    never_features = {*labels, id_column}

    if options.columns is not None:
        used = [c for c in columns.find(options.columns, "--columns") if c not in ignored]
    elif model_columns is not None and names is not None:
        used = [c for c in columns.of_model(model_columns) if c not in ignored]
    else:
        left_out = ignored | never_features
        used = [c for c, holds_numbers in enumerate(numeric) if holds_numbers and c not in left_out]

    for column in used:
        if column in never_features:
            raise CanopyError(f"{columns.label(column)} names the rows, so it can't be a feature")
        if not numeric[column]:
            raise CanopyError(f"{columns.label(column)} does not hold numbers")
    if not used:
        raise CanopyError(f"no column of numbers is left to cluster on, of {columns.listing()}")
    if model_columns is not None:
        used = columns.in_order_of_model(used, model_columns)
    used_names = None if names is None else [names[column] for column in used]
    return Selection(used, id_column, used_names, columns.describe(used, id_column))


def _listing(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


class _Columns:
    def __init__(self, names: list[str] | None, count: int) -> None:
        self.names = names
        self.count = count
        self.named: dict[str, list[int]] = {}
        for column, name in enumerate(names or ()):
            self.named.setdefault(name, []).append(column)

    def label(self, column: int) -> str:
        name = self.names[column] if self.names else ""
        if not name:
            return f"column {column + 1}"
        return name if name.isprintable() else repr(name)

    def listing(self, columns: Sequence[int] | None = None) -> str:
        return _listing(
            [self.label(c) for c in (range(self.count) if columns is None else columns)]
        )

    def describe(self, used: list[int], id_column: int | None) -> str:
        parts = [f"{len(used):,} column{'s' * (len(used) != 1)}"]
        if self.names is not None:
            parts[0] += f" ({self.listing(used)})"
        if id_column is not None:
            parts.append(f"ids from {self.label(id_column)}")
        if ignored := sorted(set(range(self.count)) - {*used, id_column}):
            parts.append(f"ignored: {self.listing(ignored)}")
        return "; ".join(parts)

    def labelling_rows(self) -> list[int]:
        """The columns whose heading says that they name rows, the likeliest id first."""
        names = self.names or []
        labels = [column for column, name in enumerate(names) if name.lower() == "id"]
        if names and names[0] in _ROW_LABELS:
            labels.append(0)
        return labels + self.named.get("Unnamed: 0", [])

    def find(self, wanted: str | None, flag: str) -> list[int]:
        if wanted is None:
            return []
        items = [wanted] if wanted in self.named else [item.strip() for item in wanted.split(",")]
        return list(dict.fromkeys(column for item in items for column in self._find(item, flag)))

    def _find(self, item: str, flag: str) -> Sequence[int]:
        if found := self.named.get(item):
            if len(found) > 1:
                raise CanopyError(
                    f"{flag}: {len(found)} columns are named {item!r}; give a position"
                )
            return found
        if positions := _POSITIONS.fullmatch(item):
            first, last = int(positions[1]), int(positions[2] or positions[1])
            if not 1 <= first <= last <= self.count:
                raise CanopyError(f"{flag}: {item} is not within the columns 1-{self.count}")
            return range(first - 1, last)
        if self.names is None:
            raise CanopyError(
                f"{flag}: the input's columns have no names, so none is {item!r}; "
                f"give a position from 1 to {self.count}"
            )
        raise CanopyError(f"{flag}: no column is named {item!r}; there are {self.listing()}")

    def of_model(self, model_columns: list[str]) -> list[int]:
        """The columns with the model's names. Columns that share a name are taken in order."""
        unmatched = {name: iter(columns) for name, columns in self.named.items()}
        found = [next(unmatched.get(name, iter(())), None) for name in model_columns]
        if missing := [
            repr(name) for name, c in zip(model_columns, found, strict=True) if c is None
        ]:
            raise CanopyError(
                f"the input lacks the model's column{'s' * (len(missing) != 1)} "
                f"{_listing(missing)}; it has {self.listing()}"
            )
        return [column for column in found if column is not None]

    def in_order_of_model(self, used: list[int], model_columns: list[str]) -> list[int]:
        ordered = used if self.names is None else self.of_model(model_columns)
        if len(used) != len(model_columns) or set(used) != set(ordered):
            raise CanopyError(
                f"the model has {len(model_columns):,} columns ({_listing(model_columns)}), "
                f"but the input gives {len(used):,} ({self.listing(used)})"
            )
        return ordered
