"""An effect as dowhy's `CausalEstimate`, with an estimator that its refuters can rerun. Importing this loads dowhy."""

from __future__ import annotations

import warnings
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import pandas as pd
from dowhy.causal_estimator import CausalEstimate, CausalEstimator
from dowhy.causal_identifier import EstimandType, IdentifiedEstimand, auto_identifier
from scipy import special

from disproof.adapters import as_graph
from disproof.effects.identification.plans import Plan
from disproof.effects.question import ask, open_trial
from disproof.effects.records import Effect, effect_text
from disproof.effects.routes import as_effect, estimate_by
from disproof.obstacles import Unanswerable
from disproof.options import Options

if TYPE_CHECKING:
    from disproof.effects.range_result import EffectRange

# dowhy has no experiments; to it a regime is an instrument.
_METHODS = {"adjustment": "backdoor", "front door": "frontdoor", "instrument": "iv", "experiment": "iv"}


def causal_estimate(result: EffectRange, data: Any) -> CausalEstimate:
    if not result.identified:
        raise Unanswerable(f"The {result.title} has no number to hand over, because {result.unidentified[0].reason}.")
    if result.n_resting > 1:
        raise Unanswerable(
            f"The {result.title} has {result.n_resting} values, depending on the graph, and dowhy's estimate holds "
            "one. Direct the edges in settled_by first."
        )
    if result.withheld:
        warnings.warn(f"Decide nothing on this estimate, because {result.withheld[0]}.", stacklevel=3)
    estimator = RouteEstimator(_identified(result), result)
    return estimator.as_estimate(result.effects[0], data)


def _identified(result: EffectRange) -> IdentifiedEstimand:
    effect, x, y = result.effects[0], [str(result.treatment)], [str(result.outcome)]
    method, given = _METHODS[effect.route], list(effect.adjustment)
    through = [result.regime] if effect.route == "experiment" else list(effect.through)
    construct = {
        "backdoor": auto_identifier.construct_adjustment_estimand,
        "frontdoor": auto_identifier.construct_frontdoor_estimand,
        "iv": auto_identifier.construct_iv_estimand,
    }[method]
    return IdentifiedEstimand(
        None, [result.treatment], [result.outcome], EstimandType.NONPARAMETRIC_ATE,
        estimands={method: construct(x, y, [str(node) for node in through or given])},
        backdoor_variables={method: given}, default_backdoor_id=method, identifier_method=method,
        instrumental_variables=through if method == "iv" else [],
        frontdoor_variables=through if method == "frontdoor" else [],
    )  # fmt: skip


class RouteEstimator(CausalEstimator):
    """Estimates by the result's route, from whichever columns the estimand names."""

    def __init__(self, identified_estimand: IdentifiedEstimand, result: EffectRange) -> None:
        super().__init__(identified_estimand, confidence_level=1 - result.alpha, need_conditional_estimates=False)
        self._result, self._effect = result, result.effects[0]
        self._effect_modifier_names: list[str] = []
        self.estimating_instrument_names = identified_estimand.instrumental_variables
        control, treated = result.contrast or result.treatment_levels or (0, 1)
        self.update_input(treated, control, self._effect.estimand)

    def fit(self, data: pd.DataFrame, **_: Any) -> RouteEstimator:
        return self

    def estimate_effect(self, data: pd.DataFrame, *_: Any, **__: Any) -> CausalEstimate:
        result, named, route = self._result, self._target_estimand, self._effect.route
        (x,), (y,), given = named.treatment_variable, named.outcome_variable, named.get_backdoor_variables()
        through = [*named.instrumental_variables, *named.frontdoor_variables]
        if x != result.treatment and data[x].nunique() < 2:  # dowhy's default placebo for floats is all zeros
            return self.as_estimate(Effect(0.0, (0.0, 0.0), (), (), True), data)
        asked = {} if result.origin is None else result.origin.options
        options = replace(
            Options.of({key: asked.get(key) for key in ("time", "cluster", "weights")}), alpha=result.alpha
        )
        experiment: Any = None, None, None
        if route == "experiment":
            experiment = through.pop(), dict.fromkeys(self._effect.through, x), result.baseline
        graph = as_graph([(x, y), *product([*given, *through], [y])])  # it only names the columns to read
        study, trial = open_trial(graph, data, options, *experiment)
        # A placebo has values of its own, so the contrast cannot apply to it.
        contrast = result.contrast if x == result.treatment else None
        target = self._effect.estimand if x == result.treatment else "ate"
        question = ask(study, x, y, target, contrast, result.linear, trial)
        plan = Plan(route, tuple(given), tuple(through) or self._effect.through)
        return self.as_estimate(as_effect(question, plan, estimate_by(question, plan, graph, None), result.alpha), data)

    def as_estimate(self, effect: Effect, data: Any) -> CausalEstimate:
        self._effect, named = effect, self._target_estimand
        estimate = CausalEstimate(
            data, named.treatment_variable, named.outcome_variable, effect.estimate, named,
            effect_text(effect, self._result.alpha), self._control_value, self._treatment_value,
        )  # fmt: skip
        estimate.add_estimator(self)
        return estimate

    def _estimate_confidence_intervals(self, confidence_level: float, **_: Any) -> tuple[float, float]:
        if confidence_level == self.confidence_level:
            return self._effect.interval
        reach = float(special.stdtrit(self._effect.dof, (1 + confidence_level) / 2)) * self._effect.error
        return self._effect.estimate - reach, self._effect.estimate + reach

    def _estimate_std_error(self, *_: Any, **__: Any) -> float:
        return self._effect.error

    def _test_significance(self, estimate_value: float, *_: Any, **__: Any) -> dict[str, float]:
        return {"p_value": float(2 * special.stdtr(self._effect.dof, -abs(estimate_value) / (self._effect.error or 1)))}
