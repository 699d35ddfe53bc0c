"""Choose T1 and T2 by trying a range of them on a sample."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from canopy.clusterer import TooManyCanopies
from canopy.ladder import Ladder
from canopy.options import ClusteringOptions
from canopy.points import Points
from canopy.survey import Survey
from canopy.trial import Trial

MOST_ROWS = 24_000
FEWEST_ROWS = 256
MOST_VALUES = 2**22
# An agreement that ends the search.
PERFECT = 0.99
# Below both, the groups are too vague to aim at.
VAGUE_AGREEMENT = 0.8
VAGUE_SILHOUETTE = 0.25

LOSSES: dict[str, Callable[[Trial], float]] = {
    "silhouette": lambda trial: -trial.silhouette,
    "aic": lambda trial: trial.aic,
    "bic": lambda trial: trial.bic,
    "cross-validation": lambda trial: trial.error_for_size,
}


class SweepRow(NamedTuple):
    """How one pair of thresholds does on the sample. See `Trial` for the scores."""

    t1: float
    t2: float
    canopies: int
    overlap: float
    agreement: float
    silhouette: float
    aic: float
    bic: float
    error: float
    picked: bool


def sample_size(values_per_row: int, options: ClusteringOptions) -> int:
    # A chosen k is below half of this, so giving it back with -k draws the same sample.
    rows = min(max(MOST_VALUES // max(values_per_row, 1), FEWEST_ROWS), MOST_ROWS)
    return max(rows, 2 * (options.k or 0))


def choose_thresholds(
    sample: Points, total_rows: int, options: ClusteringOptions
) -> ClusteringOptions:
    """The options, with whichever of T1 and T2 they lack."""
    t1, t2 = _Search(Survey(sample, total_rows, options), options).pick()
    return replace(options, t1=t1, t2=t2)


def sweep(sample: Points, total_rows: int, options: ClusteringOptions) -> list[SweepRow]:
    """By rising T2. The row that is picked has the thresholds that these options would use."""
    search = _Search(Survey(sample, total_rows, options), options)
    pick = search.pick()
    trials = {(trial.t1, trial.t2): trial for trial in search.trials()}
    trials[pick] = trials.get(pick) or search.trial(*pick, most_canopies=sample.shape[0])
    return [
        SweepRow(*(getattr(trial, name) for name in SweepRow._fields[:-1]), thresholds == pick)
        for thresholds, trial in sorted(trials.items(), key=lambda item: item[0][::-1])
    ]


class _Search:
    def __init__(self, survey: Survey, options: ClusteringOptions) -> None:
        self._survey, self._options = survey, options
        self._ladder = Ladder(survey, options)
        self._tried: dict[float, Trial] = {}

    def pick(self) -> tuple[float, float]:
        t1, t2, criterion = self._options.t1, self._options.t2, self._options.criterion
        by_rule = criterion == "mean-distance"
        if t2 is not None:
            return (self._ladder.t1_for(t2) if t1 is None else t1), t2
        if t1 is not None:
            return t1, t1 / 2 if by_rule else self._ladder.t2_for(t1)
        if by_rule:
            return self._ladder.mean_distance()
        best = self._most_agreeable() if criterion == "auto" else self._best(criterion)
        return best.t1, best.t2

    def trials(self) -> Iterator[Trial]:
        """The likeliest first. Those that would leave most rows alone in a canopy are left out."""
        too_fine = 0.0
        most_canopies = 50 + self._survey.rows // 4 + self._survey.groups.size
        for t2 in self._ladder.rungs():
            if t2 > too_fine:
                try:
                    if t2 not in self._tried:
                        self._tried[t2] = self.trial(self._ladder.t1_for(t2), t2, most_canopies)
                except TooManyCanopies:
                    too_fine = t2
                else:
                    yield self._tried[t2]

    def trial(self, t1: float, t2: float, most_canopies: int) -> Trial:
        return Trial(self._survey, replace(self._options, t1=t1, t2=t2, max_canopies=most_canopies))

    def _best(self, criterion: str) -> Trial:
        return min(self.trials(), key=lambda trial: round(LOSSES[criterion](trial), 6))

    def _most_agreeable(self) -> Trial:
        for trial in self.trials():
            if trial.agreement >= PERFECT:
                return trial
        best = max(self._tried.values(), key=lambda trial: trial.agreement)
        if best.agreement < VAGUE_AGREEMENT and self._survey.groups.silhouette < VAGUE_SILHOUETTE:
            return self._best("bic")
        return best
