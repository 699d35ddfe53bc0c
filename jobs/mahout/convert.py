"""Convert points and results, ours to Mahout's and Mahout's to ours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from canopy.errors import CanopyError, UsageError
from canopy.formats import cluster_files, mahout_clusters
from canopy.formats.assignment_files import assignment_lines
from canopy.formats.blocks import Block
from canopy.formats.mahout_points import ClusteredPointsWriter
from canopy.formats.reading import read_split, settle_layout
from canopy.formats.result_files import POINTS, Summary, final_clusters, write_summary
from canopy.points import SPARSE_WIDTH
from jobs.driver import open_site
from jobs.mahout.convert_job import ConvertJob
from jobs.mahout.driver import MahoutPipeline
from jobs.mahout.parts import part_path
from jobs.options import Options
from jobs.output import staged_output
from jobs.results import StoredResult
from jobs.runners.site import Site
from jobs.splits import plan_splits

_IN_A_RESULT = re.compile(r".*/(_policy|clusters-\d+(-final)?/part-[^/]*)")


def convert(
    inputs: Sequence[str],
    output: str,
    options: Options,
    *,
    points: Sequence[str] | None = None,
    size: int | None = None,
    **where: Any,
) -> str:
    """`points` are a result's input, and `size` that of sparse vectors. Says what was written."""
    with open_site(options, **where) as site:
        files = [f"/{file.path}" for file in site.storage(inputs[0]).files(inputs[0]) or []]
        is_result = any(map(_IN_A_RESULT.fullmatch, files))
        if is_result and len(inputs) > 1:
            raise UsageError("convert one result at a time")
        ours = is_result and not _is_mahouts(site, files)
        if points and not ours:
            raise UsageError("--points is for converting one of our results")
        with staged_output(site, output, [*inputs, *(points or ())]) as staged:
            if not is_result:
                return _convert_points(site, inputs, staged.folder, size)
            result = StoredResult(site, inputs[0])
            if ours:
                return _result_to_mahout(site, result, staged.folder, points, size)
            has_points = any(f"/{POINTS}/" in file for file in files)
            return _result_from_mahout(result, staged.folder, has_points)


def _is_mahouts(site: Site, files: list[str]) -> bool:
    path = next(filter(_IN_A_RESULT.fullmatch, files))[1:]
    with site.storage(path).open(path) as stream:
        return stream.read(3) == b"SEQ"


def _vector_size(declared: int | None, given: int | None) -> int:
    if declared and given and declared != given:
        raise UsageError(f"--dimensions is {given:,}, but these vectors have {declared:,}")
    return declared or given or SPARSE_WIDTH


def _convert_points(site: Site, inputs: Sequence[str], folder: Path, size: int | None) -> str:
    pipeline = MahoutPipeline(site, site.input_files(inputs))
    layout = pipeline.layout
    pipeline.policy = replace(pipeline.policy, dimensions=_vector_size(layout.dimensions, size))
    if not layout.has_ids:
        _ = pipeline.census  # a mapper must know its first row's number
    pipeline.will_reread = False
    pipeline.write_parts("Converting", ConvertJob, folder)
    summary, usable = pipeline.summary(), pipeline.census.usable
    write_summary(summary, folder)
    form = "text" if layout.format == "mahout" else "Mahout's vectors"
    left_out = f", leaving out {summary.rows - usable:,} unusable" * (summary.rows > usable)
    return f"{usable:,} rows as {form}{left_out} (read: {layout.description})"


def _result_from_mahout(result: StoredResult, folder: Path, has_points: bool) -> str:
    model = result.model
    cluster_files.write_model(model, folder / final_clusters(model.policy.kmeans_rounds))
    if not has_points:
        return f"{model.clusters.size:,} clusters as JSON"
    ids, sizes, has_ids = model.clusters.ids, np.zeros(model.clusters.size, np.intp), False
    (folder / POINTS).mkdir()
    with (folder / POINTS / "part-00000").open("wb") as part:
        for found, names in result.assignments():
            if not np.isin(found.clusters, ids).all():
                raise CanopyError(f"{result.path}: a point is in a cluster that doesn't exist")
            if sizes.any() and has_ids != (names is not None):
                raise CanopyError(f"{result.path}: some points have names, and others none")
            has_ids = names is not None
            np.add.at(sizes, np.searchsorted(ids, found.clusters), 1)
            part.write(assignment_lines(found, names))
    rows = int(sizes.sum())
    counts: dict[str, Any] = {"rows": rows, "missing": 0, "malformed": 0, "sizes": sizes.tolist()}
    write_summary(
        Summary(input="Mahout's result", has_ids=has_ids, emit="nearest", **counts), folder
    )
    return f"{model.clusters.size:,} clusters as JSON, and {rows:,} clustered points as text"


def _result_to_mahout(
    site: Site, result: StoredResult, folder: Path, points: Sequence[str] | None, size: int | None
) -> str:
    model, summary = result.model, result.summary
    size, rounds = _vector_size(model.policy.dimensions, size), model.policy.kmeans_rounds
    converged = np.full(model.clusters.size, bool(summary and summary.converged))
    kmeans = mahout_clusters.KMeansState(mahout_clusters.DEFAULT_DELTA, converged)
    mahout_clusters.write_model(
        folder / final_clusters(rounds), model, size, kmeans if rounds else None
    )
    written = f"{model.clusters.size:,} clusters in Mahout's form"
    if not points:
        return written + " (--points adds the clustered points)" * bool(summary and summary.emit)

    (folder / POINTS).mkdir()
    with part_path(folder / POINTS, 0).open("wb") as part:
        blocks = _blocks(site, points, result)
        _write_points(result, blocks, ClusteredPointsWriter(part, size))
    return f"{written}, and their points"


def _blocks(site: Site, inputs: Sequence[str], result: StoredResult) -> Iterator[Block]:
    files = site.input_files(inputs)
    layout = settle_layout(files, site.options, result.model.policy.columns)
    result.model.fitted_to(layout.sparse, layout.dimensions)
    for split in plan_splits(files, layout, max(file.size for file in files)):
        yield from read_split(site.local_path(split.name), split, layout)


def _write_points(
    result: StoredResult, blocks: Iterator[Block], writer: ClusteredPointsWriter
) -> None:
    """Mahout's clustered points hold the vectors, so join the assignments to the input by row."""
    mismatch = CanopyError(f"--points doesn't have the rows that {result.path} was made from")
    batches = (found for found, _ in result.assignments())
    found, start = next(batches, None), 0
    for block in blocks:
        end = start + len(block.usable)
        while found and found.rows[0] < end:
            here = found.where(found.rows < end)
            rows = here.rows - start
            if (block.usable[rows] == np.isnan(here.distances)).any():
                raise mismatch
            writer.write(block, here._replace(rows=rows))
            found = found.where(found.rows >= end) if found.rows[-1] >= end else next(batches, None)
        start = end
    if not result.summary or start != result.summary.rows:
        raise mismatch
