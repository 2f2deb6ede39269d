"""The test of a Verma constraint, by the g-formula on the shared basis.

For each node c that is held, the latest first, y is regressed on c and its history h, and m(c, h) is replaced
by its mean over fixed values of c. What remains must be uncorrelated with functions of x. Every step is linear in
y, so the influence of each fit is exact: its residual times its Riesz representer in the basis (Newey 1994).
No density is estimated, and poor overlap shows as a large variance.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from disproof.checks.constraints.answers import LEAST_SPARE_ROWS, Answer, Doubt, Untested, residuals
from disproof.checks.evidence.algebra import inner
from disproof.graphs import Verma
from disproof.independence import cauchy
from disproof.regression import DETERMINED, Given, Workspace, all_products, design_matrix, partial_out
from disproof.table import principal_axes
from disproof.variance import Moments

_REFERENCES = 5
_MOST_CONTRASTS = 4
_LINE_WEIGHT = 0.75
_RANK_TOLERANCE = 1e-10
_NEW = 1e-4  # the share of a function's variance that must lie outside the lean basis
_NEEDED = 0.02
_MOST_LEVERAGE = 0.9


class _Stage(NamedTuple):
    """One fit. `basis` is orthonormal, and `shift` is how it changes when the node is held.

    `unseen` is the part of that change about which the rows say nothing.
    """

    basis: np.ndarray
    shift: np.ndarray
    unseen: np.ndarray
    noise: np.ndarray


def answer_verma(space: Workspace, verma: Verma) -> Answer:
    table = space.table
    held_noise = [residuals(space, [node], history) for node, history in zip(verma.held, verma.histories)]
    y, y_stages = _with_nodes_held(space, verma, verma.y)
    x, x_stages = _with_nodes_held(space, verma, verma.x) if verma.downstream else (_whole(space, verma.x), [])
    features = space.features(verma.x)
    candidates = [x, features.rank_basis(slice(None))] if features.ordered and not verma.downstream else [x]
    y = partial_out(space, y, verma.given, targets=(verma.x, verma.y))[0]
    leverage = np.mean(y_stages[-1].basis ** 2, axis=0) * len(y_stages[-1].basis) / table.n_rows

    found = []
    for block in candidates:
        block = partial_out(space, block, verma.given, targets=(verma.x, verma.y))[0]
        if min(np.mean(block**2), np.mean(y**2)) <= DETERMINED:
            raise Untested("determined")
        terms = all_products(block, y)
        influence = terms + _influence(space, y_stages, block).reshape(terms.shape)
        if x_stages:
            influence += _influence(space, x_stages, y).swapaxes(0, 1).reshape(terms.shape)
        found.append(Moments.of(table, terms, influence / np.sqrt(1 - leverage.clip(0, _MOST_LEVERAGE))).wald())
    found = [found[0], *(evidence for evidence in found[1:] if evidence.p_value >= 0)]
    p_values = np.array([evidence.p_value for evidence in found])
    weights = np.array([_LINE_WEIGHT, 1 - _LINE_WEIGHT] if len(found) > 1 else [1.0])
    doubts = []
    if x_stages:
        together = all_products(x_stages[0].noise, y_stages[0].noise)
        together = partial_out(space, together, verma.histories[0])[0]
        doubts.append(
            Doubt("interaction", Moments.of(table, all_products(held_noise[0], together)).largest()[1], np.inf)
        )
    return Answer(found[int(np.argmin(p_values / weights))], float(cauchy(p_values, weights)), tuple(doubts))


def _whole(space: Workspace, name: Hashable) -> np.ndarray:
    return space.features(name).whole(slice(None))[:_MOST_CONTRASTS]


def _with_nodes_held(space: Workspace, verma: Verma, name: Hashable) -> tuple[np.ndarray, list[_Stage]]:
    """The column as it would be with the nodes held, and the fits behind that, the earliest first."""
    table, block, stages = space.table, _whole(space, name), []
    for node, history in zip(verma.held[::-1], verma.histories[::-1]):
        # Two columns that both follow the node are independent only at one value of it.
        references = _references(space, node, 1 if verma.downstream else _REFERENCES)
        centred = partial_out(space, block, ())[0]
        stage = _fit(space, partial(_lean_design, space, history, node, name), references, centred)
        whole = _fit(space, partial(_whole_design, space, history, node, name), references, centred)
        if space.features(node).discrete or _adds(space, stage, whole):
            stage = whole
        if table.n_rows - len(stage.basis) < LEAST_SPARE_ROWS:
            raise Untested("few_rows")
        stages.append(stage)
        block = block + inner(table, centred, stage.basis) @ stage.shift
    return block, stages[::-1]


def _whole_design(space: Workspace, history: Given, node: Hashable, name: Hashable, row: int | None) -> np.ndarray:
    """The grown basis, with the node as it is or held at its value in one `row`."""
    at = None if row is None else {node: np.full(space.n_rows, row)}
    return design_matrix(space, (*history, node), (name,), at=at)


def _lean_design(space: Workspace, history: Given, node: Hashable, name: Hashable, row: int | None) -> np.ndarray:
    """With only straight products of the node and its history: curved ones run away where the two never meet."""
    rows = np.arange(space.n_rows) if row is None else np.full(space.n_rows, row)
    lines = [all_products(_whole(space, node)[:, rows], _whole(space, other)) for other in history]
    return np.vstack([design_matrix(space, history, (name,)), design_matrix(space, (node,))[:, rows], *lines])


def _fit(
    space: Workspace, design_at: Callable[[int | None], np.ndarray], references: list[tuple[int, float]], y: np.ndarray
) -> _Stage:
    design = design_at(None)
    shift = sum(share * design_at(row) for row, share in references) - design
    design = partial_out(space, design, ())[0]
    values, vectors = np.linalg.eigh(inner(space.table, design, design))
    kept = values > _RANK_TOLERANCE * values[-1]
    scaling = (vectors[:, kept] / np.sqrt(values[kept])).T
    basis = scaling @ design
    return _Stage(basis, scaling @ shift, vectors[:, ~kept].T @ shift, y - inner(space.table, y, basis) @ basis)


def _adds(space: Workspace, lean: _Stage, whole: _Stage) -> bool:
    """Whether the whole basis predicts what the lean one leaves."""
    new = whole.basis - inner(space.table, whole.basis, lean.basis) @ lean.basis
    new = principal_axes(inner(space.table, new, new), _NEW) @ new
    if not len(new):
        return False
    moments = Moments.of(space.table, all_products(new, lean.noise))
    # A common variance for all directions, since they may outnumber the clusters.
    ratio = moments.totals @ moments.totals / (np.trace(moments.covariance) + 1e-300)
    return bool(special.chdtrc(len(moments.totals), ratio * len(moments.totals)) < _NEEDED)


def _references(space: Workspace, node: Hashable, count: int) -> list[tuple[int, float]]:
    """Rows whose values the node is held at, with their shares: its commonest levels, or evenly spaced quantiles."""
    features = space.features(node)
    if features.discrete:
        levels = np.argsort(-features.counts, kind="stable")[:count]
        shares = features.counts[levels] / features.counts[levels].sum()
        return [(int(np.argmax(features.codes == level)), share) for level, share in zip(levels, shares)]
    places = ((np.arange(count) + 0.5) / count * space.n_rows).astype(int)
    return [(row, 1 / count) for row in np.argsort(features.codes)[places]]


def _influence(space: Workspace, stages: list[_Stage], partner: np.ndarray) -> np.ndarray:
    """What the fits add to each row's influence on the products of `partner` with the held column."""
    total = np.zeros((len(partner), *stages[0].noise.shape))
    for stage in stages:
        # Unknown slopes of about one standard deviation must not move the sums by a standard error.
        if space.n_rows * np.sum(inner(space.table, partner, stage.unseen) ** 2) > np.mean(partner**2, axis=1).sum():
            raise Untested("no_overlap")
        representer = inner(space.table, partner, stage.shift) @ stage.basis
        total += representer[:, None] * stage.noise
        partner = partner + representer
    return total
