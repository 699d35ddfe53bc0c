"""Generated data whose clusters are known, and how to tell whether they were found."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist


def mixture(dimensions, k, *, rows=60, sizes=1, spreads=1, noise=0, gap=7, seed=0, shuffle=True):
    """Gaussians and their labels, -1 for uniform noise.

    Sizes lie round `rows` and differ by up to the factor `sizes`; spreads likewise. Centres are
    packed about as closely as `gap` standard deviations allow, and more loosely above 8 dimensions.
    """
    rng = np.random.default_rng(seed)
    deviations = spreads ** rng.uniform(-0.5, 0.5, k)
    counts = (rows * sizes ** rng.uniform(-0.5, 0.5, k)).astype(int)
    gap *= max(1, 0.4 + 0.6 * (dimensions / 8) ** 0.5)
    side = gap * k ** (1 / dimensions) / dimensions**0.5
    centers, placed, misses = np.zeros((k, dimensions)), 0, 0
    while placed < k:
        center = rng.uniform(0, side, dimensions)
        room = gap * (deviations[:placed] + deviations[placed]) / 2
        if np.all(np.linalg.norm(centers[:placed] - center, axis=1) >= room):
            centers[placed], placed, misses = center, placed + 1, 0
        elif (misses := misses + 1) % 30 == 0:
            side, centers = side * 1.03, centers * 1.03
    labels = np.repeat(np.arange(k), counts)
    points = centers[labels] + rng.normal(size=(len(labels), dimensions)) * deviations[labels, None]
    strays = rng.uniform(points.min(0), points.max(0), (int(noise * len(labels)), dimensions))
    points, labels = np.vstack([points, strays]), np.append(labels, np.full(len(strays), -1))
    order = rng.permutation(len(labels)) if shuffle else np.arange(len(labels))
    return points[order], labels[order]


def documents(topics=8, rows=400, seed=0):
    """Sparse rows: some of their topic's terms, and some of any."""
    rng = np.random.default_rng(seed)
    terms, labels = rng.integers(20_000, size=(topics, 30)), rng.integers(topics, size=rows)
    topical = rng.permuted(terms[labels], axis=1)[:, :18]
    columns = np.hstack([topical, rng.integers(20_000, size=(rows, 10))]).ravel()
    cells = np.repeat(np.arange(rows), 28), columns
    return csr_array((rng.uniform(0.5, 1.5, len(columns)), cells), (rows, 20_000)), labels


def centroid_index(centers, points, labels):
    """0 if the found centres and the true ones pair off as nearest neighbours."""
    true = [points[labels == label].mean(axis=0) for label in np.unique(labels[labels >= 0])]
    distances = cdist(centers, true)
    return max(
        len(true) - len(set(distances.argmin(axis=1))),
        len(centers) - len(set(distances.argmin(axis=0))),
    )
