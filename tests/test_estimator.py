import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_matrix, csr_array
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from canopy import CanopyClustering
from canopy.kmeans import KMeansRound, move_centers, refine
from canopy.measures import make_measure
from canopy.options import LARGEST_DISTANCE, KMeansOptions
from tests import plain
from tests.commands import canopy_here, clusters_in, points_in, write_rows
from tests.mixtures import mixture

POINTS, LABELS = mixture(3, 6, rows=40)


@parametrize_with_checks([CanopyClustering(), CanopyClustering(3, 2, kmeans=True)])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or that check skips itself
    check(estimator)


def test_given_thresholds_make_the_plain_pass():
    members = plain.canopies("euclidean", POINTS, 4, 2.5)
    found = CanopyClustering(4, 2.5, cluster_filter=25).fit(POINTS)
    kept = [rows for rows in members if len(rows) > 25]
    assert 0 < len(kept) < len(members)
    assert np.allclose(found.cluster_centers_, [POINTS[rows].mean(axis=0) for rows in kept])
    assert found.clusters_.points.tolist() == [len(rows) for rows in kept]


def test_predict_transform_and_memberships():
    found = CanopyClustering(4, 2.5).fit(POINTS)
    new = np.vstack([POINTS + 0.5, [[99, 99, 99]]])
    table = plain.table("euclidean", new, found.cluster_centers_)
    members = table < 4
    members[np.arange(len(new)), table.argmin(axis=1)] = True
    assert np.allclose(found.transform(new), table)
    assert np.array_equal(found.predict(new), table.argmin(axis=1))
    assert np.array_equal(found.memberships(new).toarray(), members)


@pytest.mark.parametrize("kmeans", [False, True])
def test_far_rows_are_outliers(kmeans):
    found = CanopyClustering(5, 4, max_distance=2.5, kmeans=kmeans).fit(POINTS)
    far = found.transform(POINTS).min(axis=1) > 2.5
    assert far.any()
    assert np.array_equal(found.labels_ == -1, far)
    assert np.array_equal(found.memberships(POINTS).sum(axis=1) == 0, far)


@pytest.mark.parametrize("more", [[], ["--kmeans"]])
def test_the_command_gives_the_same(tmp_path, more):
    data = write_rows(tmp_path / "data", POINTS)
    assert canopy_here("run", data, "-o", tmp_path / "out", *more) == 0
    found = CanopyClustering(kmeans=bool(more)).fit(POINTS)
    assert np.array_equal(found.labels_, points_in(tmp_path / "out")[:, 1])
    assert np.allclose(found.cluster_centers_, [c["center"] for c in clusters_in(tmp_path / "out")])


def test_chosen_settings_can_be_given_back():
    first = CanopyClustering().fit(POINTS)
    again = CanopyClustering(first.t1_, first.t2_, method=first.method_).fit(POINTS)
    assert np.array_equal(first.cluster_centers_, again.cluster_centers_)


@pytest.mark.parametrize("method", ["sequential", "mapreduce"])
def test_batches_give_the_same_as_one_fit_even_through_pickle(method):
    whole, parts = (CanopyClustering(0.02, 0.01, measure="cosine", method=method) for _ in "ab")
    for batch in np.array_split(POINTS, 5):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(batch)))
    assert np.array_equal(parts.cluster_centers_, whole.fit(POINTS).cluster_centers_)
    assert np.array_equal(parts.predict(POINTS), whole.labels_)


def test_threads_change_nothing():
    points, _ = mixture(40, 10, rows=6000, gap=3)
    one, many = (CanopyClustering(13, 11, kmeans=True, max_iter=3, n_jobs=n) for n in (1, 3))
    assert np.array_equal(one.fit_predict(points), many.fit_predict(points))
    assert np.array_equal(one.cluster_centers_, many.cluster_centers_)
    assert np.array_equal(one.transform(points[:5000]), many.transform(points[:5000]))
    assert (one.memberships(points) != many.memberships(points)).nnz == 0


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("name", LARGEST_DISTANCE)
def test_kmeans_equals_rounds_that_look_at_every_point(name, form):
    points, measure = mixture(20, 8, gap=8)[0], make_measure(name)
    points = form(np.maximum(points - np.median(points, axis=0), 0))
    t2 = 0.8 * CanopyClustering(measure=name).fit(points).t2_
    start = CanopyClustering(t2, t2, measure=name).fit(points).clusters_

    def one_round(clusters):
        sums = KMeansRound(measure, clusters.centers)
        sums.add(measure.prepare(points))
        return move_centers(clusters, [sums.partial_sums()])

    expected, rounds, _ = refine(start, one_round, measure, KMeansOptions())
    found = CanopyClustering(t2, t2, measure=name, kmeans=True).fit(points)
    assert found.n_iter_ == rounds > 1
    assert np.array_equal(found.clusters_.points, expected.points)
    assert abs(found.clusters_.centers - expected.centers).max() == 0
    assert abs(found.clusters_.radii - expected.radii).max() == 0
    assert np.array_equal(found.labels_, found.predict(points))


def test_sparse_and_dense_mix():
    dense, sparse = (CanopyClustering().fit(form(POINTS)) for form in (np.array, coo_matrix))
    assert np.allclose(dense.cluster_centers_, sparse.cluster_centers_)
    assert np.array_equal(dense.predict(coo_matrix(POINTS)), sparse.predict(POINTS))


def test_a_data_frame_in_a_pipeline():
    frame = pd.DataFrame(POINTS * [1, 1000, 1], columns=list("abc"))
    pipeline = make_pipeline(StandardScaler(), CanopyClustering(kmeans=True))
    pipeline.set_output(transform="pandas")
    assert adjusted_rand_score(LABELS, pipeline.fit_predict(frame)) > 0.98
    assert list(pipeline.transform(frame)) == [f"canopyclustering{n}" for n in range(6)]


def test_centres_start_scikit_learns_kmeans():
    canopies = CanopyClustering().fit(csr_array(POINTS))
    kmeans = KMeans(canopies.n_clusters_, init=canopies.cluster_centers_, n_init=1).fit(POINTS)
    assert adjusted_rand_score(LABELS, kmeans.labels_) > 0.98


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"t1": 1, "t2": 2}, r"^t1 \(1\) is less than t2 \(2\)"),
        ({"n_clusters": 0}, "^n_clusters is 0"),
        ({"n_clusters": 2.5}, "^n_clusters must be an instance of int"),
        ({"t2": "3"}, "^t2 must be an instance of float"),
        ({"measure": "l2"}, "^measure is 'l2'"),
        ({"t2": 0.01, "max_canopies": 9}, "raise max_canopies"),
    ],
)
def test_errors_name_the_parameter(parameters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        CanopyClustering(**parameters).fit(POINTS)
