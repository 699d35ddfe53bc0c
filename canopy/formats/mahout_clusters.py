"""Mahout's folder of clusters: `part-*` files of ClusterWritable, and a `_policy`."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from canopy.clusters import Clusters
from canopy.errors import CanopyError
from canopy.formats.binary_rows import check_dimensions, rows_per_block
from canopy.formats.mahout_measures import MEASURE_CLASSES
from canopy.formats.mahout_writable import Vectors, vector_fields
from canopy.formats.sequence_file import INT, TEXT, SequenceFile, Writer, reporting_damage
from canopy.formats.sequence_file_fields import (
    Damaged,
    Reader,
    bytes_field,
    constant_field,
    numbers_field,
    text_field,
)
from canopy.model import Model, Policy
from canopy.points import (
    LARGEST_VALUE,
    Bools,
    slices,
    stack,
    take,
    values_of,
    values_per_row,
    with_values,
)

DEFAULT_DELTA = 0.001  # of Mahout's k-means policy

_PACKAGE = "org.apache.mahout.clustering"
_CLUSTER = f"{_PACKAGE}.iterator.ClusterWritable"
_POLICY = f"{_PACKAGE}.iterator.ClusteringPolicyWritable"
_CANOPY, _KLUSTER = f"{_PACKAGE}.canopy.Canopy", f"{_PACKAGE}.kmeans.Kluster"
_MINKOWSKI_EXPONENT = 3.0  # Mahout stores none, and always uses this


class KMeansState(NamedTuple):
    """What Mahout's k-means saves beside the clusters."""

    delta: float
    converged: Bools  # for each cluster


def read_model(folder: Path, name: str | None = None) -> Model:
    """`name` is the folder as the user knows it, if this one is a copy."""
    name = name or str(folder)
    parts = sorted(folder.glob("part-*"))
    _check_numbering(parts, name)
    batches = [batch for part in parts for batch in _read_part(part, f"{name}/{part.name}")]
    if not batches:
        raise CanopyError(f"{name} holds no clusters")
    policy = batches[0].policy
    if any(batch.policy != policy for batch in batches):
        raise CanopyError(f"{name}: its clusters differ in measure, size or sparseness")

    columns = zip(*(batch.clusters for batch in batches), strict=True)
    clusters = Clusters(*(stack(column) for column in columns))
    order = np.argsort(clusters.ids)
    clusters = Clusters(*(take(column, order) for column in clusters))
    if clusters.ids[0] < 0 or not np.diff(clusters.ids).all():
        raise CanopyError(f"{name}: a cluster's id is negative or repeated")
    if not (np.abs(values_of(clusters.centers)) <= LARGEST_VALUE).all():
        raise CanopyError(f"{name}: a centre is not finite, or is beyond {LARGEST_VALUE:g}")
    rounds = re.search(r"clusters-([0-9]+)(-final)?/*$", name)
    return Model(clusters, replace(policy, kmeans_rounds=int(rounds[1]) if rounds else 0))


def _check_numbering(parts: list[Path], name: str) -> None:
    numbers = {int(found[0]) for part in parts if (found := re.search("[0-9]+$", part.name))}
    if missing := set(range(len(numbers))) - numbers:
        raise CanopyError(f"{name} is incomplete: part {min(missing)} is missing")


def _read_part(path: Path, name: str) -> Iterator[Model]:
    with path.open("rb") as stream, reporting_damage(name):
        for _, values in SequenceFile(stream, name, _CLUSTER).records():
            yield _read_clusters(values, name)


