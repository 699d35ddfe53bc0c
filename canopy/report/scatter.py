"""The scatter of sampled rows and centres."""

import numpy as np

from canopy.measures import Norm
from canopy.model import Policy
from canopy.points import Bools, Floats, Ints
from canopy.report.chart import Axis, Chart, dot, line, linear_axis, stretched
from canopy.report.markup import Html, counted, section, tag
from canopy.report.plane import Plane
from canopy.report.subject import Subject

COLOURS = 10  # .c0 to .c9 in style.css
ASPECT = 3 / 2  # that of .scatter .plot in style.css
CENTERS_DRAWN = 10_000
PACKED = 1000  # beyond so many clusters, centres are grey specks and colours just take turns
# Up to so many clusters, each gets a label and outlines. Beyond it, only the largest few do.
UNCROWDED, LARGEST_FEW = 60, 5


def choose_colours(plane: Plane, largest_first: Ints) -> Ints:
    """Each cluster in turn takes the colour that is in use furthest from it."""
    colours = np.arange(len(largest_first)) % COLOURS
    first = largest_first[:PACKED]
    centers = plane.centers[first]
    gaps = np.full((len(first), COLOURS), np.inf)
    for at, cluster in enumerate(first):
        colour = colours[cluster] = gaps[at].argmax()
        gaps[:, colour] = np.minimum(gaps[:, colour], np.hypot(*(centers - centers[at]).T))
    return colours


def scatter_section(subject: Subject, plane: Plane, colours: Ints) -> Html:
    crowded = subject.clusters.size > UNCROWDED
    drawn = subject.largest_first[:CENTERS_DRAWN]
    marked = drawn[:LARGEST_FEW] if crowded else drawn
    shapes = outlines(subject.policy) if plane.columns == 2 else {}

    chart = _frame(subject.policy, plane, shapes)
    points, centers = chart.places(*plane.points.T), chart.places(*plane.centers.T)
    rings = stretched(
        line(f"polygon.{name}.c{colours[at]}", chart.places(*(plane.centers[at] + shape).T))
        for at in marked
        for name, shape in shapes.items()
    )
    seen, centers_seen = _inside(points), _inside(centers)
    row_marks = [
        dot(f"circle.row.c{colours[at]}", place)
        for at, place in zip(plane.nearest[seen], points[seen], strict=True)
    ]
    center_marks = [
        dot(f"circle.centre.c{colours[at]}", centers[at], tag("title", subject.describe(at)))
        for at in drawn[centers_seen[drawn]][::-1]
    ]
    labels = _labels(subject, centers, marked[centers_seen[marked]])

    notes = _explanation(subject, plane, bool(shapes))
    if len(drawn) < subject.clusters.size:
        notes.append(f"Only the {len(drawn):,} largest clusters' centres are drawn.")
    if crowded:
        notes.append(f"The {LARGEST_FEW} largest clusters are marked.")
    if not (seen.all() and centers_seen.all()):
        far = counted(sum(~seen), "rows"), counted(sum(~centers_seen), "centres")
        notes.append(f"Too far out to show: {far[0]} and {far[1]}.")

    keys = {"row": "sampled row"} if subject.sampled else {}
    keys |= {"centre": "centre"} | {name: name.upper() for name in shapes}
    look = ".crowded" * crowded + ".packed" * (len(drawn) > PACKED)
    legend = tag(f"ul.legend{look}", *(tag(f"li.{name}", text) for name, text in keys.items()))
    kind = f"scatter{look}" + ".strip" * (plane.columns == 1)
    marks = [rings, *row_marks, *center_marks, *labels]
    figure = chart.draw(kind, "A scatter plot of the clusters", *marks)
    return section("scatter", "The clusters", " ".join(notes), legend, figure)


def outlines(policy: Policy) -> dict[str, Floats]:
    """The steps from a centre to the points at T1 and at T2, where those are the same for all."""
    measure = policy.distance_measure()
    if not isinstance(measure, Norm):
        return {}
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)  # meets each corner of a square
    steps = np.column_stack([np.cos(angles), np.sin(angles)])
    lengths = measure.between(steps, np.zeros_like(steps))[:, None]
    power = 0.5 if policy.measure == "squared-euclidean" else 1
    thresholds = {"t1": policy.t1, "t2": policy.t2}
    return {name: steps * (t / lengths) ** power for name, t in thresholds.items() if t}


def _frame(policy: Policy, plane: Plane, shapes: dict[str, Floats]) -> Chart:
    """Both axes have one scale, so that distances on the page are true."""
    low, high = _bounds(np.concatenate([plane.points, plane.centers])[:, : plane.columns])
    middle, reach = (low + high) / 2, (high - low) / 2
    outline = max((shape.max() for shape in shapes.values()), default=0)
    reach += min(outline, reach.max() / 2) if reach.any() else outline or 1
    # Rounding alone may be all that tells the points apart.
    reach = np.maximum(1.1 * reach, 1e-12 * np.abs(middle))
    if plane.columns > 1:
        reach = np.array([ASPECT, 1]) * max(reach[0] / ASPECT, reach[1])

    def axis(side: int) -> Axis:
        if side >= plane.columns:
            return Axis("", -1.2, 1.2, {})
        ends = middle[side] - reach[side], middle[side] + reach[side]
        if plane.columns > 2 or not policy.scaling:
            return linear_axis(plane.titles[side], *ends)
        shift, scale = policy.scaling.shift[side], policy.scaling.scale[side]
        own = linear_axis(plane.titles[side], *(end * scale + shift for end in ends))
        ticks = {(value - shift) / scale: label for value, label in own.ticks.items()}
        return Axis(own.title, *ends, ticks)

    return Chart(axis(0), axis(1))


def _bounds(places: Floats) -> tuple[Floats, Floats]:
    """Leaves out the few that lie so far off that the rest would shrink to a speck."""
    ordered, few = np.sort(places, axis=0), len(places) // 100
    low, high = ordered[few], ordered[-1 - few]
    margin = 3 * (high - low).max() or np.inf
    near = places[np.all((places >= low - margin) & (places <= high + margin), axis=1)]
    return near.min(axis=0), near.max(axis=0)


def _inside(places: Floats) -> Bools:
    return np.asarray(np.all((places >= 0) & (places <= 100), axis=1))


def _labels(subject: Subject, centers: Floats, marked: Ints) -> list[Html]:
    """A label that would cover a larger cluster's is left out."""
    kept: list[int] = []
    for at in marked:
        if not np.all(np.abs(centers[kept] - centers[at]) < 3.5, axis=1).any():
            kept.append(at)
    return [
        tag("text.label", str(id), x=f"{x:.2f}%", y=f"{y:.2f}%", dy="-0.8em")
        for id, (x, y) in zip(subject.clusters.ids[kept], centers[kept], strict=True)
    ]


def _explanation(subject: Subject, plane: Plane, outlined: bool) -> list[str]:
    if subject.sampled:
        notes = [f"{counted(subject.sampled, 'sampled rows')}, coloured by nearest centre."]
    else:
        notes = ["The result holds no sample of the rows, so these are the centres alone."]
    if plane.columns == 1 and subject.sampled:
        notes.append("There is one column: heights only keep the rows apart.")
    if plane.columns > 2:
        what = "Directions in the" if subject.policy.measure == "cosine" else "The"
        notes.append(
            f"{what} {plane.columns:,} columns in use are projected onto two principal "
            "components, so clusters that overlap here may lie well apart."
        )
    if outlined:
        notes.append(
            "T1 and T2 are drawn around the centres, for scale: "
            "the canopies measured them from their founding points."
        )
    return notes
