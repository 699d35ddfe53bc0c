import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from canopy.errors import CanopyError
from canopy.formats import binary_rows, parquet
from tests.formats.binary_files import check_damage_is_refused_or_read, read, settle

POINTS = np.random.default_rng(0).integers(100, size=(57, 3))
IDS = [f"{row:03}" for row in range(57)]
COLUMNS = {"x": POINTS[:, 0], "y": POINTS[:, 1].astype("f4"), "z": POINTS[:, 2].astype("u1")}
LISTS = [pa.list_(pa.float32()), pa.large_list(pa.int64()), pa.list_(pa.float64(), 3)]


@pytest.fixture
def write(tmp_path):
    def write(columns, **options):
        pq.write_table(pa.table(columns), tmp_path / "points.parquet", **options)
        return tmp_path / "points.parquet"

    return write


@pytest.mark.parametrize("group_rows", [1, 10, 1000])
@pytest.mark.parametrize("kind", [None, *LISTS], ids=str)
def test_each_row_is_in_one_split_at_any_split_size(write, monkeypatch, kind, group_rows):
    monkeypatch.setattr(binary_rows, "BLOCK_BYTES", 100)
    columns = COLUMNS if kind is None else {"v": pa.array(POINTS.tolist(), kind)}
    path = write({"ID": IDS, **columns}, row_group_size=group_rows)
    for splits in 1, 3, 70:
        reading = read(parquet, path, path.stat().st_size // splits)
        assert reading.points.tolist() == POINTS.tolist()
        assert reading.ids == IDS


def test_other_columns_are_ignored_and_named(write):
    reading = read(
        parquet, write({"name": IDS, **COLUMNS, "flag": [True] * 57}), ignore_columns="y"
    )
    assert reading.layout.columns == ["x", "z"]
    assert "ignored: name, y, flag" in reading.layout.description


def test_a_name_with_a_dot_is_not_a_path(write):
    path = write({"sepal": [{"length": 9}], "sepal.length": [1.5], "a.b": [2]})
    assert read(parquet, path).points.tolist() == [[1.5, 2]]


def test_decimals_are_the_numbers_that_text_would_give(write):
    texts = [f"{value:.4f}" for value in np.random.default_rng(0).normal(size=200)]
    path = write({"x": [Decimal(text) for text in texts]})
    assert read(parquet, path).points[:, 0].tolist() == [float(text) for text in texts]


def test_a_list_is_the_point_unless_other_columns_are_chosen(write):
    path = write({"year": [2020], "v": [[1.0, 2.0]]})
    assert read(parquet, path).points.tolist() == [[1, 2]]
    assert "ignored: year" in settle(parquet, path).description
    for choice in {"columns": "year"}, {"ignore_columns": "v"}, {"model_columns": ["year"]}:
        assert read(parquet, path, **choice).points.tolist() == [[2020]]
    with pytest.raises(CanopyError, match="whole point"):
        settle(parquet, path, columns="year,v")


def test_two_lists_need_a_choice(write):
    path = write({"a": [[1]], "b": [[2, 3]]})
    with pytest.raises(CanopyError, match=r"--columns from 2 columns \(a, b\)"):
        settle(parquet, path)
    assert read(parquet, path, columns="b").points.tolist() == [[2, 3]]


@pytest.mark.parametrize("name", [None, "customer"])
def test_a_data_frames_index_is_the_id(write, name):
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0]}, index=pd.Index([7, 3, 8], name=name))
    reading = read(parquet, write(pa.Table.from_pandas(frame)))
    assert reading.layout.columns == ["x"]
    assert reading.ids == ["7", "3", "8"]


@pytest.mark.parametrize("ids", [pa.array([7, None]), pa.array(["7", None]).dictionary_encode()])
def test_ids_of_any_type_become_text(write, ids):
    assert read(parquet, write({"id": ids, "x": [1, 2]})).ids == ["7", ""]


def test_missing_and_malformed_rows(write):
    path = write({"x": [1] * 40 + [None, 1, 1, 3], "y": [2] * 40 + [1, np.nan, np.inf, 4]})
    with pytest.raises(CanopyError, match=r"points\.parquet, row 43: a value is infinite"):
        read(parquet, path, split_size=100)
    reading = read(parquet, path, split_size=100, skip_bad_rows=True)
    assert reading.usable == [True] * 40 + [False, False, False, True]
    assert reading.malformed == 1


def test_missing_and_malformed_lists(write):
    path = write({"v": [None, [], [1, 2], [1, None], [1, 2, 3], [3, 4]]})
    with pytest.raises(CanopyError, match="row 5: its length is not 2"):
        read(parquet, path)
    for split_size in None, 50:
        reading = read(parquet, path, split_size, skip_bad_rows=True)
        assert reading.usable == [False, False, True, False, False, True]
        assert reading.points.tolist() == [[1, 2], [3, 4]]
        assert reading.malformed == 1


def test_a_later_file_is_matched_by_name_or_refused(write):
    layout = settle(parquet, write({"x": [1], "y": [2]}))
    assert read(parquet, write({"y": [4.5], "x": [3]}), layout=layout).points.tolist() == [[3, 4.5]]
    assert read(parquet, write({"y": [None], "x": [3]}), layout=layout).usable == [False]
    with pytest.raises(CanopyError, match="no columns named 'y'"):
        read(parquet, write({"x": [1]}), layout=layout)
    with pytest.raises(CanopyError, match="'y' can't be used, for it holds string"):
        read(parquet, write({"x": [1], "y": ["2"]}), layout=layout)


def test_a_models_columns_are_taken_in_its_order(write):
    reading = read(parquet, write(COLUMNS), model_columns=["z", "x"])
    assert reading.points.tolist() == POINTS[:, [2, 0]].tolist()


def test_too_many_dimensions_are_refused(write, monkeypatch):
    monkeypatch.setattr(binary_rows, "MOST_DIMENSIONS", 2)
    with pytest.raises(CanopyError, match="from 1 to 2"):
        settle(parquet, write({"v": POINTS.tolist()}))


def test_a_cut_is_an_error(write):
    path = write(COLUMNS)
    data, layout = path.read_bytes(), settle(parquet, path)
    for length in range(1, len(data), 23):
        path.write_bytes(data[:length])
        with pytest.raises(CanopyError, match="damaged or truncated"):
            read(parquet, path, layout=layout)


@pytest.mark.parametrize("columns", [COLUMNS, {"v": POINTS.tolist()}], ids=["columns", "list"])
def test_damage_is_refused_or_read(write, columns):
    path = write({"id": IDS, **columns}, row_group_size=20, compression="none")
    check_damage_is_refused_or_read(parquet, path, 300)


@pytest.mark.parametrize("column", [[1.5, None], [[1.5], None]])
def test_reading_does_not_import_pandas(write, column):
    script = (
        "import sys, pathlib; from canopy.formats import parquet;"
        "from tests.formats.binary_files import read;"
        "read(parquet, pathlib.Path(sys.argv[1])); sys.exit('pandas' in sys.modules)"
    )
    path = write({"id": [1, None], "x": column})
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 0
