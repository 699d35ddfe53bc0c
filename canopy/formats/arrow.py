"""Between NumPy and Arrow with no copy. pyarrow's own converters import pandas, which is slow."""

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


def text_scalar(text: str) -> Any:
    """Of type large_string."""
    data = text.encode()
    bounds = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pa.LargeStringArray.from_buffers(1, bounds, pa.py_buffer(data))[0]
