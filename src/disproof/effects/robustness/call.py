"""How much hidden confounding or meter error would overturn my effect?"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from math import nan
from typing import Any

from disproof.effects.estimators import NoEstimateError, by_adjustment
from disproof.effects.identification.cases import find_cases, measured_causes, narrowed
from disproof.effects.identification.plans import Plan
from disproof.effects.question import Question, Trial, ask, measured_column, open_trial
from disproof.effects.ranges import ROUTES_SHARE
from disproof.effects.robustness.confounding import Benchmark, Drift, benchmark, drift, robustness_values
from disproof.effects.robustness.meter_error import check_variances, corrected_slope, with_stand_ins
from disproof.effects.robustness.result import Sensitivity
from disproof.effects.routes import GRAPH_REASONS, Found, as_effect, find_routes
from disproof.graphs import MixedGraph, node_order, one_or_several
from disproof.notes import Note
from disproof.obstacles import Unanswerable
from disproof.options import Options, Seed, check_number, check_switch
from disproof.parallel import single_threaded
from disproof.progress import progress_bar
from disproof.study import Study

_IDLE = "Meter error in {nodes:list} does not bias this regression."
_WEAKEST = "Of {sets:,} adjustments that the graphs call for, this is the easiest to overturn."
_ZERO_CASE = Note("zero_case", "In some graphs of this class the effect is 0; see effect_range().")
_INVALID = Note("invalid_adjustment", "The graph does not call this adjustment valid.")
_DISAGREE = Note("routes_disagree", "The routes to this effect disagree, so the graph is wrong; see effect_range().")


def sensitivity(
    graph: Any,
    data: Any,
    treatment: Hashable,
    outcome: Hashable,
    *,
    error_variance: Mapping[Hashable, float] | None = None,
    threshold: float | None = None,
    target_units: str = "ate",
    contrast: tuple[Any, Any] | None = None,
    regime: Hashable | None = None,
    targets: Mapping[Any, Any] | None = None,
    baseline: Any = None,
    adjustment: Iterable[Hashable] | None = None,
    linear: bool = False,
    knowledge: Any = None,
    alpha: float = 0.05,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Sensitivity:
    """Find how strong a hidden confounder must be to overturn an effect, and undo known meter error.

    Parameters
    ----------
    graph, data, treatment, outcome
        As in `effect_range`.
    error_variance : mapping of node to float, optional
        The variance, in the column's units squared, of independent noise added to the treatment or to a
        confounder's stand-in.
    threshold : float, optional
        The effect is overturned on reaching this value; by default 0.
    adjustment : nodes, optional
        The columns to adjust for; by default the route is that of `effect_range`.
    linear : bool
        True fits straight lines in the treatment's parents, as PySensemakr does.
    target_units, contrast, regime, targets, baseline, knowledge
        As in `effect_range`, whose estimate is the one examined.
    alpha, latent, selection, time, cluster, weights, rng, n_jobs, progress
        As in `effect_range`.

    Returns
    -------
    Sensitivity

    Examples
    --------
    >>> from disproof import datasets
    >>> plant = datasets.ore_plant()
    >>> sensitivity(plant.graph, plant.data, "feed_rate", "energy").robustness_value > 0.5
    True
    """
    study, trial = open_trial(graph, data, Options.of(locals()), regime, targets, baseline)
    return check_sensitivity(
        study, treatment, outcome, error_variance=error_variance, threshold=threshold, target_units=target_units,
        contrast=contrast, adjustment=adjustment, linear=linear, knowledge=knowledge, trial=trial,
    )  # fmt: skip


def check_sensitivity(
    study: Study,
    treatment: Hashable,
    outcome: Hashable,
    *,
    error_variance: Mapping[Hashable, float] | None = None,
    threshold: float | None = None,
    target_units: str = "ate",
    contrast: tuple[Any, Any] | None = None,
    adjustment: Iterable[Hashable] | None = None,
    linear: bool = False,
    knowledge: Any = None,
    trial: Trial | None = None,
) -> Sensitivity:
    """`sensitivity` on an open study of the baseline's rows. Raises Unanswerable if they cannot give the effect."""
    check_switch("linear", linear)
    alpha, target = study.options.alpha, 0.0 if threshold is None else check_number("threshold", threshold)
    question = ask(study, treatment, outcome, target_units, contrast, linear, trial)
    variances = check_variances(study, error_variance)
    graph, notes = with_stand_ins(narrowed(study.graph, knowledge), variances.keys() - {treatment, outcome})
    shared: dict[str, Any] = {
        "treatment": treatment, "outcome": outcome, "error_variance": tuple(variances.items()), "threshold": target,
        "title": question.title, "alpha": alpha, "n_rows": study.table.n_rows, "rows": study.rows,
        "linear": bool(linear),
    }  # fmt: skip
    try:
        with single_threaded():
            candidates = _candidates(study, graph, question, adjustment, bool(variances), notes)
            if not candidates:
                return _nothing_to_overturn(target_units, bool(variances), study.notes, shared)
            found = min((one for one, _ in candidates), key=lambda one: _robustness(one, target, alpha))
            plan, estimate, effect = found.plan, found.estimate, found.effect
            used = {node: value for node, value in variances.items() if node == treatment or node in plan.given}
            corrected = corrected_slope(question, plan.given, used) if used else estimate
            benchmarks = _benchmarks(question, found, target, study.options.progress)
    except NoEstimateError as error:
        raise Unanswerable(f"The {question.title} cannot be estimated, because {error.reason}.") from None
    assert estimate is not None and corrected is not None
    notes += [Note("weakest_case", _WEAKEST, sets=len(candidates))] * (len(candidates) > 1)
    if idle := tuple(node for node in variances if node not in used):
        notes.append(Note("idle_error", _IDLE, nodes=idle))
    robustness = robustness_values(estimate, target, alpha)
    return Sensitivity(
        estimate=effect.estimate,
        interval=effect.interval,
        adjustment=plan.given,
        estimand=effect.estimand,
        route=plan.route,
        through=plan.through,
        doubts=effect.doubts,
        robustness_value=robustness[0],
        robustness_value_alpha=robustness[1],
        benchmarks=benchmarks,
        drift=drift(estimate, target, alpha, robustness[0]),
        corrected=corrected.effect if variances else None,
        corrected_interval=corrected.interval(alpha) if variances else None,
        identified=all(valid for _, valid in candidates),
        notes=(*question.notes, *notes, *study.notes),
        **shared,
    )


