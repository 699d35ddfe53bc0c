"""`canopy report`: where the page goes."""

from pathlib import Path

import pytest

from jobs.runners.storage import LocalStorage
from tests.aws import mocked_aws
from tests.commands import blobs, canopy_here, contents, write_rows


@pytest.fixture(autouse=True)
def reported(in_tmp_path):
    write_rows("rows.txt", blobs(30))
    assert canopy_here("run", "rows.txt", "-o", "out", "--t1", 5, "--t2", 5, "-r", "inline") == 0
    assert canopy_here("report", "out") == 0


def test_a_report_replaces_the_last_and_changes_nothing_else():
    before = contents("out")
    Path("out/report.html").write_text("old" * 100_000)
    assert canopy_here("report", "out") == 0
    assert contents("out") == before


def test_a_failed_write_keeps_the_last_report(monkeypatch):
    def fill_the_disk(self, source, path):
        Path(path).write_text("half")
        raise OSError("No space left on device")

    before = contents("out")
    monkeypatch.setattr(LocalStorage, "upload", fill_the_disk)
    assert canopy_here("report", "out") == 1
    assert contents("out") == before


def test_output_goes_elsewhere_but_never_over_data_or_a_folder(capsys):
    assert canopy_here("report", "out", "-o", "pages.html/new.html") == 0
    assert Path("pages.html/new.html").read_bytes() == Path("out/report.html").read_bytes()
    before = contents(".")
    assert canopy_here("report", "out", "-o", "rows.txt") == 2
    assert canopy_here("report", "out", "-o", "pages.html") == 1
    assert "pages.html is a folder" in capsys.readouterr().err
    assert contents(".") == before


def test_a_report_is_replaced_on_s3():
    before = contents("out")
    Path("out/report.html").write_text("old")
    with mocked_aws() as aws:
        aws.storage.upload(Path("out"), f"{aws.home}/out")
        assert canopy_here("report", f"{aws.home}/out") == 0
        aws.storage.download(f"{aws.home}/out", Path("back"))
    assert contents("back") == before
