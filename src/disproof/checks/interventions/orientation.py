"""Which undirected edges an experiment settles."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from disproof.adapters import Graph
from disproof.checks.changes.invariant_sets import InvariantSets
from disproof.independence import holm
from disproof.notes import Note
from disproof.regression import Given

_CONFLICT = Note(
    "conflicting_directions",
    "The experiments settle nothing: no one graph has all their directions.",
)


class Settled(NamedTuple):
    """The arrow `cause -> effect`. Without a `regime`, it follows from the other arrows and the graph."""

    cause: Hashable
    effect: Hashable
    regime: Any
    p_value: float


class OpenEdge(NamedTuple):
    """An edge that may leave `target` or enter it, and the invariant set of `other` in each case, if any."""

    target: Hashable
    other: Hashable
    if_out: Given | None
    if_in: Given | None


def open_edges(sets: InvariantSets) -> Iterator[OpenEdge]:
    """The edges between a target and a measured non-target whose mark at the target is open."""
    graph, targets, labels = sets.graph, sets.targets, sets.labels
    if graph.problems or not graph.traits.is_class:
        return
    for u, mark, v in graph.edges:
        both_open = mark == graph.traits.open_mark
        for target, other in [(u, v), (v, u)] if both_open else [(u, v)] if mark == "o->" else []:
            if target not in targets or other in targets or other not in graph.observed:
                continue
            try:
                inward = InvariantSets(graph.orient(arrowheads=[(other, target)]), targets, labels)
                outward = InvariantSets(graph.orient([(target, other)]), targets, labels)
            except ValueError:  # the graph's other marks already settle it
                continue
            # In a PAG a hidden cause can stand beside the arrow, so a changed mechanism does not rule it out.
            if_out, if_in = (None if graph.traits.circles else case.mechanism(other) for case in (outward, inward))
            yield OpenEdge(target, other, if_out, () if inward.stays_put(other) else if_in)


def settle(graph: Graph, directions: Sequence[Settled], alpha: float) -> tuple[tuple[Settled, ...], list[Note]]:
    """The arrows whose opposite alone is ruled out, then those that follow; or a note, if they cannot all hold.

    Each of `directions` has the p-value of its opposite.
    """
    adjusted = holm(np.array([arrow.p_value for arrow in directions])).tolist()
    forced: dict[tuple[Hashable, Hashable], Settled] = {}
    for p_holm, arrow in sorted(zip(adjusted, directions), key=lambda pair: pair[0]):
        if p_holm <= alpha:
            forced.setdefault((arrow.cause, arrow.effect), arrow._replace(p_value=p_holm))
    direct = {pair: arrow for pair, arrow in forced.items() if pair[::-1] not in forced}
    if not direct:
        return (), []
    try:
        oriented = graph.orient(direct)
    except ValueError:
        return (), [_CONFLICT]
    weakest, drawn = max(arrow.p_value for arrow in direct.values()), set(graph.edges)
    new = [(u, v) for u, mark, v in oriented.edges if mark == "->" and (u, mark, v) not in drawn]
    return (*direct.values(), *(Settled(*pair, None, weakest) for pair in new if pair not in direct)), []
