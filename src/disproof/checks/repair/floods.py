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
    """Join the worst failed pair at every node at once, drop what that made needless, and repeat.

    All claims are tested again only once the pairs that had failed are done with, and not if no edit is left.
    """
    moves, trial, tested = trials.moves, trials.start, set()
    full = len(trial.edits) >= most
    while trial.failed and not full and trial not in tested:
        tested.add(trial)
        member, seen = trial.member, set()
        suspects = {frozenset(claim.pair): trial.strained[claim] for claim in trial.failed}
        while suspects and not full and member not in seen:
            seen.add(member)
            grown = _one_round(trials, member, suspects, most)
            member, full = thinned(trials, grown), len(moves.edits(grown)) >= most
        trial = trials.retest(member, trial) if full else trials.test(member)
    return trial


def _one_round(trials: Trials, base: Graph, suspects: dict[frozenset[Node], float], most: int) -> Graph:
    """`base` with at most one more edge at each node. `suspects`, the pairs' last misfits, is brought up to date.

    Edges seldom make a pair fail more, so only a pair that leads on its last misfit is tested (lazy greedy search).
    """
    moves, member, about = trials.moves, base, trials.claims_by_pair(base)
    busy: set[Node] = set()
    waiting = {pair: about[pair] for pair in suspects}
    fresh: set[frozenset[Node]] = set()
    while waiting and len(moves.edits(member)) < most:
        pair = max(waiting, key=lambda pair: round(suspects[pair], 6))
        claims = [claim for claim in waiting[pair] if busy.isdisjoint((claim.y,) if moves.by_node else pair)]
        if not claims:
            del waiting[pair]
        elif pair not in fresh:
            fresh.add(pair)
            if found := trials.worst_failure(claims):
                waiting[pair], suspects[pair] = [found[0]], found[1]
            else:
                del waiting[pair], suspects[pair]
        else:
            del waiting[pair]
            edges = [edge for edge in _joinings(trials, base, claims[0]) if edge[2] not in busy]
            grown = filter(None, (moves.permitted([*moves.editable(member), edge]) for edge in edges))
            if (moved := next(filter(moves.eligible, grown), None)) is not None:
                member = moved
                busy.update(pair)
    return member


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
