"""What the commands' parsers share. Imports nothing heavy until it is clear that work follows."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from canopy.errors import UsageError


class CommandParser(ArgumentParser):
    def __init__(self, command: str, usage: str, description: str, examples: str = "") -> None:
        super().__init__(
            prog=f"canopy {command}",
            usage=f"%(prog)s {usage}",
            description=description,
            epilog=f"examples:\n{examples}" if examples else None,
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")

    def add_inputs(self) -> None:
        self.add_argument(
            "inputs",
            nargs="+",
            metavar="INPUT",
            help="files, folders, URIs, or - for standard input",
        )

    def parse_with_runner(self, argv: list[str]) -> tuple[Namespace, dict[str, Any]]:
        """Also take -r and mrjob's options. Returns them as arguments for the driver."""
        if {"-h", "--help"} & set(argv):
            self._describe_runner_options()
            self.parse_args(["--help"])

        from jobs.cli.terminal import TerminalProgress
        from jobs.runners.arguments import add_runner_arguments, runner_options_from

        self.add_argument("-r", "--runner", default="local")
        add_runner_arguments(self)
        arguments = self.parse_intermixed_args(argv)
        return arguments, {
            "runner": arguments.runner,
            "runner_options": runner_options_from(arguments),
            "progress": TerminalProgress(quiet=arguments.quiet, verbose=arguments.verbose),
        }

    def _describe_runner_options(self) -> None:
        group = self.add_argument_group("Where to run", "mrjob's other runner options work too.")
        group.add_argument("-r", metavar="RUNNER", help="local (default), inline, hadoop or emr")
        group.add_argument("-c", metavar="FILE", help="an mrjob configuration, as in conf/")
        group.add_argument("--num-cores", metavar="N", help="for -r local (default: all)")
        group.add_argument("--cluster-id", metavar="ID", help="for -r emr: use this cluster")
        group.add_argument("-q", action="store_true", help="show no progress or summary")
        group.add_argument("-v", action="store_true", help="show mrjob's and Hadoop's logs")
