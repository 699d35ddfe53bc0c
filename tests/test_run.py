"""Worked cases, through the command."""

import bz2
import gzip
from pathlib import Path

import numpy as np
import pytest

from canopy.clusterer import CanopyClusterer
from canopy.measures import make_measure
from tests import plain
from tests.commands import (
    blobs,
    canopy,
    canopy_here,
    clusters_in,
    contents,
    points_in,
    policy_in,
    write_rows,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def run(texts, options, output="out"):
    """Each text is a file."""
    names = [f"input-{number}" for number in range(len(texts))]
    for name, text in zip(names, texts, strict=True):
        with open(name, "w") as file:
            file.write(text)
    assert canopy_here("run", *names, "-o", output, *options.split()) == 0
    return clusters_in(output)


def test_points_far_from_the_origin_stay_apart():
    clusters = run(["1000000000\n1000000001\n"], "--t1 0.6 --t2 0.5")
    assert [cluster["center"] for cluster in clusters] == [[1e9], [1e9 + 1]]


@pytest.mark.parametrize("method", ["mapreduce", "sequential", "classic"])
@pytest.mark.parametrize("rows", [1, 5, 200])
def test_equal_rows_have_radius_zero(rows, method):
    (cluster,) = run(["0.7\n" * rows], f"--t1 1 --t2 0.5 --method {method}")
    assert (cluster["center"], cluster["radius"], cluster["points"]) == ([0.7], [0], rows)
    assert points_in("out").tolist() == [[row, 0, 0, 1] for row in range(rows)]


def test_comparisons_are_strict():
    clusters = run(["0\n3\n5\n"], "--t1 5 --t2 3 --method sequential")
    assert [cluster["center"] for cluster in clusters] == [[1.5], [4]]
    clusterer = CanopyClusterer(make_measure("euclidean"), 5, 3)
    clusterer.add(np.array([[0.0], [3], [5]]))
    assert clusterer.founders.tolist() == [[0], [3]]


def test_a_zero_vector_is_far_from_others_under_cosine():
    assert len(run(["0 0\n1 0\n0 1\n"], "--measure cosine --t1 0.5 --t2 0.3")) == 3


def test_omitted_t3_and_t4_shrink_when_centroids_draw_together():
    files = ["1\n5\n", "2\n6\n"]
    assert len(run(files, "--t1 4.1 --t2 3.1")) == 2
    assert policy_in("out")["t4"] == pytest.approx(3.1 * 1.5 / 3.5)
    assert len(run(files, "--t1 4.1 --t2 3.1 --t3 4.1 --t4 3.1", "obeyed")) == 1


@pytest.mark.parametrize(
    ("given", "used"),
    [("--t3 1", (1, 1)), ("--t3 9", (9, 2)), ("--t4 1", (3, 1)), ("--t4 9", (9, 9))],
)
def test_one_of_t3_and_t4(given, used):
    run(["1\n5\n"], f"--t1 3 --t2 2 {given}")
    assert (policy_in("out")["t3"], policy_in("out")["t4"]) == used


def test_the_filter_counts_points():
    rng = np.random.default_rng(0)
    text = "".join(f"{x}\n" for x in np.r_[-50, rng.random(100), 50 + rng.random(100)])
    clusters = run([text], "--t1 3 --t2 2 --cluster-filter 1")
    assert [cluster["points"] for cluster in clusters] == [100, 100]


def test_ids_are_given_before_filtering():
    run(["0\n9\n9\n"], "--t1 3 --t2 2 --cluster-filter 1 --method sequential")
    assert points_in("out")[:, 1].tolist() == [1, 1, 1]


def test_jaccard_sees_sets():
    clusters = run(["5 7 0\n1 -2 0\n0 0 3\n"], "--measure jaccard --t1 0.5 --t2 0.5")
    assert [cluster["center"] for cluster in clusters] == [[1, 1, 0], [0, 0, 1]]


def test_minkowski_obeys_a_large_exponent_at_a_large_scale():
    run(["0 0\n2e30 2e30\n"], "--measure minkowski --exponent 20 --t1 3e30 --t2 3e30")
    assert points_in("out")[:, 2] == pytest.approx(1e30 * 2 ** (1 / 20))


def test_a_folder_of_job_output(tmp_path):
    folder = tmp_path / "a[1] b"
    (folder / "_logs").mkdir(parents=True)
    (folder / "_logs" / "history").write_text("not numbers")
    (folder / "_SUCCESS").write_text("not numbers")
    (folder / ".part-0.crc").write_bytes(b"crc\0\xff")
    (folder / "part-0").touch()
    (folder / "part-1.gz").write_bytes(gzip.compress(b"0,0\n") + gzip.compress(b"10,0\n"))
    (folder / "part-2.bz2").write_bytes(bz2.compress(b"20,0\n") + bz2.compress(b"30,0\n"))
    (folder / "part-3").write_text("40,0")
    assert canopy_here("run", folder, "-o", "out", "--t1", 2, "--t2", 1) == 0
    assert [cluster["center"][0] for cluster in clusters_in("out")] == [0, 10, 20, 30, 40]


def test_standard_input():
    canopy("run", "-", "-o", "out", "--t1", 2, "--t2", 1, input="0 \t 0\n9  9\n")
    assert points_in("out")[:, 1].tolist() == [0, 1]


@pytest.mark.parametrize(
    "options",
    [
        "--t1 4 --t2 2",
        "--t1 4 --t2 2 --split-size 4K --emit canopies",
        "--t1 0.5 --t2 0.3 --split-size 9K --scale standard --kmeans --max-iterations 3",
        "--split-size 20K --kmeans",
        "--t1 4 --t2 2 --split-size 20K --method classic",
    ],
)
def test_output_is_the_same_on_every_runner(options):
    write_rows("points", blobs(3000))
    results = []
    for number, where in enumerate(["-r inline", *(f"--num-cores {n}" for n in (1, 2, 5))]):
        assert canopy_here("run", "points", "-o", number, *f"{options} {where}".split()) == 0
        results.append(contents(str(number)))
    assert all(result == results[0] for result in results)
    rows = points_in("0")[:, 0].tolist()
    assert (sorted(set(rows)) if "--emit" in options else rows) == list(range(3000))


def test_classic_follows_its_seed():
    write_rows("points", points := blobs(200))
    for seed in 0, 1:
        options = f"--t1 4 --t2 2 --method classic --seed {seed}".split()
        assert canopy_here("build", "points", "-o", seed, *options) == 0
        order = np.random.default_rng(seed).permutation(200)
        members = plain.textbook_canopies("euclidean", points[order], 4, 2)
        assert [c["observations"] for c in clusters_in(str(seed))] == [len(m) for m in members]


def test_build_then_classify_is_run():
    write_rows("points", blobs(500))
    building = "--t1", 0.5, "--t2", 0.3, "--scale", "minmax", "--split-size", "4K"
    assert canopy_here("run", "points", "-o", "run", *building) == 0
    assert canopy_here("build", "points", "-o", "built", *building) == 0
    assert canopy_here("classify", "points", "--model", "built", "-o", "classified") == 0
    assert clusters_in("classified") == clusters_in("run")
    assert np.array_equal(points_in("classified"), points_in("run"))


@pytest.mark.parametrize("method", ["standard", "minmax"])
def test_scaling_is_that_of_the_whole_input(method):
    points = blobs(600) * [1, 1e4, 0] + [1e9, 0, 7]
    spread = points.std(axis=0) if method == "standard" else np.ptp(points, axis=0)
    write_rows("points", points)
    options = f"--t1 9 --t2 9 --scale {method} --split-size 4K --method sequential"
    assert canopy_here("run", "points", "-o", "out", *options.split()) == 0

    (cluster,) = clusters_in("out")
    assert cluster["center"] == pytest.approx(points.mean(axis=0), rel=1e-12)
    assert cluster["radius"] == pytest.approx(points.std(axis=0), rel=1e-9)
    offsets = (points - points.mean(axis=0))[:, :2] / spread[:2]
    assert points_in("out")[:, 2] == pytest.approx(np.linalg.norm(offsets, axis=1), abs=1e-6)


def test_sparse_memory_follows_the_non_zeros():
    text = "a 1:1 2000000000:1\nb 1:1 2000000000:3\nc 7:2\n"
    clusters = run([text], "--measure cosine --t1 0.5 --t2 0.5 --kmeans")
    assert clusters[0]["center"] == {"indices": [1, 2000000000], "values": [1, 2]}
    assert clusters[0]["radius"] == {"indices": [2000000000], "values": [1]}
    assert points_in("out")[:, 1].tolist() == [0, 0, 1]


def test_the_summary():
    with open("points.csv", "w") as file:
        file.write(
            "id,x,colour\na,0,red\nb,1,red\nc,NA,red\nd,2,red\ne,50,red\nf,51,red\ng,9,red\n"
        )
    options = "--t1", 4, "--t2", 4, "--cluster-filter", 1, "--max-distance", 5
    done = canopy("run", "points.csv", "-o", "out", *options)
    words = " ".join(done.stdout.split())
    assert "ignored: colour" in words
    assert "Rows 7 (left out: 1 with a missing value)" in words
    assert "--t1 4 --t2 4 --measure euclidean Clusters 2" in words
    assert "0 3 1 1 2 50.5 Outliers 1" in words
    assert not done.stderr
    assert canopy_here("report", "out") == 0
    assert "--cluster-filter 1 --max-distance 5.0" in Path("out/report.html").read_text()


def test_synthetic_control(shared_data):
    canopy("run", shared_data / "synthetic_control.data", "-o", "out", "--t1", 80, "--t2", 55)
    assert [cluster["observations"] for cluster in clusters_in("out")] == [21, 4, 7, 1, 7, 6]
    assert (points_in("out")[:, 1] >= 0).sum() == 600


@pytest.mark.parametrize(
    ("name", "options", "rows", "left_out"),
    [
        ("penguins.csv", "--ignore-columns year --scale standard --t1 2.5 --t2 2", 344, 2),
        ("iris.csv", "--t1 2 --t2 1.5", 150, 0),
        ("USArrests.tsv", "--id-column State --t1 80 --t2 50", 50, 0),
    ],
)
def test_public_tables(shared_data, name, options, rows, left_out):
    assert canopy_here("run", shared_data / name, "-o", "out", *options.split()) == 0
    assert len(points_in("out")) == rows
    assert (points_in("out")[:, 1] == -1).sum() == left_out


def test_help_and_small_runs_import_little():
    def imported(*arguments):
        log = canopy(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    assert not imported("run", "--help") & {"numpy", "mrjob", "pyarrow", "rich"}
    small_run = imported("run", write_rows("points", blobs(50)), "-o", "out", "--t1", 3, "--t2", 2)
    assert "numpy" in small_run
    assert not small_run & {"scipy", "pandas", "sklearn", "boto3", "setuptools"}
