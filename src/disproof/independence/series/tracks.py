"""One column as a series: its curves, its moving averages and its innovations, each made once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from disproof.independence.series.spectra import lead_spectrum
from disproof.independence.series.timeline import Timeline, timeline_of
from disproof.regression import DETERMINED, Features, Workspace, projection_on
from disproof.table import Column
from disproof.variance import accumulated

_MEMORIES = (3, 9, 27, 81, 243)
_ROWS_PER_MEMORY = 12
_ROWS_PER_LEVEL = {False: 8, True: 80}  # by whether the series wanders
_SLOW_SHARE = {False: 0.6, True: 1.0}  # of its slow average that it loses
_WANDERING = 15  # steps of memory, at the least
_LEAST_REFRESHES = 12
_UNBROKEN = 0.7
_FINE = 20  # steps of the meter in a typical move, from which a repeat is no chance
_STUCK_ROWS = 20
_CACHE_BYTES = 400 * 2**20
_ARRAYS_PER_TRACK = 14


class Term(NamedTuple):
    """One regressor: a `shape` of a column, averaged over about `memory` steps (0 for none), `lag` steps ago.

    The shapes of a number are itself and three curves in its rank; those of a label are its contrasts.
    With `by_gap` it is multiplied by how soon each row came after the last.
    """

    name: Hashable
    lag: int
    shape: int = 0
    memory: int = 0
    by_gap: bool = False


class Track:
    """A column on the grid of its `Timeline`. `real` marks the slots that were logged."""

    def __init__(self, column: Column, timeline: Timeline) -> None:
        self.name, self.timeline = column.name, timeline
        logged = np.where(_stuck(column), np.nan, column.values)
        values, self.real = timeline.filled(logged)
        known = ~np.isnan(logged)
        # Whether too few values follow another for the lags to be used.
        self.has_blanks = bool((known[1:] & known[:-1]).sum() < _UNBROKEN * known.sum())
        calendar = None if column.calendar is None else timeline.filled(column.calendar)[0]
        self.column = Column(column.name, values, column.levels, calendar=calendar)
        self.features = Features(self.column)
        self._series: dict[tuple[int, int], np.ndarray] = {}
        self._innovations: dict[int, np.ndarray] = {}
        self._spectra: dict[tuple[int, bool], np.ndarray] = {}

    @cached_property
    def _shapes(self) -> np.ndarray:
        if self.column.categorical:
            return self.features.contrasts(slice(None))
        return np.vstack([self.features.values, self.features.rank_basis(slice(None))[1:]])

    @property
    def plain(self) -> range:
        """The shapes that a linear model needs."""
        return range(len(self._shapes) if self.column.categorical else 1)

    @property
    def curves(self) -> range:
        return range(len(self.plain), len(self._shapes))

    def series(self, shape: int = 0, memory: int = 0) -> np.ndarray:
        """A shape, or its exponential moving average."""
        if not memory:
            return np.asarray(self._shapes[shape])
        if (shape, memory) not in self._series:
            self._series[shape, memory] = moving_average(self._shapes[shape : shape + 1], memory)[0]
        return self._series[shape, memory]

    def level(self, shape: int = 0) -> np.ndarray:
        """A shape less its slow average. The level of a series that wanders would fit any other that does."""
        if (shape, -1) not in self._series:
            values, length = self._shapes[shape : shape + 1], self.timeline.length
            wanders = bool(
                moving_average(values - values.mean(), max(length / _ROWS_PER_LEVEL[True], _WANDERING)).var()
                > values.var() / 2
            )
            wanted = max(length / _ROWS_PER_LEVEL[wanders], 5)
            # Only a span that the fits hold cancels in a near copy of a fitted column. Another leaves a slow wave.
            memory = min(memories(self.timeline), key=lambda span: abs(np.log(span / wanted)))
            self._series[shape, -1] = values[0] - _SLOW_SHARE[wanders] * self.series(shape, memory)
        return self._series[shape, -1]

    def innovation(self, shape: int = 0) -> np.ndarray:
        """What a shape's own past does not foretell."""
        if shape not in self._innovations:
            values, start = self._shapes[shape], self.timeline.margin
            averages = [self.series(shape, m) if shape in self.plain else None for m in memories(self.timeline)]
            past = [values[start - lag : -lag] for lag in (1, 2, 3)]
            past += [average[start - 1 : -1] for average in averages if average is not None]
            left = np.zeros(len(values))
            left[start:] = projection_on(past).residuals(values[None, start:])[0]
            self._innovations[shape] = left * self.real
        return self._innovations[shape]

    def spectrum(self, shape: int = 0, *, whitened: bool = True) -> np.ndarray:
        """The `lead_spectrum` of the innovations, or of the recent moves, scaled to unit variance."""
        if (shape, whitened) not in self._spectra:
            values = self.innovation(shape) if whitened else self.series(shape) - self.series(shape, _MEMORIES[1])
            scale = np.sqrt(values @ values / self.real.sum() + DETERMINED)
            self._spectra[shape, whitened] = lead_spectrum(values / scale)
        return self._spectra[shape, whitened]

    @cached_property
    def fresh(self) -> np.ndarray | None:
        """For a column that is measured now and then, and blank or held in between: the slots of its measurements."""
        logged = self.column.values[self.real]
        moves = np.abs(np.diff(logged))
        changed = np.concatenate([[True], moves > 0])
        if not self.column.categorical and _LEAST_REFRESHES <= changed.sum() <= _UNBROKEN * len(logged):
            levels, counts = np.unique(logged, return_counts=True)
            # Neither a pile at one value, nor a slow drift through the steps of a coarse meter, is a held value.
            repeats = (~changed & (logged != levels[counts.argmax()])).sum() / max(len(logged) - counts.max(), 1)
            if repeats > 0.3 and len(levels) > 8 and np.median(moves[moves > 0]) > 2.5 * np.diff(levels).min():
                fresh = self.real.copy()
                fresh[self.real] = changed
                return fresh
        return self.real if self.has_blanks else None

    @cached_property
    def is_clock(self) -> bool:
        """Whether it only tells the time, as a date does."""
        if self.column.calendar is not None:
            return True
        logged, slots = self.column.values[self.real], np.flatnonzero(self.real)
        return bool((np.diff(logged) >= 0).all() and np.corrcoef(self.features.values[slots], slots)[0, 1] > 0.99999)


