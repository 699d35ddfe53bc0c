import numpy as np
import pyarrow as pa
import pytest

from canopy.errors import CanopyError
from canopy.formats import mahout_vectors
from canopy.formats.mahout_vectors import VectorWriter
from canopy.points import SPARSE_WIDTH, sparse_rows
from tests.formats.binary_files import MAHOUT, header, read, record, sequence_file, text, vector

VECTORS = MAHOUT / "files/vectors"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "vectors.seq"


def as_dicts(points):
    assert points.has_canonical_format
    assert points.shape[1] == SPARSE_WIDTH
    spans = zip(points.indptr[:-1], points.indptr[1:], strict=True)
    return [dict(zip(points.indices[a:b], points.data[a:b], strict=True)) for a, b in spans]


def random_sparse_rows(rng, count):
    rows = []
    for _ in range(count):
        indices = rng.integers(rng.choice([200, 10**5, SPARSE_WIDTH]), size=rng.choice([0, 3, 40]))
        rows.append({int(index): float(np.float32(rng.normal())) for index in indices})
    return rows


@pytest.mark.parametrize("recorded", sorted(VECTORS.glob("blobs*")), ids=lambda path: path.stem)
@pytest.mark.parametrize("split_size", [None, 500])
def test_mahouts_dense_files(recorded, split_size):
    expected = np.vstack([np.loadtxt(path) for path in sorted(MAHOUT.glob("inputs/blobs-*"))])
    if "float32" in recorded.name:
        expected = expected.astype(np.float32)
    reading = read(mahout_vectors, recorded, split_size)
    assert reading.points.tolist() == expected.tolist()
    assert reading.ids == [str(row) for row in range(len(expected))]
    assert (reading.layout.sparse, reading.layout.dimensions) == (False, 4)


@pytest.mark.parametrize("recorded", sorted(VECTORS.glob("sparse*")), ids=lambda path: path.stem)
def test_mahouts_sparse_files(recorded):
    texts = [path.read_text() for path in sorted(MAHOUT.glob("inputs/sparse-*"))]
    rows = [line.split() for line in "".join(texts).splitlines()]
    reading = read(mahout_vectors, recorded, split_size=3000)
    assert as_dicts(reading.points) == [
        {int(index): float(value) for index, value in (entry.split(":") for entry in row[1:])}
        for row in rows
    ]
    assert reading.ids == [row[0] for row in rows]
    assert (reading.layout.sparse, reading.layout.dimensions) == (True, 300)


@pytest.mark.parametrize("count", [1, 30, 500])
def test_sparse_vectors_of_every_kind_in_one_file(path, count):
    rng = np.random.default_rng(count)
    rows = random_sparse_rows(rng, count)
    kinds = rng.integers(2, size=(count, 3)).tolist()
    values = [
        vector(row, SPARSE_WIDTH, sequential=a, float32=b, name=b"name" if c else None)
        for row, (a, b, c) in zip(rows, kinds, strict=True)
    ]
    path.write_bytes(sequence_file(values))
    reading = read(mahout_vectors, path)
    assert as_dicts(reading.points) == rows
    assert reading.ids == ["name" if kind[2] else str(row) for row, kind in enumerate(kinds)]


def test_the_first_vector_decides_between_dense_and_sparse(path):
    values = [vector([1, 0, 2]), vector({2: 5, 0: 0}, 3), vector([0, 3, 0], float32=True)]
    path.write_bytes(sequence_file(values))
    assert read(mahout_vectors, path).points.tolist() == [[1, 0, 2], [0, 0, 5], [0, 3, 0]]
    path.write_bytes(sequence_file(values[1:] + values[:1]))
    assert as_dicts(read(mahout_vectors, path).points) == [{2: 5}, {1: 3}, {0: 1, 2: 2}]


def test_names_are_in_javas_variety_of_utf8(path):
    names = ["é".encode(), b"a\xc0\x80", b"\xed\xa0\xbd\xed\xb8\x80", b""]
    path.write_bytes(sequence_file([vector([1], name=name) for name in names]))
    assert read(mahout_vectors, path).ids == ["é", "a\0", "😀", ""]


