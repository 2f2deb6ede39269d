"""Send each claim to the rows and columns on which it can be tested."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np

from disproof.independence.base import Haste, IndependenceTest
from disproof.independence.clusters import across_found_groups, cluster_means, level_of, with_cluster_evidence
from disproof.independence.outcomes import Statement, blank_records
from disproof.independence.series import answer_in_time, in_time
from disproof.obstacles import Obstacle
from disproof.regression import Given, Workspace
from disproof.table import MIN_ROWS, Column, Table

_SUSPICIOUS = 0.01
_UNREMARKABLE = 0.5
_CODES_MATTER = 0.001
# Selection makes a correlation of up to about this many times that between one side and being selected.
_LARGEST_PULL = 3.0


def answer(test: IndependenceTest, space: Workspace, claims: Sequence[Statement], haste: Haste) -> np.ndarray:
    """One record for each claim, whatever gaps, constants and cluster-level columns the table has."""
    records = _answer(test, space, claims, haste)
    for name in () if haste & Haste.FIRST_LOOK else space.keep("coded columns", lambda: _coded_columns(space.table)):
        _doubt_codes(test, space, claims, records, name)
    return records


def _coded_columns(table: Table) -> list[Hashable]:
    return [name for name, column in table.columns.items() if column.coded is not None and column.coded.any()]


def _doubt_codes(
    test: IndependenceTest, space: Workspace, claims: Sequence[Statement], records: np.ndarray, name: Hashable
) -> None:
    """A claim does not pass if the rows where `name` held a code would break it, were that code a real value.

    Nor does it fail: gaps that follow the claim's other side would give the same table.
    """
    passing = np.flatnonzero((records["p_value"] > _SUSPICIOUS) & (records["obstacle"] == Obstacle.NONE))
    if asked := [index for index in passing.tolist() if name in claims[index][:2]]:
        column = space.table.columns[name]
        assert column.coded is not None
        flag = Column(name, np.where(column.coded, 1.0, 0 * column.values))
        flagged = Workspace(space.table.with_columns(flag), space.seed)
        found = _answer(test, flagged, [claims[index] for index in asked], Haste.FIRST_LOOK)
        records["obstacle"][np.array(asked)[found["p_value"] < _CODES_MATTER]] = Obstacle.CODES


def _answer(test: IndependenceTest, space: Workspace, claims: Sequence[Statement], haste: Haste) -> np.ndarray:
    if in_time(test, space):
        return _answer_in_time(test, space, claims, haste)
    if not haste & Haste.SCREEN:
        return _route(test, space, claims, haste)
    records = blank_records(len(claims), space.n_rows)
    test.screen(space, claims, records)
    unsettled = np.flatnonzero(np.isnan(records["p_value"]))
    if len(unsettled) == len(claims):
        return _route(test, space, claims, haste)
    if len(unsettled):
        records[unsettled] = _route(test, space, [claims[index] for index in unsettled.tolist()], haste)
    return records


def _answer_in_time(test: IndependenceTest, space: Workspace, claims: Sequence[Statement], haste: Haste) -> np.ndarray:
    """Histories say nothing of the offsets between series that were found, so those are tested beside them."""
    records = answer_in_time(test, space, claims, haste, _route)
    for index, (x, y, given) in enumerate(claims if space.table.design.unconfirmed else ()):
        rows = (
            space if space.table.usable(space.table.columns, corrected=False) is None else space_for(space, x, y, given)
        )
        claim = x, y, tuple(name for name in given if not rows.table.columns[name].constant)
        if records["p_value"][index] >= 0 and rows.n_rows >= MIN_ROWS and _level(rows, claim) is None:
            across_found_groups(rows, [claim], records[index : index + 1], partial(_route, test, haste=haste))
    return records


def space_for(space: Workspace, x: Hashable, y: Hashable, given: Given) -> Workspace:
    """The rows on which a claim is answered: its complete ones, with their weights, or else the clusters' means."""
    claim = x, y, given
    space = Workspace(space.table.complete((x, y, *given), corrected=_needs_weights(space.table, claim)), space.seed)
    level = _level(space, claim)
    return space if level is None else cluster_means(space, claim, level)


def _route(test: IndependenceTest, space: Workspace, claims: Sequence[Statement], haste: Haste) -> np.ndarray:
    holed, constant = space.keep("special columns", lambda: _special_columns(space.table))
    if holed:
        return _on_complete_rows(test, space, claims, haste, holed)
    if not (constant or space.table.design.groupings):
        return test.answer(space, claims, haste)

    records = blank_records(len(claims), space.n_rows, Obstacle.CONSTANT)
    by_row: dict[int, Statement] = {}
    for index, (x, y, given) in enumerate(claims):
        if x in constant or y in constant:
            continue
        claim = x, y, given if constant.isdisjoint(given) else tuple(name for name in given if name not in constant)
        if (level := _level(space, claim)) is None:
            by_row[index] = claim
        elif (count := space.table.design.groupings[level].max() + 1) < MIN_ROWS:
            records[index] = blank_records(1, count, Obstacle.FEW_CLUSTERS)[0]
        else:
            records[index] = _route(test, cluster_means(space, claim, level), [claim], haste)[0]
    if asked := list(by_row.values()):
        found = test.answer(space, asked, haste)
        if space.table.design.groupings:
            found = with_cluster_evidence(space, asked, found, partial(test.answer, haste=haste))
        records[list(by_row)] = found
    return records


