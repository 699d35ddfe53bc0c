"""`canopy report`: what the page says."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.sparse import csr_array

from canopy.clusters import Clusters
from canopy.model import Model, Policy
from canopy.options import LARGEST_DISTANCE
from canopy.report import report_page
from canopy.report.chart import linear_axis
from canopy.report.plane import principal_components
from canopy.report.scatter import ASPECT
from tests.commands import blobs, canopy_here, clusters_in, policy_in, write_rows

pytestmark = pytest.mark.usefixtures("in_tmp_path")

EXAMPLE = Path(__file__).parents[1] / "examples/cafe.csv"
MAHOUT = Path(__file__).parent / "data/mahout/files"
TWO_GROUPS = [[0, 0], [0, 1], [1, 0], [1, 1], [20, 9], [20, 11]]


def parsed(html):
    """Its body is well-formed XML, unless users' text has got in as markup."""
    body = html[html.index("<body>") : html.rindex("</html>")]
    assert not re.search(r"\b(nan|inf)\b", body)
    return ElementTree.fromstring(body)


def report_on(rows, options="", command="run"):
    """`rows` is a file, or numbers."""
    file = rows if isinstance(rows, Path) else write_rows("rows.txt", rows)
    assert canopy_here(command, file, "-o", "out", "-r", "inline", *options.split()) == 0
    return report_of("out")


def report_of(result):
    assert canopy_here("report", result) == 0
    return parsed(Path(result, "report.html").read_text(encoding="utf-8"))


def find(page, name):
    return [each for each in page.iter() if name in each.get("class", "").split()]


def text(element):
    return "".join(element.itertext())


def part(page, name):
    return page.find(f".//section[@id='{name}']")


def cells(element):
    return [[text(cell) for cell in row] for row in element.iter("tr")]


def settings(page):
    return {text(name): text(value) for name, value in page.find(".//dl")}


def places(page, name):
    circles = [each for each in find(page, name) if each.tag == "circle"]
    return np.array([[float(each.get(axis)[:-1]) for axis in ("cx", "cy")] for each in circles])


def by_the_axes(page, percentages):
    """The values that a reader of the ticks would give these places."""
    values = []
    for side, (name, axis) in enumerate([("below", "x"), ("beside", "y")]):
        ticks = find(part(page, "scatter"), name)
        at = [float(tick.get(axis)[:-1]) for tick in ticks]
        line = np.polyfit(at, [float(tick.text.replace(",", "")) for tick in ticks], 1)
        values.append(np.polyval(line, percentages[:, side]))
    return np.column_stack(values)


def many_clusters(count):
    centers = np.random.default_rng(0).uniform(0, 100, (count, 2))
    ids = np.arange(count)
    clusters = Clusters(ids, ids + 1, ids + 1, centers, np.zeros_like(centers))
    return Model(clusters, Policy(measure="euclidean", t1=1, t2=0.5, dimensions=2))


@pytest.mark.parametrize("scale", ["", "--scale standard"])
def test_the_quickstart_finds_the_five_groups_of_the_example(scale):
    page = report_on(EXAMPLE, f"--kmeans {scale}")
    assert text(page.find(".//h1")) == "5 clusters in 600 rows"
    assert [row[2] for row in cells(part(page, "sizes"))] == ["190", "140", "120", "90", "60"]
    assert len(places(page, "row")) == 600
    assert float(settings(page)["T2"]) == policy_in("out")["t2"]


@pytest.mark.parametrize("scale", ["", "--scale standard", "--scale minmax"])
def test_rows_lie_where_the_axes_say_in_their_own_units(scale):
    page = report_on(TWO_GROUPS, f"--t1 1 --t2 0.5 {scale}")
    np.testing.assert_allclose(by_the_axes(page, places(page, "row")), TWO_GROUPS, atol=0.02)


def test_rows_have_their_clusters_colour():
    page = report_on(TWO_GROUPS, "--t1 5 --t2 5")
    colours = [each.get("class").split()[1] for each in part(page, "scatter").iter("circle")]
    large, small = (each.get("class") for each in page.iter("article"))
    assert large != small
    assert colours == [large] * 4 + [small] * 2 + [small, large]


