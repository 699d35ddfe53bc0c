"""What the binary formats share: limits, a split's share of the rows, and the check of values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from canopy.errors import CanopyError
from canopy.formats.arrow import from_numpy
from canopy.formats.blocks import Block, Layout, Split
from canopy.points import (
    LARGEST_VALUE,
    Bools,
    Points,
    reduce_rows,
    take,
    values_of,
    with_values,
)

BLOCK_BYTES = 4 << 20
MOST_DIMENSIONS = 1_000_000  # of a dense point


class NoRows(CanopyError):
    """A file with no row to settle the layout from. A later file of the input may have one."""


def check_dimensions(dimensions: int, name: str) -> None:
    if not 1 <= dimensions <= MOST_DIMENSIONS:
        raise CanopyError(
            f"{name}: its rows hold {dimensions:,} values; "
            f"a dense point has from 1 to {MOST_DIMENSIONS:,}"
        )


def rows_per_block(dimensions: int) -> int:
    return max(BLOCK_BYTES // (8 * dimensions), 1)


def share_of_rows(rows: int, split: Split) -> range:
    """The rows that are to the file's rows as the split is to its bytes."""
    end = min(split.start + split.length, split.file_size)
    return range(rows * split.start // split.file_size, rows * end // split.file_size)


def checked_block(
    points: Points,
    ids: Any,
    layout: Layout,
    place: Callable[[int], str],
    misshapen: Bools | None = None,
) -> Block:
    """Leave out rows with NaN, and refuse or skip malformed ones. `place` names a row for the user.

    A `misshapen` row was stored with the wrong number of values.
    """
    count = points.shape[0]
    misshapen = np.zeros(count, bool) if misshapen is None else misshapen
    values = values_of(points)
    # NaN fails both comparisons.
    in_range = values.min(initial=0) >= -LARGEST_VALUE and values.max(initial=0) <= LARGEST_VALUE
    if in_range and not misshapen.any():
        return Block(points, np.ones(count, bool), ids)

    def rows_with(marked: Bools) -> Bools:
        return reduce_rows(with_values(points, marked.astype(np.float64))) > 0

    malformed = misshapen | rows_with(np.abs(values) > LARGEST_VALUE)
    if malformed.any() and not layout.skip_bad_rows:
        row = int(malformed.argmax())
        fault = (
            f"its length is not {layout.dimensions:,}, as in the first row of the input"
            if misshapen[row]
            else f"a value is infinite or beyond {LARGEST_VALUE:g}"
        )
        raise CanopyError(f"{place(row)}: {fault} (--skip-bad-rows skips such rows)")
    usable = ~(malformed | rows_with(np.isnan(values)))
    return Block(take(points, np.flatnonzero(usable)), usable, ids, int(malformed.sum()))


def as_strings(numbers: NDArray[Any]) -> Any:
    """Each number in the fewest digits that read back exactly."""
    return from_numpy(numbers.astype(numbers.dtype.newbyteorder("="))).cast("string")


def place_of_row(name: str, block_start: int, row: int) -> str:
    return f"{name}, row {block_start + row + 1}"
