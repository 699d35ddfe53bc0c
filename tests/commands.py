"""Run the `canopy` command as a user would, and read what it wrote."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from jobs.cli.main import main

COMMAND = [sys.executable, "-m", "jobs.cli"]


def canopy(*arguments, status=0, **popen):
    """In a process of its own."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **popen
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def canopy_here(*arguments):
    """In this process, which is much quicker. Returns the exit status."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as ending:
        return ending.code
    return 0


def clusters_in(output):
    (folder,) = Path(output).glob("clusters-*-final")
    return [json.loads(line) for line in _lines(folder)]


def policy_in(output):
    (file,) = Path(output).glob("clusters-*-final/_policy")
    return json.loads(file.read_text())


def points_in(output):
    """Columns: row, cluster, distance, weight."""
    lines = _lines(Path(output) / "clusteredPoints")
    return np.array([line.split("\t")[:4] for line in lines], float)


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def write_rows(path, rows):
    np.savetxt(path, rows, fmt="%.17g")
    return path


def blobs(rows, dimensions=3, groups=5, seed=0):
    rng = np.random.default_rng(seed)
    centers = rng.uniform(-20, 20, (groups, dimensions))
    return (centers[rng.integers(groups, size=rows)] + rng.normal(size=(rows, dimensions))).round(4)


def _lines(folder):
    return "".join(part.read_text() for part in sorted(folder.glob("part-*"))).splitlines()
