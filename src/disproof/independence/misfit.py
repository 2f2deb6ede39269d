"""A second look at a significant claim: is the dependence only what the regressions failed to fit?

If both regressions miss the same feature of the conditioning columns, the residuals are correlated
although the claim holds. Then one row's residual also predicts the *other* column's residual in
different rows nearby, which a real dependence never does.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from disproof.independence.workspace import Workspace

_EVIDENCE = 3.25  # standard errors
_MOST_ROUNDS = 6
_LEAST_CELL_ROWS = 4
_MOST_FOR_PAIRS = 12
_MOST_FOR_TRIPLES = 6
_MOST_ENTRIES = 500_000
# Bins along each numeric axis of the coarsest grid, by the number of such axes.
_COARSE_BINS = (1, 24, 6, 4)


class _Axis(NamedTuple):
    """Rows along one direction: codes below `n_levels` for labels, or else ranks between 0 and 1."""

    positions: np.ndarray
    n_levels: int = 0


class _Grid(NamedTuple):
    axes: tuple[int, ...]
    bins: int
    n_cells: int


def mid_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks that are equal for values equal up to rounding, and mirrored exactly by a change of sign."""
    order = np.argsort(values)
    starts = np.flatnonzero(np.diff(values[order], prepend=-np.inf) > 1e-9)
    counts = np.diff(starts, append=len(values))
    ranks = np.empty(len(values))
    ranks[order] = np.repeat((starts + counts / 2) / len(values), counts)
    return ranks


def misfit_share(
    space: Workspace, given: Sequence[Hashable], left: np.ndarray, right: np.ndarray, indexes: Sequence[np.ndarray]
) -> float:
    """The share of ``left @ right`` that neighbourhoods in `given`, or in the ranks `indexes`, explain; 0 if none does."""
    columns = [space.features(name) for name in given]
    axes = [_Axis(column.codes, column.n_levels) if column.discrete else _Axis(column.ranks()) for column in columns]
    grids = _grids(tuple(axis.n_levels for axis in axes), len(indexes), len(left))
    axes += map(_Axis, indexes)
    total = float(left @ right)
    left, explained = left * np.sign(total), 0.0
    for _ in range(_MOST_ROUNDS if grids and total else 0):
        series = np.empty((len(left), 6))
        for column, values in enumerate((1, left, right, left * right, left**2, right**2)):
            series[:, column] = values
        evidence, amount, cells = max(_best_grids(series, axes, grids), key=lambda found: found[0])
        if evidence < _EVIDENCE:
            break
        explained += amount / abs(total)
        if explained >= 1:
            return 1.0
        sizes = np.maximum(np.bincount(cells), 1)
        left, right = (values - (np.bincount(cells, values) / sizes)[cells] for values in (left, right))
    return explained


@lru_cache(maxsize=256)
def _grids(levels: tuple[int, ...], n_indexes: int, n_rows: int) -> list[_Grid]:
    """Grids over one, two and three axes, from coarse to a few rows in each cell."""
    columns, indexes = range(len(levels)), tuple(range(len(levels), len(levels) + n_indexes))
    # The fit already gave every level its own mean.
    groups = [(axis,) for axis in columns if not levels[axis]] + [(axis,) for axis in indexes]
    groups += [indexes] if indexes else []
    groups += combinations(columns, 2) if len(levels) <= _MOST_FOR_PAIRS else []
    groups += combinations(columns, 3) if len(levels) <= _MOST_FOR_TRIPLES else []
    grids = []
    for group in groups:
        labels = [levels[axis] for axis in group if axis < len(levels) and levels[axis]]
        numeric = len(group) - len(labels)
        if prod(labels) > n_rows:
            continue
        fine = max(int((n_rows / _LEAST_CELL_ROWS / prod(labels)) ** (1 / numeric)), 1) if numeric else 1
        coarse = min(fine, _COARSE_BINS[numeric] // (2 if numeric and labels else 1))
        middle = int(np.sqrt(coarse * fine)) if (fine / coarse) ** numeric > 16 else coarse
        sizes = sorted({coarse, middle, fine if (fine / coarse) ** numeric > 2 else coarse})
        grids += [_Grid(group, bins, prod(labels) * bins**numeric) for bins in sizes]
    return grids


def _best_grids(series: np.ndarray, axes: list[_Axis], grids: list[_Grid]) -> Iterator[tuple[float, float, np.ndarray]]:
    """From each lot of grids, the one with the clearest sum of products between different rows of a cell.

    Yields that sum in standard errors, its part of the total, and the rows' cells.
    """
    n_rows = len(series)
    cuts: dict[tuple[int, int], np.ndarray] = {}

    def cut(axis: int, bins: int) -> np.ndarray:
        positions, n_levels = axes[axis]
        if not n_levels and (axis, bins) not in cuts:
            cuts[axis, bins] = (positions * bins).astype(np.int32)
        return positions if n_levels else cuts[axis, bins]

    step = max(1, _MOST_ENTRIES // n_rows)
    for first in range(0, len(grids), step):
        lot = grids[first : first + step]
        starts = np.cumsum([0, *(grid.n_cells for grid in lot)], dtype=np.int32)
        cells = np.empty((len(lot), n_rows), np.int32)
        for own, grid in zip(cells, lot):
            own[:] = cut(grid.axes[0], grid.bins)
            for axis in grid.axes[1:]:
                own *= axes[axis].n_levels or grid.bins
                own += cut(axis, grid.bins)
        pointers = np.arange(0, cells.size + 1, len(lot), dtype=np.int32)
        entries = np.ones(cells.size), (cells + starts[:-1, None]).T.ravel(), pointers
        count, left, right, product, left_square, right_square = (
            sparse.csc_array(entries, shape=(starts[-1], n_rows)) @ series
        ).T
        others = np.maximum(count - 1, 1)
        amounts = np.add.reduceat((left * right - product) / others, starts[:-1])
        variances = np.add.reduceat((left_square * right_square + product**2) * (count > 1) / others**2, starts[:-1])
        evidence = amounts / np.sqrt(variances + 1e-12)
        best = evidence.argmax()
        yield evidence[best], amounts[best], cells[best]
