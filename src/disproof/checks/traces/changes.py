"""Patterns in how mechanisms differ between environments, and in how experiments failed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from disproof.checks.traces.trace import DRAW_THE_LOOP, MOST_OF_A_SORT, Trace, trace_of
from disproof.notes import Note

if TYPE_CHECKING:
    from disproof.checks.interventions import InterventionTest, Shift
    from disproof.checks.invariance import InvarianceTest

_DRAW_A_CAUSE = "measure a candidate cause of both, and draw it"


def behind_moving_mechanisms(result: InvarianceTest) -> Iterator[Trace]:
    """A confounder whose spread differs between environments moves a cause's mechanism and its effect's slopes."""
    graph = result.graph
    for node in result.unstable[:MOST_OF_A_SORT]:
        failures = [found for found in result.failures if found.node == node]
        moved = next((found for found in failures if found.link is not None), None)
        upstream = [other for other in result.unstable if other in graph.ancestors(node)]
        if moved is not None and upstream:
            words = "The mechanisms of {cause} and of its effect {node} both differ across {column}."
            evidence = Note("mechanisms_move", words, cause=upstream[0], node=node, column=moved.column)
            yield trace_of("hidden confounder", [upstream[0], node], evidence)
        elif moved is not None:
            words = "The slope of {node} on {cause} differs across {column}."
            evidence = Note("slope_moves", words, cause=moved.link, node=node, column=moved.column)
            yield trace_of("hidden confounder", [moved.link, node], evidence)
            yield trace_of("stand-in", [moved.link], evidence)


def behind_failed_experiments(result: InterventionTest) -> Iterator[Trace]:
    """The worst failure of each experiment that had one target."""
    graph, targets = result.graph, dict(result.targets)
    worst = {failure.regime: failure for failure in reversed(result.failures)}
    regimes = [regime for regime in dict.fromkeys(f.regime for f in result.failures) if len(targets[regime]) == 1]
    for regime in regimes[:MOST_OF_A_SORT]:
        (target,), node = targets[regime], worst[regime].node
        shifts = [shift for shift in result.shifts if (shift.regime, shift.node) == (regime, node)]
        fields = {"regime": regime, "target": target, "node": node}
        if worst[regime].answers_upset:
            words = "In {regime}, {target} was upset, and its cause {node} moved more than a reversed arrow explains."
            yield Trace("control loop", (target, node), Note("answers_upset", words, **fields), DRAW_THE_LOOP)
        elif node in graph.ancestors(target):
            words = "In {regime}, acting on {target} changed its drawn cause {node}, as if against the arrows."
            yield Trace(
                "control loop", (target, node), Note("cause_moved", words, **fields), "see which of them moves first"
            )
        elif node not in graph.descendants(target):
            continue
        elif any(shift.opposite for shift in shifts):
            evidence = Note(
                "opposite", "In {regime}, {node} went the opposite way to what {target} predicts.", **fields
            )
            yield Trace(
                "control loop", (target, node), evidence, f"ask whether the event struck {node}, and {target} answered"
            )
            yield Trace("hidden confounder", (target, node), evidence, _DRAW_A_CAUSE)
        elif any(map(_stood_still, shifts)):
            evidence = Note(
                "stood_still", "In {regime}, {target} moved but its drawn effect {node} did not follow.", **fields
            )
            yield Trace("stand-in", (target,), evidence, "draw its arrows from what it measures, and test again")
        else:
            words = "In {regime}, {node} answered to {target} differently than in ordinary rows."
            evidence = Note("answered_differently", words, **fields)
            yield Trace("hidden confounder", (target, node), evidence, _DRAW_A_CAUSE)
            if node in graph.children(target):
                yield Trace("control loop", (target, node), evidence, "see which of them moves first")
                yield trace_of("coarse logging", [target, node], evidence)
                yield Trace("stand-in", (target,), evidence, "measure it a second time, independently")


def _stood_still(shift: Shift) -> bool:
    low, high = shift.observed_interval
    return shift.missed and (low <= 0 <= high or abs(shift.observed) < abs(shift.predicted) / 2)
