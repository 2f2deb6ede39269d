"""A numeric treatment: the mean over rows of the outcome's slope in it, a contrast, and the dose-response curve.

Least squares weighs each row's slope by the variance that the covariates leave in its treatment. So a modifier enters
if it changes the slope or if it changes that variance (double selection, as in Belloni, Chernozhukov and Hansen 2014).
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from disproof.effects.estimators.estimate import Estimate, estimate
from disproof.effects.estimators.response import ENTRY, ROWS_PER_TERM, Curve, Response
from disproof.effects.estimators.sample import NoEstimateError, Sample
from disproof.effects.records import DoseResponse
from disproof.notes import Note
from disproof.regression import Projection

# The least precision, as a share of that of the weighted slope, at which the rows still show the average one.
_LEAST_EFFICIENCY = 0.005
_DOSES = np.linspace(0.02, 0.98, 13)
_RARE_DOSE, _MOST_UNSEEN = 0.005, 0.1
_NEVER_GIVEN = "some kinds of row never have these values of {treatment}, and its effect differs in shape between kinds"
_NO_VARIATION = "{treatment} hardly varies among some kinds of row, so their slope cannot be seen"


def slope_response(sample: Sample, cause: Hashable, outcome: np.ndarray) -> Response:
    """The fit, with every block that the average slope needs."""
    response = Response(sample, cause, outcome)
    room = sample.n_units // (2 * ROWS_PER_TERM)
    squares = sample.centred(response.fit.terms[0] ** 2)
    uneven = [block for _, block in response.asked_for(squares, room // 2, of_slope=False)]
    numbers = [one.values for one in map(sample.space.features, sample.given) if not one.column.categorical]
    # Many columns may each matter a little.
    if 1 < len(numbers) < room and sample.p_value(sample.centred(np.array(numbers)), squares) < ENTRY:
        index = squares - Projection(np.array(numbers)).residuals(squares[None])[0]
        uneven.append(sample.centred(index[None]) / index.std())
    response = response.grown(room).bent(room)
    if not uneven:
        return response
    # A modifier that the outcome asked for too would be there twice, which the regression allows.
    return response.changed(uneven)


def average_slope(sample: Sample, outcome: np.ndarray, alpha: float | None) -> tuple[Estimate, Response]:
    """The effect of the question's numeric treatment on `outcome`; with `alpha`, its dose-response curve too."""
    question = sample.question
    x, doses = sample.values(question.treatment), question.doses
    if doses is not None and not x.min() - 1e-9 <= min(doses) <= max(doses) <= x.max() + 1e-9:
        words = "the contrast lies outside the values that {treatment} takes in these rows"
        raise NoEstimateError("extrapolation", words, treatment=question.treatment)
    response = slope_response(sample, question.treatment, outcome)
    changes = response.slopes() if doses is None else response.change(*doses)
    fit, count = response.fit, len(response.modifiers)
    weighted = Response(response.sample, question.treatment, outcome).fit
    efficiency = 1 / weighted.ridged[0, 0] / np.linalg.inv(fit.ridged[:count, :count])[0, 0]  # whatever the curve costs
    spread = float(np.std(fit.coefficients @ response.slopes())) * abs(question.span) * response.varies
    if question.estimand == "overlap" or efficiency < _LEAST_EFFICIENCY:
        row_weights = weighted.row_weights(np.array([question.span]))
        value = weighted.coefficients[0] * question.span
        found = estimate(
            weighted.sample, value, "overlap", row_weights * weighted.noise, row_weights, weighted.noise, 1
        )
        doubts = [Note("overlap", _NO_VARIATION, treatment=question.treatment)] * (question.estimand != "overlap")
        return replace(found, spread=spread, doubts=tuple(doubts)), response
    found = replace(averaged(response, changes), spread=spread, doubts=_beyond_reach(response))
    if alpha is None:
        return found, response
    if question.y.levels:
        found = replace(found, log_risk_ratio=_log_risk_ratio(response, found))
    return replace(found, curve=_dose_response(response, alpha)), response


def _beyond_reach(response: Response) -> tuple[Note, ...]:
    """Where the curve's shape differs between kinds of row, it cannot be carried over to a kind that lacks a dose."""
    sample, question = response.sample, response.sample.question
    if question.doses is None or not response.benders:
        return ()
    own = response.fit.terms[0]
    low, high = response.x - own + np.quantile(own, [_RARE_DOSE, 1 - _RARE_DOSE])[:, None]
    unseen = sample.mean((min(question.doses) < low) | (max(question.doses) > high))
    return (Note("extrapolation", _NEVER_GIVEN, treatment=question.treatment),) * bool(unseen > _MOST_UNSEEN)


def averaged(response: Response, changes: np.ndarray, start: np.ndarray | float = 0.0) -> Estimate:
    """The mean over rows of `start` plus what these `changes` in the terms do to the outcome."""
    sample, fit = response.sample, response.fit
    effects, row_weights = start + fit.coefficients @ changes, fit.row_weights(sample.mean(changes))
    influence = row_weights * fit.unshrunk_noise + sample.weights * sample.centred(effects) / sample.weights.sum()
    if np.ndim(start):
        row_weights = row_weights + sample.weights / sample.weights.sum()
    return estimate(sample, float(sample.mean(effects)), "ate", influence, row_weights, fit.noise, len(fit.terms))


def _level(response: Response, dose: float) -> Estimate:
    """The mean outcome if every row had this dose."""
    return averaged(response, response.change(response.x, dose), response.outcome)


def _dose_response(response: Response, alpha: float) -> DoseResponse:
    """Always with a curve, so that the band shows what the rows cannot rule out."""
    question, sample = response.sample.question, response.sample
    if response.curve is None and sample.n_units > 8 * ROWS_PER_TERM:
        response = response.changed(curve=Curve(response.x, 1))
    doses = np.unique(np.quantile(response.x, _DOSES, method="nearest"))
    levels = [_level(response, dose) for dose in doses]
    means, reach = np.array([(one.value, one.error * one.critical(alpha)) for one in levels]).T
    curves = (question.y.origin + question.y.unit * values for values in (means, means - reach, means + reach))
    return DoseResponse(*(tuple(one.tolist()) for one in (question.x.origin + question.x.unit * doses, *curves)))


def _log_risk_ratio(response: Response, found: Estimate) -> tuple[float, float] | None:
    """Of the risks at the contrast's two doses; or the slope over the mean risk, for one more unit."""
    sample, question = response.sample, response.sample.question
    if question.doses is not None:
        base = _level(response, question.doses[0])
        return log_ratio(found, base.value, base.influence)
    risk = float(sample.mean(response.outcome))
    of_risk = sample.weights * sample.centred(response.outcome) / sample.weights.sum()
    error = sample.error(found.influence - found.value / risk * of_risk, found.row_weights, found.terms)[0]
    return found.value / risk / question.x.unit, error / risk / question.x.unit


def log_ratio(found: Estimate, base: float, influence: np.ndarray) -> tuple[float, float] | None:
    """log((base + effect) / base) and its error, from the `influence` on the base risk."""
    if min(base, base + found.value) <= 1e-9:
        return None
    combined = (influence + found.influence) / (base + found.value) - influence / base
    error = found.sample.error(combined - combined.mean(), found.row_weights, found.terms)[0]
    return float(np.log1p(found.value / base)), error
