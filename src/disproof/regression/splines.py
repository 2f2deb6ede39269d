"""Cubic splines in one number."""

from __future__ import annotations

import numpy as np
from scipy import special

_FEW_KNOTS = 40  # to compare with each is quicker than to search


def quantile_knots(values: np.ndarray, count: int, low: float, high: float, stretch: float = 1.5) -> np.ndarray:
    """Cubic knots from `low` to `high`, at `count` quantiles that `stretch` towards the tails, where rows are few."""
    places = special.ndtr(stretch * special.ndtri(np.arange(1, count + 1) / (count + 1))) * (len(values) - 1)
    ordered, below = np.sort(values), places.astype(int)
    inner = ordered[below] + (places - below) * (ordered[np.minimum(below + 1, len(values) - 1)] - ordered[below])
    return np.array([*[low] * 4, *sorted({knot for knot in inner.tolist() if low < knot < high}), *[high] * 4])


def spline_basis(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The cubic B-splines on `knots`, one to a row, by de Boor's recursion on the four that are not 0 at each value."""
    count, n_rows, inner = len(knots) - 4, len(values), knots[4:-4]
    if len(inner) <= _FEW_KNOTS:
        spans = (values >= inner[:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
    else:
        spans = inner.searchsorted(values, "right")
    offsets = knots[np.arange(1, 7)[:, None] + np.arange(count - 3)].take(spans, axis=1)
    offsets -= values
    nonzero = np.zeros((4, n_rows))
    nonzero[0] = 1
    for degree in (1, 2, 3):
        below, above = offsets[3 - degree : 3], offsets[3 : 3 + degree]
        shares = nonzero[:degree] / (above - below + 1e-300)
        np.multiply(shares, above, out=nonzero[:degree])
        shares *= below
        nonzero[1 : degree + 1] -= shares
    splines, places = np.zeros(count * n_rows), spans * n_rows + np.arange(n_rows)
    for later, row in enumerate(nonzero):
        splines[later * n_rows :][places] = row
    return splines.reshape(count, n_rows)
