"""The `canopy` command. Each subcommand's module is loaded only when it is named."""

import gc
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module

from canopy import __version__
from jobs.cli.failures import reported_failures

COMMANDS = {
    "run": ("stages:run", "find the clusters and assign the points"),
    "build": ("stages:build", "find the clusters only"),
    "classify": ("stages:classify", "assign points to earlier clusters"),
    "kmeans": ("stages:kmeans", "refine earlier clusters with k-means, and assign the points"),
    "tune": ("tune:main", "compare thresholds on a sample"),
    "dump": ("dump:main", "print a result's clusters or points"),
    "report": ("report:main", "write a result's HTML report"),
    "convert": ("convert:main", "convert to and from Mahout's files"),
    "mahout": ("mahout:main", "run a `mahout canopy` or `mahout kmeans` command line"),
}

EXAMPLES = """\
examples:
  canopy run data.csv -o out --kmeans       choose the thresholds and k for me
  canopy run data.csv -o out --t1 3 --t2 2  canopies at these thresholds
  canopy dump out --points --format csv     each row's cluster, as one table
  canopy run hdfs:///data -o hdfs:///out -r hadoop

`canopy COMMAND --help` lists a command's options."""


def main(argv: list[str] | None = None) -> None:
    # We run a process on each core. BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # or it would sweep again and again while modules load
    argv = sys.argv[1:] if argv is None else argv
    command = argv[0] if argv and argv[0] in COMMANDS else _parser().parse_args(argv).command
    module, _, function = COMMANDS[command][0].partition(":")
    with reported_failures():
        getattr(import_module(f"jobs.cli.{module}"), function)(argv[1:])
    gc.freeze()  # spares a last sweep of everything at exit


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="canopy",
        description="Cluster many vectors without knowing k: on this machine, Hadoop or EMR.",
        epilog=EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"canopy-mr {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (_, description) in COMMANDS.items():
        commands.add_parser(name, help=description)
    return parser
