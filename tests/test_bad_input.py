"""One clear message, a status, and no output."""

import os
from pathlib import Path

import numpy as np
import pytest

from tests.commands import blobs, canopy, canopy_here, write_rows

pytestmark = pytest.mark.usefixtures("in_tmp_path")

GOOD = "0 0\n1 1\n9 9\n"
THRESHOLDS = "--t1 3 --t2 2"


@pytest.fixture
def refused(capsys):
    def check(command, status, *phrases):
        before = os.listdir()
        capsys.readouterr()
        assert canopy_here(*command.split()) == status
        (message,) = capsys.readouterr().err.splitlines()
        for phrase in phrases:
            assert phrase in message
        assert os.listdir() == before

    return check


@pytest.mark.parametrize("runner", ["inline", "local"])
@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("", ["empty"]),
        ("\n \n", ["empty"]),
        (GOOD * 9000 + "1 2 3\n" + GOOD, ["points", "line 27001"]),
        (GOOD * 9000 + "1 two\n" + GOOD, ["points", "line 27001", "two"]),
        (GOOD * 9000 + "1 inf\n" + GOOD, ["points", "line 27001", "inf"]),
        ("x,y\n1,NA\nNA,2\n", ["no usable row"]),
    ],
    ids=["empty", "blank", "ragged", "word", "infinity", "all missing"],
)
def test_bad_rows(refused, text, phrases, runner):
    Path("points").write_text(text)
    refused(f"run points -o out {THRESHOLDS} --split-size 30K -r {runner}", 1, *phrases)


@pytest.mark.parametrize(
    ("options", "status", "phrase"),
    [
        ("--t1 1 --t2 2", 2, "--t1 (1) is less than --t2 (2)"),
        (f"{THRESHOLDS} --t3 1 --t4 2", 2, "--t3 (1) is less than --t4 (2)"),
        ("--t1 1 --t2 -1", 2, "--t2 is -1"),
        ("--t1 nan --t2 1", 2, "--t1 is nan"),
        ("--t1 3 --t2 1 --measure cosine", 2, "no cosine distance is above 2"),
        ("--t1 1.1 --t2 1 --measure jaccard", 2, "no jaccard distance is above 1"),
        (f"{THRESHOLDS} --exponent 0.5", 2, "--exponent is 0.5"),
        (f"{THRESHOLDS} --outlier-threshold 5", 2, "--max-distance"),
        (f"{THRESHOLDS} --split-size lots", 2, "'lots' is not a size"),
        (f"{THRESHOLDS} --num-cores 0", 2, "--num-cores is 0"),
        (f"{THRESHOLDS} -c missing.yaml", 2, "missing.yaml"),
        (f"{THRESHOLDS} -r spark", 2, "doesn't tell a task its split"),
        (f"{THRESHOLDS} -r dataproc", 2, "Google has withdrawn"),
        (f"{THRESHOLDS} --dry-run", 2, "only with -r emr"),
        (f"{THRESHOLDS} --t5 1", 2, "--t5"),
        (f"{THRESHOLDS} --cluster-filter 2", 1, "--cluster-filter 2 leaves no cluster"),
        (f"{THRESHOLDS} --cluster-filter 2 --method sequential", 1, "leaves no cluster"),
        (f"{THRESHOLDS} --cluster-filter 1 --filter-centroids", 1, "leaves no cluster"),
        ("--t1 1 --t2 1 --max-canopies 2", 1, "make T2 (and T4, if given) larger"),
        (f"{THRESHOLDS} elsewhere", 1, "the input elsewhere doesn't exist"),
    ],
)
def test_bad_options(refused, options, status, phrase):
    Path("points").write_text(GOOD)
    refused(f"run points -o out {options}", status, phrase)


def test_an_output_that_exists(refused):
    Path("points").write_text(GOOD)
    os.mkdir("out")
    refused(f"run points -o out {THRESHOLDS}", 1, "out exists", "--overwrite")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [("1 2 3\n", "3 dimensions, but the model's clusters have 2"), ("a 1:2\n", "are sparse")],
)
def test_points_that_do_not_suit_the_model(refused, text, phrase):
    Path("points").write_text(GOOD)
    Path("others").write_text(text)
    assert canopy_here("build", "points", "-o", "model", *THRESHOLDS.split()) == 0
    refused("classify others --model model -o out", 1, phrase)


def test_sparse_rows_are_not_scaled(refused):
    Path("points").write_text("a 1:2\n")
    refused(f"run points -o out {THRESHOLDS} --scale standard", 2, "sparse")


def test_too_many_canopies_at_the_default_limit():
    write_rows("points", np.random.default_rng(0).random((110_000, 2)))
    done = canopy("run", "points", "-o", "out", "--t1", 1e-7, "--t2", 1e-7, status=1)
    assert "more than 100,000 canopies" in done.stderr


def test_messages_do_not_steer_the_terminal():
    write_rows("points", blobs(3))
    assert "\x1b" not in canopy("run", "\x1b[2J", "-o", "out", status=1).stderr
