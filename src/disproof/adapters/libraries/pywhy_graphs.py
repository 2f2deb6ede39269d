"""pywhy-graphs' classes, in and out. Each keeps one networkx graph for each type of edge."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import networkx as nx

from disproof.adapters.libraries.networkx_graphs import read_networkx, to_networkx
from disproof.adapters.parsed_graph import ParsedGraph, classes_from, edge_between
from disproof.graphs import ENDS, Edge, MixedGraph

_TYPES = ("directed", "bidirected", "undirected", "circle")


def read_pywhy(obj: Any) -> ParsedGraph | None:
    classes = classes_from(obj, "pywhy_graphs")
    lags = "BaseTimeSeriesGraph" in classes
    if "MixedEdgeGraph" not in classes:
        return replace(read_networkx(obj), lags=True) if lags else None
    if "AugmentedNodeMixin" in classes:
        raise TypeError(
            f"The F-nodes of pywhy-graphs' {type(obj).__name__} are no variables. Pass the graph without them, and "
            "give the interventions to test_interventions."
        )
    parts = dict(obj.get_graphs())
    arrows, bidirected, lines, circles = (
        list(parts.pop(getattr(obj, f"{name}_edge_name", name), nx.Graph()).edges) for name in _TYPES
    )
    if unknown := [name for name, part in parts.items() if part.edges]:
        raise ValueError(f"This pywhy graph has edges of the type {unknown[0]!r}; the known types are {_TYPES}.")
    # An edge (u, v) among the arrows or the circles gives only the end at v.
    ends = {**dict.fromkeys(arrows, ">"), **dict.fromkeys(circles, "o")}
    edges: list[Edge] = [(u, "o->" if ends.get((v, u)) == "o" else "->", v) for u, v in arrows]
    edges += [edge_between(u, ends.get((v, u), "-") + "o", v) for u, v in circles]
    edges += [(u, mark, v) for mark, pairs in (("<->", bidirected), ("--", lines)) for u, v in pairs]
    nodes = nx.DiGraph()
    nodes.add_nodes_from(obj.nodes(data=True))
    is_pag, is_cpdag = (any(name.endswith(kind) for name in classes) for kind in ("PAG", "CPDAG"))
    # In its ADMG, as in a MAG, -- means selection.
    kind = "pag" if is_pag else "mag" if lines and "ADMG" in classes else obj.graph.get("disproof_kind")
    restore = partial(_restore, obj)
    return replace(read_networkx(nodes), edges=edges, restore=restore, kind=kind, pattern=is_cpdag, lags=lags)


def _restore(original: Any, graph: MixedGraph, data: object) -> Any:
    import pywhy_graphs

    traits = graph.traits
    if traits.cyclic or graph.problems:
        return to_networkx(graph)
    result = (
        pywhy_graphs.PAG if traits.circles else pywhy_graphs.CPDAG if traits.partly_directed else pywhy_graphs.ADMG
    )()
    if traits.ancestral and not traits.circles:
        result.graph["disproof_kind"] = graph.kind
    for node, marked in to_networkx(graph).nodes(data=True):
        result.add_node(node, **{**(original.nodes[node] if node in original else {}), **marked})
    for u, mark, v in graph.edges:
        if mark in ("<->", "--"):
            result.add_edge(u, v, "bidirected" if mark == "<->" else "undirected")
            continue
        for pair, end in zip(((v, u), (u, v)), ENDS[mark]):
            if end != "-":
                result.add_edge(*pair, "circle" if end == "o" else "directed")
    return result
