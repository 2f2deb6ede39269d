"""The bitset form of a graph that the algorithms work on."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from disproof.graphs.bitsets import first, members, merge, reach, union
from disproof.graphs.edges import Link


class Structure:
    """Each node's parents, children, spouses (`<->`) and neighbours (`--`).

    An edge with a circle mark only makes its ends adjacent. Finish editing before reading
    `order` or `anterior`, which are cached.
    """

    def __init__(self, count: int, links: Iterable[Link] = ()) -> None:
        self.count = count
        self.everything = (1 << count) - 1
        self.parents = [0] * count
        self.children = [0] * count
        self.spouses = [0] * count
        self.neighbours = [0] * count
        self.adjacent = [0] * count
        for u, mark, v in links:
            self.add(u, mark, v)

    def add(self, u: int, mark: str, v: int) -> None:
        """Add an edge beside any that the pair has."""
        self.adjacent[u] |= 1 << v
        self.adjacent[v] |= 1 << u
        if mark == "->":
            self.children[u] |= 1 << v
            self.parents[v] |= 1 << u
        elif mark in ("<->", "--"):
            relation = self.spouses if mark == "<->" else self.neighbours
            relation[u] |= 1 << v
            relation[v] |= 1 << u

    def direct(self, u: int, v: int) -> None:
        """Turn `u -- v` into `u -> v`."""
        self.neighbours[u] &= ~(1 << v)
        self.neighbours[v] &= ~(1 << u)
        self.children[u] |= 1 << v
        self.parents[v] |= 1 << u

    def copy(self) -> Structure:
        """An editable twin."""
        twin = Structure(self.count)
        twin.parents[:], twin.children[:], twin.adjacent[:] = self.parents, self.children, self.adjacent
        twin.spouses[:], twin.neighbours[:] = self.spouses, self.neighbours
        return twin

    def links(self) -> list[Link]:
        """The edges, symmetric ones once and from their lower end."""
        links: list[Link] = []
        for u in range(self.count):
            links += [(u, "->", v) for v in members(self.children[u])]
            for mark, relation in (("<->", self.spouses), ("--", self.neighbours)):
                if relation[u]:
                    links += [(u, mark, v) for v in members(relation[u]) if u < v]
        return links

    @cached_property
    def acyclic_order(self) -> list[int]:
        """The topological order that always takes the lowest available node; it stops short at cycles."""
        return self._sorted(self.everything)

    @cached_property
    def order(self) -> list[int]:
        """`acyclic_order`, continued through cycles so that it holds every node."""
        order = list(self.acyclic_order)
        while len(order) < self.count:
            left = self.everything - sum(1 << node for node in order)
            entry = first(last_block(self.parents, self.children, left))
            order += [entry, *self._sorted(left ^ (1 << entry))]
        return order

    def _sorted(self, left: int) -> list[int]:
        parents = self.parents
        available = sum(1 << node for node in members(left) if not parents[node] & left)
        order = []
        while available:
            node = first(available)
            order.append(node)
            available ^= 1 << node
            left ^= 1 << node
            for child in members(self.children[node] & left):
                if not parents[child] & left:
                    available |= 1 << child
        return order

    @cached_property
    def anterior(self) -> list[int]:
        """Each node with all that lies behind it along directed and undirected edges."""
        behind = merge(self.parents, self.neighbours)
        anterior = [0] * self.count
        known = 0
        for node in self.order:
            nearby = reach(behind, 1 << node, ~known)
            anterior[node] = nearby | union(anterior, union(behind, nearby) & known)
            known |= 1 << node
        return anterior

    def cycles(self) -> list[tuple[int, list[int]]]:
        """For each tangle of directed cycles, its nodes and one closed walk round a cycle in it."""
        left = self.everything - sum(1 << node for node in self.acyclic_order)
        found = []
        while left:
            start = left & -left
            tangle = reach(self.children, start, left) & reach(self.parents, start, left)
            left ^= tangle
            if tangle != start:
                walk = [first(tangle)]
                while walk[-1] not in walk[:-1]:
                    walk.append(first(self.children[walk[-1]] & tangle))
                found.append((tangle, walk[walk.index(walk[-1]) :]))
        return found


def last_block(forward: list[int], backward: list[int], nodes: int) -> int:
    """Some of `nodes` that all lead to each other along `forward`, and to no other of them."""
    candidates = nodes
    while candidates:
        start = candidates & -candidates
        block = reach(forward, start, nodes)
        candidates = block & ~reach(backward, start, nodes)
    return block
