"""The one reading of the rows. In turn: groups that a column names, a sort, batches between steps, and a series."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from disproof.table.autocorrelation import (
    LAGS,
    autocorrelations,
    follows_with_delay,
    misleading,
    period_of,
    serial_p_values,
)
from disproof.table.columns import Column
from disproof.table.design import Design, Kind, intersection, nested
from disproof.table.finding.groups import (
    Drawn,
    disorder,
    find_groupings,
    in_blocks,
    in_turn,
    jumps_between,
    offset_strength,
    restarts,
    shared_values,
)
from disproof.table.finding.outside import LEAST_GROUPS, Labels, Outside, names_time, tells_time
from disproof.table.finding.scores import runs_of, scores_of, spread_sample, without_drift, without_means
from disproof.table.finding.sorting import could_be_sorted, later_keys, serial_beyond, sort_keys
from disproof.table.finding.steps import batches_between_steps
from disproof.table.frames import words_of
from disproof.table.ordering import are_long, arrange, centres_safely, in_time

MOST_COLUMNS = 40
FEWEST_ROWS = 30  # in which to look for any structure
# Cycles of these lengths are taken for time; other periods for the units of a panel.
_CALENDAR = (7, 12, 24, 48, 96, 168)
_DAYS_IN_A_MONTH = 31
# The least von Neumann ratio for stretches of rows to be batches, if a column names them and if none does.
_NAMED_DISORDER, _UNNAMED_DISORDER = 0.3, 0.55
# Within batches, real instruments drift a little. Less than this is not worth calling a series.
FAINT = 0.1
_HARDLY, _PERSISTENT = 0.3, 0.75  # autocorrelations at lag 1
_CLASS_ROWS = 20
# No column offers itself as the common cause of unnamed steps, so one batch fewer is enough.
_LEAST_UNNAMED = 4


class Found(NamedTuple):
    """A design for the rows as they stand, the `order` to put them in, and the columns that showed it."""

    design: Design
    order: np.ndarray | slice = slice(None)
    moving: tuple[Hashable, ...] = ()


def serial_within_clusters(nodes: Sequence[Column], design: Design) -> tuple[Hashable, ...]:
    """The columns that are autocorrelated inside long clusters, whose rows stand together."""
    if len(nodes) < 2 or design.clusters is None or not are_long(design.clusters):
        return ()
    scores = scores_of(nodes)
    moving = lasting(without_means(scores, *design.groupings), 2)
    keys = sort_keys([Column(None, design.clusters * 1.0), *nodes], scores.shape[1]) if moving.any() else []
    if len(keys) > 1 and not serial_beyond(keys, scores):
        return ()
    return tuple(column.name for column, moves in zip(nodes, moving) if moves)


def lasting(rest: np.ndarray, needed: int) -> np.ndarray:
    """Which rows of `rest`, which is centred in groups, are autocorrelated enough to be taken for a series."""
    p_values = np.where(rest.var(axis=1) > 1e-6, serial_p_values(rest, centred_in_groups=True), 1)
    return misleading(p_values, needed)


def lag_one(scores: np.ndarray) -> float:
    return float(autocorrelations(scores, 1).mean())


class Search:
    """`nodes` all vary. Steps between `strata` are removed first."""

    def __init__(self, nodes: list[Column], strata: Sequence[Column], outside: Outside) -> None:
        self._outside, self._all_nodes, self._labels = outside, nodes, [column.values for column in strata]
        self._strata = intersection(*(values.astype(int) for values in self._labels)) if strata else None
        # Strata come in blocks, so their labels are the second autocorrelated column that it takes to mislead.
        self._needed = 1 if strata else 2
        scores = scores_of(nodes)
        scores = scores if self._strata is None else without_means(scores, self._strata)
        p_values = serial_p_values(scores)
        moving = misleading(p_values, self._needed)
        self._moving = tuple(column.name for column, moves in zip(nodes, moving) if moves)
        self._any_order = p_values.min() < 1e-3
        kept = np.sort(np.argsort(~moving, kind="stable")[:MOST_COLUMNS])
        self._nodes, self._scores = [nodes[at] for at in kept], scores if len(kept) == len(nodes) else scores[kept]
        self._n_rows, self._drawn = scores.shape[1], Drawn(nodes)

    def design(self) -> Found | None:
        """None if the rows are independent."""
        found = self._named_groups() or self._ordered()
        # A sort by some other column hides the order of time as well as a shuffle does.
        return found if found and found.design.kind not in ("sorted", "independent") else self._out_of_order() or found

    def _names(self, which: np.ndarray) -> tuple[Hashable, ...]:
        return tuple(column.name for column, chosen in zip(self._nodes, which) if chosen)

    def _groupings(self, candidates: Sequence[Labels]) -> list[Labels]:
        found = find_groupings(self._scores, candidates, self._strata)
        return [labels for labels in found if labels not in self._drawn]

    def _named_groups(self) -> Found | None:
        """Groups that a column names, unless they are only slices or phases of a series."""
        stacked = restarts([*self._all_nodes, *self._outside.numbers]) if self._moving else []
        groupings = self._groupings(self._outside.labels) or self._groupings([*shared_values(self._nodes), *stacked])
        blocks = [labels for labels in groupings if in_blocks(labels.codes)]
        scattered = [labels for labels in groupings if not in_blocks(labels.codes)]
        groupings = [*scattered, *(labels for labels in blocks if self._are_batches(labels, scattered))]
        return self._grouped(groupings) if groupings else None

    def _are_batches(self, labels: Labels, crossed: Sequence[Labels]) -> bool:
        scores = without_means(
            self._scores, *(other.codes for other in crossed if not nested(labels.codes, other.codes))
        )
        runs = runs_of(labels.codes)
        if lasting(without_means(scores, labels.codes), self._needed).any():
            # Series stacked on each other are each stored in one piece, and do not share a clock that runs on.
            return runs[-1] == labels.codes.max() and not self._one_clock() and jumps_between(scores, runs)
        return jumps_between(scores, runs) or disorder(scores, runs) > max(_NAMED_DISORDER, 1 - 4 / np.sqrt(runs[-1]))

    def _one_clock(self) -> bool:
        return any((np.diff(clock.values) > 0).all() for clock, _ in self._outside.clocks())

    def _grouped(self, groupings: Sequence[Labels], period: int = 0) -> Found | None:
        codes = [labels.codes for labels in groupings]
        names = tuple(labels.name for labels in groupings if labels.name is not None)
        order, design = arrange(Design(columns=names, found=True, period=period), codes)
        units = design.groupings[-1]
        rest, count = without_means(self._scores, *design.groupings), units.max() + 1
        stored = lag_one(rest)
        in_series = stored > FAINT / 2 and not in_blocks(units) and stored > lag_one(rest.take(order, 1)) + FAINT
        if in_series and (count <= _DAYS_IN_A_MONTH or stored > 1 - rest.var()) and lasting(rest, self._needed).any():
            return None  # the hours or weekdays of a series
        clock = self._clock_within(units, order)
        if clock is not None:
            order, design = arrange(replace(design, clock=clock.values), codes)
        moving: tuple[Hashable, ...] = ()
        if are_long(units) and np.sort(autocorrelations(rest.take(order, 1), LAGS).max(axis=1))[-self._needed] > FAINT:
            moving = serial_within_clusters([column.take(order) for column in self._nodes], design.take(order))
        if not centres_safely([column.name for column in self._all_nodes], codes):
            design = replace(design, clusters=None)
        if moving or clock is not None or any(in_turn(own) for own in codes):
            return Found(replace(design, kind="panel", serial=bool(moving)), order, moving)
        return Found(replace(design, kind="batches" if in_blocks(units) and are_long(units) else "clusters"), order)

    def _clock_within(self, units: np.ndarray, order: np.ndarray) -> Column | None:
        """A clock that the `units` share, on which each has one row at a time."""
        for clock, sure in self._outside.clocks():
            times, inside = np.unique(clock.values, return_inverse=True)[1], np.diff(units[order]) == 0
            forward = sure or np.mean(np.diff(clock.values[order])[inside] > 0) > 0.95
            if forward and 2 * times.max() < len(times) and intersection(units, times).max() > 0.95 * len(times):
                return clock
        return None

    def units_sharing(self, declared: Design) -> Found | None:
        """The units of a panel whose clock was declared."""
        assert declared.clock is not None
        times = np.unique(declared.clock, return_inverse=True)[1]
        apart = [own for own in self._outside.labels if intersection(own.codes, times).max() > 0.95 * len(times)]
        for labels in self._groupings(apart)[:1]:
            design = replace(declared, kind="panel", columns=(labels.name, *declared.columns), found=True)
            centred = centres_safely([column.name for column in self._all_nodes], [labels.codes])
            order, design = arrange(design, [labels.codes], centred=centred)
            return Found(design, order)
        return None

    def _ordered(self) -> Found | None:
        """What the order of the rows shows, if anything."""
        scores, period = self._scores, period_of(self._scores)
        if not (self._moving or period):
            delayed = self._names(follows_with_delay(scores))
            if delayed:
                return self._series(delayed)
            keys = sort_keys(self._all_nodes, self._n_rows) if self._any_order else []
            return Found(Design("sorted", tuple(key.name for key in keys))) if keys else None
        phases = Labels(None, np.arange(self._n_rows) % max(period, 1))
        told = [labels for labels in (phases, *self._outside.labels) if labels.codes.any() and labels in self._drawn]
        explained = without_means(scores, *(labels.codes for labels in told if not in_blocks(labels.codes)))
        keys = sort_keys([*self._all_nodes, *self._outside.measurements], self._n_rows)
        # A counter or a price level only ever rises, and a log that holds one is not sorted by it.
        counter = (
            keys and not tells_time(keys[0]) and runs_of(keys[0].values)[-1] > self._n_rows / 2 and self._one_clock()
        )
        if (keys or told) and not counter and not serial_beyond(keys, explained):
            return Found(Design("sorted", tuple(key.name for key in keys)) if keys else Design())
        if (keys := later_keys(self._nodes)) and not serial_beyond(keys, explained):
            return Found(Design("sorted", tuple(key.name for key in keys)))
        return self._unnamed_panel(phases, period) or self._unnamed_batches() or self._series(self._moving, period)

    def _unnamed_panel(self, phases: Labels, period: int) -> Found | None:
        if not period or period in _CALENDAR or self._one_clock():
            return None
        groupings = self._groupings([phases, Labels(None, np.arange(self._n_rows) // period, ordered=True)])
        return self._grouped(groupings, period) if any(labels is phases for labels in groupings) else None

    def _unnamed_batches(self) -> Found | None:
        # Between steps, rows differ as much from their neighbours as from the rows a little further on.
        first, last = (1 - autocorrelations(self._scores, LAGS).mean(axis=0))[[0, -1]]
        if last > 2 * first or any(_held(column) for column in self._nodes) or self._one_clock():
            return None
        if not lasting(without_drift(spread_sample(self._scores)), 1).any():
            return None
        batches = batches_between_steps(self._scores)
        if batches is None or not offset_strength(self._scores, Labels(None, batches), self._needed, _LEAST_UNNAMED):
            return None
        if disorder(self._scores, batches) < max(_UNNAMED_DISORDER, 1 - 4 / np.sqrt(batches[-1])):
            return None
        if self._strata is not None and in_blocks(self._strata):
            batches = runs_of(intersection(batches, self._strata))
        found = self._grouped([Labels(None, batches)])
        if found is None or found.design.serial or lag_one(without_means(self._scores, batches)) > FAINT:
            return None
        return found._replace(design=replace(found.design, kind="batches"))

    def _series(self, moving: tuple[Hashable, ...], period: int = 0) -> Found:
        clock, order = self._clock_of_series()
        smooth = bool(self._moving) and not (period or clock) and could_be_sorted(self._scores)
        kind: Kind = "series" if clock or period or not self._moving or not self._by_neighbourhood() else "batches"
        design = Design(kind, (clock.name,) if clock else (), serial=True, period=period, drift_only=smooth)
        design = replace(design, stacks=self._stacks()) if kind == "batches" else design
        return Found(replace(design, clock=clock.values if clock else None), order, moving)

    def _stacks(self) -> np.ndarray | None:
        """`Design.stacks`. Each stack may come from another source, so each is asked whether it is only sorted."""
        keys = sort_keys(self._all_nodes, self._n_rows)
        stacks = runs_of(np.nan_to_num(keys[0].values, nan=np.inf)) + 1 if keys else None
        if stacks is None or stacks[-1] >= LEAST_GROUPS:
            return None
        for rows in [np.flatnonzero(stacks == number) for number in np.unique(stacks)]:
            nodes = [own for column in self._nodes if not (own := column.take(rows)).constant]
            if len(rows) < FEWEST_ROWS or not nodes or not serial_beyond(sort_keys(nodes, len(rows)), scores_of(nodes)):
                stacks[rows] = 0
        return stacks

    def _by_neighbourhood(self) -> bool:
        """Whether the rows are a cross-section in which like stands beside like.

        In a survey stored area by area, traits come in runs while measurements hardly persist. A catalogue is sorted
        by a class or a year with many rows each, and persists far less than a process that is logged so finely.
        """
        first = autocorrelations(self._scores, 1)[:, 0]
        years = [column for column in self._outside.numbers if " year " in words_of(column.name)]
        for key in sort_keys([*self._nodes, *self._outside.measurements, *years], self._n_rows)[:1]:
            classes = runs_of(key.values)[-1] + 1
            yearly = not names_time(key.name) or " year " in words_of(key.name)
            if yearly and LEAST_GROUPS <= classes <= self._n_rows / _CLASS_ROWS and np.median(first) < _PERSISTENT:
                return True
        trait = np.array([column.categorical or len(np.unique(column.values[:2000])) <= 5 for column in self._nodes])
        return bool(trait[first.argmax()] and not trait.all() and first[~trait].max() < _HARDLY)

    def _clock_of_series(self) -> tuple[Column | None, np.ndarray | slice]:
        """A column that keeps time, and the order that it gives: newest last, and one site after another."""
        for clock, sure in self._outside.clocks():
            steps = np.diff(clock.values)
            if sure or min(np.mean(steps < 0), np.mean(steps > 0)) < 0.01:
                order = self._in_time(clock)
                if order is not None and lag_one(self._scores[:, order]) > lag_one(self._scores) - 0.01:
                    return clock, order
        return None, slice(None)

    def _in_time(self, clock: Column) -> np.ndarray | None:
        """The order of a clock, one site after another; None unless that gives nearly every row a time of its own."""
        sites = [
            own.codes for own in self._outside.labels if own.codes.max() < _DAYS_IN_A_MONTH and not names_time(own.name)
        ]
        order, guessed = in_time(clock.values, [*self._labels, *sites])
        return order if not guessed and np.mean(np.diff(clock.values[order]) > 0) > 0.9 else None

    def _out_of_order(self) -> Found | None:
        """A log that was shuffled, but kept its times."""
        for clock, sure in self._outside.clocks():
            times = len(np.unique(clock.values))
            enough = times > 0.9 * self._n_rows or (sure and times >= max(FEWEST_ROWS, self._n_rows / _DAYS_IN_A_MONTH))
            if enough and (np.diff(clock.values) < 0).any() and (order := self._in_time(clock)) is not None:
                # Steps between the sites are no memory, and may be a common cause.
                sites = np.append(0, np.cumsum(np.diff(clock.values[order]) < 0))
                scores = without_means(self._scores[:, order], sites)
                moving = self._names(misleading(serial_p_values(scores), self._needed))
                # A duration may be an effect of the columns. In its order they drift, but remember nothing.
                if moving and (sure or serial_beyond([Column(None, clock.values[order])], scores)):
                    return Found(Design("series", (clock.name,), serial=True, clock=clock.values), order, moving)
        return None


def _held(column: Column) -> bool:
    """Whether a measurement keeps each of many values for a while, as one filled forward does."""
    changes = int(np.count_nonzero(np.diff(column.values)))
    return not column.categorical and changes < len(column.values) / 2 and len(np.unique(column.values)) > 10
