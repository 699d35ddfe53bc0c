"""What the user may say about clustering. Imports nothing heavy: `--help` loads it."""

import math
from dataclasses import dataclass

from canopy.errors import UsageError
from canopy.option import check_choices, option

LARGEST_DISTANCE = {
    "euclidean": math.inf,
    "squared-euclidean": math.inf,
    "manhattan": math.inf,
    "chebyshev": math.inf,
    "minkowski": math.inf,
    "cosine": 2.0,
    "tanimoto": 4 / 3,
    "jaccard": 1.0,
}


@dataclass(frozen=True, kw_only=True)
class SpaceOptions:
    """Distance"""

    measure: str = option("euclidean", "the distance measure", choices=list(LARGEST_DISTANCE))
    exponent: float = option(3.0, "the exponent of minkowski", "P")
    scale: str | None = option(
        None, "put the columns on one scale first", choices=["standard", "minmax"]
    )

    def check_space(self) -> None:
        require_at_least("--exponent", self.exponent, 1)
        if self.scale and self.measure == "jaccard":
            raise UsageError("--scale makes no sense with jaccard, which sees only what is zero")


@dataclass(frozen=True, kw_only=True)
class ChoiceOptions:
    """Choosing thresholds"""

    criterion: str = option(
        "auto",
        "what the choice of T2 goes by",
        choices=["auto", "silhouette", "aic", "bic", "cross-validation", "mean-distance"],
    )
    seed: int = option(0, "seeds the sample, and the order of --method classic", "N")


@dataclass(frozen=True, kw_only=True)
class CanopyOptions:
    """Canopies"""

    t1: float | None = option(None, "a point joins each canopy nearer than this; else chosen", "D")
    t2: float | None = option(None, "a point founds a canopy if none is nearer than this", "D")
    t3: float | None = option(None, "the reducer's T1; by default T1, or less if need be", "D")
    t4: float | None = option(None, "the reducer's T2; by default T2, or less if need be", "D")
    method: str = option(
        "mapreduce", "how to find the canopies", choices=["mapreduce", "sequential", "classic"]
    )
    cluster_filter: int = option(0, "drop canopies of this many points or fewer", "N")
    filter_centroids: bool = option(False, "the reducer's filter counts centroids, as in Mahout")
    max_canopies: int = option(100_000, "stop if one pass finds more canopies than this", "N")

    def check_canopies(self, measure: str) -> None:
        thresholds = {"--t1": self.t1, "--t2": self.t2, "--t3": self.t3, "--t4": self.t4}
        for name, value in thresholds.items():
            require_at_least(name, value, 0)
            if value is not None and value > LARGEST_DISTANCE[measure]:
                raise UsageError(
                    f"{name} is {value:g}, but no {measure} distance is above "
                    f"{LARGEST_DISTANCE[measure]:.4g}: make it smaller"
                )
        for loose, tight in ("--t1", "--t2"), ("--t3", "--t4"):
            wide, narrow = thresholds[loose], thresholds[tight]
            if wide is not None and narrow is not None and wide < narrow:
                raise UsageError(
                    f"{loose} ({wide:g}) is less than {tight} ({narrow:g}): "
                    f"{loose} is the loose threshold, and must be at least the tight one"
                )
        require_at_least("--cluster-filter", self.cluster_filter, 0)
        require_at_least("--max-canopies", self.max_canopies, 1)


@dataclass(frozen=True, kw_only=True)
class SeedingOptions:
    """From canopies to k-means"""

    kmeans: bool = option(False, "refine the canopies with k-means; without thresholds, choose k")
    k: int | None = option(None, "make exactly this many clusters; implies --kmeans", "N")


@dataclass(frozen=True, kw_only=True)
class KMeansOptions:
    """K-means"""

    max_iterations: int = option(20, "the most rounds of k-means", "N")
    convergence_delta: float | None = option(
        None, "stop when no centre moves further; by default 1%% of a typical radius", "D"
    )

    def check_kmeans(self) -> None:
        require_at_least("--max-iterations", self.max_iterations, 1)
        require_at_least("--convergence-delta", self.convergence_delta, 0)


@dataclass(frozen=True, kw_only=True)
class ClassificationOptions:
    """Assigning points"""

    emit: str = option(
        "nearest",
        "the clusters written for a point",
        choices=["nearest", "above-threshold", "canopies"],
    )
    outlier_threshold: float = option(0.0, "a point whose best score is lower is an outlier", "S")
    max_distance: float | None = option(None, "a point further from all centres is an outlier", "D")

    def check_classification(self) -> None:
        require_at_least("--max-distance", self.max_distance, 0)
        if not 0 <= self.outlier_threshold <= 1:
            raise UsageError(
                f"--outlier-threshold is {self.outlier_threshold:g}, but scores lie between 0 "
                "and 1. For a limit on distance, use --max-distance"
            )


@dataclass(frozen=True, kw_only=True)
class ClusteringOptions(
    ClassificationOptions, KMeansOptions, SeedingOptions, CanopyOptions, ChoiceOptions, SpaceOptions
):
    """All of the above, checked."""

    def __post_init__(self) -> None:
        check_choices(self)
        self.check_space()
        self.check_canopies(self.measure)
        self.check_kmeans()
        self.check_classification()
        require_at_least("-k", self.k, 1)
        require_at_least("--seed", self.seed, 0)


def require_at_least(name: str, value: float | None, lowest: float) -> None:
    if value is not None and not lowest <= value < math.inf:
        raise UsageError(f"{name} is {value:g}, but must be a finite number of at least {lowest}")
