"""The commands that run jobs: run, build, classify and kmeans."""

import json
import time
from dataclasses import asdict

from canopy.options import ClassificationOptions, KMeansOptions, SeedingOptions
from jobs.cli.parsing import CommandParser
from jobs.options import BUILDING, READING, add_options, options_from


def run(argv: list[str]) -> None:
    parser = _parser(
        "run",
        "Find the clusters and assign the points. Thresholds that are left out are chosen.",
        "  canopy run data.csv -o out --kmeans --scale standard\n"
        "  canopy run points/ -o out --t1 3 --t2 2 --max-distance 5\n"
        "  canopy run docs.svm -o out --measure cosine --t1 0.6 --t2 0.4 --emit canopies",
    )
    add_options(parser, [*BUILDING, SeedingOptions, KMeansOptions, ClassificationOptions, *READING])
    _execute("run", parser, argv)


def build(argv: list[str]) -> None:
    parser = _parser(
        "build",
        "Find the clusters, and assign no points. Thresholds that are left out are chosen.",
        "  canopy build points/ -o model --t1 3 --t2 2 --cluster-filter 10",
    )
    add_options(parser, [*BUILDING, SeedingOptions, KMeansOptions, *READING])
    _execute("build", parser, argv)


def classify(argv: list[str]) -> None:
    parser = _model_parser(
        "classify",
        "Assign points to earlier clusters, with the model's measure, columns and scaling.",
        "  canopy classify new.csv --model out -o new-out",
    )
    add_options(parser, [ClassificationOptions, *READING])
    _execute("classify", parser, argv)


def kmeans(argv: list[str]) -> None:
    parser = _model_parser(
        "kmeans",
        "Refine earlier clusters with k-means, and assign the points.",
        "  canopy kmeans data.csv --model out -o refined\n"
        "  canopy kmeans data.csv --model out -o five -k 5",
    )
    parser.add_argument("-k", type=int, metavar="N", help="make exactly this many clusters")
    add_options(parser, [KMeansOptions, ClassificationOptions, *READING])
    parser.set_defaults(kmeans=True)
    _execute("kmeans", parser, argv)


def _parser(command: str, description: str, examples: str, usage: str = "") -> CommandParser:
    parser = CommandParser(command, f"INPUT... {usage}-o OUT [options]", description, examples)
    parser.add_inputs()
    parser.add_argument(
        "-o", "--output", "--output-dir", required=True, metavar="OUT", help="a new folder or URI"
    )
    return parser


def _model_parser(command: str, description: str, examples: str) -> CommandParser:
    parser = _parser(command, description, examples, "--model DIR ")
    parser.add_argument(
        "--model", required=True, metavar="DIR", help="an earlier result, ours or Mahout's"
    )
    parser.add_argument(
        "--t1", type=float, metavar="D", help="for --emit canopies (default: the model's)"
    )
    return parser


def _execute(command: str, parser: CommandParser, argv: list[str]) -> None:
    started = time.monotonic()
    arguments, where = parser.parse_with_runner(argv)
    options = options_from(arguments)

    from jobs import driver
    from jobs.cli.summary import print_summary

    model = {"model": arguments.model} if "model" in arguments else {}
    if options.dry_run:
        jobs = driver.planned_jobs(options, bool(model), assign=command != "build")
        plan = driver.open_site(options, **where).describe(jobs, arguments.inputs, arguments.output)
        print(json.dumps(plan, indent=2))
        return
    with where["progress"]:
        result = getattr(driver, command)(
            arguments.inputs, arguments.output, **model, **where, **asdict(options)
        )
    if not arguments.quiet:
        print_summary(result, arguments.output, time.monotonic() - started)
