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
_COUNTS = np.arange(4 * _AMPLE)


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
        entropies = joint.log_sums + self.sizes * np.log(self.sizes) - self.left.log_sums - self.right.log_sums
        self.statistics = 2 * entropies.clip(0) * (self.dofs > 0)

    def chance_statistics(self) -> np.ndarray:
        """The mean of G² in each stratum, if its rows were shuffled."""
        entries = self.left.levels * self.right.levels * (self.dofs > 0)
        stratum = np.arange(len(entries)).repeat(entries)
        row, column = divmod(
            np.arange(len(stratum)) - (np.cumsum(entries) - entries)[stratum], self.right.levels[stratum]
        )
        rows, columns = (
            self.left.counts[self.left.starts[stratum] + row],
            self.right.counts[self.right.starts[stratum] + column],
        )
        return np.bincount(stratum, _chance_deviances(rows, columns, self.sizes[stratum]), len(entries))


def as_correlation(statistic: float, n_rows: int) -> float:
    """Linfoot's coefficient for a G², which is the correlation for normal data."""
    return float(np.sqrt(-np.expm1(-statistic / n_rows)))


def _chance_deviances(row: np.ndarray, column: np.ndarray, size: np.ndarray) -> np.ndarray:
    """What each entry adds to G² on average. Given its margins, its count is hypergeometric."""
    expected = row * column / size
    means = (size - row) * (size - column) / (size * (size - 1)) * (1 + 1 / (6 * expected))
    few = expected < _AMPLE
    row, column, size, expected = (part[few, None] for part in (row, column, size, expected))
    cells = _COUNTS, row - _COUNTS, column - _COUNTS, size - row - column + _COUNTS
    log_ways = -sum(special.gammaln(cell + 1) for cell in cells)
    means[few] = 2 * (special.softmax(log_ways, axis=1) * special.rel_entr(_COUNTS, expected)).sum(axis=1)
    return np.asarray(means)
