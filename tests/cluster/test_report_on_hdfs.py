from pathlib import Path

import pytest

from tests.commands import blobs, canopy, contents, write_rows

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("in_tmp_path")]


def test_a_report_is_replaced_on_hdfs(hdfs, home):
    canopy("run", write_rows("rows.txt", blobs(30)), "-o", "out", "--t1", 5, "--t2", 5)
    canopy("report", "out")
    before = contents("out")
    Path("out/report.html").write_text("old")
    hdfs.upload(Path("out"), f"{home}/out")
    canopy("report", f"{home}/out")
    hdfs.download(f"{home}/out", Path("back"))
    assert contents("back") == before
