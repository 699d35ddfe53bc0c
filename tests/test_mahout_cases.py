"""Mahout 0.9's recorded results, in the library and through the whole jobs."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from canopy.centroids import centroid_batches, joined, surviving_clusters
from canopy.classifier import Classifier
from canopy.clusterer import CanopyClusterer
from canopy.measures import make_measure
from canopy.options import CanopyOptions
from canopy.points import is_sparse, sparse_rows, stack
from jobs import driver
from tests.commands import points_in

MAHOUT = Path(__file__).parent / "data" / "mahout"
NAMES = sorted(file.stem for file in (MAHOUT / "cases").glob("*.json"))


@dataclass
class Case:
    recorded: dict
    files: list

    def __getitem__(self, key):
        return self.recorded[key]

    @property
    def measure(self):
        return make_measure(self["measure"])

    @property
    def options(self):
        names = "measure", "t1", "t2", "t3", "t4", "cluster_filter"
        return {name: self[name] for name in names} | {"filter_centroids": True}

    def parts(self):
        return [read_sparse(f) if "sparse" in f.name else np.loadtxt(f) for f in self.files]

    def passed(self, points, t1, t2):
        clusterer = CanopyClusterer(self.measure, self[t1], self[t2])
        clusterer.add(points)
        return clusterer

    def filtered(self, clusterer):
        return surviving_clusters(clusterer, CanopyOptions(cluster_filter=self["cluster_filter"]))

    def sequential(self):
        return self.filtered(self.passed(stack(self.parts()), "t1", "t2"))


def load(name, request):
    recorded = json.loads((MAHOUT / "cases" / f"{name}.json").read_text())
    files = [MAHOUT / path for path in recorded["inputs"]]
    if name == "synthetic-control":
        files = [request.getfixturevalue("shared_data") / files[0].name]
    if name == "nine-euclidean":
        # (3, 3) is exactly halfway between (1.8, 1.8) and (4.2, 4.2). Mahout's rounding picks
        # the second. The plain loop picks the first, as does the rule for ties.
        assert recorded["assignments"][4][:2] == ["4", 1]
        recorded["assignments"][4][1] = 0
    return Case(recorded, files)


@pytest.fixture(params=NAMES)
def case(request):
    return load(request.param, request)


@pytest.fixture
def blobs(request):
    return load("blobs-euclidean", request)


def read_sparse(file):
    rows = [
        [pair.split(":") for pair in line.split()[1:]] for line in file.read_text().splitlines()
    ]
    indices, values = np.array([pair for row in rows for pair in row], float).T
    return sparse_rows(values, indices, np.cumsum([0, *map(len, rows)]))


def assert_vectors(points, recorded, tolerance):
    if is_sparse(points):
        points = points[:, :300].toarray()
        recorded = [[vector.get(str(index), 0) for index in range(300)] for vector in recorded]
    np.testing.assert_allclose(points, recorded, rtol=0, atol=tolerance)


def assert_clusters(clusters, recorded):
    assert clusters.ids.tolist() == [cluster["id"] for cluster in recorded]
    assert clusters.observations.tolist() == [cluster["observations"] for cluster in recorded]
    assert_vectors(clusters.centers, [cluster["center"] for cluster in recorded], 1e-9)
    assert_vectors(clusters.radii, [cluster["radius"] for cluster in recorded], 1e-6)


def test_all_cases_are_here():
    assert len(NAMES) == 13


def test_sequential(case):
    assert_clusters(case.sequential(), case["sequential"])


def test_mappers_and_reducer(case):
    reducer = CanopyClusterer(case.measure, case["t3"], case["t4"])
    for part, recorded in zip(case.parts(), case["mappers"], strict=True):
        batches = list(centroid_batches(case.passed(part, "t1", "t2"), case["cluster_filter"]))
        assert_vectors(stack([batch.centers for batch in batches]), recorded, 1e-9)
        for centroids, points in joined(batches):
            reducer.add(centroids, points)
    options = CanopyOptions(cluster_filter=case["cluster_filter"], filter_centroids=True)
    assert_clusters(surviving_clusters(reducer, options), case["merged"])


def test_classification(case):
    clusters, points = case.sequential(), stack(case.parts())
    _, ids, distances, scores = zip(*case["assignments"], strict=True)

    ((_, nearest),) = Classifier(case.measure, clusters.centers).assign(points)
    assert clusters.ids[nearest.clusters].tolist() == list(ids)
    np.testing.assert_allclose(nearest.distances, distances, rtol=0, atol=1e-9)

    ((_, every),) = Classifier(case.measure, clusters.centers, emit="above-threshold").assign(
        points
    )
    best = every.weights.reshape(len(ids), -1).max(axis=1)
    np.testing.assert_allclose(best, scores, rtol=0, atol=1e-9)


def test_whole_jobs(case, tmp_path):
    result = driver.build(case.files, tmp_path / "out", **case.options)
    assert_clusters(result.model.clusters, case["merged"])


def test_whole_sequential_run(case, tmp_path):
    result = driver.run(case.files, tmp_path / "out", method="sequential", **case.options)
    assert_clusters(result.model.clusters, case["sequential"])
    expected = [[row, *found[1:3], 1] for row, found in enumerate(case["assignments"])]
    np.testing.assert_allclose(points_in(tmp_path / "out"), expected, rtol=0, atol=1e-9)


def test_above_threshold(blobs, tmp_path):
    driver.run(
        blobs.files,
        tmp_path / "out",
        method="sequential",
        emit="above-threshold",
        outlier_threshold=blobs["outlier_threshold"],
        **blobs.options,
    )
    points = points_in(tmp_path / "out")
    expected = np.array(blobs["above_threshold"], float)
    np.testing.assert_allclose(points[points[:, 1] >= 0], expected, rtol=0, atol=1e-9)
    # Mahout drops its outliers. We write them.
    assert set(points[points[:, 1] < 0, 0]) == set(range(240)) - set(expected[:, 0])


def test_kmeans(blobs, tmp_path):
    recorded = blobs["kmeans"]
    driver.build(blobs.files, tmp_path / "seeds", method="sequential", **blobs.options)
    result = driver.kmeans(
        blobs.files,
        tmp_path / "out",
        model=tmp_path / "seeds",
        max_iterations=recorded["max_iterations"],
        convergence_delta=recorded["convergence_delta"],
    )
    assert_clusters(result.model.clusters, recorded["clusters"])
    folders = sorted(folder.name for folder in (tmp_path / "out").glob("clusters-*"))
    assert folders == ["clusters-0", f"clusters-{recorded['iterations']}-final"]
