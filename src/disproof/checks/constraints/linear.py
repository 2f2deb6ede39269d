"""Instruments and tetrads: both say that a matrix of partial covariances lacks full rank.

Some mix u of the right-hand columns (the outcome less its effects; one indicator less a multiple of the other) is
then uncorrelated with the left-hand ones. If the links are as linear as that assumes, u is also uncorrelated with
every curved function of them, and with their past. That is how a failed assumption shows.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np

from disproof.checks.constraints.answers import Answer, Doubt, Untested, residuals
from disproof.checks.evidence.algebra import centred, inner
from disproof.graphs import Agreement, Tetrad
from disproof.regression import Given, Workspace, all_products, partial_out
from disproof.table import Table, principal_axes
from disproof.variance import Moments, is_series

# A failed assumption is taken to cause at most this multiple of the misfit that it shows directly.
_UNSEEN = 3.0
# Curves show more plainly the better two indicators predict the third: there, the multiple is this over R².
_UNSEEN_BY_FIT, _LEAST_UNSEEN = 0.5, 0.7
_LAGS = (1, 4, 16, -1, -4)
_DELAY_ODDS = 20  # delays are so common on a log that weak evidence of one excuses a failure
_MOST_CURVED = 4
_ROUNDING = 1e-8


def answer_tetrad(space: Workspace, tetrad: Tetrad) -> Answer:
    names = (*tetrad.left, *tetrad.right)
    _require_numbers(space, names)
    left, right = np.split(residuals(space, names, tetrad.given), 2)
    evidence = Moments.of(space.table, all_products(left, right)).rank_deficit(2)
    doubts = []
    for ours, theirs in ((left, right), (right, left)):
        # Divide by the better explained of the two.
        order = np.argsort(-np.sum(inner(space.table, theirs, ours) ** 2, axis=1))
        explained = _two_stage(space.table, ours, theirs[order])[1].var() / theirs[order[0]].var()
        unseen = float(np.clip(_UNSEEN_BY_FIT / (explained + _ROUNDING), _LEAST_UNSEEN, _UNSEEN))
        doubts += _bends(space, tetrad.given, ours, theirs[order], "curved_loadings", unseen)
    return Answer(evidence, evidence.p_value, tuple(doubts))


def answer_agreement(space: Workspace, agreement: Agreement) -> Answer:
    table, ends = space.table, (*agreement.treatments, agreement.outcome)
    _require_numbers(space, ends)
    block = residuals(space, (*agreement.instruments, *ends), agreement.given)
    instruments, right = block[: -len(ends)], block[-len(ends) :]
    left = principal_axes(inner(table, instruments, instruments), share=_ROUNDING) @ instruments
    if len(left) < len(ends):
        raise Untested("determined")
    evidence = Moments.of(table, all_products(left, right)).rank_deficit(len(ends))

    effects = [_two_stage(table, left, right)[0]]
    estimates: tuple[float, ...] = ()
    if len(ends) == 2:
        # The others are held fixed, so that the leak of one does not reach another's ratio.
        first, reduced = _slopes(table, instruments, right)
        effects += list((reduced / np.where(first, first, 1))[:, None])
        x, y = (table.columns[name] for name in ends)
        # Two labels have no order, so an effect on or of them has no sign.
        if len(instruments) == len(agreement.instruments) and not (x.categorical or y.categorical):
            estimates = tuple(float(effect[0] * y.spread / x.spread) for effect in effects[1:])
    curved = all(space.features(name).n_levels > 2 for name in agreement.treatments)
    doubts = _bends(space, agreement.given, instruments, right, "curved_effect", _UNSEEN, curved=curved)
    return Answer(
        evidence, evidence.p_value, (*doubts, _varying_effects(table, instruments, right, effects)), estimates
    )


def _require_numbers(space: Workspace, names: Given) -> None:
    if any(space.features(name).n_levels > 2 and not space.features(name).ordered for name in names):
        raise Untested("labels")


def _slopes(table: Table, regressors: np.ndarray, block: np.ndarray) -> np.ndarray:
    gram = inner(table, regressors, regressors)
    return np.asarray(np.linalg.lstsq(gram, inner(table, regressors, block), rcond=_ROUNDING)[0].T)


def _two_stage(table: Table, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two-stage least-squares effects on the last row of `right` of the others, and their fitted values."""
    fitted = _slopes(table, left, right[:-1]) @ left
    return _slopes(table, fitted, right[-1:])[0], fitted


