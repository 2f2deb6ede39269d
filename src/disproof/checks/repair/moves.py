"""The graphs that lie one edit away. Nothing here sees data."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import ClassVar

from disproof.adapters import Graph
from disproof.checks.repair.controls import Controls
from disproof.checks.repair.edits import Edit, edits_between, readings
from disproof.checks.repair.extension import settled_edges
from disproof.graphs import ONE_WAY, Claim, Edge, Node, node_order
from disproof.knowledge import Knowledge, Violation

_LONGEST_CYCLE = 6  # nodes


@dataclass(frozen=True)
class Moves:
    """Edits to `drawn` that the `knowledge` permits. They act on members: graphs without open marks."""

    drawn: Graph
    knowledge: Knowledge
    basis: str = "shipley"
    confound: bool = True  # whether the caller's type can hold a hidden cause or a loop
    controls: Controls = field(default_factory=Controls)
    in_time: bool = False  # whether the rows are a log, which can show a loop that was not drawn
    by_node: ClassVar[bool] = False  # whether a new arrow changes the claims about its head alone

    @property
    def _ancestral(self) -> bool:
        """Whether a hidden cause must fit in a MAG, as it must wherever the result is a PAG."""
        return not self.drawn.traits.as_drawn

    @property
    def _loops(self) -> bool:
        return self.drawn.traits.cyclic or (self.in_time and self.drawn.traits.as_drawn)

    @cached_property
    def _allowed(self) -> set[tuple[Node, Node]]:
        return {(u, v) for u, _, v in self.drawn.edges if self.knowledge.allows(u, v)}

    @cached_property
    def violations(self) -> list[Violation]:
        return self.knowledge.violations(self.drawn)

    def stands_alone(self, edge: Edge) -> bool:
        """Whether `edge` of the finished graph is one to edit, and no echo of another."""
        return True

    def start(self) -> Graph:
        """A member of the drawn graph or, if it has none that the knowledge permits, of a graph close to it."""
        with suppress(ValueError):
            return self.knowledge.orient(self.drawn).member()
        return self._build(settled_edges(self.drawn, self.knowledge))

    def finish(self, member: Graph) -> Graph:
        """`member` as the kind of graph that was drawn: a class stays a class, with the known arrows directed."""
        if not self.drawn.traits.is_class:
            return member
        whole = self._class_of(member)
        known = set(self.drawn.edges if self.drawn.traits.partial else ())
        # A PDAG's arrows may be knowledge too, except those that its colliders force.
        with suppress(ValueError):
            known -= set(self.drawn.cpdag().edges)
        with suppress(ValueError):
            whole = whole.orient([edge[::2] for edge in member.edges if edge in known and edge[1] == "->"])
            whole = self.knowledge.orient(whole)
        return whole

    def editable(self, member: Graph) -> Sequence[Edge]:
        """The edges that edits act on, from which `permitted` builds the member again."""
        return member.edges

    def edits(self, member: Graph) -> tuple[Edit, ...]:
        return edits_between(self.drawn, member)

    def joined(self, member: Graph) -> set[frozenset[Node]]:
        """The observed pairs that an edge joins."""
        hidden = {*member.latent, *member.selection}
        return {frozenset(edge[::2]) for edge in self.editable(member) if hidden.isdisjoint(edge[::2])}

    def claims(self, member: Graph) -> Sequence[Claim]:
        """Listed by a copy, because a graph keeps its claims, and a large one has too many to keep for every trial."""
        return member.replace().claims(self.basis)

    def claim_for(self, member: Graph, x: Node, y: Node) -> Claim | None:
        return claim_for(member, x, y)

    def implies(self, member: Graph, claim: Claim) -> bool:
        if claim.rule in ONE_WAY:
            return claim._replace(rule="delayed") in _delayed_claims(member)
        return member.separated(claim.x, claim.y, claim.given)

    def adds_loop(self, member: Graph) -> bool:
        return member.traits.cyclic and sum(map(len, member.loops)) > sum(map(len, self.drawn.loops))

    def eligible(self, member: Graph) -> bool:
        """Whether `member` may be the repair. Any that is permitted may be an alternative."""
        edits = self.edits(member)
        holdable = self.confound or not (self.adds_loop(member) or any(edit.kind == "confound" for edit in edits))
        return holdable and self.controls.heeded(member, edits)

    def permitted(self, edges: Sequence[Edge]) -> Graph | None:
        """The member with these edges, unless it is invalid or contradicts the knowledge."""
        arrows = {(u, v) for u, mark, v in edges if mark == "->"}
        if not arrows.issuperset(self._required()) or not all(
            self.knowledge.allows(*a) for a in arrows - self._allowed
        ):
            return None
        try:
            member = self._build(edges)
        except ValueError:
            return None
        return None if member.problems or not self.controls.permit(member) else member

    def explaining(self, member: Graph, failed: Sequence[Claim]) -> Iterator[Graph]:
        """The members, one edit away, that no longer imply one of the `failed` claims."""
        for moved in self.touching(member, [claim.pair for claim in failed]):
            if not all(self.implies(moved, claim) for claim in failed):
                yield moved

    def touching(self, member: Graph, pairs: Sequence[tuple[Node, Node]]) -> Iterator[Graph]:
        """The members that join one of the `pairs`, or redraw an edge at it."""
        ends, pairs = {node for pair in pairs for node in pair}, list(dict.fromkeys(pairs))
        # Where a latent node is drawn, the missing arrow may be one of its own.
        for x, y in list(pairs):
            pairs += [(u, v) for a, v in ((x, y), (y, x)) for u in self.drawn.latent if u in member.parents(a)]
        for twin in self._twins(member, ends):
            apart = [pair for pair in pairs if not twin.adjacent(*pair)]
            own = self.editable(twin)
            for edges in (*_joining(own, apart), *self._redrawn(own, ends)):
                yield from self._making_room(twin, edges)

    def ending(self, member: Graph, failed: Sequence[Claim], firm: Sequence[Claim]) -> Iterator[Graph]:
        """Every member, one edit away, whose edit touches all the `failed` claims and ends the `firm` ones."""
        for twin in self._twins(member, {node for claim in failed for node in claim.pair}):
            zones = [_zone(twin, claim) for claim in failed]
            # A new path between the pair has to leave the edit by one that is open already.
            reached = set(twin.nodes)
            for worst in firm[:1]:
                reached = {*worst.nodes}.union(*(twin.connected_to(end, {*worst.given} - {end}) for end in worst.pair))
            reached.difference_update(twin.selection)
            pairs = {frozenset((u, v)) for u in zones[0] for v in reached if u != v}
            pairs = {pair for pair in pairs if not any(map(pair.isdisjoint, zones))}
            apart = _plainest_first(twin, [pair for pair in pairs if not twin.adjacent(*pair)], failed)
            own = self.editable(twin)
            redrawn = (edges for edges in self._redrawn(own, zones[0]) if frozenset(edges[-1][::2]) in pairs)
            for moved in filter(None, map(self.permitted, (*_joining(own, apart), *redrawn))):
                if not any(self.implies(moved, claim) for claim in firm):
                    yield moved

    def undone(self, member: Graph, *edits: Edit) -> list[Edge]:
        """The edges of `member` without some of its edits. They may not form a valid graph."""
        restored = [
            next((way for way in readings(edge, self.drawn.traits) if way not in edit.added), (edge[2], "->", edge[0]))
            for edit in edits
            for edge in edit.removed[:1]
        ]
        added = {edge for edit in edits for edge in edit.added[:1]}
        return [*(edge for edge in self.editable(member) if edge not in added), *restored]

    def mending(self, member: Graph, edit: Edit) -> Iterator[Graph]:
        """Other ways to end the fault that forced `edit`."""
        edges = self.undone(member, edit)
        near = {edit.x, edit.y, *member.adjacent_to(edit.x), *member.adjacent_to(edit.y)}
        dropped = ([edge for edge in edges if edge != gone] for gone in edges if near.issuperset(gone[::2]))
        return filter(None, map(self.permitted, (*self._redrawn(edges, near), *dropped)))

    def _required(self) -> Iterable[tuple[Node, Node]]:
        return self.knowledge.required

    def _making_room(self, member: Graph, edges: list[Edge]) -> Iterator[Graph]:
        """The member with `edges` or, if the last of them closes a cycle, those with one of its arrows dropped."""
        u, mark, v = edges[-1]
        if moved := self.permitted(edges):
            yield moved
        elif mark == "->" and self.knowledge.allows(u, v):
            between = {u, v} | (member.descendants(v) & member.ancestors(u))
            for gone in edges[:-1] if len(between) <= _LONGEST_CYCLE else ():
                if between.issuperset(gone[::2]) and (moved := self.permitted([e for e in edges if e != gone])):
                    yield moved

    def _redrawn(self, edges: Sequence[Edge], near: Collection[Node]) -> Iterator[list[Edge]]:
        for edge in edges:
            u, mark, v = edge
            if u in near or v in near:
                others = [other for other in edges if other != edge]
                for new in ((v, "->", u), (u, "->", v), (u, "<->", v)):
                    if new != edge:
                        yield [*others, new]
                if not self._ancestral:
                    beside = [(u, "->", v), (v, "->", u)] if self._loops or mark != "->" else []
                    yield from ([*edges, new] for new in (*beside, (u, "<->", v)) if new not in edges)

    def _twins(self, member: Graph, near: Collection[Node]) -> list[Graph]:
        """`member` and, if a class was drawn, equivalent members in which an edge at `near` points the other way."""
        twins = [member]
        if self.drawn.traits.is_class:
            whole = self.finish(member)
            settled = set(whole.edges)
            for u, mark, v in member.edges:
                if mark == "->" and (u in near or v in near) and (u, mark, v) not in settled:
                    with suppress(ValueError):
                        twins.append(self._build(whole.orient(arrowheads=[(v, u)]).member().edges))
        return list(dict.fromkeys(twins))

    def _build(self, edges: Sequence[Edge]) -> Graph:
        hidden = self.drawn.traits.ancestral or any(mark != "->" for _, mark, _ in edges)
        if self._loops:
            looped = self.drawn.replace(edges=edges, kind="cyclic")
            if looped.loops or self.drawn.traits.cyclic:
                return looped
        return self.drawn.replace(edges=edges, kind="mag" if self._ancestral and hidden else None)

    def _class_of(self, member: Graph) -> Graph:
        if member.traits.plain_dag:
            return member.cpdag()
        unmarked = member.replace(latent=(), selection=())
        return unmarked.pag().replace(latent=member.latent, selection=member.selection)


@lru_cache(maxsize=64)
def _delayed_claims(member: Graph) -> frozenset[Claim]:
    return frozenset(member.delayed_claims())


def _joining(edges: Sequence[Edge], pairs: Iterable[tuple[Node, Node]]) -> Iterator[list[Edge]]:
    return ([*edges, new] for x, y in pairs for new in ((x, "->", y), (y, "->", x), (x, "<->", y)))


def _plainest_first(
    member: Graph, pairs: Sequence[frozenset[Node]], failed: Sequence[Claim]
) -> list[tuple[Node, Node]]:
    """The failed pairs before the others, and each with the likelier cause first. Among equals, the first wins."""
    direct = [claim.pair for claim in failed if frozenset(claim.pair) in pairs]
    others = node_order(tuple(node_order(pair)) for pair in {*pairs}.difference(map(frozenset, direct)))
    depth = {node: (node not in member.latent, len(member.ancestors(node))) for pair in others for node in pair}
    return [*direct, *((v, u) if depth[v] < depth[u] else (u, v) for u, v in others)]


def _zone(member: Graph, claim: Claim) -> set[Node]:
    """Where an edit must touch to end the claim: in a DAG its pair, and among hidden causes its set and those too."""
    if claim.rule in ("local", *ONE_WAY) or member.is_measured_dag:
        return {*claim.pair}
    return {*claim.nodes, *(u for node in claim.nodes for u in member.parents(node) if u in member.latent)}


def claim_for(member: Graph, x: Node, y: Node) -> Claim | None:
    """What `member` claims about one pair, without listing all its claims."""
    if member.adjacent(x, y) or not {x, y}.isdisjoint((*member.latent, *member.selection)):
        return None
    parents = (member.parents(x) | member.parents(y)).difference(member.latent, member.selection)
    if member.separated(x, y, parents):
        return Claim(x, y, tuple(node_order(parents)), "parents")
    given = next(member.minimal_separators(x, y), None)
    return None if given is None else Claim(x, y, tuple(node_order(given)), "ancestral")
