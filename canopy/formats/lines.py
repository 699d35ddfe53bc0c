"""Stored bytes to chunks of whole lines, cut into splits exactly as Hadoop cuts them."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np

from canopy.errors import CanopyError
from canopy.formats.blocks import Split
from canopy.points import slices

CHUNK_BYTES = 2 << 20
LONGEST_LINE = 16 << 20
LF, CR = 10, 13
_LINE_END = re.compile(rb"\r\n?|\n")


class Chunk(NamedTuple):
    text: bytes  # whole lines in UTF-8, each ended by LF
    line: int  # of the first of them, counted from 1 within the split


class LineError(Exception):
    """A fault at a line of a split. Whoever knows where the split lies words the message."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(line, reason)
        self.line = line
        self.reason = reason


def is_compressed(name: str) -> bool:
    return name.lower().endswith((".gz", ".bz2"))


def is_ascii_compatible(encoding: str) -> bool:
    """Whether line ends can be found without decoding."""
    return b"0\r\n".decode(encoding, "replace") == "0\r\n"


def count_lines(text: bytes) -> int:
    """Several times as fast as `bytes.count`, in steps that stay in the processor's cache."""
    codes = np.frombuffer(text, np.uint8)
    return int(sum(np.count_nonzero(codes[part] == LF) for part in slices(len(codes), 1 << 16)))


@contextmanager
def decompressed(stored: BinaryIO, name: str) -> Iterator[BinaryIO]:
    if not is_compressed(name):
        yield stored
        return
    # Not Python's bz2, which takes a damaged second stream for the end of the file.
    import pyarrow as pa

    codec = "gzip" if name.lower().endswith(".gz") else "bz2"
    try:
        with pa.CompressedInputStream(pa.PythonFile(stored, "r"), codec) as stream:
            yield stream
    except OSError as error:
        raise CanopyError(f"{name} is cut short or damaged: {error}") from None


def chunks_of(stream: BinaryIO, encoding: str, size: int | None = None) -> Iterator[Chunk]:
    """The lines in the rest of a stream, about `size` bytes at a time."""
    size = size or CHUNK_BYTES
    if is_ascii_compatible(encoding):
        return _numbered(iter(lambda: stream.read(size), b""), encoding)
    return _numbered(_transcoded(stream, encoding, size), "utf-8")


def chunks_of_split(file: BinaryIO, split: Split, encoding: str) -> Iterator[Chunk]:
    """The lines that start after the split's first byte, up to and on the byte after its last."""
    first, end = _first_byte(file, split), _next_line_start(file, split.start + split.length)
    return _numbered(_read_range(file, first, end), encoding)


def lines_before(file: BinaryIO, split: Split) -> int:
    pieces = _read_range(file, 0, _first_byte(file, split))
    newlines = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("latin-1")(), True)
    count = sum(newlines.decode(piece).count("\n") for piece in pieces)
    return count + newlines.decode(b"", final=True).count("\n")


def without_first_lines(chunks: Iterable[Chunk], count: int) -> Iterator[Chunk]:
    for text, line in chunks:
        if line > count:
            yield Chunk(text, line)
        elif rest := text.split(b"\n", min(count + 1 - line, len(text)))[-1]:
            yield Chunk(rest, count + 1)


def _first_byte(file: BinaryIO, split: Split) -> int:
    return _next_line_start(file, split.start) if split.start else 0


def _next_line_start(file: BinaryIO, position: int) -> int:
    file.seek(position)
    while piece := file.read(1 << 14):
        if found := _LINE_END.search(piece):
            halved = found.end() == len(piece) and found[0] == b"\r" and file.read(1) == b"\n"
            return position + found.end() + halved
        position += len(piece)
    return position


def _read_range(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    file.seek(start)
    while start < end and (piece := file.read(min(CHUNK_BYTES, end - start))):
        start += len(piece)
        yield piece


def _transcoded(stream: BinaryIO, encoding: str, size: int) -> Iterator[bytes]:
    for text in codecs.iterdecode(iter(lambda: stream.read(size), b""), encoding):
        yield text.encode("utf-8", "surrogatepass")


def _numbered(pieces: Iterable[bytes], encoding: str) -> Iterator[Chunk]:
    line = 1
    try:
        for stored in _whole_lines(pieces):
            text = _in_utf8(_ended_by_lf(stored), encoding)
            yield Chunk(text, line)
            line += count_lines(text)
    except OverflowError:
        raise LineError(line, f"the line is longer than {LONGEST_LINE >> 20} MiB") from None
    except UnicodeError as error:
        reason = f"the text from here on is not in the encoding given by --encoding ({error})"
        raise LineError(line, reason) from None


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        if rest.endswith(b"\r") and not piece.startswith(b"\n"):
            yield rest
            rest = b""
        if len(rest) + len(piece) > LONGEST_LINE:
            found = _LINE_END.search(piece)
            if (
                len(rest.removesuffix(b"\r")) + (found.start() if found else len(piece))
                > LONGEST_LINE
            ):
                raise OverflowError
        # A CR at the very end may be half of a CRLF, so it waits for the next piece.
        cut = piece.rfind(b"\n") + 1
        cut = max(cut, piece.rfind(b"\r", cut, -1) + 1)
        if cut:
            yield b"".join((rest, memoryview(piece)[:cut])) if rest else piece[:cut]
            rest = b""
        rest += piece[cut:]
    if rest:
        yield rest + b"\n"


def _ended_by_lf(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    codes = np.frombuffer(text, np.uint8)
    if codes[-1] == LF and (codes[np.flatnonzero(codes == CR) + 1] == LF).all():
        return text.replace(b"\r", b"")  # far faster than a search for two bytes
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _in_utf8(text: bytes, encoding: str) -> bytes:
    """Bytes that don't decode stay invalid, for the parser to report with their line."""
    if text.isascii():
        return text
    # Files joined with `cat` bring their byte-order marks along.
    text = text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return text
    return text.decode(encoding, "surrogateescape").encode("utf-8", "surrogatepass")
