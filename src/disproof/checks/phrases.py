"""Sentences that several checks share."""

from __future__ import annotations

from disproof.graphs import MixedGraph
from disproof.notes import Note


def invalid_notes(graph: MixedGraph) -> list[str]:
    words = "This is not a valid {kind}, so it cannot pass. {problem}"
    return [Note("invalid_graph", words, kind=graph.kind.upper(), problem=problem) for problem in graph.problems]


def beyond_text(tolerance: float | None) -> str:
    return "" if tolerance is None else f" beyond the tolerance of {tolerance:g}"
