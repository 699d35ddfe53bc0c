"""Numbers as text, quickly. Each float is the shortest text that reads back exactly."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from canopy.formats.arrow import from_numpy, to_numpy


def number_lines(columns: Sequence[Any], separator: str = "\t") -> bytes:
    """A line for each row of the NumPy columns."""
    names = [str(position) for position in range(len(columns))]
    table = pa.record_batch([from_numpy(column) for column in columns], names)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, batch_size=2**14)
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, text, options)
    return bytes(text.getvalue().to_pybytes())


def line_starts(text: bytes) -> Any:
    """Where each line begins, and where the last one ends."""
    return np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)


def number_lists(values: Any, starts: Any) -> list[bytes]:
    """For each i, values[starts[i]:starts[i + 1]] with commas between them."""
    text = number_lines([values])
    bounds = line_starts(text)[starts].tolist()
    text = text.replace(b"\n", b",")
    return [text[first:last][:-1] for first, last in pairwise(bounds)]


def parse_number_lists(lists: Sequence[bytes]) -> list[Any]:
    """The reverse of `number_lists`. Anything but finite numbers is a ValueError."""
    ends = np.cumsum([0, *(text.count(b",") + 1 if text else 0 for text in lists)]).tolist()
    column = pyarrow.csv.read_csv(
        pa.py_buffer(b"\n".join([b"number", *lists, b""]).replace(b",", b"\n")),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types={"number": pa.float64()}, null_values=[]
        ),
    )[0]
    numbers = np.concatenate([[], *(to_numpy(chunk) for chunk in column.chunks if len(chunk))])
    if len(numbers) != ends[-1] or not np.isfinite(numbers).all():
        raise ValueError("a number is missing")
    return [numbers[first:last] for first, last in pairwise(ends)]
