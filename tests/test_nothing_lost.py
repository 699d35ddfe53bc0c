"""Each fault is really caused, and the earlier result must come through it whole."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from canopy.errors import CanopyError
from jobs import driver
from jobs.runners.storage import LocalStorage
from tests.commands import COMMAND, blobs, canopy, clusters_in, contents, write_rows

pytestmark = pytest.mark.usefixtures("in_tmp_path")

MAHOUT_RESULT = Path(__file__).parent / "data" / "mahout" / "files" / "blobs-canopy"


@pytest.fixture
def earlier(in_tmp_path):
    driver.run(write_rows("points", blobs(100)), "out", t1=6, t2=4)
    return contents("out")


def overwrite(inputs="points", output="out"):
    return driver.run(inputs, output, t1=99, t2=99, overwrite=True)


def test_overwrite_replaces_results_and_empty_folders(earlier):
    shutil.copytree(MAHOUT_RESULT, "mahout")
    os.mkdir("empty")
    for output in "out", "mahout", "empty":
        overwrite(output=output)
        assert len(clusters_in(output)) == 1
    assert sorted(os.listdir()) == ["empty", "mahout", "out", "points"]


@pytest.mark.parametrize("name", ["notes.txt", "clusteredPoints/notes.txt"])
def test_overwrite_spares_a_result_that_holds_other_files(earlier, name):
    Path("out", name).write_text("mine")
    with pytest.raises(CanopyError, match=f"it holds {name}"):
        overwrite()
    assert contents("out") == earlier | {name: b"mine"}


def test_overwrite_spares_files_and_the_output_of_other_jobs(earlier):
    os.mkdir("other")
    Path("other/part-00000").write_text("1 2\n")
    Path("other/_SUCCESS").touch()
    with pytest.raises(CanopyError, match="not just that"):
        overwrite(output="other")
    with pytest.raises(CanopyError, match="it is a file"):
        overwrite(output="other/part-00000")
    assert len(contents("other")) == 2


def test_overwrite_spares_the_input_and_the_model(earlier):
    os.symlink("out/clusteredPoints", "link")
    for inputs in "out/clusteredPoints", "link":
        with pytest.raises(CanopyError, match="this run reads"):
            overwrite(inputs)
    for model in "out", "out/clusters-0-final":
        with pytest.raises(CanopyError, match="this run reads"):
            driver.classify("points", "out", model=model, overwrite=True)
    assert contents("out") == earlier


def test_a_failed_run_replaces_nothing(earlier):
    Path("bad").write_text("1 2\n3 4\n5\n")
    with pytest.raises(CanopyError, match="line 3"):
        overwrite("bad")
    assert contents("out") == earlier
    assert sorted(os.listdir()) == ["bad", "out", "points"]


def test_an_interrupt_between_the_two_renames(earlier, monkeypatch):
    def move(_, source, target):
        if "partial" in source:
            raise KeyboardInterrupt
        os.rename(source, target)

    monkeypatch.setattr(LocalStorage, "move", move)
    with pytest.raises(KeyboardInterrupt):
        overwrite()
    assert contents("out") == earlier


def test_a_disk_that_takes_no_more(earlier):
    def limit_files():  # a write past the limit fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    write_rows("more", blobs(20_000, dimensions=1))
    options = "--overwrite", "--t1", 6, "--t2", 4, "--split-size", "80K"
    done = canopy("run", "more", "-o", "out", *options, status=1, preexec_fn=limit_files)
    assert "File too large" in done.stderr
    assert contents("out") == earlier
    assert sorted(os.listdir()) == ["more", "out", "points"]


def wait_for(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.01)
    raise AssertionError("it never happened")


def living_processes(group):
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,pgid=,stat="], text=True)
    rows = [line.split() for line in listing.splitlines()]
    return {int(pid) for pid, pgid, state in rows if int(pgid) == group and state[0] != "Z"}


@pytest.mark.parametrize(
    ("victim", "signal_number", "status", "message"),
    [
        ("all", signal.SIGINT, 130, "interrupted"),
        ("driver", signal.SIGTERM, 130, "interrupted"),
        ("driver", signal.SIGKILL, -9, ""),
        ("worker", signal.SIGKILL, 1, "a worker process died"),
    ],
)
def test_signals(earlier, tmp_path, victim, signal_number, status, message):
    np.save("slow.npy", np.random.default_rng(0).random((200_000, 16)))  # all are founders
    os.mkdir("scratch")
    options = "--overwrite --t1 0.01 --t2 0.01 --num-cores 2 --split-size 12M"
    process = subprocess.Popen(
        [*COMMAND, "run", "slow.npy", "-o", "out", *options.split()],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_for(lambda: len(living_processes(process.pid)) >= 3)
        worker = max(living_processes(process.pid) - {process.pid})
        os.kill(
            {"all": -process.pid, "driver": process.pid, "worker": worker}[victim], signal_number
        )
        errors = process.communicate(timeout=60)[1]
        wait_for(lambda: not living_processes(process.pid))
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    assert process.returncode == status
    assert message in errors
    assert "Traceback" not in errors
    assert contents("out") == earlier
    assert not os.listdir("scratch")
    for leftover in Path().glob(".out.*"):
        assert status == -9
        canopy("dump", leftover, status=1)


@pytest.mark.parametrize(
    ("name", "keep", "phrase"),
    [
        ("_SUCCESS", None, "unfinished"),
        ("clusters-0-final/_policy", None, "damaged"),
        ("clusters-0-final/_policy", lambda text: text[:-9], "damaged"),
        ("clusters-0-final/part-00000", None, "its parts hold 0"),
        ("clusters-0-final/part-00000", lambda text: text[:-9], "damaged"),
        ("clusters-0-final/part-00000", lambda text: text.splitlines()[0], "its parts hold 1"),
        ("clusters-0-final/part-00000", lambda text: text.replace("[", "[1,"), "3 values"),
        ("clusters-0-final/part-00000", lambda text: text.replace("[", "[null,", 1), "damaged"),
        (
            "clusteredPoints/part-00000",
            lambda text: text.splitlines()[0] + "\n",
            "should be 100 lines",
        ),
        ("clusteredPoints/part-00000", lambda text: text[:-9], "damaged"),
    ],
)
def test_a_result_with_something_missing(earlier, name, keep, phrase):
    file = Path("out", name)
    if keep:
        file.write_text(keep(file.read_text()))
    else:
        file.unlink()
    assert phrase in canopy("dump", "out", "--points", status=1).stderr
