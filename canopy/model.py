"""A model: clusters, and the policy that says how to compare points with them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from canopy.clusters import Clusters
from canopy.errors import CanopyError
from canopy.measures import Measure, make_measure
from canopy.points import Points, sparse_rows
from canopy.scaling import Scaling


@dataclass(frozen=True, kw_only=True)
class Policy:
    measure: str
    exponent: float = 3.0
    # In scaled units. Mahout's models have none, and T3/T4 exist only after a reducer.
    t1: float | None = None
    t2: float | None = None
    t3: float | None = None
    t4: float | None = None
    sparse: bool = False
    dimensions: int | None = None  # None where sparse rows declare none
    columns: list[str] | None = None
    scaling: Scaling | None = None
    kmeans_rounds: int = 0

    def distance_measure(self) -> Measure:
        return make_measure(self.measure, self.exponent)

    def thresholds(self) -> tuple[float, float]:
        assert self.t1 is not None
        assert self.t2 is not None
        return self.t1, self.t2

    def notable_thresholds(self) -> dict[str, float]:
        """Those that are known, less T3 and T4 where they are just T1 and T2."""
        thresholds = {"t1": self.t1, "t2": self.t2}
        if (self.t3, self.t4) != (self.t1, self.t2):
            thresholds |= {"t3": self.t3, "t4": self.t4}
        return {name: value for name, value in thresholds.items() if value is not None}

    def prepare(self, points: Points) -> Points:
        """From input rows to the space in which distances are taken."""
        return self.distance_measure().prepare(self.scaled(points))

    def scaled(self, points: Points) -> Points:
        if not self.scaling:
            return points
        return (points - np.array(self.scaling.shift)) / np.array(self.scaling.scale)


class Model(NamedTuple):
    clusters: Clusters  # in the input's own units
    policy: Policy

    @staticmethod
    def of(scaled: Clusters, policy: Policy) -> "Model":
        """From clusters that were found among scaled points."""
        if not policy.scaling:
            return Model(scaled, policy)
        _, shift, scale = policy.scaling
        centers, radii = scaled.centers * scale + shift, scaled.radii * scale
        return Model(scaled._replace(centers=centers, radii=radii), policy)

    def scaled_clusters(self) -> Clusters:
        clusters, policy = self
        if not policy.scaling:
            return clusters
        radii = clusters.radii / policy.scaling.scale
        return clusters._replace(centers=policy.scaled(clusters.centers), radii=radii)

    def fitted_to(self, sparse: bool, dimensions: int | None) -> "Model":
        """The model in the form of the points that it is to meet, if they suit it."""
        clusters, policy = self
        if dimensions and policy.dimensions and dimensions != policy.dimensions:
            raise CanopyError(
                f"the points have {dimensions:,} dimensions, "
                f"but the model's clusters have {policy.dimensions:,}"
            )
        if sparse == policy.sparse:
            return self
        if dimensions != policy.dimensions or policy.scaling:
            theirs, ours = ("sparse", "dense") if sparse else ("dense", "sparse")
            raise CanopyError(f"the points are {theirs}, but the model is of {ours} points")

        def converted(vectors: Points) -> Points:
            if not sparse:
                return vectors[:, :dimensions].toarray()
            rows, indices = np.nonzero(vectors)
            starts = np.searchsorted(rows, np.arange(len(vectors) + 1))
            return sparse_rows(vectors[rows, indices], indices, starts)

        centers, radii = converted(clusters.centers), converted(clusters.radii)
        return Model(
            clusters._replace(centers=centers, radii=radii), replace(policy, sparse=sparse)
        )
