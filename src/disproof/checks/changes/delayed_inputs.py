"""In a log, a node follows its inputs after a delay. Groups are then compared on the inputs' delayed responses."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from cachetools import LRUCache

from disproof.adapters import Graph
from disproof.checks.evidence.delays import SAME_STEP_LEVEL
from disproof.effects import Equation, Fit, delayed_inputs, response_columns
from disproof.graphs import node_order
from disproof.independence import is_log, same_step
from disproof.notes import Note
from disproof.parallel import single_threaded
from disproof.regression import Given, Workspace
from disproof.table import Column, Table

_KEPT_VALUES = 4_000_000
_DELAYS = Note(
    "delays",
    "Some nodes follow their inputs after a delay, so they were compared on those delayed responses; "
    "their slopes are steady-state gains.",
)


def lagging_arrows(graph: Graph, table: Table) -> frozenset[tuple[Hashable, Hashable]]:
    """The arrows within loops that a log shows to take at least a step. Time unrolls a loop that has one."""
    if not graph.loops or not is_log(space := Workspace(table)):
        return frozenset()
    observed = set(graph.observed)
    with single_threaded():
        return frozenset(
            (cause, node)
            for loop in graph.loops
            for node in loop & observed
            if graph.parents(node) <= observed
            for cause in graph.parents(node) & loop
            if same_step(space, cause, node, tuple(node_order(graph.parents(node)))) > SAME_STEP_LEVEL
        )


class Responses:
    """The columns that stand in for a node's inputs, with responses learnt from `rows` that may differ by `labels`.

    Within a loop the node's noise comes back through its inputs, so both sides are also whitened.
    """

    def __init__(
        self, graph: Graph, table: Table, rows: np.ndarray, labels: Given, lagging: frozenset[tuple[Hashable, Hashable]]
    ) -> None:
        self._graph, self._rows, self._labels, self._lagging = graph, rows, labels, lagging
        self._space = Workspace(table)
        self._found: LRUCache = LRUCache(max(_KEPT_VALUES // table.n_rows, 4))
        self.notes: set[Note] = set()

    def columns(self, rows: np.ndarray, node: Hashable, inputs: Given) -> list[Column]:
        """On the `rows` that are compared."""
        if (node, inputs) not in self._found:
            self._found[node, inputs] = self._columns(node, inputs) if is_log(self._space) else []
        return [column.take(rows) for column in self._found[node, inputs]]

    def _columns(self, node: Hashable, inputs: Given) -> list[Column]:
        columns = self._space.table.columns
        inputs = tuple(name for name in inputs if not columns[name].constant and name not in self._labels)
        numbers = tuple(name for name in inputs if len(columns[name].levels or ()) <= 2)
        if columns[node].categorical or columns[node].constant or not numbers:
            return []
        others = (*numbers[1:], *(name for name in inputs if name not in numbers), *self._labels)
        equation = Equation(self._space, numbers[0], node, others, rows=self._rows)
        if equation.log is None:
            return []
        looped = any(node in loop and not loop.isdisjoint(inputs) for loop in self._graph.loops)
        fit: Fit | None
        if looped:
            late = equation.sources([name for name in numbers if (name, node) in self._lagging])
            names, fit = list(numbers), replace(equation.search(), kept=equation.sources(numbers), late=late).best()
        else:
            names, fit = delayed_inputs(equation, numbers)
        if not names or fit is None:
            return []
        self.notes.add(_DELAYS)
        return response_columns(equation, fit, names, whitened=looped)
