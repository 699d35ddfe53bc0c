"""Hadoop's compression codecs, for reading."""

import bz2
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from canopy.formats.sequence_file_fields import Damaged, Reader

# Of a record, and of a block's keys or values, compressed or not. Hadoop's blocks hold 1 MB.
LONGEST_RECORD = 128 << 20

_LZ4_FRAME_START = bytes.fromhex("04224d18607073")
_LZ4_FRAME_END = bytes(4)


def check_length(length: int) -> None:
    if not 0 <= length <= LONGEST_RECORD:
        raise Damaged(f"a length of {length:,} bytes is outside the limit of {LONGEST_RECORD:,}")


def decompress(codec: str, data: bytes) -> bytes:
    pieces, length = [], 0
    try:
        for piece in CODECS[codec](data):
            length += len(piece)
            check_length(length)
            pieces.append(piece)
    except (OSError, zlib.error, pa.ArrowInvalid) as error:
        raise Damaged(f"compressed data can't be read ({error})") from None
    return b"".join(pieces)


def _whole_stream(decompressor: Any, data: bytes) -> Iterator[bytes]:
    yield decompressor.decompress(data, LONGEST_RECORD + 1)
    if not decompressor.eof or decompressor.unused_data:
        raise Damaged("compressed data has the wrong length")


def _arrow_stream(codec: str, data: bytes) -> Iterator[bytes]:
    stream = pa.CompressedInputStream(pa.BufferReader(data), codec)
    while piece := stream.read(1 << 16):
        yield piece


def _zlib_or_gzip(data: bytes) -> Iterator[bytes]:
    return _whole_stream(zlib.decompressobj(wbits=32 + zlib.MAX_WBITS), data)


def _snappy(chunk: bytes) -> bytes:
    length = chunk[0] if chunk else 0
    if length > 0x7F:
        head = Reader(np.frombuffer(chunk, np.uint8), np.array([0]), np.array([len(chunk)]))
        length = int(head.leb()[0])
    check_length(length)
    piece: bytes = pa.decompress(chunk, length, "snappy", asbytes=True)
    return piece


def _lz4(chunk: bytes) -> bytes:
    """A bare LZ4 chunk doesn't say how long its contents are. Inside a frame it needn't."""
    frame = _LZ4_FRAME_START + len(chunk).to_bytes(4, "little") + chunk + _LZ4_FRAME_END
    return b"".join(_arrow_stream("lz4", frame))


def _chunked(expand: Callable[[bytes], bytes], data: bytes) -> Iterator[bytes]:
    """Hadoop's framing, repeated: a plain length, then the chunks that make it up."""
    at = 0
    while at < len(data):
        missing = int.from_bytes(data[at : at + 4])
        at += 4
        while missing > 0 and at < len(data):
            start = at + 4
            at = start + int.from_bytes(data[at:start])
            piece = expand(data[start:at])
            missing -= len(piece)
            yield piece
        if missing or at > len(data):
            raise Damaged("compressed data has the wrong length")


CODECS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    f"org.apache.hadoop.io.compress.{name}Codec": pieces
    for name, pieces in {
        "Default": _zlib_or_gzip,
        "Deflate": _zlib_or_gzip,
        "Gzip": _zlib_or_gzip,
        "BZip2": lambda data: _whole_stream(bz2.BZ2Decompressor(), data),
        "Snappy": lambda data: _chunked(_snappy, data),
        "Lz4": lambda data: _chunked(_lz4, data),
        "ZStandard": lambda data: _arrow_stream("zstd", data),
    }.items()
}
