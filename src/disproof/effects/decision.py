"""Which side of a threshold the effect is on, once every way of mending the failed claims is allowed for.

Each mended graph keeps the best standing route that is still valid in it. A claim blocks the decision if some mended
graph keeps none; otherwise the decision must hold by whichever routes are kept.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import inf
from typing import NamedTuple

from disproof.effects.identification.repairs import mended_graphs
from disproof.effects.records import Answer, Effect
from disproof.effects.routes import Found, Routes
from disproof.graphs import MixedGraph, Node, Pair
from disproof.knowledge import Knowledge
from disproof.notes import Note

_BLOCKED = "the data contradict the graph at {pairs:pairs 4}, and mending that could change the estimate"
_CONTROL = "{nodes:list 4} cannot be caused by {treatment} yet follows it and {outcome}, which points to confounding"
_SETS = Note("sets_disagree", "adjustments that the graph calls equally valid give different effects")
_ROUTES = Note("routes_disagree", "the routes contradict each other, and no experiment or second route backs either")


class Doubts(NamedTuple):
    """Held against the graph: `pairs` that should be independent, `controls`, and two valid sets that differ."""

    pairs: tuple[Pair, ...]
    controls: tuple[Node, ...]
    unequal_sets: tuple[tuple[Node, ...], ...]


class Ruling(NamedTuple):
    """The `standing` answers, best first, of which the first `n_resting` count. The decision rests on `span`."""

    standing: list[Found]
    n_resting: int
    span: tuple[float, float]
    blocking: tuple[Pair, ...]
    withheld: tuple[Note, ...]


def rule_on_routes(
    routes: Routes, graph: MixedGraph, ends: Pair, doubts: Doubts, relevant: Collection[Node],
    knowledge: Knowledge | None,
) -> Ruling:  # fmt: skip
    standing = routes.standing
    if not standing:
        return Ruling([], 0, (-inf, inf), (), tuple(dict.fromkeys(one.reason for one, _ in routes.unidentified)))
    survivors = _survivors(standing, graph, ends, doubts, relevant, knowledge)
    lost = [any(not any(one is other for other in kept) for _, kept in survivors) for one in standing]
    if not routes.rivals:
        # A route that every mended graph keeps goes first.
        order = sorted(range(len(standing)), key=lambda at: (not standing[at].usable, lost[at], at))
        standing, lost = [standing[at] for at in order], [lost[at] for at in order]
    resting = standing if routes.rivals else standing[:1]
    deciding, undone = list(resting), []
    for pairs, kept in survivors:
        best = [one for one in standing if one.usable and any(one is other for other in kept)][:1]
        deciding += best
        undone += [pairs] * (not (best or any(one is resting[0] for one in kept)))
    blocking = tuple(dict.fromkeys(pair for pairs in undone for pair in pairs))

    withheld = [
        *(one.reason for one, _ in routes.unidentified),
        *(doubt for one in resting for doubt in one.effect.doubts),
    ]
    against = _objections(routes, ends, doubts, blocking) + [_SETS] * (() in undone)
    # Routes that each fall to a different repair still vouch for each other, unless a sounder one is there.
    standing = [
        one._replace(effect=one.effect._replace(contradicted=bool(against) or (own and not lost[0])))
        for one, own in zip(standing, lost)
    ]
    span = min(one.effect.interval[0] for one in deciding), max(one.effect.interval[1] for one in deciding)
    withheld = list(dict.fromkeys([*against, *withheld]))
    return Ruling(standing, len(resting), (-inf, inf) if withheld else span, blocking, tuple(withheld))


def _survivors(
    standing: Sequence[Found], graph: MixedGraph, ends: Pair, doubts: Doubts, relevant: Collection[Node],
    knowledge: Knowledge | None,
) -> list[tuple[tuple[Pair, ...], list[Found]]]:  # fmt: skip
    """For each way of mending some pairs, the routes that it leaves valid.

    Unequal sets that no mended graph explains count as one more way, without pairs, which leaves no adjustment.
    """

    def holds(one: Found, mended: MixedGraph) -> bool:
        return ends[1] not in mended.descendants(ends[0]) if one.estimate is None else one.plan.holds_in(mended, *ends)

    unexplained, survivors = bool(doubts.unequal_sets), []
    if graph.traits.as_drawn:
        for pairs, mended in mended_graphs(graph, doubts.pairs, ends, doubts.controls, knowledge):
            survivors.append((pairs, [one for one in standing if holds(one, mended)]))
            unexplained = unexplained and all(mended.is_adjustment_set(*ends, nodes) for nodes in doubts.unequal_sets)
    else:  # in a class, a failed claim also undoes the directions that were inferred from it
        trials = [one for one in standing if one.plan.route == "experiment"]
        survivors = [((pair,), trials) for pair in doubts.pairs if not set(pair).isdisjoint(relevant)]
    return survivors + [((), [one for one in standing if one.plan.route != "adjustment"])] * unexplained


def _objections(routes: Routes, ends: Pair, doubts: Doubts, blocking: tuple[Pair, ...]) -> list[Note]:
    """Why the standing routes themselves are contradicted."""
    objections = []
    if controls := tuple(node for node in doubts.controls if any(node in pair for pair in blocking)):
        objections.append(Note("negative_control", _CONTROL, nodes=controls, treatment=ends[0], outcome=ends[1]))
    if others := tuple(pair for pair in blocking if set(pair).isdisjoint(controls)):
        objections.append(Note("failed_claims", _BLOCKED, pairs=others))
    kinds = [one.plan.route for one in routes.standing if one.usable]
    if routes.set_aside and len(kinds) < 2 and not any(one.plan.route == "experiment" for one in routes.standing):
        objections.append(_ROUTES)
    return objections


def answer_for(span: tuple[float, float], rivals: Sequence[Effect], threshold: float) -> Answer:
    """`rivals` are the estimates, of different graphs, that could still be the true one."""
    if span[0] > threshold:
        return "above"
    if span[1] <= threshold:
        return "below"
    sound = [one.interval for one in rivals if not one.doubts]
    if any(low > threshold for low, _ in sound) and any(high <= threshold for _, high in sound):
        return "depends on the graph"
    return "unknown" if span == (-inf, inf) else "too close to call"
