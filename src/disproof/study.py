"""A graph and its data, read once and shared by every check that a call runs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from disproof.adapters import Graph, Source, read_graph
from disproof.graphs import MAX_NODES
from disproof.independence import Engine
from disproof.options import Options
from disproof.table import Origin, Rows, Table, column_names, read_table


@dataclass(frozen=True, eq=False)
class Study:
    """`source` hands graphs back in the caller's type; `engine` answers claims about the table."""

    source: Source
    engine: Engine
    options: Options
    origin: Origin | None = None

    @property
    def graph(self) -> Graph:
        return self.source.graph

    @property
    def table(self) -> Table:
        return self.engine.table

    @property
    def rows(self) -> Rows:
        return replace(self.table.rows, _origin=self.origin)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.source.notes, *self.table.notes, *self.table.gaps.notes())

    def at_share(self, share: float) -> Study:
        """The study for a check that gets only this share of the false-alarm rate."""
        return replace(self, options=replace(self.options, alpha=self.options.alpha * share))


def open_study(
    graph: Any, data: Any, options: Options, *, strata: Sequence[Hashable] = (), aside: Sequence[Hashable] = ()
) -> Study:
    """Adapt the graph and check the table. `strata` are label columns to read besides the nodes.

    A search that left its nodes unnamed need not have seen the columns that options name, nor those set `aside`.
    """
    spare = [name for name in (*options.row_columns, *strata, *aside) if isinstance(name, Hashable)]
    source = read_graph(
        graph, columns=column_names(data), spare=spare, latent=options.latent, selection=options.selection
    )
    if len(source.graph.nodes) > MAX_NODES:
        raise ValueError(f"The graph has {len(source.graph.nodes):,} nodes; the limit is {MAX_NODES:,}.")
    table = read_table(
        data, source.graph.observed, time=options.time, cluster=options.cluster, weights=options.weights, strata=strata
    )
    return Study(source, Engine(table, options), options, Origin.of(options.call, data, source.graph.observed, spare))
