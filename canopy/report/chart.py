"""Axes, lines and bars. Places are percentages, so text keeps its size as a chart shrinks."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from canopy.report.markup import Html, number, tag


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def share(self, values: Any) -> Any:
        """How far along the axis: 0 at `low`, 1 at `high`."""
        warp = np.log if self.logarithmic else np.asarray
        return (warp(values) - warp(self.low)) / (warp(self.high) - warp(self.low))


def linear_axis(title: str, low: float, high: float, most_ticks: int = 6) -> Axis:
    if low == high:  # a constant column so large that its margins round away
        return Axis(title, low, high, {low: number(low)})
    rough = (high - low) / most_ticks
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= rough)
    steps = range(math.ceil(low / step), math.floor(high / step) + 1)
    # Far from zero, labels would be long and alike: count from the first tick.
    first = steps[0] if steps and abs(steps[0]) > 100_000 else 0
    if first:
        title += f" (add {number(first * step, 15)})"
    return Axis(title, low, high, {n * step: number((n - first) * step, 6) for n in steps})


def log_axis(title: str, low: float, high: float) -> Axis:
    if high < 5 * low:
        return linear_axis(title, low, high)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    factors = (1, 2, 5) if high < 100 * low else (1,)
    values = [factor * 10.0**power for power in powers for factor in factors]
    values = [value for value in values if low <= value <= high]
    ticks = {value: number(value) for value in values[:: len(values) // 7 + 1]}
    return Axis(title, low, high, ticks, logarithmic=True)


class Chart(NamedTuple):
    x: Axis
    y: Axis

    def places(self, x: Any, y: Any) -> Any:
        """Shape (count, 2): percentages from the left and from the top."""
        return 100 * np.column_stack([self.x.share(x), 1 - self.y.share(y)])

    def draw(self, kind: str, description: str, *marks: Html) -> Html:
        frame = []
        for value, label in self.x.ticks.items():
            x = f"{self.x.share(value):.2%}"
            frame.append(tag("line.grid", x1=x, x2=x, y2="100%"))
            frame.append(tag("text.below", label, x=x, y="100%", dy=17))
        for value, label in self.y.ticks.items():
            y = f"{1 - self.y.share(value):.2%}"
            frame.append(tag("line.grid", y1=y, y2=y, x2="100%"))
            frame.append(tag("text.beside", label, y=y, dx=-7, dy=4))
        return tag(
            f"figure.{kind}",
            tag("div.y-title", self.y.title),
            tag("svg.plot", *frame, *marks, role="img", aria_label=description),
            tag("div.x-title", self.x.title),
        )


def dot(name: str, place: Any, *children: Html) -> Html:
    """The style sheet sets its radius, where the browser allows."""
    return tag(name, *children, cx=f"{place[0]:.2f}%", cy=f"{place[1]:.2f}%", r=3)


def line(name: str, places: Any) -> Html:
    """Belongs inside `stretched`."""
    return tag(name, points=" ".join(f"{x:.2f},{y:.2f}" for x, y in places))


def stretched(lines: Iterable[Html]) -> Html:
    """Lines can't be placed in percentages, but in here their units come to the same."""
    return tag("svg.stretched", *lines, viewBox="0 0 100 100", preserveAspectRatio="none")


def bar(start: float, end: float, *marks: Html) -> Html:
    """From one share of the available width to another."""
    left, width = f"{min(start, end):.2%}", f"{abs(end - start):.2%}"
    filled = tag("rect", x=left, width=width, y="15%", height="70%", rx=2)
    return tag("svg.bar", filled, *marks, aria_hidden="true")
