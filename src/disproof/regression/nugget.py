"""The part of two residuals' covariance that belongs to single rows, and not to what the fit misses in both.

Many small steps, of which none passes a test, add up to a rough surface. Taken as a Gaussian process with kernel K, it
adds c·K to the covariance of the two residuals. A real dependence adds only to the diagonal: the nugget, in the
language of kriging. Taking off the moment estimate of c (Haseman and Elston 1972) is the same as replacing one
residual r by

    r − γ (A − μI) r,    A = P K P,    μ = tr A / ν,    γ = tr A / (tr A² − ν μ²)

where P makes residuals and ν is its rank. See docs/methods/fit.md.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import lru_cache, partial
from itertools import combinations
from math import log

import numpy as np
import pandas as pd
from scipy import sparse

from disproof.regression.conditioning import Given
from disproof.regression.fits import fit_with
from disproof.regression.terms import Terms, columns_of
from disproof.regression.workspace import Workspace

_LEAST_DOF = 60
_MOST_COLUMNS = 6
_ROWS_PER_CELL, _WINDOW = 2, 3
_PROBES = 16
_RAMP = 1.5  # standard errors of evidence, from a hint to the whole correction
_ROUGHER = 1.25  # real surfaces are finer than the kernel
_MOST_NOISE = 1.4  # that the correction may add, in standard errors


class _Surface:
    """A − μI for one fit, with its `energy` tr A² − νμ² and its `gain` γ. Rows carry the root of their weight."""

    def __init__(self, space: Workspace, given: Given, shard: int, terms: Terms) -> None:
        self._fit, used = fit_with(space, given, shard, terms), [name for term in terms for name in columns_of(term)]
        self._root = 1 if self._fit.weights is None else np.sqrt(self._fit.weights)
        names = sorted(given, key=used.count, reverse=True)[:_MOST_COLUMNS]
        views = [view for size in (1, 2) for view in combinations(names, size)]
        self._windows = _side_by_side(
            [space.recall(("windows", view, shard), partial(_windows, space, view, shard)) for view in views]
        )
        # Without its diagonal, the kernel does not take uneven noise for a surface.
        self._diagonal, self._mean = float(np.sum(self._windows.data**2, dtype=float)) / self._fit.n_rows, 0.0
        self.dof, self.nbytes = self._fit.residual_dof, 2 * self._windows.data.nbytes
        # The traces are Hutchinson's (1989) estimates.
        probes = self.residuals(_signs(self._fit.n_rows)[:, _places(space, names, shard)])
        smooth = self.smoothed(probes)
        self._mean = float(np.vdot(probes, smooth) / np.vdot(probes, probes))
        self.energy = float(np.sum((smooth - self._mean * probes) ** 2)) / _PROBES + 1e-3 * self._diagonal**2
        self.gain = self.dof * (self._diagonal + self._mean) / self.energy

    def residuals(self, block: np.ndarray) -> np.ndarray:
        return np.asarray(self._fit.residuals(block / self._root) * self._root)

    def smoothed(self, residuals: np.ndarray) -> np.ndarray:
        spread = self._windows @ (self._windows.T @ residuals.T.astype(np.float32, order="C"))
        return self.residuals(spread.T) - (self._diagonal + self._mean) * residuals


def _side_by_side(grids: Sequence[np.ndarray]) -> sparse.csr_array:
    """W, with a column for each window of some grids. K = W·W′, and each grid has the same weight in it."""
    sizes = [np.bincount(windows.ravel()) for windows in grids]
    starts = np.cumsum([0, *map(len, sizes)], dtype=np.int32)
    columns = np.concatenate([windows + start for windows, start in zip(grids, starts)], axis=1)
    n_rows, width = columns.shape
    scales = np.array([(own @ own / n_rows) ** -0.5 for own in sizes], np.float32)
    values = np.tile(scales.repeat([windows.shape[1] for windows in grids]), n_rows)
    return sparse.csr_array(
        (values, columns.ravel(), np.arange(n_rows + 1, dtype=np.int32) * width), (n_rows, starts[-1])
    )


def _windows(space: Workspace, view: Sequence[Hashable], shard: int) -> np.ndarray:
    """For each row, the overlapping windows that hold it, on a grid over the ranks of these columns."""
    n_rows, rows, features = space.shard_size(shard), space.rows(shard), [space.features(name) for name in view]
    count = (n_rows / _ROWS_PER_CELL) ** (1 / len(view))
    for _ in range(3):
        # Ties and correlated columns crowd some cells. A column with few values keeps them apart.
        binned = [own.ordered and own.n_levels > count for own in features]
        axes = [
            space.column_block(name, shard, "bins", round(count)) if cut else own.codes[rows]
            for name, own, cut in zip(view, features, binned)
        ]
        shape = [round(count) + _WINDOW - 1 if cut else own.n_levels for own, cut in zip(features, binned)]
        cells = _numbered(corners := np.ravel_multi_index(axes, shape))
        sizes = np.sort(np.bincount(cells)[cells])
        crowding = max((sizes[n_rows // 2] + sizes[(n_rows - 1) // 2]) / 2 - 1, 1) / _ROWS_PER_CELL
        if crowding < 1.5 or not any(binned):
            break
        count *= crowding ** (1 / sum(binned))
    shifts = np.ravel_multi_index(tuple(np.indices([_WINDOW if cut else 1 for cut in binned])), shape).ravel()
    return _numbered((corners[:, None] + shifts).ravel()).astype(np.int32).reshape(n_rows, -1)


def _numbered(codes: np.ndarray) -> np.ndarray:
    """The codes, or new ones if they leave many holes."""
    return codes if codes.max() < 2 * len(codes) else pd.factorize(codes)[0]


@lru_cache(maxsize=4)
def _signs(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, n_rows))


def _places(space: Workspace, names: Sequence[Hashable], shard: int) -> np.ndarray:
    """Each row's place from the centre outwards, which no order of rows, or name or sign of a column, changes."""
    rows, features = space.rows(shard), [space.features(name) for name in names]
    offsets = [own.counts[own.codes[rows]] + abs(own.ranks(rows) - 0.5) * own.ordered for own in features]
    return np.argsort(np.argsort(np.sqrt(offsets).sum(axis=0).round(11), kind="stable"))


