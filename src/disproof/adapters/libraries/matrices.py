"""Graphs that come as matrices: exact search, the LiNGAM family and plain adjacency matrices."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from disproof.adapters.libraries.causallearn_graphs import to_general_graph
from disproof.adapters.libraries.edge_tables import read_edge_table
from disproof.adapters.parsed_graph import ParsedGraph, classes_from, default_names
from disproof.graphs import Edge, MixedGraph
from disproof.notes import Note
from disproof.wording import listing

_ROW_TO_COLUMN = Note("row_to_column", "A 1 in the matrix was read as an arrow from row to column.")


def read_matrix(obj: Any) -> ParsedGraph | None:
    if isinstance(obj, np.ndarray):
        return _read_granger(obj) if _has_lags(obj) else _read_adjacency(obj, obj)
    if isinstance(obj, tuple) and len(obj) == 2 and all(isinstance(p, np.ndarray) and _is_wide(p) for p in obj):
        return _read_granger(obj[1])  # granger_test_2d's p-values and verdicts
    if isinstance(obj, tuple) and len(obj) == 2 and isinstance(obj[0], np.ndarray) and isinstance(obj[1], dict):
        return _read_adjacency(obj[0], obj)  # bic_exact_search
    if isinstance(obj, pd.DataFrame):
        is_square = obj.index.is_unique and len(obj.index) == len(obj.columns) and set(obj.index) == set(obj.columns)
        if not (is_square and obj.isin([0, 1]).all(axis=None)) and (parsed := read_edge_table(obj)):
            return parsed
        if not is_square:
            raise TypeError(
                "A DataFrame is a graph only as an edge list, with the columns 'from' and 'to', or as an adjacency "
                f"matrix, with the same names on its rows and columns; this one has {listing(map(repr, obj.columns))}. "
                "The graph comes first and the data second."
            )
        return _read_adjacency(obj.loc[obj.columns].to_numpy(), obj, list(obj.columns))
    classes = classes_from(obj, "causallearn.search.FCMBased.lingam") | classes_from(obj, "lingam")
    return _read_lingam(obj, classes) if classes else None


def _read_adjacency(matrix: np.ndarray, original: Any, names: Sequence[Hashable] | None = None) -> ParsedGraph:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"An adjacency matrix must be square; got shape {matrix.shape}. The graph comes first and the data second."
        )
    if not pd.DataFrame(matrix).isin([0, 1]).all(axis=None):
        raise ValueError(
            "An adjacency matrix must hold only 0 and 1, with [i, j] = 1 for i -> j. Libraries disagree on which way "
            "other matrices point: pass the fitted LiNGAM model or the causal-learn graph itself."
        )
    nodes = default_names(len(matrix)) if names is None else names
    return ParsedGraph(
        nodes,
        [(nodes[i], "->", nodes[j]) for i, j in np.argwhere(matrix)],
        restore=partial(_restore_adjacency, original, nodes),
        notes=() if isinstance(original, tuple) else (_ROW_TO_COLUMN,),
        names="none" if names is None else "own",
    )


def _restore_adjacency(original: Any, nodes: Sequence[Hashable], graph: MixedGraph, data: object) -> Any:
    if not graph.is_measured_dag or set(graph.nodes) != set(nodes):
        return to_general_graph(graph)
    index = {node: position for position, node in enumerate(nodes)}
    matrix = np.zeros_like(np.asarray(original[0] if isinstance(original, tuple) else original))
    for u, _, v in graph.edges:
        matrix[index[u], index[v]] = 1
    if isinstance(original, pd.DataFrame):
        return pd.DataFrame(matrix, index=original.columns, columns=original.columns)
    return (matrix, dict(original[1])) if isinstance(original, tuple) else matrix


def _is_wide(matrix: np.ndarray) -> bool:
    return matrix.ndim == 2 and matrix.size > 0 and matrix.shape[1] % len(matrix) == 0 and matrix.dtype.kind in "biuf"


def _has_lags(matrix: np.ndarray) -> bool:
    """Square blocks side by side; or one block of weights with a diagonal, as only the past causes itself."""
    if not _is_wide(matrix):
        return False
    return matrix.shape[1] > len(matrix) or bool(np.diag(matrix).any() and not np.isin(matrix, [0, 1]).all())


def _read_granger(blocks: np.ndarray) -> ParsedGraph:
    """causal-learn's [A_1, A_2, ...], where A_k[i, j] is the influence of column j on column i, k steps later."""
    size = len(blocks)
    parsed = _read_lagged(np.array([np.zeros((size, size)), *np.hsplit(blocks, blocks.shape[1] // size)]))
    # Granger's method does not look at how the series relate within one step.
    same_step = [(u, "<->", v) for u, v in combinations(parsed.nodes[:size], 2)]
    return replace(parsed, edges=[*parsed.edges, *same_step])


def _read_lagged(weights: np.ndarray) -> ParsedGraph:
    """`weights[lag, i, j]` is the weight of column j, `lag` steps back, in the equation of column i."""
    names = default_names(weights.shape[-1])
    arrows = [((names[j], int(lag)), "->", (names[i], 0)) for lag, i, j in np.argwhere(weights)]
    nodes = [(name, lag) for lag in range(len(weights)) for name in names]
    return ParsedGraph(nodes, arrows, restore=to_general_graph, names="none", discovered=True, lags=True)


def _read_lingam(model: Any, classes: set[str]) -> ParsedGraph:
    name = type(model).__name__
    several = classes & {"VARLiNGAM", "MultiGroupDirectLiNGAM", "MultiGroupRCD", "MultiGroupRESIT"}
    attribute = "adjacency_matrices_" if several else "adjacency_matrix_"
    # LiNA's matrix joins latent factors, not columns.
    if not hasattr(type(model), attribute) or classes & {"LiNA", "MDLiNA"}:
        raise TypeError(f"A {name} does not hold one causal graph; write the edges that you want to test as a list.")
    weights = getattr(model, attribute, None)
    if weights is None:
        raise ValueError(f"This {name} is not fitted; call its fit method first.")
    weights = np.asarray(weights, dtype=float)
    nodes = default_names(weights.shape[-1])
    parsed = ParsedGraph(nodes, [], restore=to_general_graph, names="none", discovered=True)
    if "VARLiNGAM" in classes:
        return _read_lagged(weights)
    if several:
        weights = np.abs(weights).sum(axis=0)
        parsed.notes = (Note("groups_merged", "The graph has every arrow that was found in any group."),)

    # LiNGAM's [i, j] is the weight of j in the equation of i, and LiM's the other way round.
    weights = weights.T if "LiM" in classes else weights
    unknown = np.isnan(weights)
    edges: list[Edge] = [(nodes[j], "->", nodes[i]) for i, j in np.argwhere((weights != 0) & ~unknown)]
    edges += [(nodes[i], "<->", nodes[j]) for i, j in np.argwhere(np.triu(unknown | unknown.T, 1))]
    if unknown.any():
        words = "Pairs that {model} marked NaN, as confounded or of unknown order, were read as <->."
        parsed.notes += (Note("nan_as_bidirected", words, model=name),)
    return replace(parsed, edges=edges)
