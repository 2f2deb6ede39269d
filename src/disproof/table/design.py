"""How the rows hang together: the account that every statistic takes its variance from, and its summary."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from disproof.table.origin import Origin
from disproof.wording import counted, listing

Kind = Literal["independent", "sorted", "batches", "clusters", "panel", "series"]

# Past this many levels a crossed grouping only widens the variance, which then costs little.
_MOST_INDICATORS = 200


@dataclass(frozen=True, repr=False)
class Rows:
    """How the rows of a table were read.

    Attributes
    ----------
    design : {"independent", "sorted", "batches", "clusters", "panel", "series"}
    columns : tuple of names
        The columns behind the design: the sort keys, the groupings or the clock. Empty if row order alone shows it.
    n_used, n_given, n_repeats : int
        The rows used, the rows passed in, and those of them that were copies of another.
    n_groups : int
        The batches, clusters or units; 0 if there are none.
    declared : bool
        Whether ``time=`` or ``cluster=`` set the design. Otherwise it was read from the data.
    weights : name or None
        The column of weights.
    """

    design: Kind
    columns: tuple[Hashable, ...]
    n_used: int
    n_given: int
    n_repeats: int = 0
    n_groups: int = 0
    declared: bool = False
    weights: Hashable | None = None
    _origin: Origin | None = field(default=None, compare=False, metadata={"save": True})

    @property
    def column(self) -> Hashable | None:
        """The first of `columns`, or None."""
        return self.columns[0] if self.columns else None

    def __repr__(self) -> str:
        used = ("" if self.n_used == self.n_given else f"{self.n_used:,} of ") + counted(self.n_given, "row")
        design = {
            "batches": f"in {self.n_groups:,} batches" if self.n_groups else "in batches of unknown length",
            "clusters": f"in {self.n_groups:,} clusters",
            "panel": f"a panel of {self.n_groups:,} units",
            "series": "a series",
        }.get(self.design, self.design)
        by = f" by {listing(map(repr, self.columns))}" if self.columns else ""
        return f"{used}, {design}{by}" + ("" if self.weights is None else f", weighted by {self.weights!r}")


@dataclass(frozen=True, eq=False)
class Design:
    """The dependence between the rows of one table. Arrays hold one entry for each of its rows.

    Attributes
    ----------
    kind, columns, declared
        As in `Rows`.
    serial : bool
        Whether neighbouring rows are dependent, beyond what they share as a group.
    timed, unordered : bool
        Whether the caller said that they are, or that they are not, with ``time=``.
    clock : ndarray or None
        Each row's time, in seconds if it is a date.
    period : int
        The length in rows of a cycle that was found, or 0.
    drift_only : bool
        Whether a smooth drift is all that links the rows, as if they were sorted by a column that is gone.
    stacks : ndarray of int or None
        Where a cross-section is stacked by a node of a few values: 0 in the stacks whose own rows are independent
        or only sorted, and a number from 1 for each other stack.
    clusters : ndarray of int or None
        The groups whose means every fit removes, counted from 0 and never decreasing.
    groupings : tuple of ndarray of int
        Every grouping within which rows may be dependent, `clusters` included.
    found : bool
        Whether the groups were found and not declared. They may then be a cause or an effect of the columns.
    dates_found : bool
        Whether the first of `groupings` was found crossing the declared ones, as the dates of a panel do.
    """

    kind: Kind = "independent"
    columns: tuple[Hashable, ...] = ()
    declared: bool = False
    serial: bool = False
    timed: bool = False
    unordered: bool = False
    clock: np.ndarray | None = None
    period: int = 0
    drift_only: bool = False
    clusters: np.ndarray | None = None
    groupings: tuple[np.ndarray, ...] = ()
    found: bool = False
    dates_found: bool = False
    stacks: np.ndarray | None = None

    @property
    def in_time(self) -> bool:
        """Whether the rows follow each other in time, and do not merely resemble their neighbours."""
        return self.serial and self.kind != "batches"

    @property
    def n_clusters(self) -> int:
        """How many `clusters` there are; 0 without any."""
        return 0 if self.clusters is None else int(self.clusters[-1]) + 1

    @property
    def unconfirmed(self) -> tuple[np.ndarray, ...]:
        """The groupings that nobody declared, whose offsets may therefore hold a common cause."""
        return () if self.clusters is None else self.groupings if self.found else self.groupings[: self.dates_found]

    def take(self, rows: np.ndarray | slice) -> Design:
        if not self.groupings and self.clock is None:
            return self if self.stacks is None else replace(self, stacks=self.stacks[rows])
        taken = {id(codes): renumbered(codes[rows]) for codes in self.groupings}
        clock = None if self.clock is None else self.clock[rows]
        return replace(self, clock=clock, clusters=taken.get(id(self.clusters)), groupings=tuple(taken.values()))

    def changed(self, **changes: Any) -> Design:
        """The design with other fields. Other `clusters` replace all the groupings."""
        if "clusters" in changes and (changes["clusters"] is None or changes["clusters"] is not self.clusters):
            changes["dates_found"] = False
            changes.setdefault("groupings", () if changes["clusters"] is None else (changes["clusters"],))
        design = replace(self, **changes, stacks=None if changes.get("groupings") else self.stacks)
        if design.groupings:
            return design if self.groupings or "kind" in changes else replace(design, kind="clusters")
        if design.serial and self.serial and not self.groupings:
            return design
        return replace(design, kind="series" if design.serial else "independent", found=False, dates_found=False)

    def indicators(self, rows: np.ndarray | slice) -> list[np.ndarray]:
        """Blocks of dummies on some rows, for the groupings that cross `clusters`. Fits remove these too."""
        if self.clusters is None or len(self.groupings) < 2:
            return []
        crossed = [codes[rows] for codes in self.groupings if not nested(self.clusters[rows], codes[rows])]
        levels = map(np.unique, crossed)
        return [1.0 * (codes == own[1:, None]) for codes, own in zip(crossed, levels) if len(own) <= _MOST_INDICATORS]


def renumbered(codes: np.ndarray) -> np.ndarray:
    """Group numbers without holes, in the same order."""
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])


def grouped_order(codes: np.ndarray) -> np.ndarray:
    """A stable argsort of group numbers, several times faster than NumPy's on long tables."""
    return np.asarray(np.sort(codes.astype(np.int64) * len(codes) + np.arange(len(codes))) % len(codes))


def nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether `outer` is constant within each group of `inner`."""
    parts = (slice(500), slice(None)) if len(inner) > 5000 else (slice(None),)  # the first rows mostly settle it
    return all(np.array_equal(by_group(inner[rows], outer[rows])[inner[rows]], outer[rows]) for rows in parts)


def by_group(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value in the last row of each group."""
    last = np.zeros(codes.max(initial=-1) + 1, values.dtype)
    last[codes] = values
    return last


def intersection(*groupings: np.ndarray) -> np.ndarray:
    """Each row's combination of groups, numbered in lexicographic order."""
    cells = groupings[0]
    for codes in groupings[1:]:
        cells = np.unique(cells * (codes.max() + 1) + codes, return_inverse=True)[1]
    return cells
