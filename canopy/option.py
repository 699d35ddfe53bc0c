"""A dataclass field that is also a command-line option, so that it is declared once."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any


def option(
    default: Any, help: str, metavar: str | None = None, *, choices: Sequence[str] | None = None
) -> Any:
    """The field `id_column: str` is `--id-column`. A `bool | None` also gets a `--no-` form."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "choices": choices})
