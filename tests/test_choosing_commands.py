"""Choosing thresholds and k through the commands."""

import re
import sys
from subprocess import run

import numpy as np
import pytest

from tests.commands import canopy_here, clusters_in, contents, points_in, policy_in, write_rows
from tests.mixtures import centroid_index, mixture


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "data", mixture(3, 7, gap=5, shuffle=False)[0])


@pytest.mark.parametrize("more", [[], ["--kmeans"], ["--kmeans", "--scale", "standard"]])
def test_what_is_printed_gives_the_same_result(data, tmp_path, capsys, monkeypatch, more):
    monkeypatch.setattr("canopy.thresholds.MOST_ROWS", 300)  # fewer than the input
    assert canopy_here("run", data, "-o", tmp_path / "a", *more) == 0
    printed = capsys.readouterr().out
    words = re.search(r"Thresholds +(.*) \(chosen", printed)[1].split()
    words += re.search(r"-k \d+", printed)[0].split() if more else []
    assert canopy_here("run", data, "-o", tmp_path / "b", *words) == 0
    assert clusters_in(tmp_path / "a") == clusters_in(tmp_path / "b")
    assert np.array_equal(points_in(tmp_path / "a"), points_in(tmp_path / "b"))


def test_a_sorted_input_in_many_splits_on_any_number_of_cores(tmp_path, monkeypatch):
    monkeypatch.setattr("canopy.thresholds.MOST_ROWS", 1000)
    points, labels = mixture(3, 12, rows=400, shuffle=False)
    common = ["run", write_rows(tmp_path / "data", points), "--kmeans", "--split-size", "32K"]
    assert canopy_here(*common, "-o", tmp_path / "a", "-r", "inline") == 0
    assert canopy_here(*common, "-o", tmp_path / "b", "--num-cores", 3) == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    centers = [cluster["center"] for cluster in clusters_in(tmp_path / "a")]
    assert centroid_index(centers, points, labels) == 0


@pytest.mark.parametrize("criterion", ["auto", "bic", "cross-validation", "mean-distance"])
def test_tune_marks_what_run_uses(data, tmp_path, capsys, criterion):
    assert canopy_here("tune", data, "--criterion", criterion) == 0
    table = capsys.readouterr().out
    (marked,) = [line.split() for line in table.splitlines() if line.startswith("*")]
    assert canopy_here("run", data, "-o", tmp_path / "out", "--criterion", criterion) == 0
    policy, count = policy_in(tmp_path / "out"), len(clusters_in(tmp_path / "out"))
    assert list(map(float, marked[1:4])) == [policy["t1"], policy["t2"], count]
    assert table.endswith(f"--t1 {marked[1]} --t2 {marked[2]}\n")


def test_tune_places_given_thresholds_among_the_others(data, capsys):
    assert canopy_here("tune", data, "--t1", 7, "--t2", 3.14159) == 0
    assert re.search(r"^\* +7 +3\.14159 ", capsys.readouterr().out, re.MULTILINE)


def test_k_with_an_earlier_model(data, tmp_path):
    assert (
        canopy_here("build", data, "-o", tmp_path / "a", "--t2", 9, "--measure", "manhattan") == 0
    )
    assert (
        canopy_here("kmeans", data, "--model", tmp_path / "a", "-o", tmp_path / "b", "-k", 11) == 0
    )
    assert set(points_in(tmp_path / "b")[:, 1]) == set(range(11))


def test_too_large_a_k_is_explained(data, tmp_path, capsys):
    assert canopy_here("run", data, "-o", tmp_path / "out", "-k", 421) == 1
    assert "distinct points in the input is 420" in capsys.readouterr().err


def test_choosing_imports_nothing_slow(data, tmp_path):
    command = ["-m", "jobs.cli", "run", data, "-o", tmp_path / "out", "--kmeans"]
    done = run([sys.executable, "-X", "importtime", *command], capture_output=True, text=True)
    assert "canopy.seeding" in done.stderr
    assert not re.search(r"\| +(scipy|sklearn|pandas)\b", done.stderr)
