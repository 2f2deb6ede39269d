"""A series fitted on its own past, and on the present and past of others, with the lags chosen from the data.

The fit starts from a few lags and moving averages of each series, which together follow any smooth response and
any slow noise. It then grows where the residuals ask: a dead time, a curve, or a cycle.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy import fft, special

from disproof.independence.series.cycles import repeating_period, spectral_lines
from disproof.independence.series.spectra import Residual
from disproof.independence.series.timeline import timeline_of
from disproof.independence.series.tracks import Term, Track, memories, track_of
from disproof.regression import DETERMINED, Given, Projection, Workspace, projection_on

LEAST_FITTED_ROWS = 25
_ROWS_PER_TERM = 5
_GROWTH_LEVEL = 0.01  # for all the lags of one shape together
_MOST_ROUNDS = 8
_LEAST_KEPT = 0.35  # of the rows, when those after a hole are left out
_MATTERS = 3.5  # standard errors


class Past:
    """The least-squares fit of one `shape` of the column `name`.

    Attributes
    ----------
    terms : list of Term
        The lags and averages that it was fitted on.
    slots : ndarray of int
        The places on the `Timeline` of the rows that were fitted; `rows` are their places in the table.
    innovations : ndarray
        What the fit leaves of each of those rows, in standard deviations of the column.
    """

    def __init__(
        self,
        space: Workspace,
        name: Hashable,
        shape: int,
        terms: Sequence[Term],
        slots: np.ndarray,
        cycles: Sequence[float] = (),
        extra: np.ndarray | None = None,
        period: int = 0,
    ) -> None:
        self.space, self.name, self.shape = space, name, shape
        self.terms, self.slots, self.cycles, self.extra = list(terms), slots, tuple(cycles), extra
        self.period, self.timeline = period, timeline_of(space)
        self.own = track_of(space, name)
        self._unbroken = slots[-1] - slots[0] + 1 == len(slots)
        self.target = self.at(self.own.series(shape))
        cells = slots % period if period else self.timeline.series[self.rows] if self.timeline.series[-1] else None
        self.fit = projection_on(self._design(), None if cells is None else np.unique(cells, return_inverse=True)[1])
        self.innovations = self.fit.residuals(self.target[None])[0]
        self.sum_of_squares = float(self.innovations @ self.innovations)

    def at(self, values: np.ndarray, lag: int = 0) -> np.ndarray:
        """Series on the grid, `lag` steps before each fitted row."""
        if self._unbroken:
            return values[..., self.slots[0] - lag : self.slots[-1] + 1 - lag]
        return values[..., self.slots - lag]

    def on_grid(self, values: np.ndarray) -> np.ndarray:
        """Values of the fitted rows, with zeros in all other slots."""
        placed = np.zeros(self.timeline.size)
        placed[self.slots] = values
        return placed

    def _design(self) -> list[np.ndarray]:
        waves = np.outer(self.cycles, self.slots) * 2 * np.pi
        trend = np.linspace(-1, 1, len(self.slots)) if self._unbroken else 2 * self.slots / self.slots[-1] - 1
        rows = []
        for term in self.terms:
            row = self.at(track_of(self.space, term.name).series(term.shape, term.memory), term.lag)
            rows.append(row * self.at(self.timeline.nearness) if term.by_gap else row)  # type: ignore[arg-type]
        # A wave times the trend absorbs a small error in its frequency.
        rows += [trend, *(wave * factor for wave in (*np.sin(waves), *np.cos(waves)) for factor in (1, trend))]
        rows += [] if self.extra is None else list(self.extra)
        if self.own.fresh is not None:
            # Its own past is the last measurement, which must come with all that explained that one.
            rows += [np.concatenate([row[:1], row[:-1]]) for row in (*rows, self.target)]
        return rows

    @property
    def nbytes(self) -> int:
        return self.fit.nbytes

    @property
    def determined(self) -> bool:
        return self.sum_of_squares <= DETERMINED * len(self.slots)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.searchsorted(self.timeline.slots, self.slots)

    @cached_property
    def residual(self) -> Residual:
        """The innovations, on the grid."""
        return Residual(self.on_grid(self.innovations))

    @cached_property
    def coefficients(self) -> np.ndarray:
        """One for each of `terms`, between standardised columns."""
        return np.asarray(self.fit.coefficients(self.target[None])[0, : len(self.terms)])

    @cached_property
    def strengths(self) -> dict[Term, float]:
        """Each term's coefficient, in standard errors."""
        precision = np.linalg.pinv(np.atleast_2d(np.cov(self.fit.basis)), 1e-11, hermitian=True).diagonal()
        variances = precision[: len(self.terms)] * self.sum_of_squares / max(self.fit.residual_dof, 1) / len(self.slots)
        return dict(zip(self.terms, np.abs(self.coefficients / np.sqrt(variances + 1e-300)).tolist()))

    @cached_property
    def lags(self) -> dict[Hashable, tuple[int, ...]]:
        """For each column, the single lags that clearly matter. Its averages may carry more."""
        found: dict[Hashable, set[int]] = {term.name: set() for term in self.terms}
        for term, strength in self.strengths.items():
            if strength > _MATTERS and not term.memory:
                found[term.name].add(term.lag)
        return {name: tuple(sorted(lags)) for name, lags in found.items()}

    def sees_present(self, name: Hashable) -> bool:
        return Term(name, 0) in self.terms

    def dead_time(self, name: Hashable) -> int | None:
        """The steps before a move in `name` clearly starts to show, or None if no single lag stands out."""
        own = {term: size for term, size in self.strengths.items() if term.name == name and not term.memory}
        least = max(_MATTERS, 0.3 * max(own.values(), default=0))
        return min((term.lag for term, size in own.items() if size >= least), default=None)

    def widened(
        self, terms: Iterable[Term] = (), cycles: Sequence[float] = (), extra: np.ndarray | None = None
    ) -> Past:
        """The fit with more regressors, or itself if there are none or the rows cannot bear them."""
        new = [term for term in dict.fromkeys(terms) if term not in self.terms]
        added = len(new) + 4 * len(cycles) + (0 if extra is None else len(extra))
        if not added or 3 * (len(self.fit.basis) + added * (1 if self.own.fresh is None else 2)) > len(self.slots):
            return self
        blocks = [block for block in (self.extra, extra) if block is not None]
        slots = self.slots if blocks else _logged(self.space, self.slots, new)
        wider = [*self.terms, *new], slots, (*self.cycles, *cycles), np.vstack(blocks) if blocks else None
        return Past(self.space, self.name, self.shape, *wider, self.period)

    def gain_over(self, narrower: Past, rivals: Sequence[tuple[np.ndarray, int]]) -> float:
        """The p-value of an F test that this fit adds nothing to `narrower` and to `rivals`, as (series, lag)."""
        added = len(self.fit.basis) - len(narrower.fit.basis)
        if added <= 0 or narrower.determined:
            return 1.0
        block = np.array([self.target, *(self.at(series, lag) for series, lag in rivals)])
        same_rows = len(self.slots) == len(narrower.slots)
        fits = (narrower.fit if same_rows else narrower.on_rows(self.slots).fit), self.fit
        lefts = [fit.residuals(block) for fit in fits]
        before, after = (float(np.sum(Projection(left[1:]).residuals(left[:1]) ** 2)) for left in lefts)
        added, dof = max(fits[0].residual_dof - fits[1].residual_dof, 1), max(self.fit.residual_dof - len(rivals), 1)
        return float(special.betainc(dof / 2, added / 2, min(after / (before + 1e-300), 1)))

    def on_rows(self, slots: np.ndarray) -> Past:
        return Past(self.space, self.name, self.shape, self.terms, slots, self.cycles, None, self.period)

    def asked_for(self, residual: Residual, *, curved: bool) -> list[Term]:
        """The lags and curves of the fitted columns that `residual` still follows."""
        tracks = [track_of(self.space, name) for name in dict.fromkeys(term.name for term in self.terms)]
        shapes = [(track, shape) for track in tracks for shape in (*track.plain[:3], *track.curves[: 2 * curved])]
        if not shapes:
            return []
        spectra = [track.spectrum(shape) for track, shape in shapes]
        sizes = np.abs(residual.cross_correlations(spectra, self.timeline.reach))
        # Most effects come at once or nearly, so those lags get half of the level.
        near = np.arange(sizes.shape[1]) < 3
        sizes /= -special.ndtri(_GROWTH_LEVEL / 4 / np.where(near, 3, sizes.shape[1]))
        asked: list[Term] = []
        for (track, shape), size in zip(shapes, sizes):
            size[0] *= self.sees_present(track.name)
            if size.max() > 1:
                asked += self._around(track, shape, int(size.argmax()))
        return asked

    def _around(self, track: Track, shape: int, lag: int) -> list[Term]:
        """A lag, and the next ones, through which the noise's memory echoes it."""
        if shape in track.curves:
            terms = [Term(track.name, lag + later, curve) for later in (0, 1) for curve in track.curves]
            echoes = [Term(track.name, lag + 1, shape, memory) for memory in memories(self.timeline)[:2]]
            return echoes if set(terms).issubset(self.terms) else terms
        terms = [Term(track.name, near, shape) for near in range(max(lag - 1, 1), lag + 3)]
        echoes = [Term(track.name, lag + 1, shape, memory) for memory in memories(self.timeline)[:2]]
        return terms + echoes if lag > 3 else terms

    def with_cycles(self, residual: Residual) -> Past:
        """The fit with the lines that `residual` has, or itself."""
        return self.widened(cycles=spectral_lines(residual.spectrum, self.cycles)) if self.own.fresh is None else self

    def with_cycles_of(self, other: Hashable) -> Past:
        """The fit with the lines that this column or an `other` has on its own, or itself.

        The lags of a fitted column with the same cycle imitate it well enough to hide it from the residuals.
        """
        lines = list(self.cycles)
        for name in (self.name, other) if self.own.fresh is None else ():
            alone = fit_past(self.space, name, ())
            for line in alone.cycles if alone else ():
                if all(abs(line - known) * len(self.slots) > 1 for known in lines):
                    lines.append(line)
        return self.widened(cycles=lines[len(self.cycles) :])

    def with_period(self) -> Past:
        """The fit with a mean for each phase, if the innovations repeat after a whole number of steps; or itself."""
        if self.period or self.own.fresh is not None or self.timeline.series[-1]:
            return self
        echoes = fft.irfft(np.abs(self.residual.spectrum) ** 2)[: len(self.slots) // 5] * np.sqrt(len(self.slots))
        echoes[:4] = 0
        guesses = [whole / cycle for cycle in sorted(self.cycles)[:2] for whole in (1, 2, 3)]
        guesses += [
            int(echoes.argmax()) / part
            for part in (1, 2, 3)
            if echoes.max() > -special.ndtri(_GROWTH_LEVEL / len(echoes))
        ]
        if not (period := repeating_period(self.innovations, self.slots, guesses)):
            return self
        others = [
            cycle for cycle in self.cycles if abs(cycle * period - round(cycle * period)) * len(self.slots) > period
        ]
        return Past(self.space, self.name, self.shape, self.terms, self.slots, others, self.extra, period)


def fit_past(
    space: Workspace, name: Hashable, given: Given, *, shape: int = 0, curved: bool = True, earlier: Given = ()
) -> Past | None:
    """Fit a column on its past and on the present and past of `given`. None if the rows are too few for that.

    Of those among `given` that are also `earlier`, only the past is used.
    """
    key = "past", name, given, shape, curved, earlier
    if (past := space.recent(key)) is None and (past := _first_fit(space, name, given, shape, earlier)) is not None:
        for _ in range(_MOST_ROUNDS):
            if past.determined:
                break
            # Cycles first: many lags would only imitate one.
            wider = past.with_cycles(past.residual).with_period()
            wider = past.widened(past.asked_for(past.residual, curved=curved)) if wider is past else wider
            if wider is past:
                break
            past = wider
        space.remember(key, past)
    return past


def _first_fit(space: Workspace, name: Hashable, given: Given, shape: int, earlier: Given) -> Past | None:
    timeline, own = timeline_of(space), track_of(space, name)
    tracks = [track_of(space, other) for other in given]
    usable = np.all([own.real if own.fresh is None else own.fresh, *(track.real for track in tracks)], axis=0)
    if own.fresh is None:
        tracks.append(own)
        usable[1:] &= own.real[:-1]
    slots = np.flatnonzero(usable)

    # As (lag, memory, by gap), the most needed first.
    averages = [(1, memory, False) for memory in memories(timeline)]
    wanted = [(0, 0, False), (1, 0, False), *[(1, 0, True)] * (timeline.nearness is not None), (2, 0, False)]
    wanted += [*averages[:2], (3, 0, False), *averages[2:]]
    width = sum(len(track.plain) for track in tracks) * (1 if own.fresh is None else 2)
    depth = len(slots) // max(_ROWS_PER_TERM * width, 1)
    if len(slots) < LEAST_FITTED_ROWS or depth < 2:
        return None
    terms = [
        Term(track.name, lag, plain, memory, by_gap)
        for lag, memory, by_gap in wanted[:depth]
        for track in tracks
        for plain in track.plain
        if lag or track.name not in (name, *earlier)
    ]
    return Past(space, name, shape, terms, _logged(space, slots, terms))


def _logged(space: Workspace, slots: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
    """The slots at which the lags in `terms` were really logged, for as many lags as leave enough rows."""
    least = max(min(_LEAST_KEPT * space.n_rows, 0.8 * len(slots)), LEAST_FITTED_ROWS)
    for name, lag in dict.fromkeys((term.name, term.lag) for term in terms):
        real = track_of(space, name).real[slots - lag]
        if least <= real.sum() < len(slots):
            slots = slots[real]
    return slots
