"""A graph that is far off: many edits at once, each judged by the few claims nearest to it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import inf

from disproof.adapters import Graph
from disproof.checks.implications import Implication
from disproof.checks.repair.edits import Edit
from disproof.checks.repair.moves import Moves
from disproof.checks.repair.trials import Trial, Trials
from disproof.graphs import ONE_WAY, Claim, Edge, Node, node_order
from disproof.table import lag_of

_FLOOD = 6  # nodes that fail on their own, or failed pairs that share no node


def flooded(moves: Moves, failed: Iterable[Claim | Implication]) -> bool:
    """Whether the failures lie so far apart that no few edits could touch them all."""
    if moves.by_node:
        return len({lag_of(claim.y)[0] for claim in failed}) > _FLOOD
    apart: set[Node] = set()
    for claim in failed:
        apart.update(claim.pair if apart.isdisjoint(claim.pair) else ())
    return moves.drawn.traits.as_drawn and len(apart) > 2 * _FLOOD


def node_by_node(trials: Trials, most: int) -> Trial:
    """Join the worst failed pair at every node at once, drop what that made needless, and repeat."""
    moves, trial, seen = trials.moves, trials.start, set()
    while trial.failed and len(trial.edits) < most and trial.member not in seen:
        seen.add(member := trial.member)
        busy: set[Node] = set()
        for claim in trial.failed:
            changed = (claim.y,) if moves.by_node else claim.pair
            if not busy.isdisjoint(changed) or len(moves.edits(member)) >= most:
                continue
            edges = [edge for edge in _joinings(trials, trial.member, claim) if edge[2] not in busy]
            grown = (moves.permitted([*moves.editable(member), edge]) for edge in edges)
            if (
                moved := next((graph for graph in grown if graph is not None and moves.eligible(graph)), None)
            ) is not None:
                member = moved
                busy.update(claim.pair)
        full = len(moves.edits(member)) >= most
        trial = trials.test(thinned(trials, member))
        if full:
            break
    return trial


def thinned(trials: Trials, member: Graph) -> Graph:
    """`member` without each added edge whose own pair, once parted, shows no failure."""
    for edit in trials.moves.edits(member):
        shorter = None if edit.removed or trials.needing(member, edit) else trials.undone(member, edit)
        parted = shorter is not None and trials.moves.claim_for(shorter, edit.x, edit.y) is not None
        if shorter is not None and parted and trials.moves.eligible(shorter):
            member = shorter
    return member


def redrawings(trials: Trials, trial: Trial, edit: Edit) -> list[Edit]:
    """The other ways to join the pair of an added arrow or hidden cause."""
    moves, x, y, found = trials.moves, edit.x, edit.y, []
    for edge in ((x, "->", y), (y, "->", x), (x, "<->", y)) if edit.added and not edit.removed else ():
        member = moves.permitted([*moves.undone(trial.member, edit), edge])
        if member is None or member == trial.member:
            continue
        near = [(cause, end) for own, end in ((x, y), (y, x)) for cause in node_order(member.parents(own) - {end})]
        claims = [moves.claim_for(member, *pair) for pair in near if pair[0] in member.observed]
        unknown = [claim for claim in claims if claim and frozenset(claim.pair) not in trial.failed_pairs]
        unknown += _against_time(trials, member, edge[0], edge[2]) if edge[1] == "->" else []
        others = [other for other in moves.edits(member) if other not in trial.edits]
        found += others if len(others) == 1 and not trials.failures(trials.run(unknown)).any() else []
    return found


def _joinings(trials: Trials, member: Graph, claim: Claim) -> list[Edge]:
    """The edges that could end a claim, the likeliest first."""
    if claim.rule in ONE_WAY:
        return [(claim.x, "->", claim.y)]
    ways = sorted(
        (claim.pair, claim.pair[::-1]),
        key=lambda way: (_strain(trials, member, *way), way[0] in member.descendants(way[1])),
    )
    return [*((u, "->", v) for u, v in ways), (claim.x, "<->", claim.y)]


def _strain(trials: Trials, member: Graph, cause: Node, effect: Node) -> float:
    """How badly the claims that follow from this direction would fail."""
    knowledge = trials.moves.knowledge
    if not (knowledge.allows(cause, effect) and knowledge.allows(effect, cause)):
        return 0.0 if knowledge.allows(cause, effect) else inf
    given = _observed(member, {cause, *member.parents(effect)})
    others = [node for node in _observed(member, member.parents(cause)) if node not in (effect, *given)]
    claims = _against_time(trials, member, cause, effect) or [Claim(x, effect, given, "local") for x in others]
    return round(float(trials.misfits(trials.run(claims)).sum()), 6)


def _against_time(trials: Trials, member: Graph, cause: Node, effect: Node) -> Sequence[Claim]:
    """On a log, the claim that the effect's past does not move the cause, unless that arrow is drawn too."""
    if not trials.moves.in_time or effect in member.parents(cause):
        return []
    return [Claim(effect, cause, _observed(member, member.parents(cause)), "delayed")]


def _observed(member: Graph, nodes: Iterable[Node]) -> tuple[Node, ...]:
    return tuple(node_order(set(nodes).intersection(member.observed)))
