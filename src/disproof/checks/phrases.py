"""Sentences that several checks share."""

from __future__ import annotations

from collections.abc import Sequence

from disproof.graphs import MixedGraph

SHOWN = 5


def invalid_notes(graph: MixedGraph) -> list[str]:
    return [f"This is not a valid {graph.kind.upper()}, so it cannot pass. {problem}" for problem in graph.problems]


def beyond_text(tolerance: float | None) -> str:
    return "" if tolerance is None else f" beyond the tolerance of {tolerance:g}"


def indented(lines: Sequence[str], rest: str = "to_frame()") -> list[str]:
    """The first few lines, and where the `rest` are."""
    more = [f"and {len(lines) - SHOWN:,} more in {rest}"] if len(lines) > SHOWN else []
    return [f"  {line}" for line in [*lines[:SHOWN], *more]]