def test_other_keys_give_no_ids(path):
    path.write_bytes(header("NullWritable") + record(b"", vector([1, 2])))
    reading = read(mahout_vectors, path)
    assert not reading.layout.has_ids
    assert reading.points.tolist() == [[1, 2]]


@pytest.mark.parametrize("make", [vector, lambda row: vector(dict(enumerate(row)), len(row))])
@pytest.mark.parametrize(
    ("bad", "fault"), [([1, np.inf], "infinite"), ([-1e101, 1], "beyond"), ([1], "length is not 2")]
)
def test_missing_and_malformed_rows(path, make, bad, fault):
    rows = [[1, 2]] * 40 + [[np.nan, 1], bad, [3, 4]]
    path.write_bytes(sequence_file([make(row) for row in rows]))
    with pytest.raises(CanopyError, match=f"vectors.seq, row 42: .*{fault}"):
        read(mahout_vectors, path, split_size=300)
    reading = read(mahout_vectors, path, skip_bad_rows=True)
    assert reading.usable == [True] * 40 + [False, False, True]
    assert reading.malformed == 1
    assert reading.points.sum() == 40 * 3 + 7


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        (vector({5: 1}, 5), "beyond its size"),
        (b"\0\5\2" + 2 * (b"\1" + b"\x3f" * 8), "repeats an index"),
        (vector([1]) + b"\0", "longer than its contents"),
        (b"\x13\0", "unknown flags"),
        (vector([1], name=b"\xff"), "not UTF-8"),
        (vector([]), "0 values"),
    ],
)
def test_an_impossible_vector_is_an_error(path, value, fault):
    path.write_bytes(header() + record(text("a"), value))
    with pytest.raises(CanopyError, match=fault):
        read(mahout_vectors, path, skip_bad_rows=True)


def test_columns_cannot_be_chosen():
    with pytest.raises(CanopyError, match="no columns"):
        read(mahout_vectors, VECTORS / "blobs.seq", columns="1")


def write(path, points, size, keys):
    with path.open("wb") as stream:
        writer = VectorWriter(stream, size)
        for part in slice(0, 10), slice(10, 10), slice(10, None):
            writer.write(points[part], pa.array(keys)[part])


def test_we_write_the_bytes_that_mahout_wrote(path):
    recorded = read(mahout_vectors, VECTORS / "blobs.seq")
    write(path, recorded.points, 4, recorded.ids)
    ours, theirs = path.read_bytes(), (VECTORS / "blobs.seq").read_bytes()
    sync = theirs.index(b"VectorWritable") + 20
    assert ours[:sync] + ours[sync + 16 :] == theirs[:sync] + theirs[sync + 16 :]


@pytest.mark.parametrize("dimensions", [1, 127, 128, 300])
def test_dense_round_trip(path, dimensions):
    points = np.random.default_rng(dimensions).normal(size=(400, dimensions))
    keys = ["é😀\0", "", "a" * 127, "a" * 128, "a" * 256, "a" * 70_000, *map(str, range(394))]
    write(path, points, dimensions, keys)
    reading = read(mahout_vectors, path, split_size=50_000)
    assert np.array_equal(reading.points, points)
    assert reading.ids == keys


def test_sparse_round_trip_in_several_splits(path):
    rows = random_sparse_rows(np.random.default_rng(0), 2000)
    entries = [entry for row in rows for entry in sorted(row.items())]
    indices, values = zip(*entries, strict=True)
    points = sparse_rows(values, indices, np.cumsum([0, *map(len, rows)]))
    write(path, points, SPARSE_WIDTH, ["key"] * len(rows))
    data = path.read_bytes()
    assert data.count(data[data.index(b"VectorWritable") + 20 :][:16]) > 2
    assert as_dicts(read(mahout_vectors, path, split_size=70_000).points) == rows
    with pytest.raises(CanopyError, match="doesn't fit in a vector of size 100"):
        write(path, points, 100, ["key"] * len(rows))
