"""Fourier transforms of series on the grid, and the correlations at every lag that they give.

A long series is cut into stretches, whose products are added up before the one inverse transform (overlap-save).
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from disproof.independence.series.timeline import LONGEST_DELAY

_WINDOW = 4096
_STRETCH = _WINDOW - LONGEST_DELAY


class Residual:
    """A series on the grid, with zeros where it has no row. It is scaled to a sum of squares of 1."""

    def __init__(self, values: np.ndarray) -> None:
        self._values = (values / np.sqrt(values @ values + 1e-300)).astype(np.float32)

    @cached_property
    def spectrum(self) -> np.ndarray:
        """The transform of the whole series, with a mean power of 1."""
        return _whole(self._values)

    def cross_correlations(self, earlier: Sequence[np.ndarray], reach: int) -> np.ndarray:
        """With each of some `lead_spectrum`s, 0 to `reach` steps earlier. For unit variances, in standard errors."""
        if len(self._values) <= _WINDOW:
            products = np.array(earlier) * self.spectrum
        else:
            products = np.array([(spectra * self._by_stretch).sum(axis=0) for spectra in earlier])
        return np.asarray(fft.irfft(products)[:, : reach + 1])

    @cached_property
    def _by_stretch(self) -> np.ndarray:
        return np.asarray(fft.rfft(_stretches(self._values, _WINDOW)))


def lead_spectrum(values: np.ndarray) -> np.ndarray:
    """A series on the grid, in the form that `Residual.cross_correlations` takes."""
    values = values.astype(np.float32)
    spectrum = _whole(values) if len(values) <= _WINDOW else fft.rfft(_stretches(values, _STRETCH), _WINDOW)
    return np.asarray(np.conjugate(spectrum, out=spectrum))


def _whole(values: np.ndarray) -> np.ndarray:
    """The grid's empty margin keeps lags from wrapping round."""
    return np.asarray(fft.rfft(values, 2 * fft.next_fast_len((len(values) + 1) // 2, real=True)))


def _stretches(values: np.ndarray, length: int) -> np.ndarray:
    padded = np.pad(values, (0, -len(values) % _STRETCH + length - _STRETCH))
    return sliding_window_view(padded, length)[::_STRETCH]
