"""The held-out log-likelihood that a graph gives up by leaving arrows out.

By the chain rule, a graph's log-likelihood falls short of the saturated one by the sum, over its nodes, of the
information that earlier nodes hold about the node beyond what shields it. Unlike each node's own likelihood, that
shortfall is near zero for every member of a true class, whichever way its arrows point.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np

from disproof.checks.evidence.own_fits import workspace_with
from disproof.graphs import Claim
from disproof.obstacles import Obstacle
from disproof.regression import (
    COARSE_CONTRASTS,
    DETERMINED,
    Given,
    Projection,
    Workspace,
    design_matrix,
    flexible_fit,
    fold_rows,
)
from disproof.study import Study
from disproof.table import principal_axes

# A column is tried if its claim fails at this level, divided by the number of pairs.
_SCREEN = 0.2
_MOST_ADDED = 8
_FOLDS = 5
_RIDGE = 0.1  # in rows


class Loss(NamedTuple):
    """Each row's part of the shortfall, in nats; the total in units of independent rows; and the pairs behind it."""

    by_row: np.ndarray
    total: float
    pairs: tuple[tuple[Hashable, Hashable], ...]


def held_out_loss(study: Study, claims: Sequence[Claim]) -> Loss:
    """Add to each node's fit the column that its local claims most wrongly leave out, until none is left."""
    groups: dict[tuple[Hashable, Given], list[Hashable]] = defaultdict(list)
    for claim in claims:
        groups[claim.y, claim.given].append(claim.x)
    level = _SCREEN / max(comb(len(study.graph.observed), 2), 1)
    by_row, found = np.zeros(study.table.n_rows), []
    for (y, given), others in groups.items():
        for _ in range(_MOST_ADDED):
            outcomes = study.engine.run([(x, y, given) for x in others])
            p_values = outcomes.p_beyond(study.options.tolerance)
            failed = np.flatnonzero((p_values < level) & (outcomes.obstacle == Obstacle.NONE)).tolist()
            if not failed:
                break
            worst = min(failed, key=lambda at: (p_values[at], -outcomes.effect_size[at]))
            x, others = others[worst], [others[at] for at in failed if at != worst]
            gain = _information(study, x, y, given)
            if (total := float(np.average(gain, weights=study.table.weights)) * len(gain)) > 0:
                by_row += gain
                found.append((total / max(float(outcomes.records["inflation"][worst]), 1), (x, y)))
            given = (*given, x)
    found.sort(key=lambda one: -one[0])
    return Loss(by_row, sum(total for total, _ in found), tuple(pair for _, pair in found))


def _information(study: Study, x: Hashable, y: Hashable, given: Given) -> np.ndarray:
    """Each row's gain from predicting either of the pair by the other, whichever gains more."""
    space, table = workspace_with(study, (x, y, *given)), study.table
    given = tuple(sorted(given, key=str))
    gains = (space.keep(("gain", a, b, given), partial(_gain, space, a, b, given)) for a, b in ((x, y), (y, x)))
    gain = max(gains, key=lambda own: np.average(own, weights=space.table.weights))
    by_row = np.zeros(table.n_rows)
    by_row[np.isin(table.positions, space.table.positions)] = gain
    return by_row


def _gain(space: Workspace, extra: Hashable, target: Hashable, given: Given) -> np.ndarray:
    """The held-out gain in Gaussian log-likelihood, for what `given` leaves of the target and for its size."""
    gain = np.zeros(space.n_rows)
    for shard, rows in enumerate(space.shards):
        fit = flexible_fit(space, given, shard, (extra, target))
        root = np.ones(fit.n_rows) if fit.weights is None else np.sqrt(fit.weights)
        line = space.column_block(extra, shard, "whole")
        curve = np.vstack([line, space.column_block(extra, shard, "rank_basis")])
        whole = design_matrix(space, (*given, extra), (target,), shard)
        best = partial(_best, space, shard, fit, root)
        spans = [_orthonormal(fit.residuals(block) * root) for block in (line, curve, whole)]
        values = space.column_block(target, shard, "whole")[:COARSE_CONTRASTS]
        if space.features(target).discrete:
            gain[rows] = sum(best(spans, own)[0] for own in values)
            continue
        # Heavy tails swamp a normal likelihood, so the ranks get their turn.
        scales = values[0], space.column_block(target, shard, "rank_basis")[0]
        location, errors = max((best(spans, own) for own in scales), key=lambda found: found[0] @ root**2)
        gain[rows] = location + best(spans[:2], np.abs(errors))[0]
    return gain


def _orthonormal(block: np.ndarray) -> np.ndarray:
    return np.asarray(principal_axes(block @ block.T, 100 * DETERMINED * block.shape[1]) @ block)


def _best(
    space: Workspace, shard: int, fit: Projection, root: np.ndarray, spans: list[np.ndarray], values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows' gains and errors under the span that predicts best, if any helps. Spans are scaled by `root`."""
    values = fit.residuals(values[None])[0] * root
    errors = min([values, *(_held_out_errors(space, shard, span, values) for span in spans)], key=lambda own: own @ own)
    before, after = (own @ own / (root @ root) + DETERMINED for own in (values, errors))
    return 0.5 * (np.log(before / after) + (values**2 / before - errors**2 / after) / root**2), errors / root


def _held_out_errors(space: Workspace, shard: int, span: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Independent rows are left out one at a time, exactly; others by whole clusters or stretches."""
    if not space.table.dependent:
        return np.asarray((values - span @ values @ span) / np.maximum(1 - np.sum(span**2, axis=0), 0.1))
    errors = values.copy()
    for train, test in fold_rows(space, shard, _FOLDS):
        seen = span[:, train]
        gram = seen @ seen.T + _RIDGE / len(values) * np.eye(len(span))
        errors[test] -= np.linalg.solve(gram, seen @ values[train]) @ span[:, test]
    return errors
