"""Whether one way fits a location-scale model: effect = m(causes) + s(causes) * noise, with independent noise.

m and s are fitted on the shared basis (Immer et al. 2023), once freely and once stiffly: a free fit can hide some of
the wrong way's dependence, and a stiff one can miss the right way's curve. The misfit is the geometric mean of two
measures of dependence between the noise and the cause, for both fits.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import special

from disproof.checks.directions.measures import Partner, entropy, negentropy, ranks
from disproof.checks.evidence.own_fits import by_value
from disproof.regression import DETERMINED, Features, Given, Projection, Workspace, design_matrix, partial_out
from disproof.table import Column, Table

_CHANCE = 0.65  # the geometric mean where the model holds
_SEVERAL = 1.2  # what chance adds to the largest of several
_ENOUGH_ROWS = 2000  # more would only show that no model is exact
_FREE_SCALE, _STIFF_MEAN, _STIFF_SCALE = 6, 5, 2  # functions of the cause
_ROUNDS = 3
_FLOOR = 0.05  # of the typical size of the noise
_LARGEST_STEP = 6.0
_ROWS_PER_FUNCTION = 4
_EVERY = slice(None)

# What passes for a meter or a warp. Distances from normal are negentropies, in nats.
_MONOTONE, _STRAIGHT = 0.9, 0.97  # correlations
_EVEN = 0.3  # the spread of the log scale
_NORMAL, _ALIKE, _UNWARPED, _SLIGHTLY, _BENT = 0.035, 0.02, 0.15, 0.25, 1.6
_SCORES_FIT = 1.3


class Way(NamedTuple):
    """How one direction fits.

    `misfit` is about 1 where the model holds. `on_both_scales` has the free fit's smooth statistic for the effect
    as measured, and for its normal scores. `information` is what the cause tells about the effect under the model,
    in nats a row. If the fit is `mimicked`, the other direction could have made it.
    """

    misfit: float
    on_both_scales: tuple[float, float]
    information: float
    mimicked: bool
    given: Given


class _Normal(NamedTuple):
    """The name of a column's normal scores."""

    of: Hashable


class _Fit(NamedTuple):
    """`entropy` is that of the effect given its causes."""

    mean: np.ndarray
    log_scale: np.ndarray
    noise: np.ndarray
    entropy: float


def unrounded(table: Table, names: tuple[Hashable, ...], seed: int) -> Workspace:
    """With tied values spread over the step to their nearest neighbour, and each column's normal scores beside it.

    Rounding lines residuals up along the cause, which would count against whichever way has the rounded effect.
    """
    columns, rng, place = [], np.random.default_rng(seed), np.argsort(by_value(table))
    for name in names:
        values = table.columns[name].standardised()
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        steps = np.diff(distinct)
        widths = np.minimum(np.append(steps[0], steps), np.append(steps, steps[-1])) * (counts.max() > 1)
        values = values + widths[codes] * (rng.random(len(values))[place] - 0.5)
        columns += [Column(name, values), Column(_Normal(name), special.ndtri(ranks(values, table.weights)))]
    return Workspace(table.with_columns(*columns), seed)


def fit_way(space: Workspace, cause: Hashable, effect: Hashable, given: Given) -> Way | None:
    """Fit the effect on the cause and `given`. None if the rows are too few, or nothing is left of either."""
    table, scores, own = space.table, space.features(_Normal(cause)), space.features(cause).values
    # A spline in the normal scores follows a skewed cause, and the value itself keeps every line in the span.
    free = [design_matrix(space, (_Normal(cause), *given), (effect,)), own]
    stiff = [scores.smooth(_EVERY, _STIFF_MEAN), own]
    others = [space.features(name).rank_basis(_EVERY) for name in given]
    free_scale = [scores.smooth(_EVERY, _FREE_SCALE), *others]
    stiff_scale = [scores.rank_basis(_EVERY)[:_STIFF_SCALE], *others]
    if given:
        # What the other parents leave of the cause is what the shape of the noise would follow.
        own = partial_out(space, own[None], given, targets=(cause,))[0][0]
        if own.var() <= DETERMINED:
            return None
        bends = Features(Column(cause, own)).smooth(_EVERY, _FREE_SCALE)
        free, free_scale = [*free, bends], [*free_scale, bends]
        stiff = free  # leaving out an interaction would count against the right way
    if len(np.vstack(free)) * _ROWS_PER_FUNCTION > space.n_rows:
        return None
    measured, normal = (space.features(name).values for name in (effect, _Normal(effect)))
    fit = _location_scale(space, measured, free, free_scale)
    stiff_fit = _location_scale(space, measured, stiff, stiff_scale)
    normal_fit = _location_scale(space, normal, free, free_scale)
    if fit is None or stiff_fit is None or normal_fit is None:
        return None

    partner = Partner(table, own)
    rows = partner.independent_rows(fit.noise)
    misfit = rows * _dependence(partner, fit, stiff_fit)
    if given:
        ordered = [space.features(name).values for name in given if not space.features(name).discrete]
        along = [fit.mean, space.features(cause).values, *ordered]
        rest = max(_dependence(Partner(table, values), fit, stiff_fit) for values in along)
        misfit = max(misfit, rows * rest / _SEVERAL)
    information = max(
        _entropy_given(space, effect, values, given, others) - one.entropy
        for values, one in ((measured, fit), (normal, normal_fit))
    )
    signal, left = partial_out(space, np.array([fit.mean, measured]), given, targets=(effect,))[0]
    on_both_scales = rows * partner.smooth(fit.noise), rows * partner.smooth(normal_fit.noise)
    scores_fit = not given and on_both_scales[1] < _SCORES_FIT
    mimicked = _mimicked(table.weights, own, signal, left, fit, scores_fit=scores_fit)
    return Way(
        min(misfit, 1 + (misfit - 1) * min(_ENOUGH_ROWS / rows, 1)), on_both_scales, information, mimicked, given
    )


