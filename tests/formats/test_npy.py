import numpy as np
import pytest

from canopy.errors import CanopyError
from canopy.formats import binary_rows, npy
from tests.formats.binary_files import check_damage_is_refused_or_read, read, settle

POINTS = np.random.default_rng(0).integers(100, size=(57, 3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "points.npy"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "f2", "i8", "u1", "?"])
def test_each_row_is_in_one_split_at_any_split_size(path, monkeypatch, dtype, order):
    monkeypatch.setattr(binary_rows, "BLOCK_BYTES", 200)
    stored = POINTS.astype(dtype, order)
    np.save(path, stored)
    for split_size in None, 5, 100:
        points = read(npy, path, split_size).points
        assert points.tolist() == stored.tolist()
        assert points.dtype == np.float64
        assert points.flags.c_contiguous


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_a_vector_is_one_column(path, version):
    with path.open("wb") as stream:
        np.lib.format.write_array(stream, np.arange(3), version)
    assert read(npy, path).points.tolist() == [[0], [1], [2]]


@pytest.mark.parametrize("dtype", [">i8", "f8", "f2"])
def test_columns_by_position(path, dtype):
    np.save(path, POINTS.astype(dtype))
    reading = read(npy, path, columns="3,2", id_column="1")
    assert reading.points.tolist() == POINTS[:, [2, 1]].tolist()
    assert reading.ids == [str(id) for id in POINTS[:, 0]]


def test_missing_and_malformed_rows(path):
    np.save(path, [[1, 2]] * 40 + [[np.nan, 1], [1, -np.inf], [1e101, np.nan], [3, 4]])
    with pytest.raises(CanopyError, match=r"points\.npy, row 42: a value is infinite"):
        read(npy, path, split_size=100)
    reading = read(npy, path, skip_bad_rows=True)
    assert reading.usable == [True] * 40 + [False, False, False, True]
    assert reading.malformed == 2
    assert reading.points[-1].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("array", "fault"),
    [
        (np.array([{}]), "type object"),
        (np.array(["a"]), "not plain real numbers"),
        (np.array([1j]), "type complex"),
        (np.zeros((2, 2, 2)), "reshape"),
        (np.zeros((2, 0)), "0 values"),
        (np.zeros((0, 10**9)), "from 1 to 1,000,000"),
    ],
)
def test_what_is_not_a_matrix_of_numbers_is_refused(path, array, fault):
    np.save(path, array)
    with pytest.raises(CanopyError, match=fault):
        settle(npy, path)


def test_a_later_file_of_another_width_is_refused(path):
    np.save(path, POINTS)
    layout = settle(npy, path, columns="1,2")
    np.save(path, POINTS[:, :2])
    with pytest.raises(CanopyError, match="has 2 columns, but the input's first file has 3"):
        read(npy, path, layout=layout)


def test_a_cut_anywhere_is_an_error(path):
    np.save(path, POINTS[:3])
    data, layout = path.read_bytes(), settle(npy, path)
    for length in range(1, len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(CanopyError, match="damaged or truncated"):
            read(npy, path, layout=layout)


def test_damage_is_refused_or_read(path):
    np.save(path, POINTS.astype("f4"))
    check_damage_is_refused_or_read(npy, path, 400)
