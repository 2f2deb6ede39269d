"""Gather the traces that the table and the results of its checks leave."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from disproof.checks.traces.changes import behind_failed_experiments, behind_moving_mechanisms
from disproof.checks.traces.claims import behind_broken_claims, behind_cancelled_edges
from disproof.checks.traces.trace import DRAW_THE_LOOP, MOST_OF_A_SORT, Kind, Trace, trace_notes, trace_of
from disproof.effects import all_feedback
from disproof.graphs import Node, node_order
from disproof.notes import Note
from disproof.parallel import single_threaded
from disproof.study import Study
from disproof.table import near_duplicates

if TYPE_CHECKING:
    from disproof.checks.graph_test import GraphTest
    from disproof.checks.interventions import InterventionTest
    from disproof.checks.invariance import InvarianceTest
    from disproof.checks.pairs import PairsTest

_Result = TypeVar("_Result", bound=Any)


def read_traces(
    study: Study,
    *,
    graph_test: GraphTest | None = None,
    pairs: PairsTest | None = None,
    invariance: InvarianceTest | None = None,
    interventions: InterventionTest | None = None,
) -> tuple[Trace, ...]:
    """The possibilities that the table and these results of its checks suggest, each once."""
    found: list[Trace] = []
    tried: set[Node] = set()
    if interventions is not None:
        found += behind_failed_experiments(interventions)
        judged = {prediction.regime for prediction in interventions.predictions}
        tried = {nodes[0] for regime, nodes in interventions.targets if len(nodes) == 1 and regime in judged}
    if graph_test is not None:
        found += [*_controllers(study, graph_test), *behind_broken_claims(study, graph_test)]
    if pairs is not None:
        found += [*behind_broken_claims(study, pairs), *behind_cancelled_edges(pairs)]
    if invariance is not None:
        found += behind_moving_mechanisms(invariance)
    found += [trace for trace in _duplicates(study) if tried.isdisjoint(trace.nodes)]
    distinct: dict[tuple[Kind, frozenset[Node]], Trace] = {}
    for trace in found:
        distinct.setdefault((trace.kind, frozenset(trace.nodes)), trace._replace(in_a_log=study.table.design.in_time))
    return tuple(distinct.values())


def with_traces(result: _Result, traces: Iterable[Trace]) -> _Result:
    """A copy of a result with the traces at the end of its notes."""
    return replace(result, notes=(*result.notes, *trace_notes(traces)))


def _controllers(study: Study, result: GraphTest) -> Iterator[Trace]:
    for found in all_feedback(study) if result.rejected else ():
        evidence = Note(found.note.code, f"In this log, {found.note.template}.", **found.note.fields)
        yield Trace("control loop", (found.lever, found.measured), evidence, DRAW_THE_LOOP)


def _duplicates(study: Study) -> Iterator[Trace]:
    """Near copies matter where the graph has to choose which of them acts on other nodes."""
    graph = study.graph
    with single_threaded():
        alike = near_duplicates(study.table, node_order(graph.observed), MOST_OF_A_SORT)
    for x, y, correlation in alike:
        source, copy = (y, x) if x in graph.children(y) else (x, y)
        opening = "{source} and {copy} are near duplicates (correlation {correlation:.3f})"
        fields = {"source": source, "copy": copy, "correlation": correlation}
        if copy in graph.children(source) and (driven := tuple(node_order(graph.children(copy)))):
            words = opening + ", and the graph has the copy cause {driven:list}."
            yield trace_of("stand-in", [copy], Note("copy_as_cause", words, driven=driven, **fields))
        elif (graph.adjacent_to(x) | graph.adjacent_to(y)) - {x, y}:
            yield trace_of("near duplicates", [source, copy], Note("near_duplicates", opening + ".", **fields))
