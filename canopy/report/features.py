"""The columns in which each cluster's centre differs most from the average."""

from typing import NamedTuple

import numpy as np

from canopy.points import Floats, Ints, take
from canopy.report.chart import bar
from canopy.report.markup import Html, counted, number, section, tag
from canopy.report.subject import Subject, dense

FEATURES = 5
CARDS_OPEN, CARDS = 12, 120
FULL_BAR = 2  # standard deviations


class Feature(NamedTuple):
    name: str
    value: float
    average: float
    difference: float  # in standard deviations, if `_standardises`


def distinctive_features(subject: Subject, clusters: Ints) -> list[list[Feature]]:
    """For each of these clusters, the greatest difference first."""
    centers = subject.narrow(subject.clusters.centers)
    weights = subject.sizes if subject.sizes.any() else np.ones(len(subject.sizes))
    weights = weights / weights.sum()
    average = weights @ centers
    units = _deviations(subject, weights, average) if _standardises(subject) else 1

    def features_of(center: Floats) -> list[Feature]:
        differences = center - average
        differences[np.abs(differences) <= 1e-13 * np.abs(average)] = 0  # rounding
        differences /= units
        if subject.policy.sparse:
            # By what it has: most clusters lack the same columns, those of the largest one.
            columns = np.flatnonzero(center)
            excess = (differences if subject.clusters.size > 1 else center) * np.sign(center)
        else:
            columns, excess = np.arange(len(center)), np.abs(differences)
        best = columns[np.argsort(-excess[columns], kind="stable")[:FEATURES]]
        return [
            Feature(subject.column_name(at), center[at], average[at], differences[at])
            for at in best.tolist()
        ]

    return [features_of(dense(center).ravel()) for center in take(centers, clusters)]


def features_section(subject: Subject, colours: Ints) -> Html:
    shown = subject.largest_first[:CARDS]
    features = distinctive_features(subject, shown)
    cards = [
        _card(subject, cluster, colours[cluster], found)
        for cluster, found in zip(shown, features, strict=True)
    ]
    body = [tag("div.cards", *cards[:CARDS_OPEN])]
    if more := cards[CARDS_OPEN:]:
        heading = tag("summary", f"Show {len(more)} more")
        body.append(tag("details", heading, tag("div.cards", *more)))

    differs = "most exceeds" if subject.policy.sparse else "differs most from"
    caption = (
        f"The columns in which a centre {differs} the average of all centres, weighted by "
        "size. Bars point right for higher and left for lower"
    )
    caption += f", and fill at {FULL_BAR} standard deviations." if _standardises(subject) else "."
    if subject.clusters.size == 1:
        caption = "One cluster has no other to differ from. These are some columns of its centre."
    if subject.clusters.size > CARDS:
        caption += f" These are the {CARDS} largest clusters: canopy dump lists all."
    return section("features", "What sets each cluster apart", caption, *body)


def _standardises(subject: Subject) -> bool:
    """Not sparse rows, whose rarest columns would always win."""
    return subject.sampled > 1 and not subject.policy.sparse


def _deviations(subject: Subject, weights: Floats, average: Floats) -> Floats:
    """Of each column. The centres vouch for a column whose rare values the sample missed."""
    among_rows = subject.policy.distance_measure().prepare(subject.sample).var(axis=0)
    among_centers = weights @ np.square(subject.clusters.centers - average)
    deviations = np.sqrt(np.maximum(among_rows, among_centers))
    return np.where(deviations > 0, deviations, 1)


def _card(subject: Subject, cluster: int, colour: int, features: list[Feature]) -> Html:
    greatest = max((abs(feature.difference) for feature in features), default=0)
    full = FULL_BAR if _standardises(subject) else greatest or 1
    middle = tag("line", x1="50%", x2="50%", y2="100%")
    rows = [(tag("td"), tag("td"), tag("th", "centre"), tag("th", "average"))]
    for name, value, average, difference in features:
        end = 0.5 + np.clip(difference / full, -1, 1) / 2
        digits = _digits_to_tell(value, average) if abs(end - 0.5) > 0.05 else 3
        cells = (
            tag("th.name", tag("div", name), scope="row", title=name),
            tag("td.difference", bar(0.5, end, middle)),
            tag("td", number(value, digits)),
            tag("td.quiet", number(average, digits)),
        )
        rows.append(cells)
    step = 2 if subject.clusters.size == 1 else 1  # only names and values, with none to compare
    table = tag("table", *(tag("tr", *cells[::step]) for cells in rows))
    size = tag("span.quiet", counted(subject.sizes[cluster], subject.unit))
    heading = tag("h3", f"Cluster {subject.clusters.ids[cluster]} ", size)
    return tag(f"article.c{colour}", heading, table)


def _digits_to_tell(a: float, b: float) -> int:
    """Enough for the difference to show in two digits, as between the years 2019 and 2024."""
    return max(3, 2 + int(np.log10(max(abs(a), abs(b)) / abs(a - b))))
