import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from jobs import driver
from tests.commands import canopy, canopy_here, clusters_in

pytestmark = pytest.mark.usefixtures("in_tmp_path")

DATA = Path(__file__).parent / "data"
IDS = ["007", "a b", "é", "é", "-5", "", 'say "hi", twice', '"quoted', "tab\there", "NA", "nan"]
FORMULAS = ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1"]


@pytest.fixture
def dump(capsysbinary):
    def text(*arguments):
        capsysbinary.readouterr()
        assert canopy_here("dump", *arguments) == 0
        return capsysbinary.readouterr().out.decode()

    return text


@pytest.fixture
def result(in_tmp_path):
    with open("points.csv", "w", newline="") as file:
        rows = [
            [id, 10 * (row % 2), "NA" if row == 3 else 1] for row, id in enumerate(IDS + FORMULAS)
        ]
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([["id", "=x", "y"], *rows])
    driver.run("points.csv", "out", t1=3, t2=2, split_size=40)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_points_as_csv_are_in_order_and_stay_text(result, dump):
    Path("out/clusteredPoints/part-00000").rename("out/clusteredPoints/part-99999")
    rows = table(dump("out", "--points", "--format", "csv"))
    assert [row["id"] for row in rows] == IDS + [f"'{id}" for id in FORMULAS]
    assert [int(row["row"]) for row in rows] == list(range(len(rows)))
    assert [row["cluster"] for row in rows[:5]] == ["0", "1", "0", "-1", "0"]


def test_points_as_json_have_their_ids_as_written(result, dump):
    rows = json.loads(dump("out", "--points", "--format", "json"))
    assert [row["id"] for row in rows] == IDS + FORMULAS
    assert rows[3] == {"row": 3, "cluster": -1, "distance": None, "weight": 0, "id": "é"}


def test_clusters(result, dump):
    assert json.loads(dump("out", "--format", "json")) == clusters_in("out")
    first, second = table(dump("out", "--format", "csv"))
    assert (first["rows"], second["'=x"], second["radius of y"]) == ("8", "10", "0")
    assert dump("out").splitlines()[0].endswith("centre (=x, y)")
    assert dump("out", "--points").splitlines()[9].split() == ["8", "0", "0", "1", r"tab\there"]


def test_sparse_clusters(dump):
    Path("points").write_text("a 3:1 9:2\nb 5:0.5\n")
    driver.build("points", "out", t1=1, t2=1)
    assert [row["center"] for row in table(dump("out", "--format", "csv"))] == ["3:1 9:2", "5:0.5"]
    assert "canopy classify" in canopy("dump", "out", "--points", status=1).stderr


def test_a_result_of_mahouts(dump):
    folder = DATA / "mahout" / "files" / "blobs-canopy"
    recorded = json.loads((DATA / "mahout" / "cases" / "blobs-euclidean.json").read_text())
    assert len(table(dump(folder, "--format", "csv"))) == len(recorded["sequential"])
    points = json.loads(dump(folder, "--points", "--format", "json"))
    assert [[p["id"], p["cluster"]] for p in points] == [a[:2] for a in recorded["assignments"]]


def test_results_stored_in_format_1_open_whole(dump):
    dense, sparse = DATA / "format-1" / "dense", DATA / "format-1" / "sparse"
    assert json.loads(dump(dense, "--format", "json")) == [
        {"id": 0, "observations": 2, "points": 2, "center": [1, 100], "radius": [1, 0]},
        {"id": 1, "observations": 1, "points": 1, "center": [16, 900], "radius": [0, 0]},
    ]
    assert dump(dense, "--points", "--format", "csv").splitlines()[1:] == [
        "0,0,0.0625,1,a",
        "1,0,0.0625,1,b",
        "2,-1,nan,0,c",
        "3,1,0,1,d",
    ]
    Path("new.csv").write_text("y,x\n500,1\n")
    driver.classify("new.csv", "out", model=dense)
    assert dump("out", "--points", "--format", "csv").splitlines()[1] == "0,0,0.5,1"

    centers = [row["center"] for row in table(dump(sparse, "--format", "csv"))]
    assert centers == ["1:1 2000000000:2", "7:2"]
    for stored in dense, sparse:
        assert canopy_here("report", stored, "-o", f"{stored.name}.html") == 0


def test_a_newer_format_is_refused():
    shutil.copytree(DATA / "format-1" / "dense", "out")
    policy = Path("out/clusters-0-final/_policy")
    policy.write_text(json.dumps(json.loads(policy.read_text()) | {"format_version": 2, "new": 1}))
    assert "format version 2" in canopy("dump", "out", status=1).stderr
