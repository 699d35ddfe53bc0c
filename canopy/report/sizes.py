"""How large the clusters are: a bar each, or a curve if they are many."""

import numpy as np

from canopy.points import Ints
from canopy.report.chart import Chart, bar, line, linear_axis, stretched
from canopy.report.markup import Html, number, percent, section, tag
from canopy.report.subject import Subject

MOST_BARS = 24
MOST_STEPS = 1000  # more than the curve has pixels
MEANINGS = {
    "rows": "The rows assigned to each cluster.",
    "memberships": "The points behind each cluster. A point can be behind several canopies.",
    "observations": "What Mahout counted in each cluster: points, or after a reducer, centroids.",
}


def sizes_section(subject: Subject, colours: Ints) -> Html:
    sizes = subject.sizes[subject.largest_first]
    caption = MEANINGS[subject.unit]
    if subject.summary and subject.summary.emit not in (None, "nearest"):
        caption += " A row can be in several."
    if len(sizes) <= MOST_BARS:
        return section("sizes", "Sizes", caption, _bars(subject, colours))
    median = sizes[(len(sizes) - 1) // 2 : len(sizes) // 2 + 1].mean()
    caption += f" Largest {sizes[0]:,}, median {number(median, 6)}, smallest {sizes[-1]:,}."
    return section("sizes", "Sizes", caption, _curve(sizes, subject.unit))


def _bars(subject: Subject, colours: Ints) -> Html:
    sizes = subject.sizes
    rows = [
        tag(
            f"tr.c{colours[at]}",
            tag("th", f"Cluster {subject.clusters.ids[at]}", scope="row"),
            tag("td.wide", bar(0, sizes[at] / max(sizes.max(), 1))),
            tag("td", f"{sizes[at]:,}"),
            tag("td.quiet", percent(sizes[at] / max(sizes.sum(), 1))),
        )
        for at in subject.largest_first
    ]
    return tag("table.sizes", *rows)


def _curve(sizes: Ints, unit: str) -> Html:
    chart = Chart(
        linear_axis("Clusters, from the largest", 0, len(sizes)),
        linear_axis(unit.capitalize(), 0, max(1.05 * sizes[0], 4), most_ticks=5),
    )
    steps = min(len(sizes), MOST_STEPS)
    edges = np.arange(steps + 1) * len(sizes) // steps
    heights = np.concatenate([[0], np.repeat(sizes[edges[:-1]], 2), [0]])
    area = line("polygon.area", chart.places(np.repeat(edges, 2), heights))
    return chart.draw("curve", "The clusters' sizes in falling order", stretched([area]))
