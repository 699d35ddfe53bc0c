"""A model: clusters, and the policy that says how to compare points with them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from canopy.clusters import Clusters
from canopy.measures import Measure, make_measure
from canopy.points import Points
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

    def prepare(self, points: Points) -> Points:
        """From input rows to the space in which distances are taken."""
        return self.distance_measure().prepare(self._scale(points))

    def to_scaled_units(self, clusters: Clusters) -> Clusters:
        if not self.scaling:
            return clusters
        radii = clusters.radii / self.scaling.scale
        return clusters._replace(centers=self._scale(clusters.centers), radii=radii)

    def to_original_units(self, clusters: Clusters) -> Clusters:
        if not self.scaling:
            return clusters
        centers = clusters.centers * self.scaling.scale + self.scaling.shift
        return clusters._replace(centers=centers, radii=clusters.radii * self.scaling.scale)

    def _scale(self, points: Points) -> Points:
        if not self.scaling:
            return points
        return (points - np.array(self.scaling.shift)) / np.array(self.scaling.scale)


class Model(NamedTuple):
    clusters: Clusters  # in the input's own units
    policy: Policy

    def scaled_clusters(self) -> Clusters:
        return self.policy.to_scaled_units(self.clusters)
