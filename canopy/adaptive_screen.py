"""A product screen that finds the cheapest form that suits the data. Results never depend on it."""

from typing import Any

import numpy as np

from canopy.points import Floats, Points, is_sparse
from canopy.screens import ProductScreen

NARROWING = 0.7
# Costs a point, in multiply-adds of the product.
LEAST_SAVING = 1500
EXACT_PAIR, EXACT_VALUE = 1500, 80
# Points to let pass before the first try at narrowing, and after one that failed.
FIRST_WAIT, LATER_WAIT = 1024, 32768


class AdaptiveScreen:
    """Distance along the first few coordinates is a lower bound too, and where clusters lie well
    apart it lets hardly more through. So the screen narrows for as long as that pays.

    Where float32 can't tell near from far, it turns to float64.
    """

    def __init__(self, centers: Points) -> None:
        self._centers = centers
        self.screen, self._width = ProductScreen(centers, np.float32), centers.shape[1]
        self._wider: list[tuple[ProductScreen, int, float]] = []  # each with its width and cost
        self._wait = FIRST_WAIT

    def score(self, points: Points) -> tuple[Any, Floats]:
        return self.screen.score(points[:, : self._width] if self._wider else points)

    def accepts(self, candidates: int, squares: Floats, reach: Any) -> bool:
        """Judge the points last scored. If False, the screen has changed: score them again."""
        points, (centers, dimensions) = len(squares), self._centers.shape
        pair_cost = EXACT_PAIR + EXACT_VALUE * dimensions
        cost = self._width * centers + candidates / points * pair_cost
        if self._wider and cost > self._wider[-1][2]:
            self.screen, self._width, _ = self._wider.pop()
            self._wait = LATER_WAIT
            return False
        crowded = candidates > 4 * points and not self._wider
        if crowded and self.screen.dtype is np.float32 and self.screen.is_blurred(squares, reach):
            self.screen = ProductScreen(self._centers, np.float64)
            return False

        self._wait -= points
        width = int(self._width * NARROWING)
        may_pay = width and (self._width - width) * centers >= LEAST_SAVING
        if self._wait < 0 and may_pay and not is_sparse(self._centers):
            self._wider.append((self.screen, self._width, cost))
            self.screen = ProductScreen(self._centers[:, :width], self.screen.dtype)
            self._width = width
        return True
