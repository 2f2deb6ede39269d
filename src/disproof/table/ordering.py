"""The order in which a table holds its rows: group by group and in time, or else one that follows from the values."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from disproof.table.columns import Column
from disproof.table.design import Design, grouped_order, intersection, nested, renumbered
from disproof.table.lag_names import lag_of

# Combinations of groupings get a mean each if they hold this many rows on average.
_ROWS_PER_CELL = 3
_LONG_CLUSTER = 30
_SEED_ROWS, _SEED_COLUMNS = 64, 3


def are_long(groups: np.ndarray) -> bool:
    """Whether these groups, counted from 0, average at least `_LONG_CLUSTER` rows."""
    return bool(len(groups) >= _LONG_CLUSTER * (groups.max() + 1))


def centres_safely(names: Iterable[Hashable], groupings: Sequence[np.ndarray]) -> bool:
    """Centring lagged columns within a unit biases them by about one over its rows (Nickell 1981)."""
    return not any(lag_of(name)[1] for name in names) or all(are_long(renumbered(codes)) for codes in groupings)


def arrange(design: Design, groupings: Sequence[np.ndarray], *, centred: bool = True) -> tuple[np.ndarray, Design]:
    """The order that puts each cluster's rows together and in time, and the design with its groups, not yet ordered.

    The clusters are the combinations of all `groupings` where those hold several rows, as trees within sites do,
    even if each site numbers its trees from 1. Otherwise they are the grouping with the most levels.
    """
    groupings = sorted(map(renumbered, groupings), key=np.max)
    clusters = intersection(*groupings)
    if nested(groupings[-1], clusters):
        groupings[-1] = clusters
    elif len(clusters) >= _ROWS_PER_CELL * (clusters.max() + 1):
        groupings.append(clusters)
    elif design.clock is not None and len(groupings) > 1 and nested(groupings[-1], design.clock):
        groupings[-2:] = groupings[-1], groupings[-2]  # the units are the series, and the dates cross them
    clusters = groupings[-1]
    order = grouped_order(clusters) if design.clock is None else np.lexsort([design.clock, clusters])
    return order, design.changed(clusters=clusters if centred else None, groupings=tuple(groupings), kind=design.kind)


def in_time(times: np.ndarray, labels: Sequence[np.ndarray]) -> tuple[np.ndarray, int]:
    """The order of the `times`, one series after another where a few share the clock; and how many were guessed."""
    repeat = pd.Series(times).groupby(times).cumcount().to_numpy()
    for label in labels if repeat.mean() >= 0.25 else ():
        # The clock restarts at each site: the label tells the series apart, however the rows are sorted.
        if pd.MultiIndex.from_arrays([label, times]).duplicated().mean() < 0.05:
            return np.lexsort([times, label]), 0
    if repeat.mean() < 0.25 or repeat.max() >= len(times) / (repeat.max() + 1):
        return np.argsort(times, kind="stable"), 0
    return np.lexsort([times, repeat]), int(repeat.max()) + 1


def by_values(columns: Iterable[Column]) -> np.ndarray:
    """A well-mixed order of the rows that does not depend on their present order, on units or on level names.

    The rows are sorted and then shuffled, with a seed made from their joint ranks. One fixed shuffle would put the same
    ranks of the first column together in every table of this length, and so select on that column.
    """
    ranks, columns = None, sorted(columns, key=lambda column: (column.categorical, str(column.name)))
    for values in map(_sortable, columns):
        if ranks is not None:
            values = ranks * len(ranks) + pd.factorize(values, sort=True)[0]
        order = np.argsort(values)
        ordered = values[order]
        steps = ordered[1:] != ordered[:-1]
        if steps.all():
            break
        ranks = np.empty(len(order), np.intp)
        ranks[order] = np.append(0, np.cumsum(steps))
    probes = order[:: max(len(order) // _SEED_ROWS, 1)]
    varying = islice((column for column in columns if not column.constant), _SEED_COLUMNS)
    seed = [np.argsort(_sortable(column)[probes], kind="stable") for column in varying]
    return np.random.default_rng(np.concatenate([*seed, np.flatnonzero(steps)[:_SEED_ROWS]])).permutation(order)


def _sortable(column: Column) -> np.ndarray:
    """Numbers as they are, and labels by how common they are. Gaps count as one more value."""
    if column.levels is None:
        return column.values if column.gaps is None else np.where(column.gaps, np.inf, column.values)
    codes = np.nan_to_num(column.values, nan=len(column.levels)).astype(int)
    counts = np.bincount(codes, minlength=len(column.levels) + 1)
    return np.asarray(np.lexsort([np.array([*map(str, column.levels), ""]), counts]).argsort()[codes])
