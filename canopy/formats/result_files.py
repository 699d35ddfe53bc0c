"""The names in a result's folder, and the two files that describe the run."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from canopy.errors import CanopyError
from canopy.points import Points, is_sparse, sparse_rows

POINTS = "clusteredPoints"
SUMMARY = "_summary"
SAMPLE = "_sample.npz"
REPORT = "report.html"
SUCCESS = "_SUCCESS"


def final_clusters(rounds: int) -> str:
    return f"clusters-{rounds}-final"


@dataclass(frozen=True, kw_only=True)
class Summary:
    input: str  # what was read: the format, and the columns used and ignored
    has_ids: bool
    rows: int
    missing: int  # rows left out for a missing value
    malformed: int  # rows left out by --skip-bad-rows
    method: str | None = None  # None if the clusters came from --model
    thresholds_chosen: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # others given that shaped the result
    converged: bool | None = None  # None without k-means
    # Without classification, the rest are None.
    emit: str | None = None
    outliers: int | None = None
    sizes: list[int] | None = None  # the rows written for each cluster, in order of id

    def lines(self) -> int:
        """In the clustered points."""
        return sum(self.sizes or []) + (self.outliers or 0) + self.missing + self.malformed


def write_summary(summary: Summary, folder: Path) -> None:
    (folder / SUMMARY).write_text(json.dumps(vars(summary)) + "\n")


def read_summary(file: Path) -> Summary:
    try:
        return Summary(**json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise CanopyError(f"the result's {SUMMARY} is damaged: {error}") from error


def write_sample(points: Points, folder: Path) -> None:
    """Some input rows, in their own units, for the report."""
    if is_sparse(points):
        np.savez(folder / SAMPLE, values=points.data, indices=points.indices, starts=points.indptr)
    else:
        np.savez(folder / SAMPLE, points=points)


def read_sample(file: Path) -> Points:
    try:
        with np.load(file, allow_pickle=False) as arrays:
            return arrays["points"] if "points" in arrays else sparse_rows(**arrays)
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise CanopyError(f"the result's {SAMPLE} is damaged: {error}") from error
