"""Small steps on blocks of series, one to a row, under the weights of a table."""

from __future__ import annotations

import numpy as np

from disproof.table import Table


def centred(table: Table, block: np.ndarray) -> np.ndarray:
    """Each row of `block`, less its weighted mean."""
    return np.asarray(block - np.average(block, axis=1, weights=table.weights)[:, None])


def inner(table: Table, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The weighted mean product of each row of `left` with each of `right`."""
    return np.asarray((left if table.weights is None else left * table.weights) @ right.T / table.n_rows)


def whitener(gram: np.ndarray, least: float = 0.0, *, share: float = 0.0) -> np.ndarray:
    """The map that makes series with this Gram matrix orthonormal.

    It drops the directions whose variance is at most `least`, or this `share` of the largest.
    """
    variances, axes = np.linalg.eigh(gram)
    kept = variances > max(least, share * variances.max(initial=0))
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T)
