"""Run the command against a cluster, and compare what it wrote with the local runner's result."""

import atexit
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.commands import COMMAND, contents

CONF = Path(__file__).parents[2] / "conf"
PATIENCE = 900  # seconds; only a hang should reach it
# Saves each run the unpacking of NumPy.
INSTALLED_PYTHON = ["--no-ship-dependencies", "--python-bin", sys.executable]


def start(*arguments):
    command = [*COMMAND, *map(str, arguments)]
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell's background jobs inherit a deaf ear for Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    atexit.register(process.kill)  # if its test fails, it may wait for ever
    return process


def finish(process, status=0):
    """All that the command printed."""
    printed, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, printed
    return printed


def wait_for(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def hadoop(*arguments):
    done = subprocess.run(["hadoop", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def comparable(output):
    """Every file's bytes. Only the names of the points' parts may differ between runners."""
    files = contents(output)
    parts = [files.pop(name) for name in list(files) if name.startswith("clusteredPoints/part-")]
    assert "_SUCCESS" in files
    return files, sorted(filter(None, parts), key=lambda part: int(part.partition(b"\t")[0]))


def table(rows, newline="\n"):
    lines = ["id,x,y,z", *(f"p{n},{x},{y},{z}" for n, (x, y, z) in enumerate(rows))]
    return newline.join(lines) + newline
