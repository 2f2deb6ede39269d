"""From the caller's data and options to a checked `Table`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from disproof.notes import Note
from disproof.table.columns import MAX_LEVELS, Column, read_column
from disproof.table.declared import read_clock, read_groupings, read_weights
from disproof.table.design import Design, Rows
from disproof.table.finding import Outside, designed
from disproof.table.frames import as_frame, find_columns, option_column
from disproof.table.lag_names import lag_of, window_notes
from disproof.table.not_rows import refuse_labelled_totals, refuse_matrix, refuse_totals
from disproof.table.repeats import originals
from disproof.table.table import Table
from disproof.wording import listing

MIN_ROWS = 8
_RARE_LEVEL_ROWS = 5
_MOST_AUXILIARY = 30
_NOTES = {
    "gaps": "Values are missing in {where}, so each claim and effect uses the rows that are complete for it.",
    "unplaced": "Left out {count:count row} with no value, or a weight of 0, in {columns:quoted}.",
    "repeats": "Left out {count:count row} that only repeat others, as a join, a double append or resampling does.",
    "stacked_series": "Times repeat in {column!r}, so the rows were read as {count} series, one after another. "
    "Name the column that tells them apart with cluster=.",
    "rare_levels": "Column {column!r} has {count:count level} with under {rows} rows; little can be learnt about "
    "those.",
    "constant": "Constant in these rows, so no claim about them can be tested: {columns:quoted 20}.",
    "serial_found": "Neighbouring rows resemble each other in {columns:quoted 4}, so the tests allow for serial "
    "dependence in {order}. Pass time=False if the rows are independent.",
    "neighbours_found": "Neighbouring rows resemble each other in {columns:quoted 4}, as in a table stored by area or "
    "by class. They were read as batches of unknown length: standard errors allow for that, and no delays are tested.",
    "serial_declared": "The tests allow for serial dependence in {order}.",
    "within_clusters": "Rows are compared within the {count:count cluster} of {columns:quoted}, so a common cause "
    "that is constant within each cluster is allowed for, and goes unseen.",
    "groups_found": "The rows move together in {groups}. Claims were tested both within and between those groups.",
    "sorted_outside": "The rows are sorted by {columns:quoted}, and were taken as independent. If that is a common "
    "cause, draw it; if it names units, pass it as cluster=.",
    "sorted_by_measurement": "The rows are sorted by {columns:quoted}, and were taken as independent. If that is a "
    "common cause, draw it.",
}


def _note(code: str, **fields: Any) -> Note:
    return Note(code, _NOTES[code], **fields)


def read_table(
    data: Any,
    nodes: Sequence[Hashable],
    *,
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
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
        None reads the design from the data, True assumes a series in row order, False independent rows.
    cluster : column name, list of names, or None
        Rows that share a value may be dependent in any way.
    weights : column name or None
    categorical : sequence of names
        Nodes to read as labels, whatever their type.
    strata : sequence of names
        Further label columns to read, such as a regime or a site. Steps between strata are not serial dependence.
    """
    frame = as_frame(data, nodes)
    positions, notes = find_columns(frame, nodes)
    notes += window_notes(frame)
    refuse_matrix(frame)
    series = [column for _, column in frame.items()] if len(positions) * 4 > frame.shape[1] else None
    refuse_labelled_totals(frame, series)
    columns = {
        name: read_column(
            name, series[at] if series else frame.iloc[:, at], notes, labels=name in categorical, setpoints=bool(strata)
        )
        for name, at in zip(nodes, positions)
    }
    for name in strata:
        columns[name] = read_column(name, option_column(frame, name, "label"), notes, labels=True)
    if len(frame) < MIN_ROWS:
        raise ValueError(f"The data have {len(frame)} rows; at least {MIN_ROWS} rows are needed.")
    refuse_totals(columns.values())
    for column in columns.values():
        if column.gaps is not None and column.gaps.all():
            raise ValueError(f"Column {column.name!r} has no values: every row is missing.")

    named_time = not (time is None or isinstance(time, (bool, np.bool_)))
    clock = [read_clock(time, option_column(frame, time, "time="))] if named_time else []
    groupings = read_groupings(frame, cluster, notes)
    weighting = [] if weights is None else [read_weights(frame, weights)]
    labels = [columns[name] for name in strata]
    described = [*clock, *groupings, *weighting, *labels]
    rows = _placed_rows(described, len(frame), notes)
    table = Table(columns, np.arange(len(frame)), weights=weighting[0].values if weighting else None)
    table = table.take(rows) if weighting or len(rows) < len(frame) else table
    timed = named_time or bool(time)
    design = Design(
        kind=("panel" if timed else "clusters") if groupings else "series" if timed else "independent",
        columns=tuple(column.name for column in (*groupings, *clock)),
        declared=time is not None or bool(groupings),
        serial=timed,
        timed=timed,
        unordered=time is not None and not timed,
        clock=clock[0].values[rows] if clock else None,
    )
    table = _once_each(replace(table, design=design), [column.take(rows) for column in described], notes)
    repeats = len(rows) - table.n_rows
    outside = Outside(frame, set(positions), {column.name for column in described}, table.positions)
    if any(column.gaps is not None for column in table.columns.values()):
        table = replace(table, auxiliary=tuple(outside.measurements[:_MOST_AUXILIARY]))
    codes = [column.values[table.positions].astype(int) for column in groupings]
    places = np.zeros(len(frame), np.intp)
    places[table.positions] = np.arange(table.n_rows)
    table, moving, guessed = designed(table, nodes, strata, codes, outside)
    if not design.declared:
        table = replace(table, few_groups=outside.few_groups(places[table.positions]))
    notes += [_note("stacked_series", column=time, count=guessed)] if guessed else []
    design = table.design
    notes += [*_column_notes(table, nodes), *_design_notes(design, moving, nodes, groupings, outside)]
    n_groups = int(design.groupings[-1].max()) + 1 if design.groupings else 0
    reading = Rows(design.kind, design.columns, table.n_rows, len(frame), repeats, n_groups, design.declared, weights)
    return replace(table, notes=tuple(notes), reading=reading)


