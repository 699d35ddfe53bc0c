"""The first lines of text input, from which its layout is settled."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from canopy.errors import CanopyError
from canopy.formats import lines, sparse_text
from canopy.formats.blocks import Layout
from canopy.formats.cells import Malformed, decoded, join_quoted_lines
from canopy.formats.dialect import Line, is_surely_comment, without_comments
from canopy.formats.lines import Chunk, LineError
from canopy.formats.options import InputOptions
from canopy.formats.table_layout import settle_table

HEAD_BYTES = 1 << 20  # read from a file
# The sample, which is judged cell by cell, is the first lines of that.
_SAMPLE_LINES, _SAMPLE_BYTES, _FEWEST_LINES = 400, 64 << 10, 8
_FILES_SAMPLED = 4
_NUMBER = re.compile(r"(?<!\w)[0-9]")


class Head:
    """Lines of the first file, or of more if that has very few."""

    def __init__(self, options: InputOptions) -> None:
        self.options = options
        self.sample: list[Line] = []  # numbered on from file to file
        self.rest: Iterator[Line] = iter(())
        self.files: list[tuple[int, str]] = []  # the lines before each, and its name
        self.multiline = options.multiline_cells

    def add(self, name: str, stream: BinaryIO) -> None:
        before = self.sample[-1].number if self.sample else 0
        self.files.append((before, name))
        tops = {line.text for line in self.sample if not _NUMBER.search(line.text)}
        count = size = 0
        try:
            self.rest = _lines_in(self._read(stream), self.options.skip_bad_rows)
            for number, text in self.rest:
                if text not in tops:
                    self.sample.append(Line(before + number, text))
                if not is_surely_comment(text):
                    count, size = count + 1, size + len(text)
                if count >= _SAMPLE_LINES or (count >= _FEWEST_LINES and size >= _SAMPLE_BYTES):
                    break
        except LineError as error:
            raise CanopyError(f"{name}, line {error.line}: {error.reason}") from None

    def _read(self, stream: BinaryIO) -> list[Chunk]:
        chunks = lines.chunks_of(stream, self.options.encoding, HEAD_BYTES // 4)
        head, size = [], 0
        for chunk in lines.without_first_lines(chunks, self.options.skip_lines):
            head.append(chunk)
            size += len(chunk.text)
            if size >= HEAD_BYTES and (chunk.line > _FEWEST_LINES or size >= lines.LONGEST_LINE):
                break
        if head and b"\0" in head[0].text.partition(b"\n")[0]:
            raise LineError(
                head[0].line,
                "this is not text, Parquet, .npy or a SequenceFile; compressed text must be "
                "named .gz or .bz2, and UTF-16 needs --encoding utf-16",
            )
        joined = _joined_if_multiline(head, self.options.separator_character or "\t;,|")
        self.multiline |= joined is not None
        return joined or head

    def is_enough(self) -> bool:
        plain = without_comments(self.sample)
        if len(self.files) >= _FILES_SAMPLED and any(_NUMBER.search(text) for _, text in plain):
            return True
        return len(plain) >= _FEWEST_LINES

    def settle(self, model_columns: list[str] | None) -> Layout | None:
        """None if there are no rows."""
        options = self.options
        texts = [line.text for line in without_comments(self.sample)]
        if not texts or (len(texts) == 1 and not _NUMBER.search(texts[0])):
            return None
        try:
            if options.separator is None and sparse_text.is_sparse_text(texts):
                layout = _sparse_layout(texts, options)
            else:
                layout = settle_table(self.sample, _until_fault(self.rest), options, model_columns)
        except LineError as error:
            before, name = [file for file in self.files if file[0] < error.line][-1]
            raise CanopyError(f"{name}, line {error.line - before}: {error.reason}") from None
        multiline = self.multiline and not layout.sparse
        whole_files = (
            layout.details.get("whole_files", False)
            or multiline
            or options.skip_lines > 1  # only a file's first line is sure to be in its first split
            or not lines.is_ascii_compatible(options.encoding)
        )
        details = layout.details | {
            "encoding": options.encoding,
            "skip_lines": options.skip_lines,
            "multiline": multiline,
            "whole_files": whole_files,
        }
        return replace(layout, skip_bad_rows=options.skip_bad_rows, details=details)


def _lines_in(chunks: Iterable[Chunk], skip_bad_rows: bool) -> Iterator[Line]:
    """Those that aren't blank."""
    for text, number in chunks:
        for line in text.split(b"\n")[:-1]:
            try:
                if line.strip(b" \t,;|"):
                    yield Line(number, decoded(line))
            except Malformed as error:
                # A header that can't be read is no bad row.
                may_skip = skip_bad_rows and number > 1 and _NUMBER.search(line.decode("latin-1"))
                if not may_skip and not line.startswith(b"# "):
                    raise LineError(number, str(error)) from None
            number += 1 + line.count(b"\r")


def _until_fault(found: Iterator[Line]) -> Iterator[Line]:
    with suppress(LineError):  # it is reported when its split is read
        yield from found


def _joined_if_multiline(head: list[Chunk], separators: str) -> list[Chunk] | None:
    """The head with each row on one line, if well-formed quoted cells in it span lines."""
    if not any(b'"' in chunk.text for chunk in head):
        return None
    joined: list[Chunk] = []
    with suppress(LineError):  # the head may end inside a cell
        joined.extend(join_quoted_lines(head, separators))
    closed = re.compile(rb'\r(?:[^"]++|"")*+"([ %b\n]?)' % re.escape(separators.encode()))
    ends = [end for chunk in joined for end in closed.findall(chunk.text)]
    return joined if ends and all(ends) else None


def _sparse_layout(texts: Sequence[str], options: InputOptions) -> Layout:
    if options.columns or options.ignore_columns or options.id_column:
        raise CanopyError("the input is sparse rows, which have no columns to choose")
    named = sparse_text.has_names(texts)
    description = f"sparse rows of {'name ' * named}index:value"
    return Layout(format="sparse", sparse=True, has_ids=named, description=description)
