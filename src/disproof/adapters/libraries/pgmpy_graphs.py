"""pgmpy's graphs, in and out. They are networkx graphs, but each class spells its marks in its own way."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from disproof.adapters.libraries.networkx_graphs import read_networkx, to_networkx, with_hidden_causes
from disproof.adapters.parsed_graph import ParsedGraph, classes_from, edge_between, merge_opposed
from disproof.adapters.roles import from_roles
from disproof.graphs import ENDS, MixedGraph


def read_pgmpy(obj: Any) -> ParsedGraph | None:
    if not classes_from(obj, "pgmpy"):
        return None
    graph = getattr(obj, "causal_graph_", obj)  # a fitted search
    classes = classes_from(graph, "pgmpy")
    if not classes & {"DAG", "PDAG", "ADMG", "AncestralBase"}:
        raise TypeError(
            f"pgmpy's {type(obj).__name__} holds no causal graph; pass a DAG, PDAG, ADMG, MAG or a fitted search."
        )
    parsed = read_networkx(graph)
    parsed.restore = partial(_restore, graph)
    parsed.latent = [*parsed.latent, *graph.latents]
    roles = graph.get_role_dict() if hasattr(graph, "get_role_dict") else {}
    parsed.treatment, parsed.outcome = roles.get("exposures", ()), roles.get("outcomes", ())
    if "PDAG" in classes:
        return replace(parsed, edges=merge_opposed(parsed.edges), pattern=True, discovered=True)
    if "ADMG" in classes:
        edges = [(u, "<->" if sort == "bidirected" else "->", v) for u, v, sort in graph.edges(data="type")]
        return replace(parsed, edges=edges)
    if "AncestralBase" in classes:
        edges = [edge_between(u, marks[u] + marks[v], v) for u, v, marks in graph.edges(data="marks")]
        return replace(parsed, edges=edges, kind="pag" if any("o" in edge[1] for edge in edges) else "mag")
    if "DynamicBayesianNetwork" in classes:
        # Its second number counts forward in time, and a lag counts back.
        return replace(parsed.renamed({node: (node[0], 1 - node[1]) for node in graph}), lags=True)
    if "SimpleCausalModel" in classes:
        return from_roles(parsed)
    return parsed


def _restore(original: Any, graph: MixedGraph, data: object) -> Any:
    from pgmpy import base

    classes = classes_from(original, "pgmpy")
    if graph.selection or graph.traits.circles or graph.traits.cyclic:
        return to_networkx(graph)
    if graph.traits.as_drawn and "ADMG" not in classes:
        graph = with_hidden_causes(graph)
    pairs = {mark: [(u, v) for u, own, v in graph.edges if own == mark] for mark in ENDS}
    if graph.traits.ancestral:
        result = base.MAG([(u, v, *ENDS[mark]) for u, mark, v in graph.edges])
    elif graph.traits.partly_directed:
        if pairs["<->"]:
            return to_networkx(graph)
        result = base.PDAG(pairs["->"], pairs["--"])
    elif "ADMG" in classes:
        result = base.ADMG(pairs["->"], pairs["<->"])
    else:
        network = type(original).__name__ in ("DiscreteBayesianNetwork", "LinearGaussianBayesianNetwork")
        result = (type(original) if network else base.DAG)(pairs["->"])
    result.add_nodes_from(graph.nodes)
    for node, roles in original.nodes(data="roles"):
        if roles and node in result:
            result.nodes[node]["roles"] = set(roles)
    for node in graph.covariates:
        result.nodes[node]["covariate"] = "yes"
    result.latents = set(graph.latent)
    return result
