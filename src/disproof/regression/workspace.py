"""A table, cut into shards, with the per-column and per-set work that tests share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from cachetools import LRUCache

from disproof.regression.features import Features
from disproof.regression.partitions import Cells
from disproof.table import Column, Table

SHARD_ROWS = 10_000
STRETCH_ROWS = 1024
SURVEY, EVERY_ROW = -1, -2
"""In place of a shard: the first few shards together, which bound the cost of a closer look, and the whole table."""
_SURVEY_SHARDS = 5
_MEGABYTE = 2**20
_MOST_SUBSETS, _SUBSET_CELLS = 8, 10_000_000
_Kept = TypeVar("_Kept")


def _cache(room: int) -> LRUCache:
    # Even a huge fit is held while it is in use, with room beside it for what is made from it.
    return LRUCache(room, lambda kept: min(int(kept.nbytes) + 500, room // 2))


class Workspace:
    """Everything derived from a table without gaps. Caches are bounded, and are not pickled.

    A long table is fitted one shard at a time and the shards' scores are added up, so time grows in
    step with the rows and memory does not grow at all.
    """

    def __init__(self, table: Table, seed: int = 0, shard_rows: int = SHARD_ROWS, room: float = 1.0) -> None:
        self.table = table
        self.seed = seed
        self._shard_rows = shard_rows
        self.n_rows = table.n_rows
        self._features: dict[Hashable, Features] = {}
        self._kept: dict[Hashable, Any] = {}
        table_bytes = 8 * table.n_rows * len(table.columns)
        self._column_cache = _cache(int(room * min(max(12 * table_bytes, 48 * _MEGABYTE), 160 * _MEGABYTE)))
        self._fit_cache = _cache(int(room * 40 * _MEGABYTE))

    def __reduce__(self) -> tuple[type[Workspace], tuple[Table, int, int]]:
        return Workspace, (self.table, self.seed, self._shard_rows)

    def forget(self) -> None:
        """Drop the fits. Many refer back to the workspace, so their memory would wait for the garbage collector."""
        self._fit_cache = _cache(int(self._fit_cache.maxsize))
        self._kept = {}

    def features(self, name: Hashable) -> Features:
        if name not in self._features:
            self._features[name] = Features(self.table.columns[name])
        return self._features[name]

    def with_columns(self, *columns: Column) -> Workspace:
        """The workspace with columns of new names. It shares the work on every other column."""
        other = object.__new__(Workspace)
        other.__dict__.update(self.__dict__)
        other.table = self.table.with_columns(*columns)
        return other

    def on_rows(self, mask: np.ndarray) -> Workspace:
        """The workspace of some rows. The last few are kept, and together have the room of one."""
        count = min(max(_SUBSET_CELLS // (self.n_rows * len(self.table.columns)), 1), _MOST_SUBSETS)
        recent: LRUCache = self.keep("subsets", lambda: LRUCache(count))
        if (key := (mask.tobytes(), *self.table.columns)) not in recent:
            recent[key] = Workspace(self.table.take(mask), self.seed, room=1 / count)
        return cast(Workspace, recent[key])

    def rearranged(self, at: Mapping[Hashable, np.ndarray]) -> Workspace:
        """A workspace with the same knots and levels, in which each named column is read from the given rows."""
        other = Workspace(self.table, self.seed, self._shard_rows)
        other._features = {**self._features, **{name: self.features(name).at(rows) for name, rows in at.items()}}
        return other

    def column_block(self, name: Hashable, shard: int, kind: str, *options: Hashable) -> np.ndarray:
        """The method `kind` of the column's `Features`, on one shard's rows. Not to be written to."""
        key = name, shard if len(self.shards) > 1 else 0, kind, options
        try:
            block: np.ndarray = self._column_cache[key]
        except KeyError:
            block = self._column_cache[key] = getattr(self.features(name), kind)(self.rows(shard), *options)
        return block

    def cells(self, name: Hashable, shard: int) -> Cells:
        return cast(Cells, self.column_block(name, shard, "stacked_cells"))

    def recall(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
        """A recent fit, or a new one. What `make` returns must have `nbytes`."""
        try:
            kept: _Kept = self._fit_cache[key]
        except KeyError:
            kept = self._fit_cache[key] = make()
        return kept

    def recent(self, key: Hashable) -> Any:
        """What `recall` still holds under `key`, or None."""
        return self._fit_cache.get(key)

    def remember(self, key: Hashable, fit: Any) -> None:
        """Hold `fit` for `recall` and `recent`."""
        self.recall(key, lambda: fit)

    def keep(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
        """Work on the whole table, kept for as long as the workspace. It must be about the table's size at most."""
        if key not in self._kept:
            self._kept[key] = make()
        kept: _Kept = self._kept[key]
        return kept

    @cached_property
    def shards(self) -> list[np.ndarray | slice]:
        """Each shard's rows. Stretches are dealt in turn, so every shard spans a sorted table. Clusters stay whole."""
        count = -(-self.n_rows // self._shard_rows)
        if count == 1:
            return [slice(None)]
        starts = np.arange(0, self.n_rows, STRETCH_ROWS)
        if (clusters := self.table.clusters) is not None:
            starts = np.append(0, np.searchsorted(clusters, clusters[starts[1:] - 1], "right"))
        stretches = np.split(np.arange(self.n_rows), np.unique(starts[starts < self.n_rows])[1:])
        return [np.concatenate(stretches[first::count]) for first in range(min(count, len(stretches)))]

    @property
    def survey_shards(self) -> range:
        return range(min(len(self.shards), _SURVEY_SHARDS))

    def rows(self, shard: int) -> np.ndarray | slice:
        if shard >= 0:
            return self.shards[shard]
        if shard == EVERY_ROW or len(self.shards) <= _SURVEY_SHARDS:
            return slice(None)
        return self.keep("survey rows", lambda: np.sort(np.r_[tuple(self.shards[:_SURVEY_SHARDS])]))

    def weights(self, shard: int) -> np.ndarray | None:
        return None if self.table.weights is None else self.table.weights[self.rows(shard)]

    def shard_size(self, shard: int) -> int:
        rows = self.rows(shard)
        return self.n_rows if isinstance(rows, slice) else len(rows)

    def clusters(self, shard: int) -> np.ndarray | None:
        """The shard's clusters, counted from 0."""
        if self.table.clusters is None:
            return None
        own = self.table.clusters[self.rows(shard)]
        return np.cumsum(np.diff(own, prepend=own[0]) > 0)
