"""Estimate an effect by every route, set the routes against each other, and choose the one to rest on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from disproof.effects.dynamics import static_obstacle
from disproof.effects.estimators import (
    Estimate,
    NoEstimateError,
    by_adjustment,
    by_experiment,
    by_front_door,
    by_instruments,
    gap_p_value,
    weighting_allowance,
)
from disproof.effects.identification.cases import Case
from disproof.effects.identification.plans import Plan, experiment_plan, other_plans
from disproof.effects.question import Question
from disproof.effects.records import WHOSE, Effect, Unidentified
from disproof.graphs import MixedGraph, Node, Pair, node_order
from disproof.notes import Note
from disproof.parallel import single_threaded
from disproof.progress import progress_bar
from disproof.study import Study

_HIDDEN = Note("hidden_cause", "no set of measured columns is sure to block every hidden common cause")
_SELECTED = Note("hidden_cause", f"{_HIDDEN} and undo the selection of rows")
_LOOP = "{treatment} lies on a loop with what it causes, and no instrument moves it from outside"
GRAPH_REASONS = "hidden_cause", "loop"  # the codes of reasons that lie in the graph, not in the rows
_OTHER_ESTIMAND = "the {route} shows the effect {whose}, which is not the one asked for"
_NO_ROUTE = "The {route} gives no estimate, because {reason}."
_APART = Note(
    "routes_apart",
    "The routes' intervals do not meet. They weigh the rows differently, and the effect varies enough to explain that.",
)
# Routes that agree are ranked by precision, and those that do not by how little they assume.
_IF_AGREED = "experiment", "adjustment", "front door", "instrument"
_IF_NOT = "experiment", "instrument", "front door", "adjustment"


class Found(NamedTuple):
    """One plan's answer for some `cases`. There is no `estimate` where the graph makes the effect exactly 0."""

    plan: Plan
    estimate: Estimate | None
    effect: Effect
    cases: tuple[Case, ...]

    @property
    def usable(self) -> bool:
        return not self.effect.doubts and bool(np.isfinite(self.effect.interval[0]))


class Routes(NamedTuple):
    """The answers that stand, best first, and those `set_aside` for contradicting them.

    If `rivals`, the standing answers are those of different graphs, and all of them count.
    """

    standing: list[Found]
    set_aside: list[Found]
    unidentified: list[tuple[Unidentified, tuple[Case, ...]]]
    rivals: bool
    p_value: float | None
    notes: list[Note]


def find_routes(
    study: Study,
    question: Question,
    graph: MixedGraph,
    cases: Sequence[Case],
    level: float,
    *,
    adjustment_only: bool = False,
) -> Routes:
    """Routes are called unequal at `level`."""
    options = study.options
    groups: dict[Hashable, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.zero, case.adjustment].append(case)
    if obstacle := static_obstacle(study, question.treatment, question.outcome, _adjustment_of(cases)):
        return Routes([], [], [(Unidentified((), obstacle), tuple(cases))], True, None, [])
    notes: list[Note] = []
    found, unidentified = [], []
    with single_threaded(), progress_bar(len(groups), "cases", options.progress) as advance:
        for group in groups.values():
            answer = _adjust(question, tuple(group), options.alpha)
            if isinstance(answer, Found):
                found.append(answer)
            else:
                unidentified.append((answer, tuple(group)))
            advance(1)
        found.sort(key=lambda one: one.effect.estimate)
        alternatives = other_plans(cases[0], question) if len(cases) == 1 else []
        alternatives += [[plan] for plan in [experiment_plan(graph, question)] if plan]
        alternatives = [] if adjustment_only else alternatives
        others = [one for plans in alternatives if (one := _strongest(question, plans, graph, options.alpha, notes))]
    if not others:
        return Routes(found, [], unidentified, True, None, notes)
    if len(groups) > 1:
        return _settled_by_experiment(others[0], found, bool(unidentified), level, notes)
    reasons = [one.reason for one, _ in unidentified if one.reason.code not in GRAPH_REASONS]
    notes += [Note("no_route", _NO_ROUTE, route="adjustment", reason=reason) for reason in reasons]
    return _reconciled([*found, *others], level, notes)


def _adjustment_of(cases: Sequence[Case]) -> tuple[Node, ...] | None:
    return tuple(node_order(cases[0].adjustment)) if len(cases) == 1 and cases[0].adjustment is not None else None


def _adjust(question: Question, group: tuple[Case, ...], alpha: float) -> Found | Unidentified:
    """The one answer for cases that share an adjustment set, or lack one for the same reason."""
    case = group[0]
    assumed = tuple(arrow for arrow in case.assumed if all(arrow in other.assumed for other in group))
    plan = Plan("adjustment", tuple(node_order(case.adjustment or ())))
    if case.adjustment is None and case.zero:
        return Found(plan, None, Effect(0.0, (0.0, 0.0), (), assumed, True, question.estimand), group)
    if case.adjustment is None:
        if any(question.treatment in loop for loop in case.graph.loops):
            return Unidentified(assumed, Note("loop", _LOOP, treatment=question.treatment))
        return Unidentified(assumed, _SELECTED if case.graph.selection else _HIDDEN)
    try:
        estimate = by_adjustment(question, plan.given, alpha)
    except NoEstimateError as error:
        return Unidentified(assumed, error.reason)
    return Found(plan, estimate, as_effect(question, plan, estimate, alpha, assumed, case.zero), group)


