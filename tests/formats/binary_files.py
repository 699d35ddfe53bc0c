"""Helpers for the binary formats' tests, and a plain SequenceFile writer to check ours against."""

import io
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from canopy.errors import CanopyError
from canopy.formats.blocks import InputFile, Layout, Split
from canopy.formats.options import InputOptions
from canopy.points import LARGEST_VALUE, stack, values_of

MAHOUT = Path(__file__).parents[1] / "data" / "mahout"
SYNC = bytes(range(100, 116))


class Reading(NamedTuple):
    layout: Layout
    points: object
    usable: list
    ids: list
    malformed: int


class Unseekable(io.BytesIO):
    def seekable(self):
        return False

    def seek(self, *_):
        raise io.UnsupportedOperation


def settle(module, path, model_columns=None, **options):
    file = InputFile(path.name, path.stat().st_size, lambda: Unseekable(path.read_bytes()))
    return module.settle_layout(file, InputOptions(**options), model_columns)


def read(module, path, split_size=None, layout=None, **options):
    layout = layout or settle(module, path, **options)
    size = path.stat().st_size
    step = split_size or size
    splits = [Split(path.name, at, min(step, size - at), size) for at in range(0, size, step)]
    blocks = [block for split in splits for block in module.read_split(str(path), split, layout)]
    return Reading(
        layout,
        stack([block.points for block in blocks]) if blocks else np.empty((0, 1)),
        [usable for block in blocks for usable in block.usable.tolist()],
        [id for block in blocks if layout.has_ids for id in block.ids.to_pylist()],
        sum(block.malformed for block in blocks),
    )


def damaged_copies(data, count, seed):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        copy = bytearray(data)
        for at in rng.integers(
            rng.choice([min(300, len(data)), len(data)]), size=rng.integers(1, 4)
        ):
            noise = rng.choice([0, 1, 0x7F, 0x80, 0xFF, rng.integers(256)], rng.integers(1, 5))
            copy[at : at + rng.choice([len(noise), len(noise), 0, 9])] = noise.astype(
                "u1"
            ).tobytes()
        yield bytes(copy)


def check_damage_is_refused_or_read(module, path, count=150):
    refused = 0
    for data in damaged_copies(path.read_bytes(), count, seed=1):
        path.write_bytes(data)
        try:
            reading = read(module, path, split_size=len(data) // 2 + 1)
        except CanopyError:
            refused += 1
        else:
            assert reading.points.shape[0] == sum(reading.usable)
            assert (np.abs(values_of(reading.points)) <= LARGEST_VALUE).all()
    assert refused > count // 10


def leb(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + leb(value >> 7)


def vint(value):
    length = (value.bit_length() + 7) // 8
    return bytes([value]) if value < 128 else bytes([0x90 - length]) + value.to_bytes(length)


def text(value):
    return vint(len(value.encode())) + value.encode()


def vector(values, size=None, *, sequential=True, name=None, float32=False):
    """A list is a dense vector, and a dict a sparse one. `name` is bytes, as Java stores them."""
    dense, number = not isinstance(values, dict), ">f" if float32 else ">d"
    flags = dense | sequential << 1 | (name is not None) << 2 | float32 << 3
    data = bytes([flags]) + leb(len(values) if size is None else size)
    if dense:
        data += b"".join(struct.pack(number, value) for value in values)
    else:
        data += leb(len(values))
        last = 0
        for index in sorted(values) if sequential else values:
            data += leb(index - last) + struct.pack(number, values[index])
            last = index if sequential else 0
    return data if name is None else data + len(name).to_bytes(2) + name


def header(key="Text", codec=None, blocks=False):
    classes = text(f"org.apache.hadoop.io.{key}") + text("org.apache.mahout.math.VectorWritable")
    codec_class = text(f"org.apache.hadoop.io.compress.{codec}Codec") if codec else b""
    metadata = (1).to_bytes(4) + text("author") + text("x" * 200)
    return b"SEQ\6" + classes + bytes([bool(codec), blocks]) + codec_class + metadata + SYNC


def record(key, value):
    return struct.pack(">ii", len(key) + len(value), len(key)) + key + value


def sequence_file(values, *, keys=None, codec=None, compress=bytes, blocks=False, sync_every=7):
    pairs = list(zip(map(text, keys or map(str, range(len(values)))), values, strict=True))
    pieces = [header(codec=codec, blocks=blocks)]
    for start in range(0, len(pairs), sync_every):
        group = pairs[start : start + sync_every]
        if blocks or start:
            pieces.append(b"\xff" * 4 + SYNC)
        if blocks:
            pieces.append(vint(len(group)))
            for column in zip(*group, strict=True):
                for buffer in b"".join(vint(len(item)) for item in column), b"".join(column):
                    pieces += [vint(len(compress(buffer))), compress(buffer)]
        else:
            pieces += [record(key, compress(value)) for key, value in group]
    return b"".join(pieces)
