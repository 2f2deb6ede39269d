"""From the caller's data and options to a checked `Table`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from disproof.table.columns import MAX_LEVELS, Column, read_column, read_numbers, read_tidy_labels
from disproof.table.frames import as_frame, find_columns, option_column
from disproof.table.serial import serial_columns
from disproof.table.table import Table
from disproof.wording import counted, listing

MIN_ROWS = 8
_RARE_LEVEL_ROWS = 5
_GAP_WARNING = (
    "If whether a value is missing depends on a common effect of two columns, leaving rows out can fake a "
    "dependence between them."
)


def read_table(
    data: Any,
    nodes: Sequence[Hashable],
    *,
    time: Hashable | bool | None = None,
    cluster: Hashable | None = None,
    categorical: Sequence[Hashable] = (),
    strata: Sequence[Hashable] = (),
) -> Table:
    """Check the columns of `nodes` once, and order the rows by cluster and time.

    Parameters
    ----------
    data : DataFrame, dict of columns, array, or frame with ``to_pandas()``
        Never changed.
    nodes : sequence of names
        The columns to read.
    time : column name, bool or None
        None looks for serial dependence in row order, True assumes it, False assumes independent rows.
    cluster : column name or None
        Rows that share a value may be dependent in any way.
    categorical : sequence of names
        Nodes to read as labels, whatever their type.
    strata : sequence of names
        Further label columns to read, such as a regime or a site. Steps between strata are not serial dependence.
    """
    frame = as_frame(data, nodes)
    positions, notes = find_columns(frame, nodes)
    series = [column for _, column in frame.items()] if len(positions) * 4 > frame.shape[1] else None
    columns = {
        name: read_column(name, series[at] if series else frame.iloc[:, at], notes, labels=name in categorical)
        for name, at in zip(nodes, positions)
    }
    for name in strata:
        columns[name] = read_column(name, option_column(frame, name, "label"), notes, labels=True)
    if len(frame) < MIN_ROWS:
        raise ValueError(f"The data have {len(frame)} rows; at least {MIN_ROWS} rows are needed.")
    for column in columns.values():
        if column.gaps is not None and column.gaps.all():
            raise ValueError(f"Column {column.name!r} has no values: every row is missing.")

    named_time = not (time is None or isinstance(time, (bool, np.bool_)))
    clock = _read_clock(frame, time) if named_time else None
    units = None if cluster is None else read_tidy_labels(cluster, option_column(frame, cluster, "cluster="), notes)
    required = [column for column in (clock, units, *(columns[name] for name in strata)) if column is not None]
    rows = _usable_rows(list(columns.values()), required, notes)
    if clock is not None or units is not None:
        rows = np.arange(len(frame)) if rows is None else rows
        rows = _in_order(rows, clock, units, [columns[name] for name in strata], notes)

    table = Table(columns, np.arange(len(frame)), clusters=None if units is None else units.values)
    table = table if rows is None else table.take(rows)
    notes += _column_notes(table, nodes)
    timed = named_time or bool(time)
    remembering = _find_memory(table, nodes, strata) if time is None and units is None else []
    notes += _dependence_notes(table, remembering, time if timed else None, cluster)
    unordered = time is not None and not timed
    return replace(table, serial=timed or bool(remembering), timed=timed, notes=tuple(notes), unordered=unordered)


def _read_clock(frame: pd.DataFrame, time: Hashable) -> Column:
    series = option_column(frame, time, "time=")
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.cat.codes.where(series.notna()) if series.cat.ordered else series.astype(object)
    values = read_numbers(time, series, [])
    if values is None:
        dates = pd.to_datetime(series, format="ISO8601", utc=True, errors="coerce")
        unread = series[dates.isna() & series.notna()]
        if len(unread):
            raise ValueError(
                f"The time= column {time!r} must hold numbers or dates; got {unread.iloc[0]!r}. "
                "Convert it with pandas.to_datetime, giving its format."
            )
        values = read_numbers(time, dates, [])
    return Column(time, np.asarray(values))


def _usable_rows(columns: list[Column], required: list[Column], notes: list[str]) -> np.ndarray | None:
    """The complete rows or, where those are a minority, all rows that have the `required` columns. None: all."""
    holed = {column.name: column.gaps for column in (*columns, *required) if column.gaps is not None}
    if not holed:
        return None
    complete = ~np.any(list(holed.values()), axis=0)
    placed = ~np.any([np.isnan(column.values) for column in required], axis=0) if required else np.ones_like(complete)
    worst = sorted(holed, key=lambda name: (-holed[name].sum(), str(name)))
    where = listing((f"{name!r} ({holed[name].sum():,})" for name in worst), most=5)
    per_claim = complete.sum() < placed.sum() / 2
    kept = placed if per_claim else complete
    if kept.sum() < MIN_ROWS:
        raise ValueError(f"Only {kept.sum()} rows are complete; at least {MIN_ROWS} are needed. Gaps: {where}.")
    if per_claim:
        action = f"Only {complete.sum():,} of {len(kept):,} rows are complete, so each claim uses its own complete rows"
    else:
        action = f"Left out {(~kept).sum():,} of {len(kept):,} rows as incomplete"
    notes.append(f"{action}; values are missing in {where}. {_GAP_WARNING}")
    return np.flatnonzero(kept)


def _in_order(
    rows: np.ndarray, clock: Column | None, units: Column | None, labels: Sequence[Column], notes: list[str]
) -> np.ndarray:
    if clock is None or units is not None:
        return rows[np.lexsort([column.values[rows] for column in (clock, units) if column is not None])]
    times = clock.values[rows]
    repeat = pd.Series(times).groupby(times).cumcount().to_numpy()
    for label in labels if repeat.mean() >= 0.25 else ():
        # The clock restarts at each site: the label tells the series apart, however the rows are sorted.
        if pd.MultiIndex.from_arrays([label.values[rows], times]).duplicated().mean() < 0.05:
            return rows[np.lexsort([times, label.values[rows]])]
    if repeat.mean() < 0.25 or repeat.max() >= len(rows) / (repeat.max() + 1):
        return rows[np.argsort(times, kind="stable")]
    # A few series share the clock. Interleaving them would hide each one's memory.
    notes.append(
        f"Times repeat in {clock.name!r}, so the rows were read as {repeat.max() + 1} series, one after another. "
        "Name the column that tells them apart with cluster=."
    )
    return rows[np.lexsort([times, repeat])]


def _column_notes(table: Table, nodes: Sequence[Hashable]) -> list[str]:
    """Refuse identifiers, and point out constant columns and rare levels."""
    notes = []
    for column in (table.columns[name] for name in nodes):
        if column.levels is None:
            continue
        counts = np.bincount(column.values[~np.isnan(column.values)].astype(int))
        if len(counts) > min(MAX_LEVELS, max(counts.sum() / 2, 4)):
            raise ValueError(
                f"Column {column.name!r} has {len(counts):,} different labels in {counts.sum():,} rows; the limit "
                f"is {MAX_LEVELS:,}, and one for every two rows. If it identifies units, leave it out of the graph "
                "and pass it as cluster=. If it holds numbers or dates, convert it."
            )
        if rare := int((counts < _RARE_LEVEL_ROWS).sum()):
            notes.append(
                f"Column {column.name!r} has {counted(rare, 'level')} with under {_RARE_LEVEL_ROWS} rows; "
                "little can be learnt about those."
            )
    if constant := sorted(repr(name) for name in nodes if table.columns[name].constant):
        notes.append(f"Constant in these rows, so no claim about them can be tested: {listing(constant, most=20)}.")
    return notes


def _find_memory(table: Table, nodes: Sequence[Hashable], strata: Sequence[Hashable]) -> list[Hashable]:
    groups = None
    if strata:
        labels = np.column_stack([table.columns[name].values for name in strata])
        groups = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    return serial_columns([table.columns[name] for name in nodes], groups)


def _dependence_notes(
    table: Table, remembering: list[Hashable], time: Hashable | None, cluster: Hashable | None
) -> list[str]:
    notes = []
    if remembering:
        notes.append(
            f"Neighbouring rows resemble each other in {listing(sorted(map(repr, remembering)), most=4)}, so the "
            "tests allow for serial dependence in row order. Pass time=False if the rows are independent."
        )
    elif time is not None:
        order = "row order" if isinstance(time, (bool, np.bool_)) else f"the order of {time!r}"
        notes.append(f"The tests allow for serial dependence in {order}.")
    if table.clusters is not None:
        notes.append(
            f"Rows are compared within the {counted(int(table.clusters[-1]) + 1, 'cluster')} of {cluster!r}, "
            "so a common cause that is constant within each cluster is allowed for, and goes unseen."
        )
    return notes
