"""Canopy clustering: vectors in, clusters out."""

from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # scikit-learn takes seconds to import, so only the estimator's users pay for it.
    if name == "CanopyClustering":
        from canopy.estimator import CanopyClustering

        return CanopyClustering
    raise AttributeError(f"module 'canopy' has no attribute {name!r}")
