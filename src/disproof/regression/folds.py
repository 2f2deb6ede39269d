"""Cross-fitting: the training and test rows, and least squares on them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from disproof.regression.workspace import Workspace

_GAP_SHARE = 0.02
_RIDGE = 0.1  # in rows


def fold_rows(space: Workspace, shard: int, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Hold out whole clusters, stretches of time with a gap on each side, or else rows dealt at random."""
    n_rows, clusters = space.shard_size(shard), space.clusters(shard)
    rng, gap = np.random.default_rng(space.seed), 0
    if clusters is not None and clusters[-1] + 1 >= count:
        fold = rng.permutation(clusters[-1] + 1)[clusters] % count
    elif space.table.dependent:
        fold, gap = np.arange(n_rows) * count // n_rows, int(_GAP_SHARE * n_rows)
    else:
        fold = rng.permutation(n_rows) % count
    for held_out in range(count):
        test, train = np.flatnonzero(fold == held_out), fold != held_out
        if gap:
            train[max(test[0] - gap, 0) : test[-1] + gap + 1] = False
        yield np.flatnonzero(train), test


class CrossFit:
    """Least squares on a constant and `basis`, fitted once for each fold on the other rows.

    Every row of `scaled` carries the root of the rows' weights, as must whatever is passed to `solve`.
    """

    def __init__(self, space: Workspace, shard: int, basis: np.ndarray, count: int) -> None:
        self.basis = np.vstack([np.ones(basis.shape[1]), basis])
        self.root = np.ones(basis.shape[1]) if (weights := space.weights(shard)) is None else np.sqrt(weights)
        self.scaled = self.basis if weights is None else self.basis * self.root
        self.folds = list(fold_rows(space, shard, count))
        gram, self._factors = self.scaled @ self.scaled.T, []
        for train, _ in self.folds:
            unseen = np.delete(self.scaled, train, axis=1)
            self._factors.append(linalg.cho_factor(steadied(gram - unseen @ unseen.T, gram), check_finite=False))

    def solve(self, fold: int, scaled: np.ndarray) -> np.ndarray:
        """The coefficients of each row of `scaled`, from the training rows of one fold."""
        known = np.zeros(scaled.shape)
        known[:, self.folds[fold][0]] = scaled[:, self.folds[fold][0]]
        return np.asarray(linalg.cho_solve(self._factors[fold], self.scaled @ known.T, check_finite=False).T)


def steadied(gram: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """With a ridge that holds down a function which few training rows reach, and outweighs the rounding in `whole`."""
    return gram + np.diag(_RIDGE + 1e-10 * whole.diagonal())


def believable(forecasts: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A curve can run away beyond the training rows, where no one would believe it."""
    return forecasts.clip(targets.min(axis=1, keepdims=True), targets.max(axis=1, keepdims=True))
