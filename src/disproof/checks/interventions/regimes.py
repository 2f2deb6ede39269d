"""One regime against the baseline: its tests, its shifts and its evidence on directions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from disproof.adapters import Graph
from disproof.checks.changes.decision import NO_INVARIANT_SET
from disproof.checks.changes.delayed_inputs import Responses
from disproof.checks.changes.invariant_sets import InvariantSets
from disproof.checks.interventions.orientation import Settled, open_edges
from disproof.checks.interventions.result import Role, Rule, Shift
from disproof.effects import FEEDBACK_LEVEL
from disproof.graphs import node_order
from disproof.groups import GroupComparison, GroupTest, Request, levels_of, rows_with
from disproof.independence import is_log, precedence
from disproof.notes import Note
from disproof.options import Options
from disproof.regression import Given, Workspace
from disproof.table import Table

_BEYOND_REVERSAL = 0.25  # of the move that a reversed arrow would give


class Tested(NamedTuple):
    regime: Any
    node: Hashable
    rule: Rule
    given: Given
    test: GroupTest
    answers_upset: bool = False


class Findings(NamedTuple):
    """What one regime showed. `reasons` says why each regime and node without a test has none."""

    tested: list[Tested]
    reasons: dict[tuple[Any, Hashable], Note]
    shifts: list[Shift]
    directions: list[Settled]
    notes: set[Note]


@dataclass(frozen=True)
class Experiments:
    """Compares values of the column `regime` with `baseline`, among rows that share the columns `within`."""

    graph: Graph
    table: Table
    regime: Hashable
    baseline: Any
    within: Given
    straight: bool
    options: Options
    lagging: frozenset[tuple[Hashable, Hashable]]

    def examine(self, regimes: Iterable[tuple[Any, Given]]) -> Iterator[Findings]:
        """The findings of each value of the column, which comes with its targets."""
        return (self._findings(level, targets) for level, targets in regimes)

    def locate(self, levels: Iterable[Any]) -> Iterator[Given]:
        """For each value of the column, the nodes whose mechanism it changed.

        They are taken one at a time, causes first, since in a class or under hidden causes each target changes the
        sets that the other nodes are judged by.
        """
        level = self.options.alpha / max(len(self._nodes) * (len(levels_of(self.table, self.regime)) - 1), 1)
        for event in levels:
            comparison = self._comparison(event)
            targets: dict[Hashable, float] = {}
            asked: set[Request] = set()
            tests: dict[Request, GroupTest] = {}
            while True:
                sets = self._sets(targets)
                requests = [(node, given) for node in self._nodes if (given := sets.mechanism(node)) is not None]
                tests.update(self._tests(comparison, event, [r for r in requests if r not in asked])[0])
                asked.update(requests)
                failed = {r[0]: tests[r] for r in requests if r in tests and tests[r].p_value <= level}
                if not failed:
                    break
                causes = {node: len(self.graph.ancestors(node).intersection(failed)) for node in failed}
                first = min(failed, key=lambda node: (causes[node], -failed[node].effect_size))
                targets[first] = failed[first].severity
            yield tuple(sorted(targets, key=targets.__getitem__, reverse=True))

    @cached_property
    def _nodes(self) -> list[Hashable]:
        return node_order(set(self.graph.observed).difference([self.regime, *self.within]))

    def _sets(self, targets: Iterable[Hashable]) -> InvariantSets:
        return InvariantSets(self.graph, targets, {self.regime}.intersection(self.graph.nodes), self.lagging)

    def _comparison(self, level: Any) -> GroupComparison:
        rows = rows_with(self.table, self.regime, [self.baseline, level])
        stand_ins, notes = partial(self._responses.columns, rows), self._responses.notes
        return GroupComparison(
            self.table.take(rows), self.regime, [level], self.within, self.straight, stand_ins, notes
        )

    @cached_property
    def _responses(self) -> Responses:
        baseline = rows_with(self.table, self.regime, [self.baseline])
        return Responses(self.graph, self.table, baseline, self.within, self.lagging)

    def _tests(
        self, comparison: GroupComparison, level: Any, requests: list[Request]
    ) -> tuple[dict[Request, GroupTest], dict[Request, Note], set[Request]]:
        """The requests that could be tested, why the others could not, and those beyond the baseline's range."""
        answers = comparison.test(requests, self.options.tolerance)
        tests = {request: answer[level] for request, answer in answers.items() if not isinstance(answer, Note)}
        reasons = {request: answer for request, answer in answers.items() if isinstance(answer, Note)}
        beyond = [(node, given) for (node, given), why in reasons.items() if given and why.code == "no_overlap"]
        beyond += [request for request, test in tests.items() if test.extrapolated]
        for request, stalled in comparison.stalled(beyond, self.options.tolerance).items():
            tests[request] = stalled._replace(extrapolated=True)
        return tests, reasons, set(beyond)

    def _answers_upset(self, comparison: GroupComparison, node: Hashable, targets: Given) -> bool:
        """Whether a drawn cause of a target moved in a way that a reversed arrow would not explain.

        That arrow would move it along its baseline line on the target. A controller goes further, or the other way;
        and in a log, the cause's past may vouch for the arrow as drawn.
        """
        effects = tuple(t for t in targets if node in self.graph.ancestors(t) and t in self.graph.observed)
        if not effects:
            return False
        shifts = comparison.offsets([(node, ()), (node, effects)], self.options.alpha, straight=True)
        for seen, miss in zip(shifts.get((node, ()), ()), shifts.get((node, effects), ())):
            further = min(end * np.sign(seen.value) for end in miss.interval)
            if further > _BEYOND_REVERSAL * abs(seen.value - miss.value):
                return True
        space = Workspace(self.table.take(rows_with(self.table, self.regime, [self.baseline])))
        claims = [(node, target, ()) for target in effects]
        return is_log(space) and bool((precedence(space, claims).p_value < FEEDBACK_LEVEL).any())

    def _findings(self, level: Any, targets: Given) -> Findings:
        comparison, sets, nodes = self._comparison(level), self._sets(targets), self._nodes
        rules = {node: _rules(sets, node) for node in nodes if node not in sets.targets}
        edges = [edge for edge in open_edges(sets) if edge.other in rules]
        requests = [(node, given) for node, own in rules.items() for given in own]
        requests += [(edge.other, given) for edge in edges for given in (edge.if_out, edge.if_in) if given is not None]
        tests, obstacles, beyond = self._tests(comparison, level, requests)
        moved = {node for (node, _), test in tests.items() if test.p_value <= self.options.alpha}
        answering = {node for node in moved if self._answers_upset(comparison, node, targets)}
        tested = [
            Tested(level, node, rule, given, tests[node, given], node in answering)
            for node, own in rules.items()
            for given, rule in own.items()
            if (node, given) in tests
        ]
        directions = []
        for target, other, if_out, if_in in edges:
            sides = []
            for arrow, opposite in (((other, target), if_out), ((target, other), if_in)):
                if opposite is not None and (other, opposite) in tests:
                    directions.append(Settled(*arrow, level, tests[other, opposite].p_value))
                    sides.append(Tested(level, other, "either direction", opposite, tests[other, opposite]))
            if len(sides) == 2 and not rules[other]:
                tested.append(max(sides, key=lambda side: side.test.p_value))
        judged = {item.node for item in tested}
        unanswered = {node: why for (node, _), why in reversed(obstacles.items())}
        reasons = {(level, node): unanswered.get(node, NO_INVARIANT_SET) for node in rules if node not in judged}
        predictors = {node: list(own)[-1] for node, own in rules.items() if own}
        shifts = _shifts(comparison, sets, level, nodes, predictors, beyond, self.options.alpha)
        return Findings(tested, reasons, shifts, directions, comparison.notes)


