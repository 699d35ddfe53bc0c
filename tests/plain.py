"""The algorithms as plain float64 loops. The fast paths must give the same answers."""

import math

import numpy as np


def distance(measure, a, b):
    gaps = np.abs(a - b)
    ab, aa, bb = (a * b).sum(), (a * a).sum(), (b * b).sum()
    match measure:
        case "euclidean":
            return math.sqrt((gaps * gaps).sum())
        case "squared-euclidean":
            return (gaps * gaps).sum()
        case "manhattan":
            return gaps.sum()
        case "chebyshev":
            return gaps.max()
        case "minkowski":
            return np.power((gaps * gaps * gaps).sum(keepdims=True), 1 / 3)[0]
    if aa == 0 or bb == 0:
        return float(aa != bb)
    denominator = math.sqrt(aa) * math.sqrt(bb) if measure == "cosine" else aa + bb - ab
    return 1 - max(-1, min(1, ab / denominator))


def canopies(measure, points, t1, t2):
    """For each canopy its rows, the founder first."""
    members = []
    for row, point in enumerate(points):
        distances = [distance(measure, point, points[rows[0]]) for rows in members]
        for rows, d in zip(members, distances, strict=True):
            if d < t1:
                rows.append(row)
        if not any(d < t2 for d in distances):
            members.append([row])
    return members


def textbook_canopies(measure, points, t1, t2):
    members, left = [], list(range(len(points)))
    while left:
        founder = left.pop(0)
        distances = {row: distance(measure, points[row], points[founder]) for row in left}
        members.append([founder] + [row for row in left if distances[row] < t1])
        left = [row for row in left if not distances[row] < t2]
    return members


def table(measure, points, centers):
    return np.array([[distance(measure, point, center) for center in centers] for point in points])
