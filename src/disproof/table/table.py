"""The checked table that every test reads."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from disproof.notes import Note
from disproof.table.columns import Column
from disproof.table.design import Design, Rows
from disproof.table.gaps import Correction, Gaps


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by node name, with the rows in (cluster, time) order.

    Attributes
    ----------
    columns : mapping of name to Column
        Any of them may have gaps.
    positions : ndarray of int
        Where each row stands in the caller's frame.
    design : Design
    weights : ndarray or None
        Positive, with mean 1.
    notes : tuple of Note
        What reading the data found, for the result.
    reading : Rows or None
        The summary of that reading.
    auxiliary : tuple of Column
        Other columns of the caller's frame, kept only because they may drive the gaps.
    few_groups : tuple of Column
        Other columns with too few values to be a grouping, which may explain a failure. `take` drops them.
    """

    columns: Mapping[Hashable, Column]
    positions: np.ndarray
    design: Design = field(default_factory=Design)
    weights: np.ndarray | None = None
    notes: tuple[Note, ...] = ()
    reading: Rows | None = None
    auxiliary: tuple[Column, ...] = ()
    few_groups: tuple[Column, ...] = ()

    @property
    def n_rows(self) -> int:
        return len(self.positions)

    @property
    def n_complete(self) -> int:
        """The rows that every claim can use. Where those are a minority they say little, so then all the rows."""
        usable = self.usable(self.columns, corrected=False)
        return self.n_rows if usable is None or usable.mean() < 0.5 else int(usable.sum())

    @property
    def rows(self) -> Rows:
        """How these rows were read, for a result."""
        return replace(self.reading or Rows(self.design.kind, (), 0, self.n_rows), n_used=self.n_rows)

    @property
    def serial(self) -> bool:
        return self.design.serial

    @property
    def timed(self) -> bool:
        return self.design.timed

    @property
    def clusters(self) -> np.ndarray | None:
        return self.design.clusters

    @property
    def clock(self) -> np.ndarray | None:
        return self.design.clock

    @property
    def dependent(self) -> bool:
        """Whether the rows carry less information than independent ones would."""
        return self.serial or bool(self.design.groupings)

    @property
    def series(self) -> np.ndarray:
        """Each row's series, from 0. A new one starts with each cluster, and where the clock goes back."""
        starts = np.zeros(self.n_rows, bool)
        if self.clusters is not None:
            starts[1:] |= np.diff(self.clusters) != 0
        if self.clock is not None:
            starts[1:] |= np.diff(self.clock) < 0
        return np.cumsum(starts)

    def take(self, rows: np.ndarray | slice, names: Iterable[Hashable] | None = None) -> Table:
        """Some rows (a mask, a slice, or positions that keep the clusters in order) of some columns."""
        columns = {name: self.columns[name].take(rows) for name in (self.columns if names is None else names)}
        weights = None if self.weights is None else normalised(self.weights[rows])
        design, auxiliary = self.design.take(rows), tuple(column.take(rows) for column in self.auxiliary)
        return Table(columns, self.positions[rows], design, weights, self.notes, self.reading, auxiliary)

    def varying(self, names: Iterable[Hashable]) -> tuple[Hashable, ...]:
        """Those of the named columns that are not constant."""
        return tuple(name for name in names if not self.columns[name].constant)

    @cached_property
    def gaps(self) -> Gaps:
        """What drives the gaps in each column."""
        return Gaps(self.columns, self.auxiliary, self.design)

    def usable(self, names: Iterable[Hashable], *, corrected: bool = True) -> np.ndarray | None:
        """A mask of the rows on which the named columns can be used together, or None for all rows.

        For weights to be `corrected`, the columns that drive their gaps must have values too.
        """
        names = self.gaps.involved(names) if corrected else names
        gaps = [gaps for name in names if (gaps := self.columns[name].gaps) is not None]
        return ~np.any(gaps, axis=0) if gaps else None

    def complete(self, names: Iterable[Hashable], *, corrected: bool = True) -> Table:
        """The named columns on their usable rows, whose `weights` are `corrected` for the chance of being usable."""
        names = list(names)
        rows, weights, _ = self.gaps.correction(names) if corrected else Correction(self.usable(names, corrected=False))
        table = replace(self, auxiliary=()).take(slice(None) if rows is None else rows, names)
        if weights is None:
            return table
        return replace(table, weights=normalised(weights if table.weights is None else weights * table.weights))

    def redesigned(self, **changes: Any) -> Table:
        """The same rows, read otherwise: `changes` are fields of `Design`, such as `clusters` or `serial`."""
        return replace(self, design=self.design.changed(**changes))

    def with_columns(self, *columns: Column) -> Table:
        """The table with these columns added or replaced."""
        return replace(self, columns={**self.columns, **{column.name: column for column in columns}})


def normalised(weights: np.ndarray) -> np.ndarray | None:
    """Weights with mean 1, or None if they are all alike."""
    if not len(weights) or weights.min() == weights.max():
        return None
    weights = weights / weights.max()
    return np.asarray(weights / weights.mean())
