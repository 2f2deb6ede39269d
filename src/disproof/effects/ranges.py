"""What is my effect, by every route and in every graph that survives, and can I decide on it?"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np

from disproof.effects.contradictions import check_nearby_claims, compare_sets, negative_controls
from disproof.effects.decision import Doubts, answer_for, rule_on_routes
from disproof.effects.estimators import WEAK
from disproof.effects.identification.cases import Case, find_cases, narrowed, relevant_nodes
from disproof.effects.question import Question, Trial, ask, open_trial
from disproof.effects.range_result import EffectRange
from disproof.effects.records import Experiment
from disproof.effects.routes import Found, Routes, find_routes
from disproof.graphs import Node, Pair, node_order
from disproof.independence import simes
from disproof.knowledge import check_knowledge
from disproof.notes import Note
from disproof.options import Options, Seed, check_number, check_switch
from disproof.study import Study

# Of alpha. A true graph is then called contradicted no more often than alpha.
_CLAIMS_SHARE, _SETS_SHARE, ROUTES_SHARE = 0.5, 0.25, 0.25
_MOST_EXAMINED = 8  # cases whose sets are compared
_UNTESTED = "{claims:count claim} touching this effect could not be tested; see test_graph()."
_INVALID = "Away from this effect, the graph is not a valid {kind}. {problem}"
_EXAMINED = "Valid sets were compared in the {examined} most extreme of {cases:,} cases."
_VARYING = (
    "The effect is not one straight slope: it changes with {treatment} or with the adjustment columns. The estimate "
    "is an average over these rows, and may not hold for a large change; contrast= gives the effect of one."
)
_UNEQUAL = "The effect of {treatment} differs between rows, so target_units= matters."
_WEAK = "{through:list 4} moves {treatment} only weakly (F = {strength:.3g}): trust that interval, not the estimate."
_LOCAL = Note(
    "drift_removed",
    "The columns drift along the rows, and so could correlate by chance: each row was compared with its neighbours "
    "only. Pass time=False if the order is not one of time.",
)
_BETWEEN_CLUSTERS = Note(
    "between_clusters",
    "A column of this effect is constant within each cluster, so the effect, unlike the claims, compares "
    "clusters with each other, and a common cause that differs between clusters is not allowed for.",
)


def effect_range(
    graph: Any,
    data: Any,
    treatment: Hashable,
    outcome: Hashable,
    *,
    threshold: float | None = None,
    target_units: str = "ate",
    contrast: tuple[Any, Any] | None = None,
    regime: Hashable | None = None,
    targets: Mapping[Any, Any] | None = None,
    baseline: Any = None,
    linear: bool = False,
    knowledge: Any = None,
    test: Any = "auto",
    alpha: float = 0.05,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> EffectRange:
    """Estimate an effect by every route that the graph offers, and in every graph of its class.

    Parameters
    ----------
    graph, data
        As in `test_graph`. The graph may be of any kind.
    treatment, outcome : node
        Columns of numbers, or of two labels, of which the later in sorted order (or in an ordered category's
        own) counts as 1.
    threshold : float, optional
        The effect above which you would act. The result says whether the data make that decision.
    target_units : {"ate", "att", "atc", "overlap", "late"}
        Whose effect: that of all rows, the treated, the untreated, the rows that could have had either value, or
        those that an instrument moves. For a numeric treatment ``"ate"`` is the average slope.
    contrast : (control, treated), optional
        Two values of the treatment to compare, in place of one more unit.
    regime, targets, baseline : optional
        As in `test_interventions`. Regimes that act on the treatment are an experiment; every other route uses
        the baseline's rows.
    linear : bool
        True gives IDA as published (Maathuis et al. 2009): least squares on each possible set of the
        treatment's parents. The default lets the fit follow the data, in the most precise valid set.
    knowledge : Knowledge or causal-learn's BackgroundKnowledge, optional
        Directs edges first, and so removes cases. It also limits the repairs that could change the estimate.
    alpha : float
        One minus the level of the intervals; also how often a true graph may be called `contradicted`.
    test, tolerance
        For the claims that touch the effect, as in `test_graph`.
    latent, selection, time, cluster, weights, rng, n_jobs, progress
        As in `test_graph`. The intervals allow for dependent rows.

    Returns
    -------
    EffectRange

    Examples
    --------
    >>> from disproof import datasets
    >>> plant = datasets.ore_plant()
    >>> effect_range(plant.graph, plant.data, "feed_rate", "energy", threshold=5).decision
    'above'
    """
    study, trial = open_trial(graph, data, Options.of(locals()), regime, targets, baseline)
    return check_effect_range(
        study, treatment, outcome, threshold=threshold, target_units=target_units, contrast=contrast, linear=linear,
        knowledge=knowledge, trial=trial,
    )  # fmt: skip


def check_effect_range(
    study: Study,
    treatment: Hashable,
    outcome: Hashable,
    *,
    threshold: float | None = None,
    target_units: str = "ate",
    contrast: tuple[Any, Any] | None = None,
    linear: bool = False,
    knowledge: Any = None,
    trial: Trial | None = None,
    doubted: Iterable[Pair] = (),
    routes_alpha: float | None = None,
) -> EffectRange:
    """`effect_range` on an open study of the baseline's rows. `doubted` are pairs that other checks found dependent."""
    check_switch("linear", linear)
    alpha, ends = study.options.alpha, (treatment, outcome)
    threshold = None if threshold is None else check_number("threshold", threshold)
    question = ask(study, treatment, outcome, target_units, contrast, linear, trial)
    known = None if knowledge is None else check_knowledge(knowledge, study.graph.nodes)
    graph = narrowed(study.graph, known)
    cases, open_edges = find_cases(graph, *ends, by_parents=linear)
    routes_alpha = alpha * ROUTES_SHARE if routes_alpha is None else routes_alpha
    routes = find_routes(study, question, graph, cases, routes_alpha)

    adjusted = [one for one in routes.standing if one.plan.route == "adjustment" and not one.effect.zero]
    notes = list(routes.notes)
    if len(adjusted) > _MOST_EXAMINED:
        notes.append(Note("cases_examined", _EXAMINED, examined=_MOST_EXAMINED, cases=len(adjusted)))
        adjusted = adjusted[: _MOST_EXAMINED // 2] + adjusted[-_MOST_EXAMINED // 2 :]
    comparisons = compare_sets(question, adjusted)
    agreement = simes(np.array([one.p_value for one in comparisons])) if comparisons else None
    sets_disagree = agreement is not None and agreement <= alpha * _SETS_SHARE

    relevant = _relevant(graph, cases, ends, routes)
    # In a single graph, an arrow from any cause of the treatment onto a causal path would open a back door.
    among = {*relevant, *(graph.ancestors(treatment) if graph.traits.as_drawn else ())}
    nearby = check_nearby_claims(study.at_share(_CLAIMS_SHARE), question, among)
    failed = [*((claim.x, claim.y) for claim in nearby.failed), *doubted]
    pairs = tuple({frozenset(pair): pair for pair in failed[::-1]}.values())[::-1]
    controls = negative_controls(study, graph, ends, pairs, known)
    unequal = (comparisons[0].adjustment, comparisons[0].rival) if sets_disagree else ()
    ruling = rule_on_routes(routes, graph, ends, Doubts(pairs, controls, unequal), relevant, known)

    effects = tuple(one.effect for one in ruling.standing)
    resting, set_aside = (
        effects[: ruling.n_resting],
        tuple(one.effect._replace(contradicted=True) for one in routes.set_aside),
    )
    bounds = interval = (-inf, inf)
    if not routes.unidentified:
        bounds = resting[0].estimate, resting[-1].estimate
        interval = min(effect.interval[0] for effect in resting), max(effect.interval[1] for effect in resting)
    answer = answer_for(
        ruling.span, (*resting, *(set_aside if resting[:1] and resting[0].contradicted else ())), threshold or 0.0
    )
    notes += _estimate_notes(question, ruling.standing[: ruling.n_resting])
    notes += [Note("untested_claims", _UNTESTED, claims=nearby.untested)] * bool(nearby.untested)
    notes += [Note("invalid_graph", _INVALID, kind=graph.kind.upper(), problem=text) for text in graph.problems]
    settled_by = open_edges if routes.rivals and len(effects) + len(routes.unidentified) > 1 else ()
    return EffectRange(
        treatment=treatment,
        outcome=outcome,
        estimand=target_units,
        contrast=question.contrast,
        regime=None if trial is None else trial.regime,
        baseline=None if trial is None else trial.baseline,
        effects=effects,
        n_resting=ruling.n_resting,
        set_aside=set_aside,
        unidentified=tuple(one for one, _ in routes.unidentified),
        identified=not routes.unidentified,
        bounds=bounds,
        interval=interval,
        settled_by=settled_by,
        experiments=_experiments(settled_by, routes, graph.observed),
        threshold=threshold,
        answer=answer,
        withheld=ruling.withheld,
        relevant=relevant,
        failed_claims=nearby.failed,
        n_claims=nearby.tested,
        blocking=ruling.blocking,
        elsewhere=tuple(pair for pair in pairs if pair not in ruling.blocking),
        negative_controls=controls,
        comparisons=comparisons,
        agreement_p_value=agreement,
        sets_disagree=sets_disagree,
        routes_p_value=routes.p_value,
        routes_disagree=routes.p_value is not None and routes.p_value <= routes_alpha,
        treatment_levels=question.labels(treatment),
        outcome_levels=question.labels(outcome),
        title=question.title,
        alpha=alpha,
        linear=bool(linear),
        n_rows=study.table.n_rows,
        rows=study.rows,
        graph=graph,
        notes=(*question.notes, *notes, *study.notes),
    )


def _relevant(graph: Any, cases: Sequence[Case], ends: Pair, routes: Routes) -> tuple[Node, ...]:
    plans = [one.plan for one in (*routes.standing, *routes.set_aside) if one.plan.route != "experiment"]
    nodes = {node for plan in plans for node in (*plan.given, *plan.through)}
    return tuple(node_order(nodes.union(relevant_nodes(graph, cases, *ends))))


def _estimate_notes(question: Question, resting: Sequence[Found]) -> list[Note]:
    estimates, treatment = [one.estimate for one in resting if one.estimate is not None], question.treatment
    notes = [
        Note("weak_instrument", _WEAK, through=one.plan.through, treatment=treatment, strength=one.effect.strength)
        for one in resting
        if one.effect.strength is not None and one.effect.strength < WEAK
    ]
    if any(one.spread for one in estimates) and question.doses is None:
        notes.append(Note("varying_effect", _UNEQUAL if question.two_valued else _VARYING, treatment=treatment))
    between = any(one.sample.between_clusters and not one.sample.rows.design.found for one in estimates)
    return notes + [_BETWEEN_CLUSTERS] * between + [_LOCAL] * any(one.sample.local for one in estimates)


def _experiments(edges: tuple[Pair, ...], routes: Routes, observed: Sequence[Node]) -> tuple[Experiment, ...]:
    """Every open edge meets the treatment, so an experiment on it settles all. One on a neighbour directs one edge."""

    def spread(cause: Node, effect: Node) -> float:
        """Among the cases that allow an arrowhead at `effect`."""

        def allowed(cases: Sequence[Case]) -> bool:
            return any(effect not in case.graph.parents(cause) for case in cases)

        if any(allowed(cases) for _, cases in routes.unidentified):
            return inf
        return float(np.ptp([one.effect.estimate for one in routes.standing if allowed(one.cases)] or [0.0]))

    if not edges:
        return ()
    others = [Experiment(v, ((u, v),), max(spread(u, v), spread(v, u))) for u, v in edges if v in observed]
    return Experiment(edges[0][0], edges, 0.0), *sorted(others, key=lambda one: one.spread_left)
