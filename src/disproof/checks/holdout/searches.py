"""The caller's search, run once or on many samples of rows, and how often its edges recur."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from disproof.adapters import Source, read_graph
from disproof.graphs import SYMMETRIC_MARKS, Edge, node_order
from disproof.options import Options, seeded_globals
from disproof.parallel import spread

Search = Callable[[pd.DataFrame], Any]


class EdgeStability(NamedTuple):
    """How often a pair was joined when the search was repeated.

    `mark` is the edge from `x` to `y` in the tested graph, or "" if it has none. `frequency` is the share of
    resamples with any edge. It is the sum of `forward` (``x -> y`` or ``x o-> y``), `backward`, `bidirected`
    and `undirected`.
    """

    x: Hashable
    y: Hashable
    mark: str
    frequency: float
    forward: float
    backward: float
    bidirected: float
    undirected: float


def run_search(search: Search, rows: pd.DataFrame, seed: int) -> Source:
    """The graph that `search` finds. One that draws on the global generators repeats, and leaves them as they were."""
    columns = rows.columns.tolist()
    with seeded_globals(seed):
        found = search(rows)
    if found is None:
        raise TypeError("search must return the graph that it finds; it returned None.")
    return read_graph(found, columns=columns)


def search_again(
    search: Search, offered: pd.DataFrame, samples: dict[int, np.ndarray], options: Options
) -> list[tuple[Edge, ...] | str]:
    """For the rows that each seed chose, the edges found, or the error that the search raised."""
    return spread(partial(_edges_found, search, offered), list(samples.items()), options, "searches")


def _edges_found(
    search: Search, offered: pd.DataFrame, samples: Sequence[tuple[int, np.ndarray]]
) -> Iterator[tuple[Edge, ...] | str]:
    for seed, rows in samples:
        try:
            yield run_search(search, offered.take(rows), seed).graph.edges
        except Exception as error:  # one singular resample must not cost the verdict
            yield f"{type(error).__name__}: {error}"


def edge_stability(drawn: Sequence[Edge], graphs: Sequence[Sequence[Edge]]) -> tuple[EdgeStability, ...]:
    if not graphs:
        return ()
    counts: dict[frozenset[Hashable], Counter] = defaultdict(Counter)
    for edges in graphs:
        for pair, (u, mark, v) in _by_pair(edges).items():
            counts[pair][(u, v) if mark in ("->", "o->") else "bidirected" if mark == "<->" else "undirected"] += 1
    own = _by_pair(drawn)
    rows = {}
    for pair in {*own, *counts}:
        count, (x, y) = counts[pair], node_order(pair)
        x, mark, y = own.get(pair) or ((y, "", x) if count[y, x] > count[x, y] else (x, "", y))
        times = sum(count.values()), count[x, y], count[y, x], count["bidirected"], count["undirected"]
        rows[x, y] = EdgeStability(x, y, mark, *(number / len(graphs) for number in times))
    return tuple(sorted((rows[pair] for pair in node_order(rows)), key=lambda edge: -edge.frequency))


def _by_pair(edges: Sequence[Edge]) -> dict[frozenset[Hashable], Edge]:
    """One edge for each pair: the arrow, where a hidden cause stands beside it."""
    return {frozenset(edge[::2]): edge for edge in sorted(edges, key=lambda edge: edge[1] not in SYMMETRIC_MARKS)}
