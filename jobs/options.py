"""All the options of the commands and the jobs. Imports nothing heavy: `--help` loads it."""

import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, get_args

from canopy.formats.options import InputOptions
from canopy.option import flag, option
from canopy.options import (
    CanopyOptions,
    ChoiceOptions,
    ClusteringOptions,
    SpaceOptions,
    require_at_least,
)
from jobs.cluster_options import ClusterOptions


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    """Jobs"""

    split_size: int | None = option(
        None, "the input of one mapper, as in 64M; by default 8M to 128M, by its size", "BYTES"
    )
    overwrite: bool = option(False, "replace an earlier result, once the new one is complete")


@dataclass(frozen=True, kw_only=True)
class Options(ClusterOptions, JobOptions, InputOptions, ClusteringOptions):
    def __post_init__(self) -> None:
        ClusteringOptions.__post_init__(self)
        InputOptions.__post_init__(self)
        require_at_least("--split-size", self.split_size, 1)


BUILDING = (CanopyOptions, SpaceOptions, ChoiceOptions)
READING = (InputOptions, JobOptions, ClusterOptions)


def add_options(
    parser: ArgumentParser, groups: Iterable[Any], only: Iterable[str] | None = None
) -> None:
    """Add an option for each field of the dataclasses, or for `only` those named."""
    for group in groups:
        section = parser.add_argument_group(group.__doc__)
        for declared in fields(group):
            if only is None or declared.name in only:
                section.add_argument(flag(declared.name), **_argument(declared))


def options_from(arguments: Namespace) -> Options:
    names = {declared.name for declared in fields(Options)}
    return Options(**{name: value for name, value in vars(arguments).items() if name in names})


def byte_count(text: str) -> int:
    match = re.fullmatch(r"(\d+)(?:([KMG])(?:I?B)?)?", text.upper())
    if not match:
        raise ArgumentTypeError(f"{text!r} is not a size such as 4096, 512K or 64M")
    return int(match[1]) << 10 * " KMG".index(match[2] or " ")


def _argument(declared: Any) -> dict[str, Any]:
    kind: Callable[[str], Any] = (get_args(declared.type) or [declared.type])[0]
    help, default = declared.metadata["help"], declared.default
    if kind is bool:
        action = "store_true" if default is False else BooleanOptionalAction
        return {"help": help, "action": action, "default": default}
    if default:
        help += f" (default: {default:g})" if kind is float else f" (default: {default})"
    if declared.metadata["metavar"] == "BYTES":
        kind = byte_count
    return {**declared.metadata, "help": help, "type": kind, "default": default}
