"""The cases that a graph allows for one effect, and the part of the graph on which they rest. No data are read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from disproof.graphs import Edge, EffectCase, MixedGraph, Node, Pair, node_order
from disproof.knowledge import check_knowledge

_MOST_PAG_SPLITS = 64
_MOST_RIVAL_SETS = 3


class Case(NamedTuple):
    """Graphs that share one effect. Without an `adjustment` it is either `zero` or not identified."""

    graph: MixedGraph
    assumed: tuple[Pair, ...]
    zero: bool
    adjustment: frozenset[Node] | None


class Cases(NamedTuple):
    """All the `cases` of one effect, and the edges whose direction tells them apart."""

    cases: tuple[Case, ...]
    open_edges: tuple[Pair, ...]


def narrowed(graph: Any, knowledge: Any) -> Any:
    """The graph with what `knowledge` settles."""
    return graph if knowledge is None else check_knowledge(knowledge, graph.nodes).orient(graph)


def find_cases(graph: MixedGraph, treatment: Node, outcome: Node, *, by_parents: bool) -> Cases:
    """Split the class. `by_parents` splits and adjusts as IDA does: by the treatment's parents, where they serve."""
    if graph.traits.partly_directed:
        graph = _upstream(graph, [treatment, outcome])
    split, open_edges = graph.effect_cases(treatment, outcome)
    if graph.traits.circles:
        split = tuple(_split_pag(split[0], treatment, outcome))
        ends = {end for case in split for arrow in case.assumed for end in arrow} - {treatment}
        open_edges = tuple((treatment, end) for end in node_order(ends))
    elif by_parents:
        split = graph.effect_cases(treatment, outcome, by_parents=True).cases
    return Cases(tuple(Case(*case, _adjustment(case, treatment, outcome, by_parents)) for case in split), open_edges)


def _adjustment(case: EffectCase, treatment: Node, outcome: Node, by_parents: bool) -> frozenset[Node] | None:
    if by_parents and case.graph.is_adjustment_set(treatment, outcome, parents := case.graph.parents(treatment)):
        return parents
    return None if case.zero else case.graph.optimal_adjustment_set(treatment, outcome)


def _upstream(graph: MixedGraph, ends: list[Node]) -> MixedGraph:
    """A partly directed graph without the nodes that cannot cause `ends`: they, and faults among them, are idle."""
    # Here `<->` is a search's conflict between two directions, either of which may be right.
    edges = [(u, mark if mark == "->" else "--", v) for u, mark, v in graph.edges]
    kept = _behind(edges, [*ends, *graph.selection])
    return graph.replace(
        nodes=[node for node in graph.nodes if node in kept],
        edges=[edge for edge in graph.edges if edge[0] in kept and edge[2] in kept],
        latent=kept.intersection(graph.latent),
    )


def _split_pag(whole: EffectCase, treatment: Node, outcome: Node) -> Iterator[EffectCase]:
    """Settle the circles at the treatment one by one, until the effect is zero or identified or none is left."""
    # Under selection a tail need not be a cause, so the two branches would not cover the class.
    splits = 0 if any(mark in ("--", "o--") for _, mark, _ in whole.graph.edges) else _MOST_PAG_SPLITS
    pending = [whole]
    while pending:
        case = pending.pop()
        graph = case.graph
        circled = [v for u, mark, v in graph.edges if u == treatment and mark.startswith("o")]
        circled += [u for u, mark, v in graph.edges if v == treatment and mark.endswith("o")]
        if not (splits and circled) or case.zero or graph.optimal_adjustment_set(treatment, outcome) is not None:
            yield case
            continue
        splits -= 1
        causes = graph.possible_ancestors(outcome)
        other = min(node_order(circled), key=lambda node: (node != outcome, node not in causes))
        branches = []
        for arrow, known in (((other, treatment), "arrowheads"), ((treatment, other), "arrows")):
            try:
                branch = graph.orient(**{known: [arrow]})
            except ValueError:  # no graph of the class has this mark
                continue
            zero = outcome not in branch.possible_descendants(treatment)
            branches.append(EffectCase(branch, (*case.assumed, arrow), zero))
        pending += branches
        if not branches:
            yield case


def rival_sets(case: Case, treatment: Node, outcome: Node) -> list[frozenset[Node]]:
    """A few other valid sets, as unlike as possible: around the outcome, around the treatment, and minimal."""
    graph, parents = case.graph, case.graph.parents(treatment)
    sets = [
        graph.optimal_adjustment_set(treatment, outcome),
        parents if graph.is_adjustment_set(treatment, outcome, parents) else None,
        *islice(graph.iter_adjustment_sets(treatment, outcome), _MOST_RIVAL_SETS),
    ]
    others = [nodes for nodes in dict.fromkeys(sets) if nodes is not None and nodes != case.adjustment]
    return others[:_MOST_RIVAL_SETS]


def causal_nodes(graph: MixedGraph, treatment: Node, outcome: Node) -> set[Node]:
    """The outcome, and the nodes through which the treatment may act on it."""
    after = graph.possible_descendants(treatment)
    if outcome not in after:
        return {outcome}
    return _behind((edge for edge in graph.edges if edge[0] in after and edge[2] in after), [outcome])


def measured_causes(graph: MixedGraph, treatment: Node, outcome: Node) -> frozenset[Node]:
    """The measured causes of the outcome and of its mediators that the treatment cannot change."""
    around = {near for node in causal_nodes(graph, treatment, outcome) for near in graph.adjacent_to(node)}
    around &= graph.possible_ancestors(outcome) | graph.possible_ancestors(treatment)
    return frozenset(around.intersection(graph.observed) - graph.possible_descendants(treatment) - {treatment})


def _behind(edges: Iterable[Edge], ends: list[Node]) -> set[Node]:
    """`ends`, and the nodes that lead to them along edges with no arrowhead pointing back."""
    earlier = defaultdict(set)
    for u, mark, v in edges:
        if not mark.startswith("<"):
            earlier[v].add(u)
        if not mark.endswith(">"):
            earlier[u].add(v)
    found, pending = set(ends), list(ends)
    while pending:
        fresh = earlier[pending.pop()] - found
        found |= fresh
        pending += fresh
    return found


def relevant_nodes(graph: MixedGraph, cases: Iterable[Case], treatment: Node, outcome: Node) -> tuple[Node, ...]:
    """The possible causal paths, the treatment's possible parents, and every adjustment set."""
    nodes = {treatment, *(graph.adjacent_to(treatment) - graph.children(treatment))}
    for case in cases:
        nodes.update(causal_nodes(case.graph, treatment, outcome), case.adjustment or ())
    return tuple(node_order(nodes))
