"""The few lines that end a run."""

import shlex

import numpy as np

from canopy.formats.listings import brief_vector
from canopy.formats.result_files import POINTS, Summary, final_clusters
from canopy.model import Model
from canopy.terminal_text import in_full, printable
from jobs.driver import Result

LARGEST_SHOWN = 5
COORDINATES_SHOWN = 5


def print_summary(result: Result, output: str, seconds: float) -> None:
    model, summary = result
    folders = [final_clusters(model.policy.kmeans_rounds)] + [POINTS] * bool(summary.emit)
    lines = {
        "Input": summary.input,
        "Rows": _rows(summary),
        "Thresholds": _thresholds(model, summary),
        "Clusters": _clusters(model, summary),
        "Largest": _largest(model, summary),
        "Outliers": "" if summary.outliers is None else f"{summary.outliers:,}",
        "Time": f"{seconds:.1f} s",
        "Files": ", ".join(f"{output.rstrip('/')}/{folder}" for folder in folders),
        "Next": f"canopy dump {shlex.quote(output)}   or   canopy report {shlex.quote(output)}",
    }
    for label, text in lines.items():
        if text:
            print(f"{label:<12}" + printable(text).replace("\n", "\n" + " " * 12))


def _rows(summary: Summary) -> str:
    left_out = {"with a missing value": summary.missing, "malformed": summary.malformed}
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
    return f"{summary.rows:,}" + (f" (left out: {reasons})" if reasons else "")


def _thresholds(model: Model, summary: Summary) -> str:
    policy = model.policy
    words = [f"--{name} {in_full(value)}" for name, value in policy.notable_thresholds().items()]
    words.append(f"--measure {policy.measure}")
    if policy.measure == "minkowski":
        words.append(f"--exponent {policy.exponent:g}")
    if policy.scaling:
        words.append(f"--scale {policy.scaling.method}")
    return " ".join(words) + (" (chosen from a sample)" if summary.thresholds_chosen else "")


def _clusters(model: Model, summary: Summary) -> str:
    count, rounds = model.clusters.size, model.policy.kmeans_rounds
    if summary.converged is None:
        return f"{count:,}"
    ending = "converged" if summary.converged else "stopped at --max-iterations, still moving,"
    return f"{count:,} (-k {count}; k-means {ending} after {rounds} round{'s' * (rounds > 1)})"


def _largest(model: Model, summary: Summary) -> str:
    sizes = np.array(summary.sizes or model.clusters.points)
    largest = np.argsort(-sizes, kind="stable")[:LARGEST_SHOWN]
    lines = [f"{'cluster':>7}  {'rows' if summary.sizes else 'memberships':>11}  centre"]
    for at in largest:
        center = brief_vector(model.clusters.centers, at, COORDINATES_SHOWN)
        lines.append(f"{model.clusters.ids[at]:>7}  {sizes[at]:>11,}  {center}")
    return "\n".join(lines)
