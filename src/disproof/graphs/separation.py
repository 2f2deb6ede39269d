"""Separation, for every circle-free graph.

Z separates x from y exactly when it cuts them apart in the *moral graph* of the anterior of
x, y and Z, where two nodes are joined if a path of colliders alone connects them. That graph
is never built: `Flood` walks it on demand, in time linear in the edges it meets.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

from disproof.graphs.bitsets import members, reach, union
from disproof.graphs.structure import Structure


class Flood:
    """What `start` reaches in the moral graph of the anterior set `within`, stopping at `blockers`.

    `inside` holds the nodes it passed through; `touched` adds the blockers it ran into.
    """

    def __init__(self, structure: Structure, start: int, blockers: int, within: int) -> None:
        self._structure = structure
        self._blockers = blockers
        self._within = within
        self._entered = self.inside = self.touched = 0
        self._spread(start)

    def unblock(self, nodes: int) -> None:
        """Stop blocking at `nodes`, and flow on through those already touched."""
        self._blockers &= ~nodes
        self._spread(nodes & self.touched)

    def _spread(self, frontier: int) -> None:
        structure = self._structure
        while frontier:
            self.inside |= frontier
            unentered = self._within & ~self._entered
            entered = beside = 0
            for node in members(frontier):
                entered |= structure.children[node]
                beside |= structure.neighbours[node]
            entered = reach(structure.spouses, (frontier | entered) & unentered, unentered)
            self._entered |= entered
            self.touched |= entered | beside | union(structure.parents, entered)
            frontier = self.touched & ~self._blockers & ~self.inside


def separates(structure: Structure, xs: int, ys: int, given: int) -> bool:
    """Whether `given` blocks every path between `xs` and `ys`."""
    within = union(structure.anterior, xs | ys | given)
    return not Flood(structure, xs, given | ys, within).touched & ys


def connected(structure: Structure, start: int, given: int) -> int:
    """Every node that `given` does not separate from `start`: one walk, where `separates` would need one for each.

    A walk is open if it turns back at colliders in `given`, and passes the other nodes outside it.
    """
    at_tail = new_at_tail = start
    at_head = new_at_head = 0
    while new_at_tail | new_at_head:
        passing = new_at_tail & ~given
        to_arrowheads = passing | new_at_head & given
        to_children = passing | new_at_head & ~given
        new_at_tail = (union(structure.parents, to_arrowheads) | union(structure.neighbours, passing)) & ~at_tail
        new_at_head = (union(structure.spouses, to_arrowheads) | union(structure.children, to_children)) & ~at_head
        at_tail |= new_at_tail
        at_head |= new_at_head
    return (at_tail | at_head) & ~given & ~start


def blanket(structure: Structure, node: int, among: int, selection: int) -> int:
    """The smallest part of `among` that separates `node` from the rest of it."""
    among &= ~(1 << node)
    within = union(structure.anterior, among | selection | 1 << node)
    return Flood(structure, 1 << node, among | selection, within).touched & among


class Separators:
    """The sets of `allowed` nodes that, with `selection`, separate the nodes `x` and `y`.

    If any does, one lies in the anterior of x, y and the selection; all minimal ones do.
    """

    def __init__(self, structure: Structure, x: int, y: int, allowed: int, selection: int) -> None:
        self._structure = structure
        self._x, self._y, self._selection = 1 << x, 1 << y, selection
        self._within = union(structure.anterior, self._x | self._y | selection)
        self._candidates = allowed & self._within & ~self._x & ~self._y

    def _flood(self, start: int, blockers: int) -> Flood:
        return Flood(self._structure, start, blockers | self._selection | self._x | self._y, self._within)

    def nearest_y(self) -> int | None:
        """The separator that lies closest around y, or None if there is no separator."""
        touched = self._flood(self._y, self._candidates).touched
        return None if touched & self._x else touched & self._candidates

    def pruned(self, order: Iterable[int]) -> int | None:
        """All candidates, less each one in `order` that separation survives without; None if they fail."""
        kept = self._candidates
        from_y = self._flood(self._y, kept)
        if from_y.touched & self._x:
            return None
        from_x = self._flood(self._x, kept)
        for node in order:
            bit = 1 << node
            if bit & kept and not bit & from_x.touched & from_y.touched:
                kept ^= bit
                from_x.unblock(bit)
                from_y.unblock(bit)
        return kept

    def minimal(self) -> Iterator[int]:
        """Every minimal separator, once: start beside x, and push one member at a time towards y."""
        seen = set()
        sides = deque([self._x])
        while sides:
            around = self._flood(sides.popleft(), self._candidates).touched
            if around & self._y:
                continue
            around &= self._candidates
            separator = self._flood(self._y, around).touched & around
            if separator not in seen:
                seen.add(separator)
                yield separator
                side = self._flood(self._x, separator).inside
                sides.extend(side | 1 << node for node in members(separator))
