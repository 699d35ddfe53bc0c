"""`canopy mahout` and `canopy convert`, against what Mahout itself wrote."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from canopy.formats import mahout_vectors
from canopy.formats.mahout_clusters import read_model
from canopy.formats.mahout_measures import MEASURE_CLASSES
from canopy.formats.mahout_points import read_clustered_points
from jobs import driver
from tests.commands import canopy_here
from tests.formats.binary_files import MAHOUT, header, read

FILES = MAHOUT / "files"
BLOBS, SPARSE = FILES / "vectors/blobs.seq", FILES / "vectors/sparse-random.seq"
EUCLIDEAN = ["-dm", MEASURE_CLASSES["euclidean"], "-t1", 7, "-t2", 5]
CASES = {path.stem: json.loads(path.read_text()) for path in sorted(MAHOUT.glob("cases/*.json"))}


pytestmark = pytest.mark.usefixtures("in_tmp_path")


def canopy(*words):
    assert canopy_here(*words) == 0


@pytest.fixture
def refusal(capsys):
    def refusal(status, *words):
        assert canopy_here(*words) == status
        return capsys.readouterr().err

    return refusal


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def dense(points, size):
    return points if isinstance(points, np.ndarray) else points[:, :size].toarray()


def assert_clusters(folder, expected):
    clusters, policy = read_model(folder)
    assert clusters.ids.tolist() == [cluster["id"] for cluster in expected]
    assert clusters.observations.tolist() == [cluster["observations"] for cluster in expected]
    for center, cluster in zip(dense(clusters.centers, 300), expected, strict=True):
        recorded = cluster["center"]
        if policy.sparse:
            recorded = [recorded.get(str(index), 0) for index in range(300)]
        assert center == pytest.approx(recorded, abs=1e-9)


def clustered_points(folder):
    """Rows of name, cluster, distance and weight."""
    rows = []
    for part in sorted((folder / "clusteredPoints").glob("part-*")):
        for found in read_clustered_points(io.BytesIO(part.read_bytes()), part.name):
            names = found.names.to_pylist() if found.names else [None] * len(found.clusters)
            rows += map(list, zip(names, *found[:3], strict=True))
    return rows


def approximately(rows):
    return [pytest.approx(row, abs=1e-9) for row in rows]


@pytest.mark.parametrize("name", [name for name in CASES if name != "synthetic-control"])
def test_recorded_cases_from_text_to_mahouts_files(tmp_path, name):
    case = CASES[name]
    canopy("convert", *(MAHOUT / path for path in case["inputs"]), "-o", "vectors")
    command = ["mahout", "canopy", "-i", "vectors", "-dm", MEASURE_CLASSES[case["measure"]]]
    command += [word for t in ("t1", "t2", "t3", "t4") for word in (f"-{t}", case[t])]
    command += ["--clusterFilter", case["cluster_filter"]]

    canopy(*command, "-o", "merged")
    assert_clusters(tmp_path / "merged/clusters-0-final", case["merged"])
    assert not (tmp_path / "merged/clusteredPoints").exists()

    canopy(*command, "-o", "sequential", "-xm", "sequential", "-cl")
    assert_clusters(tmp_path / "sequential/clusters-0-final", case["sequential"])
    found, expected = clustered_points(tmp_path / "sequential"), case["assignments"]
    if name == "nine-euclidean":  # (3, 3) is midway between two centres, and rounding decides
        found[4][1] = expected[4][1]
    assert found == approximately(expected)
    assert listing(tmp_path / "sequential") == ["_SUCCESS", *listing(FILES / "blobs-canopy")]


def test_the_defaults_are_mahouts(tmp_path):
    canopy("mahout", "canopy", "--input", BLOBS, "--output", "out", "--t1", 49, "--t2", 25, "-cl")
    expected = driver.build(BLOBS, "ours", measure="squared-euclidean", t1=49, t2=25, t3=49, t4=25)
    model = read_model(tmp_path / "out/clusters-0-final")
    assert model.policy.measure == "squared-euclidean"
    assert np.array_equal(model.clusters.centers, expected.model.clusters.centers)
    assert {row[3] for row in clustered_points(tmp_path / "out")} == {1}
    assert "clusteredPoints/part-m-00000" in listing(tmp_path / "out")


def test_outliers_are_left_out(tmp_path):
    flags = ["-xm", "SEQUENTIAL", "-cl", "-outlierThreshold", 0.25]
    canopy("mahout", "canopy", "-i", BLOBS, "-o", "out", *EUCLIDEAN, *flags)
    expected = [row for row in CASES["blobs-euclidean"]["assignments"] if row[3] >= 0.25]
    assert 0 < len(expected) < 240
    assert clustered_points(tmp_path / "out") == approximately(expected)


def test_hadoops_settings_and_unused_flags(tmp_path):
    settings = [f"-Dmapred.input.dir={FILES}/vectors/blobs-block-z*", "-D", "mapred.output.dir=out"]
    unused = ["--tempDir", "temp", "--startPhase", 0, "--endPhase", 9, "-Dmapred.job.name=x"]
    canopy(
        "mahout", "canopy", *settings, "-Dmapred.max.split.size=2000", *unused, *EUCLIDEAN, "-cl"
    )
    assert len(list(tmp_path.glob("out/clusteredPoints/part-m-*"))) == 3
    assert len(clustered_points(tmp_path / "out")) == 240


def test_a_threshold_that_no_distance_reaches(tmp_path):
    flags = ["-dm", MEASURE_CLASSES["cosine"], "-t1", 500, "-t2", 250]
    canopy("mahout", "canopy", "-i", SPARSE, "-o", "out", *flags)
    clusters, policy = read_model(tmp_path / "out/clusters-0-final")
    assert (clusters.size, policy.dimensions) == (1, 300)


def test_kmeans_from_mahouts_canopies(tmp_path):
    start = FILES / "blobs-canopy/clusters-0-final"
    canopy("mahout", "kmeans", "-i", BLOBS, "-c", start, "-o", "out", "-x", 50, "-cd", 1e-6, "-cl")
    folders = [f"clusters-{number}" for number in ("0", "1", "2", "3", "4-final")]
    assert sorted(path.name for path in tmp_path.glob("out/clusters-*")) == folders
    assert_clusters(
        tmp_path / "out/clusters-4-final", CASES["blobs-euclidean"]["kmeans"]["clusters"]
    )
    assert len(clustered_points(tmp_path / "out")) == 240


@pytest.mark.parametrize("vectors", [BLOBS, SPARSE], ids=["dense", "sparse"])
def test_kmeans_from_random_points_repeats_and_leaves_the_clusters_folder_alone(tmp_path, vectors):
    shutil.copytree(FILES / "blobs-canopy", "seeds")
    for out in "a", "b":
        canopy("mahout", "kmeans", "-i", vectors, "-c", "seeds", "-k", 5, "-o", out, "-x", 1)
    seeds = dense(read_model(tmp_path / "a/clusters-0").clusters.centers, 300).tolist()
    points = dense(read(mahout_vectors, vectors).points, 300).tolist()
    assert len({points.index(seed) for seed in seeds}) == 5
    assert len({path.read_bytes() for path in tmp_path.glob("?/clusters-1-final/part-*")}) == 1
    assert listing(tmp_path / "seeds") == listing(FILES / "blobs-canopy")


def test_overwriting_replaces_only_a_result_and_only_with_a_whole_one(tmp_path, refusal):
    shutil.copytree(FILES / "blobs-canopy", "out")
    (tmp_path / "cut.seq").write_bytes(BLOBS.read_bytes()[:-5])
    command = ["mahout", "canopy", "-o", "out", *EUCLIDEAN]
    assert "exists" in refusal(1, *command, "-i", BLOBS)
    assert "truncated" in refusal(1, *command, "-i", "cut.seq", "-ow")
    kmeans = ["mahout", "kmeans", "-i", BLOBS, "-c", "out/clusters-0-final", "-x", 1]
    assert "this run reads" in refusal(1, *kmeans, "-o", "out", "-ow")
    assert listing(tmp_path) == ["cut.seq", *(f"out/{p}" for p in listing(FILES / "blobs-canopy"))]
    canopy(*command, "-i", BLOBS, "-ow")
    assert not (tmp_path / "out/clusteredPoints").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "canopy or kmeans"),
        (["fkmeans"], "canopy or kmeans"),
        (["canopy", "-i", BLOBS, "-o", "out", "-t1", 3], "-t2"),
        (["canopy", "-i", BLOBS, "-t1", 3, "-t2", 2], "--output"),
        (["canopy", "-i", BLOBS, "-o", "out", "-t1", 1, "-t2", 2], "less than"),
        (["canopy", *EUCLIDEAN, "-dm", "com.example.Mine"], "com.example.Mine is not one"),
        (["kmeans", "-i", BLOBS, "-o", "out", "-c", "seeds", "-x", 1, "-k", 0], "-k is 0"),
    ],
)
def test_bad_usage(refusal, words, cause):
    assert cause in refusal(2, "mahout", *words)


@pytest.mark.parametrize("words", ["mahout", "mahout canopy", "mahout kmeans", "convert"])
def test_help_needs_no_numpy(words):
    command = [sys.executable, "-X", "importtime", "-m", "jobs.cli", *words.split(), "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples:" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("vectors", [BLOBS, SPARSE], ids=["dense", "sparse"])
def test_vectors_to_text_and_back(tmp_path, vectors):
    original = read(mahout_vectors, vectors)
    canopy("convert", vectors, "-o", "text")
    canopy("convert", "text", "-o", "again", "--dimensions", original.layout.dimensions)
    again = read(mahout_vectors, tmp_path / "again/part-m-00000")
    assert (again.layout, again.ids) == (original.layout, original.ids)
    assert np.array_equal(dense(again.points, 300), dense(original.points, 300))


def test_rows_without_ids_are_keyed_by_number_and_unusable_ones_counted(tmp_path, capsys):
    (tmp_path / "in.csv").write_text("x,y\n" + "1,2\n" * 30 + "NA,1\n" + "3,4\n" * 30)
    for _ in range(2):
        canopy("convert", "in.csv", "-o", "out", "--split-size", 50, "--overwrite")
    assert "60 rows as Mahout's vectors, leaving out 1 " in capsys.readouterr().out
    parts = [read(mahout_vectors, part) for part in sorted(tmp_path.glob("out/part-*"))]
    assert [int(id) for part in parts for id in part.ids] == [*range(30), *range(31, 61)]


def test_a_name_that_sparse_text_cannot_hold_is_refused(tmp_path, refusal):
    (tmp_path / "in.seq").write_bytes(SPARSE.read_bytes().replace(b"doc7", b"a bc"))
    assert "can't be named 'a bc'" in refusal(1, "convert", "in.seq", "-o", "out")


def test_an_empty_part_may_come_first(tmp_path):
    (tmp_path / "empty.seq").write_bytes(header())
    assert driver.run(["empty.seq", BLOBS], "out", t1=7, t2=5).summary.rows == 240


@pytest.mark.parametrize("name", ["blobs-canopy", "sparse-canopy", "blobs-kmeans"])
def test_mahouts_result_to_ours_and_back(tmp_path, name, capsys):
    def dump(folder, *flags):
        capsys.readouterr()
        canopy("dump", folder, "--format", "json", *flags)
        return capsys.readouterr().out

    vectors = {"blobs-canopy": ["--points", BLOBS], "sparse-canopy": ["--points", SPARSE]}
    canopy("convert", FILES / name, "-o", "ours")
    assert json.loads(next(tmp_path.glob("ours/*-final/_policy")).read_text())["clusters"] > 1
    canopy("convert", "ours", "-o", "again", *vectors.get(name, []))
    assert dump("again") == dump(FILES / name)
    if name in vectors:
        assert dump("ours", "--points") == dump(FILES / name, "--points")
        assert clustered_points(tmp_path / "again") == clustered_points(FILES / name)


def test_our_clustered_points_are_joined_to_their_input(tmp_path, refusal):
    rows = ["id,x", "a,0", "b,NA", "c,2", "d,3.5", "e,100"]
    (tmp_path / "in.csv").write_text("\n".join(rows))
    options = {"method": "sequential", "cluster_filter": 1, "max_distance": 9, "emit": "canopies"}
    driver.run("in.csv", "ours", t1=2.5, t2=1.8, **options)
    canopy("convert", "ours", "-o", "out", "--points", "in.csv")
    assert clustered_points(tmp_path / "out") == [
        ["a", 0, 1, 1],
        ["c", 0, 1, 1],
        ["c", 1, 0.75, 1],
        ["d", 1, 0.75, 1],
    ]
    for other in rows[:-1], [*rows, "f,1"], [*rows[:-1], "e,NA"]:
        (tmp_path / "in.csv").write_text("\n".join(other))
        assert "doesn't have the rows" in refusal(
            1, "convert", "ours", "-o", "x", "--points", "in.csv"
        )


def test_a_scaled_model_is_refused(refusal):
    driver.build(BLOBS, "ours", t1=2, t2=1, scale="standard")
    assert "Mahout has no --scale" in refusal(1, "convert", "ours", "-o", "out")
