"""Read a split of text, be it a table or sparse rows, and say where any fault lies."""

import json
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import BinaryIO

from canopy.errors import CanopyError
from canopy.formats import lines
from canopy.formats.blocks import Block, Layout, Split
from canopy.formats.cells import join_quoted_lines
from canopy.formats.lines import Chunk, LineError
from canopy.formats.rows import RowReader
from canopy.formats.sparse_text import SparseReader
from canopy.formats.table import TableReader


def read_part(file: BinaryIO, split: Split, layout: Layout) -> Iterator[Block]:
    chunks = lines.chunks_of_split(file, split, layout.details["encoding"])
    return _read(chunks, split, layout, lambda n: f"line {lines.lines_before(file, split) + n}")


def read_stream(stream: BinaryIO, split: Split, layout: Layout) -> Iterator[Block]:
    within = f" of the split that starts at byte {split.start}" if split.start else ""
    chunks = lines.chunks_of(stream, layout.details["encoding"])
    return _read(chunks, split, layout, lambda n: f"line {n}{within}")


def _read(
    chunks: Iterator[Chunk], split: Split, layout: Layout, place: Callable[[int], str]
) -> Iterator[Block]:
    if split.start == 0:
        chunks = lines.without_first_lines(chunks, layout.details["skip_lines"])
    if layout.details["multiline"]:
        chunks = join_quoted_lines(chunks, layout.details["table"]["separator"])
    reader = _reader_for(json.dumps(vars(layout)))
    try:
        yield from reader.blocks(chunks, starts_file=split.start == 0)
    except LineError as error:
        raise CanopyError(f"{split.name}, {place(error.line)}: {error.reason}") from None


@lru_cache(maxsize=1)
def _reader_for(saved_layout: str) -> RowReader:
    """Made once for thousands of small files."""
    layout = Layout(**json.loads(saved_layout))
    return SparseReader(layout) if layout.sparse else TableReader(layout)
