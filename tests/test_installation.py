"""The installed product, outside the checkout, on each supported Python."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import blobs, points_in, write_rows

pytestmark = pytest.mark.cluster

PROJECT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "-o", dist, PROJECT], check=True)
    return {"wheel": next(dist.glob("*.whl")), "git": f"git+{PROJECT.as_uri()}"}


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_the_main_job_runs(sources, version, tmp_path):
    def call(program, *arguments):
        command = [tmp_path / "venv" / "bin" / program, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    subprocess.run([f"python{version}", "-m", "venv", tmp_path / "venv"], check=True)
    write_rows(tmp_path / "points", blobs(3000))
    options = "points", "--t1", "8", "--t2", "6", "-r", "local", "--split-size", "20K"
    for name, source in sources.items():
        call("pip", "install", "--quiet", "--no-compile", source)
        call("canopy", "run", *options, "-o", name)
        assert len(points_in(tmp_path / name)) == 3000
        clusters = (tmp_path / name / "clusters-0-final" / "part-00000").read_text()
        assert call("python", "-m", "jobs.canopy_job", *options) == clusters
        call("canopy", "report", name)
        call("pip", "uninstall", "--quiet", "--yes", "canopy-mr")