@pytest.mark.parametrize("scale", ["", "--scale standard"])
@pytest.mark.parametrize(
    ("measure", "order", "power"),
    [
        ("euclidean", 2, 1),
        ("squared-euclidean", 2, 2),
        ("manhattan", 1, 1),
        ("chebyshev", np.inf, 1),
        ("minkowski --exponent 5", 5, 1),
    ],
)
def test_outlines_lie_at_the_thresholds(measure, order, power, scale):
    page = report_on(TWO_GROUPS, f"--t1 1.8 --t2 1.5 --measure {measure} {scale}")
    units = np.std(TWO_GROUPS, axis=0) if scale else 1
    for name, threshold in ("t1", 1.8), ("t2", 1.5):
        largest = next(each for each in find(page, name) if each.tag == "polygon")
        corners = np.array([pair.split(",") for pair in largest.get("points").split()], float)
        steps = (by_the_axes(page, corners) - clusters_in("out")[0]["center"]) / units
        distances = np.linalg.norm(steps, order, axis=1) ** power
        np.testing.assert_allclose(distances, threshold, rtol=0.01)
        width, height = np.ptp(corners, axis=0)
        assert width * ASPECT == pytest.approx(height, rel=0.01)


@pytest.mark.parametrize(
    ("columns", "measure"), [(2, "cosine"), (2, "tanimoto"), (2, "jaccard"), (3, "euclidean")]
)
def test_outlines_that_would_mislead_are_left_out(columns, measure):
    page = report_on(blobs(50, columns), f"--t1 0.5 --t2 0.4 --measure {measure}")
    assert len(places(page, "row")) == 50
    assert not find(page, "t1") + find(page, "t2")


@pytest.mark.parametrize(("form", "offset"), [(np.array, 0), (np.array, 1e9), (csr_array, 1)])
def test_principal_components_are_those_of_the_svd(form, offset):
    rows = blobs(200, 40)
    _, sizes, directions = np.linalg.svd(rows - rows.mean(axis=0))
    _, components, shares = principal_components(form(rows + offset))
    np.testing.assert_allclose(abs(directions[:2] @ components), np.eye(2), atol=1e-6)
    np.testing.assert_allclose(shares, sizes[:2] ** 2 / np.sum(sizes**2))


def test_a_far_row_does_not_shrink_the_rest_and_is_owned_up_to():
    page = report_on([*blobs(300, 2), [1e7, 1e7]], "--t1 5 --t2 4")
    assert np.ptp(places(page, "row"), axis=0).max() > 50
    assert "Too far out to show: 1 row and 1 centre." in text(page)


def test_ticks_far_from_zero_are_short_and_distinct():
    axis = linear_axis("time", 1e9 - 0.5, 1e9 + 4.5)
    assert axis.title == "time (add 1,000,000,000)"
    assert axis.ticks == {1e9 + step: str(step) for step in range(5)}


def test_features_rank_by_deviations_not_by_units():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(5000, 1000, 400), np.repeat([0.01, 0.05], [300, 100])])
    page = report_on(rows, "--scale minmax --measure chebyshev --t1 1 --t2 1")
    first_features = [cells(card)[1] for card in page.iter("article")]
    assert first_features == [["x2", "", "0.01", "0.02"], ["x2", "", "0.05", "0.02"]]


@pytest.mark.parametrize("measure", list(LARGEST_DISTANCE))
def test_sparse_rows_with_huge_indices(measure):
    file = Path("rows.svm")
    file.write_text("a 1:1 2000000000:5\n" * 3 + "b 7:4 900:1\n" * 2)
    page = report_on(file, f"--t1 0.5 --t2 0.5 --measure {measure}")
    names = [{row[0] for row in cells(card)[1:]} for card in page.iter("article")]
    assert names == [{"index 1", "index 2000000000"}, {"index 7", "index 900"}]
    assert len(np.unique(places(page, "row"), axis=0)) == 2


@pytest.mark.parametrize("rows", ["a 5:0\n", "a 5:0\nb 9:4\n", "a 1:1 2:2 3:3\nb 1:0\n"])
def test_sparse_rows_of_zeros(rows):
    Path("rows.svm").write_text(rows)
    page = report_on(Path("rows.svm"), "--t1 1 --t2 1")
    assert len(places(page, "centre")) == rows.count("\n")


