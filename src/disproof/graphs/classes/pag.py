"""Partial ancestral graphs: their end marks, Zhang's (2008) orientation rules, and the PAG of a MAG."""

from __future__ import annotations

from collections.abc import Iterable

from disproof.graphs.bitsets import first, members, merge, reach, union, unshielded_reach
from disproof.graphs.edges import SYMMETRIC_MARKS, Link
from disproof.graphs.kinds import ENDS
from disproof.graphs.structure import Structure

TAIL, HEAD, CIRCLE = range(3)
_ENDS = {mark: tuple(map("->o".index, ends)) for mark, ends in ENDS.items()}


class MarkConflictError(Exception):
    """An end of the edge between two nodes would have to be both a tail and an arrowhead."""


class Marks:
    """The ends of every edge: `near[mark][u]` holds v if u's end has that mark, and `far[mark][u]` if v's has."""

    def __init__(self, count: int, links: Iterable[Link]) -> None:
        self.count = count
        self.near = [[0] * count for _ in range(3)]
        self.far = [[0] * count for _ in range(3)]
        for u, mark, v in links:
            for node, other, end in zip((u, v), (v, u), _ENDS[mark]):
                self.near[end][node] |= 1 << other
                self.far[end][other] |= 1 << node
        self.adjacent = merge(*self.near)

    def links(self) -> list[Link]:
        """The edges, symmetric ones once and from their lower end."""
        return [
            (u, mark, v)
            for mark, (near, far) in _ENDS.items()
            for u in range(self.count)
            for v in members(self.near[near][u] & self.far[far][u])
            if u < v or mark not in SYMMETRIC_MARKS
        ]

    def related(self, near: int, far: int) -> list[int]:
        """For each node, those joined to it by an edge with these ends."""
        return [here & there for here, there in zip(self.near[near], self.far[far])]

    def parents(self, node: int) -> int:
        """The nodes with a `->` into `node`."""
        return self.near[HEAD][node] & self.far[TAIL][node]

    def strangers(self, node: int) -> int:
        """All other nodes that are not adjacent to `node`."""
        return ~(self.adjacent[node] | 1 << node)

    def settle(self, node: int, other: int, end: int) -> None:
        """Put `end` at `node`, on its edge with `other`."""
        if not (self.near[CIRCLE][node] | self.near[end][node]) >> other & 1:
            raise MarkConflictError(node, other)
        self.near[CIRCLE][node] &= ~(1 << other)
        self.far[CIRCLE][other] &= ~(1 << node)
        self.near[end][node] |= 1 << other
        self.far[end][other] |= 1 << node

    def new_colliders(self, before: Marks) -> int:
        """The nodes where two non-adjacent nodes collide that did not in `before`."""
        return sum(
            1 << node
            for node, heads in enumerate(self.near[HEAD])
            if any(heads & self.strangers(other) for other in members(heads & ~before.near[HEAD][node]))
        )

    def collider_path_starts(self, ends: int, target: int) -> int:
        """Nodes not adjacent to `target` that start a path into one of `ends`, by colliders that are its parents."""
        parents = self.parents(target)
        if not ends & parents:
            return 0
        colliders = reach(self.related(HEAD, HEAD), ends & parents, parents)
        return union(self.near[HEAD], colliders) & self.strangers(target)


def invariant_marks(mag: Structure, *, tails: bool = True) -> Marks:
    """The PAG: the marks that every MAG equivalent to `mag` shares; `tails=False` may miss some tails."""
    marks = Marks(mag.count, [(u, "o-o", v) for u, _, v in mag.links()])
    for node, heads in enumerate(merge(mag.parents, mag.spouses)):
        for other in members(heads):
            if heads & marks.strangers(other):
                marks.settle(node, other, HEAD)
    apply_rules(marks, mag, tails=tails)
    return marks


def apply_rules(marks: Marks, mag: Structure | None, *, tails: bool = True) -> None:
    """Settle every circle that the rules decide, in place; `tails=False` leaves out rules 5 to 10.

    Rule 4 needs to know the independences, which it reads from `mag`, any member of the class.
    """
    while _sweep(marks, mag) or (tails and _sweep_tails(marks)):
        pass


def _sweep(marks: Marks, mag: Structure | None) -> bool:
    """Rules 1 to 4, once over the circles: the one at b on the edge b o-* c."""
    before = list(marks.near[CIRCLE])
    for b in range(marks.count):
        for c in members(marks.near[CIRCLE][b]):
            if marks.near[HEAD][b] & marks.strangers(c):  # rule 1
                marks.settle(b, c, TAIL)
                marks.settle(c, b, HEAD)
            elif _cannot_be_tail(marks, b, c):
                marks.settle(b, c, HEAD)
            elif mag is not None and (starts := marks.collider_path_starts(marks.far[HEAD][b], c)):  # rule 4
                in_separator = (mag.anterior[first(starts)] | mag.anterior[c]) >> b & 1
                marks.settle(b, c, TAIL if in_separator else HEAD)
                marks.settle(c, b, HEAD)
    return before != marks.near[CIRCLE]


def _cannot_be_tail(marks: Marks, b: int, c: int) -> bool:
    near, far = marks.near, marks.far
    colliding = near[HEAD][b] & near[CIRCLE][c]
    return bool(
        far[HEAD][c] & near[HEAD][b] & (near[TAIL][c] | far[TAIL][b])  # rule 2
        or any(colliding & marks.strangers(a) for a in members(colliding))  # rule 3
        or (near[TAIL][c] >> b & 1 and near[HEAD][c])  # an undirected edge never meets an arrowhead
    )


def _sweep_tails(marks: Marks) -> bool:
    """Rules 5 to 10, once over the circles: the one at a on the edge a o-* c.

    The rules speak of uncovered paths. Their proofs hold for uncovered walks too, and those take polynomial time.
    """
    near, far = marks.near, marks.far
    before = list(near[CIRCLE])
    circled = marks.related(CIRCLE, CIRCLE)
    onward = [(near[TAIL][node] | near[CIRCLE][node]) & ~far[TAIL][node] for node in range(marks.count)]
    for a in range(marks.count):
        for c in members(near[CIRCLE][a]):
            if (
                far[TAIL][a] & (near[TAIL][a] | near[CIRCLE][a] & marks.strangers(c))  # rules 6 and 7
                or (far[HEAD][a] >> c & 1 and _must_cause(marks, onward, a, c))
                or (circled[a] >> c & 1 and _on_uncovered_cycle(marks, circled, a, c))
            ):
                marks.settle(a, c, TAIL)
    return before != near[CIRCLE]


def _on_uncovered_cycle(marks: Marks, circled: list[int], a: int, c: int) -> bool:
    """Rule 5: an arrowhead at a would run round a cycle of o-o edges and back to a."""
    return bool(unshielded_reach(circled, marks.adjacent, a, circled[a] & marks.strangers(c)) >> c & 1)


def _must_cause(marks: Marks, onward: list[int], a: int, c: int) -> bool:
    """Rules 8 to 10: whether a o-> c must be a -> c."""
    parents = marks.parents(c)
    if marks.near[TAIL][a] & onward[a] & parents:
        return True
    if unshielded_reach(onward, marks.adjacent, a, onward[a] & marks.strangers(c)) >> c & 1:
        return True
    leading = sum(
        1 << step
        for step in members(onward[a] & ~(1 << c))
        if unshielded_reach(onward, marks.adjacent, a, 1 << step) & parents
    )
    return any(leading & marks.strangers(step) for step in members(leading))
