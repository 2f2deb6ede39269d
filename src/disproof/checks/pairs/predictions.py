"""What a graph's paths predict for each pair of measured nodes: alone, and given others."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from disproof.graphs import SYMMETRIC_MARKS, Claim, MixedGraph, Node, Pair, node_order


class Predictions(NamedTuple):
    """Statements that should hold, statements that should fail, and the edges that no measured set isolates."""

    independent: list[Claim]
    dependent: list[Claim]
    edges: list[Pair]
    entangled: list[Pair]


def predict(graph: MixedGraph) -> Predictions:
    """Each pair alone; then given what separates it, given a collider, or given what isolates its edge."""
    observed = node_order(graph.observed)
    measured = set(observed)
    member = graph if graph.problems else graph.member()
    drawn = sorted(graph.edges, key=lambda edge: edge[1] not in SYMMETRIC_MARKS)
    edges = {frozenset((u, v)): (u, v) for u, _, v in drawn if u in measured and v in measured}

    arrows_only = member.traits.plain_dag and not graph.problems and not graph.selection
    # There only a shared ancestor joins two nodes, which spares a search of the paths for each pair.
    lineage = {node: member.ancestors(node) | {node} for node in observed if arrows_only}

    independent = [claim for claim in graph.claims() if claim.given]
    dependent, entangled = [], []
    apart = set()
    # A path through a block of covariates may be open, but need not be.
    sure = graph.replace(covariates=()) if graph.covariates else graph
    for x, y in combinations(observed, 2):
        if edge := edges.get(frozenset((x, y))):
            dependent.append(Claim(*edge, (), "alone"))
        elif lineage[x].isdisjoint(lineage[y]) if arrows_only else graph.separated(x, y):
            independent.append(Claim(x, y, (), "alone"))
            apart.add(frozenset((x, y)))
        elif sure is graph or not sure.separated(x, y):
            dependent.append(Claim(x, y, (), "alone"))

    plain = bool(graph.problems) or (arrows_only and not graph.latent)
    for u, v in edges.values():
        given = _other_parents(member, u, v) & measured if plain else _isolating_set(member, u, v)
        if given is None:
            entangled.append((u, v))
        elif given:
            dependent.append(Claim(u, v, tuple(node_order(given)), "edge"))

    heads = _arrowheads(member, measured)
    for claim in graph.claims():
        x, y = claim.pair
        base = () if frozenset((x, y)) in apart else claim.given
        for collider in node_order((heads[x] & heads[y]).difference(base)):
            opened = tuple(node_order([*base, collider]))
            if not sure.separated(x, y, opened):
                dependent.append(Claim(x, y, opened, "collider"))
    return Predictions(independent, dependent, node_order(edges.values()), entangled)


def _other_parents(graph: MixedGraph, u: Node, v: Node) -> frozenset[Node]:
    return graph.parents(u if v in graph.parents(u) else v) - {u, v}


def _isolating_set(member: MixedGraph, u: Node, v: Node) -> frozenset[Node] | None:
    """Measured nodes that would separate the pair but for its edge."""
    without = member.remove_edge(u, v)
    parents = _other_parents(member, u, v).intersection(member.observed)
    return parents if without.separated(u, v, parents) else next(without.minimal_separators(v, u), None)


def _arrowheads(graph: MixedGraph, measured: set[Node]) -> dict[Node, set[Node]]:
    """For each node, the measured nodes at which one of its edges has an arrowhead."""
    heads: dict[Node, set[Node]] = defaultdict(set)
    for u, mark, v in graph.edges:
        if mark.endswith(">") and v in measured:
            heads[u].add(v)
        if mark.startswith("<") and u in measured:
            heads[v].add(u)
    return heads