def _stuck(column: Column) -> np.ndarray:
    """The repeats in a number that otherwise moves at every step: a gap that was filled forward, or a frozen meter."""
    values = column.values
    same = np.concatenate([[False], values[1:] == values[:-1]])
    starts = np.flatnonzero(~same)
    runs = np.diff(starts, append=len(values))
    if column.categorical or not same.any() or np.mean(runs[~np.isnan(values[starts])] == 1) < _UNBROKEN:
        return np.zeros(len(values), bool)
    levels = np.unique(values[~np.isnan(values)])
    moves = np.abs(np.diff(values))
    if not (moves > 0).any() or np.median(moves[moves > 0]) < _FINE * np.diff(levels).min():
        same &= np.repeat(runs, runs) >= _STUCK_ROWS
    # A valve really rests at its limits, and a flow at zero.
    return np.asarray(same & ~np.isin(values, [levels[0], levels[-1], 0]))


def track_of(space: Workspace, name: Hashable) -> Track:
    def recent_tracks() -> Callable[[Column], Track]:
        timeline = timeline_of(space)
        room = max(_CACHE_BYTES // (8 * _ARRAYS_PER_TRACK * timeline.size), 12)
        return lru_cache(room)(partial(Track, timeline=timeline))

    return space.keep("tracks", recent_tracks)(space.table.columns[name])


def memories(timeline: Timeline) -> Sequence[int]:
    """The spans of the moving averages that a series of this length can bear."""
    return [memory for memory in _MEMORIES if memory * _ROWS_PER_MEMORY <= timeline.length] or _MEMORIES[:1]


def moving_average(block: np.ndarray, memory: float) -> np.ndarray:
    """Each row's exponential moving average, started at its first value."""
    steps = block / memory
    steps[:, 0] = block[:, 0]
    return accumulated(steps, 1 - 1 / memory)
