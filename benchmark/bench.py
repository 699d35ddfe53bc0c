"""What every section uses: the inputs, timed runs of us and of Mahout, and tables."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmark import jvm, workloads
from canopy.formats.blocks import InputFile, Split
from canopy.formats.mahout_measures import MEASURE_CLASSES
from canopy.formats.options import InputOptions
from canopy.formats.reading import read_split, settle_layout
from canopy.points import Points, stack

CANOPY = Path(sys.executable).with_name("canopy")
WHOLE_JOB = ("convert", "build", "classify")


class Failure(Exception):
    """A command that was being timed failed."""


class Data(NamedTuple):
    """A folder of input files, and the settings that suit it."""

    path: Path | str
    measure: str
    t1: float
    t2: float
    sparse_size: int = 0

    @property
    def flags(self) -> list[Any]:
        return ["--measure", self.measure, "--t1", self.t1, "--t2", self.t2]

    @property
    def files(self) -> list[Path]:
        return sorted(Path(self.path).glob("part-*"))

    def points(self) -> Points:
        return stack([_points_in(file) for file in self.files])


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    stdout: str


@dataclass
class Bench:
    scale: float
    seed: int
    repeats: int
    scratch: Path
    has_mahout: bool
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    targets: list[bool] = field(default_factory=list)
    checks: list[bool] = field(default_factory=list)
    _plain_runs: dict[str, Run] = field(default_factory=dict)

    @property
    def ours(self) -> Path:
        """The last result of `canopy`."""
        return self.scratch / "ours"

    @property
    def theirs(self) -> Path:
        """The last result of `mahout`."""
        return self.scratch / "theirs"

    def scaled(self, rows: int) -> int:
        return max(int(rows * self.scale), 100)

    def cached(self, name: str, write: Callable[[Path], object]) -> Path:
        """A folder that `write` fills the first time, and that later runs find."""
        folder = jvm.CACHE / "benchmark" / f"{name}-seed-{self.seed}"
        if not folder.exists():
            new = emptied(folder.with_name("unfinished"))
            new.mkdir(parents=True)
            write(new)
            new.rename(folder)
        return folder

    def workload(self, name: str, rows: int | None = None, parts: int = 2) -> Data:
        load = workloads.WORKLOADS[name]
        load = load._replace(rows=rows or self.scaled(load.rows))
        folder = self.cached(
            f"{name}-{load.rows}-in-{parts}",
            lambda new: workloads.write(load, new, self.seed, parts),
        )
        return Data(folder, load.measure, load.t1, load.t2, load.sparse * load.dimensions)

    def time(self, *command: Any, stdin: Path | None = None) -> Run:
        report, output = self.scratch / "timing", self.scratch / "stdout"
        words = [str(word) for word in command]
        with open(stdin or os.devnull, "rb") as source, output.open("wb") as sink:
            done = subprocess.run(
                [sys.executable, "-S", Path(__file__).with_name("timed.py"), report, *words],
                stdin=source,
                stdout=sink,
                stderr=subprocess.PIPE,
                env=self.environment,
            )
        if done.returncode:
            raise Failure(f"{shlex.join(words)} failed:\n{done.stderr.decode()[-3000:]}")
        seconds, peak = map(float, report.read_text().split())
        return Run(seconds, peak / 1e6, output.read_text())

    def median(self, run: Callable[[], Run]) -> Run:
        runs = sorted(run() for _ in range(self.repeats))
        return runs[len(runs) // 2]._replace(megabytes=max(run.megabytes for run in runs))

    def canopy(self, *words: Any, stdin: Path | None = None) -> Run:
        return self.time(CANOPY, *words, "-o", emptied(self.ours), stdin=stdin)

    def run(self, data: Data, *words: Any) -> Run:
        return self.median(lambda: self.canopy("run", data.path, *data.flags, *words))

    def plain_run(self, name: str, again: bool = False) -> Run:
        """`canopy run` on one of the six inputs, which many sections compare with."""
        if again or name not in self._plain_runs:
            self._plain_runs[name] = self.run(self.workload(name))
        return self._plain_runs[name]

    def mahout(self, data: Data, phases: Sequence[str] = WHOLE_JOB, *settings: str) -> Run:
        launch = jvm.mahout("MahoutPeer", emptied(self.scratch / "hadoop"))
        return self.time(*launch, *settings, *peer_arguments(data, emptied(self.theirs)), *phases)

    def target(self, met: bool, wording: str) -> str:
        self.targets.append(met)
        return f"{wording}: {'met' if met else '**missed**'}"

    def at_least(self, ratio: float, target: float) -> list[str]:
        return [times(ratio), self.target(ratio >= target, f"at least {target:g}x")]

    def at_most(self, ratio: float, target: float) -> list[str]:
        return [times(ratio), self.target(ratio <= target, f"at most {target:g}x")]

    def within_memory(self, run: Run) -> str:
        return self.target(run.megabytes <= 500, f"{run.megabytes:.0f} MB of 500")

    def check(self, agrees: bool) -> str:
        self.checks.append(agrees)
        return "yes" if agrees else "**NO**"


def peer_arguments(data: Data, out: Path | str) -> list[Any]:
    return [data.path, out, MEASURE_CLASSES[data.measure], data.t1, data.t2, data.sparse_size]


def phase_seconds(run: Run) -> dict[str, float]:
    return {phase: float(wall) for phase, wall, _ in map(str.split, run.stdout.splitlines())}


def same_centers(ours: Points, written_by_mahout: Path) -> bool:
    theirs = _points_in(written_by_mahout)
    return bool(ours.shape == theirs.shape and abs(ours - theirs).max() < 1e-9)


def _points_in(path: Path) -> Points:
    size = path.stat().st_size
    layout = settle_layout([InputFile(path.name, size, lambda: path.open("rb"))], InputOptions())
    blocks = read_split(str(path), Split(path.name, 0, size, size), layout)
    return stack([block.points for block in blocks])


def emptied(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio >= 2 else f"{ratio:.2f}x"


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: Any) -> None:
    """A run or a float is shown as seconds."""
    values = (cell.seconds if isinstance(cell, Run) else cell for cell in cells)
    texts = (f"{value:.2f} s" if isinstance(value, float) else str(value) for value in values)
    print("|", " | ".join(texts), "|", flush=True)
