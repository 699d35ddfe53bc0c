import os
import subprocess
import venv

import pytest

from jobs.runners.hdfs import HdfsStorage


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare python")
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    for package in ("numpy", "canopy", "mrjob"):
        attempt = subprocess.run([python, "-Ic", f"import {package}"], capture_output=True)
        assert b"ModuleNotFoundError" in attempt.stderr
    return python


@pytest.fixture(scope="session")
def hdfs():
    """The tests write and kill things, so they run on no cluster but their own."""
    if not os.path.exists(os.path.join(os.environ.get("HADOOP_HOME", ""), "jars/cluster.jar")):
        pytest.skip("needs scripts/hadoop-cluster")
    return HdfsStorage(["hadoop", "fs"])


@pytest.fixture
def home(hdfs):
    """The URI of an HDFS folder that doesn't exist yet."""
    return f"hdfs:///tests/{os.urandom(4).hex()}/it's a café"
