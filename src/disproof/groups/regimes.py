"""The values of a column of regimes, and the nodes that each acts on."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from disproof.adapters import Graph
from disproof.graphs import node_order, one_or_several
from disproof.table import Table
from disproof.wording import listing

Targets = dict[Any, tuple[Hashable, ...]]


def levels_of(table: Table, label: Hashable) -> tuple[Any, ...]:
    return table.columns[label].levels or ()


def rows_with(table: Table, label: Hashable, levels: Iterable[Any]) -> np.ndarray:
    """Which rows have one of `levels` in the column `label`."""
    wanted = set(levels)
    return np.array([level in wanted for level in levels_of(table, label)])[table.columns[label].values.astype(int)]


def check_level(table: Table, regime: Hashable, level: Any, option: str) -> None:
    levels = levels_of(table, regime)
    if not isinstance(level, Hashable) or level not in levels:
        raise ValueError(
            f"{option} names {level!r}, but no usable row has that value in the regime column {regime!r}. "
            f"Its values are {listing(map(repr, node_order(levels)), most=12)}."
            + (" Blank cells are gaps: give them a name with fillna()." if pd.isna(level) is True else "")
        )


def read_targets(graph: Graph, table: Table, regime: Hashable, targets: Any, baseline: Any = None) -> Targets:
    """For each regime, in a fixed order, the nodes that it acts on. The `baseline` may act on none."""
    if not isinstance(targets, Mapping):
        raise TypeError(f"targets must map values of {regime!r} to a node or nodes; got {type(targets).__name__}.")
    nodes, read = set(graph.nodes), {}
    for level in node_order(targets):
        check_level(table, regime, level, "targets")
        acted_on = one_or_several(targets[level], nodes)
        for node in acted_on:
            if not isinstance(node, Hashable) or node not in nodes or node in graph.selection:
                raise ValueError(
                    f"targets[{level!r}] names {node!r}, which is not a node that can be acted on; "
                    f"the graph's nodes are {listing(map(repr, graph.nodes))}."
                )
        read[level] = tuple(node_order(set(acted_on)))
    if baseline is not None and read.get(baseline):
        raise ValueError(f"targets names nodes for the baseline {baseline!r}, in which nothing may be acted on.")
    return read