def _read_clusters(reader: Reader, name: str) -> Model:
    kind, measure_class = _shared_class(reader), _shared_class(reader)
    measures = {java: measure for measure, java in MEASURE_CLASSES.items()}
    if kind not in (_CANOPY, _KLUSTER):
        raise CanopyError(f"{name} holds {kind[:100]!r}: only canopy and k-means clusters are read")
    if measure_class not in measures:
        raise CanopyError(f"{name} uses {measure_class[:100]!r}, a measure that we don't have")
    ids, observations, _ = reader.integer(">i4"), reader.integer(">i8"), reader.integer(">i8")
    centers, radii = Vectors(reader), Vectors(reader)
    reader.skip(8)  # S0, S1 and S2, which Mahout resets before it writes
    Vectors(reader), Vectors(reader)
    reader.skip(kind == _KLUSTER)  # converged
    reader.expect_end()

    # Sparse if any is: a dense vector always fits in memory as a sparse one.
    sparse, size = not (centers.dense & radii.dense).all(), int(centers.sizes[0])
    if (centers.sizes != size).any() or (radii.sizes != size).any() or (observations < 0).any():
        raise Damaged("its clusters differ in size, or have a negative count")
    if not sparse:
        check_dimensions(size, name)
    spreads = radii.points(size, sparse)
    # Mahout's radius is NaN where rounding made a variance of zero negative.
    spreads = with_values(spreads, np.where(np.isfinite(values_of(spreads)), values_of(spreads), 0))
    return Model(
        Clusters(ids, observations, observations, centers.points(size, sparse), spreads),
        Policy(measure=measures[measure_class], sparse=sparse, dimensions=size),
    )


def _shared_class(reader: Reader) -> str:
    first, *others = set(reader.utf().strings().to_pylist())
    if others:
        raise Damaged("its clusters are of several classes or measures")
    return str(first)


def check_expressible(policy: Policy) -> None:
    """Mahout would read such a model, and give other distances."""
    if policy.scaling:
        raise CanopyError("Mahout has no --scale, so it can't use this model")
    if policy.measure not in MEASURE_CLASSES:
        raise CanopyError(f"Mahout has no {policy.measure} measure, so it can't use this model")
    if policy.measure == "minkowski" and policy.exponent != _MINKOWSKI_EXPONENT:
        raise CanopyError("Mahout's minkowski exponent is always 3, so it can't use this model")


def write_model(folder: Path, model: Model, size: int, kmeans: KMeansState | None = None) -> None:
    """Write canopies, or given `kmeans` its clusters, as vectors of this size."""
    check_expressible(model.policy)
    folder.mkdir(parents=True)
    clusters = model.clusters
    classes = _utf(_KLUSTER if kmeans else _CANOPY) + _utf(MEASURE_CLASSES[model.policy.measure])
    with (folder / "part-r-00000").open("wb") as stream:
        writer = Writer(stream, INT if kmeans else TEXT, _CLUSTER)
        for part in slices(clusters.size, rows_per_block(values_per_row(clusters.centers))):
            ids, observations, _, centers, radii = (column[part] for column in clusters)
            count = len(ids)
            zeros = vector_fields(with_values(centers, np.zeros_like(values_of(centers))), size)
            writer.write(
                numbers_field(np.arange(part.start, part.stop), ">i4")
                if kmeans
                else text_field(bytes_field([b"C-%d" % id for id in ids])),
                constant_field(classes, count),
                numbers_field(ids, ">i4"),
                numbers_field(np.stack([observations, observations], axis=1), ">i8"),
                *vector_fields(centers, size),
                *vector_fields(radii, size),
                constant_field(bytes(8), count),
                *zeros,
                *zeros,
                *([numbers_field(kmeans.converged[part], "u1")] if kmeans else []),
            )
    policy = (
        _utf(f"{_PACKAGE}.iterator.KMeansClusteringPolicy") + struct.pack(">d", kmeans.delta)
        if kmeans
        else _utf(f"{_PACKAGE}.iterator.CanopyClusteringPolicy") + bytes(16)
    )
    with (folder / "_policy").open("wb") as stream:
        Writer(stream, TEXT, _POLICY).write(text_field(bytes_field([b""])), bytes_field([policy]))


def _utf(name: str) -> bytes:
    return len(name).to_bytes(2) + name.encode()
