"""What a graph says about a lever that is held: which nodes carry its effect, and which must be allowed for."""

from __future__ import annotations

from collections.abc import Hashable

from disproof.adapters import Graph
from disproof.graphs import node_order
from disproof.regression import Given


def opened(graph: Graph, lever: Hashable) -> Graph:
    """The graph with the lever's controllers off: less the arrows into it from its own effects."""
    read = graph.parents(lever) & graph.descendants(lever)
    kept = [(u, mark, v) for u, mark, v in graph.edges if not (mark == "->" and v == lever and u in read)]
    return graph.replace(edges=kept) if read else graph


def back_doors(graph: Graph, lever: Hashable) -> Graph:
    """The graph without the arrows out of `lever`."""
    return graph.replace(edges=[edge for edge in graph.edges if edge[:2] != (lever, "->")])


def carriers(graph: Graph, lever: Hashable, outcome: Hashable) -> frozenset[Hashable]:
    """The nodes on the arrows from `lever` to `outcome`, with the outcome; none if there is no such path."""
    graph = opened(graph, lever)
    return graph.descendants(lever) & (graph.ancestors(outcome) | {outcome}) - {lever}


def other_inputs(graph: Graph, lever: Hashable, outcome: Hashable) -> Given | None:
    """Measured nodes that block every back door and take up most noise, or None if no set does."""
    graph = opened(graph, lever)
    if not graph.loops:
        found = graph.optimal_adjustment_set(lever, outcome)
        return None if found is None else tuple(node_order(found))
    beside = set(graph.observed) - graph.descendants(lever) - {lever}
    feeding = beside & frozenset().union(*map(graph.parents, carriers(graph, lever, outcome)))
    apart = back_doors(graph, lever)
    sets = feeding, feeding | (beside & graph.parents(lever)), beside & graph.ancestors(outcome)
    return next((tuple(node_order(given)) for given in sets if apart.separated(lever, outcome, given)), None)


def known_causes(graph: Graph, node: Hashable) -> Given | None:
    """The measured nodes that may cause `node`, or None if it may have a hidden cause."""
    around = graph.parents(node) | (graph.adjacent_to(node) - graph.children(node))
    confounded = any(mark not in ("->", "--") and node in (u, v) for u, mark, v in graph.edges)
    return None if confounded or not around <= set(graph.observed) else tuple(node_order(around))
