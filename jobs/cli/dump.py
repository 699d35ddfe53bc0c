"""canopy dump: print a result's clusters or points."""

import sys

from jobs.cli.parsing import CommandParser


def main(argv: list[str]) -> None:
    parser = CommandParser(
        "dump",
        "OUT [--points] [--format table|csv|json]",
        "Print the clusters of a result, ours or Mahout's, or each row's cluster.",
        "  canopy dump out\n  canopy dump out --points --format csv > clusters.csv",
    )
    parser.add_argument("result", metavar="OUT", help="a result's folder or URI")
    parser.add_argument("--points", action="store_true", help="print the rows, in input order")
    parser.add_argument(
        "--format",
        choices=["table", "csv", "json"],
        default="table",
        help="table (default) is rounded, for reading; csv and json are exact",
    )
    arguments, where = parser.parse_with_runner(argv)

    from canopy.formats import listings
    from jobs.driver import open_site
    from jobs.results import StoredResult

    with open_site(**where) as site:
        result = StoredResult(site, arguments.result)
        model, summary = result.model, result.summary
        if arguments.points:
            text = listings.points_listing(result.assignments(), arguments.format)
        else:
            text = listings.clusters_listing(
                model, summary.sizes if summary else None, arguments.format
            )
        sys.stdout.buffer.writelines(text)
