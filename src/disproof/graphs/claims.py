"""The independence claims of a graph: one for each pair that some observed set separates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from disproof.graphs.bitsets import members, pick, union
from disproof.graphs.nodes import Node
from disproof.graphs.separation import Separators, blanket, separates
from disproof.graphs.structure import Structure

BASES = ("shipley", "local")
ONE_WAY = ("delayed", "timed")  # the rules of claims that are only about the effect of x on y, in time


class Claim(NamedTuple):
    """The statement that `x` and `y` are independent given the nodes in `given`.

    Attributes
    ----------
    x, y : Node
        The pair; `x` comes first in causal order.
    given : tuple of Node
        The conditioning set, in `node_order`.
    rule : str
        How the set was chosen: "parents" (those of both nodes), "local" (what shields `y` from all
        earlier nodes: in a DAG, its parents) or "ancestral" (a minimal set of the pair's ancestors).
        A "delayed" claim is about series, and one-way: the past of `x` adds nothing to the parents of `y`.
    """

    x: Node
    y: Node
    given: tuple[Node, ...]
    rule: str

    @property
    def pair(self) -> tuple[Node, Node]:
        """`x` and `y`."""
        return self.x, self.y

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The pair, then the conditioning set."""
        return (self.x, self.y, *self.given)


class Basis(NamedTuple):
    """The claims, and the non-adjacent pairs that have none."""

    claims: tuple[Claim, ...]
    untestable: tuple[tuple[Node, Node], ...]


class _NamedSets(dict[int, tuple[Node, ...]]):
    """Bitset to node names, so that claims with one conditioning set share one tuple."""

    def __init__(self, names: Sequence[Node]) -> None:
        self._names = names

    def __missing__(self, nodes: int) -> tuple[Node, ...]:
        named = self[nodes] = pick(self._names, nodes)
        return named


def find_basis(
    graph: Structure, names: Sequence[Node], observed: int, selection: int, basis: str, ends: int = -1, among: int = 0
) -> Basis:
    """Pair each observed node with the earlier ones that it is not adjacent to.

    Only the pairs with one node in `ends` (by default, all) or both in `among` are listed.
    """
    named = _NamedSets(names)
    order = [node for node in graph.order if observed >> node & 1]
    latest_first, place = order[::-1], {node: position for position, node in enumerate(order)}
    parents = [nodes & observed for nodes in graph.parents]
    entangled = _entangled(graph, observed, selection)
    new = tuple.__new__  # several times faster than Claim(...), and there can be half a million
    claims: list[Claim] = []
    untestable = []
    earlier = 0
    for position, y in enumerate(order):
        name, own_parents = names[y], parents[y]
        if ends >> y & 1:
            others = order[:position]
            for node in members(graph.adjacent[y] & earlier):
                others.remove(node)
        else:
            wanted = ends | among if among >> y & 1 else ends
            others = sorted(members(wanted & earlier & ~graph.adjacent[y]), key=place.__getitem__)
        if basis == "local":
            # The ordered local Markov property. Pairs inside the shield still get a claim of their own, below.
            shield = blanket(graph, y, earlier, selection) if entangled >> y & 1 else own_parents
            given, inside = named[shield], set(members(shield))
            claims += [new(Claim, (names[x], name, given, "local")) for x in others if x not in inside]
            others = [x for x in others if x in inside] if entangled >> y & 1 else []
        elif not entangled >> y & 1:
            claims += [new(Claim, (names[x], name, named[parents[x] | own_parents], "parents")) for x in others]
            others = []
        for x in others:
            both = parents[x] | own_parents
            if separates(graph, 1 << y, 1 << x, both | selection):
                claims.append(Claim(names[x], name, named[both], "parents"))
            elif (separator := Separators(graph, x, y, observed, selection).pruned(latest_first)) is not None:
                claims.append(Claim(names[x], name, named[separator], "ancestral"))
            else:
                untestable.append((names[x], name))
        earlier |= 1 << y
    return Basis(tuple(claims), tuple(untestable))


def _entangled(graph: Structure, observed: int, selection: int) -> int:
    """The nodes whose observed parents may fail to shield them from earlier nodes and their parents."""
    entangled = union(graph.anterior, selection) if selection else 0
    for tangle, _ in graph.cycles():
        entangled |= tangle
    for node in range(graph.count):
        if graph.spouses[node] or graph.neighbours[node] or graph.parents[node] & ~observed:
            entangled |= 1 << node
    return entangled
