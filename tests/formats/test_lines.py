import bz2
import gzip
import io
import random

import pytest

from canopy.errors import CanopyError, UsageError
from canopy.formats import lines, reading
from canopy.formats.blocks import InputFile
from canopy.formats.options import InputOptions
from tests.formats.text_files import hadoop_lines, read, read_every_way, settle, splits, write


@pytest.mark.parametrize("seed", range(30))
def test_splits_have_hadoops_lines(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(lines, "CHUNK_BYTES", rng.choice([1, 2, 5, 1000]))
    data = b"".join(rng.choices([b"a", b"bcd", b"\n", b"\r", b"\r\n"], k=40))
    [path] = write(tmp_path, data)
    for size in (1, 2, 3, 11, None):
        before = 0
        for split in splits(path, size):
            chunks = list(lines.chunks_of_split(io.BytesIO(data), split, "utf-8"))
            text = b"".join(chunk.text for chunk in chunks)
            assert text == hadoop_lines(data, split)
            assert not text or lines.lines_before(io.BytesIO(data), split) == before
            before += text.count(b"\n")
        assert before == len(data.splitlines())


def test_a_line_that_starts_on_a_boundary_belongs_to_the_earlier_split(tmp_path):
    [path] = write(tmp_path, "1\n2\n3\n")
    layout = settle([path])
    found = [
        [block.points.tolist() for block in reading.read_split(str(path), split, layout)]
        for split in splits(path, 2)
    ]
    assert found == [[[[1], [2]]], [[[3]]], []]


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".GZ", gzip), (".bz2", bz2)])
def test_compressed_members_are_all_read_and_none_may_be_cut_short(tmp_path, suffix, module):
    data = module.compress(b"x y\n1 2\n3") + module.compress(b" 4\n")
    paths = write(tmp_path, b"", module.compress(b""), data, suffix=suffix)
    assert read_every_way(paths).rows == [[1, 2], [3, 4]]
    layout = settle(paths)
    for length in set(range(1, len(data))) - {len(module.compress(b"x y\n1 2\n3"))}:
        with pytest.raises(CanopyError, match=f"part-0{suffix} is cut short or damaged"):
            read(write(tmp_path, data[:length], suffix=suffix), layout)
    with pytest.raises(CanopyError, match="damaged"):
        read(write(tmp_path, data[:-12] + b"\xff" + data[-11:], suffix=suffix), layout)


@pytest.mark.parametrize(
    ("name", "content", "options", "splittable", "streamable"),
    [
        ("a.txt", "1 2\n", {}, True, True),
        ("a.txt", "1 2\n", {"encoding": "cp1252"}, True, True),
        ("a.gz", "1 2\n", {}, False, True),
        ("a.GZ", "1 2\n", {}, False, False),
        ("a.bz2", "1 2\n", {}, False, False),
        ("a.txt", "1 2\n".encode("utf-16"), {"encoding": "utf-16"}, False, False),
        ("a.gz", '1,"a\nb"\n', {}, False, False),
        ("a.txt", "1\n2\n3 4\n", {"skip_lines": 2}, False, False),
    ],
)
def test_what_can_be_split_and_streamed(tmp_path, name, content, options, splittable, streamable):
    layout = settle(write(tmp_path, content), **options)
    assert reading.splittable(name, layout) == splittable
    assert reading.streamable(name, layout) == streamable


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32"])
def test_encodings(tmp_path, encoding):
    paths = write(tmp_path, "id,größe\r\né,1\r\nü,2".encode(encoding))
    assert settle(paths, encoding=encoding).columns == ["größe"]
    assert read_every_way(paths, encoding=encoding) == ([[1], [2]], ["é", "ü"], 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x\na,1\né,2\n".encode("cp1252"), "part-0, line 3: .*--encoding"),
        ("1,2\n".encode("utf-16"), "UTF-16 needs --encoding utf-16"),
        (gzip.compress(b"1,2\n"), "must be named .gz"),
        ("", "no rows"),
        ("\n \n# a comment\n", "no rows"),
        ("x,y\n", "no rows"),
    ],
)
def test_what_is_not_rows_of_text(tmp_path, content, message):
    with pytest.raises(CanopyError, match=message):
        settle(write(tmp_path, content))


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "x"},
        {"encoding": "hex"},
        {"separator": "."},
        {"decimal": "x"},
        {"skip_lines": -1},
    ],
)
def test_options_that_make_no_sense(options):
    with pytest.raises(UsageError):
        InputOptions(**options)


def test_errors_give_the_place(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 50)
    paths = write(tmp_path, "x y\r\n" + "1 2\r\n\r" * 50 + "3 oops\n1 2\n")
    layout = settle(paths)
    for split_size in (None, 1, 64):
        with pytest.raises(CanopyError, match=r"part-0, line 102: in column 2 \('y'\), 'oops'"):
            read(paths, layout, split_size)
    with pytest.raises(CanopyError, match="part-0, line 102: "):
        read(paths, layout, streamed=True)
    with pytest.raises(CanopyError, match="part-0, line 2 of the split that starts at byte 300: "):
        read(paths, layout, 300, streamed=True)


class Endless(io.RawIOBase):
    """Can't seek, as a file on HDFS can't."""

    def __init__(self, pattern):
        self.pattern, self.given = pattern, 0

    def read(self, size):
        start = self.given % len(self.pattern)
        self.given += size
        return (self.pattern * (size // len(self.pattern) + 2))[start : start + size]


def test_the_layout_costs_only_the_head_of_one_file():
    stream = Endless(b"1.5 2\n")
    files = [InputFile("a", 10**12, lambda: stream), InputFile("b", 10**12, pytest.fail)]
    assert reading.settle_layout(files, InputOptions()).dimensions == 2
    assert stream.given < 2 << 20


def test_an_endless_line_is_refused_early():
    stream = Endless(b"1 ")
    with pytest.raises(CanopyError, match="a, line 1: the line is longer than 16 MiB"):
        reading.settle_layout([InputFile("a", 10**12, lambda: stream)], InputOptions())
    assert stream.given < 18 << 20


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("magic", "kind"),
    [(b"PAR1\x15\x04", "Parquet"), (b"\x93NUMPY\x01", "a .npy file"), (b"SEQ\x06", "a Sequence")],
)
def test_a_file_of_another_format_is_refused(tmp_path, magic, kind, streamed):
    paths = write(tmp_path, "1 2\n" * 10, magic + bytes(20))
    with pytest.raises(CanopyError, match=f"part-1 is {kind}.* starts with text"):
        read(paths, settle(paths, skip_bad_rows=True), streamed=streamed)


@pytest.mark.parametrize("heading", ["PAR1", "SEQ"])
def test_a_heading_is_not_taken_for_magic_bytes(tmp_path, heading):
    assert read_every_way(write(tmp_path, f"{heading}\tx\n1\t2\n")).rows == [[1, 2]]
