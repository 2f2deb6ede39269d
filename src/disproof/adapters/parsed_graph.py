"""What every reader hands over, and the vocabulary that readers and writers share."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Callable, Literal, Optional

from disproof.graphs import ENDS, Edge, MixedGraph, refuse_shared_names
from disproof.notes import Note

Restorer = Callable[[MixedGraph, Optional[Any]], Any]

_MARKS = {ends: mark for mark, ends in ENDS.items()}

_NODE_FIELDS = ("nodes", "latent", "selection", "covariates", "treatment", "outcome")


@dataclass
class ParsedGraph:
    """A foreign graph as it was found, before it is checked."""

    nodes: Sequence[Hashable]
    edges: Sequence[Edge]
    restore: Restorer  # called with an edited graph and, optionally, a DataFrame
    kind: str | None = None
    latent: Collection[Hashable] = ()
    selection: Collection[Hashable] = ()
    covariates: Collection[Hashable] = ()
    treatment: Collection[Hashable] = ()
    outcome: Collection[Hashable] = ()
    notes: tuple[Note, ...] = ()
    # "default": X1..Xn would be causal-learn's stand-ins. "none": the source has positions only.
    names: Literal["own", "default", "none"] = "own"
    # Where the source stands for a class: "cpdag" if the edges bear that out, else "pdag".
    pattern: bool = False
    # A search's faulty output must arrive and be diagnosed; a hand-drawn cycle is refused.
    discovered: bool = False
    text: bool = False  # every name became a string, whatever it was
    lags: bool = False  # nodes are (name, lag)
    takes_bidirected: bool = True
    # A drawing has identifiers and labels, and either may be what the columns are called.
    aliases: Mapping[Hashable, Hashable] = field(default_factory=dict)
    # Latent by a rule about their names, so measured after all if they have a column.
    latent_by_name: Collection[Hashable] = ()
    # The other reading, where the numbers on the edges may or may not be lags.
    without_lags: ParsedGraph | None = None
    # The other reading, where the commas that part names may be part of them.
    with_commas: Callable[[], ParsedGraph] | None = None

    def renamed(self, names: Mapping[Hashable, Hashable]) -> ParsedGraph:
        groups: dict[str, Any] = {key: [names.get(node, node) for node in getattr(self, key)] for key in _NODE_FIELDS}
        return replace(self, edges=[(names.get(u, u), mark, names.get(v, v)) for u, mark, v in self.edges], **groups)

    def with_lags(self, edge_lags: Mapping[int, Iterable[int]], in_doubt: bool = False) -> ParsedGraph:
        """The graph over (name, lag) nodes, given the lags of its edges by position. The others are instantaneous."""
        if not any(map(any, edge_lags.values())):
            return self
        edges: list[Edge] = [
            ((u, lag), mark, (v, 0)) for at, (u, mark, v) in enumerate(self.edges) for lag in edge_lags.get(at) or [0]
        ]
        present = self.renamed({node: (node, 0) for node in self.nodes})
        nodes = list(dict.fromkeys([*present.nodes, *(edge[0] for edge in edges)]))
        return replace(present, nodes=nodes, edges=edges, lags=True, without_lags=self if in_doubt else None)


def edge_between(u: Hashable, ends: str, v: Hashable) -> Edge:
    """The edge that draws `ends[0]` at u and `ends[1]` at v."""
    return (u, _MARKS[ends], v) if ends in _MARKS else (v, _MARKS[ends[::-1]], u)


def is_mark(value: object) -> bool:
    """Whether `value` is an edge mark, in any spelling."""
    return isinstance(value, str) and value != "-" and re.fullmatch(r"[<o]?-{1,3}[>o]?", value) is not None


def ends_of(mark: str) -> str:
    """The two ends of a mark in any spelling: "<-", "-->", "o-o"."""
    return {"<": ">", "o": "o"}.get(mark[0], "-") + mark[-1]


def merge_opposed(edges: Sequence[Edge]) -> list[Edge]:
    """Digraphs and adjacency matrices spell an undirected edge as two opposed arrows."""
    arrows = {(u, v) for u, mark, v in edges if mark == "->"}
    return [(u, "--" if mark == "->" and (v, u) in arrows else mark, v) for u, mark, v in edges]


def default_names(count: int) -> list[str]:
    """causal-learn's names for unnamed columns."""
    return [f"X{number + 1}" for number in range(count)]


def is_instance(obj: object, module: str, name: str) -> bool:
    """`isinstance` without the import: no object has a class whose module was never loaded."""
    return isinstance(obj, getattr(sys.modules.get(module), name, ()))


def classes_from(obj: object, package: str) -> set[str]:
    """The names of the classes of `obj` that `package` defines."""
    return {cls.__name__ for cls in type(obj).__mro__ if f"{cls.__module__}.".startswith(f"{package}.")}


def kind_to_record(graph: MixedGraph) -> str | None:
    """The graph's kind, if its edges alone would suggest another. An unneeded record would go stale on editing."""
    try:
        inferred = MixedGraph(graph.nodes, graph.edges, latent=graph.latent, selection=graph.selection).kind
    except ValueError:
        return graph.kind
    return None if inferred == graph.kind else graph.kind


def text_names(graph: MixedGraph) -> dict[Hashable, str]:
    """Each node's name as a string; two nodes may not share one."""
    names = {node: str(node) for node in graph.nodes}
    refuse_shared_names(names.values(), "Different nodes would share the name {} as text; rename them first.")
    return names
