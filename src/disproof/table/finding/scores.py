"""The columns as one tame block of numbers, in which to look for structure among the rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from disproof.table.columns import Column
from disproof.table.whitening import principal_axes

_MOST_ROWS = 20_000


def scores_of(columns: Sequence[Column]) -> np.ndarray:
    """A row for each column, on a unit scale, with outliers pulled in and gaps at the centre."""
    block = np.array([_as_numbers(column) for column in columns])
    sample = np.sort(block[:, :: max(1, block.shape[1] // 256) | 1], axis=1)  # gaps sort last
    seen, rows = np.maximum((~np.isnan(sample)).sum(axis=1), 1), np.arange(len(block))
    low, high = sample[rows, seen // 50], sample[rows, seen - 1 - seen // 50]
    for row in np.flatnonzero(~(high > low)):
        low[row], high[row] = np.nanmin(block[row]), np.nanmax(block[row])
    block = block.clip(low[:, None], high[:, None], out=block)
    block -= low[:, None]
    block /= (high - low)[:, None]
    for values, column in zip(block, columns):
        if column.gaps is not None:
            values[column.gaps] = values[~column.gaps].mean()
    block -= block.mean(axis=1, keepdims=True)
    block /= np.sqrt(np.einsum("ij,ij->i", block, block) / block.shape[1] + 1e-30)[:, None]
    return block


def _as_numbers(column: Column) -> np.ndarray:
    if column.levels is None or len(column.levels) < 3:
        return column.values
    codes = column.values if column.gaps is None else np.where(column.gaps, -1, column.values)
    return np.asarray(_shuffled_numbers(len(column.levels))[codes.astype(int)])


@lru_cache(maxsize=64)
def _shuffled_numbers(n_levels: int) -> np.ndarray:
    """Levels are numbered as they first appear, which would look like a trend. The last number is for gaps."""
    return np.append(np.random.default_rng(0).permutation(n_levels), np.nan)


def group_means(block: np.ndarray, codes: np.ndarray) -> np.ndarray:
    counts = np.maximum(np.bincount(codes), 1)
    return np.array([np.bincount(codes, row) for row in block]) / counts


def without_means(block: np.ndarray, *groupings: np.ndarray) -> np.ndarray:
    """What is left within the groups. Crossed groupings are swept out twice, which is near enough."""
    for codes in groupings * min(len(groupings), 2):
        block = block - group_means(block, codes).take(codes, axis=1)
    return block


def spread_sample(block: np.ndarray) -> np.ndarray:
    """Evenly spaced rows of the whole table, few enough for `without_drift` to take them all."""
    return block[:, :: -(-block.shape[1] // _MOST_ROWS)]


def without_drift(block: np.ndarray) -> np.ndarray:
    """The first rows, less a polynomial in the row number, which is most flexible at the ends, as quantiles are."""
    block = block[:, :_MOST_ROWS]
    drift = np.polynomial.legendre.legvander(np.linspace(-1, 1, block.shape[1]), int(1.5 * block.shape[1] ** (1 / 3)))
    return np.asarray(block - np.linalg.solve(drift.T @ drift, drift.T @ block.T).T @ drift.T)


def whitener(covariance: np.ndarray) -> np.ndarray:
    """The matrix that makes columns with this covariance uncorrelated, without the directions that hardly vary."""
    return principal_axes(covariance, 1e-12, share=1e-4)


def runs_of(values: np.ndarray) -> np.ndarray:
    """Each row's run of equal values, counted from 0."""
    return np.concatenate([[0], np.cumsum(values[1:] != values[:-1])])
