"""A graph as a value: its nodes and edges, checked once, and the edits that make new graphs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any, TypeVar

from disproof.graphs.bitsets import pick, reach, size
from disproof.graphs.classes.members import Reading, cycle_text, read
from disproof.graphs.classes.pdag import essential_graph
from disproof.graphs.edges import SYMMETRIC_MARKS, Edge, Link, check_edges, edge_text, read_edge
from disproof.graphs.kinds import TRAITS, Traits, simplest_kind
from disproof.graphs.loops import acyclified, with_free_block
from disproof.graphs.nodes import Node, node_order, refuse_shared_names
from disproof.graphs.structure import Structure
from disproof.obstacles import Unanswerable
from disproof.wording import counted, listing

_Graph = TypeVar("_Graph", bound="GraphValue")
_EDGES_SHOWN = 30
GRAPH_PARTS = ("nodes", "edges", "kind", "latent", "selection", "covariates")


class GraphValue:
    """The part of `MixedGraph` that stores, compares and edits; see there for the parameters."""

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    kind: str
    latent: tuple[Node, ...]
    selection: tuple[Node, ...]
    covariates: tuple[Node, ...]
    observed: tuple[Node, ...]
    _names: list[Node]
    _positions: dict[Node, int]
    _links: list[Link]
    _drawn: Structure
    _selection: int
    _covariates: int
    _observed: int

    def __init__(
        self,
        nodes: Iterable[Node] = (),
        edges: Iterable[Any] = (),
        *,
        kind: str | None = None,
        latent: Iterable[Node] = (),
        selection: Iterable[Node] = (),
        covariates: Iterable[Node] = (),
    ) -> None:
        store = vars(self).update
        given_edges = [read_edge(edge) for edge in edges]
        nodes = tuple(dict.fromkeys([*nodes, *(end for edge in given_edges for end in edge[::2])]))
        if not nodes:
            raise ValueError("The graph has no nodes.")
        names = node_order(nodes)
        positions = {name: position for position, name in enumerate(names)}
        links = sorted({_link(positions[u], mark, positions[v]) for u, mark, v in given_edges}, key=_by_ends)
        loops = [repr(names[u]) for u, _, v in links if u == v]
        if isinstance(kind, str) and kind in TRAITS and TRAITS[kind].cyclic:
            links = [link for link in links if link[0] != link[2]]  # any node may follow its own past
        elif loops:
            raise ValueError(
                f"A node cannot have an edge to itself, but there is a self-loop (a cycle) at {listing(loops)}."
            )
        store(nodes=nodes, _names=names, _positions=positions, _links=links, _drawn=Structure(len(names), links))
        store(edges=tuple([(names[u], mark, names[v]) for u, mark, v in links]))

        hidden, selected = self._bits(latent, "latent"), self._bits(selection, "selection")
        if hidden & selected:
            raise ValueError(
                f"A node is latent or a selection node, not both: {listing(pick(names, hidden & selected))}."
            )
        observed = self._drawn.everything & ~hidden & ~selected
        store(latent=pick(names, hidden), selection=pick(names, selected), _selection=selected, _observed=observed)
        store(observed=tuple([node for node in nodes if observed >> positions[node] & 1]))

        store(kind=simplest_kind({mark for _, mark, _ in links}) if kind is None else kind)
        check_edges(self.edges, self.kind)
        free = self._bits(covariates, "covariates")
        store(covariates=pick(names, free), _covariates=free if size(free) > 1 else 0)
        if free and not self.traits.as_drawn:
            raise ValueError(f"covariates= needs a graph of arrows and <->; this one is of kind {self.kind!r}.")
        if self.traits.as_drawn and not self.traits.cyclic and (cycles := self._drawn.cycles()):
            raise ValueError(
                f"{cycle_text(cycles[0][1], names)} Remove or reverse one. If the loop is meant, use "
                'as_graph(graph, kind="cyclic"), or name its lags and use lagged().'
            )
        if kind is None and self.traits.partial and self._is_essential():
            store(kind="cpdag")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A graph is immutable; use replace({name}=...) to get a changed copy.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("A graph is immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        rebuild = partial(type(self), **{name: getattr(self, name) for name in GRAPH_PARTS[2:]})
        return rebuild, (self.nodes, self.edges)

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        return self.kind, tuple(self._names), self.edges, self.latent, self.selection, self.covariates

    def __eq__(self, other: object) -> bool:
        return self._identity == other._identity if isinstance(other, GraphValue) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        lines = [edge_text(edge) for edge in self.edges[:_EDGES_SHOWN]]
        if len(self.edges) > _EDGES_SHOWN:
            lines.append(f"and {len(self.edges) - _EDGES_SHOWN:,} more")
        isolated = [name for name, adjacent in zip(self._names, self._drawn.adjacent) if not adjacent]
        groups = {
            "without edges": isolated,
            "latent": self.latent,
            "selection": self.selection,
            "covariates": self.covariates,
        }
        lines += [f"{label}: {listing(nodes)}" for label, nodes in groups.items() if nodes]
        lines += [f"invalid: {problem}" for problem in self.problems]
        kind = "Cyclic graph" if self.traits.cyclic else self.kind.upper()
        title = f"{kind} with {counted(len(self.nodes), 'node')} and {counted(len(self.edges), 'edge')}"
        return "\n  ".join([title, *lines])

    @property
    def traits(self) -> Traits:
        """What a graph of this kind may hold, and how it is read. Covariates may hide causes, even in a DAG."""
        traits = TRAITS[self.kind]
        return traits._replace(plain_dag=False, hides_causes=True) if self._covariates and traits.as_drawn else traits

    @property
    def is_measured_dag(self) -> bool:
        """Whether it is a DAG without latent or selection nodes, or a block of covariates."""
        return self.traits.plain_dag and len(self.observed) == len(self.nodes)

    @cached_property
    def loops(self) -> tuple[frozenset[Node], ...]:
        """In a cyclic graph, the largest sets of nodes that all cause each other."""
        return tuple(self._named(tangle) for tangle, _ in self._drawn.cycles()) if self.traits.cyclic else ()

    @property
    def problems(self) -> tuple[str, ...]:
        """Each way in which the graph breaks the rules of its kind, in plain words; empty if it is valid."""
        return self._reading.problems

    def replace(self: _Graph, **changes: Any) -> _Graph:
        """A copy with other `nodes`, `edges` or any option; `kind=None` infers the kind anew."""
        current = {name: getattr(self, name) for name in GRAPH_PARTS}
        if self.loops and changes.get("kind", self.kind) is None:
            del changes["kind"]  # no marks say that a loop is meant
        return type(self)(**{**current, **changes})

    def relabel(self: _Graph, mapping: Mapping[Any, Node]) -> _Graph:
        """A copy with nodes renamed; those that `mapping` leaves out keep their names."""
        names = {node: mapping.get(node, node) for node in self.nodes}
        refuse_shared_names(names.values(), "Several nodes would be named {}.")
        return self.replace(
            nodes=names.values(),
            edges=[(names[u], mark, names[v]) for u, mark, v in self.edges],
            latent=[names[node] for node in self.latent],
            selection=[names[node] for node in self.selection],
            covariates=[names[node] for node in self.covariates],
        )

    def add_edge(self: _Graph, *edge: Node) -> _Graph:
        """A copy with the edge `u, mark, v`, or with the arrow `u, v`.

        The edge replaces what the pair had, except that in a DAG or ADMG an arrow and `<->` stand
        side by side, as opposed arrows do in a cyclic graph. New nodes are appended.
        The kind changes only if the old one no longer fits.
        """
        u, mark, v = read_edge(edge)
        beside = {"->": "<->", "<->": "->"}.get(mark) if self.traits.as_drawn else None
        kept = [old for old in self.edges if {old[0], old[2]} != {u, v} or old[1] == beside or self.traits.cyclic]
        return self._edited([*kept, (u, mark, v)])

    def remove_edge(self: _Graph, *edge: Node) -> _Graph:
        """A copy without the edge `u, mark, v`, or without whatever joins the pair `u, v`."""
        u, mark, v = read_edge(edge)
        target = _link(self._position(u), mark, self._position(v))
        kept = [
            old
            for old, link in zip(self.edges, self._links)
            if (link != target if len(edge) == 3 else {old[0], old[2]} != {u, v})
        ]
        if len(kept) == len(self.edges):
            missing = edge_text((u, mark, v)) if len(edge) == 3 else f"between {u} and {v}"
            raise ValueError(f"The graph has no edge {missing}.")
        return self._edited(kept)

    def _edited(self: _Graph, edges: list[Edge]) -> _Graph:
        marks = {mark for _, mark, _ in edges}
        fitting = self.traits.marks
        if self.traits.partly_directed and not any(self._drawn.spouses):
            fitting -= {"<->"}
        if not marks <= fitting:
            return self.replace(edges=edges, kind=None)
        edited = self.replace(edges=edges)
        essential = self.traits.partly_directed and not self.traits.partial
        return edited.replace(kind="pdag") if essential and not edited._is_essential() else edited

    def adjacent(self, u: Node, v: Node) -> bool:
        """Whether an edge of any kind joins `u` and `v`."""
        return bool(self._drawn.adjacent[self._position(u)] >> self._position(v) & 1)

    def adjacent_to(self, node: Node) -> frozenset[Node]:
        """The nodes that an edge of any kind joins to `node`."""
        return self._named(self._drawn.adjacent[self._position(node)])

    def parents(self, node: Node) -> frozenset[Node]:
        """The nodes with a `->` into `node`."""
        return self._named(self._drawn.parents[self._position(node)])

    def children(self, node: Node) -> frozenset[Node]:
        """The nodes with a `->` from `node`."""
        return self._named(self._drawn.children[self._position(node)])

    def ancestors(self, node: Node) -> frozenset[Node]:
        """The other nodes from which `->` edges lead to `node`."""
        return self._reached(self._drawn.parents, node)

    def descendants(self, node: Node) -> frozenset[Node]:
        """The other nodes to which `->` edges lead from `node`."""
        return self._reached(self._drawn.children, node)

    def _reached(self, relation: list[int], node: Node) -> frozenset[Node]:
        start = 1 << self._position(node)
        return self._named(reach(relation, start) ^ start)

    @cached_property
    def _reading(self) -> Reading:
        if not self.traits.as_drawn:
            return read(self.traits, self._drawn, self._links, self._names)
        structure = acyclified(self._drawn) if self.loops else self._drawn
        return Reading(with_free_block(structure, self._covariates) if self._covariates else structure)

    def _require_acyclic(self, wanted: str) -> None:
        if self.loops:
            raise Unanswerable(
                f"A graph with a loop has no {wanted}, and {listing(node_order(self.loops[0]))} cause each other. "
                "Name the lags and use lagged() to get a graph without loops."
            )

    def _require_valid(self) -> None:
        if self.problems:
            raise Unanswerable(f"The graph is not a valid {self.kind.upper()}. {' '.join(self.problems)}")

    def _is_essential(self) -> bool:
        return not self.problems and essential_graph(self._reading.structure).parents == self._drawn.parents

    def _with_links(self: _Graph, links: Iterable[Link], kind: str) -> _Graph:
        return self.replace(edges=[(self._names[u], mark, self._names[v]) for u, mark, v in links], kind=kind)

    def _named(self, nodes: int) -> frozenset[Node]:
        return frozenset(pick(self._names, nodes))

    def _has(self, node: Any) -> bool:
        try:
            return node in self._positions
        except TypeError:  # unhashable
            return False

    def _position(self, node: Any, role: str = "") -> int:
        if not self._has(node):
            subject = f"{role} names {node!r}, which" if role else repr(node)
            raise ValueError(f"{subject} is not a node of the graph; its nodes are {listing(map(repr, self.nodes))}.")
        return self._positions[node]

    def _pair(self, u: Any, v: Any, roles: tuple[str, str], *, observed: bool = True) -> tuple[int, int]:
        pair = self._position(u, roles[0]), self._position(v, roles[1])
        if pair[0] == pair[1]:
            raise ValueError(f"{listing(dict.fromkeys(roles))} must name two different nodes; got {u!r} twice.")
        for role, position in zip(roles, pair):
            if observed and not self._observed >> position & 1:
                raise ValueError(f"{role} names {self._names[position]!r}, which is not observed.")
        return pair

    def _bits(self, nodes: Any, role: str) -> int:
        """The bitset of a collection of nodes, or of a single one."""
        if isinstance(nodes, (str, bytes)) or not isinstance(nodes, Iterable):
            nodes = [] if nodes is None else [nodes]
        elif self._has(nodes) and not all(map(self._has, nodes)):  # a node whose name is a tuple
            nodes = [nodes]
        return sum({1 << self._position(node, role) for node in nodes})


def _link(u: int, mark: str, v: int) -> Link:
    return (v, mark, u) if v < u and mark in SYMMETRIC_MARKS else (u, mark, v)


def _by_ends(link: Link) -> tuple[int, int, str]:
    return link[0], link[2], link[1]
