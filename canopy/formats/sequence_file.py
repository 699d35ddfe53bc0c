"""Hadoop's SequenceFile: keys and values, with sync markers at which a split can begin."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO, NamedTuple

import numpy as np

from canopy.errors import CanopyError
from canopy.formats.binary_rows import BLOCK_BYTES
from canopy.formats.blocks import Split
from canopy.formats.sequence_file_codecs import CODECS, check_length, decompress
from canopy.formats.sequence_file_fields import (
    Damaged,
    Field,
    Reader,
    contents,
    joined,
    numbers_field,
    starts_of,
)
from canopy.points import Ints

MAGIC = b"SEQ\x06"
TEXT = "org.apache.hadoop.io.Text"
INT = "org.apache.hadoop.io.IntWritable"
LONG = "org.apache.hadoop.io.LongWritable"

_ESCAPE = b"\xff" * 4  # in the place of a record's length, it announces the sync bytes
_LONGEST_HEADER = 1 << 20
_MOST_BLOCK_RECORDS = 1 << 22
_SYNC_INTERVAL = 100 << 10
# Hadoop draws these at random. Fixed ones make our files repeatable.
_OUR_SYNC = bytes.fromhex("9c3e71d5a8420fb6e91d57c3648ab02f")
_RECORD_LENGTH = struct.Struct(">i")
_RUN_WORTH_TESTING = 16
_CUT_SHORT = "it ends in the middle of a record"


class Records(NamedTuple):
    keys: Reader
    values: Reader


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except Damaged as damage:
        raise CanopyError(f"{name} is a damaged or truncated SequenceFile: {damage}") from None


class SequenceFile:
    """Reads the header at once. Only a split that starts after it needs a seekable stream."""

    def __init__(self, stream: BinaryIO, name: str, value_class: str) -> None:
        self._stream = stream
        if stream.read(len(MAGIC)) != MAGIC:
            raise CanopyError(f"{name} is not a SequenceFile of version 6")
        self._position = len(MAGIC)
        self.key_class, found_class = self._text(), self._text()
        compressed, self._in_blocks = self._read(2)
        self._codec = self._text() if compressed else None
        for _ in range(2 * int.from_bytes(self._read(4))):  # metadata
            self._text()
        self._marker = _ESCAPE + self._read(16)
        if found_class != value_class:
            raise CanopyError(f"{name} holds {found_class[:100]!r}, not {value_class}")
        if self._codec is not None and self._codec not in CODECS:
            raise CanopyError(f"{name} is compressed with {self._codec[:100]!r}, which is unknown")
        if self._in_blocks and not compressed:
            raise Damaged("its header announces blocks but no codec")

    def records(self, split: Split | None = None) -> Iterator[Records]:
        """The records that follow each sync marker in the split. The header counts as one at 0."""
        end = float("inf") if split is None else split.start + split.length
        if split is not None and split.start > 0 and not self._seek_marker(split.start, end):
            return
        if end == 0:
            return
        if self._in_blocks:
            yield from self._blocks(end)
        elif self._codec is None:
            yield from self._plain(end)
        else:
            for records in self._plain(end):
                yield from _decompressed(records, self._codec)

    def _read(self, length: int) -> bytes:
        check_length(length)
        data = self._stream.read(length)
        if len(data) < length:
            raise Damaged(_CUT_SHORT)
        self._position += length
        return data

    def _text(self) -> str:
        length = _vint(self._read)
        if self._position + length > _LONGEST_HEADER:
            raise Damaged(f"its header is longer than the limit of {_LONGEST_HEADER:,} bytes")
        return self._read(length).decode(errors="replace")

    def _buffer(self) -> bytes:
        return decompress(str(self._codec), self._read(_vint(self._read)))

    def _seek_marker(self, start: int, end: float) -> bool:
        for position in range(max(start, self._position), int(end), _SYNC_INTERVAL):
            self._stream.seek(position)
            found = self._stream.read(_SYNC_INTERVAL + len(self._marker)).find(self._marker)
            if found >= 0:
                self._position = self._stream.seek(position + found)
                return True
        return False

    def _check_marker(self, found: bytes) -> None:
        if found != self._marker:
            raise Damaged("a sync marker is wrong or cut short")

    def _blocks(self, end: float) -> Iterator[Records]:
        while marker := self._stream.read(len(self._marker)):
            self._check_marker(marker)
            if self._position >= end:
                return
            self._position += len(marker)
            count = _vint(self._read)
            if not 0 < count <= _MOST_BLOCK_RECORDS:
                raise Damaged(f"a block claims {count:,} records")
            keys = _cut(_vints(self._buffer(), count), self._buffer())
            yield Records(keys, _cut(_vints(self._buffer(), count), self._buffer()))

    def _plain(self, end: float) -> Iterator[Records]:
        data = b""
        while more := self._stream.read(BLOCK_BYTES):
            data += more
            starts, used, finished = self._find_records(data, end - self._position)
            if len(starts):
                heads = Reader(np.frombuffer(data, np.uint8), starts, starts + 8)
                length, key_length = heads.integer(">i4"), heads.integer(">u4")
                bodies = Reader(heads.data, heads.at, heads.at + length)
                yield Records(bodies.span(key_length), bodies)
            if finished:
                return
            data = data[used:]
            self._position += used
        if data:
            raise Damaged(_CUT_SHORT)

    def _find_records(self, data: bytes, end: float) -> tuple[Ints, int, bool]:
        """Where whole records start, the bytes they use, and whether a marker ended the split."""
        runs: list[Ints] = []
        starts: list[int] = []
        at = repeats = previous = 0
        size, length_at, finished = len(data), _RECORD_LENGTH.unpack_from, False
        while at + 8 <= size and not finished:
            (length,) = length_at(data, at)
            if length == -1:
                if at + len(self._marker) > size:
                    break
                self._check_marker(data[at : at + len(self._marker)])
                finished = at >= end
                at += len(self._marker)
            elif length < 0 or at + 8 + length > size:
                check_length(length)
                break
            elif length != previous or repeats < _RUN_WORTH_TESTING:
                repeats = repeats + 1 if length == previous else 0
                previous = length
                starts.append(at)
                at += 8 + length
            else:
                runs += [np.array(starts, np.intp), _run_of_equal_records(data, at, 8 + length)]
                at += len(runs[-1]) * (8 + length)
                starts, repeats = [], 0
        return np.concatenate([*runs, np.array(starts, np.intp)]), at, finished


def _run_of_equal_records(data: bytes, at: int, step: int) -> Ints:
    """Dense vectors mostly make records of one length, which can be found without a loop."""
    most = min(len(data) - at, _SYNC_INTERVAL + step) // step
    lengths = np.ndarray(most, ">i4", data, at, (step,))
    count = int((lengths != step - 8).argmax()) or most
    return np.arange(at, at + count * step, step)


def _vint(read: Callable[[int], bytes]) -> int:
    first = int.from_bytes(read(1))
    if first < 0x80:
        return first
    if not 1 <= 0x90 - first <= 4:
        raise Damaged("a length is out of range")
    return int.from_bytes(read(0x90 - first))


def _vints(data: bytes, count: int) -> Ints:
    width, spare = divmod(len(data), count)
    if not 1 <= width <= 5:
        raise Damaged("a block has the wrong number of records")
    stored = np.frombuffer(data, np.uint8)
    firsts = stored[::width]
    if not spare and (firsts < 0x80 if width == 1 else firsts == 0x91 - width).all():
        starts = np.arange(0, len(data), width)
        return Reader(stored, starts, starts + width).vint()
    stream = BytesIO(data)
    return np.array([_vint(stream.read) for _ in range(count)])


def _cut(lengths: Ints, data: bytes) -> Reader:
    starts = starts_of(lengths)
    if starts[-1] != len(data):
        raise Damaged("a block's lengths don't match its contents")
    return Reader(np.frombuffer(data, np.uint8), starts[:-1], starts[1:])


def _decompressed(records: Records, codec: str) -> Iterator[Records]:
    keys, stored = records
    data = stored.data.tobytes()
    values: list[bytes] = []
    size = 0
    spans = zip(stored.at.tolist(), stored.ends.tolist(), strict=True)
    for done, (start, end) in enumerate(spans, 1):
        values.append(decompress(codec, data[start:end]))
        size += len(values[-1])
        if size >= BLOCK_BYTES or done == len(keys):
            lengths = np.array([len(value) for value in values])
            yield Records(keys[done - len(values) : done], _cut(lengths, b"".join(values)))
            values, size = [], 0


class Writer:
    """Writes the header at once, and records uncompressed."""

    def __init__(self, stream: BinaryIO, key_class: str, value_class: str) -> None:
        self._stream = stream
        self._written = 0
        classes = b"".join(bytes([len(name)]) + name.encode() for name in (key_class, value_class))
        stream.write(MAGIC + classes + bytes(6) + _OUR_SYNC)  # no compression, no metadata

    def write(self, keys: Field, *value_fields: Field) -> None:
        key_lengths = contents(keys)[1]
        lengths = key_lengths + sum(contents(field)[1] for field in value_fields)
        heads = numbers_field(np.stack([lengths, key_lengths], axis=1), ">i4")
        data = contents(joined(heads, keys, *value_fields))[0]
        starts = starts_of(8 + lengths)
        # A marker follows each record that crosses a multiple of the interval.
        crossings = np.flatnonzero(np.diff((self._written + starts) // _SYNC_INTERVAL))
        *pieces, last = np.split(data, starts[crossings + 1])
        for piece in pieces:
            self._stream.write(piece.data)
            self._stream.write(_ESCAPE + _OUR_SYNC)
        self._stream.write(last.data)
        self._written += len(data)
