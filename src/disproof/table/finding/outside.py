"""The columns and index levels outside the graph, as possible groupings, sort keys, clocks and causes of gaps."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from disproof.table.columns import Column
from disproof.table.declared import read_clock
from disproof.table.frames import words_of

# With fewer groups, nothing can tell their offsets from a common cause.
LEAST_GROUPS = 5
_MOST_COLUMNS, _MOST_FEW_GROUPS = 200, 20
_TIME_WORDS = re.compile(
    r" (t|time|timestamp|date|datetime|year|quarter|month|week|day|hour|minute|second|wave|step|tick)s? "
)


class Labels(NamedTuple):
    """A grouping of the rows. With `ordered`, the codes follow the size of the numbers behind them."""

    name: Hashable | None
    codes: np.ndarray
    ordered: bool = False


class Outside:
    """The rest of the caller's frame, on the table's `rows`. Nothing here may raise, since nobody asked for it."""

    def __init__(
        self, frame: pd.DataFrame, used: Collection[int], named: Collection[Hashable], rows: np.ndarray
    ) -> None:
        spare = [at for at, name in enumerate(frame.columns.tolist()) if at not in used and name not in named]
        series = [
            (frame.columns[at], frame.iloc[:, at])
            for at in sorted(spare, key=lambda at: str(frame.columns[at]))[:_MOST_COLUMNS]
        ]
        if not isinstance(frame.index, pd.RangeIndex):
            for level, name in enumerate(frame.index.names):
                values = pd.Series(frame.index.get_level_values(level))
                # Unnamed whole numbers that never repeat say where a row came from, and no more.
                numbering = name is None and values.dtype.kind in "iu" and values.is_unique
                if name not in named and not numbering:
                    series.append(("index" if name is None else name, values))
        whole = not series or (len(rows) == len(frame) and bool((np.diff(rows) > 0).all()))
        self._series = [(name, values if whole else values.iloc[rows]) for name, values in series]

    def take(self, rows: np.ndarray) -> Outside:
        other = Outside(pd.DataFrame(), (), (), rows)
        other._series = [(name, series.iloc[rows]) for name, series in self._series]
        return other

    @cached_property
    def labels(self) -> list[Labels]:
        """The columns whose values recur. A gap counts as one more label."""
        found = []
        for name, series in self._series:
            ordered = series.dtype.kind in "fiumM" or bool(getattr(series.dtype, "ordered", False))
            if series.dtype.kind == "f" and np.modf(series.iloc[:200].to_numpy(float, na_value=0))[0].any():
                continue
            try:
                codes, levels = pd.factorize(series, sort=ordered)
            except (TypeError, NotImplementedError):  # lists and the like in its cells
                continue
            if series.dtype.kind in "fi" and len(levels) and levels[0] < -1:
                continue  # identifiers are not negative
            if 2 <= len(levels) <= len(codes) / 1.5 and (codes < 0).mean() < 0.1:
                found.append(Labels(name, np.where(codes < 0, len(levels), codes).astype(np.intp), ordered))
        return found

    def few_groups(self, rows: np.ndarray) -> tuple[Column, ...]:
        """The labels with too few levels to be a grouping, on some rows."""
        few = [own for own in self.labels if own.codes.max() + 1 < LEAST_GROUPS][:_MOST_FEW_GROUPS]
        return tuple(Column(name, codes * 1.0, tuple(range(codes.max() + 1))).take(rows) for name, codes, _ in few)

    @cached_property
    def numbers(self) -> list[Column]:
        plain = [(name, series) for name, series in self._series if series.dtype.kind in "fiub"]
        columns = [Column(name, series.to_numpy(float, na_value=np.nan)) for name, series in plain]
        return [column for column in columns if np.isfinite(column.values).all() and not column.constant]

    @cached_property
    def measurements(self) -> list[Column]:
        """The numbers and labels without gaps that tell no time."""
        numeric = {column.name for column in self.numbers}
        labels = [
            Column(name, codes.astype(float), tuple(range(codes.max() + 1)))
            for name, codes, ordered in self.labels
            if name not in numeric and not ordered
        ]
        return [column for column in (*self.numbers, *labels) if not tells_time(column)]

    def clocks(self) -> Iterator[tuple[Column, bool]]:
        """The columns that may hold each row's time, and whether they surely do: as dates, or as even ticks."""
        for name, series in self._series:
            dated = series.dtype.kind in "mM" or isinstance(series.dtype, pd.PeriodDtype)
            if dated or (series.dtype.kind in "OU" and re.match(r"\d{4}-\d\d-\d\d", str(series.iloc[0]))):
                try:
                    clock = read_clock(name, series)
                except (TypeError, ValueError):
                    continue
                if clock.gaps is None:
                    yield clock, True
        yield from ((column, _ticks(column.values)) for column in self.numbers if names_time(column.name))


def _ticks(times: np.ndarray) -> bool:
    """Whether most times are evenly spaced and have equally many rows. A measured duration is heaped instead."""
    distinct, counts = np.unique(times, return_counts=True)
    return all(np.mean(np.abs(own / np.median(own) - 1) < 0.25) > 0.7 for own in (np.diff(distinct), counts))


def names_time(name: Hashable) -> bool:
    return _TIME_WORDS.search(words_of(name)) is not None


def tells_time(column: Column) -> bool:
    """Whether a column is a date, is named for a unit of time, or grows as steadily as a row number."""
    if column.calendar is not None or names_time(column.name):
        return True
    steps = np.diff(column.values)
    if column.categorical or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(abs(np.corrcoef(column.standardised(), np.arange(len(column.values)))[0, 1]) > 0.995)
