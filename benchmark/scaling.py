"""How the time follows the canopies, the rows, the files and the cores."""

import os
import sys
from functools import partial

import numpy as np

from benchmark import reducer
from benchmark.bench import CANOPY, Bench, Data, row, table, times
from benchmark.workloads import write_rows
from canopy.formats.cluster_files import read_model

# T2 for which a million uniform points in a unit square or cube make about 50,000 canopies.
FINE_T2 = {2: 0.00305, 3: 0.0197}


def _clusters(bench: Bench) -> int:
    return read_model(next(bench.ours.glob("clusters-*-final"))).clusters.size


def many_canopies(bench: Bench) -> None:
    """A million uniform points in about 50,000 canopies, against `geo`."""
    geo, rows = bench.plain_run("geo"), bench.scaled(1_000_000)
    table("T1 = 1.5 x T2.", "Dimensions", "Clusters", "Time", "Memory", "`geo`", "Ratio", "Target")
    for dimensions, t2 in FINE_T2.items():
        points = np.random.default_rng(bench.seed).uniform(0, 100, (rows, dimensions))
        folder = bench.cached(f"uniform-{rows}x{dimensions}", partial(write_rows, points))
        t2 = 100 * t2 / bench.scale ** (1 / dimensions)
        run = bench.run(Data(folder, "euclidean", 1.5 * t2, t2))
        cells = dimensions, f"{_clusters(bench):,}", run, f"{run.megabytes:.0f} MB", geo
        row(*cells, *bench.at_most(run.seconds / geo.seconds, 3))


def growth(bench: Bench) -> None:
    """Ten times the rows."""
    table(
        "The larger input is the same files ten times over, run once.",
        *("Input", "Time", "Ten times", "Ratio", "Target"),
        *("Memory", "Ten times", "Ratio", "Target"),
    )
    for name in "geo", "table":
        data, one = bench.workload(name), bench.plain_run(name)
        links = bench.scratch / f"ten-{name}"
        links.mkdir()
        for number, file in enumerate(data.files * 10):
            (links / f"part-{number:05d}").symlink_to(file)
        ten = bench.canopy("run", links, *data.flags)
        row(
            *(name, one, ten, *bench.at_most(ten.seconds / one.seconds, 11)),
            *(f"{one.megabytes:.0f} MB", f"{ten.megabytes:.0f} MB"),
            *bench.at_most(ten.megabytes / one.megabytes, 1.2),
        )


def small_jobs(bench: Bench) -> None:
    """Start-up, and many small files."""
    numpy = bench.median(lambda: bench.time(sys.executable, "-c", "import numpy"))
    table("Rows are of `table`.", "Job", "Time", "Compared with", "Its time", "Ratio", "Target")
    for name, run, target in (
        ("600 rows", bench.run(bench.workload("table", 600, parts=1)), 6),
        ("`--help`", bench.median(lambda: bench.time(CANOPY, "--help")), 1),
        ("`run --help`", bench.median(lambda: bench.time(CANOPY, "run", "--help")), 1),
    ):
        row(name, run, "`import numpy`", numpy, *bench.at_most(run.seconds / numpy.seconds, target))
    for rows_in_a_file in 100, 500:
        rows = 2000 * max(int(rows_in_a_file * bench.scale), 1)
        many, two = (bench.run(bench.workload("table", rows, parts)) for parts in (2000, 2))
        name = f"{rows:,} rows in 2,000 files"
        row(name, many, "two files", two, *bench.at_most(many.seconds / two.seconds, 3))


def one_file(bench: Bench) -> None:
    """`table` as one file, on one core and on all."""
    data = bench.workload("table")
    file = bench.scratch / "one-file"
    with file.open("wb") as whole:
        for part in data.files:
            whole.write(part.read_bytes())
    table(f"There are {os.cpu_count()} cores.", "Method", "One core", "All", "Ratio", "Same result")
    for method in "mapreduce", "sequential":
        runs, results = [], []
        for flags in ["--num-cores", 1], []:
            runs.append(bench.canopy("run", file, *data.flags, "--method", method, *flags))
            results.append([part.read_bytes() for part in sorted(bench.ours.glob("*/part-*"))])
        ratio = times(runs[0].seconds / runs[1].seconds)
        row(method, *runs, ratio, bench.check(results[0] == results[1]))


def single_reducer(bench: Bench) -> None:
    """The one reducer, on the centroids of 1,000 mappers, against `canopy run` on `table`."""
    mappers, whole = max(int(1000 * bench.scale), 1), bench.plain_run("table")
    lines = bench.scratch / "centroids"
    reducer.write_centroids(lines, mappers, bench.seed)
    run = bench.median(lambda: bench.time(sys.executable, "-m", reducer.__name__, stdin=lines))
    table(
        "It streams them from standard input, as under Hadoop.",
        *("Centroids", "Clusters", "Time", "Peak memory", "`table`", "Ratio", "Target"),
    )
    cells = f"{500 * mappers:,} x 32", run.stdout.count("\n"), run, bench.within_memory(run), whole
    row(*cells, *bench.at_most(run.seconds / whole.seconds, 1))


def chosen_thresholds(bench: Bench) -> None:
    """`table` with no thresholds given, against the same run with them."""
    data, given = bench.workload("table"), bench.plain_run("table")
    table("It has 500 true clusters.", "Options", "Clusters", "Time", "Given", "Ratio", "Target")
    run = bench.median(lambda: bench.canopy("run", data.path))
    row("none", _clusters(bench), run, given, *bench.at_most(run.seconds / given.seconds, 2))
    run = bench.canopy("run", data.path, "--kmeans")
    found = bench.target(_clusters(bench) == 500, "500 clusters")
    row("`--kmeans`, once", _clusters(bench), run, given, times(run.seconds / given.seconds), found)
