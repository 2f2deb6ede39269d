"""Boxes in two or three columns, such as a tree's leaves, found by moving one cut at a time."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np

from disproof.regression.terms import Factor
from disproof.regression.workspace import Workspace

_FIRST_CUTS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_LEAST_ROWS = 4
_MOST_STARTS = 3


class Cuts:
    """Every place at which each of some numeric columns can be cut, on one shard."""

    def __init__(self, space: Workspace, names: Sequence[Hashable], shard: int) -> None:
        self._space, self._names, self._shard = space, names, shard
        self.orders, self.places = (
            np.array([space.column_block(name, shard, kind) for name in names]) for kind in ("order", "cuts")
        )
        self._n_rows = self.orders.shape[1]

    def factor(self, column: int, place: int) -> Factor:
        """The step after this place in a column's sorted rows."""
        name = self._names[column]
        codes = self._space.features(name).codes[self._space.rows(self._shard)]
        return Factor(name, "step", int(codes[self.orders[column, place]]))

    def boxes(self, scores: np.ndarray, least: float) -> Iterator[tuple[Factor, ...]]:
        """Products of steps on which scores of unit variance have a χ² over `least`."""
        (steps, variances), count = self._first_steps, len(_FIRST_CUTS)
        chi_squares = ((steps * scores.astype(np.float32)) @ steps.T) ** 2 / variances
        for _ in range(_MOST_STARTS):
            first, second = divmod(int(chi_squares.argmax()), len(steps))
            if chi_squares[first, second] < least / 2:
                return
            anchor, first, second = steps[first], first // count, second // count
            chi_squares[first * count : (first + 1) * count, second * count : (second + 1) * count] = 0
            found = {}
            for column in (second, first, second):
                chi_square, _, found[column], anchor = self._best_cut(scores, anchor, [column])
            if chi_square > least:
                yield tuple(self.factor(*own) for own in sorted(found.items()))
            if others := [column for column in range(len(self._names)) if column not in found]:
                both = anchor * self._step(first, found[first])
                chi_square, third, place, _ = self._best_cut(scores, both, others)
                if chi_square > least + 4:
                    yield tuple(self.factor(*own) for own in sorted([*found.items(), (third, place)]))

    @cached_property
    def _first_steps(self) -> tuple[np.ndarray, np.ndarray]:
        """A few centred steps in each column, and the variance of each product's score: infinite where none is made."""
        ranks = np.array([self._space.features(name).ranks(self._space.rows(self._shard)) for name in self._names])
        # A cut at exactly a row's rank leaves it on neither side, so that a change of sign only mirrors the steps.
        steps = np.sign(ranks[:, None] - _FIRST_CUTS[:, None]).astype(np.float32).reshape(-1, self._n_rows)
        steps -= steps.mean(axis=1, keepdims=True)
        squares, columns = steps**2, np.arange(len(steps)) // len(_FIRST_CUTS)
        variances = squares @ squares.T + 1
        variances[columns[:, None] >= columns] = np.inf
        return steps, variances

    def _best_cut(
        self, scores: np.ndarray, anchor: np.ndarray, columns: list[int]
    ) -> tuple[float, int, int, np.ndarray]:
        """The centred step that, times `anchor`, scores highest: its χ², column, place and values."""
        orders, below = self.orders[columns], np.arange(1, self._n_rows + 1) / self._n_rows
        sums, energy = (scores * anchor)[orders].cumsum(axis=1), (anchor**2)[orders].cumsum(axis=1, dtype=float)
        variances = energy * (1 - below) ** 2 + (energy[:, -1:] - energy) * below**2 + _LEAST_ROWS * anchor.var() + 1e-9
        chi_squares = (sums - below * sums[:, -1:]) ** 2 / variances * self.places[columns]
        at, place = divmod(int(chi_squares.argmax()), self._n_rows)
        return float(chi_squares[at, place]), columns[at], place, self._step(columns[at], place)

    def _step(self, column: int, place: int) -> np.ndarray:
        step = np.full(self._n_rows, (place + 1) / self._n_rows)
        step[self.orders[column, : place + 1]] -= 1
        return step
