"""How far a sum strays when neighbouring rows are correlated, from the spectrum of what is summed."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from disproof.obstacles import Obstacle
from disproof.regression import Projection
from disproof.variance.independent import Sums

if TYPE_CHECKING:
    from disproof.independence import Pairing, Residuals

_LEAST_STRETCHES = 25
_NARROWEST_BAND = 8
_LEAST_COSINES = 4
# Up to this many cosines for each independent stretch, an autoregression's spectrum is flat to within 5%.
_COSINES_PER_STRETCH = 0.11


def cosine_covariance(influence: np.ndarray, fitted: int, span: float = 1.0) -> tuple[np.ndarray, float]:
    """The mean products of the slowest cosines (Lazarus et al. 2018), and of fewer where correlations last long.

    If the information lies in a share `span` of the rows, the cosines are as short as that stretch alone would get,
    and only that share of them are degrees of freedom.
    """
    n_rows, rowwise = influence.shape[1], np.einsum("ij,ij->i", influence, influence) + 1e-300
    lag_one = float(np.clip(np.einsum("ij,ij->i", influence[:, 1:], influence[:, :-1]) / rowwise, 1e-3, 1).max())
    flat = _COSINES_PER_STRETCH * n_rows * (1 - lag_one) / lag_one**0.5
    cosines = spectrum(influence)
    slowest = cosines[:, : int(max(min(0.4 * (span * n_rows) ** (2 / 3) / span, flat), _LEAST_COSINES / span))]
    covariance = slowest @ slowest.T * ((cosines.shape[1] + 1) / slowest.shape[1])
    # Slow regressors absorb slow noise, so each one costs more than one row.
    roots = np.sqrt(1 + (fitted + 1) * np.maximum(covariance.diagonal() / rowwise, 1) / n_rows)
    return covariance * roots * roots[:, None], max(slowest.shape[1] * span, 1)


def span_of(information: np.ndarray) -> float:
    """The share of the rows over which the `information` is spread, by Kish's formula on short stretches.

    Stretches differ by chance too, so anything over a half counts as all.
    """
    sums = np.add.reduceat(information, np.arange(0, len(information), int(2.5 * len(information) ** (1 / 3))))
    return float(min(2 * sums.mean() ** 2 / np.mean(sums**2), 1)) if sums.any() else 1.0


class Serial:
    """Bartlett's variance for the product of two independent series, from their spectra in bands of frequency.

    It needs no lag window, sees cycles as well as persistence, and is the row-wise variance when either
    series has no memory. Within each band the part of one series that the other explains is left out,
    so a real dependence does not count as noise.
    """

    def __init__(self, n_rows: int, n_shards: int, stretch: int) -> None:
        self._n_rows, self._n_shards, self._stretch = n_rows, n_shards, stretch

    def collect(self, left: Residuals, right: Residuals, pairing: Pairing, terms: np.ndarray, shard: int) -> Sums:
        starts, widths = bands(left.spectrum.shape[1])
        cross = np.add.reduceat(pairing.products(left.spectrum, right.spectrum), starts, axis=1)
        ours, theirs = left.band_energy[pairing.left], right.band_energy[pairing.right]
        parts = np.maximum(ours * theirs - cross**2, 0) / (widths - 1)
        flat = np.maximum(ours.sum(axis=1) * theirs.sum(axis=1) - cross.sum(axis=1) ** 2, 0) / (widths.sum() - 1)
        if (parts.sum(axis=1) > 1.5 * flat).any():
            parts = parts / _band_shrinkage(left.fit)
        return parts.sum(axis=1), parts**2 @ (1 / (widths - 1)), flat

    def covariance(
        self, sums: Sums, totals: np.ndarray, rowwise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        variance, variance_of_variance, flat = sums
        inflation = (variance + 1e-9) / (flat + 1e-9)
        dof = np.maximum((variance**2 + 1e-18) / (variance_of_variance + 1e-21), 1)
        # Memory that outlasts a stretch makes the shards repeat each other.
        repeats = np.where(inflation > self._stretch / 8, self._n_shards, 1)
        inflation, dof = inflation * repeats, dof / repeats
        stuck = inflation[:, 0] > max(3, self._n_rows / _LEAST_STRETCHES)
        roots = np.sqrt(inflation)
        return rowwise * roots[:, :, None] * roots[:, None, :], dof, np.where(stuck, Obstacle.PERSISTENT, Obstacle.NONE)


def spectrum(block: np.ndarray) -> np.ndarray:
    """Each row's cosine coefficients, slowest first, without the constant."""
    from scipy import fft

    return np.asarray(fft.dct(block, n=fft.next_fast_len(block.shape[1], real=True), norm="ortho"))[:, 1:]


@lru_cache(maxsize=64)
def bands(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Starts and widths of bands over `count` frequencies, narrow where persistent series keep their variance."""
    starts = [0]
    while starts[-1] + 2 * (width := max(_NARROWEST_BAND, min(starts[-1] // 4, count // 48))) <= count:
        starts.append(starts[-1] + width)
    return np.array(starts), np.diff(starts, append=count)


def _band_shrinkage(fit: Projection) -> np.ndarray:
    """How much more than average the fit took from each band: slow regressors absorb slow noise."""
    if "bands" not in fit.memo:
        waves, centres, all_centres = _test_waves(fit.n_rows)
        left = fit.residuals(waves)
        kept = np.einsum("ij,ij->i", left, left) / np.einsum("ij,ij->i", waves, waves)
        average = max(fit.residual_dof, 1) / fit.n_rows
        fit.memo["bands"] = np.interp(all_centres, centres, kept / average).clip(0.1, 1)
    return fit.memo["bands"]


@lru_cache(maxsize=4)
def _test_waves(n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A fixed mix of the cosines in each of a few bands, those bands' centres, and the centres of all."""
    from scipy import fft

    length = fft.next_fast_len(n_rows, real=True)
    starts, widths = bands(length - 1)
    chosen = np.unique(np.geomspace(1, len(starts), 9).round().astype(int)) - 1
    signs = np.random.default_rng(0).choice([-1.0, 1.0], length)
    frequency = np.arange(length) - 1
    inside = (frequency >= starts[chosen, None]) & (frequency < (starts + widths)[chosen, None])
    centres = starts + widths / 2
    return np.ascontiguousarray(fft.idct(inside * signs, norm="ortho")[:, :n_rows]), centres[chosen], centres
