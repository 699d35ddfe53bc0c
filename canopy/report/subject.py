"""What the sections of a report know about the result."""

from functools import cached_property

import numpy as np

from canopy.formats.result_files import Summary
from canopy.model import Model
from canopy.points import Ints, Points, is_sparse, sparse_rows
from canopy.report.markup import counted


class Subject:
    """Mahout's results have no summary and no sample. The sample is in the input's units."""

    def __init__(self, model: Model, summary: Summary | None, sample: Points | None) -> None:
        self.model, self.summary = model, summary
        self.clusters, self.policy = model
        self.sample = self.clusters.centers[:0] if sample is None else sample
        self.sampled: int = self.sample.shape[0]

        if summary and summary.sizes:
            self.sizes, self.unit = np.array(summary.sizes), "rows"
        else:
            self.sizes = self.clusters.points
            self.unit = "observations" if self.policy.t2 is None else "memberships"
        self.largest_first: Ints = np.argsort(-self.sizes, kind="stable")

    def describe(self, cluster: int) -> str:
        """Here and throughout, a cluster is known by its position, not its id."""
        return f"Cluster {self.clusters.ids[cluster]}: {counted(self.sizes[cluster], self.unit)}"

    def column_name(self, column: int) -> str:
        """Of a column of `narrow` points."""
        if self.policy.sparse:
            return f"index {self._used_indices[column]}"
        return self.policy.columns[column] if self.policy.columns else f"x{column + 1}"

    def narrow(self, points: Points) -> Points:
        """Without the columns that no sparse centre or sampled row uses: there are billions."""
        if not is_sparse(points):
            return points
        columns = np.searchsorted(self._used_indices, points.indices)
        return sparse_rows(points.data, columns, points.indptr, len(self._used_indices))

    @cached_property
    def _used_indices(self) -> Ints:
        used = np.union1d(self.clusters.centers.indices, self.sample.indices)
        return used if used.size else np.zeros(1, np.intp)


def dense(points: Points) -> Points:
    return points.toarray() if is_sparse(points) else points
