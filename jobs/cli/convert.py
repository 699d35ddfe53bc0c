"""canopy convert: to and from Mahout's files."""

from canopy.errors import UsageError
from canopy.formats.options import InputOptions
from jobs.cli.mahout import NODE_OPTIONS
from jobs.cli.parsing import CommandParser
from jobs.cluster_options import ClusterOptions
from jobs.options import JobOptions, add_options, options_from


def main(argv: list[str]) -> None:
    parser = CommandParser(
        "convert",
        "INPUT... -o OUT [options]",
        "Convert points or a result to Mahout's files, or Mahout's to ours.",
        "  canopy convert data.csv -o vectors                    points to Mahout's vectors\n"
        "  canopy convert vectors -o text                        and back\n"
        "  canopy convert out -o mahout-out --points data.csv    a result to Mahout's\n"
        "  canopy convert mahout-out -o out                      and back",
    )
    parser.add_inputs()
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a new folder or URI")
    parser.add_argument(
        "--points",
        nargs="+",
        metavar="INPUT",
        help="the result's input: Mahout's clustered points hold the vectors themselves",
    )
    parser.add_argument(
        "--dimensions", type=int, metavar="N", help="the size of sparse vectors (default: 2^31-1)"
    )
    add_options(parser, [InputOptions, JobOptions])
    add_options(parser, [ClusterOptions], only=NODE_OPTIONS)
    arguments, where = parser.parse_with_runner(argv)
    if arguments.dimensions is not None and not 0 < arguments.dimensions < 2**31:
        raise UsageError(f"--dimensions is {arguments.dimensions}, but must be from 1 to 2^31-1")
    options = options_from(arguments)

    from canopy.terminal_text import printable
    from jobs.mahout.convert import convert

    with where["progress"]:
        written = convert(
            arguments.inputs,
            arguments.output,
            options,
            points=arguments.points,
            size=arguments.dimensions,
            **where,
        )
    if not arguments.quiet:
        print(printable(f"{arguments.output}: {written}"))
