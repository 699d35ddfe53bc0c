"""The jobs alone, as ordinary mrjob jobs."""

import io
import json
import subprocess
import sys

import pytest

from canopy.formats.blocks import InputFile, Layout
from jobs import driver
from jobs.canopy_job import CanopyJob
from jobs.classification_job import ClusterClassificationJob
from jobs.runners.local import LocalTask
from jobs.settings import Settings
from jobs.splits import default_split_size, plan_splits
from tests.commands import blobs, clusters_in, contents, write_rows

pytestmark = pytest.mark.usefixtures("in_tmp_path")

OPTIONS = ["--t1", "6", "--t2", "4", "--split-size", "2K"]


@pytest.fixture
def expected(in_tmp_path):
    driver.run(write_rows("points", blobs(200)), "expected", t1=6, t2=4, split_size=2048)
    return {
        name: b"".join(
            text for file, text in sorted(contents(f"expected/{name}").items()) if "part" in file
        )
        for name in ("clusters-0-final", "clusteredPoints")
    }


def python_m(module, *arguments, **popen):
    command = [sys.executable, "-m", f"jobs.{module}", *arguments]
    return subprocess.run(command, capture_output=True, check=False, **popen)


@pytest.mark.parametrize("runner", [[], ["-r", "local"]])
def test_python_m(expected, runner):
    assert (
        python_m("canopy_job", "points", *OPTIONS, *runner).stdout == expected["clusters-0-final"]
    )
    python_m("canopy_job", "points", *OPTIONS, *runner, "--output-dir", "model")
    assigned = python_m("classification_job", "points", "--model", "model", *runner)
    assert assigned.stdout == expected["clusteredPoints"]


def test_a_round_of_kmeans_alone(expected):
    lines = python_m("kmeans_job", "points", "--model", "expected").stdout.splitlines()
    driver.kmeans("points", "refined", model="expected", max_iterations=1)
    assert [json.loads(line) for line in lines] == clusters_in("refined")


def test_bad_input_alone():
    done = python_m("canopy_job", *OPTIONS, input=b"")
    assert done.returncode == 1
    assert done.stderr.endswith(b"\ncanopy: the input is empty: standard input\n")


def test_make_runner(expected):
    with open("points", "rb") as points:
        job = CanopyJob([*OPTIONS, "--no-conf"]).sandbox(stdin=io.BytesIO(points.read()))
    with job.make_runner() as runner:
        assert isinstance(runner, sys.modules["mrjob.inline"].InlineMRJobRunner)
        runner.run()
        assert [
            json.loads(line) for _, line in job.parse_output(runner.cat_output())
        ] == clusters_in("expected")
        assert runner.counters() == [{"canopy": {"rows": 200}}]

        classifying = ClusterClassificationJob(["points", "--model", runner.get_output_dir()])
        with classifying.make_runner() as second:
            second.run()
            assert b"".join(second.cat_output()) == expected["clusteredPoints"]


def test_mappers_emit_centroids_under_one_key_in_input_order(expected, monkeypatch):
    shuffled, seen = LocalTask._shuffled, []

    def record(task, finished):
        seen.extend(shuffled(task, finished))
        assert Settings.from_json(task.settings.to_json()) == task.settings
        return iter(seen)

    monkeypatch.setattr(LocalTask, "_shuffled", record)
    driver.build("points", "out", t1=6, t2=4, split_size=512)
    assert len(seen) > 10
    assert seen == sorted(seen)
    assert {line.split(b"\t")[0] for line in seen} == {b'"centroid"'}
    assert ClusterClassificationJob([]).steps()[0]["reducer"] is None


@pytest.mark.parametrize(
    ("size", "lengths"), [(110, [110]), (111, [100, 11]), (305, [100, 100, 105])]
)
def test_splits_follow_hadoops_rule(size, lengths):
    splits = plan_splits([InputFile("a.npy", size, None)], Layout(format="npy"), 100)
    assert [split.length for split in splits] == lengths


@pytest.mark.parametrize(("mib", "split_mib"), [(1, 8), (64, 8), (256, 32), (10**6, 128)])
def test_the_default_split_size(mib, split_mib):
    assert default_split_size([InputFile("a", mib << 20, None)]) == split_mib << 20
