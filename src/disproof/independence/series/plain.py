"""What the fit within one row leaves of a series: a log whose memory is all in its measured causes, or its calendar."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from scipy import special

from disproof.independence.series.spectra import Residual, lead_spectrum
from disproof.independence.series.timeline import LEAST_ROWS, timeline_of
from disproof.independence.series.tracks import track_of
from disproof.regression import DETERMINED, Given, Workspace, partial_out
from disproof.table import Column

_WHITE_LEVEL = 0.01
_TRIAL_ROWS = 4000
_LEAST_USABLE = 0.5  # of the rows: between fewer, a short delay would not show
_MILD = 0.55  # the correlation of neighbouring rows
_SLOW_LAGS = 10


def white_residuals(space: Workspace, x: Hashable, y: Hashable, given: Given) -> tuple[Workspace, Workspace] | None:
    """The logged rows, and what `given` leaves of x and y in each. None if that recalls its own past, or `given`'s."""
    if (logged := _with_memory(space, x, y, given, ("white",))) is None:
        return None
    columns = (Column(name, _left(logged, name, given)) for name in (x, y))
    return logged, Workspace(logged.table.take(slice(None), ()).with_columns(*columns), space.seed)


def acts_at_once(space: Workspace, y: Hashable, given: Given) -> bool:
    """Whether a curve in the present of `given` leaves y nothing that its own past, or theirs, foretells."""
    return _with_memory(space, y, y, given, ("white",)) is not None


def mild_residuals(space: Workspace, x: Hashable, y: Hashable, given: Given) -> tuple[np.ndarray, np.ndarray] | None:
    """What `given` leaves of x and y in each row, if the rows may be no log at all, but a sample in stored order.

    That takes no clock, residuals with little memory, and no sign that `given` acts after a delay.
    """
    if space.table.timed or space.table.clock is not None or any(track_of(space, n).fresh is not None for n in (x, y)):
        return None
    logged = _with_memory(space, x, y, given, ("white", "mild"))
    return None if logged is None else (_left(logged, x, given), _left(logged, y, given))


def _with_memory(space: Workspace, x: Hashable, y: Hashable, given: Given, kinds: tuple[str, ...]) -> Workspace | None:
    """The rows that were logged, if the `_memory` of both x and y is of these `kinds`."""
    usable = np.all([track_of(space, name).real for name in (x, y, *given)], axis=0)[timeline_of(space).slots]
    if not usable.all():
        if usable.mean() < _LEAST_USABLE or usable.sum() < LEAST_ROWS:
            return None
        space = space.on_rows(usable)
    trials = [space]
    if space.n_rows > 2 * _TRIAL_ROWS:
        start = space.keep("start of the log", lambda: Workspace(space.table.take(slice(_TRIAL_ROWS)), space.seed))
        trials.insert(0, start)
    return space if all(_memory(rows, name, given) in kinds for rows in trials for name in (y, x)) else None


def without_calendar(space: Workspace, given: Given) -> Workspace:
    """The rows with any date among `given` fitted out of every other number.

    Otherwise the past of a series would bring in yesterday's calendar, which the date's lags cannot follow.
    """
    table = space.table
    dates = tuple(name for name in given if table.columns[name].gaps is None and track_of(space, name).is_clock)

    def adjusted() -> Workspace:
        numbers = [column for column in table.columns.values() if not column.categorical and not column.constant]
        tracks = [track_of(space, column.name) for column in numbers if column.gaps is None]
        moving = [track.name for track in tracks if track.fresh is None and not track.is_clock]
        columns = (replace(table.columns[name], values=_left(space, name, dates), dtype=None) for name in moving)
        rest = Workspace(table.with_columns(*(one for one in columns if one.values.var() > DETERMINED)), space.seed)
        rest.keep("with calendar", lambda: space)
        return rest

    return space.keep(("without calendar", dates), adjusted) if dates else space


def with_calendar(space: Workspace) -> Workspace:
    """The rows as they were before `without_calendar`."""
    return space.keep("with calendar", lambda: space)


def _left(space: Workspace, name: Hashable, given: Given) -> np.ndarray:
    block = space.features(name).whole(slice(None))[:1]
    return np.asarray(partial_out(space, block, given, targets=(name,))[0][0])


def _memory(space: Workspace, name: Hashable, given: Given) -> str | None:
    """Whether the residual is "white", or has a "mild" memory of its own. None if more, or if `given` is delayed."""

    def decide() -> str | None:
        columns, timeline = space.table.columns, timeline_of(space)
        varying = tuple(other for other in given if not columns[other].constant)
        if columns[name].constant or (left := _left(space, name, varying)).var() <= DETERMINED:
            return None
        left /= np.linalg.norm(left)
        if abs(left[1:] @ left[:-1]) > _MILD:
            return None
        placed = np.zeros(timeline.size)
        placed[timeline.slots] = left
        own = lead_spectrum(placed * np.sqrt(len(left)))
        others = [track_of(space, other).spectrum() for other in varying if not track_of(space, other).is_clock]
        sizes = Residual(placed).cross_correlations([own, *others], timeline.reach)[:, 1:]
        slow = sizes[0, :_SLOW_LAGS].sum() / np.sqrt(_SLOW_LAGS)
        near, far = (-special.ndtri(_WHITE_LEVEL / 2 / count) for count in (3 * len(sizes), sizes.size))
        recalls = (np.abs(sizes[:, :3]).max(axis=1) > near) | (np.abs(sizes).max(axis=1) > far)
        if recalls[1:].any():
            return None
        first = abs(sizes[0, 0]) > -special.ndtri(_WHITE_LEVEL / 2)
        return "mild" if recalls[0] or first or slow > -special.ndtri(_WHITE_LEVEL) else "white"

    return space.keep(("memory", name, given), decide)
