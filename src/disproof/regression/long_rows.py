"""Least squares on functions that are views of long series, such as their lags, without copying them whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from disproof.regression.least_squares import Projection, ones

_STRETCH = 4096  # rows, which stay in the processor's cache
_LONG = 5 * _STRETCH
_CANCELLED = 1e-4  # a share of a sum of squares: what subtraction leaves of less has too few digits


def stretches(n_rows: int) -> list[slice]:
    """Runs of rows to work through in turn, so that no step needs a large array."""
    return [slice(start, start + _STRETCH) for start in range(0, n_rows, _STRETCH)]


def projection_on(functions: Sequence[np.ndarray], cells: np.ndarray | None = None) -> Projection:
    """The `Projection` on one or more `functions`. If they are long, its `basis` is that sequence itself."""
    basis: Any = functions
    return _ByStretch(basis, cells) if len(functions[0]) > _LONG else Projection(np.array(functions), cells)


class _ByStretch(Projection):
    """Has no weights and no indicators."""

    @property
    def nbytes(self) -> int:
        return sum(row.nbytes for row in self.basis if row.base is None) + 32 * self.n_rows

    def residual_gram(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        raw = np.sum([block @ block.T for _, block in self._stretches(rows)], axis=0)
        moments, sums = self._centred_moments(cast(np.ndarray, rows))
        axes = moments @ self._whitener
        gram = raw - sums / self.cell_sizes @ sums.T - axes @ axes.T
        return gram if (gram.diagonal() >= _CANCELLED * raw.diagonal()).all() else super().residual_gram(rows)

    def _moments(self, block: Any) -> tuple[np.ndarray, np.ndarray]:
        moments, sums = np.zeros((len(block), len(self.basis))), np.zeros((len(block), len(self.cell_sizes)))
        for rows, basis in self._stretches(self.basis):
            own = basis if block is self.basis else np.array([row[rows] for row in block])
            moments += own @ basis.T
            sums += own @ (ones(_STRETCH)[: own.shape[1], None] if self.cells is None else self._membership[rows])
        return moments, sums

    def _mixed(self, coefficients: np.ndarray) -> np.ndarray:
        mixed = np.empty((len(coefficients), self.n_rows))
        for rows, basis in self._stretches(self.basis):
            mixed[:, rows] = coefficients @ basis
        return mixed

    def _stretches(self, functions: Any) -> Iterator[tuple[slice, np.ndarray]]:
        for rows in stretches(self.n_rows):
            yield rows, np.array([function[rows] for function in functions])
