"""A graph and its data, read once and shared by every check that a call runs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from disproof.adapters import Graph, Source, read_graph
from disproof.independence import Engine
from disproof.options import Seed, check_switch
from disproof.table import Table, column_names, read_table

MAX_NODES = 2000


@dataclass(frozen=True, eq=False)
class Study:
    """`source` hands graphs back in the caller's type; `engine` answers claims about the table."""

    source: Source
    engine: Engine

    @property
    def graph(self) -> Graph:
        return self.source.graph

    @property
    def table(self) -> Table:
        return self.engine.table

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.source.notes, *self.table.notes)


def open_study(
    graph: Any,
    data: Any,
    test: Any = "auto",
    *,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | None = None,
    strata: Sequence[Hashable] = (),
    aside: Sequence[Hashable] = (),
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Study:
    """Adapt the graph and check the table. `strata` are label columns to read besides the nodes.

    A search that left its nodes unnamed need not have seen the columns that options name, nor those set `aside`.
    """
    if progress is not None:
        check_switch("progress", progress)
    columns = column_names(data)
    try:
        source = read_graph(graph, columns=columns, latent=latent, selection=selection)
    except ValueError:
        named = (None if isinstance(time, bool) else time, cluster, *strata, *aside)
        options = {name for name in named if isinstance(name, Hashable)}
        if isinstance(graph, Iterator) or not columns or options.isdisjoint(columns):
            raise
        searched = [column for column in columns if column not in options]
        source = read_graph(graph, columns=searched, latent=latent, selection=selection)
    if len(source.graph.nodes) > MAX_NODES:
        raise ValueError(f"The graph has {len(source.graph.nodes):,} nodes; the limit is {MAX_NODES:,}.")
    table = read_table(data, source.graph.observed, time=time, cluster=cluster, strata=strata)
    return Study(source, Engine(table, test, rng=rng, n_jobs=n_jobs, progress=progress))
