"""The graphs that could explain failed claims, from which to judge whether those bear on an effect."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import networkx as nx

from disproof.graphs import Edge, MixedGraph, Node, Pair, node_order
from disproof.knowledge import Knowledge


class Mended(NamedTuple):
    """A `graph` in which the `pairs` may depend on each other."""

    pairs: tuple[Pair, ...]
    graph: MixedGraph


def mended_graphs(
    graph: MixedGraph, pairs: Sequence[Pair], ends: Pair, controls: Collection[Node], knowledge: Knowledge | None
) -> Iterator[Mended]:
    """For each pair an arrow either way and a hidden cause; and one hidden cause for each connected group of pairs.

    A negative control shares its hidden cause with both `ends`. Pairs of which neither node can reach those are idle.
    """
    upstream = {*ends, *graph.selection}
    upstream |= {node for end in upstream for node in graph.ancestors(end)}

    def with_edges(edges: Sequence[Edge]) -> MixedGraph:
        return graph.replace(edges=[*graph.edges, *edges], kind="cyclic" if graph.loops else "admg")

    for u, v in pairs:
        if upstream.isdisjoint((u, v)):
            continue
        yield Mended(((u, v),), with_edges([(u, "<->", v)]))
        for cause, effect in ((u, v), (v, u)):
            if (graph.loops or effect not in graph.ancestors(cause)) and (
                knowledge is None or knowledge.allows(cause, effect)
            ):
                yield Mended(((u, v),), with_edges([(cause, "->", effect)]))
    links = nx.Graph([*pairs, *((node, ends[1]) for node in controls)])
    for group in nx.connected_components(links):
        if len(group) > 2 and not upstream.isdisjoint(group):
            shared = [(u, "<->", v) for u, v in combinations(node_order(group), 2)]
            # Only the pairs on the ways between the two ends need be to blame.
            own = tuple(pair for pair in pairs if pair[0] in group)
            near = tuple(pair for pair in own if not set(pair).isdisjoint(ends))
            yield Mended(near or own, with_edges(shared))
