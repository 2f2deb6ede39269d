"""The shared fit, on lag columns: the jumps and interactions of a curved plant."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import fft

from disproof.independence.series.past import Past
from disproof.independence.series.plain import with_calendar
from disproof.independence.series.tracks import track_of
from disproof.regression import SURVEY, Given, Projection, Workspace, design_matrix, misfit_share
from disproof.table import Column, Table

_LEVEL = 0.003
_TRIAL_ROWS = 8000
_LONGEST_ECHO = 2000

Lags = Mapping[Hashable, int]


def with_shared_fit(past: Past, regressor: np.ndarray, rivals: Sequence[tuple[np.ndarray, int]]) -> Past:
    """`past` with the default test's basis in each column, at its dead time or now, if that explains more of y.

    The basis grows on the innovations and on `regressor`. It must explain more than the `rivals` made from x do,
    or on a short log it would take up x's real effect. Slow noise echoes whatever drives y, so the basis also
    enters one step later, and through the filter that y's own past is fitted with.
    """
    delayed, present = _dead_times(past), _earliest_lags(past)
    # Dead times come from straight lines, and are mere chance for a column that acts only through a curve.
    if present != delayed and not any(lag for _, lag in rivals):
        past = _with_basis(past, regressor, rivals, present)
    return _with_basis(past, regressor, rivals, delayed)


def _with_basis(past: Past, regressor: np.ndarray, rivals: Sequence[tuple[np.ndarray, int]], lags: Lags) -> Past:
    if len(past.slots) > 2 * _TRIAL_ROWS:
        # A curve biases the test only if both sides have it, so the start of a long log can rule that out.
        start = past.on_rows(past.slots[:_TRIAL_ROWS])
        basis = _basis(start, regressor, lags)
        if _grown(start, basis, rivals) is start and not _follows(start, regressor, basis):
            return past
    return _grown(past, _basis(past, regressor, lags), rivals)


def misfit_left(past: Past, regressor: np.ndarray) -> float:
    """The share of the innovations' correlation with a residual `regressor` that unfitted curves may explain."""
    space, given = _lag_columns(past, past.on_grid(regressor), _dead_times(past))
    rows = space.rows(SURVEY)
    left, right = (space.table.columns[name].values[rows] for name in "yx")
    return misfit_share(space, given, left, right) if given else 0.0


def _earliest_lags(past: Past) -> Lags:
    return {name: int(not past.sees_present(name)) for name in past.lags}


def _dead_times(past: Past) -> Lags:
    return {name: past.dead_time(name) or lag for name, lag in _earliest_lags(past).items()}


def _lag_columns(past: Past, regressor: np.ndarray, lags: Lags) -> tuple[Workspace, Given]:
    """Each fitted column at its lag, beside the innovations "y" and the regressor "x"; and their names."""
    start, end = past.timeline.margin, past.slots[-1] + 1
    columns = []
    for place, name in enumerate(lags):
        column = track_of(past.space, name).column
        lag = lags[name] if column.calendar is None else 0
        columns.append(replace(column.take(slice(start - lag, end - lag)), name=place))
    given = tuple(column.name for column in columns if not column.constant)
    columns += [Column("y", past.on_grid(past.innovations)[start:end]), Column("x", regressor[start:end])]
    return Workspace(Table({column.name: column for column in columns}, np.arange(end - start)), past.space.seed), given


def _basis(past: Past, regressor: np.ndarray, lags: Lags) -> np.ndarray:
    """Functions of the fitted columns on the grid, up to the last fitted row."""
    space, given = _lag_columns(past, regressor, lags)
    if (dated := with_calendar(past.space)) is not past.space:
        # Slopes by weekday are only looked for where the weekday itself shows.
        values = track_of(dated, past.name).series(past.shape)[past.timeline.margin :][: space.n_rows]
        space = Workspace(space.table.with_columns(Column("y", values)), space.seed)
    basis = design_matrix(space, given, ("y", "x")) if given else np.empty((0, space.n_rows))
    return np.pad(basis, ((0, 0), (past.timeline.margin, 0)), mode="edge")


def _follows(past: Past, regressor: np.ndarray, basis: np.ndarray) -> bool:
    """Whether `basis`, now and one step earlier, explains more than a trace of `regressor`."""
    left = past.fit.residuals(np.vstack([past.at(regressor), past.at(basis), past.at(basis, 1)]))
    fit = Projection(left[1:])
    chance = (fit.rank + 3 * np.sqrt(2 * fit.rank)) / len(past.slots)
    return bool(np.sum(fit.residuals(left[:1]) ** 2) < (1 - chance) * np.sum(left[0] ** 2))


def _grown(past: Past, basis: np.ndarray, rivals: Sequence[tuple[np.ndarray, int]]) -> Past:
    if not len(basis):
        return past

    def if_better(fit: Past, block: np.ndarray) -> Past:
        wider = fit.widened(extra=block)
        return wider if wider.gain_over(fit, rivals) < _LEVEL else fit

    wider = if_better(past, past.at(basis))
    if wider is past:
        # The echo of a slowly moving curve nearly cancels it, so that only the two together show.
        wider = if_better(past, past.at(basis) - _echo(past, basis))
        return wider if wider is past else if_better(wider, past.at(basis))
    wider = if_better(wider, past.at(basis, 1))
    return if_better(wider, _echo(wider, basis))


def _echo(past: Past, basis: np.ndarray) -> np.ndarray:
    """What the fit's terms in y's own past would make of each function in `basis`."""
    impulse = np.eye(1, min(basis.shape[1], _LONGEST_ECHO))
    kernel = np.zeros(basis.shape[1])
    for term, coefficient in zip(past.terms, past.coefficients):
        if (term.name, term.shape) == (past.name, past.shape) and not term.by_gap:
            response = (1 - 1 / term.memory) ** np.arange(impulse.size) / term.memory if term.memory else impulse[0]
            kernel[term.lag : term.lag + impulse.size] += coefficient * response[: len(kernel) - term.lag]
    size = fft.next_fast_len(basis.shape[1] + impulse.size + past.timeline.margin, real=True)
    return past.at(fft.irfft(fft.rfft(basis - basis[:, :1], size) * fft.rfft(kernel, size), size))
