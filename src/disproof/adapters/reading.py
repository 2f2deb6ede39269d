"""The one way in: any graph object becomes a `Graph`, and remembers the way back."""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import networkx as nx

from disproof.adapters.columns import Renaming, match_columns
from disproof.adapters.graph import Graph
from disproof.adapters.libraries.causallearn_graphs import read_causallearn
from disproof.adapters.libraries.dowhy_models import read_dowhy
from disproof.adapters.libraries.matrices import read_matrix
from disproof.adapters.libraries.networkx_graphs import read_networkx
from disproof.adapters.libraries.pgmpy_graphs import read_pgmpy
from disproof.adapters.libraries.pywhy_graphs import read_pywhy
from disproof.adapters.other_formats import unknown_object
from disproof.adapters.parsed_graph import ParsedGraph, Restorer, merge_opposed
from disproof.adapters.text import parse_text, read_lines, read_text
from disproof.adapters.text.edges import read_edge_list
from disproof.graphs import KINDS, TRAITS, MixedGraph, one_or_several, refuse_shared_names
from disproof.notes import Note
from disproof.table import as_frame, with_node_names

_HAS_LAGS = "This graph has lags. Test it on windows of the series: test_graph(*lagged(graph, data))."
_LABELS_MAY_BE_LAGS = (
    "Every edge is labelled with whole numbers, as dowhy writes lags. If they are lags, use "
    'test_graph(*lagged(graph, data)); if not, pass as_graph(graph, kind="dag").'
)


@dataclass(frozen=True, eq=False)
class Source:
    """A caller's graph, read.

    Attributes
    ----------
    graph : Graph
    notes : tuple of Note
        What was assumed in reading it.
    takes_bidirected : bool
        False for a gcm model. `restore` draws ``<->`` there as an unobserved node, which ``gcm.fit`` cannot fit.
    treatment, outcome : node or None
        The question that a `CausalModel`, pgmpy graph or dagitty file holds; None if it names none, or several.
    """

    graph: Graph
    notes: tuple[Note, ...]
    takes_bidirected: bool
    treatment: Hashable | None
    outcome: Hashable | None
    _restore: Restorer = field(repr=False)
    _original_names: Renaming = field(repr=False)

    def restore(self, graph: MixedGraph, data: Any = None) -> Any:
        """Hand back an edited graph in the caller's own type, or that library's nearest type that can hold it.

        Parameters
        ----------
        graph : Graph
            Over the node names of `Source.graph`.
        data : DataFrame, optional
            Lets dowhy choose mechanisms for the nodes of a gcm model whose parents changed. Without it, they get
            boosted trees.

        Returns
        -------
        object
            A new object; the original is never touched.
        """
        nodes = self.graph.observed
        frame = None if data is None else with_node_names(as_frame(data, nodes), nodes)
        if self._original_names:
            graph = graph.relabel({node: self._original_names.get(node, node) for node in graph.nodes})
        return self._restore(graph, frame)


def as_graph(
    obj: Any, *, kind: str | None = None, latent: Any = (), selection: Any = (), covariates: Any = ()
) -> Graph:
    """Read a causal graph from another library's object, a list or table of edges, text or a file.

    Parameters
    ----------
    obj : object
        A networkx, pgmpy or pywhy graph, gcm model or `CausalModel`; the result of a causal-learn search or a fitted
        LiNGAM model; a list such as ``["a -> b", "b <-> c", "d"]`` or a DataFrame of edges; or the text or path of
        a GML, GraphML, DOT, dagitty, Tetrad, Mermaid, bnlearn or edge-list file.
    kind : {"dag", "cpdag", "pdag", "admg", "mag", "pag", "cyclic"}, optional
        By default, what the source says, or else what its edges suggest. A directed cycle needs "cyclic".
    latent : node or collection of nodes, optional
        Nodes that were not measured, besides those the source marks.
    selection : node or collection of nodes, optional
        Nodes on which the rows were selected, besides those the source marks.
    covariates : collection of nodes, optional
        Claim nothing about how these nodes relate to each other.

    Returns
    -------
    Graph

    Examples
    --------
    >>> as_graph(["rain -> wet <- sprinkler"]).separated("rain", "sprinkler", [])
    True
    """
    return read_graph(obj, kind=kind, latent=latent, selection=selection, covariates=covariates).graph


