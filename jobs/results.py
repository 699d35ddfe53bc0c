"""Open a stored result, ours or Mahout's, wherever it is."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from canopy.classifier import Assignments
from canopy.errors import CanopyError
from canopy.formats.assignment_files import Assigned, read_assignments
from canopy.formats.cluster_files import is_mahout_model, read_model
from canopy.formats.result_files import (
    POINTS,
    SAMPLE,
    SUCCESS,
    SUMMARY,
    Summary,
    read_sample,
    read_summary,
)
from canopy.model import Model
from canopy.points import Points
from jobs.runners.site import Site


class StoredResult:
    """`path` is a result's folder, or the clusters folder itself. Fetches only what is used."""

    def __init__(self, site: Site, path: str) -> None:
        self._site, self.path = site, path.rstrip("/") or path
        files = site.storage(path).files(self.path)
        if files is None:
            raise CanopyError(f"{path} doesn't exist")
        self._entries = {file.path[len(self.path) + 1 :].partition("/")[0] for file in files}

    @cached_property
    def model(self) -> Model:
        finals = [name for name in self._entries if re.fullmatch(r"clusters-\d+-final", name)]
        if len(finals) > 1:
            raise CanopyError(f"{self.path} holds several final clusters folders: name one")
        if finals:
            name, folder = f"{self.path}/{finals[0]}", self._local(finals[0])
            if SUCCESS not in self._entries and not is_mahout_model(folder):
                raise CanopyError(f"{self.path} is unfinished: it has no {SUCCESS}")
        elif SUMMARY not in self._entries and any(
            name.startswith(("part-", "_policy")) for name in self._entries
        ):
            name, folder = self.path, Path(self._site.local_path(self.path))
        else:
            raise CanopyError(f"{self.path} holds no clusters: give the -o folder of a run")
        return read_model(folder, name)

    @cached_property
    def summary(self) -> Summary | None:
        return read_summary(self._local(SUMMARY)) if SUMMARY in self._entries else None

    @cached_property
    def sample(self) -> Points | None:
        return read_sample(self._local(SAMPLE)) if SAMPLE in self._entries else None

    def assignments(self) -> Iterator[Assigned]:
        """In row order. Mahout records no row numbers, so its points are numbered as stored."""
        if POINTS not in self._entries:
            raise CanopyError(f"{self.path} has no {POINTS}: `canopy classify` assigns points")
        if self.summary:
            return read_assignments(self._local(POINTS), self.summary)
        return self._mahout_assignments()

    def _mahout_assignments(self) -> Iterator[Assigned]:
        from canopy.formats.mahout_points import read_clustered_points

        first = 0
        for part in sorted(self._local(POINTS).glob("part-*")):
            with part.open("rb") as stream:
                for found in read_clustered_points(stream, f"{self.path}/{POINTS}"):
                    rows = first + np.arange(len(found.clusters))
                    yield Assigned(Assignments(rows, *found[:3]), found.names)
                    first += len(rows)

    def _local(self, name: str) -> Path:
        return Path(self._site.local_path(f"{self.path}/{name}"))
