"""A set of clusters, as columns."""

from typing import NamedTuple

import numpy as np

from canopy.points import Bools, Ints, Points, take


class Clusters(NamedTuple):
    """In order of id."""

    ids: Ints
    observations: Ints  # what each one observed: points, or after a reducer, centroids
    points: Ints  # the memberships behind those observations
    centers: Points
    radii: Points  # the observations' standard deviation along each coordinate

    @property
    def size(self) -> int:
        return len(self.ids)

    def where(self, keep: Bools) -> "Clusters":
        rows = np.flatnonzero(keep)
        return Clusters(
            self.ids[rows],
            self.observations[rows],
            self.points[rows],
            take(self.centers, rows),
            take(self.radii, rows),
        )
