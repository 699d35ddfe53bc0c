"""The nearest centres other than a point's own."""

import numpy as np

from canopy.measures import Measure
from canopy.points import Floats, Ints, Points, slices
from canopy.screens import PAIRS_AT_ONCE, ProductScreen
from canopy.vectors import Vectors


def nearest_rivals(
    measure: Measure, points: Points, centers: Points, own: Ints, count: int
) -> tuple[Ints, Floats]:
    """Up to `count` for each point, nearest first and ties to the first, and their distances."""
    count = min(count, centers.shape[0] - 1)
    rivals, distances = np.empty((len(own), count), np.intp), np.empty((len(own), count))
    if not count:
        return rivals, distances
    embedding, targets = measure.embedding(centers), Vectors(centers)
    screen = ProductScreen(embedding.map(centers), np.float64)
    for part in slices(len(own), max(PAIRS_AT_ONCE // 2 // targets.count, 64)):
        some = Vectors(points[part])
        scores, squares = screen.score(embedding.map(some.points))
        each = np.arange(some.count)
        scores[each, own[part]] = -np.inf
        guesses = np.empty((some.count, count), np.intp)
        for guess in guesses.T:
            guess[:] = scores.argmax(axis=1)
            scores[each, guess] = -np.inf
        rows, columns = np.repeat(each, count), guesses.ravel()
        exact = measure.distances(some, rows, targets, columns)
        reach = embedding.reach(exact.reshape(guesses.shape).max(axis=1))
        more_rows, more_columns = screen.candidates(scores, squares, reach)
        exact = np.append(exact, measure.distances(some, more_rows, targets, more_columns))
        rows, columns = np.append(rows, more_rows), np.append(columns, more_columns)
        order = np.lexsort((columns, exact, rows))
        best = order[np.searchsorted(rows[order], each)[:, None] + np.arange(count)]
        rivals[part], distances[part] = columns[best], exact[best]
    return rivals, distances