def _strongest(
    question: Question, plans: Sequence[Plan], graph: MixedGraph, alpha: float, notes: list[Note]
) -> Found | None:
    """The most precise of one route's plans, judged for instruments by the first stage alone."""
    found, reasons = [], []
    for plan in plans:
        try:
            estimate = estimate_by(question, plan, graph, alpha)
        except NoEstimateError as error:
            reasons.append(error.reason)
        else:
            found.append(Found(plan, estimate, as_effect(question, plan, estimate, alpha), ()))
    if not found:
        notes.append(Note("no_route", _NO_ROUTE, route=plans[0].route, reason=reasons[0]))
    return max(found, key=lambda one: (one.effect.strength or 0) * len(one.plan.through), default=None)


def estimate_by(question: Question, plan: Plan, graph: MixedGraph, alpha: float | None) -> Estimate:
    """The estimate by one plan."""
    if plan.route == "adjustment":
        return by_adjustment(question, plan.given, alpha)
    if plan.route == "experiment":
        causes = node_order(graph.parents(question.treatment).intersection(graph.observed))
        return by_experiment(question, plan.through, plan.given, causes, alpha)
    return (by_front_door if plan.route == "front door" else by_instruments)(question, plan.through, plan.given, alpha)


def as_effect(
    question: Question, plan: Plan, found: Estimate, alpha: float, assumed: tuple[Pair, ...] = (), zero: bool = False
) -> Effect:
    """The estimate in the caller's units."""
    gaps_assume, gaps_doubts = found.sample.gap_notes
    doubts, ratio, ratios = (*found.doubts, *gaps_doubts), None, None
    # An effect on all rows answers for the compliers too, who are then everyone; one slope answers for any rows.
    wanted = (
        {question.estimand, "ate"} if question.estimand == "late" or not question.two_valued else {question.estimand}
    )
    if found.estimand not in wanted and not any(doubt.code in ("overlap", "staggered") for doubt in doubts):
        doubts += (Note("estimand", _OTHER_ESTIMAND, route=plan.route, whose=WHOSE[found.estimand]),)
    if found.log_risk_ratio is not None:
        centre, error = found.log_risk_ratio
        with np.errstate(over="ignore"):
            ratio, *ends = np.exp(centre + np.array([0, -1, 1]) * error * found.critical(alpha)).tolist()
        ratios = ends[0], ends[1]
    return Effect(
        estimate=found.effect,
        interval=found.interval(alpha),
        adjustment=plan.given,
        assumed=assumed,
        zero=zero,
        estimand=found.estimand,
        route=plan.route,
        through=plan.through,
        assumes=(*plan.assumptions(question), *found.assumes, *gaps_assume),
        doubts=doubts,
        error=found.error * question.scale,
        dof=float(found.dof),
        n_rows=found.sample.rows.n_rows,
        strength=None if found.first_stage is None else found.first_stage.strength,
        risk_ratio=ratio,
        risk_ratio_interval=ratios,
        curve=found.curve,
        overlap=found.overlap,
    )


def _gap(first: Found, second: Found, everything: Sequence[Found]) -> float:
    assert second.estimate is not None
    pair = [one.estimate for one in (first, second) if one.estimate is not None]
    allowance = weighting_allowance(pair, [one.estimate for one in everything if one.estimate is not None])
    with suppress(NoEstimateError):
        return gap_p_value(first.estimate, second.estimate, allowance if first.estimate else 0.0)
    return 1.0


def _reconciled(found: list[Found], level: float, notes: list[Note]) -> Routes:
    """Keep the largest group of routes that agree, which holds the experiment if there is one."""
    pairs = list(combinations(range(len(found)), 2))
    gaps = {(a, b): min(_gap(found[a], found[b], found) * len(pairs), 1.0) for a, b in pairs}
    groups = [
        group
        for size in range(1, len(found) + 1)
        for group in combinations(range(len(found)), size)
        if all(gaps[pair] > level for pair in combinations(group, 2))
    ]

    def merit(group: tuple[int, ...]) -> tuple[bool, int, list[int]]:
        ranks = sorted(_IF_NOT.index(found[at].plan.route) for at in group)
        return ranks[0] > 0, -len(group), ranks

    kept = min(groups, key=merit)
    standing = sorted((found[at] for at in kept), key=lambda one: (not one.usable, _IF_AGREED.index(one.plan.route)))
    set_aside = [one for at, one in enumerate(found) if at not in kept]
    lows, highs = zip(*(one.effect.interval for one in standing))
    notes += [_APART] * (max(lows) > min(highs) and any(one.estimate and one.estimate.spread for one in found))
    return Routes(standing, set_aside, [], False, min(gaps.values(), default=None), notes)


def _settled_by_experiment(
    trial: Found, found: list[Found], open_cases: bool, level: float, notes: list[Note]
) -> Routes:
    """An experiment needs no direction settled. It contradicts the class only if it contradicts every case."""
    gaps = [_gap(one, trial, [one, trial]) for one in found]
    agreeing = [one for one, gap in zip(found, gaps) if gap > level]
    set_aside = [one for one, gap in zip(found, gaps) if gap <= level]
    return Routes([trial, *agreeing], set_aside, [], False, None if open_cases else max(gaps), notes)
