"""mrjob's own options, such as -c and --num-cores, on our command line."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mrjob.options import _RUNNER_OPTS, _add_basic_args, _add_runner_args


def add_runner_arguments(parser: ArgumentParser) -> None:
    _add_basic_args(parser)
    _add_runner_args(parser)


def runner_options_from(arguments: Namespace) -> dict[str, Any]:
    """Those that were given, as keyword arguments for a runner."""
    given = {name: getattr(arguments, name, None) for name in _RUNNER_OPTS}
    options = {name: value for name, value in given.items() if value not in (None, [], {})}
    return options | {"conf_paths": arguments.conf_paths}
