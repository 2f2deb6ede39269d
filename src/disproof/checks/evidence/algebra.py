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
