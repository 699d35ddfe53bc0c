import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from canopy.classifier import Assignments
from canopy.errors import CanopyError
from canopy.formats import mahout_vectors
from canopy.formats.blocks import Block
from canopy.formats.mahout_clusters import KMeansState, read_model, write_model
from canopy.formats.mahout_points import (
    ClusteredPointsWriter,
    read_clustered_points,
)
from canopy.points import values_of
from canopy.scaling import Scaling
from tests.formats.binary_files import MAHOUT, damaged_copies, read

BLOBS = MAHOUT / "files/blobs-canopy/clusters-0-final"
SPARSE = MAHOUT / "files/sparse-canopy/clusters-0-final"
KMEANS = MAHOUT / "files/blobs-kmeans/clusters-4-final"


def case(name):
    return json.loads((MAHOUT / f"cases/{name}.json").read_text())


def without_sync(data, value_class):
    sync = data.index(value_class) + len(value_class) + 6
    return data[:sync] + data[sync + 16 :]


def test_canopies():
    clusters, policy = read_model(BLOBS)
    expected = case("blobs-euclidean")["sequential"]
    assert (policy.measure, policy.sparse, policy.dimensions) == ("euclidean", False, 4)
    assert clusters.ids.tolist() == [cluster["id"] for cluster in expected]
    assert clusters.observations.tolist() == [cluster["observations"] for cluster in expected]
    assert clusters.centers.tolist() == [cluster["center"] for cluster in expected]
    assert clusters.radii.tolist() == [cluster["radius"] for cluster in expected]


def test_sparse_canopies():
    clusters, policy = read_model(SPARSE)
    assert (policy.measure, policy.sparse, policy.dimensions) == ("cosine", True, 300)
    assert dict(clusters.centers.todok().items()) == {
        (row, int(index)): value
        for row, cluster in enumerate(case("sparse-cosine")["sequential"])
        for index, value in cluster["center"].items()
    }
    assert np.isfinite(clusters.radii.data).all()


def test_kmeans_clusters():
    clusters, policy = read_model(KMEANS)
    assert policy.kmeans_rounds == 4
    expected = case("blobs-euclidean")["kmeans"]["clusters"]
    assert clusters.centers.tolist() == [cluster["center"] for cluster in expected]


def test_we_write_the_bytes_that_mahout_wrote(tmp_path):
    write_model(tmp_path / "out", read_model(BLOBS), 4)
    for name, value_class in ("part-r-00000", b"ClusterWritable"), ("_policy", b"PolicyWritable"):
        ours, theirs = (tmp_path / "out" / name).read_bytes(), (BLOBS / name).read_bytes()
        assert without_sync(ours, value_class) == without_sync(theirs, value_class)


@pytest.mark.parametrize("folder", [SPARSE, KMEANS], ids=["sparse", "kmeans"])
def test_round_trip(tmp_path, folder):
    model = read_model(folder)
    kmeans = KMeansState(1e-6, np.ones(14, bool)) if model.policy.kmeans_rounds else None
    write_model(tmp_path / folder.name, model, model.policy.dimensions, kmeans)
    again = read_model(tmp_path / folder.name)
    assert again.policy == model.policy
    assert all(abs(a - b).sum() == 0 for a, b in zip(again.clusters, model.clusters, strict=True))
    policies = (path / "_policy" for path in (tmp_path / folder.name, folder))
    assert len({without_sync(path.read_bytes(), b"PolicyWritable") for path in policies}) == 1


def test_a_radius_of_nan_is_zero(tmp_path):
    model = read_model(BLOBS)
    model.clusters.radii[0, 1] = np.nan
    write_model(tmp_path / "out", model, 4)
    assert read_model(tmp_path / "out").clusters.radii[0, 1] == 0


def test_a_missing_or_truncated_part_is_an_error(tmp_path):
    folder = shutil.copytree(KMEANS, tmp_path / "clusters")
    (folder / "part-00003").write_bytes((KMEANS / "part-00003").read_bytes()[:-1])
    with pytest.raises(CanopyError, match="part-00003 is a damaged or truncated"):
        read_model(folder)
    (folder / "part-00003").unlink()
    with pytest.raises(CanopyError, match="part 3 is missing"):
        read_model(folder)


@pytest.mark.parametrize(
    "change",
    [
        {"measure": "jaccard"},
        {"measure": "minkowski", "exponent": 2.0},
        {"scaling": Scaling("minmax", [0] * 4, [2] * 4)},
    ],
)
def test_a_model_that_mahout_would_misuse_is_refused(tmp_path, change):
    model = read_model(BLOBS)
    with pytest.raises(CanopyError, match="can't use this model"):
        write_model(tmp_path / "out", model._replace(policy=replace(model.policy, **change)), 4)


@pytest.mark.parametrize("folder", [BLOBS, SPARSE], ids=["dense", "sparse"])
def test_damaged_clusters_are_refused_or_read(tmp_path, folder):
    refused = 0
    for data in damaged_copies((folder / "part-r-00000").read_bytes(), 150, seed=2):
        (tmp_path / "part-r-00000").write_bytes(data)
        try:
            assert np.isfinite(values_of(read_model(tmp_path).clusters.centers)).all()
        except CanopyError:
            refused += 1
    assert refused > 50


def test_clustered_points():
    data = (BLOBS.parent / "clusteredPoints/part-m-0").read_bytes()
    (found,) = read_clustered_points(io.BytesIO(data), "points")
    columns = found.names.to_pylist(), found.clusters, found.distances, found.weights
    assert [list(row) for row in zip(*columns, strict=True)] == case("blobs-euclidean")[
        "assignments"
    ]

    ours = io.BytesIO()
    points = read(mahout_vectors, MAHOUT / "files/vectors/blobs.seq").points
    ClusteredPointsWriter(ours, 4).write(
        Block(points, np.ones(240, bool), found.names), Assignments(np.arange(240), *found[:3])
    )
    assert without_sync(ours.getvalue(), b"VectorWritable") == without_sync(data, b"VectorWritable")


def test_names_are_written_as_java_reads_them():
    def written(name):
        stream = io.BytesIO()
        block = Block(np.ones((1, 1)), np.ones(1, bool), pa.array([name]))
        ClusteredPointsWriter(stream, 1).write(block, Assignments(*np.zeros((4, 1), int)))
        return stream.getvalue()

    assert b"\0\x08\xc0\x80\xed\xa0\xbd\xed\xb8\x80" in written("\0😀")
    with pytest.raises(CanopyError, match="more than 65,535 bytes"):
        written("a" * 65_536)


def test_damaged_clustered_points_are_refused_or_read():
    refused = 0
    for data in damaged_copies((SPARSE.parent / "clusteredPoints/part-m-0").read_bytes(), 100, 3):
        try:
            for found in read_clustered_points(io.BytesIO(data), "points"):
                assert len(found.clusters) == len(found.distances)
        except CanopyError:
            refused += 1
    assert refused > 30
