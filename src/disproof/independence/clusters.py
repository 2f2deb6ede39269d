"""What clusters add to a claim: columns measured once in each, common causes among their offsets, and few of them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd
from scipy import special

from disproof.independence.combining import cauchy
from disproof.independence.outcomes import Statement
from disproof.obstacles import Obstacle
from disproof.regression import Workspace, partial_out
from disproof.table import Column, Design, Table, by_group, nested, normalised, without_means
from disproof.variance import Clustered, dependence_of, outermost

Ask = Callable[[Workspace, Sequence[Statement]], np.ndarray]

_WITHIN_AND_BETWEEN = np.array([0.8, 0.2])
_WORTH_CONFIRMING = 0.1
# A found label with up to this many levels may be an effect of the columns, such as a grade or a segment.
_MOST_TRAIT_LEVELS = 50
_RANKED_FROM = 20  # groups
_MOST_INDICATORS = 3
_FEW_DOF = 29
_UNEVEN = 3.0  # times the row-wise variance
_PLAIN_SIZE = 0.3


def level_of(table: Table, column: Column) -> int | None:
    """The coarsest of the table's groupings within which the column is constant, if any."""
    groupings = table.design.groupings
    levels = [level for level, codes in enumerate(groupings) if nested(codes, column.values)]
    return min(levels, key=lambda level: groupings[level].max(), default=None)


def pooled(space: Workspace) -> Workspace:
    """The same rows, taken as independent."""
    return space.keep("pooled", lambda: Workspace(space.table.redesigned(clusters=None, serial=False), space.seed))


