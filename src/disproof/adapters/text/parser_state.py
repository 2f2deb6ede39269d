"""The graph that a parser fills in as it reads, and the node roles that all formats share."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from disproof.adapters.parsed_graph import ParsedGraph, Restorer, edge_between
from disproof.graphs import KINDS, Edge, MixedGraph, refuse_shared_names
from disproof.notes import Note

MAX_EDGES = 500_000
# Each role's word in a file, and its field in a `ParsedGraph`. A graph itself keeps the first three.
ROLES = {
    "latent": "latent",
    "selected": "selection",
    "covariate": "covariates",
    "exposure": "treatment",
    "outcome": "outcome",
}


@dataclass
class ParserState:
    roles: dict[Hashable, set[str]] = field(default_factory=dict)  # has every node
    edges: list[Edge] = field(default_factory=list)
    kind: str | None = None
    pattern: bool = False
    notes: tuple[Note, ...] = ()
    spellings: dict[str, str] = field(default_factory=dict)  # how a typed name looks, and how it was first spelled
    aliases: dict[Hashable, Hashable] = field(default_factory=dict)
    edge_lags: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by position in `edges`
    lags_in_doubt: bool = False
    commas_part_names: bool = True

    def add_node(self, node: Hashable, *roles: str) -> None:
        self.roles.setdefault(node, set()).update(roles)

    def add_edge(self, u: Hashable, ends: str, v: Hashable, lags: tuple[int, ...] = ()) -> None:
        self.add_node(u)
        self.add_node(v)
        if lags:
            self.edge_lags[len(self.edges)] = lags
        self.edges.append(edge_between(u, ends, v))

    def record_kind(self, value: object) -> None:
        """Files may use the word "kind" for their own ends, so other values are let be."""
        if value in KINDS:
            self.kind = str(value)

    def name_by(self, labels: dict[Hashable, str], format: str) -> None:
        """Call the nodes by their labels. Their identifiers stay as aliases."""
        names = {node: labels.get(node, node) for node in self.roles}
        refuse_shared_names(names.values(), f"This {format} has more than one node labelled {{}}.")
        self.roles = {names[node]: roles for node, roles in self.roles.items()}
        self.edges = [(names[u], mark, names[v]) for u, mark, v in self.edges]
        self.aliases = {name: node for node, name in names.items() if isinstance(node, str) and not node.isdigit()}

    def finish(self, restore: Restorer) -> ParsedGraph:
        parsed = ParsedGraph(list(self.roles), self.edges, restore, self.kind, notes=self.notes, pattern=self.pattern)
        for role, name in ROLES.items():
            setattr(parsed, name, [node for node, roles in self.roles.items() if role in roles])
        parsed.aliases = self.aliases
        return parsed.with_lags(self.edge_lags, self.lags_in_doubt)


def check_edge_count(count: int) -> None:
    if count > MAX_EDGES:
        raise ValueError(f"A graph file may have at most {MAX_EDGES:,} edges.")


def roles_of(graph: MixedGraph) -> dict[Hashable, list[str]]:
    members = {role: set(getattr(graph, name, ())) for role, name in ROLES.items()}
    return {node: [role for role in ROLES if node in members[role]] for node in graph.nodes}


def excerpt(text: object) -> str:
    """Text for an error message: quoted, and cut short."""
    shown = repr(text)
    return shown if len(shown) <= 80 else shown[:77] + "..."


def unspellable(name: str, format: str, reason: str) -> ValueError:
    return ValueError(f'{format} cannot spell the node {excerpt(name)}: {reason}. Rename it, or use "gml" or "edges".')