def _once_each(table: Table, described: Sequence[Column], notes: list[Note]) -> Table:
    """The table without the copies among its rows. A log may hold its values, so there a run of equal rows stays."""
    kept = originals(list(table.columns.values()), described)
    if kept is None:
        return table
    if table.timed and table.clock is None:
        kept[1:] |= np.all([column.values[1:] == column.values[:-1] for column in table.columns.values()], axis=0)
    if kept.all():
        return table
    notes.append(_note("repeats", count=int((~kept).sum())))
    return table.take(kept)


def _placed_rows(required: Sequence[Column], n_rows: int, notes: list[Note]) -> np.ndarray:
    """The rows that have a time, a cluster, a weight and a stratum, as far as those are asked for."""
    holed = {column.name: column.gaps for column in required if column.gaps is not None}
    if not holed:
        return np.arange(n_rows)
    rows = np.flatnonzero(~np.any(list(holed.values()), axis=0))
    if len(rows) < MIN_ROWS:
        raise ValueError(
            f"Only {len(rows)} rows have a usable value in {listing(map(repr, holed))}; at least {MIN_ROWS} are needed."
        )
    notes.append(_note("unplaced", count=n_rows - len(rows), columns=tuple(holed)))
    return rows


def _column_notes(table: Table, nodes: Sequence[Hashable]) -> list[Note]:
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
            notes.append(_note("rare_levels", column=column.name, count=rare, rows=_RARE_LEVEL_ROWS))
    if constant := sorted((name for name in nodes if table.columns[name].constant), key=repr):
        notes.append(_note("constant", columns=tuple(constant)))
    holed = {name: int(gaps.sum()) for name in nodes if (gaps := table.columns[name].gaps) is not None}
    if worst := sorted(holed, key=lambda name: (-holed[name], str(name))):
        where = listing((f"{name!r} ({holed[name]:,})" for name in worst), most=5)
        notes.append(_note("gaps", where=where, columns=tuple(worst), counts=tuple(holed[name] for name in worst)))
    return notes


def _design_notes(
    design: Design, moving: Sequence[Hashable], nodes: Sequence[Hashable], groupings: Sequence[Column], outside: Outside
) -> list[Note]:
    notes = []
    clock = design.columns[-1:] if design.clock is not None and (design.timed or not design.groupings) else ()
    order = f"the order of {clock[0]!r}" if clock else "row order"
    windows = any(lag_of(name)[1] for name in nodes)  # which overlap, so nobody should call them independent
    if design.timed or (design.serial and windows):
        notes.append(_note("serial_declared", order=order))
    elif design.serial:
        code = "serial_found" if design.in_time else "neighbours_found"
        notes.append(_note(code, columns=tuple(sorted(moving or nodes, key=repr)), order=order))
    if design.found:
        names = design.columns[: len(design.columns) - design.timed]
        count = int(design.groupings[-1].max()) + 1
        unnamed = f"{count:,} groups that take turns" if design.period else f"{count:,} stretches"
        groups = f"the groups of {listing(map(repr, names))}" if names else unnamed
        notes.append(_note("groups_found", groups=groups, columns=names, count=count))
    elif design.clusters is not None:
        names = tuple(column.name for column in groupings)
        notes.append(_note("within_clusters", count=design.n_clusters, columns=names))
        if design.dates_found:
            count, column = int(design.groupings[0].max()) + 1, design.columns[-1]
            notes.append(_note("groups_found", groups=f"the groups of {column!r}", columns=(column,), count=count))
    elif design.kind == "sorted" and design.columns[0] not in nodes:
        notes += _sort_notes(design.columns[0], outside)
    return notes


def _sort_notes(key: Hashable, outside: Outside) -> list[Note]:
    """A key that never repeats names no units, and one that numbers the rows is no cause either."""
    if any(labels.name == key for labels in outside.labels):
        return [_note("sorted_outside", columns=(key,))]
    measured = any(column.name == key and (column.values % 1).any() for column in outside.numbers)
    return [_note("sorted_by_measurement", columns=(key,))] * measured
