"""Text input, be it a table or sparse rows: settling its layout, and reading it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

from canopy.errors import CanopyError
from canopy.formats import lines, sparse_text
from canopy.formats.blocks import Block, InputFile, Layout, Split
from canopy.formats.cells import Malformed, decoded, join_quoted_lines
from canopy.formats.dialect import Line
from canopy.formats.lines import Chunk, LineError
from canopy.formats.options import SEPARATORS, InputOptions
from canopy.formats.table import TableReader
from canopy.formats.table_layout import settle_table, without_comments

HEAD_BYTES = 1 << 20  # read from a file to settle the layout
# The sample is the first lines of that, which are judged cell by cell.
_SAMPLE_LINES, _SAMPLE_BYTES, _FEWEST_LINES = 200, 64 << 10, 8
_FILES_SAMPLED = 4
_NUMBER = re.compile(r"(?<![^\W_])\d")


class Head:
    """The first lines of the input: those of its first file, or of more if that has very few."""

    def __init__(self, options: InputOptions) -> None:
        self.options = options
        self.lines: list[Line] = []
        self.files: list[tuple[int, str]] = []  # lines are numbered on from file to file
        self.multiline = options.multiline_cells

    def add(self, name: str, stream: BinaryIO) -> None:
        before = self.lines[-1].number if self.lines else 0
        self.files.append((before, name))
        seen = {line.text for line in self.lines if not _NUMBER.search(line.text)}
        try:
            for number, text in self._read(stream):
                if text not in seen:
                    self.lines.append(Line(before + number, text))
        except LineError as error:
            raise CanopyError(f"{name}, line {error.line}: {error.reason}") from None

    def _read(self, stream: BinaryIO) -> Iterator[Line]:
        chunks = lines.chunks_of(stream, self.options.encoding, HEAD_BYTES // 4)
        head = _first_chunks(lines.without_first_lines(chunks, self.options.skip_lines))
        separators = self.options.separator_character or "".join(SEPARATORS.values()).strip(" ")
        joined = _joined_if_multiline(head, separators)
        self.multiline |= joined is not None
        for text, number in joined or head:
            for line in text.split(b"\n")[:-1]:
                if b"\0" in line and not self.lines:
                    raise LineError(
                        number,
                        "this is not text, Parquet, .npy or a SequenceFile; compressed text must be "
                        "named .gz or .bz2, and UTF-16 needs --encoding utf-16",
                    )
                if line.strip(b" \t,;|"):
                    try:
                        yield Line(number, decoded(line))
                    except Malformed as error:
                        if not self.lines and not line.startswith(b"# "):
                            raise LineError(number, str(error)) from None
                        yield Line(number, line.decode(errors="replace"))
                number += 1 + line.count(b"\r")

    def is_enough(self) -> bool:
        rows = sum(bool(_NUMBER.search(line.text)) for line in self._sample())
        if len(self.files) >= _FILES_SAMPLED and rows:
            return True
        return len(without_comments(self._sample())) >= _FEWEST_LINES

    def _sample(self) -> list[Line]:
        count = size = 0
        for place, line in enumerate(self.lines):
            if count >= _SAMPLE_LINES or (count >= _FEWEST_LINES and size >= _SAMPLE_BYTES):
                return self.lines[:place]
            if not line.text.startswith("# "):
                count, size = count + 1, size + len(line.text)
        return self.lines

    def settle(self, model_columns: list[str] | None) -> Layout | None:
        """None if there are no rows."""
        options, sample = self.options, self._sample()
        texts = [line.text for line in without_comments(sample)]
        if not texts or (len(texts) == 1 and not _NUMBER.search(texts[0])):
            return None
        try:
            if options.separator is None and sparse_text.is_sparse_text(texts):
                layout = _sparse_layout(texts, options)
            else:
                rest = [line.text for line in self.lines[len(sample) :]]
                layout = settle_table(sample, rest, options, model_columns)
        except LineError as error:
            before, name = [file for file in self.files if file[0] < error.line][-1]
            raise CanopyError(f"{name}, line {error.line - before}: {error.reason}") from None
        multiline = self.multiline and not layout.sparse
        details = layout.details | {
            "encoding": options.encoding,
            "skip_lines": options.skip_lines,
            "multiline": multiline,
            # A file's first line is always in its first split, but no other line need be.
            "whole_files": layout.details.get("whole_files", False)
            or multiline
            or options.skip_lines > 1
            or not lines.is_ascii_compatible(options.encoding),
        }
        return replace(layout, skip_bad_rows=options.skip_bad_rows, details=details)


def _first_chunks(chunks: Iterable[Chunk]) -> list[Chunk]:
    head, size = [], 0
    for chunk in chunks:
        head.append(chunk)
        size += len(chunk.text)
        if size >= HEAD_BYTES and (chunk.line > _FEWEST_LINES or size >= lines.LONGEST_LINE):
            break
    return head


def _joined_if_multiline(head: list[Chunk], separators: str) -> list[Chunk] | None:
    """The head with each row on one line, if a well-formed quoted cell in it spans lines."""
    if not any(b'"' in chunk.text for chunk in head):
        return None
    joined = []
    try:
        joined.extend(join_quoted_lines(head, separators))
    except LineError:
        pass  # the head may end inside a cell
    between = re.escape(separators.encode())
    closed = re.compile(rb'\r(?:[^"]++|"")*+"([ %b\n]?)' % between)
    ends = [end for chunk in joined for end in closed.findall(chunk.text)]
    return joined if ends and all(ends) else None


def _sparse_layout(texts: Sequence[str], options: InputOptions) -> Layout:
    if any(
        given is not None for given in (options.columns, options.ignore_columns, options.id_column)
    ):
        raise CanopyError(
            "the input is sparse rows, which have no columns for --columns, --ignore-columns "
            "or --id-column"
        )
    named = sparse_text.has_names(texts)
    description = f"sparse rows of {'name ' * named}index:value"
    return Layout(format="sparse", sparse=True, has_ids=named, description=description)


def splittable(name: str, layout: Layout) -> bool:
    return not lines.is_compressed(name) and not layout.details["whole_files"]


def read_split(file: BinaryIO, split: Split, layout: Layout) -> Iterator[Block]:
    encoding = layout.details["encoding"]
    if splittable(split.name, layout):
        chunks = lines.chunks_of_split(file, split, encoding)
        yield from _read(
            chunks, split, layout, lambda n: f"line {lines.lines_before(file, split) + n}"
        )
    elif split.start == 0:
        with lines.decompressed(file, split.name) as stream:
            yield from read_lines(stream, split, layout)


def read_lines(stream: BinaryIO, split: Split, layout: Layout) -> Iterator[Block]:
    within = f" of the split that starts at byte {split.start}" if split.start else ""
    chunks = lines.chunks_of(stream, layout.details["encoding"])
    return _read(chunks, split, layout, lambda line: f"line {line}{within}")


def _read(
    chunks: Iterator[Chunk], split: Split, layout: Layout, place: Callable[[int], str]
) -> Iterator[Block]:
    if split.start == 0:
        chunks = lines.without_first_lines(chunks, layout.details["skip_lines"])
    if layout.details["multiline"]:
        chunks = join_quoted_lines(chunks, layout.details["table"]["separator"])
    reader = sparse_text.SparseReader(layout) if layout.sparse else TableReader(layout)
    try:
        yield from reader.blocks(chunks, starts_file=split.start == 0)
    except LineError as error:
        raise CanopyError(f"{split.name}, {place(error.line)}: {error.reason}") from None
