"""Between NumPy and Arrow with no copy. pyarrow's own converters import pandas, which is slow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def from_numpy(numbers: Any) -> Any:
    numbers = np.ascontiguousarray(numbers)
    kind = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(kind, len(numbers), [None, pa.py_buffer(numbers)])


def to_numpy(numbers: Any) -> Any:
    """Of a numeric array with no nulls."""
    return np.from_dlpack(numbers)


def string_array(data: Any, offsets: Any) -> Any:
    """String i is the UTF-8 in data[offsets[i]:offsets[i + 1]]."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def strings_of(texts: Sequence[str]) -> Any:
    encoded = [text.encode() for text in texts]
    return string_array(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def text_scalar(text: str) -> Any:
    """Of type large_string."""
    return strings_of([text]).cast(pa.large_string())[0]
