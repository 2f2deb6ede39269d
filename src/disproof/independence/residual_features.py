"""The two sides of a score test: each column's residual features, and which of them are multiplied."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from disproof.regression import DETERMINED, Given, Projection, Workspace
from disproof.variance import bands, spectrum

Span = tuple[int, int]


@dataclass(eq=False)
class Residuals:
    """One column's features, one to a row, after a conditioning set has been fitted to them.

    `roles` are the spans of rows that can be paired. `variance_left` is the share of the column's
    variance that the fit left; `fitted` is the rest of its first feature, where the fit did all the explaining.
    Under weights, each row of the table is scaled by the root of its own, so that a product carries it once.
    """

    block: np.ndarray
    roles: tuple[Span, ...]
    fit: Projection
    variance_left: float
    discrete: bool = False
    fitted: np.ndarray | None = None
    # What a cache should charge for keeping the fit alive.
    fit_bytes: int = 0

    def __post_init__(self) -> None:
        if self.fit.weights is not None:
            self.block = self.block * np.sqrt(self.fit.weights)

    def unweighted(self, series: np.ndarray) -> np.ndarray:
        """A mix of the features, on the scale of the rows."""
        return series if self.fit.weights is None else series / np.sqrt(self.fit.weights)

    @property
    def nbytes(self) -> int:
        return 2 * self.block.nbytes + self.fit_bytes

    @cached_property
    def gram(self) -> np.ndarray:
        return self.block @ self.block.T

    @cached_property
    def cell_grams(self) -> np.ndarray:
        """The flattened Gram matrix within each cell of the fit, with the cells last."""
        size = len(self.block)
        return self.fit.cell_sums((self.block[:, None] * self.block).reshape(size**2, -1))

    @cached_property
    def expected_size(self) -> np.ndarray:
        """For a two-valued column, the spread that each row's fitted probability implies; for others, `block`."""
        if self._two_residuals is None:
            return self.block
        variances = -self._two_residuals.prod(axis=0)
        return np.sqrt(variances * (self.gram[0, 0] / (variances.sum() + 1e-300)))[None]

    @cached_property
    def expected_cube(self) -> np.ndarray:
        """Likewise, each row's third moment of the first feature."""
        lean = self.block[0] if self._two_residuals is None else self._two_residuals.sum(axis=0)
        return np.asarray(self.expected_size[0] ** 2 * lean)

    @cached_property
    def _two_residuals(self) -> np.ndarray | None:
        """For a two-valued column, the residual that either value would leave in each row."""
        if len(self.block) > 1 or self.fitted is None:
            return None
        values = self.fitted + self.block[0]
        low, high = values.min(), values.max()
        return np.asarray([[low], [high]] - self.fitted.clip(low, high))

    @cached_property
    def spectrum(self) -> np.ndarray:
        return spectrum(self.block)

    @cached_property
    def band_energy(self) -> np.ndarray:
        return np.add.reduceat(self.spectrum**2, bands(self.spectrum.shape[1])[0], axis=1)


def plain_residuals(block: np.ndarray, fit: Projection, *, discrete: bool) -> Residuals:
    """Residuals of unit-variance features that all play one role, rescaled to unit variance."""
    left = float(np.einsum("ij,ij->", block, block)) / fit.n_rows
    scale = np.sqrt(len(block) / left) if left > DETERMINED else 0.0
    return Residuals(block * scale, ((0, len(block)),), fit, left, discrete, fit_bytes=fit.nbytes // 2)


class Pairing:
    """Which features of two columns are multiplied. Each pair of spans is one component, tested on its own."""

    def __init__(
        self, components: Sequence[tuple[Span, Span]], weights: Sequence[float], widths: tuple[int, int]
    ) -> None:
        self.components = components
        self.weights = np.array(weights) / sum(weights)
        terms = [(i, j) for left, right in components for i in range(*left) for j in range(*right)]
        self.left, self.right = np.array(terms).T
        # Where each pair of terms stands in either column's flattened Gram matrix.
        self.left_pairs, self.right_pairs = (
            own[:, None] * width + own for own, width in zip((self.left, self.right), widths)
        )
        self.sizes = np.array([(left[1] - left[0]) * (right[1] - right[0]) for left, right in components])
        # Components are padded to one size, so that one call inverts them all.
        slots = np.arange(self.sizes.max())
        self.real = slots < self.sizes[:, None]
        self.members = np.where(self.real, (np.cumsum(self.sizes) - self.sizes)[:, None] + slots, 0)
        self._real_pairs = self.real[:, :, None] & self.real[:, None, :]
        self.identity = np.eye(len(slots))

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        terms = np.empty((len(self.left), left.shape[1]))
        at = 0
        for (ours, theirs), size in zip(self.components, self.sizes.tolist()):
            out = terms[at : at + size].reshape(ours[1] - ours[0], theirs[1] - theirs[0], -1)
            np.multiply(left[ours[0] : ours[1], None], right[theirs[0] : theirs[1]], out=out)
            at += size
        return terms

    def blocks(self, matrices: np.ndarray) -> np.ndarray:
        """Each component's part of stacked term-by-term matrices."""
        return matrices[:, self.members[:, :, None], self.members[:, None, :]] * self._real_pairs


@lru_cache(maxsize=256)
def whole_pairing(left: tuple[Span, ...], right: tuple[Span, ...]) -> Pairing:
    """One component: the first role of each column."""
    return Pairing([(left[0], right[0])], [1.0], (left[-1][1], right[-1][1]))


Residualiser = Callable[[Workspace, Hashable, Hashable, Given, int], tuple[Residuals, Residuals]]
Pairer = Callable[[tuple[Span, ...], tuple[Span, ...]], Pairing]


def one_by_one(label: Hashable, residuals: Callable[[Workspace, Hashable, Given, int], Residuals]) -> Residualiser:
    """A residualiser that makes each column's `residuals` on their own, and recalls recent ones."""

    def pair(space: Workspace, x: Hashable, y: Hashable, given: Given, shard: int) -> tuple[Residuals, Residuals]:
        left, right = (
            space.recall((label, name, given, shard), partial(residuals, space, name, given, shard)) for name in (x, y)
        )
        return left, right

    return pair
