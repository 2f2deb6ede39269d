"""Complete what the caller declared about the rows, or else search for their design, and put them in its order."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from disproof.table.columns import Column
from disproof.table.design import intersection
from disproof.table.finding.groups import Drawn, find_groupings, in_blocks
from disproof.table.finding.outside import Labels, Outside
from disproof.table.finding.scores import scores_of, without_means
from disproof.table.finding.search import (
    FAINT,
    FEWEST_ROWS,
    MOST_COLUMNS,
    Found,
    Search,
    lag_one,
    lasting,
    serial_within_clusters,
)
from disproof.table.ordering import arrange, by_values, centres_safely, in_time
from disproof.table.table import Table

# A longer table is fitted in shards, so which rows share one must not depend on how they were sorted.
_ANY_ORDER_ROWS = 10_000


class Designed(NamedTuple):
    """A table with its whole design, the columns found autocorrelated, and how many series were guessed in it."""

    table: Table
    moving: tuple[Hashable, ...] = ()
    guessed: int = 0


def designed(
    table: Table,
    nodes: Sequence[Hashable],
    strata: Sequence[Hashable],
    groupings: Sequence[np.ndarray],
    outside: Outside,
) -> Designed:
    """`table` holds the declared design, but for its `groupings`. Steps between `strata` are findings, not drift."""
    design = table.design
    varying = sorted((table.columns[name] for name in nodes), key=lambda column: str(column.name))
    varying, labels = [column for column in varying if not column.constant], [table.columns[name] for name in strata]
    searchable = len(varying) >= (1 if strata else 2) and table.n_rows >= FEWEST_ROWS and not design.unordered
    if groupings:
        return _in_clusters(table, varying if searchable else [], labels, groupings, outside)
    found = None
    if searchable and not design.declared:
        if labels and (order := _one_stratum_at_a_time(varying, labels)) is not None:
            table, outside = table.take(order), outside.take(order)
            varying, labels = ([table.columns[column.name] for column in own] for own in (varying, labels))
        found = Search(varying, labels, outside).design()
    elif design.clock is not None:
        shared = searchable and len(np.unique(design.clock)) < table.n_rows / 2
        if not (shared and (found := Search(varying, labels, outside).units_sharing(design))):
            return _by_the_clock(table, varying, labels)
    design, rows, moving = found or Found(design)
    table = replace(table, design=design)
    if not (table.dependent or strata) and table.n_rows > _ANY_ORDER_ROWS and table.columns:
        rows = by_values(table.columns.values())
    return Designed(table if isinstance(rows, slice) else table.take(rows), moving)


def _in_clusters(
    table: Table, nodes: Sequence[Column], strata: Sequence[Column], groupings: Sequence[np.ndarray], outside: Outside
) -> Designed:
    order, design = arrange(table.design, groupings, centred=centres_safely(table.columns, groupings))
    if len(nodes) > 1 and len(groupings) == 1 and (dates := _dates(table, nodes, strata, design.groupings[0], outside)):
        columns = tuple(dict.fromkeys([*design.columns, dates.name]))
        design = replace(
            design, kind="panel", columns=columns, groupings=(dates.codes, *design.groupings), dates_found=True
        )
    table = replace(table, design=design).take(order)
    moving = () if design.timed else serial_within_clusters([table.columns[own.name] for own in nodes], table.design)
    return Designed(table.redesigned(kind="panel", serial=True) if moving else table, moving)


def _dates(
    table: Table, nodes: Sequence[Column], strata: Sequence[Column], units: np.ndarray, outside: Outside
) -> Labels | None:
    """The dates of a panel whose units alone were declared, if the units move together from date to date."""
    if len(units) < 2 * units.max():
        return None
    candidates = [Labels(name, codes) for name, codes, _ in outside.labels]
    if table.clock is not None:
        candidates.insert(0, Labels(table.design.columns[-1], np.unique(table.clock, return_inverse=True)[1]))
    # A label can be an effect of the columns, but not one that gives each unit one row at each of its levels.
    apart = [own for own in candidates if intersection(units, own.codes).max() > 0.98 * len(units)]
    if not apart:
        return None
    rest = without_means(scores_of(nodes[:MOST_COLUMNS]), units, *(column.values.astype(int) for column in strata))
    return next((labels for labels in find_groupings(rest, apart, None) if labels not in Drawn(nodes)), None)


def _by_the_clock(table: Table, nodes: Sequence[Column], strata: Sequence[Column]) -> Designed:
    """Times that repeat belong to several series, or to one whose stamps are coarser than its rows."""
    assert table.clock is not None
    order, guessed = in_time(table.clock, [column.values for column in strata])
    if guessed and nodes:
        scores, plain = scores_of(nodes[:MOST_COLUMNS]), np.argsort(table.clock, kind="stable")
        if 1 - lag_one(scores[:, plain]) < (1 - lag_one(scores[:, order])) * (1 - 3 / np.sqrt(table.n_rows)):
            return Designed(table.take(plain).redesigned(clock=None))
    return Designed(table.take(order), guessed=guessed)


def _one_stratum_at_a_time(nodes: Sequence[Column], strata: Sequence[Column]) -> np.ndarray | None:
    """The order that puts one stratum after another, if they take turns and each is a series of its own."""
    codes = intersection(*(column.values.astype(int) for column in strata))
    if in_blocks(codes):
        return None
    order, scores = np.argsort(codes, kind="stable"), without_means(scores_of(nodes[:MOST_COLUMNS]), codes)
    better = lag_one(scores[:, order]) > lag_one(scores) + FAINT / 2
    return order if better and lasting(scores[:, order], 1).any() else None
