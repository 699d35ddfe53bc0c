"""Read text files as the driver and its tasks do."""

import gzip
import io
import json
import re
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from canopy.errors import CanopyError
from canopy.formats import reading
from canopy.formats.blocks import InputFile, Layout, Split
from canopy.formats.options import InputOptions


class Table(NamedTuple):
    rows: list  # a list of numbers, or a dict if sparse; None where the row can't be used
    ids: list | None
    malformed: int


def write(folder, *contents, suffix=""):
    paths = [folder / f"part-{number}{suffix}" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return paths


def settle(paths, model_columns=None, **options):
    files = [InputFile(p.name, p.stat().st_size, lambda p=p: p.open("rb")) for p in paths]
    layout = reading.settle_layout(files, InputOptions(**options), model_columns)
    return Layout(**json.loads(json.dumps(asdict(layout))))


def splits(path, size):
    total = path.stat().st_size
    size = size or total or 1
    return [Split(path.name, at, min(size, total - at), total) for at in range(0, total, size)]


def hadoop_lines(data, split):
    """What LineRecordReader gives a split, as Streaming passes it on."""
    return b"".join(
        line[1].removeprefix(b"\xef\xbb\xbf" if line.start() == 0 else b"") + b"\n"
        for line in re.finditer(rb"(?!\Z)([^\r\n]*)(?:\r\n|\r|\n|\Z)", data)
        if (line.start() > split.start or split.start == 0)
        and line.start() <= split.start + split.length
    )


def blocks(paths, layout, split_size=None, streamed=False):
    for path in paths:
        for split in splits(path, split_size if reading.splittable(path.name, layout) else None):
            if not (streamed and reading.streamable(path.name, layout)):
                yield from reading.read_split(str(path), split, layout)
                continue
            data = path.read_bytes()
            if path.suffix == ".gz":
                data = gzip.decompress(data)
                split = split._replace(length=len(data))
            yield from reading.read_lines(io.BytesIO(hadoop_lines(data, split)), split, layout)


def read(paths, layout, split_size=None, streamed=False):
    rows, ids, malformed = [], [], 0
    for block in blocks(paths, layout, split_size, streamed):
        assert block.points.shape[0] == block.usable.sum()
        assert block.points.dtype == np.float64
        points = iter(sparse_rows(block.points) if layout.sparse else dense_rows(block.points))
        rows += [next(points) if usable else None for usable in block.usable]
        if layout.has_ids:
            block.ids.validate(full=True)
            assert len(block.ids) == len(block.usable)
            ids += block.ids.to_pylist()
        malformed += block.malformed
    return Table(rows, ids if layout.has_ids else None, malformed)


def dense_rows(points):
    assert points.flags.c_contiguous
    assert np.isfinite(points).all()
    return points.tolist()


def sparse_rows(points):
    assert points.shape[1] == 2**31 - 1
    assert np.isfinite(points.data).all()
    assert points.data.all()
    for start, end in zip(points.indptr, points.indptr[1:], strict=False):
        indices = points.indices[start:end].tolist()
        assert indices == sorted(set(indices))
        yield dict(zip(indices, points.data[start:end].tolist(), strict=True))


def read_every_way(paths, model_columns=None, **options):
    """The rows, having checked that no split size and no runner changes them."""
    layout = settle(paths, model_columns, **options)
    whole = read(paths, layout)
    for split_size in (None, 1, 11):
        for streamed in (False, True):
            assert read(paths, layout, split_size, streamed) == whole
    return whole


def outcome(paths, layout, split_size=None):
    try:
        return read(paths, layout, split_size)
    except CanopyError as error:
        return str(error)


def damaged(data, rng, scraps):
    """With a few bytes lost, changed or slipped in."""
    data = bytearray(data)
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(data) + 1)
        scrap = rng.choice(scraps) if rng.random() < 0.9 else rng.randbytes(1)
        data[at : at + rng.choice([0, 0, 1, 3])] = scrap
    return bytes(data)