def without_surface(
    space: Workspace, given: Given, shard: int, terms: Terms, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """`left`, changed so that its sum with `right` is free of a rough surface, if each of the two shows one.

    Both are on the rows of `shard`, and carry the root of the rows' weights. A slope on `left` keeps its size.
    """
    if not given or fit_with(space, given, shard, terms).residual_dof < _LEAST_DOF:
        return left
    surface = space.recall(("surface", given, shard, terms), lambda: _Surface(space, given, shard, terms))
    pair = surface.residuals(np.array([left, right]))
    pair[1] -= pair[0] * (pair[0] @ pair[1]) / (pair[0] @ pair[0] + 1e-300)
    sizes = np.linalg.norm(pair, axis=1) + 1e-300
    smooth = surface.smoothed(unit := pair / sizes[:, None])
    shown = np.einsum("ij,ij->i", unit, smooth)
    # The cross product has no say, or the correction would be chosen for its own noise.
    evidence = shown * surface.dof / np.sqrt(surface.energy)
    # The noisier the correction, the surer it must be. So must a shard that speaks for a longer table.
    noise = surface.gain * (surface.energy / surface.dof) ** 0.5
    hint = max(noise, 1) + (not terms) + (2 * log(space.n_rows / len(left))) ** 0.5
    if not (share := np.clip((min(evidence.mean(), evidence.min() + 2**0.5) - hint) / _RAMP, 0, 1)):
        return left
    across, gain = smooth[0] - shown[0] * unit[0], share * _ROUGHER * surface.gain
    size = min(gain / max(1 - gain * shown[0], 1e-12), _MOST_NOISE / (np.linalg.norm(across) + 1e-300))
    return np.asarray(left - sizes[0] * size * across)
