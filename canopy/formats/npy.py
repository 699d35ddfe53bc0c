"""NumPy's .npy: a matrix of numbers, a point a row. A vector is one column."""

import math
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from tokenize import TokenError
from typing import Any, BinaryIO, Literal, NamedTuple

import numpy as np
from numpy.lib import format as npy

from canopy.errors import CanopyError
from canopy.formats.binary_rows import (
    as_strings,
    check_dimensions,
    checked_block,
    place_of_row,
    rows_per_block,
    share_of_rows,
)
from canopy.formats.blocks import Block, InputFile, Layout, Split
from canopy.formats.columns import choose_columns
from canopy.formats.options import InputOptions

_LONGEST_HEADER = 10_000  # NumPy's own limit


class _Header(NamedTuple):
    rows: int
    width: int
    dtype: np.dtype[Any]
    order: Literal["C", "F"]
    length: int


def settle_layout(
    file: InputFile, options: InputOptions, model_columns: list[str] | None
) -> Layout:
    with file.open() as stream:
        header = _read_header(stream, file.name, file.size)
    chosen = choose_columns(None, [True] * header.width, options, model_columns)
    everything = chosen.used == list(range(header.width))
    return Layout(
        format="npy",
        dimensions=len(chosen.used),
        has_ids=chosen.id is not None,
        skip_bad_rows=options.skip_bad_rows,
        description=f"NumPy array of {header.dtype.name}; {chosen.description}",
        details={
            "width": header.width,
            "used": None if everything else chosen.used,
            "id": chosen.id,
        },
    )


def read_split(path: str, split: Split, layout: Layout) -> Iterator[Block]:
    with open(path, "rb") as stream:
        rows, width, dtype, order, offset = _read_header(stream, split.name, split.file_size)
    if width != layout.details["width"]:
        raise CanopyError(
            f"{split.name} has {width:,} columns, "
            f"but the input's first file has {layout.details['width']:,}"
        )
    used, id_column = layout.details["used"], layout.details["id"]
    share, step = share_of_rows(rows, split), rows_per_block(width)
    for start in share[::step]:
        # Mapped anew for each block, so that the pages already read don't stay in memory.
        matrix = np.memmap(path, dtype, "r", offset, (rows, width), order)
        stored = matrix[start : min(start + step, share.stop)]
        with np.errstate(invalid="ignore", over="ignore"):
            points = np.array(stored if used is None else stored[:, used], np.float64, order="C")
        ids = None if id_column is None else as_strings(stored[:, id_column])
        yield checked_block(points, ids, layout, partial(place_of_row, split.name, start))


def _read_header(stream: BinaryIO, name: str, file_size: int) -> _Header:
    head = BytesIO(stream.read(_LONGEST_HEADER))
    try:
        version = npy.read_magic(head)
        read = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read(head)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise CanopyError(f"{name} is a damaged or truncated .npy file: {error}") from None
    if dtype.kind not in "biuf":
        raise CanopyError(f"{name} holds values of type {dtype}, not plain real numbers")
    if len(shape) not in (1, 2) or shape[0] < 0:
        raise CanopyError(f"{name} has the shape {shape}; reshape it to (rows, dimensions)")
    width = math.prod(shape[1:])
    check_dimensions(width, name)
    expected = head.tell() + shape[0] * width * dtype.itemsize
    if file_size != expected:
        raise CanopyError(
            f"{name} is a damaged or truncated .npy file: "
            f"it has {file_size:,} bytes, where an array of shape {shape} takes {expected:,}"
        )
    return _Header(shape[0], width, dtype, "F" if fortran_order else "C", head.tell())
