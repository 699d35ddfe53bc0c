import numpy as np
import pytest

from canopy.clusters import Clusters
from canopy.errors import CanopyError
from canopy.formats.cluster_files import read_model, write_model
from canopy.model import Model, Policy
from canopy.points import sparse_rows, values_of


def model_of(width, sparse):
    rng = np.random.default_rng(width)
    centers = rng.normal(size=(3, width)) * 10.0 ** rng.integers(-90, 90, (3, width))
    if sparse:  # the last one is the zero vector
        indices = np.tile(np.arange(width) * 7, 2)
        centers = sparse_rows(centers[:2].ravel(), indices, [0, width, 2 * width, 2 * width])
    counts = np.array([1, 5, 2**40])
    policy = Policy(measure="cosine", sparse=sparse, dimensions=None if sparse else width)
    return Model(Clusters(np.array([0, 2, 9]), counts, counts, centers, abs(centers)), policy)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("width", [1, 7, 200_000])
def test_a_model_reads_back_exactly_however_long_its_lines(tmp_path, width, sparse):
    model = model_of(width, sparse)
    write_model(model, tmp_path)
    read = read_model(tmp_path)
    assert read.policy == model.policy
    for got, expected in zip(read.clusters, model.clusters, strict=True):
        assert got.shape == expected.shape
        assert np.array_equal(values_of(got), values_of(expected))
        assert (got != expected).sum() == 0


@pytest.mark.parametrize("sparse", [False, True])
def test_damage_gives_a_clear_error_or_a_whole_model(tmp_path, sparse):
    write_model(model_of(4, sparse), tmp_path)
    part, rng = tmp_path / "part-00000", np.random.default_rng(0)
    text, refused = part.read_bytes(), 0
    for _ in range(400):
        at, junk = rng.integers(len(text)), rng.choice(list(b'[]{},"\n-e9 \xff'), rng.integers(3))
        part.write_bytes(text[:at] + bytes(junk.tolist()) + text[at + rng.integers(4) :])
        try:
            clusters = read_model(tmp_path).clusters
        except CanopyError:
            refused += 1
        else:
            assert clusters.centers.shape[0] == clusters.radii.shape[0] == clusters.size == 3
    assert refused > 100
