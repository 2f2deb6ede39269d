"""The effect by instruments: two-stage least squares, with Anderson and Rubin's (1949) interval.

The instruments are joined into one index, the first stage's fitted value. Where they are many for their strength, each
row's index is fitted without that row or its cluster (Angrist, Imbens and Krueger 1999), or it would hold the row's
own hidden causes.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from disproof.effects.estimators.adjustment import with_misfit
from disproof.effects.estimators.estimate import Estimate, FirstStage, estimate
from disproof.effects.estimators.response import Regression
from disproof.effects.estimators.sample import NoEstimateError, Sample, draw
from disproof.effects.question import Question
from disproof.notes import Note
from disproof.variance import covariance_of

WEAK = 10.0  # the first stage's F
_CURVES_ENTER = 0.001
_SAME_SLOPE = "the slope is the same where {through:list 4} moves {treatment} as elsewhere"
_MONOTONE = "{through:list 4} pushes no row's {treatment} the opposite way to the others"


def by_instruments(
    question: Question, instruments: Sequence[Hashable], given: Sequence[Hashable], alpha: float | None
) -> Estimate:
    sample = draw(question, given, [*instruments, question.treatment, question.outcome])
    found = two_stage(replace(sample.focused(instruments[0], question.outcome), targets=sample.targets), instruments)
    if alpha is None:
        return found
    net = sample.values(question.outcome) - found.value / question.span * sample.values(question.treatment)
    return with_misfit(
        found, instruments[0], sample.values(question.outcome), found.sample.growing_on(instruments[0], net)
    )


def two_stage(sample: Sample, instruments: Sequence[Hashable]) -> Estimate:
    question, weights = sample.question, sample.weights
    first = _first_stage(sample, instruments)
    index, count = first.coefficients @ first.terms, np.linalg.matrix_rank(first.gram, hermitian=True)
    x, y = first.outcome, sample.residuals(sample.values(question.outcome)[None])[0]
    explained = float(weights * index @ x)
    if explained <= 1e-12 * len(x):
        words = "{through:list 4} does not move {treatment} in these rows"
        raise NoEstimateError("irrelevant", words, through=tuple(instruments), treatment=question.treatment)
    chance = sample.error(weights * index * first.noise, weights * index, count)[0]
    strength, inflation = min(explained / (chance + 1e-300), 1e100) ** 2 / count, 1.0
    if count > 1 and strength < WEAK * count:
        # Rows now enter each other's index, which at most doubles the variance.
        index, inflation = _held_out_index(first), np.sqrt(1 + 1 / max(strength, 1))
    row_weights = weights * index / (weights * index @ x)
    slope = float(row_weights @ y)
    noise, row_weights = y - slope * x, row_weights * question.span
    influence = inflation * row_weights * noise
    estimand = "late" if question.two_valued else "ate"
    found = estimate(sample, slope * question.span, estimand, influence, row_weights, noise, count)

    pull = inflation * row_weights * first.noise / question.span
    pull -= pull.mean()
    joint = covariance_of(sample.rows, np.array([found.influence, pull]), information=row_weights**2)[0]
    joint *= found.error**2 / (joint[0, 0] + 1e-300) or 1.0
    code, words = ("monotone", _MONOTONE) if question.two_valued else ("same_slope", _SAME_SLOPE)
    return replace(
        found,
        first_stage=FirstStage(pull, float(joint[1, 1]), float(joint[0, 1]), float(strength)),
        assumes=(Note(code, words, through=tuple(instruments), treatment=question.treatment),),
    )


def _first_stage(sample: Sample, instruments: Sequence[Hashable]) -> Regression:
    """The treatment on the instruments: lines, and curves where those clearly add strength."""
    features = [sample.space.features(name) for name in instruments]
    x, terms = sample.values(sample.question.treatment), [one.linear(slice(None)) for one in features]
    first = Regression(sample, x, np.vstack(terms), instruments[0])
    for one in features:
        if one.ordered and not sample.question.linear:
            curves = one.rank_basis(slice(None))[1:]
            if sample.p_value(first.beyond_terms(sample.residuals(curves)), first.noise) < _CURVES_ENTER:
                terms.append(curves)
    return first if len(terms) == len(features) else Regression(sample, x, np.vstack(terms), instruments[0])


def _held_out_index(first: Regression) -> np.ndarray:
    sample = first.sample
    own = first.axes * (sample.weights * first.outcome)
    if (clusters := sample.rows.clusters) is not None:
        own = np.add.reduceat(own, np.flatnonzero(np.diff(clusters, prepend=-1)), axis=1)[:, clusters]
    return np.asarray(first.coefficients @ first.terms - np.einsum("ij,ij->j", first.axes, own))
