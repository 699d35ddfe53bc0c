"""Parse megabytes of well-formed text at once, with NumPy and pyarrow."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from canopy.formats.arrow import string_array
from canopy.formats.cells import MISSING
from canopy.formats.lines import LF
from canopy.points import LARGEST_VALUE, Bools, Floats, Ints

Codes: TypeAlias = NDArray[np.uint8]
_SPACE, _TAB = 32, 9


class Irregular(Exception):
    """The text needs reading line by line: it holds a comment, say, or a malformed row."""


class Cells(NamedTuple):
    """Unquoted text, with each cell on a line of its own."""

    codes: Codes
    starts: Ints
    ends: Ints
    row_starts: Ints  # row i has the cells row_starts[i]:row_starts[i + 1]

    def strings(self, chosen: Any) -> Any:
        positions, offsets = self._positions(chosen)
        return string_array(self.codes[positions], offsets)

    def erase(self, chosen: Any) -> None:
        self.codes[self._positions(chosen)[0]] = LF

    def _positions(self, chosen: Any) -> tuple[Ints, Ints]:
        starts = self.starts[chosen]
        lengths = self.ends[chosen] - starts
        offsets = np.concatenate(([0], np.cumsum(lengths)))
        return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]), offsets


def find_cells(text: bytes, separator: str) -> Cells:
    """As `split_cells` on each line. Lines with nothing on them are left out."""
    original = np.frombuffer(text, np.uint8)
    line_ends = np.flatnonzero(original == LF)
    codes = _to_lf(original, ord(separator))
    if separator == " " and b"\t" in text:
        codes = _to_lf(codes, _TAB)
    gaps = codes == LF
    if separator == " " and _has_runs(gaps):
        edges = np.flatnonzero(np.diff(gaps, prepend=True))
        starts, ends = edges[::2], edges[1::2]
    else:
        ends = np.flatnonzero(gaps)
        starts = np.empty_like(ends)
        starts[0] = 0
        np.add(ends[:-1], 1, out=starts[1:])
        if len(empty_lines := line_ends[np.diff(line_ends, prepend=-1) == 1]):
            empty = np.searchsorted(ends, empty_lines)
            starts, ends = np.delete(starts, empty), np.delete(ends, empty)
    row_starts = np.concatenate(([0], np.searchsorted(ends, line_ends, side="right")))
    return Cells(codes, starts, ends, row_starts[np.diff(row_starts, prepend=-1) > 0])


def _has_runs(gaps: Bools) -> bool:
    return bool(gaps[0] or (gaps[1:] & gaps[:-1]).any())


def _to_lf(codes: Codes, code: int) -> Codes:
    changed: Codes = (codes == code).view(np.uint8)  # arithmetic beats masks and bytes.replace
    changed *= code ^ LF
    changed ^= codes
    return changed


def is_padded(text: bytes) -> bool:
    """Whether space-separated text has anything but one space between cells."""
    return b"\t" in text or _has_runs(np.frombuffer(text, np.uint8) <= _SPACE)


def read_columns(
    text: bytes | Codes,
    width: int,
    types: dict[int, Any],
    separator: str,
    *,
    decimal: str = ".",
    quoted: bool = False,
) -> Any:
    """A pyarrow record batch of the columns in `types`, in that order. Missing numbers are null."""
    named_types = {str(column): type for column, type in types.items()}
    try:
        table = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(text) + 1,
                column_names=list(map(str, range(width))),
            ),
            csv.ParseOptions(delimiter=separator, quote_char=quoted and '"'),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=named_types,
                include_columns=list(named_types),
                null_values=list(MISSING - {""} if separator == " " else MISSING),
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        raise Irregular from None
    if not table.num_rows:
        raise Irregular
    return table.combine_chunks().to_batches()[0]


def matrix_of(batch: Any) -> Floats:
    """Columns of float64 as the rows of a C-ordered matrix, with NaN for null."""
    return np.asarray(batch.to_tensor(null_to_nan=True))


def missing_values(values: Floats) -> Bools | None:
    """Where the values are NaN, or None if none is."""
    if not values.size or (values.min() >= -LARGEST_VALUE and values.max() <= LARGEST_VALUE):
        return None
    if (np.abs(values) > LARGEST_VALUE).any():
        raise Irregular
    return np.isnan(values)


def check_utf8(text: bytes) -> None:
    try:
        text.isascii() or text.decode()
    except UnicodeDecodeError:
        raise Irregular from None


def any_padded(strings: Any) -> bool:
    """Whether any string of a pyarrow array starts or ends with a space or a tab."""
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(strings) + 1)
    filled = np.flatnonzero(np.diff(offsets))
    outer = np.frombuffer(data, np.uint8)[
        np.concatenate((offsets[filled], offsets[filled + 1] - 1))
    ]
    return bool(((outer == _SPACE) | (outer == _TAB)).any())
