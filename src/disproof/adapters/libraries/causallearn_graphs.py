"""causal-learn's `GeneralGraph`, and the search results that wrap one, in and out."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from disproof.adapters.parsed_graph import (
    ParsedGraph,
    default_names,
    edge_between,
    is_instance,
    kind_to_record,
    text_names,
)
from disproof.graphs import ENDS, Edge, MixedGraph
from disproof.notes import Note

if TYPE_CHECKING:
    from causallearn.graph.GeneralGraph import GeneralGraph
    from causallearn.graph.GraphClass import CausalGraph

# `GeneralGraph.graph[i, j]` is the end at node i. Codes 4 and 5 are a tail and an arrowhead with a `<->` beside them.
_CODES = {"-": -1, ">": 1, "o": 2}
_CODES_BESIDE_BIDIRECTED = {"-": 4, ">": 5}
_ENDS = {code: end for codes in (_CODES, _CODES_BESIDE_BIDIRECTED) for end, code in codes.items()}
# Attributes for what a GeneralGraph has no field for.
_KIND, _NODE = "disproof_kind", "disproof_node"
_ROLES = {"latent": "disproof_latent", "selection": "disproof_selected", "covariates": "disproof_covariate"}


def read_causallearn(obj: Any) -> ParsedGraph | None:
    if _is_general_graph(obj):
        return _read_bare(obj)
    if is_instance(obj, "causallearn.graph.GraphClass", "CausalGraph"):  # pc, cdnod, RLCD
        parsed = _read(obj.G)
        if hasattr(obj, "stage1_cg"):
            # RLCD marks every name that starts with L as latent. Its first stage has just the measured ones.
            measured = set(obj.stage1_cg.G.get_node_names())
            parsed.latent, parsed.latent_by_name = [node for node in parsed.nodes if node not in measured], ()
        return replace(parsed, restore=_as_pc_result, pattern=True)
    if isinstance(obj, dict) and _is_general_graph(obj.get("G")):  # ges; CALM's weighted result is one DAG
        return replace(_read(obj["G"]), restore=_as_ges_result, pattern="B_weighted" not in obj)
    if isinstance(obj, tuple) and len(obj) == 2 and _is_general_graph(obj[0]):  # fci, GIN
        return replace(_read(obj[0]), restore=_as_fci_result)
    if isinstance(obj, tuple) and len(obj) == 2 and all(map(_is_list_of_sets, obj)) and obj[0]:
        return _read_camuv(*obj)
    return None


def to_general_graph(graph: MixedGraph, data: object = None) -> GeneralGraph:
    from causallearn.graph.GeneralGraph import GeneralGraph
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.graph.NodeType import NodeType

    nodes = {node: GraphNode(name) for node, name in text_names(graph).items()}
    for node, general_node in nodes.items():
        if not isinstance(node, str):
            general_node.add_attribute(_NODE, node)
    for node in graph.latent:
        nodes[node].set_node_type(NodeType.LATENT)
    for role, key in _ROLES.items():
        for node in getattr(graph, role):
            nodes[node].add_attribute(key, True)
    result = GeneralGraph(list(nodes.values()))
    result.pag, result.pattern = graph.traits.circles, graph.traits.partly_directed and not graph.traits.partial
    if kind_to_record(graph) or any(mark == "<->" for _, mark, _ in graph.edges):
        result.attributes[_KIND] = graph.kind

    # `add_edge` silently drops some edges and misses ancestors, so both matrices are filled here.
    index = {node: position for position, node in enumerate(nodes)}
    matrix, arrows = result.graph, nx.DiGraph()
    for u, mark, v in sorted(graph.edges, key=lambda edge: edge[1] != "<->"):
        i, j = index[u], index[v]
        codes = _CODES
        if matrix[i, j]:
            if not matrix[i, j] == matrix[j, i] == _CODES[">"] or "o" in mark:
                raise ValueError(f"A causal-learn graph cannot hold both edges between {u!r} and {v!r}.")
            codes = _CODES_BESIDE_BIDIRECTED
        matrix[i, j], matrix[j, i] = (codes[end] for end in ENDS[mark])
        if mark == "->":
            arrows.add_edge(i, j)
    for j in arrows:
        result.dpath[j, list(nx.ancestors(arrows, j))] = 1
    return result


def _is_general_graph(obj: object) -> bool:
    return is_instance(obj, "causallearn.graph.GeneralGraph", "GeneralGraph")


def _read(graph: GeneralGraph) -> ParsedGraph:
    members = graph.get_nodes()
    nodes = [member.get_all_attributes().get(_NODE, member.get_name()) for member in members]
    matrix = np.asarray(graph.graph)
    edges: list[Edge] = []
    for i, j in np.argwhere(np.triu((matrix != 0) | (matrix.T != 0))):
        codes = matrix[i, j], matrix[j, i]
        if not all(code in _ENDS for code in codes):
            raise ValueError(
                f"The edge between {nodes[i]!r} and {nodes[j]!r} has the end codes {codes[0]:g} and {codes[1]:g}, "
                "which are no edge in causal-learn's encoding."
            )
        edges.append(edge_between(nodes[i], _ENDS[codes[0]] + _ENDS[codes[1]], nodes[j]))
        if codes[0] in _CODES_BESIDE_BIDIRECTED.values():
            edges.append((nodes[i], "<->", nodes[j]))
    latent = [node for node, member in zip(nodes, members) if member.get_node_type().name == "LATENT"]
    marked = {
        role: [node for node, member in zip(nodes, members) if member.get_all_attributes().get(key)]
        for role, key in _ROLES.items()
    }
    # GIN lists its nodes by cluster, but X3 is the third column wherever it stands.
    in_order = [*default_names(len(nodes) - len(latent)), *latent]
    return ParsedGraph(
        in_order if latent and not marked["latent"] and set(in_order) == set(nodes) else nodes,
        edges,
        restore=to_general_graph,
        kind=getattr(graph, "attributes", {}).get(_KIND, "pag" if getattr(graph, "pag", False) else None),
        latent=latent,
        selection=marked["selection"],
        covariates=marked["covariates"],
        latent_by_name=[node for node in latent if node not in marked["latent"] and str(node).startswith("L")],
        names="default",
        pattern=getattr(graph, "pattern", False),
        discovered=True,
    )


def _read_bare(graph: GeneralGraph) -> ParsedGraph:
    """A graph without its wrapper, such as `pc(...).G`: only the names hint that a search made it."""
    parsed = _read(graph)
    marks = {mark for _, mark, _ in parsed.edges}
    searched = parsed.nodes == default_names(len(parsed.nodes)) and graph.graph.max(initial=0) <= _CODES[">"]
    if parsed.kind is None and searched and "<->" in marks:
        note = (
            "The <-> edges were read as PC's conflicts, because the graph has causal-learn's default names and is not "
            'flagged as a PAG. If they mean hidden causes, pass kind="admg", "mag" or "pag" to as_graph.'
        )
        return replace(parsed, pattern=True, notes=(Note("pc_conflicts", note),))
    return parsed


def _is_list_of_sets(obj: object) -> bool:
    return isinstance(obj, list) and all(isinstance(item, set) for item in obj)


def _read_camuv(parents: list[set[int]], confounded: list[set[int]]) -> ParsedGraph:
    """CAM-UV gives each column's parents, and the pairs that an unobserved path joins."""
    nodes = default_names(len(parents))
    if not set().union(*parents, *confounded) <= set(range(len(nodes))) or any(len(pair) != 2 for pair in confounded):
        raise ValueError("A result of CAM-UV holds the positions of each column's parents, then pairs of positions.")
    edges: list[Edge] = [(nodes[u], "->", nodes[v]) for v, own in enumerate(parents) for u in own]
    edges += [(nodes[u], "<->", nodes[v]) for u, v in confounded]
    return ParsedGraph(nodes, edges, restore=to_general_graph, names="none", discovered=True)


def _as_pc_result(graph: MixedGraph, data: object) -> CausalGraph:
    from causallearn.graph.GraphClass import CausalGraph

    result = CausalGraph(0)
    result.G = to_general_graph(graph)
    # Inside this wrapper, a graph of no recorded kind would be read back as a search's pattern.
    result.G.attributes[_KIND] = graph.kind
    result.sepset = np.empty(result.G.graph.shape, object)
    return result


def _as_ges_result(graph: MixedGraph, data: object) -> dict[str, GeneralGraph]:
    return {"G": _as_pc_result(graph, data).G}


def _as_fci_result(graph: MixedGraph, data: object) -> tuple[GeneralGraph, list]:
    result = to_general_graph(graph)
    return result, result.get_graph_edges()