@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda rows: rows[:1], ""),
        (lambda rows: rows[:2], "--t1 0 --t2 0"),
        (lambda rows: rows * 0, "--measure cosine --t1 0.1 --t2 0.1"),
        (lambda rows: rows * 0 + 0.7, "--kmeans"),
        (lambda rows: rows * 0 + 1e30, "--scale standard --t1 1 --t2 1"),
        (lambda rows: rows * 1e98, "--t1 1e99 --t2 5e98"),
        (lambda rows: rows * 1e-100, "--t1 1e-99 --t2 5e-100"),
        (lambda rows: rows + 1e15, "--scale minmax --t1 0.3 --t2 0.2"),
        (lambda rows: rows, "--t1 1e300 --t2 1e300"),
        (lambda rows: rows, "--t1 9 --t2 8 --max-distance 0"),
        (lambda rows: rows, "--t1 30 --t2 8 --emit canopies --method classic"),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning:canopy.report")
def test_awkward_results_show_every_row_and_centre(change, options, columns):
    rows = change(blobs(30, columns))
    page = report_on(rows, options)
    assert len(places(page, "row")) == len(rows)
    assert len(places(page, "centre")) == len(clusters_in("out"))


def test_the_sweep_marks_the_thresholds_used():
    page = report_on(EXAMPLE, "--scale standard --t1 1.7 --t2 1.234")
    sweep = part(page, "sweep")
    _, *rows = cells(sweep)
    assert [row[:4] for row in rows if row[0]] == [["used", "1.7", "1.234", "5"]]
    assert int(rows[0][3]) > 5 > int(rows[-1][3])
    used = [row[0] for row in rows].index("used")
    assert float(find(sweep, "used")[0].get("x1")[:-1]) == places(sweep, "trial")[used, 0]


def test_a_build_has_memberships_for_sizes():
    page = report_on(TWO_GROUPS, "--t1 50 --t2 5 --method sequential", "build")
    assert text(page.find(".//h3")) == "Cluster 0 6 memberships"


@pytest.mark.parametrize("name", ["blobs-canopy", "blobs-kmeans", "sparse-canopy"])
def test_mahouts_results_show_their_centres(name):
    page = report_of(shutil.copytree(MAHOUT / name, "out"))
    assert text(page.find(".//h1")) == f"{len(places(page, 'centre'))} clusters"
    assert "holds no sample" in text(part(page, "sweep"))


def test_rows_classified_by_mahouts_model_get_a_suggested_threshold():
    rows = MAHOUT / "vectors/blobs.seq"
    assert canopy_here("classify", rows, "--model", MAHOUT / "blobs-canopy", "-o", "out") == 0
    marks = {row[0] for row in cells(part(report_of("out"), "sweep"))}
    assert marks == {"", "suggested"}


def test_the_page_stops_growing_with_the_clusters():
    pages = [report_page("many", many_clusters(count)) for count in (10_000, 50_000)]
    assert max(map(len, pages)) < 1_500_000
    assert len(places(parsed(pages[0]), "centre")) == 10_000
    assert text(parsed(pages[1]).find(".//h3")) == "Cluster 49999 50,000 memberships"


def test_names_stay_text():
    names = ["<script>alert(1)</script>", "'><img src=x onerror=alert(1)>&amp;é"]
    file = Path("rows.csv")
    file.write_text(f"{names[0]},{names[1]},<b>\n1,2,one\n30,40,two\n", encoding="utf-8")
    report_on(file, "--t1 3 --t2 2 --id-column <b>")
    page = report_of(Path("out").rename("<i>"))
    assert not {"script", "img", "b", "i"} & {each.tag for each in page.iter()}
    assert {each.get("title") for each in find(page, "name")} == set(names)
    assert text(find(page, "x-title")[0]) == names[0]
    assert "<i>" not in Path("<i>/report.html").read_text(encoding="utf-8")


def test_a_dense_report_loads_no_heavy_library():
    report_on(EXAMPLE, "--kmeans")
    command = [sys.executable, "-X", "importtime", "-m", "jobs.cli", "report", "out"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "canopy.report" in log
    assert not re.search(r"\| +(scipy|pandas|sklearn|boto3|matplotlib)$", log, re.MULTILINE)
