"""A second look at a significant claim: is the dependence only what the regressions failed to fit?

If both regressions miss the same feature of the conditioning columns, the residuals are correlated
although the claim holds. Then one row's residual also predicts the *other* column's residual in
different rows nearby, which a real dependence never does.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations

import numpy as np

from disproof.independence.workspace import Workspace

_EVIDENCE = 3.25  # standard errors
_MOST_ROUNDS = 6
_LEAST_CELL_ROWS = 4
_MOST_FOR_PAIRS = 12
_MOST_FOR_TRIPLES = 6
_RESOLUTION = 16  # bits of a rank


def misfit_share(
    space: Workspace, given: Sequence[Hashable], left: np.ndarray, right: np.ndarray, fitted: np.ndarray
) -> float:
    """The share of ``left @ right`` that neighbourhoods in `given` or in the `fitted` values explain; 0 if none does."""
    if all(space.features(name).discrete for name in given) and len(given) == 1:
        return 0.0
    axes = [_axis(space, name) for name in given]
    indexes = [_Axis(_ranks(values)) for values in fitted] if len(given) > 1 else []
    total = float(left @ right)
    left = left * np.sign(total)
    explained = 0.0
    for _ in range(_MOST_ROUNDS):
        series = np.array([left, right, left * right, left**2, right**2])
        evidence, amount, cells = max(
            (_shared_means(series, cells) for cells in _partitions(axes, indexes, len(left))),
            key=lambda found: found[0],
        )
        if evidence < _EVIDENCE:
            break
        explained += amount
        if explained >= abs(total):
            return 1.0
        sizes = np.maximum(np.bincount(cells), 1)
        # Refill what removing a cell's mean takes from real noise, lest the next round find negative misfit.
        left, right = (row - (np.bincount(cells, row) / sizes)[cells] for row in (left, right))
    return explained / abs(total) if total else 0.0


class _Axis:
    """A column cut into any number of bins of about equal counts; labels are their own bins."""

    def __init__(self, positions: np.ndarray, n_levels: int | None = None) -> None:
        self._positions, self.n_levels = positions, n_levels
        self._cuts: dict[int, np.ndarray] = {}

    def cut(self, bins: int) -> tuple[np.ndarray, int]:
        if self.n_levels is not None:
            return self._positions, self.n_levels
        if bins not in self._cuts:
            self._cuts[bins] = (self._positions * bins).astype(np.int32)
        return self._cuts[bins], bins


def _axis(space: Workspace, name: Hashable) -> _Axis:
    features = space.features(name)
    return _Axis(features.codes, features.n_levels) if features.discrete else _Axis(features.ranks())


def _ranks(values: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(values))
    ranks[np.argsort(values.round(9), kind="stable")] = (np.arange(len(values)) + 0.5) / len(values)
    return ranks


def _partitions(axes: list[_Axis], indexes: list[_Axis], n_rows: int) -> Iterator[np.ndarray]:
    """Grids over one, two and three axes, each coarse and fine."""
    groups: list[Sequence[_Axis]] = [[axis] for axis in (*axes, *indexes)]
    groups += [indexes] if indexes else []
    groups += combinations(axes, 2) if len(axes) <= _MOST_FOR_PAIRS else []
    groups += combinations(axes, 3) if len(axes) <= _MOST_FOR_TRIPLES else []
    for group in groups:
        smooth = sum(axis.n_levels is None for axis in group)
        labels = np.prod([float(axis.n_levels or 1) for axis in group])
        if labels > n_rows:
            continue
        coarse = {0: 1, 1: 24, 2: 6, 3: 4}[smooth] // (2 if smooth and labels > 1 else 1)
        fine = int((n_rows / _LEAST_CELL_ROWS / labels) ** (1 / smooth)) if smooth else 1
        middle = int(np.sqrt(coarse * fine)) if fine > 8 * coarse else coarse
        for bins in sorted({max(min(coarse, fine), 1), middle, max(fine, 1)}):
            cells, _ = group[0].cut(bins)
            for axis in group[1:]:
                codes, count = axis.cut(bins)
                cells = cells * count + codes
            yield cells


def _shared_means(series: np.ndarray, cells: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The sum of products between different rows of a cell, in standard errors and as its part of the total."""
    cells = cells.astype(np.intp)
    others = np.maximum(np.bincount(cells) - 1, 1)
    left, right, product, left_square, right_square = (np.bincount(cells, row) for row in series)
    amount = float(np.sum((left * right - product) / others))
    variance = float(np.sum((left_square * right_square + product**2) / others**2))
    return amount / np.sqrt(variance + 1e-300), amount, cells