def _special_columns(table: Table) -> tuple[set[Hashable], set[Hashable]]:
    """The columns with gaps, and the constant ones."""
    columns = table.columns.values()
    return {column.name for column in columns if column.gaps is not None}, {c.name for c in columns if c.constant}


def _level(space: Workspace, claim: Statement) -> int | None:
    """The grouping whose clusters must be compared, because x or y is constant within them."""
    table = space.table
    if not table.design.groupings:
        return None
    levels = [space.keep(("level", name), partial(level_of, table, table.columns[name])) for name in claim[:2]]
    known = [level for level in levels if level is not None and table.design.groupings[level].max() + 1 < table.n_rows]
    return min(known, key=lambda level: table.design.groupings[level].max(), default=None)


def _needs_weights(table: Table, claim: Statement) -> bool:
    """Leaving rows out is harmless while each column's gaps follow only the conditioning columns and one side."""
    x, y, given = claim
    beyond = (set(table.gaps.drivers(name)).difference(given) for name in (x, y, *given))
    return any(not (drivers <= {x} or drivers <= {y}) for drivers in beyond)


def _on_complete_rows(
    test: IndependenceTest, space: Workspace, claims: Sequence[Statement], haste: Haste, holed: set[Hashable]
) -> np.ndarray:
    """Claims that involve the same columns with gaps share their rows, and the weights that those need."""

    def ask(members: Sequence[int], corrected: bool) -> np.ndarray:
        asked = [claims[index] for index in members]
        names = dict.fromkeys(name for x, y, given in asked for name in (x, y, *given))
        if holed.isdisjoint(names):
            whole = (name for name in space.table.columns if name not in holed)
            rows = space.keep("columns without gaps", lambda: Workspace(space.table.complete(whole), space.seed))
        else:
            rows = Workspace(space.table.complete(names, corrected=corrected), space.seed)
        if rows.n_rows < MIN_ROWS:
            return blank_records(len(members), rows.n_rows, Obstacle.FEW_ROWS)
        return _route(test, rows, asked, haste)

    groups: dict[tuple[frozenset[Hashable], bool], list[int]] = defaultdict(list)
    for index, (x, y, given) in enumerate(claims):
        groups[frozenset(holed.intersection((x, y, *given))), _needs_weights(space.table, (x, y, given))].append(index)
    records = blank_records(len(claims), 0)
    for (names, weighted), members in groups.items():
        records[members] = found = ask(members, weighted)
        failing = np.array(members)[found["p_value"] < 5 * _SUSPICIOUS] if weighted else np.zeros(0, int)
        if not len(failing):
            continue
        if not space.table.gaps.correction(names).sound:
            doubted = [index for index in failing if not _beyond_selection(test, space, claims[index], records[index])]
            records["p_value"][doubted], records["obstacle"][doubted] = _UNREMARKABLE, Obstacle.GAPS
        elif any(map(space.table.gaps.may_mask_itself, names)):
            # If a value hides itself, the weights are what makes the dependence. So the plain rows must show it too.
            plain = ask(failing.tolist(), False)["p_value"]
            unsure = failing[(plain > _SUSPICIOUS) & (records["p_value"][failing] < _SUSPICIOUS)]
            records["p_value"][failing] = np.fmax(records["p_value"][failing], plain)
            records["obstacle"][unsure] = Obstacle.GAPS
    return records


def _beyond_selection(test: IndependenceTest, space: Workspace, claim: Statement, record: np.void) -> bool:
    """Whether a dependence is too large for the gaps to have made, since they hardly depend on one of its sides."""
    table, (x, y, given) = space.table, claim
    whole = [name for name in (x, y) if table.columns[name].gaps is None]
    if not whole or table.usable(given, corrected=False) is not None:
        return False
    seen = Column(("seen", x, y), np.asarray(table.usable((x, y)), float))
    rows = Workspace(table.complete((whole[0], *given)).with_columns(seen), space.seed)
    pull = _route(test, rows, [(whole[0], seen.name, given)], Haste.FIRST_LOOK)[0]
    reach = _LARGEST_PULL * (abs(pull["correlation"]) + 2 * pull["error"])
    return bool(abs(record["correlation"]) - 2 * record["error"] > reach)
