"""Uncorrelated combinations of a few series."""

from __future__ import annotations

import numpy as np


def principal_axes(gram: np.ndarray, least: float = 0.0, *, share: float = 0.0) -> np.ndarray:
    """The map that makes series with this Gram matrix orthonormal.

    It drops the directions whose variance is at most `least`, or this `share` of the largest.
    """
    variances, axes = np.linalg.eigh(gram)
    kept = variances > max(least, share * variances.max(initial=0))
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T)