def _bounded(block: np.ndarray) -> np.ndarray:
    """Close to the standardised values, but with tails that cannot carry a test."""
    scaled = block / (block.std(axis=1, keepdims=True) + 1e-100)
    return np.asarray(scaled / np.sqrt(1 + scaled**2 / 9))


def _second_order(left: np.ndarray) -> list[np.ndarray]:
    scores = _bounded(left[:_MOST_CURVED])
    return [*scores**2, *(a * b for a, b in combinations(scores, 2))]


def _bends(
    space: Workspace,
    given: Given,
    left: np.ndarray,
    right: np.ndarray,
    code: str,
    unseen: float,
    *,
    curved: bool = True,
) -> list[Doubt]:
    """Whether curves in `left`, or its values at other times, predict what the linear fit leaves."""
    table = space.table
    effects, fitted = _two_stage(table, left, right)
    error, index = right[-1] - effects @ right[:-1], _bounded(fitted)
    families = {code: np.vstack([index, index**2, index**2 * index, *_second_order(left)])}
    if is_series(table):
        families["delayed"] = np.vstack([np.roll(left[:_MOST_CURVED], lag, axis=1) for lag in _LAGS])
    leftover = error - _slopes(table, left, error[None])[0] @ left
    doubts = [_local_slopes(table, left, right[:-1] - fitted, leftover, code)] if curved else []
    for name, features in families.items():
        features = partial_out(space, features, given)[0]
        features -= _slopes(table, left, features) @ left
        features = features[np.mean(features**2, axis=1) > _ROUNDING]
        if len(features):
            # The effects were estimated: this takes their error into each row's influence.
            shared = inner(table, features, right[:-1]) @ np.linalg.pinv(inner(table, fitted, fitted)) @ fitted
            distance, p_value = Moments.of(table, features * leftover, (features - shared) * leftover).largest()
            doubts.append(Doubt(name, p_value, (unseen if name == code else _UNSEEN) * distance))
            if name != code:
                doubts.append(doubts[-1]._replace(p_value=p_value / _DELAY_ODDS, ambiguous=True))
    return doubts


def _local_slopes(table: Table, left: np.ndarray, unexplained: np.ndarray, error: np.ndarray, code: str) -> Doubt:
    """Along a curve, the slope of the error on the cause's own noise changes with `left`.

    This shows a curve where `left` predicts too little for its own curves to do so. Uneven noise can do the same.
    """
    features = np.vstack([_bounded(left[:_MOST_CURVED]), *_second_order(left)])
    together = _bounded(unexplained) * _bounded(error[None])
    distance, p_value = Moments.of(table, all_products(centred(table, features), centred(table, together))).largest()
    return Doubt(code, p_value, _LEAST_UNSEEN * distance, ambiguous=True)


def _varying_effects(table: Table, left: np.ndarray, right: np.ndarray, effects: list[np.ndarray]) -> Doubt:
    """Valid instruments disagree if they move different rows, and the effect differs between those rows.

    The first makes the treatment's spread follow the instruments; the second does so for the outcome less its
    effect, whichever effect is taken. This shows far more faintly than the disagreement, so it has no bound.
    """
    features = centred(table, np.vstack([_bounded(left), *_second_order(left)]))
    features = features[np.mean(features**2, axis=1) > _ROUNDING]
    noise = right - _slopes(table, left, right) @ left

    def evenness(values: np.ndarray) -> float:
        return Moments.of(table, features * centred(table, _bounded(values[None]) ** 2)).largest()[1]

    uptake = min(map(evenness, noise[:-1]))
    response = max(evenness(noise[-1] - effect @ noise[:-1]) for effect in effects)
    return Doubt("varying_effects", max(uptake, response), np.inf)
