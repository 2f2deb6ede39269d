"""Measures of one or two series of numbers, under the rows' weights: dependence, entropy and distance from normal."""

from __future__ import annotations

import numpy as np
from numpy.polynomial.legendre import legvander

from disproof.checks.evidence.algebra import centred, inner
from disproof.table import Table, principal_axes
from disproof.variance import Moments

_DEGREES = np.arange(1, 7)
# By the degree in the noise, then in the cause. The wrong way mostly shows as a skew that changes steadily.
_WEIGHTS = np.outer([1, 1, 1, 1 / 2, 1 / 3, 1 / 4], 1 / _DEGREES)
_SMOOTH_CHANCE = 7.9  # the weighted sum's mean for a fitted noise that is independent
_LANDMARKS, _SPACING_POINTS = 14, 60


def ranks(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The share of the weight that lies below each value, with half its own."""
    order, shares = np.argsort(values), np.empty(len(values))
    masses = np.ones(len(values)) if weights is None else weights[order]
    shares[order] = (np.cumsum(masses) - masses / 2) / masses.sum()
    return shares


def quantiles(values: np.ndarray, weights: np.ndarray | None, shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(shares, np.sort(ranks(values, weights)), np.sort(values)))


def entropy(values: np.ndarray, weights: np.ndarray | None) -> float:
    """From the spacings of the quantiles (Ebrahimi, Pflughoeft and Soofi 1994)."""
    count = len(values)
    points = quantiles(values, weights, (np.arange(count) + 0.5) / count)
    low, high = (np.clip(np.arange(count) + side * round(count**0.5), 0, count - 1) for side in (-1, 1))
    return float(np.mean(np.log((points[high] - points[low]) * count / (high - low) + 1e-12)))


def negentropy(values: np.ndarray, weights: np.ndarray | None) -> float:
    """How far from normal the values are, in nats."""
    return 0.5 * float(np.log(2 * np.pi * np.e * np.cov(values, aweights=weights) + 1e-300)) - entropy(values, weights)


class Partner:
    """A cause, ready to be compared with several noises. Each measure is for one row: chance gives about 1 / rows."""

    def __init__(self, table: Table, cause: np.ndarray) -> None:
        self._table, self._weights = table, table.weights
        self._polynomials, self._kernel = self._legendre(cause), self._kernel_features(cause)

    def smooth(self, noise: np.ndarray) -> float:
        """The weighted squared correlations of Legendre polynomials in the two ranks, as in Neyman's smooth test."""
        return (
            float(np.sum(_WEIGHTS * inner(self._table, self._legendre(noise), self._polynomials) ** 2)) / _SMOOTH_CHANCE
        )

    def hsic(self, noise: np.ndarray) -> float:
        """The Hilbert-Schmidt independence criterion (Gretton et al. 2005), over its mean under independence."""
        ours, theirs = self._kernel_features(noise), self._kernel
        chance = np.trace(inner(self._table, ours, ours)) * np.trace(inner(self._table, theirs, theirs))
        return float(np.sum(inner(self._table, ours, theirs) ** 2) / chance)

    def independent_rows(self, noise: np.ndarray) -> float:
        """What the rows are worth for these measures."""
        table = self._table
        if not table.dependent and table.weights is None:
            return table.n_rows
        terms = self._legendre(noise)[:, None] * self._polynomials * np.sqrt(_WEIGHTS)[:, :, None]
        return table.n_rows / max(Moments.of(table, terms.reshape(-1, table.n_rows)).inflation, 1.0)

    def _legendre(self, values: np.ndarray) -> np.ndarray:
        polynomials = legvander(2 * ranks(values, self._weights) - 1, _DEGREES[-1]).T[1:]
        return np.asarray(polynomials * np.sqrt(2 * _DEGREES + 1)[:, None])

    def _kernel_features(self, values: np.ndarray) -> np.ndarray:
        """Centred Nyström features of a Gaussian kernel, whose width is the median distance between values."""
        spread = quantiles(values, self._weights, (np.arange(_SPACING_POINTS) + 0.5) / _SPACING_POINTS)
        width = np.median(np.abs(spread[:, None] - spread)) + 1e-9
        marks = quantiles(values, self._weights, np.linspace(0.01, 0.99, _LANDMARKS))[:, None] / width
        scaling = principal_axes(np.exp(-((marks - marks.T) ** 2)), 1e-6)
        return centred(self._table, scaling @ np.exp(-((marks - values / width) ** 2)))