def cluster_means(space: Workspace, claim: Statement, level: int) -> Workspace:
    """One row for each cluster of a grouping. Columns that vary within clusters are represented by their means.

    The mean of a curve is not the curve of the mean, so x and y first lose what the varying conditioning columns
    explain row by row. A label of many levels has no mean, and is read in one row of each cluster.
    """
    table, (x, y, given) = space.table, claim
    codes = table.design.groupings[level]
    last = table.take(by_group(codes, np.arange(table.n_rows)), (x, y, *given))
    varying = [name for name in (x, y, *given) if not nested(codes, table.columns[name].values)]
    columns = []
    if all(len(table.columns[name].levels or ()) <= 2 for name in varying if name in (x, y)):
        inner = tuple(name for name in given if name in varying)
        for name in varying:
            values = table.columns[name].standardised()[None]
            if name not in given and inner:
                values = partial_out(pooled(space), values, inner, targets=(name,))[0]
            elif len(table.columns[name].levels or ()) > 2:
                values = 0 * values
            columns.append(Column(name, _means(table, codes, values)[0]))
    outer = [by_group(codes, own) for own in table.design.groupings if own is not codes and nested(codes, own)]
    outer = [own for own in outermost(outer) if own.max() + 1 >= _RANKED_FROM // 2] if outer else []
    weights = None if table.weights is None else normalised(np.bincount(codes, table.weights) / np.bincount(codes))
    means = Table(last.columns, last.positions, Design(groupings=tuple(outer)), weights)
    return Workspace(means.with_columns(*columns), space.seed)


def _means(table: Table, codes: np.ndarray, block: np.ndarray) -> np.ndarray:
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    return np.array([np.bincount(codes, row * weights) for row in block]) / np.bincount(codes, weights)


def with_cluster_evidence(space: Workspace, claims: Sequence[Statement], records: np.ndarray, ask: Ask) -> np.ndarray:
    """Answers from within clusters, amended where the clusters were only found, or are few."""
    dependence = dependence_of(space)
    if isinstance(dependence, Clustered) and dependence.dof < _FEW_DOF:
        for index in np.flatnonzero((records["inflation"] > _UNEVEN) & (records["p_value"] > 1e-6)).tolist():
            _cluster_by_cluster(space, claims[index], records[index])
    return across_found_groups(space, claims, records, ask)


def across_found_groups(space: Workspace, claims: Sequence[Statement], records: np.ndarray, ask: Ask) -> np.ndarray:
    """Removing offsets must neither hide a common cause nor, if the label is an effect, make a dependence.

    So the groups' means are tested as well, and a failure stands only if the pooled rows show it too.
    """
    design = space.table.design
    if not design.unconfirmed:
        return records
    within = records["p_value"].copy()
    between = np.array(
        [_between(space, claim, p_value) if p_value >= 0 else 1.0 for claim, p_value in zip(claims, within)]
    )
    records["p_value"] = cauchy(np.column_stack([within, between]), _WITHIN_AND_BETWEEN)
    shared = between / _WITHIN_AND_BETWEEN[1] < within / _WITHIN_AND_BETWEEN[0]
    trait = (
        design.found
        and design.kind != "panel"
        and bool(design.columns)
        and design.groupings[-1].max() < _MOST_TRAIT_LEVELS
    )
    doubted = np.flatnonzero((records["p_value"] < _WORTH_CONFIRMING) & (shared | trait)).tolist()
    if not doubted:
        return records
    for index, plain in zip(doubted, ask(pooled(space), [claims[index] for index in doubted])):
        p_value = records["p_value"][index]
        if plain["p_value"] > p_value:
            records[index] = plain
        elif shared[index] and plain["p_value"] >= 0:
            records[index] = plain
            _set_evidence(records[index], p_value)
    return records


def _set_evidence(record: np.void, p_value: float, dof: float = np.inf) -> None:
    """Give a record another p-value, and the standard error that goes with it."""
    distance = -special.stdtrit(min(dof, 1e9), np.clip(p_value, 1e-300, 0.9) / 2)
    record["p_value"], record["statistic"], record["dof"], record["directions"] = p_value, distance**2, 1, 1
    record["error"], record["error_dof"] = (
        np.arctanh(np.clip(abs(record["correlation"]), 1e-6, 1 - 1e-12)) / distance,
        dof,
    )


def _rows_of(space: Workspace, name: Hashable) -> np.ndarray:
    """A number, or indicators of a label's commonest levels."""
    column = space.table.columns[name]
    if len(column.levels or ()) <= 2:
        return column.standardised()[None]
    common = np.argsort(-np.bincount(column.values.astype(int)), kind="stable")[:_MOST_INDICATORS]
    return np.asarray(1.0 * (column.values == common[:, None]))


def _between(space: Workspace, claim: Statement, within: float) -> float:
    """The p-value for "the groups' offsets in x and y are unrelated, given those in the conditioning columns".

    A line leaves curvature in the offsets, and a curve uses up a few groups, so both must show the relation.
    """
    p_value = _offsets_related(space, claim, linear=True)
    if p_value <= 0.3 and claim[2]:
        p_value = max(p_value, _offsets_related(space, claim))
        # Growing the fit is costly, so it is kept for where the offsets would decide the claim.
        if p_value < min(within, _WORTH_CONFIRMING) and within > _WORTH_CONFIRMING**3:
            p_value = max(p_value, _offsets_related(space, claim, targets=claim[:2]))
    return p_value


def _offsets_related(
    space: Workspace, claim: Statement, *, linear: bool = False, targets: Sequence[Hashable] = ()
) -> float:
    x, y, given = claim
    left, right = _rows_of(space, x), _rows_of(space, y)
    residuals = partial_out(pooled(space), np.vstack([left, right]), given, targets=targets, linear=linear)[0]
    block = np.vstack([residuals, *(_rows_of(space, name) for name in given)])
    groupings, p_values = space.table.design.groupings, []
    for codes in space.table.design.unconfirmed:
        means, used = _means(space.table, codes, block), 1
        for outer in (by_group(codes, own) for own in groupings if own is not codes and nested(codes, own)):
            means, used = without_means(means, outer), max(used, outer.max() + 1)
        ours, theirs, held = np.split(means, [len(left), len(left) + len(right)])
        p_values.append(_correlation_p_value(ours, theirs, held, used))
    return min(1.0, len(p_values) * min(p_values))


def _correlation_p_value(left: np.ndarray, right: np.ndarray, held: np.ndarray, means: int) -> float:
    """Student's test of partial correlations, with Bartlett's allowance for groups that resemble the next.

    So many `means` have been taken out already.
    """
    count = left.shape[1]
    held = np.vstack([np.ones(count), held[: len(held) * (count - means - len(held) >= 4)]])
    both = np.vstack([left, right])
    both = both - np.linalg.lstsq(held.T, both.T, rcond=None)[0].T @ held
    if count >= _RANKED_FROM:
        both = special.ndtri((both.argsort().argsort() + 0.5) / count)
    both /= np.linalg.norm(both, axis=1, keepdims=True) + 1e-12
    lag_one = np.einsum("ij,ij->i", both[:, 1:], both[:, :-1]).clip(0)
    overlap = np.outer(lag_one[: len(left)], lag_one[len(left) :])
    dof = np.maximum(count * (1 - overlap) / (1 + overlap) - len(held) - means, 1)
    squares = np.minimum((both[: len(left)] @ both[len(left) :].T) ** 2, 1 - 1e-12)
    return float(squares.size * special.fdtrc(1, dof, dof * squares / (1 - squares)).min())


def _cluster_by_cluster(space: Workspace, claim: Statement, record: np.void) -> None:
    """Among a few clusters, one that is much louder swamps the variance, however plain the fault is in them all.

    Student's test on the clusters' own rank correlations gives each one vote (Ibragimov and Müller 2010). A large
    dependence that even this cannot settle is called untestable.
    """
    x, y, given = claim
    codes = outermost(space.table.design.groupings)[0]
    sides = [_rows_of(space, name)[:1] for name in (x, y)]
    left, right = partial_out(space, np.vstack(sides), given, targets=(x, y))[0]
    ranks = pd.DataFrame({"left": left, "right": right}).groupby(codes).rank().to_numpy().T
    left, right = without_means(ranks, codes)
    cross, ours, theirs = _means(space.table, codes, np.array([left * right, left**2, right**2]))
    voting = (ours * theirs > 0) & (np.bincount(codes) > 3)
    votes = cross[voting] / np.sqrt(ours * theirs)[voting]
    if len(votes) > 2:
        distance = abs(votes.mean()) / (votes.std(ddof=1) / np.sqrt(len(votes)) + 1e-12)
        p_value = 4 * special.stdtr(len(votes) - 1, -distance)  # two sides, and two tests
        if p_value < record["p_value"]:
            _set_evidence(record, p_value, len(votes) - 1)
    if record["p_value"] > 0.05 and abs(record["correlation"]) > _PLAIN_SIZE and space.n_rows > 30 * len(votes):
        record["p_value"], record["obstacle"] = np.nan, Obstacle.FEW_CLUSTERS
