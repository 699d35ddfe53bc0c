"""Mahout's binary files come through Hadoop Streaming as the local runner writes them."""

from pathlib import Path

import pytest

from tests.cluster.runs import INSTALLED_PYTHON, finish, start, table
from tests.commands import blobs, canopy, contents

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("in_tmp_path", "hdfs")]


def test_convert_then_mahout_canopy(hdfs, home):
    Path("rows.csv").write_text(table(blobs(8000)))
    hadoop = ["-r", "hadoop", "--no-conf", *INSTALLED_PYTHON]
    convert = ["convert", "rows.csv", "--split-size", "128K"]
    cluster = ["mahout", "canopy", "-t1", 16, "-t2", 4, "-cl"]

    canopy(*convert, "-o", "local/vectors")
    canopy(*cluster, "-i", "local/vectors", "-o", "local/out")
    finish(start(*convert, "-o", f"{home}/vectors", *hadoop))
    finish(start(*cluster, "-i", f"{home}/vectors", "-o", f"{home}/out", *hadoop))

    hdfs.download(home, Path("home"))
    assert len(list(Path("home/out/clusteredPoints").iterdir())) > 1
    assert contents("home") == contents("local")