def _dependence(partner: Partner, *fits: _Fit) -> float:
    measures = [measure(fit.noise) for fit in fits for measure in (partner.smooth, partner.hsic)]
    return float(np.exp(np.mean(np.log(measures)))) / _CHANCE


def _entropy_given(
    space: Workspace, name: Hashable, values: np.ndarray, given: Given, scales: list[np.ndarray]
) -> float:
    fit = _location_scale(space, values, [design_matrix(space, given, (name,))], scales) if given else None
    return entropy(values, space.table.weights) if fit is None else fit.entropy


def _location_scale(
    space: Workspace, values: np.ndarray, means: list[np.ndarray], scales: list[np.ndarray]
) -> _Fit | None:
    """Weighted least squares and a gamma regression of the residuals' sizes take turns. None if nothing is left."""
    weights, scale, design = space.table.weights, np.ones(space.n_rows), np.vstack(means)
    sizes = Projection(np.vstack(scales), weights=weights)
    for _ in range(_ROUNDS):
        precision = (1.0 if weights is None else weights) / scale**2
        left = Projection(design, space.clusters(0), weights=precision / precision.mean()).residuals(values[None])[0]
        if left.var() <= DETERMINED:
            return None
        size = np.abs(left) + _FLOOR * np.mean(np.abs(left))
        log_scale = np.log(size) - sizes.residuals(np.log(size)[None])[0]
        for _ in range(_ROUNDS):
            working = log_scale + np.minimum(size / np.exp(log_scale), _LARGEST_STEP) - 1
            log_scale = working - sizes.residuals(working[None])[0]
        scale = np.exp(log_scale)
    spread = entropy(left / scale, weights) + float(np.average(log_scale, weights=weights))
    return _Fit(values - left, log_scale, left / scale, spread)


def _mimicked(
    weights: np.ndarray | None,
    cause: np.ndarray,
    signal: np.ndarray,
    effect: np.ndarray,
    fit: _Fit,
    *,
    scores_fit: bool,
) -> bool:
    """Whether the other direction, seen through a noisy meter or a warp, is as simple a story of this fit.

    The "effect" may be a noisy reading of `signal`, which causes the "cause". That takes a meter's even, normal
    noise, and an effect at least as near to normal as the cause. Or the curve may only undo a warp of the "cause",
    and then the signal is much nearer to normal.
    """
    of_cause, of_signal, of_effect = (negentropy(values, weights) for values in (cause, signal, effect))
    monotone = abs(np.corrcoef(ranks(signal, weights), ranks(cause, weights))[0, 1]) > _MONOTONE
    if monotone and of_signal < of_cause - _UNWARPED:
        return True
    if fit.log_scale.std() > _EVEN or negentropy(fit.noise, weights) > _NORMAL:
        return False
    if scores_fit and of_effect < of_cause + _ALIKE:
        return True
    straight = abs(np.corrcoef(signal, cause)[0, 1]) > _STRAIGHT
    plain_signal = of_signal < max(_BENT * of_cause, (of_cause + _SLIGHTLY) * straight)
    return bool(monotone and plain_signal and of_effect < of_cause - _NORMAL)
