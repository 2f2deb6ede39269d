"""Two discrete columns, counted against each other within each combination of the conditioning levels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import special

from disproof.independence.outcomes import Statement
from disproof.regression import Given, Workspace, joint_cells

# From this expected count up, an entry adds to G² what the chi-square law says, with Williams' correction.
_AMPLE = 8
_MOST_ENTRIES = 50_000  # of the tables that are worked on together
_AT_ONCE = 400  # entries whose counts are enumerated


def strata(space: Workspace, given: Given, rows: np.ndarray | slice) -> np.ndarray:
    """Each row's combination of levels and cluster, counted from 0 without holes."""
    cells = joint_cells(space, given, rows)
    if space.table.clusters is None:
        return cells
    return np.unique(cells * space.n_rows + space.table.clusters[rows], return_inverse=True)[1]


class Margin:
    """One column's counts above zero in each stratum, in order of stratum."""

    def __init__(self, strata: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> None:
        width = codes.max() + 1
        keys, entry = np.unique(strata * width + codes, return_inverse=True)
        self.counts, self.strata = np.bincount(entry, counts), keys // width
        self.levels = np.bincount(self.strata)
        self.starts = self.levels.cumsum() - self.levels
        self.of_entries = self.counts[entry]


class Crosstabs:
    """The tables of several claims, stratum after stratum, with G² and its degrees of freedom in each.

    Levels that a stratum lacks do not count there. `entries` holds each claim's strata, two codes and counts.
    """

    def __init__(self, entries: Sequence[tuple[np.ndarray, ...]]) -> None:
        n_strata = np.array([own[0][-1] + 1 for own in entries])
        self.claims = np.arange(len(entries)).repeat(n_strata)
        strata, left, right, self._counts = map(np.concatenate, zip(*entries))
        self._strata = strata = strata + (n_strata.cumsum() - n_strata).repeat([len(own[0]) for own in entries])
        self.left, self.right = Margin(strata, left, self._counts), Margin(strata, right, self._counts)
        self.sizes = np.bincount(strata, self._counts)
        self.dofs = (self.left.levels - 1) * (self.right.levels - 1)
        ratios = self._counts * self.sizes[strata] / (self.left.of_entries * self.right.of_entries)
        self.statistics = 2 * np.bincount(strata, self._counts * np.log(ratios)).clip(0)

    def by_claim(self, by_stratum: np.ndarray) -> np.ndarray:
        return np.bincount(self.claims, by_stratum)

    def chance(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of G² in each stratum of the `wanted` claims, if its rows were shuffled.

        Each entry's deviance is split into a line in its count, whose variance is exact, and a rest, whose
        variance is scaled as in large tables.
        """
        entries = self.left.levels * self.right.levels * (self.dofs > 0) * wanted[self.claims]
        stratum = np.arange(len(entries)).repeat(entries)
        place = np.arange(len(stratum)) - (entries.cumsum() - entries)[stratum]
        row, column = divmod(place, self.right.levels[stratum])
        row, column = self.left.starts[stratum] + row, self.right.starts[stratum] + column
        rows, columns, sizes = self.left.counts[row], self.right.counts[column], self.sizes[stratum]
        means, slopes, rests = _deviances(rows, columns, sizes)
        # Whatever is the same along a row or a column is fixed by the margins.
        slopes -= np.bincount(row, slopes * columns / sizes)[row]
        slopes -= np.bincount(column, slopes * rows / sizes)[column]
        variances = rests + slopes**2 * rows * columns / (sizes - 1)
        return np.bincount(stratum, means, len(entries)), np.bincount(stratum, variances, len(entries))

    def log_probabilities(self) -> np.ndarray:
        """Of exactly these counts in each stratum, if its rows were shuffled."""
        left, right = (np.bincount(side.strata, special.gammaln(side.counts + 1)) for side in (self.left, self.right))
        joint = np.bincount(self._strata, special.gammaln(self._counts + 1))
        return np.asarray(left + right - joint - special.gammaln(self.sizes + 1))


def crosstabs(space: Workspace, claims: Sequence[Statement]) -> Iterator[tuple[slice, Crosstabs]]:
    """The claims' tables, a stretch of claims at a time."""
    entries, room = [], _MOST_ENTRIES
    for end, (x, y, given) in enumerate(claims, start=1):
        left, right = space.features(x), space.features(y)
        cells = space.recall(("strata", given), partial(strata, space, given, slice(None)))
        keys = cells * left.n_levels
        keys += left.codes
        keys *= right.n_levels
        keys += right.codes
        keys, counts = _tally(keys)
        rest, columns = divmod(keys, right.n_levels)
        entries.append((*divmod(rest, left.n_levels), columns, counts))
        room -= min(keys[-1], len(keys) * min(left.n_levels, right.n_levels))
        if room < 0 or end == len(claims):
            yield slice(end - len(entries), end), Crosstabs(entries)
            entries, room = [], _MOST_ENTRIES


def as_correlation(statistics: np.ndarray, n_rows: int) -> np.ndarray:
    """Linfoot's coefficient for a G², which is the correlation for normal data."""
    return np.asarray(np.sqrt(-np.expm1(-statistics / n_rows)))


def _tally(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, in order, and their counts. Counting beats sorting unless the keys lie far apart."""
    if keys.max() > 8 * len(keys):
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys)
    seen = np.flatnonzero(counts > 0)
    return seen, counts[seen]


def _deviances(row: np.ndarray, column: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry's part of G²: its mean, its slope in the count, and the variance that the rest adds to G²."""
    expected, weight = row * column / size, (size - row) * (size - column) / (size * (size - 1))
    means, slopes, rests = weight * (1 + 1 / (6 * expected)), np.zeros(len(row)), 2 * weight * (1 + 1 / (3 * expected))
    few = np.flatnonzero(expected < _AMPLE)
    # Entries with like ranges of counts go together, so that few are padded.
    few = few[np.argsort(np.minimum(row, column)[few])]
    for start in range(0, len(few), _AT_ONCE):
        part = few[start : start + _AT_ONCE]
        means[part], slopes[part], rests[part] = _exact_deviances(row[part], column[part], size[part], weight[part])
    return means, slopes, rests


def _exact_deviances(
    row: np.ndarray, column: np.ndarray, size: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Given its margins, a count is hypergeometric. Each chance follows from the one before."""
    expected, least = row * column / size, np.maximum(row + column - size, 0)
    counts = least + np.arange(min((np.minimum(row, column) - least).max() + 1, 4 * _AMPLE))[:, None]
    steps = (row - counts[:-1]) * (column - counts[:-1]) / (counts[1:] * (size - row - column + counts[1:]))
    chances = np.vstack([np.ones(len(row)), steps.cumprod(axis=0)])
    chances /= chances.sum(axis=0)
    away = counts - expected
    deviances = 2 * (counts * np.log(np.maximum(counts, 1) / expected) - away)
    weighted = chances * deviances
    means, slopes = weighted.sum(axis=0), (weighted * away).sum(axis=0) / (expected * weight)
    rests = (weighted * deviances).sum(axis=0) - means**2 - slopes**2 * expected * weight
    return means, slopes, rests.clip(0) / weight
