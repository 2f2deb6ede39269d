"""Every check that an audit can run, in order, and how they share the false-alarm rate."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from disproof.audit import effect, faults
from disproof.audit.case import Case, NotRun, Results
from disproof.audit.faults import Fault, Found
from disproof.audit.known import compare_with_knowledge
from disproof.audit.rivals import surviving_class
from disproof.audit.routes import compare_routes, of_routes
from disproof.audit.rows import searchable
from disproof.audit.sentences import say
from disproof.checks import (
    InterventionTest,
    Repair,
    check_constraints,
    check_directions,
    check_graph,
    check_interventions,
    check_invariance,
    check_pairs,
    claims_to_test,
    find_repair,
    listed_constraints,
    test_holdout,
)
from disproof.groups import levels_of
from disproof.notes import Note
from disproof.obstacles import Unanswerable
from disproof.results import Result
from disproof.table import MIN_ROWS


class Check(NamedTuple):
    """One check of an audit.

    `run` takes the case and the check's share of alpha. It returns the result, or None if the check has nothing to
    add, or raises `Unanswerable`. `lacks` says beforehand why it cannot run, `needs` what would let it,
    and `options` how to pass that.
    `weight` gives its claim on alpha, 0 if it cannot reject by chance; it must not look at any test's outcome.
    `faults` is asked, with the check's name and all results so far, if the result is rejected.
    The page shows its `lines`, and the kinds of its plot in `pictures`, where None is the usual one.
    """

    question: str
    run: Callable[[Case, float], Result | None]
    lacks: Callable[[Case], str | None] = lambda case: None
    needs: str = ""
    options: str = ""
    weight: Callable[[Case], float] = lambda case: 0.0
    faults: Callable[[str, Results], Found] | None = None
    pictures: tuple[str | None, ...] = (None,)
    lines: Callable[[Any], Iterable[str]] = lambda result: ()


def run_checks(case: Case) -> None:
    """Fill in the case. The shares are Bonferroni weights, which hold however the checks depend on each other."""
    lacking = {name: check.lacks(case) for name, check in CHECKS.items()}
    weights = {name: weight for name, check in CHECKS.items() if not lacking[name] and (weight := check.weight(case))}
    case.shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    for name, check in CHECKS.items():
        try:
            if not lacking[name] and (result := check.run(case, case.shares.get(name, 1))) is not None:
                case.results[name] = result
        except Unanswerable as reason:
            lacking[name] = Note.worded(str(reason).rstrip("."), "unanswerable", {})
        if why := lacking[name]:
            case.not_run.append(NotRun(name, why, check.needs + f", as {check.options}" * bool(check.options)))


def find_faults(results: Results) -> tuple[Fault, ...]:
    """What each rejecting check found, worst first within a check."""
    return tuple(
        Fault(name, *fault)
        for name, result in results.items()
        if (read := CHECKS[name].faults) and result.rejected
        for fault in read(name, results)
    )


def _knowledge(case: Case, share: float) -> Result | None:
    return None if case.knowledge is None else compare_with_knowledge(case.study.graph, case.knowledge)


def _constraints(case: Case, share: float) -> Result | None:
    return check_constraints(case.study_of(case.study.graph).at_share(share)) if "constraints" in case.shares else None


def _lacks_experiments(case: Case) -> str | None:
    if case.regime is None:
        return say("no experiments")
    if case.baseline is None:
        return say("no baseline", regime=case.regime)
    return say("one environment", columns=(case.regime,)) if len(levels_of(case.study.table, case.regime)) < 2 else None


def _located(result: InterventionTest) -> list[str]:
    return [
        say("struck" if nodes else "struck nowhere", regime=regime, nodes=nodes)
        for regime, nodes in (result.located or {}).items()
    ]


def _environments(case: Case) -> list[Any]:
    return [column for column in case.environments if len(levels_of(case.listed.table, column)) > 1]


def _lacks_environments(case: Case) -> str | None:
    if not _environments(case):
        return say("one environment", columns=tuple(case.environments)) if case.environments else say("no environments")
    if case.regime is not None and not case.targets:
        return say("regime could explain", columns=tuple(case.environments), regime=case.regime)
    return None


def _lacks_search(case: Case) -> str | None:
    if case.search is None:
        return say("no search")
    return say("too few to split", least=2 * MIN_ROWS) if case.ordinary.table.n_rows < 2 * MIN_ROWS else None


_MENDABLE = "knowledge", "graph", "pairs", "constraints"
_MOST_LEANINGS = 40
_SHARED = "alpha", "time", "cluster", "weights", "tolerance", "n_jobs", "progress"


def _holdout(case: Case, share: float) -> Result:
    assert case.search is not None
    options = case.study.options
    shared = {name: getattr(options, name) for name in _SHARED}
    return test_holdout(case.search, searchable(case.ordinary, case.data), options.test, rng=options.seed, **shared)


def _directions(case: Case, share: float) -> Result | None:
    """For the edges that the data show and nothing directs, those at the effect's ends first."""
    graph, rivals = case.study.graph, surviving_class(case)
    seen = set(map(frozenset, case.results["pairs"].supported_edges))
    if rivals is None:
        return None
    edges = [(u, v) for u, mark, v in rivals.edges if mark == rivals.traits.open_mark and {u, v} in seen]
    ends = () if case.query is None else (case.query.treatment, case.query.outcome)
    edges = sorted(edges, key=lambda edge: set(edge).isdisjoint(ends))[:_MOST_LEANINGS]
    return check_directions(case.study_of(graph), edges) if edges else None


