import bz2
import gzip
import tracemalloc
import zlib

import numpy as np
import pyarrow as pa
import pytest

from canopy.errors import CanopyError
from canopy.formats import mahout_vectors, sequence_file_codecs
from canopy.formats import sequence_file as container
from tests.formats.binary_files import (
    MAHOUT,
    SYNC,
    check_damage_is_refused_or_read,
    header,
    read,
    record,
    sequence_file,
    text,
    vector,
    vint,
)

RECORDED = sorted((MAHOUT / "files/vectors").iterdir())


def chunked(codec):
    """Hadoop's framing, with several chunks to a length as in its large blocks."""

    def compress(data):
        chunks = [
            pa.compress(data[i : i + 150], codec, asbytes=True) for i in range(0, len(data), 150)
        ]
        return len(data).to_bytes(4) + b"".join(len(c).to_bytes(4) + c for c in chunks)

    return compress


COMPRESSORS = {
    "Default": zlib.compress,
    "Deflate": zlib.compress,
    "Gzip": gzip.compress,
    "BZip2": bz2.compress,
    "Snappy": chunked("snappy"),
    "Lz4": chunked("lz4_raw"),
    "ZStandard": lambda data: pa.compress(data, "zstd", asbytes=True),
}
FORMS = [{}] + [
    {"codec": codec, "compress": compress, "blocks": blocks}
    for codec, compress in COMPRESSORS.items()
    for blocks in (False, True)
]
every_form = pytest.mark.parametrize(
    "form", FORMS, ids=lambda form: f"{form.get('codec')}{'-blocks' * form.get('blocks', 0)}"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "vectors.seq"


@every_form
def test_each_record_is_in_one_split_at_any_split_size(path, form):
    points = np.random.default_rng(0).normal(size=(30, 20))
    keys = [str(row) * (row * 3 + 1) for row in range(30)]
    path.write_bytes(sequence_file([vector(p) for p in points], keys=keys, **form))
    for split_size in None, 19, 333, 2000:
        reading = read(mahout_vectors, path, split_size)
        assert reading.points.tolist() == points.tolist()
        assert reading.ids == keys


@pytest.mark.parametrize("form", [FORMS[0], FORMS[2]], ids=["plain", "blocks"])
def test_a_split_may_start_at_any_byte(path, form):
    path.write_bytes(sequence_file([vector([row]) for row in range(9)], sync_every=2, **form))
    assert read(mahout_vectors, path, split_size=1).points[:, 0].tolist() == list(range(9))


@pytest.mark.parametrize("block_bytes", [5, 61, 1000, 10**6])
def test_records_and_markers_may_straddle_reads(path, monkeypatch, block_bytes):
    monkeypatch.setattr(container, "BLOCK_BYTES", block_bytes)
    path.write_bytes(sequence_file([vector([row]) for row in range(300)], sync_every=70))
    assert read(mahout_vectors, path, 2500).points[:, 0].tolist() == list(range(300))


@pytest.mark.parametrize("form", [FORMS[0], FORMS[1], FORMS[2]], ids=["plain", "records", "blocks"])
def test_a_cut_anywhere_inside_a_record_is_an_error(path, form):
    values = [vector([row, 1]) for row in range(4)]
    data = sequence_file(values, sync_every=2, **form)
    whole = {len(sequence_file(values[:count], sync_every=2, **form)) for count in range(1, 5)}
    if form.get("blocks"):
        whole = {len(sequence_file(values[:2], sync_every=2, **form))}
    else:
        whole.add(data.rindex(SYNC) + len(SYNC))
    for length in set(range(1, len(data))) - whole:
        path.write_bytes(data[:length])
        with pytest.raises(CanopyError, match=r"vectors\.seq (is a damaged|is not a|has no rows)"):
            read(mahout_vectors, path, split_size=200)


@pytest.mark.parametrize("recorded", RECORDED, ids=lambda path: path.stem)
def test_damage_to_mahouts_files_is_refused_or_read(path, recorded):
    path.write_bytes(recorded.read_bytes())
    check_damage_is_refused_or_read(mahout_vectors, path, 60)


def test_a_damaged_marker_loses_no_records_silently(path):
    data = sequence_file([vector([row]) for row in range(50)])
    at = data.rindex(SYNC)
    path.write_bytes(data[:at] + b"?" + data[at + 1 :])
    with pytest.raises(CanopyError, match="sync marker"):
        read(mahout_vectors, path, split_size=100)


BLOCK = header(codec="Default", blocks=True) + b"\xff" * 4 + SYNC
HUGE = 2**31 - 1


@pytest.mark.parametrize(
    "data",
    [
        b"SEQ\6" + vint(HUGE),
        header() + HUGE.to_bytes(4) + bytes(100),
        header() + record(text("a"), vector([1.0], size=HUGE)),
        header() + record(text("a"), b"\2\5\xff\xff\xff\xff\7"),
        header(codec="Snappy") + record(text("a"), b"\0\0\0\1\0\0\0\5\xff\xff\xff\xff\7"),
        BLOCK + vint(HUGE),
        BLOCK + vint(1) + vint(HUGE),
    ],
    ids=["class", "record", "dense", "sparse", "snappy", "count", "buffer"],
)
def test_a_huge_declared_length_is_refused_in_little_memory(path, data):
    path.write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(CanopyError, match="damaged"):
            read(mahout_vectors, path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("codec", COMPRESSORS)
def test_decompression_stops_at_the_limit(path, monkeypatch, codec):
    monkeypatch.setattr(sequence_file_codecs, "LONGEST_RECORD", 10_000)
    path.write_bytes(sequence_file([vector([0] * 2000)], codec=codec, compress=COMPRESSORS[codec]))
    with pytest.raises(CanopyError, match="limit of 10,000"):
        read(mahout_vectors, path)


def test_an_unknown_codec_is_named(path):
    path.write_bytes(header(codec="Lzo"))
    with pytest.raises(CanopyError, match="LzoCodec"):
        read(mahout_vectors, path)


def test_other_values_than_vectors_are_named():
    with pytest.raises(CanopyError, match=r"holds .*ClusterWritable', not .*VectorWritable"):
        read(mahout_vectors, MAHOUT / "files/blobs-canopy/clusters-0-final/part-r-00000")
