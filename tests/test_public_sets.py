"""The default choices, on public data sets with known labels."""

import os
import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

from tests.commands import canopy_here, clusters_in, points_in, write_rows
from tests.mixtures import centroid_index


def labelled(folder, name, shuffle):
    if name == "dim032":
        table = np.loadtxt(folder / "dim032.csv", delimiter=",")
        points, labels = table[:, :-1], table[:, -1]
    else:
        points, labels = np.loadtxt(folder / f"{name}.data"), np.loadtxt(folder / f"{name}.labels")
    order = np.random.default_rng(0).permutation(len(labels)) if shuffle else slice(None)
    return points[order], labels[order]


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("name", ["s1", "s3", "a1", "a3", "unbalance", "d31", "birch1", "dim032"])
def test_kmeans_finds_every_cluster(shared_data, tmp_path, name, shuffle):
    points, labels = labelled(shared_data, name, shuffle)
    data = write_rows(tmp_path / "data", points)
    assert canopy_here("build", data, "-o", tmp_path / "out", "--kmeans") == 0
    centers = [cluster["center"] for cluster in clusters_in(tmp_path / "out")]
    assert centroid_index(centers, points, labels) == 0


@pytest.mark.parametrize(("shuffle", "split_size"), [(False, "8M"), (True, "16K")])
@pytest.mark.parametrize("name", ["s1", "a1", "a3", "d31", "dim032"])
def test_canopies_alone_are_close(shared_data, tmp_path, name, shuffle, split_size):
    points, labels = labelled(shared_data, name, shuffle)
    data = write_rows(tmp_path / "data", points)
    assert canopy_here("run", data, "-o", tmp_path / "out", "--split-size", split_size) == 0
    assert adjusted_rand_score(labels, points_in(tmp_path / "out")[:, 1]) >= 0.8


def test_news_stories(shared_data, tmp_path):
    lines = (shared_data / "r8-test-all-terms.txt").read_text().splitlines()[1:]
    topics, stories = zip(*(line.split("\t") for line in lines), strict=True)
    vectors = TfidfVectorizer(max_features=1500, stop_words="english").fit_transform(stories)
    dump_svmlight_file(vectors.sorted_indices(), range(len(lines)), str(tmp_path / "data"))
    assert canopy_here("run", tmp_path / "data", "-o", tmp_path / "out", "--measure", "cosine") == 0
    assert 4 <= len(clusters_in(tmp_path / "out")) <= 40
    assert adjusted_rand_score(topics, points_in(tmp_path / "out")[:, 1]) >= 0.4


def test_the_manuals_deduplication_example_on_cora(shared_data, tmp_path):
    lines = (shared_data / "coraATDV.tsv").read_text().splitlines()
    _, papers, citations = zip(*(line.split("\t") for line in lines), strict=True)
    (tmp_path / "records.txt").write_text("\n".join(citations) + "\n")
    page = (Path(__file__).parents[1] / "docs/deduplication.md").read_text()
    vectors, pairs, in_python = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "vectors.py").write_text(vectors)
    (tmp_path / "pairs.py").write_text(pairs)
    (tmp_path / "both.py").write_text(vectors + in_python + "print(len(first))")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)) + "python both.py > count"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)

    compared = set(map(tuple, np.loadtxt(tmp_path / "pairs.txt", int).tolist()))
    every = list(combinations(range(len(papers)), 2))
    duplicates = {(a, b) for a, b in every if papers[a] == papers[b]}
    assert len(compared & duplicates) > 0.94 * len(duplicates)
    assert len(compared) < 0.06 * len(every)
    assert int((tmp_path / "count").read_text()) == len(compared)
