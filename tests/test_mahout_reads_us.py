"""Mahout 0.9 itself, fetched by Maven, reads the files that we write."""

import re
import subprocess

import numpy as np
import pytest

from benchmark import jvm
from canopy.formats.mahout_clusters import read_model
from canopy.formats.mahout_measures import MEASURE_CLASSES
from jobs import driver
from tests.formats.binary_files import MAHOUT
from tests.test_mahout_commands import (
    BLOBS,
    CASES,
    EUCLIDEAN,
    approximately,
    assert_clusters,
    canopy,
    clustered_points,
)

pytestmark = pytest.mark.cluster

CANOPY = "org.apache.mahout.clustering.canopy.CanopyDriver"
KMEANS = "org.apache.mahout.clustering.kmeans.KMeansDriver"
CLASSIFY = "org.apache.mahout.clustering.classify.ClusterClassificationDriver"


@pytest.fixture
def java(tmp_path, in_tmp_path):
    def java(main_class, *words):
        command = [*jvm.mahout(main_class, tmp_path / "scratch"), *map(str, words)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return java


@pytest.mark.parametrize("name", ["blobs-euclidean", "sparse-cosine"])
def test_mahout_clusters_our_vectors_and_classifies_by_our_clusters(java, tmp_path, name):
    case = CASES[name]
    inputs = [MAHOUT / path for path in case["inputs"]]
    # One file, because Mahout takes a folder's files in no fixed order.
    (tmp_path / "all.txt").write_text("".join(path.read_text() for path in inputs))
    canopy("convert", "all.txt", "-o", "vectors")
    flags = ["-dm", MEASURE_CLASSES[case["measure"]], "-t1", case["t1"], "-t2", case["t2"]]
    java(CANOPY, "-i", "vectors", "-o", "theirs", "-xm", "sequential", *flags)
    assert_clusters(tmp_path / "theirs/clusters-0-final", case["sequential"])

    driver.build(
        inputs, "ours", method="sequential", **{k: case[k] for k in ("measure", "t1", "t2")}
    )
    canopy("convert", "ours", "-o", "converted")
    java(
        CLASSIFY, "-i", "vectors", "-c", "converted", "-o", "x/clusteredPoints", "-xm", "sequential"
    )
    assert clustered_points(tmp_path / "x") == approximately(case["assignments"])


def test_mahout_splits_our_vectors_at_their_sync_markers(java, tmp_path):
    np.save("points.npy", np.random.default_rng(0).normal(size=(5000, 10)))
    canopy("convert", "points.npy", "-o", "vectors")
    compressed = [
        "-Dmapreduce.output.fileoutputformat.compress=true",
        "-Dmapreduce.output.fileoutputformat.compress.type=BLOCK",
        "-Dmapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.SnappyCodec",
        "-Dio.compression.codec.snappy.buffersize=20000",  # several chunks to a block
    ]
    flags = ["-i", "vectors", "-o", "out", "-t1", 60, "-t2", 50, "-cl"]
    java(CANOPY, "-Dmapred.max.split.size=150000", *compressed, *flags)
    assert len(list(tmp_path.glob("out/clusteredPoints/part-*"))) > 2
    assert sorted(int(row[0]) for row in clustered_points(tmp_path / "out")) == list(range(5000))


def test_one_kmeans_command_line_gives_the_same_in_both(java, tmp_path):
    canopy("mahout", "canopy", "-i", BLOBS, "-o", "canopies", *EUCLIDEAN, "-xm", "sequential")
    canopy("mahout", "kmeans", "-i", BLOBS, "-c", "canopies/clusters-0-final", "-o", "one", "-x", 1)
    flags = ["-i", BLOBS, "-c", "one/clusters-1-final", "-x", 10, "-cd", 0.01, "-cl"]
    java(KMEANS, *flags, "-o", "theirs")
    canopy("mahout", "kmeans", *flags, "-o", "ours")

    folders = sorted(path.name for path in tmp_path.glob("theirs/clusters-*"))
    assert sorted(path.name for path in tmp_path.glob("ours/clusters-*")) == folders
    for folder in folders:
        ours, theirs = (
            read_model(tmp_path / side / folder).clusters for side in ("ours", "theirs")
        )
        assert ours.centers == pytest.approx(theirs.centers, abs=1e-9)
    assert clustered_points(tmp_path / "ours") == approximately(
        clustered_points(tmp_path / "theirs")
    )


def test_mahout_prints_our_clustered_points(java, tmp_path):
    (tmp_path / "in.csv").write_text("id,x,y\n007,1,2\né😀,1,2.00002\nfar,90,7\n", encoding="utf-8")
    canopy("mahout", "canopy", "-i", "in.csv", "-o", "out", *EUCLIDEAN, "-cl")
    text = java("org.apache.hadoop.fs.FsShell", "-text", "out/clusteredPoints/part-m-00000")
    rows = re.findall(r"(\d+)\twt: (\S+) distance: (\S+) +vec: (\S+) = (.*)", text)
    assert [(cluster, weight, name, vector) for cluster, weight, _, name, vector in rows] == [
        ("0", "1.0", "007", "[1.000, 2.000]"),
        ("0", "1.0", "é😀", "[1.000, 2.000]"),
        ("1", "1.0", "far", "[90.000, 7.000]"),
    ]
    assert [float(row[2]) for row in rows] == pytest.approx([1e-5, 1e-5, 0])
