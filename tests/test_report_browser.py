"""The report in Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from canopy.report import report_page
from tests.commands import blobs, canopy_here
from tests.test_report import many_clusters

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("in_tmp_path")]

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--user-data-dir=profile",
]
NAME = "<script>top.ran = true</script>"

# The report allows no script, so one in a page around it takes the measurements.
MEASURE = """
function measure(frame) {
  const page = frame.contentDocument, root = page.documentElement;
  const box = selector => page.querySelector(selector).getBoundingClientRect();
  const style = selector => frame.contentWindow.getComputedStyle(page.querySelector(selector));
  page.querySelectorAll("details").forEach(each => each.open = true);
  const scripts = page.scripts.length;
  page.body.append(Object.assign(page.createElement("script"), {text: "top.ran = true"}));
  const plot = box(".scatter .plot");
  const drawn = [...page.querySelectorAll(".scatter circle")]
    .map(each => each.getBoundingClientRect())
    .filter(dot => dot.width && dot.right > plot.left && dot.left < plot.right
      && dot.bottom > plot.top && dot.top < plot.bottom);
  document.body.textContent = JSON.stringify({
    scripts, ran: "ran" in window, drawn: drawn.length,
    overflow: root.scrollWidth - root.clientWidth,
    roundness: box("polygon.t1").width / box("polygon.t1").height,
    tick: box(".below").height,
    title: page.querySelector(".x-title").textContent,
    ink: style("body").color, paper: style("section").backgroundColor,
  });
}
"""


def measured(page, width, scheme):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    assert browser, "Chromium is not on PATH"
    around = Path("around.html").absolute()
    around.write_text(
        f'<!doctype html><meta charset="utf-8"><script>{MEASURE}</script><iframe width="{width}" '
        f'onload="measure(this)" srcdoc="{html.escape(page)}"></iframe>',
        encoding="utf-8",
    )
    flags = [*FLAGS, f"--blink-settings=preferredColorScheme={int(scheme == 'light')}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [browser, *flags, "--dump-dom", around.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom)[1]))


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour))) / 765


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (340, "dark")])
def test_the_page_is_styled_fits_its_screen_and_runs_no_script(width, scheme):
    rows = "".join(f"{x},{y}\n" for x, y in blobs(200, 2))
    Path("rows.csv").write_text(f"{NAME},{'long' * 60}\n{rows}")
    assert canopy_here("run", "rows.csv", "-o", "out", "--t1", 6, "--t2", 5, "-k", 3) == 0
    assert canopy_here("report", "out") == 0

    seen = measured(Path("out/report.html").read_text(encoding="utf-8"), width, scheme)
    assert (seen["scripts"], seen["ran"], seen["title"]) == (0, False, NAME)
    assert (seen["drawn"], seen["overflow"]) == (203, 0)
    assert seen["roundness"] == pytest.approx(1, abs=0.01)
    assert seen["tick"] >= 10
    assert "rgba" not in seen["paper"]  # transparent, had the policy refused the style sheet
    contrast = brightness(seen["paper"]) - brightness(seen["ink"])
    assert contrast > 0.7 if scheme == "light" else contrast < -0.7


def test_ten_thousand_clusters_are_drawn():
    seen = measured(report_page("many", many_clusters(10_000)), 340, "light")
    assert (seen["drawn"], seen["overflow"]) == (10_000, 0)
