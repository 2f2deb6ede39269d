"""Two discrete columns, counted against each other within each combination of the conditioning levels."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

import numpy as np
from scipy import special

from disproof.independence.conditioning import Given, joint_cells
from disproof.independence.workspace import Workspace

# From this expected count up, an entry adds to G² what the chi-square law says, with Williams' correction.
_AMPLE = 8


def strata(space: Workspace, given: Given, rows: np.ndarray | slice) -> np.ndarray:
    """Each row's combination of levels and cluster, counted from 0 without holes."""
    cells = joint_cells(space, given, rows)
    if space.table.clusters is None:
        return cells
    return np.unique(cells * space.n_rows + space.table.clusters[rows], return_inverse=True)[1]


class Margin:
    """The counts above zero of some `codes` in each stratum, in order of stratum."""

    def __init__(self, strata: np.ndarray, codes: np.ndarray, n_levels: int) -> None:
        keys = strata * n_levels + codes
        if keys.max() < 8 * len(keys):
            counts = np.bincount(keys)
            keys = counts.nonzero()[0]
            self.counts = counts[keys]
        else:
            keys, self.counts = np.unique(keys, return_counts=True)
        self.strata = keys // n_levels
        self.levels = np.bincount(self.strata)
        self.log_sums = np.bincount(self.strata, self.counts * np.log(self.counts))
        self.nbytes = 4 * self.counts.nbytes

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.levels) - self.levels


class Crosstab:
    """G² and its degrees of freedom in each stratum. Levels that a stratum lacks do not count there."""

    def __init__(self, space: Workspace, x: Hashable, y: Hashable, given: Given) -> None:
        self.strata = space.recall(("strata", given), lambda: strata(space, given, slice(None)))

        def margin(name: Hashable) -> Margin:
            own = space.features(name)
            return space.recall(("margin", name, given), lambda: Margin(self.strata, own.codes, own.n_levels))

        self.left, self.right = margin(x), margin(y)
        self.sizes = np.bincount(self.left.strata, self.left.counts)
        self.dofs = (self.left.levels - 1) * (self.right.levels - 1)
        left, right = space.features(x), space.features(y)
        joint = Margin(self.strata, left.codes * right.n_levels + right.codes, left.n_levels * right.n_levels)
        self._counts = joint.counts
        entropies = joint.log_sums + self.sizes * np.log(self.sizes) - self.left.log_sums - self.right.log_sums
        self.statistics = 2 * entropies.clip(0) * (self.dofs > 0)

    def chance(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of G² in each stratum, if its rows were shuffled.

        Each entry's deviance is split into a line in its count, whose variance is exact, and a rest, whose
        variance is scaled as in large tables.
        """
        entries = self.left.levels * self.right.levels * (self.dofs > 0)
        stratum = np.arange(len(entries)).repeat(entries)
        row, column = divmod(
            np.arange(len(stratum)) - (entries.cumsum() - entries)[stratum], self.right.levels[stratum]
        )
        row, column = self.left.starts[stratum] + row, self.right.starts[stratum] + column
        rows, columns, sizes = self.left.counts[row], self.right.counts[column], self.sizes[stratum]
        means, slopes, rests = _deviances(rows, columns, sizes)
        # Whatever is the same along a row or a column is fixed by the margins.
        slopes -= np.bincount(row, slopes * columns / sizes)[row]
        slopes -= np.bincount(column, slopes * rows / sizes)[column]
        variances = rests + slopes**2 * rows * columns / (sizes - 1)
        return np.bincount(stratum, means, len(entries)), np.bincount(stratum, variances, len(entries))

    def log_probability(self) -> float:
        """Of exactly these counts, if the rows of each stratum were shuffled."""
        left, right, sizes, joint = (
            special.gammaln(counts + 1).sum()
            for counts in (self.left.counts, self.right.counts, self.sizes, self._counts)
        )
        return float(left + right - sizes - joint)


def as_correlation(statistic: float, n_rows: int) -> float:
    """Linfoot's coefficient for a G², which is the correlation for normal data."""
    return float(np.sqrt(-np.expm1(-statistic / n_rows)))


def _deviances(row: np.ndarray, column: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry's part of G²: its mean, its slope in the count, and the variance that the rest adds to G²."""
    expected, weight = row * column / size, (size - row) * (size - column) / (size * (size - 1))
    means, slopes, rests = weight * (1 + 1 / (6 * expected)), np.zeros(len(row)), 2 * weight * (1 + 1 / (3 * expected))
    few = np.flatnonzero(expected < _AMPLE)
    if not len(few):
        return means, slopes, rests
    row, column, size, expected, weight = (part[few] for part in (row, column, size, expected, weight))

    # Given its margins, a count is hypergeometric. Each chance follows from the one before.
    least = np.maximum(row + column - size, 0)
    counts = least + np.arange(min((np.minimum(row, column) - least).max() + 1, 4 * _AMPLE))[:, None]
    before, chances = counts[:-1], np.ones(counts.shape)
    chances[1:] = ((row - before) * (column - before) / (counts[1:] * (size - row - column + counts[1:]))).cumprod(
        axis=0
    )
    chances /= chances.sum(axis=0)
    away = counts - expected
    deviances = 2 * (counts * np.log(np.maximum(counts, 1) / expected) - away)
    weighted = chances * deviances
    means[few], slopes[few] = weighted.sum(axis=0), (weighted * away).sum(axis=0) / (expected * weight)
    rest = (weighted * deviances).sum(axis=0) - means[few] ** 2 - slopes[few] ** 2 * expected * weight
    rests[few] = rest.clip(0) / weight
    return means, slopes, rests
