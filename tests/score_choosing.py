"""Print the table in docs/choosing.md: python -m tests.score_choosing [SEED]. Takes minutes."""

import itertools
import sys

import numpy as np
from sklearn.metrics import adjusted_rand_score

from canopy import CanopyClustering
from tests.mixtures import centroid_index, mixture

KINDS = {
    "Alike, 6 deviations apart": {"gap": 6},
    "Overlapping, 4 apart": {"gap": 4, "rows": 200},
    "Sizes differ 20 times": {"sizes": 20},
    "Spreads differ 4 times": {"spreads": 4},
    "1% noise": {"noise": 0.01},
    "Sizes 10, spreads 3, 1% noise": {"sizes": 10, "spreads": 3, "noise": 0.01},
}
FEW = list(itertools.product([2, 3, 8, 32, 128], [2, 5, 15, 50])) * 2 + [(500, 3), (500, 12)]
MANY = [(2, 300), (16, 300), (2, 1000), (16, 1000)]


def score(shapes, kind, seeds):
    indices, agreements = [], []
    for (dimensions, k), seed in zip(shapes, seeds, strict=False):
        settings = {"rows": 100, "seed": seed, "shuffle": seed % 2} | kind
        points, labels = mixture(dimensions, k, **settings)
        refined = CanopyClustering(kmeans=True).fit(points)
        indices.append(centroid_index(refined.cluster_centers_, points, labels))
        canopies = CanopyClustering(refined.t1_, refined.t2_, method="mapreduce").fit(points)
        agreements.append(adjusted_rand_score(labels, canopies.labels_))
    right = f"{indices.count(0)} of {len(shapes)}"
    return f"{right} | {max(indices)} | {np.median(agreements):.2f}"


if __name__ == "__main__":
    seeds = itertools.count(int(sys.argv[1]) if sys.argv[1:] else 0)
    for name, kind in KINDS.items():
        print(f"| {name} | {score(FEW, kind, seeds)} | {score(MANY, kind, seeds)} |", flush=True)
