"""The graphs that fit as well as the drawn one, and the directions that experiments settle."""

from __future__ import annotations

from collections import defaultdict

from disproof.adapters import Graph
from disproof.audit.case import Case, Results
from disproof.audit.sentences import say
from disproof.checks import PairImplication, Shift
from disproof.graphs import Node

# In half-widths of its interval: how far a cause must have been pushed for a still neighbour to mean something.
_CLEAR_PUSH = 1.5


def surviving_class(case: Case) -> Graph | None:
    """The graphs, if any, that make the same claims, less those that knowledge or an experiment excludes."""
    graph, knowledge, checks = case.informed.graph, case.knowledge, case.results
    if graph.problems or graph.loops or graph.covariates:
        return None
    rivals = graph if graph.traits.is_class else graph.cpdag() if graph.is_measured_dag else graph.pag()
    pairs = [pair for u, _, v in rivals.edges for pair in ((u, v), (v, u))]
    known = [(u, v) for u, v in pairs if knowledge is not None and not knowledge.allows(v, u)]
    shown = list(directed_by_experiments(graph, checks))
    for heads in (known + shown, known):
        try:
            return rivals.orient(arrowheads=heads) if heads else rivals
        except ValueError:  # they contradict the graph, which the checks report
            continue
    return rivals


def directed_by_experiments(graph: Graph, checks: Results) -> dict[tuple[Node, Node], str]:
    """The arrows whose direction an experiment could have contradicted and did not, with what it showed.

    Targets that were found by the graph's own arrows cannot also settle them.
    """
    result = checks.get("interventions")
    if result is None or result.located is not None:
        return {}
    shown: dict[tuple[Node, Node], str] = {
        (arrow.cause, arrow.effect): say("only direction", cause=arrow.cause, effect=arrow.effect)
        for arrow in result.settled
        if not result.rejected
    }
    sizes = {frozenset((claim.x, claim.y)): claim.effect_size for claim in edge_claims(checks) if claim.rule == "alone"}
    failed = {failure.regime for failure in result.failures}
    still = {(found.regime, found.node) for found in result.predictions if found.rule == "stays put"}
    pushes: dict[tuple[object, Node], float] = defaultdict(float)
    for shift in (shift for shift in result.shifts if not shift.opposite):
        pushes[shift.regime, shift.node] = max(pushes[shift.regime, shift.node], push(shift))
    for regime, targets in result.targets:
        if len(targets) != 1 or regime in failed:
            continue
        (target,) = targets
        for child in graph.children(target):
            if pushes[regime, child] > _CLEAR_PUSH:
                shown[target, child] = say("child moved", child=child, regime=regime, target=target)
        for parent in graph.parents(target):
            strength = sizes.get(frozenset((parent, target)), 0)
            if (regime, parent) in still and pushes[regime, target] * strength > _CLEAR_PUSH:
                shown[parent, target] = say("parent stayed", parent=parent, regime=regime, target=target)
    return shown


def push(shift: Shift) -> float:
    """How far the node moved, in half-widths of its interval."""
    reach = (shift.observed_interval[1] - shift.observed_interval[0]) / 2
    return abs(shift.observed) / reach if reach > 0 else 0.0


def edge_claims(checks: Results) -> list[PairImplication]:
    """The tested dependences between the ends of edges."""
    return [
        claim for claim in checks["pairs"].implications if claim.predicted == "dependent" and claim.rule != "collider"
    ]
