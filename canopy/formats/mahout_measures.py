"""The Java class of each measure that Mahout has. Imports nothing heavy: `--help` loads it."""

MEASURE_CLASSES = {
    measure: f"org.apache.mahout.common.distance.{measure.title().replace('-', '')}DistanceMeasure"
    for measure in (
        "euclidean",
        "squared-euclidean",
        "manhattan",
        "chebyshev",
        "minkowski",
        "cosine",
        "tanimoto",
    )
}