def _rules(sets: InvariantSets, node: Hashable) -> dict[Given, Rule]:
    """What the graph predicts for a non-target, by conditioning set. The last predicts its shift."""
    rules: dict[Given, Rule] = {}
    if (inputs := sets.mechanism(node)) is not None:
        rules[inputs] = "same mechanism" if inputs else "stays put"
    if sets.stays_put(node):
        rules[()] = "stays put"
    elif (drivers := sets.response(node)) is not None:
        rules.setdefault(drivers, "moves as predicted")
    return rules


def _shifts(
    comparison: GroupComparison,
    sets: InvariantSets,
    level: Any,
    nodes: list[Hashable],
    predictors: dict[Hashable, Given],
    beyond: set[Request],
    alpha: float,
) -> list[Shift]:
    offsets = comparison.offsets(
        [*((node, ()) for node in nodes), *(r for r in predictors.items() if r not in beyond)], alpha
    )
    offsets.update(comparison.offsets([r for r in predictors.items() if r in beyond], alpha, straight=True))
    shifts = []
    for node in nodes:
        role: Role = "target" if node in sets.targets else "descendant" if node in sets.reached else "non-descendant"
        given = predictors.get(node, ())
        misses = {miss.level: miss for miss in offsets.get((node, given), ())} if node in predictors else {}
        for seen in offsets.get((node, ()), ()):
            predicted = reach = np.nan
            if miss := misses.get(seen.level):
                predicted, reach = seen.value - miss.value, miss.interval[1] - miss.value
            shifts.append(
                Shift(
                    level, node, seen.level, role, seen.value, seen.interval, predicted,
                    (predicted - reach, predicted + reach), given, (node, given) in beyond,
                )
            )  # fmt: skip
    return shifts
