"""Where a graph disagrees with the knowledge."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from disproof.graphs import MixedGraph, Node, Pair, edge_text, node_order

if TYPE_CHECKING:
    from disproof.knowledge.knowledge import Knowledge

_Graph = TypeVar("_Graph", bound=MixedGraph)


class Violation(tuple[Node, Node]):
    """The pair ``(cause, effect)`` of an arrow on which a graph and the knowledge disagree, with the `reason`."""

    reason: str

    def __new__(cls, arrow: Pair, reason: str = "") -> Violation:
        violation = super().__new__(cls, arrow)
        violation.reason = reason
        return violation

    def __repr__(self) -> str:
        return self.reason


def plain_violations(known: Knowledge, graph: MixedGraph) -> list[Violation]:
    """What each edge shows by itknown."""
    found = {}
    for u, mark, v in graph.edges:
        if mark == "->" and not known.allows(u, v):
            found[u, v] = f"{u} -> {v} is impossible: {known._objection(u, v)}"
        elif mark == "--" and graph.traits.partly_directed and not (known.allows(u, v) or known.allows(v, u)):
            found[u, v] = f"{u} -- {v} is impossible in either direction"
    drawn = {frozenset(edge[::2]): edge for edge in sorted(graph.edges, key=lambda edge: edge[1] == "->")}
    either_way = graph.traits.open_mark
    for u, v in known.required:
        edge = drawn.get(frozenset((u, v)))
        if edge is None:
            found[u, v] = f"{u} -> {v} is required, but missing"
        elif graph.traits.cyclic:
            if (u, "->", v) not in graph.edges:
                found[u, v] = f"{u} -> {v} is required, but the graph has only {edge_text(edge)}"
        elif edge[1] != either_way and edge not in ((u, "->", v), (u, "o->", v), (v, "o--", u), (v, "->", u)):
            found[u, v] = f"{u} -> {v} is required, but the graph has {edge_text(edge)}"
    return [Violation(arrow, found[arrow]) for arrow in node_order(found)]


def joint_violations(known: Knowledge, graph: MixedGraph) -> list[Violation]:
    """Open edges that could each follow the knowledge, but not all at once."""
    heads = arrowheads(known, graph)
    if graph.traits.as_drawn or graph.problems or _oriented(graph, known.required, heads) is not None:
        return []
    found = []
    for u, v in dict.fromkeys([*known.required, *heads]):
        oriented = _oriented(graph, [(u, v)] if known.requires(u, v) else [], [(u, v)])
        if oriented is None:
            reason = (
                f"{v} -> {u} is impossible ({known._objection(v, u)}), yet directing that edge as the knowledge "
                "asks makes a cycle or a collider that the graph does not have"
            )
            found.append(Violation((v, u), reason))
        graph = oriented or graph
    return found


def arrowheads(known: Knowledge, graph: MixedGraph) -> list[Pair]:
    """Pairs (u, v) whose edge is open at v, where v cannot cause u."""
    either_way = graph.traits.open_mark
    open_ends = [(v, u) for u, mark, v in graph.edges if mark in (either_way, "o->")]
    open_ends += [(u, v) for u, mark, v in graph.edges if mark == either_way]
    return [(u, v) for u, v in open_ends if not known.allows(v, u)]


def _oriented(graph: _Graph, arrows: Iterable[Pair], arrowheads: Iterable[Pair]) -> _Graph | None:
    try:
        return graph.orient(arrows, arrowheads=arrowheads)
    except ValueError:
        return None