def read_graph(
    obj: Any,
    *,
    columns: Iterable[Hashable] | None = None,
    spare: Collection[Hashable] = (),
    kind: str | None = None,
    latent: Any = (),
    selection: Any = (),
    covariates: Any = (),
) -> Source:
    """Read a graph that is about to meet a table.

    Parameters
    ----------
    obj, kind, latent, selection, covariates
        As for `as_graph`.
    columns : sequence, optional
        The table's column names, in order. Nodes that a search left unnamed take these names, by position.
    spare : collection, optional
        Columns that the search need not have seen.

    Returns
    -------
    Source
    """
    parsed = parse_graph(obj)
    if kind is not None and parsed.without_lags:
        parsed = replace(parsed.without_lags, text=parsed.text)
    refuse_shared_names(parsed.nodes, "The graph has more than one node named {}.")
    renaming: Renaming = {}
    notes = parsed.notes
    if columns is not None:
        if parsed.lags:
            raise ValueError(_LABELS_MAY_BE_LAGS if parsed.without_lags else _HAS_LAGS)
        columns = list(columns)
        if parsed.with_commas and any("," in column for column in columns if isinstance(column, str)):
            with suppress(ValueError):  # quoted names with commas between them have no such reading
                literal = parsed.with_commas()
                parsed = literal if set(literal.nodes) <= {*columns, *literal.latent, *literal.selection} else parsed
        renaming, matching_notes = match_columns(parsed, columns, spare)
        parsed, notes = parsed.renamed(renaming), notes + matching_notes
        if measured := tuple(node for node in parsed.latent_by_name if node in columns):
            parsed.latent = [node for node in parsed.latent if node not in measured]
            words = "RLCD calls every name that starts with L latent, but the table has {nodes:list}, so it counts."
            notes += (Note("measured_after_all", words, nodes=measured),)
    latent, selection, covariates = (_named_nodes(given, parsed, renaming) for given in (latent, selection, covariates))
    if isinstance(obj, Graph) and not (renaming or latent or selection or covariates) and kind in (None, obj.kind):
        graph = obj
    else:
        selection += parsed.selection
        covariates += parsed.covariates
        # A selection node has no column, and for that alone dowhy marks a node as unobserved.
        latent += [node for node in parsed.latent if node not in selection]
        graph = _build(replace(parsed, latent=latent, selection=selection, covariates=covariates), kind)
    treatment, outcome = (_only(nodes, graph) for nodes in (parsed.treatment, parsed.outcome))
    original_names = {new: old for old, new in renaming.items()}
    return Source(graph, notes, parsed.takes_bidirected, treatment, outcome, parsed.restore, original_names)


def parse_graph(obj: Any) -> ParsedGraph:
    """What `obj` says, unchecked."""
    if isinstance(obj, MixedGraph):
        parts = obj.kind, obj.latent, obj.selection, obj.covariates
        return ParsedGraph(obj.nodes, obj.edges, lambda graph, _: as_graph(graph), *parts, names="default")
    if isinstance(obj, (str, os.PathLike)):
        return read_text(obj)
    if isinstance(obj, io.TextIOBase):
        return parse_text(obj.read())
    for read in (read_pgmpy, read_pywhy, read_dowhy, read_causallearn, read_matrix):
        if parsed := read(obj):
            return parsed
    if isinstance(obj, nx.Graph):
        return read_networkx(obj)
    if isinstance(obj, (Set, Sequence, Iterator)) and not isinstance(obj, (bytes, bytearray)):
        items = list(obj)
        return read_lines(items) if all(isinstance(item, str) for item in items) else read_edge_list(items)
    raise unknown_object(obj)


def _only(nodes: Collection[Hashable], graph: Graph) -> Hashable | None:
    return next((node for node in nodes if len(nodes) == 1 and node in graph.observed), None)


def _named_nodes(given: Any, parsed: ParsedGraph, renaming: Renaming) -> list[Hashable]:
    """An option's nodes, whether it names one or several, and by their old names or their new ones."""
    given = one_or_several(given, parsed.nodes)
    taken = set(renaming.values())
    return [node if not isinstance(node, Hashable) or node in taken else renaming.get(node, node) for node in given]


def _build(parsed: ParsedGraph, asked_kind: str | None) -> Graph:
    two_way = asked_kind in KINDS and TRAITS[asked_kind].partly_directed and not parsed.discovered

    def graph(kind: str | None) -> Graph:
        edges = merge_opposed(parsed.edges) if two_way else parsed.edges
        roles = {role: getattr(parsed, role) for role in ("latent", "selection", "covariates")}
        return Graph(parsed.nodes, edges, kind=kind, **roles)

    if asked_kind is not None or parsed.kind is not None:
        return graph(parsed.kind if asked_kind is None else asked_kind)
    if parsed.pattern and not any("o" in mark for _, mark, _ in parsed.edges):
        partial = graph("pdag")
        complete = not partial.problems and set(partial.cpdag().edges) == set(partial.edges)
        return graph("cpdag") if complete else partial
    try:
        return graph(None)
    except ValueError:
        if not parsed.discovered:
            raise
        return graph("pdag")
