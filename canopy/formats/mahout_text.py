"""Mahout's vectors as text that we read back: a CSV table, or `name index:value ...` rows."""

from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from canopy.errors import CanopyError
from canopy.formats.arrow import from_numpy, text_scalar
from canopy.points import Points, is_sparse

# Such a name would read back as several words, a comment or a value.
_UNFIT_NAME = r"^$|\s|^#|^[0-9]+:"


class TextWriter:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._has_header = stream, False

    def write(self, points: Points, names: Any) -> None:
        if is_sparse(points):
            self._stream.write(_sparse_lines(points, names))
            return
        columns = {f"x{at}": from_numpy(column) for at, column in enumerate(points.T, 1)}
        options = pyarrow.csv.WriteOptions(include_header=not self._has_header)
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.record_batch({"id": names, **columns}), text, options)
        self._stream.write(text.getvalue())
        self._has_header = True


def _sparse_lines(points: Points, names: Any) -> Any:
    unfit = names.filter(pc.match_substring_regex(names, _UNFIT_NAME))
    if len(unfit):
        raise CanopyError(
            f"a sparse row of text can't be named {unfit[0].as_py()!r}. "
            "Leave these vectors as they are: every command reads them"
        )
    space, colon, newline, nothing = map(text_scalar, (" ", ":", "\n", ""))
    indices, values = (from_numpy(v).cast(pa.large_string()) for v in (points.indices, points.data))
    entries = pc.binary_join_element_wise(space, indices, colon, values, nothing)
    rows = pc.binary_join(pa.ListArray.from_arrays(from_numpy(points.indptr), entries), nothing)
    lines = pc.binary_join_element_wise(names.cast(pa.large_string()), rows, newline, nothing)
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines), min_count=0).as_py()]
