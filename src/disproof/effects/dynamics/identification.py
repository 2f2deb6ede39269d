"""From a log to the readings of a lever's effect that it allows, or the reason why it allows none."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from disproof.effects.dynamics.direction import same_step_link
from disproof.effects.dynamics.gains import LEVER, Reading
from disproof.effects.dynamics.grid import LEAST_STEPS, Log, lay_out, on_grid
from disproof.effects.dynamics.orders import Search
from disproof.effects.dynamics.transfer import Fit, Term
from disproof.independence import timeline_of
from disproof.notes import Note
from disproof.regression import Given, Workspace, partial_out
from disproof.table import Column

_MOST_DUMMIES = 8
_RIVAL = 2.0  # the fall in deviance at which Akaike's criterion would keep a coefficient
_LEAST_RISE = 6  # steps to 63%; in a faster plant much happens between two rows
_EARLY_MOVES = 0.3
_BLOCKS = 3000
_LEAST_FINE = 0.2  # the output's mean squared move over a block, in variances
_FEW_SWINGS = 4.0  # the output's summed squared moves, in variances; a random walk has about 6
_SHORT = 8  # in a log of fewer time constants, the state at its start matters
_MOST_MISFIT = 0.02  # of the output's variance, for a simulation from rest
_COARSE = (
    "the log is too coarse to tell direction: {lever} and {outcome} move together within one step, and the loop "
    "could carry that either way. Log faster, or draw a setpoint that moves {lever}"
)
_ASSUMED = {
    "controller": "Within one step, {outcome} is taken to move {lever}, since only then does the loop oppose an upset.",
    "plant": "Within one step, {lever} is taken to move {outcome}, since only then does the loop oppose an upset.",
}
_FROM_REST = (
    "The log is short for so slow a response. It was read as starting at rest, with the inputs {before}; the gain is "
    "that of a simulation from there, and holds over the range that the log crossed."
)


class Identified(NamedTuple):
    """The first of `readings` is the estimate, and the others are as plausible. `seen`: whether it is clearly not 0.

    If `thinned` is set, the readings are of its rows, which each average `stride` steps of the log.
    """

    readings: list[Reading]
    seen: bool = True
    notes: tuple[Note, ...] = ()
    stride: int = 1
    thinned: Workspace | None = None


def standardised(column: Column) -> tuple[np.ndarray, float]:
    """A column that may have gaps, with mean 0 and variance 1; and its standard deviation."""
    known = np.isfinite(column.values)
    whole, values = Column(column.name, column.values[known]), np.full(len(known), np.nan)
    values[known] = whole.standardised()
    return values, whole.spread


@dataclass(frozen=True, eq=False)
class Equation:
    """`outcome` as a response to `lever` and to the measured `inputs`.

    `confounders` are the inputs that also move the lever; they stay in the model however faint they are.
    `through` has the readings of the inputs that carry the lever's effect.
    `rows` is a mask of those whose outcome is to be fitted.
    """

    space: Workspace
    lever: Hashable
    outcome: Hashable
    inputs: Given
    confounders: Given = ()
    through: Mapping[Hashable, Reading] = field(default_factory=dict)
    alpha: float = 0.05
    rows: np.ndarray | None = None

    @cached_property
    def _series(self) -> list[tuple[Hashable, np.ndarray]]:
        """The lever and every input as numbers, each with the column that it stands for."""
        columns = self.space.table.columns
        series = []
        for name in (self.lever, *self.inputs):
            values = columns[name].values
            codes = range(1, count) if (count := len(columns[name].levels or ())) <= _MOST_DUMMIES else ()
            shapes = [np.where(np.isnan(values), np.nan, values == code) for code in codes] if count else [values]
            series += [(name, standardised(Column(name, shape))[0]) for shape in shapes]
        if bend := curved_part(self.space, self.lever, self.confounders):
            series.append((self.confounders[0], standardised(Column(None, bend.curve))[0]))
        return series

    @cached_property
    def log(self) -> Log | None:
        """None if no stretch of rows is long enough."""
        table, timeline = self.space.table, timeline_of(self.space)
        if (rows := lay_out(timeline.slots, timeline.series)) is None:
            return None
        output = standardised(table.columns[self.outcome])[0]
        output = output if self.rows is None else np.where(self.rows, output, np.nan)
        if np.isfinite(output[rows[rows >= 0]]).sum() < LEAST_STEPS:
            return None
        return on_grid(rows, output, [values for _, values in self._series], table.weights)

    def sources(self, names: Sequence[Hashable]) -> list[int]:
        """The places among the log's inputs of these columns."""
        return [at for at, (name, _) in enumerate(self._series) if name in names]

    def search(self, *, late: bool = False, direct: float = 0.0) -> Search:
        """With `late`, the lever's effect within the step is known to be `direct`."""
        assert self.log is not None
        log = replace(self.log, output=self.log.output - direct * self.log.inputs[LEVER]) if direct else self.log
        search = Search(log, self.sources((*(self.through or [self.lever]), *self.confounders)), [LEVER] * late)
        moves = np.diff(log.inputs[LEVER]) ** 2
        if moves[:, : search.reach].sum() > _EARLY_MOVES * moves.sum():
            # A step test opens with its step, which the search would otherwise leave behind it.
            return replace(search, log=log.padded(log.inputs[..., :1], search.reach + 1, at_rest=False))
        return search

    def _reading(self, fit: Fit, direct: float = 0.0) -> Reading:
        through = {self.sources([name])[0]: reading for name, reading in self.through.items()}
        return Reading(fit, self.space.table, self.alpha, direct, through)

    def open_loop(self) -> Identified:
        """When nothing that the outcome does comes back to the lever."""
        if (found := self._on_means()) is not None:
            return found
        found = self.identified(self.search())
        first, log = found.readings[0], self.log
        assert log is not None
        moves = np.diff(log.output)[(log.scale[:, 1:] > 0) & (log.scale[:, :-1] > 0)]
        few_swings = len(moves) and np.mean(moves**2) * log.typical_length < _FEW_SWINGS
        slow = few_swings or not first.bounded or _SHORT * first.steps_to(0.63, log.typical_length) > log.typical_length
        return (self._from_rest(first) if slow and found.seen else None) or found

    def _on_means(self) -> Identified | None:
        """A response that spans thousands of steps is read from block means, where a step still shows a move."""
        assert self.log is not None
        table, stride = self.space.table, self.log.typical_length // _BLOCKS
        if stride < 3 or np.mean(np.diff(self.log.output[:, ::stride]) ** 2) > _LEAST_FINE:
            return None
        blocks, names = np.arange(table.n_rows) // stride, (self.lever, self.outcome, *self.inputs)
        numbers = (table.columns[name] for name in names if not table.columns[name].categorical)
        means = (Column(one.name, pd.Series(one.values).groupby(blocks).mean().to_numpy()) for one in numbers)
        space = Workspace(table.take(slice(None, None, stride), names).with_columns(*means))
        found = replace(self, space=space).open_loop()
        slow = found.seen and found.readings[0].steps_to(0.63, _BLOCKS) >= 2 * _LEAST_RISE
        return found._replace(stride=stride, thinned=space) if slow else None

    def closed_loop(self, instruments: Given) -> Identified | Note:
        """When the lever answers the outcome. `instruments` move the lever, and the outcome only through it."""
        link = same_step_link(self.space, self.lever, self.outcome, self.inputs, instruments, self.alpha)
        ends = {"lever": self.lever, "outcome": self.outcome}
        coarse = Note("too_coarse", _COARSE, **ends)
        if link is None:
            return coarse
        if link.plant and not link.plant[0] <= 0 <= link.plant[1]:
            if link.plant[0] <= link.slope <= link.plant[1]:
                return self.identified(self.search())
            middle = self._with_direct(sum(link.plant) / 2)
            return Identified(middle + [reading for end in link.plant for reading in self._with_direct(end)])
        later = self.identified(self.search(late=True))
        if not link.slope or (link.plant and not link.plant[0] <= link.slope <= link.plant[1]):
            return later
        first = later.readings[0]
        steps = first.fit.log.typical_length
        opposes = later.seen and first.curve(steps)[first.steps_to(0.63, steps) - 1 :][:2].sum() * link.slope < 0
        if opposes and first.dead_time(steps) > 1:
            return later
        if opposes and not link.opposed and first.steps_to(0.63, steps) >= _LEAST_RISE:
            return later._replace(notes=(Note("same_step", _ASSUMED["controller"], **ends),))
        if link.opposed and not opposes:
            found = self.identified(self.search())
            if found.readings[0].gain * link.slope > 0:
                return found._replace(notes=(Note("same_step", _ASSUMED["plant"], **ends),))
        return coarse

    def _with_direct(self, direct: float) -> list[Reading]:
        return self.identified(self.search(late=True, direct=direct), direct).readings

    def identified(self, search: Search, direct: float = 0.0) -> Identified:
        fit = search.best()
        readings = [self._reading(fit, direct)]
        others = replace(fit.model, terms=tuple(term for term in fit.model.terms if term.source != LEVER))
        without = Fit(search.log, others, fit.start).optimised()
        if not self.through and search.cost(without) < search.cost(fit):
            # The best of many dead times always shows something, so a response of a set shape is the estimate.
            output = search.log.output
            pole = float(np.clip(np.sum(output[:, 1:] * output[:, :-1]) / np.sum(output**2), 0.01, 0.9))
            shape = Term(LEVER, int(LEVER in search.late), np.zeros(1), np.array([-pole]), fixed=(1,))
            plain = Fit(search.log, without.model.with_term(len(others.terms), shape), fit.start).optimised()
            bounded = [reading for reading in readings if reading.bounded]
            return Identified([self._reading(plain, direct), *bounded], seen=bool(direct))
        rivals = (rival for at in self.sources((self.lever, *self.through)) for rival in search.rivals(fit, at))
        rivalling = (self._reading(rival, direct) for rival in rivals if fit.deviance - rival.deviance > _RIVAL)
        return Identified(readings + [reading for reading in rivalling if reading.bounded])

    def _from_rest(self, free: Reading) -> Identified | None:
        """A test that starts at rest, if the output starts flat and a plain simulation from there follows it all.

        What such a fit leaves is mostly the plant's curvature, not noise. A model of it would turn the fit to the
        quick moves and away from the gain, so that model is only a rival, as is one with a `free` start that
        follows the output about as well.
        """
        search = self.search()
        log, columns = self.log, self.space.table.columns
        assert log is not None
        zeros = np.zeros((len(log.inputs), 1, 1))
        for at, (name, _) in enumerate(self._series):
            if not columns[name].categorical:
                zeros[at] = -np.nanmean(columns[name].values) / (standardised(columns[name])[1] + 1e-300)
        starts = {"at their first values": log.inputs[..., :1], "at 0": zeros}
        fits = {}
        for before, levels in starts.items():
            resting = replace(search, log=log.padded(levels, search.reach + 1, at_rest=True), plain=True)
            fits[before] = resting, resting.best()
        least = min(fit.variance for _, fit in fits.values())
        before, (resting, fit) = next(item for item in fits.items() if item[1][1].variance < 1.2 * least)
        noisy = replace(resting, plain=False).with_noise(fit)
        opening = fit.errors[:, -log.rows.shape[1] :][:, : max(log.typical_length // 50, 4)]
        moves = np.abs(np.diff(log.output[:, :: opening.shape[1]])).max()
        flat = np.abs(opening[:, -1] - opening[:, 0]).max() < 0.2 * moves + 3 * np.sqrt(noisy.variance)
        if fit.variance > _MOST_MISFIT or not flat:
            return None
        rivals = [self._reading(noisy), *[free] * (free.fit.unexplained < 5 * _MOST_MISFIT)]
        readings = [self._reading(fit), *(rival for rival in rivals if rival.bounded)]
        return Identified(readings, notes=(Note("from_rest", _FROM_REST, before=before),))


class Bend(NamedTuple):
    """A `curve` in its column's units, and the share of that column's variance `left` after the whole fit."""

    curve: np.ndarray
    left: float


def curved_part(space: Workspace, name: Hashable, given: Given) -> Bend | None:
    """The part of a column that follows `given` in no straight line, if there is such a part."""
    usable = space.table.usable((name, *given))
    rows = slice(None) if usable is None else usable
    whole = Workspace(space.table.take(rows, (name, *given)))
    if not given or any(column.constant for column in whole.table.columns.values()):
        return None
    values = whole.features(name).values[None]
    (curved,), dof = partial_out(whole, values, given, targets=(name,))
    numbers = tuple(other for other in given if not whole.table.columns[other].categorical)
    (straight,), _ = partial_out(whole, values, numbers, linear=True)
    if curved @ curved > 0.97 * (straight @ straight):
        return None
    curve = np.full(space.n_rows, np.nan)
    curve[rows] = (straight - curved) * standardised(whole.table.columns[name])[1]
    return Bend(curve, float(curved @ curved) / max(dof, 1))
