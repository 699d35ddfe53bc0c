"""`table` in memory: our estimator against the other libraries."""

import json
import sys
from io import StringIO
from typing import Any

import numpy as np

import canopy
from benchmark import jvm
from benchmark.bench import Bench, Data, phase_seconds, row, same_centers, table, times

# Birch takes minutes for a million rows.
BIRCH_SHARE = 0.05


def fit(bench: Bench, method: str, data: Data, points: Any) -> dict[str, Any]:
    """Run one of benchmark/fits.py in a process of its own."""
    np.save(bench.scratch / "points.npy", points)
    command = "-m", "benchmark.fits", method, bench.scratch / "points.npy", data.t1, data.t2
    run = bench.time(sys.executable, *command)
    return {**json.loads(run.stdout), "memory": f"{run.megabytes:.0f} MB"}


def against_peers(bench: Bench) -> None:
    """`table` in memory, against Mahout, ELKI, scikit-learn and faiss."""
    data = bench.workload("table")
    points = data.points()
    _canopies(bench, data, points)
    table(
        "Clusters and labels. The peers are told that there are 500 clusters, and may use all "
        "cores. The error is the mean squared distance to a row's centre.",
        *("Method", "Time", "Clusters", "Error", "Memory", "Over ours", "Target"),
    )
    ours = fit(bench, "canopy-kmeans", data, points)
    for name, method, share in (
        ("`CanopyClustering(kmeans=True)`", None, 1),
        ("scikit-learn's `KMeans`", "kmeans", 1),
        ("faiss's `Kmeans`", "faiss", 1),
        (f"scikit-learn's `Birch`, on {BIRCH_SHARE:.0%} of the rows", "birch", BIRCH_SHARE),
    ):
        some = points[: max(int(len(points) * share), 1000)]
        found = fit(bench, method, data, some) if method else ours
        ratio = found["seconds"] / ours["seconds"]
        verdict = [times(ratio) if share == 1 else "", ""]
        if method == "kmeans":
            verdict = bench.at_least(ratio, 10)
            verdict[1] += "; " + bench.target(ours["error"] < found["error"], "a lower error")
        cells = found["seconds"], found["clusters"], f"{found['error']:.1f}", found["memory"]
        row(name, *cells, *verdict)


def _canopies(bench: Bench, data: Data, points: Any) -> None:
    table("The canopies alone, in one pass.", "Method", "Time", "Over ours", "Target", "Agrees")
    ours = fit(bench, "canopies", data, points)["seconds"]
    row("Our pass", ours, "", "", "")
    labelled = fit(bench, "fit", data, points)["seconds"]
    row("`CanopyClustering.fit`, which also labels the rows", labelled, times(labelled / ours))
    if bench.has_mahout:
        seconds = phase_seconds(bench.mahout(data, ["in-sequence"]))["in-sequence"]
        same = same_centers(_one_pass(data, points), bench.theirs / "in-sequence")
        verdict = f"{bench.check(same)}: the same centres"
        row("Mahout's `CanopyClusterer`", seconds, *bench.at_least(seconds / ours, 12), verdict)
    if not jvm.ELKI_JAR.exists():
        row("ELKI is not installed", "", "", "", "")
        return
    timing, _, listed = bench.time(*jvm.elki(), data.t1, data.t2, *data.files).stdout.partition(
        "\n"
    )
    # ELKI takes points in the order of a hash set. Given its founders first, we must add none.
    founders, seconds = np.loadtxt(StringIO(listed), ndmin=2), float(timing)
    same = len(_one_pass(data, np.vstack([founders, points]))) == len(founders)
    verdict = f"{bench.check(same)}: the same founders, in its order"
    row("ELKI's `CanopyPreClustering`", seconds, *bench.at_least(seconds / ours, 12), verdict)


def _one_pass(data: Data, points: Any) -> Any:
    return canopy.CanopyClustering(data.t1, data.t2).fit(points).cluster_centers_
