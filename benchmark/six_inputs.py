"""The headline: from text to assignments on the six inputs."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from threadpoolctl import threadpool_limits

from benchmark.bench import Bench, Data, phase_seconds, row, same_centers, table, times
from benchmark.workloads import WORKLOADS
from canopy.formats.cluster_files import read_model
from canopy.points import Points, is_sparse, slices
from jobs.driver import open_site
from jobs.results import StoredResult

TARGETS = {
    "geo": 15,
    "table": 15,
    "embeddings": 12,
    "cityblock": 8,
    "documents": 40,
    "few-clusters": 6,
}


def against_mahout(bench: Bench) -> None:
    """`canopy run` from text to assignments, against Mahout's conversion and two jobs."""
    table(
        "Start-up is included on both sides. The floor is pyarrow's parsing, and a float32 product "
        "of the points and the centres for each of the two passes, on all cores.",
        *("Input", "Ours", "Clusters", "Peak memory", "Floor", "Over the floor", "Mahout"),
        *("Its phases", "Its clusters", "Its memory", "Ratio", "Target"),
    )
    same_labels = {}
    for name, target in TARGETS.items():
        data, ours = bench.workload(name), bench.plain_run(name, again=True)
        centers = _centers(bench.ours)
        floor = _floor(data, centers)
        cells = [name, ours, centers.shape[0], bench.within_memory(ours), floor]
        cells.append(times(ours.seconds / floor))
        if bench.has_mahout:
            theirs = bench.mahout(data)
            phases = " + ".join(f"{seconds:.1f}" for seconds in phase_seconds(theirs).values())
            cells += [theirs, phases, _centers(bench.theirs).shape[0], f"{theirs.megabytes:.0f} MB"]
            cells += bench.at_least(theirs.seconds / ours.seconds, target)
            bench.canopy("classify", data.path, "--model", bench.theirs)
            same_labels[name] = _same_assignments(bench.ours, bench.theirs)
        row(*cells)
    if same_labels:
        table(
            "Mahout's clusters vary with its splits and its reducer's order. Given those clusters:",
            *("Input", "Each gets as many rows from us, at the same distances"),
        )
        for name, same in same_labels.items():
            row(name, bench.check(same))


def agreement(bench: Bench) -> None:
    """The same centres as Mahout's, given its splits, T3/T4 and reducer order."""
    if not bench.has_mahout:
        return
    table("On 2% of the rows, to 1e-9.", "Input", "A mapper a file, then the reducer", "Sequential")
    for name, load in WORKLOADS.items():
        data = bench.workload(name, bench.scaled(load.rows // 50))
        bench.mahout(data, ["in-order", "in-sequence"])
        cells = []
        for phase, flags in {
            "in-order": ["--split-size", "1G", "--t3", data.t1, "--t4", data.t2],
            "in-sequence": ["--method", "sequential"],
        }.items():
            bench.canopy("build", data.path, *data.flags, *flags)
            ours = _centers(bench.ours)
            same = same_centers(ours, bench.theirs / phase)
            cells.append(f"{bench.check(same)}, {ours.shape[0]:,} clusters")
        row(name, *cells)


def against_loadtxt(bench: Bench) -> None:
    """All of `canopy run` on `table`, against one `numpy.loadtxt` of it."""
    files, ours = bench.workload("table").files, bench.plain_run("table")
    script = "import sys, numpy; [numpy.loadtxt(file) for file in sys.argv[1:]]"
    theirs = bench.time(sys.executable, "-c", script, *files)
    speed = sum(file.stat().st_size for file in files) / theirs.seconds / 1e6
    table(
        "A yardstick for machines without Mahout.", "Ours", "loadtxt", "Its speed", "Ours over it"
    )
    row(ours, theirs, f"{speed:.0f} MB/s", times(ours.seconds / theirs.seconds))


def _centers(result: Path) -> Points:
    return read_model(result / "clusters-0-final").clusters.centers


def _same_assignments(*results: Path) -> bool:
    """Compared in sorted order, because Mahout's parts have neither row numbers nor an order."""
    found = []
    for result in results:
        with open_site() as site:
            batches = [batch.assignments for batch in StoredResult(site, str(result)).assignments()]
        _, clusters, distances, _ = map(np.concatenate, zip(*batches, strict=True))
        found.append(np.stack([clusters, distances])[:, np.lexsort([distances, clusters])])
    ours, theirs = found
    # Near zero, Mahout's Euclidean distances keep only half their digits.
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=1e-5)


def _floor(data: Data, centers: Points) -> float:
    points = data.points().astype(np.float32)
    if is_sparse(points):
        points, centers = points[:, : data.sparse_size], centers[:, : data.sparse_size]
    columns = centers.astype(np.float32).T
    columns = columns.tocsr() if is_sparse(columns) else columns

    def parse(file: Path) -> None:
        text = file.read_bytes()
        if data.sparse_size:  # as one column of numbers
            text = text.translate(bytes.maketrans(b": ", b"\n\n"))
        options = pyarrow.csv.ReadOptions(autogenerate_column_names=True)
        pyarrow.csv.read_csv(pa.py_buffer(text), options, pyarrow.csv.ParseOptions(delimiter=" "))

    parts = slices(points.shape[0], max(2**18 // centers.shape[0], 256))
    product = _on_all_cores(lambda part: (points[part] @ columns).shape, parts)
    return _on_all_cores(parse, data.files) + 2 * product


def _on_all_cores(work: Callable[[Any], object], items: Iterable[Any]) -> float:
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        start = time.perf_counter()
        list(pool.map(work, items))
        return time.perf_counter() - start
