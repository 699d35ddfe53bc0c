"""The one door to every input format. A format's module is imported only when it is needed."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any, BinaryIO

from canopy.errors import CanopyError
from canopy.formats.binary_rows import NoRows
from canopy.formats.blocks import Block, InputFile, Layout, Split
from canopy.formats.lines import decompressed, is_compressed
from canopy.formats.options import InputOptions

_MODULES = {"parquet": "parquet", "npy": "npy", "mahout": "mahout_vectors", "text": "text"}
_KINDS = {"parquet": "Parquet", "npy": "a .npy file", "mahout": "a SequenceFile", "text": "text"}
# A heading may start with PAR1 or SEQ too, but no control character follows it.
_MAGIC = re.compile(
    rb"(?P<parquet>PAR1(?![ -~\t\r\n]))|(?P<npy>\x93NUMPY)|(?P<mahout>SEQ[\x00-\x08])"
)
_MAGIC_BYTES = 8


def settle_layout(
    files: Sequence[InputFile], options: InputOptions, model_columns: list[str] | None = None
) -> Layout:
    """Decide how to read the input, from the start of its first file or first few."""
    head = None
    for file in files:
        if not file.size:
            continue
        with file.open() as stored, decompressed(stored, file.name) as stream:
            magic = stream.read(_MAGIC_BYTES)
            kind = _kind_of(magic)
            if kind == "text":
                head = head or import_module("canopy.formats.text_head").Head(options)
                head.add(file.name, io.BufferedReader(_Rewound(magic, stream)))
                if head.is_enough():
                    break
                continue
        if head is not None and head.sample:
            raise _other_kind(file.name, kind, "text")
        if is_compressed(file.name):
            raise CanopyError(f"{file.name} is {_KINDS[kind]}, compressed: unpack it first")
        with suppress(NoRows):  # Hadoop and Spark leave parts that hold only a header
            binary: Layout = _module(kind).settle_layout(file, options, model_columns)
            return binary
    layout: Layout | None = head and head.settle(model_columns)
    if layout is None:
        where = files[0].name if len(files) == 1 else "the input"
        raise CanopyError(f"{where} is empty: it has no rows of numbers")
    return layout


def read_split(path: str, split: Split, layout: Layout) -> Iterator[Block]:
    """The rows of a split of the file at `path`, on this machine."""
    if not split.file_size:
        return
    expected = _kind_of_layout(layout)
    with open(path, "rb") as file:
        if (kind := _kind_of(file.read(_MAGIC_BYTES))) != expected:
            raise _other_kind(split.name, kind, expected)
        file.seek(0)
        if expected != "text":
            yield from _module(expected).read_split(path, split, layout)
        elif splittable(split.name, layout):
            yield from _module("text").read_part(file, split, layout)
        elif split.start == 0:
            with decompressed(file, split.name) as stream:
                yield from read_lines(stream, split, layout)


def read_lines(stream: BinaryIO, split: Split, layout: Layout) -> Iterator[Block]:
    """The rows of a split whose lines Hadoop Streaming hands over, already decompressed."""
    if split.start == 0:
        magic = stream.read(_MAGIC_BYTES)
        if (kind := _kind_of(magic)) != "text":
            raise _other_kind(split.name, kind, "text")
        stream = io.BufferedReader(_Rewound(magic, stream))
    yield from _module("text").read_stream(stream, split, layout)


def splittable(name: str, layout: Layout) -> bool:
    """Whether the file may be shared among several tasks."""
    if _kind_of_layout(layout) != "text":
        return True
    return not is_compressed(name) and not layout.details["whole_files"]


def streamable(name: str, layout: Layout) -> bool:
    """Whether Hadoop's TextInputFormat gives a task the lines that `read_split` would read."""
    # Hadoop would cut a .bz2 at its own blocks, and knows suffixes only in lower case.
    return _kind_of_layout(layout) == "text" and splittable(name.removesuffix(".gz"), layout)


def _module(kind: str) -> ModuleType:
    return import_module(f"canopy.formats.{_MODULES[kind]}")


def _kind_of(magic: bytes) -> str:
    found = _MAGIC.match(magic)
    return (found and found.lastgroup) or "text"


def _kind_of_layout(layout: Layout) -> str:
    return "text" if layout.format in ("table", "sparse") else layout.format


def _other_kind(name: str, kind: str, expected: str) -> CanopyError:
    return CanopyError(
        f"{name} is {_KINDS[kind]}, but the input starts with {_KINDS[expected]}; "
        "all files must be of one format"
    )


class _Rewound(io.RawIOBase):
    """A stream that can't seek, with the bytes already taken from it put back."""

    def __init__(self, taken: bytes, stream: BinaryIO) -> None:
        self._taken, self._stream = io.BytesIO(taken), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._taken.read(len(buffer)) or self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