def _edits(repair: Repair) -> list[str]:
    found = (("edit", repair.edits), ("alternative", repair.alternatives))
    return [say(code, edit=edit.describe()) for code, edits in found for edit in edits]


def _repair(case: Case, share: float) -> Result | None:
    failed = any(case.results[name].rejected for name in _MENDABLE if name in case.results)
    if not failed and not case.study.graph.problems:
        return None
    ends = None if case.query is None else (case.query.treatment, case.query.outcome)
    return find_repair(case.ordinary, case.data, knowledge=case.knowledge, effect=ends)


_EFFECT = "a valid graph, and a cause and an effect that vary as numbers or as two groups", "treatment= and outcome="
# The three kinds of evidence weigh the same. Most claims of `pairs` are those of `graph`, so they are one kind.
CHECKS = {
    "knowledge": Check(
        "Does the graph agree with what you know?",
        _knowledge,
        lambda case: say("no knowledge") if case.knowledge is None else None,
        "the order in which things happen, or arrows known to be impossible", "knowledge=",
        faults=faults.of_knowledge,
    ),
    "graph": Check(
        "Do the missing arrows hold?",
        lambda case, share: check_graph(case.ordinary.at_share(share)),
        weight=lambda case: 0.8 * bool(claims_to_test(case.ordinary, case.study.graph)),
        faults=faults.of_claims,
        pictures=("claims",),
        lines=faults.flood,
    ),
    "pairs": Check(
        "Do pairs move together as the paths say?",
        lambda case, share: check_pairs(case.ordinary.at_share(share)),
        weight=lambda case: 0.2 * bool(case.study.graph.claims()),
        faults=faults.of_claims,
        pictures=("claims",),
    ),
    "constraints": Check(
        "Does what the hidden causes imply hold?",
        _constraints,
        weight=lambda case: 0.5 * bool(listed_constraints(case.study_of(case.study.graph))),
        faults=faults.of_constraints,
    ),
    "interventions": Check(
        "Did the experiments go as predicted?",
        lambda case, share: check_interventions(
            case.informed.at_share(share), regime=case.regime, baseline=case.baseline,
            targets=case.targets if len(case.targets) > 1 else None, environment=_environments(case),
        ),
        _lacks_experiments,
        "rows from a trial, or from any change that was made from outside", "regime=, targets= and baseline=",
        lambda case: 1.0,
        faults.of_experiments,
        lines=_located,
    ),
    "invariance": Check(
        "Is each mechanism the same everywhere?",
        lambda case, share: check_invariance(
            case.listed.at_share(share), environment=_environments(case), regime=case.regime, targets=case.targets
        ),
        _lacks_environments,
        "rows from two or more sites, groups or periods", "environment=",
        lambda case: 1.0,
        faults.of_environments,
    ),
    "holdout": Check(
        "Does the search's graph hold on rows it never saw?", _holdout, _lacks_search,
        "the search that found the graph, if one did", "search=",
    ),
    "directions": Check("Which way do the open arrows lean?", _directions, pictures=("misfits",)),
    "repair": Check("What is the smallest change that fits?", _repair, pictures=("edits",), lines=_edits),
    "effect_range": Check(
        "What is the effect, by this graph?", effect.as_drawn, effect.lacks_query, *_EFFECT,
        pictures=(None, "overlap", "balance", "curve")
    ),
    "routes": Check(
        "Do the routes to the effect agree?", compare_routes, weight=lambda case: 0.2 * (case.query is not None),
        faults=of_routes,
    ),
    "step_response": Check("What does a held step do over time?", effect.over_time, needs="a log of two numbers"),
    "rival_effects": Check("What is it, by the graphs that fit equally well?", effect.by_rivals, needs=_EFFECT[0]),
    "repaired_effect": Check("What is it, by the repaired graph?", effect.by_repair, needs=_EFFECT[0]),
    "sensitivity": Check(
        "What would overturn the effect?", effect.sensitivity, effect.lacks_query,
        "an effect that these rows can estimate", _EFFECT[1],
    ),
}  # fmt: skip
