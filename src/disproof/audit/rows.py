"""What a graph claims in rows that pool regimes and environments.

It claims nothing about the pool. A regime changes its targets and a site may shift every root at once, so either
label is a common cause that the graph does not draw. Claims and effects therefore use the baseline rows, with the
environment held fixed.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from disproof.adapters import Graph
from disproof.audit.sentences import say
from disproof.checks import GraphTest, PairsTest, Repair
from disproof.groups import rows_with
from disproof.independence import CausalLearnTest, Engine, Outcomes
from disproof.notes import Note
from disproof.study import Study
from disproof.table import MIN_ROWS, Column, as_frame, find_columns


class WithinEngine(Engine):
    """An engine that holds the columns `labels` fixed in every claim."""

    labels: tuple[Hashable, ...] = ()

    def run(self, claims: Sequence[Sequence[Any]], *, strength_only: bool = False) -> Outcomes:
        if self.labels:
            sets = {given: tuple(dict.fromkeys((*given, *self.labels))) for given in {claim[2] for claim in claims}}
            claims = [(claim[0], claim[1], sets[claim[2]]) for claim in claims]
        return super().run(claims, strength_only=strength_only)


def on_rows(study: Study, rows: np.ndarray) -> Study:
    """The study on the rows of a mask."""
    return study if rows.all() else replace(study, engine=study.engine.on(study.table.take(rows)))


def with_graph(study: Study, graph: Graph) -> Study:
    """The study of another graph, with the answers found so far."""
    return replace(study, source=replace(study.source, graph=graph))


def with_labels(study: Study, labels: Sequence[Hashable], test: Any) -> Study:
    """The study with `labels` held fixed."""
    engine = WithinEngine(study.table, replace(study.options, test=test))
    table = study.table
    if isinstance(engine.test, CausalLearnTest):
        # These read labels as numbers, and a straight line through three sites does not hold them fixed.
        flags = [flag for label in labels for flag in _flags(table.columns[label])]
        table, labels = table.with_columns(*flags), [flag.name for flag in flags]
    engine.labels = tuple(labels)
    return replace(study, engine=engine.on(table))


def _flags(column: Column) -> list[Column]:
    codes = range(1, len(column.levels or ()))
    return [Column((column.name, "level", code), (column.values == code).astype(float)) for code in codes]


def ordinary_rows(
    study: Study, environments: Sequence[Hashable], regime: Hashable | None, baseline: Any
) -> tuple[Study, tuple[Hashable, ...], list[Note]]:
    """The study in which the graph's own claims should hold, the labels that it holds fixed, and notes on both.

    A label that is a node is left to the graph, which draws what it acts on.
    """
    nodes, notes = set(study.graph.nodes), []
    if regime is not None and regime not in nodes and baseline is not None:
        rows = rows_with(study.table, regime, [baseline])
        if MIN_ROWS <= rows.sum() < len(rows):
            study = on_rows(study, rows)
            notes.append(say("baseline rows", rows=int(rows.sum()), regime=regime, baseline=baseline))
    columns = dict.fromkeys([*environments, *([] if regime is None else [regime])])
    labels = tuple(name for name in columns if name not in nodes and not study.table.columns[name].constant)
    if labels:
        notes.append(say("held fixed", columns=labels))
    return with_labels(study, labels, study.engine.test), labels, notes


def with_common_causes(graph: Graph, labels: Sequence[Hashable]) -> Graph:
    """The graph with each label drawn as a cause of every node, so that every valid adjustment holds it fixed."""
    if not labels:
        return graph
    # An ancestral graph allows no arrowhead at an undirected edge.
    undirected = [edge[::2] for edge in graph.edges if edge[1] == "--" and graph.traits.ancestral]
    selected = {end for ends in undirected for end in ends}
    nodes, edges = list(graph.nodes), list(graph.edges)
    for label in labels:
        edges += [(label, "--" if node in selected else "->", node) for node in nodes if node not in graph.selection]
        nodes.append(label)
        selected.update([label] if undirected else [])
    return graph.replace(nodes=nodes, edges=edges, kind="pdag" if graph.traits.partly_directed else graph.kind)


def searchable(study: Study, data: Any) -> Any:
    """The study's rows of the measured nodes, and the columns that order them."""
    frame = as_frame(data, study.graph.observed)
    wanted = [*study.graph.observed, *(name for name in study.options.row_columns if name in frame.columns)]
    names = dict(zip(find_columns(frame, wanted)[0], wanted))
    kept = sorted(names)
    return frame.iloc[sorted(study.table.positions), kept].set_axis([names[at] for at in kept], axis=1)


def with_real_given(result: Any, labels: Sequence[Hashable], notes: Sequence[str]) -> Any:
    """A result of claims whose `given` name all that the test held fixed, with the `notes` on which rows it had."""
    if isinstance(result, Repair):
        tests = {name: with_real_given(getattr(result, name), labels, ()) for name in ("before", "after", "overall")}
        return replace(result, **tests)
    if not isinstance(result, (GraphTest, PairsTest)):
        return result
    changes: dict[str, Any] = {"notes": (*notes, *result.notes)}
    for part in ("implications", "unsupported") if labels else ():
        if hasattr(result, part):
            changes[part] = tuple(one._replace(given=(*one.given, *labels)) for one in getattr(result, part))
    return replace(result, **changes)
