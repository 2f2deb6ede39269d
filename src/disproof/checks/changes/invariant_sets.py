"""What a graph says must stay the same when some nodes' mechanisms change.

Think of the change as a new node with an arrow into each target. A set is *invariant* for a node
if it separates the two in every graph of the class: the node's distribution given that set is then the same
before and after. The rule for classes follows Zhang (2008), "Causal reasoning with ancestral graphs".
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import islice

from disproof.adapters import Graph
from disproof.graphs import Edge, node_order
from disproof.regression import Given

_CHANGE = object()
_MOST_SEPARATORS = 4
_MOST_CASES = 64


def shifting_nodes(graph: Graph) -> frozenset[Hashable]:
    """The nodes that may differ freely between environments: possible roots, and the children of unnamed ones."""
    exposed = {node for node in graph.nodes if not graph.parents(node)}
    for edge in graph.edges:
        if edge[1] == "<->" or (graph.traits.ancestral and not _unconfounded(graph, edge)):
            exposed.update(edge[::2])
    return frozenset(exposed.difference(graph.selection))


def _unconfounded(graph: Graph, edge: Edge) -> bool:
    """Whether the edge is an arrow with no hidden cause beside it. Only then can an ancestral graph adjust."""
    u, mark, v = edge
    if mark != "->" or not graph.traits.ancestral:
        return mark == "->"
    return not graph.problems and {u, v} <= set(graph.observed) and graph.optimal_adjustment_set(u, v) is not None


def _directed_at(pdag: Graph, node: Hashable) -> Iterator[Graph]:
    ends = next((edge[::2] for edge in pdag.edges if edge[1] == "--" and node in edge[::2]), None)
    if ends is None:
        yield pdag
        return
    for arrow in (ends[0], ends[1]), (ends[1], ends[0]):
        yield from _directed_at(pdag.orient([arrow]), node)


class InvariantSets:
    """Conditioning sets that keep nodes unaffected by any change to the mechanisms of `targets`.

    `labels` are the nodes by which rows are grouped. They count as targets, and a set must also separate a
    node from them: the causes of a label differ between its groups although nothing was changed.
    In a loop only the loop's outside causes are invariant, unless `lagging` arrows, which take a step, unroll it.
    """

    def __init__(
        self,
        graph: Graph,
        targets: Iterable[Hashable],
        labels: Iterable[Hashable] = (),
        lagging: frozenset[tuple[Hashable, Hashable]] = frozenset(),
    ) -> None:
        self.graph, self.labels, self.lagging = graph, frozenset(labels), lagging
        self.targets = self.labels.union(targets)
        self._observed = frozenset(graph.observed)
        self._downstream = {target: graph.possible_descendants(target) for target in self.targets}
        self.reached = self.targets.union(*self._downstream.values())
        self._cuts: dict[tuple[Hashable, bool], Graph] = {}
        self._selected = set(graph.selection)
        if graph.traits.ancestral:
            self._selected.update(end for edge in graph.edges if edge[1] in ("--", "o--") for end in edge[::2])
        self._unsure = {end for edge in graph.edges if edge[1] != "->" for end in edge[::2]}

    def stays_put(self, node: Hashable) -> bool:
        """Whether the node's own distribution cannot change."""
        plain = not (self.labels or self._selected & self.reached)
        return node not in self.reached and (plain or self._is_invariant(node, frozenset()))

    def mechanism(self, node: Hashable) -> Given | None:
        """The node's parents if they are invariant for it, else the closest set that is, else None."""
        if node in self.targets:
            return None
        graph, parents = self.graph, self.graph.parents(node)
        plain = not (graph.traits.ancestral or self._selected or self.labels or node in self._unsure)
        if plain and any(node in loop for loop in graph.loops):
            block = next((loop for loop in self._fast_loops if node in loop), frozenset([node]))
            causes = frozenset().union(*map(graph.parents, block)) - block
            if causes <= self._observed and block.isdisjoint(self.targets | self._unsure):
                return tuple(node_order(causes))
        elif (
            plain and parents <= self._observed and not (graph.problems and parents & graph.possible_descendants(node))
        ):
            return tuple(node_order(parents))
        return self._first(node, self._nearby(node))

    def response(self, node: Hashable) -> Given | None:
        """The targets, with their causes where needed, if the node can be predicted from those alone."""
        targets = frozenset(target for target in self.targets if node in self._downstream[target])
        causes = frozenset().union(*map(self.graph.parents, targets)) & self._observed
        return self._first(node, [targets, targets | causes])

    def _nearby(self, node: Hashable) -> Iterator[frozenset[Hashable]]:
        graph = self.graph
        parents = graph.parents(node) & self._observed
        around = (graph.adjacent_to(node) - graph.children(node)) & self._observed
        yield from (parents, around) if graph.traits.as_drawn or parents else (around,)
        yield from (parents, around - self.reached)
        if not graph.problems:
            yield from islice(self._with_change.minimal_separators(node, _CHANGE), _MOST_SEPARATORS)

    def _first(self, node: Hashable, candidates: Iterable[frozenset[Hashable]]) -> Given | None:
        usable = (given for given in candidates if node not in given and given <= self._observed)
        return next((tuple(node_order(given)) for given in usable if self._is_invariant(node, given)), None)

    def _is_invariant(self, node: Hashable, given: frozenset[Hashable]) -> bool:
        if self.graph.problems or node in self.targets:
            return False
        labels = self.labels.difference(given, self.graph.selection)
        if not all(self.graph.separated(label, node, given) for label in labels):
            return False
        if self.graph.loops:
            return self._with_change.separated(_CHANGE, node, given)
        if self.graph.traits.partial:
            return self._cases is not None and all(case._is_invariant(node, given) for case in self._cases)
        return all(
            self._open_paths(target, given).separated(target, node, given - {target})
            for target in self.targets.difference(self.graph.selection)
        )

    def _open_paths(self, target: Hashable, given: frozenset[Hashable]) -> Graph:
        """A member of the class, less the edges at `target` along which its change cannot travel."""
        held = target in given
        if not held and (self._downstream[target] | {target}) & (given | self._selected):
            return self._member
        if (target, held) not in self._cuts:
            edges = self.graph.edges
            if held:
                closed = {edge for edge in edges if edge[0] == target and _unconfounded(self.graph, edge)}
            else:
                closed = {edge for edge in edges if edge[1] == "<->" and target in edge[::2]}
                closed.update((u, "->", v) for u, mark, v in edges if v == target and mark in ("->", "o->"))
            self._cuts[target, held] = self._member.replace(edges=[e for e in self._member.edges if e not in closed])
        return self._cuts[target, held]

    @cached_property
    def _cases(self) -> list[InvariantSets] | None:
        """One DAG for each way to direct the edges at a target, which is all that matters; None if there are too many.

        The rule for classes fails once knowledge has directed part of a triangle.
        """
        cases = []
        for target in self.targets:
            graphs = list(islice(_directed_at(self.graph.orient(), target), _MOST_CASES + 1))
            if len(graphs) > _MOST_CASES:
                return None
            cases += [InvariantSets(graph.member(), [target]) for graph in graphs]
        return cases

    @cached_property
    def _fast_loops(self) -> tuple[frozenset[Hashable], ...]:
        edges = [(u, mark, v) for u, mark, v in self.graph.edges if mark != "->" or (u, v) not in self.lagging]
        return self.graph.replace(edges=edges).loops

    @cached_property
    def _member(self) -> Graph:
        member = self.graph.member()
        return (
            member if member.loops or any(mark == "--" for _, mark, _ in member.edges) else member.replace(kind="admg")
        )

    @cached_property
    def _with_change(self) -> Graph:
        arrows = [(_CHANGE, "->", target) for target in self.targets]
        return self._member.replace(nodes=[*self._member.nodes, _CHANGE], edges=[*self._member.edges, *arrows])
