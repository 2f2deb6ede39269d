"""Least squares on one conditioning set, factorised once for every column that needs it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

_RANK_TOLERANCE = 1e-11
_FEW_CELLS = 16
DETERMINED = 1e-10
"""A column with no more than this share of its variance left is rounding error."""


@lru_cache(maxsize=8)
def ones(n_rows: int) -> np.ndarray:
    """A product with these sums rows several times faster than `sum` does."""
    return np.ones(n_rows)


def whitener(gram: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Orthonormal mixes of some functions, one to a column. What is left of under 10⁻¹¹ of `squares` counts as none."""
    scale = 1 / np.sqrt(squares + 1e-200)
    factor, order, rank, _ = lapack.dpstrf(gram * scale * scale[:, None], tol=_RANK_TOLERANCE)
    if not rank or factor[0, 0] ** 2 <= _RANK_TOLERANCE:
        return np.zeros((len(gram), 0))
    kept, mixes = order[:rank] - 1, np.zeros((len(gram), rank))
    mixes[kept] = np.triu(lapack.dtrtri(factor[:rank, :rank])[0]) * scale[kept, None]
    return mixes


class Projection:
    """Removes from any rows of numbers their mean in each cell, and what `basis` explains within cells.

    Parameters
    ----------
    basis : ndarray of shape (n_functions, n_rows)
        May be redundant.
    cells : ndarray of int, optional
        Each row's cell, counted from 0 without holes. By default all rows share one.
    indicators : sparse array of shape (n_more_functions, n_rows), optional
        Functions that are zero in most rows, such as the dummies of many levels.
    weights : ndarray, optional
        For weighted least squares. Residuals stay on the scale of the rows.
    """

    def __init__(
        self,
        basis: np.ndarray,
        cells: np.ndarray | None = None,
        *,
        indicators: sparse.csr_array | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        self.n_rows = len(basis[0]) if len(basis) else basis.shape[1]
        self.basis, self.cells, self.indicators, self.weights = basis, cells, indicators, weights
        self.cell_sizes = np.array([self.n_rows]) if cells is None else np.bincount(cells)
        self._cell_masses = self.cell_sizes if weights is None else self.cell_sums(weights[None])[0]
        self.rank = 0
        self.memo: dict[str, np.ndarray] = {}
        self._whitener, self._means = np.empty((len(basis), 0)), np.empty((len(basis), len(self.cell_sizes)))
        if len(basis) or indicators is not None:
            self._factorise()
        self.residual_dof = self.n_rows - len(self.cell_sizes) - self.rank

    def _factorise(self) -> None:
        # Centring the Gram matrix spares two passes over the basis.
        gram, sums = self._moments(self.basis)
        if self.indicators is not None:
            theirs = self._weighted_sparse(self.indicators)
            between = theirs @ self.basis.T
            gram = np.block([[gram, between.T], [between, (theirs @ self.indicators.T).toarray()]])
            by_cell = theirs.sum(axis=1)[:, None] if self.cells is None else theirs @ self._membership
            sums = np.vstack([sums, by_cell.toarray() if sparse.issparse(by_cell) else by_cell])
        self._means = sums / self._cell_masses
        self._whitener = whitener(gram - self._means @ sums.T, gram.diagonal())
        self.rank = self._whitener.shape[1]

    @property
    def nbytes(self) -> int:
        return self.basis.nbytes + self._whitener.nbytes + 32 * self.n_rows

    def cell_sums(self, block: np.ndarray) -> np.ndarray:
        """Each row of `block`, summed by cell."""
        if self.cells is None:
            return (block @ ones(self.n_rows))[:, None]
        if self._starts is not None:
            return np.add.reduceat(block, self._starts, axis=1)
        return block @ self._membership

    def coefficients(self, block: np.ndarray) -> np.ndarray:
        """One set of least-squares coefficients on the basis for each row of `block`."""
        return self._solve(block)[0]

    def residuals(self, block: np.ndarray) -> np.ndarray:
        """What is left of each row of `block`."""
        if not self.rank:
            return np.asarray(block - self._by_row(self.cell_sums(self._weighted(block)) / self._cell_masses))
        coefficients, sums = self._solve(block)
        fitted = self._mixed(coefficients[:, : len(self.basis)])
        if self.indicators is not None:
            fitted += coefficients[:, len(self.basis) :] @ self.indicators
        fitted += self._by_row(sums / self._cell_masses - coefficients @ self._means)
        return np.asarray(np.subtract(block, fitted, out=fitted))

    def residual_gram(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        """The unweighted Gram matrix of the `residuals` of `rows`."""
        left = self.residuals(np.array(rows))
        return left @ left.T

    def rough_gram(self, block: np.ndarray) -> np.ndarray:
        """The weighted Gram matrix of the `residuals` of `block`, in half the time, but with fewer digits."""
        moments, sums = self._centred_moments(block)
        axes = moments @ self._whitener
        return np.asarray(self._weighted(block) @ block.T - sums / self._cell_masses @ sums.T - axes @ axes.T)

    def explained(self, block: sparse.csr_array) -> np.ndarray:
        """The weighted Gram matrix of the fitted values of a sparse block's rows, without forming them."""
        block = self._weighted_sparse(block)
        members = sparse.csr_array(np.ones((self.n_rows, 1)) if self.cells is None else self._membership)
        sums = block @ members
        means = sparse.csr_array(sums * (1 / self._cell_masses))
        moments = block @ self.basis.T - means @ self.cell_sums(self._weighted(self.basis)).T
        if self.indicators is not None:
            theirs = self._weighted_sparse(self.indicators) @ members
            moments = np.hstack([moments, (block @ self.indicators.T - means @ theirs.T).toarray()])
        axes = moments @ self._whitener
        return np.asarray(axes @ axes.T + (means @ sums.T).toarray())

    @cached_property
    def shrinkage(self) -> float:
        """How much fitting the basis shrinks a sum of squared residual products, on average."""
        return max(self.residual_dof, 1) / max(self.residual_dof + self.rank, 1)

    @cached_property
    def cell_weights(self) -> np.ndarray | float:
        """Per-row factors on residual products that undo the shrinkage from fitting cell means."""
        weights = np.sqrt(self.cell_sizes / np.maximum(self.cell_sizes - 1, 1))
        return float(weights[0]) if self.cells is None else weights[self.cells]

    def _solve(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of each row of `block`, and its weighted sums by cell."""
        moments, sums = self._centred_moments(block)
        return moments @ self._whitener @ self._whitener.T, sums

    def _centred_moments(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moments, sums = self._moments(block)
        if self.indicators is not None:
            moments = np.hstack([moments, self._weighted(block) @ self.indicators.T])
        return moments - sums @ self._means.T, sums

    def _moments(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sums of each row of `block`: times each function of the basis, and by cell."""
        weighted = self._weighted(block)
        return weighted @ self.basis.T, self.cell_sums(weighted)

    def _mixed(self, coefficients: np.ndarray) -> np.ndarray:
        return np.asarray(coefficients @ self.basis)

    def _weighted(self, block: np.ndarray) -> np.ndarray:
        return block if self.weights is None else block * self.weights

    def _weighted_sparse(self, block: sparse.csr_array) -> sparse.csr_array:
        return block if self.weights is None else sparse.csr_array(block * self.weights)

    def _by_row(self, by_cell: np.ndarray) -> np.ndarray:
        if self.cells is None:
            return by_cell
        return by_cell.take(self.cells, axis=1) if self._starts is None else by_cell.repeat(self.cell_sizes, axis=1)

    @cached_property
    def _starts(self) -> np.ndarray | None:
        """Where each cell starts, if they follow each other, as clusters do."""
        assert self.cells is not None
        return None if (self.cells[1:] < self.cells[:-1]).any() else self.cell_sizes.cumsum() - self.cell_sizes

    @cached_property
    def _membership(self) -> np.ndarray | sparse.csr_array:
        assert self.cells is not None
        if len(self.cell_sizes) <= _FEW_CELLS:
            return np.eye(len(self.cell_sizes)).take(self.cells, axis=0)
        entries = (np.ones(self.n_rows), self.cells, np.arange(self.n_rows + 1))
        return sparse.csr_array(entries, shape=(self.n_rows, len(self.cell_sizes)))
