"""A model on disk: `part-*` in JSON Lines, a cluster a line, and `_policy` in JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from canopy.clusters import Clusters
from canopy.errors import CanopyError
from canopy.formats.arrow import to_numpy
from canopy.formats.number_text import number_lists
from canopy.model import Model, Policy
from canopy.points import SPARSE_WIDTH, Points, is_sparse, slices, sparse_rows, values_per_row
from canopy.scaling import Scaling

FORMAT_VERSION = 1
POLICY = "_policy"


def cluster_lines(clusters: Clusters) -> Iterator[bytes]:
    """Whole lines, many at a time."""
    line = b'{"id": %d, "observations": %d, "points": %d, "center": %b, "radius": %b}\n'
    for part in slices(clusters.size, 2**18 // values_per_row(clusters.centers)):
        counts = [column[part].tolist() for column in clusters[:3]]
        vectors = _as_json(clusters.centers[part]), _as_json(clusters.radii[part])
        yield b"".join(line % fields for fields in zip(*counts, *vectors, strict=True))


def policy_file(model: Model) -> bytes:
    stored = {"format_version": FORMAT_VERSION, "clusters": model.clusters.size}
    return json.dumps(stored | policy_as_json(model.policy), indent=1).encode() + b"\n"


def policy_as_json(policy: Policy) -> dict[str, Any]:
    return asdict(policy) | {"scaling": policy.scaling and policy.scaling._asdict()}


def policy_from_json(stored: dict[str, Any]) -> Policy:
    policy = Policy(**stored)
    return replace(policy, scaling=Scaling(**stored["scaling"])) if policy.scaling else policy


def write_model(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "part-00000").open("wb") as part:
        part.writelines(cluster_lines(model.clusters))
    (folder / POLICY).write_bytes(policy_file(model))


def is_mahout_model(folder: Path) -> bool:
    with min(folder.glob("part-*"), default=folder / POLICY).open("rb") as first:
        return first.read(3) == b"SEQ"


def read_model(folder: Path, name: str | None = None) -> Model:
    """Read a clusters folder, ours or Mahout's. `name` stands for it in messages."""
    try:
        if is_mahout_model(folder):
            from canopy.formats import mahout_clusters

            return mahout_clusters.read_model(folder, name)
        return _read_model(folder)
    except CanopyError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, pa.ArrowException) as error:
        raise CanopyError(f"the model in {name or folder} is damaged: {error}") from error


def _read_model(folder: Path) -> Model:
    stored = json.loads((folder / POLICY).read_bytes())
    version, expected = stored.pop("format_version"), stored.pop("clusters")
    if version > FORMAT_VERSION:
        raise CanopyError(
            f"the model has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade canopy-mr"
        )
    policy = policy_from_json(stored)
    policy.distance_measure()

    text = b"".join(part.read_bytes() for part in sorted(folder.glob("part-*")))
    table: Any = _parse(text, policy.sparse) if text else []
    if len(table) != expected or not expected:
        raise ValueError(f"it should hold {expected} clusters, but its parts hold {len(table)}")
    ids, observations, points, centers, radii = (c.combine_chunks() for c in table.columns)
    vectors = _from_json(centers, policy), _from_json(radii, policy)
    return Model(Clusters(_whole(ids), _whole(observations), _whole(points), *vectors), policy)


def _parse(text: bytes, sparse: bool) -> Any:
    values = pa.list_(pa.float64())
    vector = pa.struct({"indices": pa.list_(pa.int32()), "values": values}) if sparse else values
    counts = dict.fromkeys(["id", "observations", "points"], pa.int64())
    schema = pa.schema(counts | {"center": vector, "radius": vector})
    longest_line = max(map(len, text.splitlines()))
    return pyarrow.json.read_json(
        pa.BufferReader(text),
        pyarrow.json.ReadOptions(block_size=max(2 * longest_line, 2**20)),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
    )


def _as_json(vectors: Points) -> list[bytes]:
    if is_sparse(vectors):
        lists = (number_lists(v, vectors.indptr) for v in (vectors.indices, vectors.data))
        return [b'{"indices": [%b], "values": [%b]}' % pair for pair in zip(*lists, strict=True)]
    starts = np.arange(len(vectors) + 1) * vectors.shape[1]
    return [b"[%b]" % values for values in number_lists(vectors.ravel(), starts)]


def _from_json(vectors: Any, policy: Policy) -> Points:
    if policy.sparse:
        indices, values = vectors.field("indices"), vectors.field("values")
        if not indices.offsets.equals(values.offsets):
            raise ValueError("a vector has more indices than values, or fewer")
        starts = _whole(values.offsets)
        rows = sparse_rows(_whole(values.values), _whole(indices.values), starts, SPARSE_WIDTH)
        rows.check_format()
        if not rows.has_canonical_format:
            raise ValueError("a vector's indices are out of order")
        return rows
    if np.any(np.diff(_whole(vectors.offsets)) != policy.dimensions):
        raise ValueError(f"a vector doesn't have {policy.dimensions} values")
    return _whole(vectors.values).reshape(len(vectors), -1)


def _whole(array: Any) -> Any:
    if array.null_count or not np.isfinite(numbers := to_numpy(array)).all():
        raise ValueError("a number is missing")
    return numbers
