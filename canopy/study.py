"""A sample of the input, with what has been learnt from it."""

from functools import cached_property

import numpy as np

from canopy.groups import Grouping, best_grouping, groupings
from canopy.measures import Measure
from canopy.points import Floats, Points
from canopy.sketch import sketch


class Study:
    """`sample` is uniform over `total_rows` rows, in their order, scaled and prepared."""

    def __init__(self, sample: Points, total_rows: int, measure: Measure, seed: int) -> None:
        self.sample, self.total_rows = sample, total_rows
        self.rows: int = sample.shape[0]
        self.measure, self._seed = measure, seed

    def random(self) -> np.random.Generator:
        """A fresh generator, so that no choice depends on which were made before it."""
        return np.random.default_rng(self._seed)

    @cached_property
    def sketch(self) -> Floats:
        return sketch(self.sample, self.measure)

    @cached_property
    def groupings(self) -> list[Grouping]:
        return groupings(self.sketch, self.random())

    @cached_property
    def groups(self) -> Grouping:
        return best_grouping(self.groupings)