def _robustness(found: Found, target: float, alpha: float) -> tuple[float, float]:
    assert found.estimate is not None
    return robustness_values(found.estimate, target, alpha)


def _nothing_to_overturn(estimand: str, meters: bool, notes: tuple[str, ...], shared: dict[str, Any]) -> Sensitivity:
    return Sensitivity(
        estimate=0.0, interval=(0.0, 0.0), adjustment=(), estimand=estimand, route="adjustment", through=(), doubts=(),
        robustness_value=nan, robustness_value_alpha=nan, benchmarks=(), drift=Drift((), (), (), ()),
        corrected=0.0 if meters else None, corrected_interval=(0.0, 0.0) if meters else None, identified=True,
        notes=notes, **shared,
    )  # fmt: skip


def _candidates(
    study: Study, graph: MixedGraph, question: Question, adjustment: Any, meters: bool, notes: list[Note]
) -> list[tuple[Found, bool]]:
    """The estimate of each case with a causal path, and whether it is identified. `meters` keeps to adjustment."""
    ends, alpha = (question.treatment, question.outcome), study.options.alpha

    def adjusted(nodes: Iterable[Hashable]) -> Found:
        plan = Plan("adjustment", tuple(node_order(nodes)))
        estimate = by_adjustment(question, plan.given, alpha)
        return Found(plan, estimate, as_effect(question, plan, estimate, alpha), ())

    if adjustment is not None:
        chosen = _read_adjustment(study, adjustment, ends)
        valid = graph.is_adjustment_set(*ends, chosen)
        notes += [_INVALID] * (not valid)
        return [(adjusted(chosen), valid)]
    cases = find_cases(graph, *ends, by_parents=question.linear).cases
    routes = find_routes(study, question, graph, cases, alpha * ROUTES_SHARE, adjustment_only=meters)
    if not routes.rivals:
        notes += [_DISAGREE] * bool(routes.set_aside)
        return [(one, True) for one in routes.standing[:1] if one.estimate is not None]
    notes += [_ZERO_CASE] * any(case.zero for case in cases)
    candidates = [(one, True) for one in routes.standing if not one.effect.zero]
    for unidentified, group in routes.unidentified:
        if unidentified.reason.code not in GRAPH_REASONS:
            raise NoEstimateError(unidentified.reason.code, unidentified.reason.template, **unidentified.reason.fields)
        sets = dict.fromkeys(measured_causes(case.graph, *ends) for case in group)
        candidates += [(adjusted(nodes), False) for nodes in sets]
    return candidates


def _read_adjustment(study: Study, adjustment: Any, ends: tuple[Hashable, Hashable]) -> frozenset[Hashable]:
    nodes = one_or_several(adjustment, study.graph.nodes)
    chosen = frozenset(measured_column(study, "adjustment", node).name for node in nodes)
    if not chosen.isdisjoint(ends):
        raise ValueError("adjustment must not hold the treatment or the outcome.")
    return chosen


def _benchmarks(question: Question, found: Found, target: float, progress: bool | None) -> tuple[Benchmark, ...]:
    """For adjustment alone: the other routes' covariates say little about a cause of their instrument or mediator."""
    given, estimate, benchmarks = found.plan.given, found.estimate, []
    if found.plan.route != "adjustment" or estimate is None:
        return ()
    same = question.on(question.rows, estimand=estimate.estimand)
    with progress_bar(len(given), "benchmarks", progress) as advance:
        for node in given:
            with suppress(NoEstimateError):
                benchmarks.append(
                    benchmark(node, estimate, by_adjustment(same, set(given) - {node}, None, given), target)
                )
            advance(1)
    return tuple(
        sorted(benchmarks, key=lambda one: -one.treatment_share * one.outcome_share / (1 + 1e-12 - one.treatment_share))
    )
