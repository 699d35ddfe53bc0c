"""canopy mahout: Mahout's command lines, translated into our options."""

import glob
import os
import time
from argparse import SUPPRESS, ArgumentTypeError, Namespace
from dataclasses import fields
from typing import Any

from canopy.errors import UsageError
from canopy.formats.mahout_measures import MEASURE_CLASSES
from canopy.options import LARGEST_DISTANCE
from jobs.cli.parsing import CommandParser
from jobs.cluster_options import ClusterOptions
from jobs.options import Options, add_options, byte_count

EXAMPLES = """\
  canopy mahout canopy -i vectors -o canopies -t1 3 -t2 2 -cl
  canopy mahout kmeans -i vectors -c canopies/clusters-0-final -o out -x 10 -cl"""

NODE_OPTIONS = [option.name for option in fields(ClusterOptions) if option.name != "dry_run"]

# Hadoop's settings that we act on, each by its old name and its new.
INPUT = "mapred.input.dir", "mapreduce.input.fileinputformat.inputdir"
OUTPUT = "mapred.output.dir", "mapreduce.output.fileoutputformat.outputdir"
LARGEST_SPLIT = "mapred.max.split.size", "mapreduce.input.fileinputformat.split.maxsize"
SMALLEST_SPLIT = "mapred.min.split.size", "mapreduce.input.fileinputformat.split.minsize"
LOCAL_BLOCK, HDFS_BLOCK = 32 << 20, 128 << 20


def main(argv: list[str]) -> None:
    started = time.monotonic()
    command, *rest = argv or [""]
    arguments, where = _parser(command).parse_with_runner(
        # -c would be mrjob's configuration.
        ["--clusters" if word == "-c" and command == "kmeans" else word for word in rest]
    )
    hadoop = where["runner_options"].get("jobconf", {})
    source, output = _setting(hadoop, INPUT, ""), _setting(hadoop, OUTPUT, "")
    source, output = arguments.input or source, arguments.output or output
    if not source or not output:
        raise UsageError("--input and --output are required")
    inputs = [source] if os.path.exists(source) else sorted(glob.glob(source)) or [source]
    shared: dict[str, Any] = {name: getattr(arguments, name) for name in NODE_OPTIONS} | {
        "measure": arguments.distanceMeasure,
        "method": arguments.method,
        "outlier_threshold": arguments.outlierThreshold,
        "overwrite": arguments.overwrite,
        "split_size": _split_size(hadoop, source),
    }

    from jobs.cli.summary import print_summary
    from jobs.mahout import driver

    if command == "canopy":
        options, model = Options(**shared, **_canopy_options(arguments)), None
    else:
        if arguments.numClusters is not None and arguments.numClusters < 1:
            raise UsageError(f"-k is {arguments.numClusters}, but must be at least 1")
        limits = {
            "max_iterations": arguments.maxIter,
            "convergence_delta": arguments.convergenceDelta,
        }
        options = Options(**shared, **limits)
        model = None if arguments.numClusters else arguments.clusters
    with (
        where["progress"],
        driver.open_mahout_pipeline(inputs, output, options, model, **where) as pipeline,
    ):
        if command == "canopy":
            result = driver.canopy(pipeline, arguments.clustering)
        else:
            result = driver.kmeans(pipeline, arguments.numClusters, arguments.clustering)
    if not arguments.quiet:
        print_summary(result, output, time.monotonic() - started)


def _parser(command: str) -> CommandParser:
    if command not in ("canopy", "kmeans"):
        parser = CommandParser(
            "mahout", "canopy|kmeans ...", "Run one of Mahout's command lines.", EXAMPLES
        )
        parser.parse_args([command] if command in ("-h", "--help") else [])
        parser.error("the command must be canopy or kmeans")
    parser = CommandParser(
        f"mahout {command}",
        "-i INPUT -o OUT [options]",
        f"`mahout {command}`, with its flags, defaults and files.",
        EXAMPLES,
    )
    add = parser.add_argument
    add("-i", "--input", metavar="INPUT", help="vectors: Mahout's, or in any of our formats")
    add("-o", "--output", metavar="OUT", help="a new folder or URI")
    add("-ow", "--overwrite", action="store_true", help="replace an earlier result")
    add("-cl", "--clustering", action="store_true", help="also write clusteredPoints")
    add(
        "-dm",
        "--distanceMeasure",
        type=_measure,
        default="SquaredEuclideanDistanceMeasure",
        metavar="CLASS",
        help="default: %(default)s",
    )
    add("-xm", "--method", type=str.lower, choices=["mapreduce", "sequential"], default="mapreduce")
    add(
        "-outlierThreshold",
        "--outlierThreshold",
        type=float,
        default=0.0,
        metavar="S",
        help="leave out points whose best score is lower",
    )
    for unused in "--tempDir", "--startPhase", "--endPhase":
        add(unused, help=SUPPRESS)
    if command == "canopy":
        add("-t1", "--t1", type=float, required=True, help="the loose threshold")
        add("-t2", "--t2", type=float, required=True, help="the tight threshold")
        add("-t3", "--t3", type=float, help="the reducer's T1 (default: T1)")
        add("-t4", "--t4", type=float, help="the reducer's T2 (default: T2)")
        add(
            "-cf",
            "-clusterFilter",
            "--clusterFilter",
            type=int,
            default=0,
            metavar="N",
            help="drop canopies of this many points, or in the reducer centroids, or fewer",
        )
    else:
        add("--clusters", required=True, metavar="DIR", help="(or -c) the starting clusters")
        add("-x", "--maxIter", type=int, required=True, metavar="N", help="the most rounds")
        add("-cd", "--convergenceDelta", type=float, default=0.5, metavar="D", help="default: 0.5")
        add("-k", "--numClusters", type=int, metavar="N", help="start from N random points instead")
    add_options(parser, [ClusterOptions], only=NODE_OPTIONS)
    return parser


def _measure(java_class: str) -> str:
    for measure, known in MEASURE_CLASSES.items():
        if java_class in (known, known.rpartition(".")[2]):
            return measure
    names = ", ".join(known.rpartition(".")[2] for known in MEASURE_CLASSES.values())
    raise ArgumentTypeError(f"{java_class} is not one of Mahout's {names}")


def _canopy_options(arguments: Namespace) -> dict[str, Any]:
    t1, t2, t3, t4 = arguments.t1, arguments.t2, arguments.t3, arguments.t4
    thresholds = {
        "t1": t1,
        "t2": t2,
        "t3": t1 if t3 is None else t3,
        "t4": t2 if t4 is None else t4,
    }
    # Mahout accepts a threshold that no distance can reach.
    largest = LARGEST_DISTANCE[arguments.distanceMeasure]
    return {name: min(value, largest) for name, value in thresholds.items()} | {
        "cluster_filter": arguments.clusterFilter,
        "filter_centroids": True,
    }


def _setting(hadoop: dict[str, str], names: tuple[str, str], default: str) -> str:
    """Takes it out of `hadoop`, whose other settings go to the jobs."""
    old, new = names
    return hadoop.pop(new, hadoop.pop(old, default))


def _split_size(hadoop: dict[str, str], source: str) -> int:
    """Hadoop's rule, so that there are as many mappers as Mahout would have."""
    block = HDFS_BLOCK if "://" in source else LOCAL_BLOCK
    try:
        smallest = byte_count(_setting(hadoop, SMALLEST_SPLIT, "1"))
        return max(smallest, min(byte_count(_setting(hadoop, LARGEST_SPLIT, str(block))), block))
    except ArgumentTypeError as error:
        raise UsageError(f"-D: {error}") from None
