"""A dataclass field that is also a command-line option, so that it is declared once."""

from collections.abc import Sequence
from dataclasses import field, fields
from typing import Any

from canopy.errors import UsageError


def option(
    default: Any, help: str, metavar: str | None = None, *, choices: Sequence[str] | None = None
) -> Any:
    """The field `id_column: str` is `--id-column`. A `bool | None` also gets a `--no-` form."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "choices": choices})


def flag(name: str) -> str:
    return "-" + name if len(name) == 1 else "--" + name.replace("_", "-")


def check_choices(options: Any) -> None:
    for declared in fields(options):
        value, choices = getattr(options, declared.name), declared.metadata.get("choices")
        if choices and value != declared.default and value not in choices:
            raise UsageError(
                f"{flag(declared.name)} is {value!r}, but must be one of {', '.join(choices)}"
            )
