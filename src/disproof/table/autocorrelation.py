"""Whether, how and for how long the rows of a block of centred series resemble their own past."""

from __future__ import annotations

import numpy as np
from scipy import special

LAGS = 8
_MOST_ROWS = 20_000  # for single lags; sums over stretches use every row
_DELAY_ROWS = 8000  # enough to be sure of the least delayed correlation that counts
# How often independent rows may pass each of the searches below.
_CHANCE = 0.002
# Weaker correlations cannot mislead a test, however sure they are.
_LEAST_CORRELATION = 0.05
_LEAST_INFLATION = 0.1
_SECOND_CHANCE = 0.01
# Reading a short table as a series costs much of its power, so that takes clearer evidence.
_SHORT_ROWS, _SHORT_CAUTION = 100, 10
_FORGOTTEN = 0.1


def autocorrelations(series: np.ndarray, lags: int) -> np.ndarray:
    """For each row of `series`, its correlations with itself 1 to `lags` steps earlier."""
    end = series.shape[1]
    if lags > 4 * LAGS:
        from scipy import fft

        length = fft.next_fast_len(end + lags, real=True)
        products = fft.irfft(np.abs(fft.rfft(series, length)) ** 2, length)[:, : lags + 1].T
    else:
        products = np.array([np.einsum("ij,ij->i", series[:, lag:], series[:, : end - lag]) for lag in range(lags + 1)])
    return np.asarray(products[1:] / np.maximum(products[0], 1e-12 * end)).T


def correlation_lengths(series: np.ndarray) -> np.ndarray:
    """The first lag at which each row of `series` has all but forgotten its past."""
    return np.asarray(np.argmax(autocorrelations(series, series.shape[1] - 1) <= _FORGOTTEN - 1e-9, axis=1) + 1)


def serial_p_values(series: np.ndarray, *, centred_in_groups: bool = False) -> np.ndarray:
    """For each row of `series`, a p-value for "its values are independent", from lags and from sums over stretches.

    Means taken out of short groups leave negative correlations, which then do not count.
    """
    start = series[:, :_MOST_ROWS]
    lagged = autocorrelations(start, LAGS)
    single = lagged if centred_in_groups else np.abs(lagged)
    strongest = np.maximum(single.max(axis=1), lagged.sum(axis=1) / np.sqrt(LAGS))
    by_lag = np.ones(len(series))
    for row in np.flatnonzero(strongest > max(_LEAST_CORRELATION, 3 / np.sqrt(start.shape[1]))):
        error = _error(start[row], start[row], int(single[row].argmax()) + 1)
        by_lag[row] = 2 * LAGS * special.ndtr(-strongest[row] / error)
    caution = _SHORT_CAUTION if series.shape[1] < _SHORT_ROWS else 1
    return np.asarray(np.minimum(2 * caution * np.minimum(by_lag, _stretch_p_values(series, _LEAST_INFLATION)), 1))


def misleading(p_values: np.ndarray, needed: int = 2) -> np.ndarray:
    """Which series are autocorrelated, if enough are. One is harmless beside independent ones, so it takes two."""
    doubtful, sure = p_values < _SECOND_CHANCE, p_values < 2 * _CHANCE / max(len(p_values), 1)
    if doubtful.sum() < needed:
        return np.zeros(len(p_values), bool)
    return doubtful if 0 < sure.sum() < needed else sure


def wanders(series: np.ndarray) -> bool:
    """Whether the sums over stretches of some row of `series` vary more than independent values would let them."""
    return bool(_stretch_p_values(series, 0.0).min(initial=1) < 3 * _CHANCE)


def follows_with_delay(series: np.ndarray) -> np.ndarray:
    """Which two rows of `series` are the most correlated a few steps apart, if chance cannot explain it."""
    start = series[:, :_DELAY_ROWS].astype(np.float32)
    start /= np.sqrt(np.einsum("ij,ij->i", start, start) + 1e-12)[:, None]
    crossed = np.abs([start[:, lag:] @ start[:, :-lag].T for lag in range(1, LAGS + 1)]) * (1 - np.eye(len(start)))
    lag, later, earlier = np.unravel_index(crossed.argmax(), crossed.shape)
    found = np.zeros(len(series), bool)
    if (best := crossed.max()) > max(2 * _LEAST_CORRELATION, 3 / np.sqrt(start.shape[1])):
        error = _error(start[later], start[earlier], int(lag) + 1)
        found[[later, earlier]] = 2 * crossed.size * special.ndtr(-best / error) < _CHANCE
    return found


def period_of(series: np.ndarray) -> int:
    """The number of steps after which some rows of `series` repeat themselves sharply, or 0."""
    start = series[:, :_MOST_ROWS].astype(np.float32)
    lagged = autocorrelations(start, start.shape[1] // 2 + 1)
    peaks = lagged[:, 1:-1] - np.maximum(lagged[:, :-2], lagged[:, 2:]).clip(0)  # at lags from 2
    best = int((peaks.clip(0) ** 2).sum(axis=0).argmax())
    row, period = peaks[:, best].argmax(), best + 2
    evidence = peaks[row, best] / _error(start[row], start[row], period)
    if peaks[row, best] < _LEAST_CORRELATION or peaks.size * special.ndtr(-evidence) > _CHANCE:
        return 0
    # Every multiple of a period is one too.
    divisors = [part for part in range(2, period + 1) if period % part == 0]
    unbiased = lagged.mean(axis=0) / (1 - np.arange(1, lagged.shape[1] + 1) / start.shape[1])
    strengths = [unbiased[part - 1 :: part].mean() - unbiased.mean() for part in divisors]
    return next(
        part for part, strength in zip(divisors, strengths) if strength >= 0.75 * max(strengths) or part == period
    )


def _error(later: np.ndarray, earlier: np.ndarray, lag: int) -> float:
    """The standard error of a lagged correlation. A few rare values that meet by chance must not pass for one."""
    products = later[lag:] * earlier[:-lag]
    return float(
        np.sqrt(max(1 / len(later), products @ products / (3 * (later @ later) * (earlier @ earlier) + 1e-30)))
    )


def _stretch_p_values(series: np.ndarray, least_inflation: float) -> np.ndarray:
    """Chi-square tests on the sums over stretches of a few lengths. They see drift too faint for any one lag."""
    n_rows, squares = series.shape[1], series**2
    if n_rows < 8 or not len(series):
        return np.ones(len(series))
    level = squares.mean(axis=1) + 1e-18
    kurtosis = np.maximum(np.einsum("ij,ij->i", squares, squares) / (n_rows * level**2) - 3, 0)
    sizes = np.array(sorted({size for size in (4, 16, n_rows // 30, n_rows // 4) if 2 <= size <= n_rows // 4}))[:, None]
    sums = [series[:, : n_rows - n_rows % size].reshape(len(series), -1, size) @ np.ones(size) for size in sizes[:, 0]]
    ratio = np.array([np.einsum("ij,ij->i", own, own) for own in sums]) / (n_rows // sizes * sizes * level)
    dof = n_rows // sizes / (1 + kurtosis / (2 * sizes))
    # Two such series inflate the variance of their summed products by (ratio - 1)² / size.
    p_values = np.where((ratio - 1) ** 2 > least_inflation * sizes, special.chdtrc(dof, dof * ratio), 1)
    return np.asarray(p_values.min(axis=0) * len(sizes))
