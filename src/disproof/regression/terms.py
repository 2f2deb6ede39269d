"""The blocks of functions by which a basis can grow. Each is a small value that can be evaluated on any shard."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, combinations_with_replacement
from typing import ClassVar, NamedTuple, Union

import numpy as np

from disproof.regression.features import COARSE_CONTRASTS
from disproof.regression.workspace import Workspace

MOST_FUNCTIONS = 400
"""Dense ones, in one fit."""
_YEAR = 365.2425


class Factor(NamedTuple):
    """One function of one column: its "value" or "reciprocal", or a "step" after, or a "level" at, the code `at`."""

    name: Hashable
    kind: str = "value"
    at: int = 0

    def row(self, space: Workspace, shard: int) -> np.ndarray:
        """The function, on about a unit scale."""
        features, rows = space.features(self.name), space.rows(shard)
        if self.kind == "value":
            return features.values[rows]
        if self.kind == "reciprocal":
            return features.reciprocals[rows]
        step = self.kind == "step"
        share = features.counts[self.at + 1 :].sum() if step else features.counts[self.at]
        share /= features.n_rows
        inside = features.codes[rows] > self.at if step else features.codes[rows] == self.at
        return np.asarray((inside - share) / np.sqrt(share * (1 - share)))


class Block:
    """Functions that are held as a dense matrix, one to a row."""

    names: tuple[Hashable, ...]
    pursued: ClassVar[bool] = False

    def functions(self, space: Workspace, shard: int) -> np.ndarray:
        raise NotImplementedError

    @property
    def fine(self) -> bool:
        """Whether its knots lie only a few rows apart."""
        return False

    def finer(self) -> Block | None:
        """The block to try next, once this one has been needed."""
        return None


@dataclass(frozen=True)
class Product(Block):
    """A product of factors, with every product of fewer of them. A jump is the product of one step."""

    factors: tuple[Factor, ...]

    def functions(self, space: Workspace, shard: int) -> np.ndarray:
        rows = [factor.row(space, shard) for factor in self.factors]
        groups = (group for size in range(len(rows)) for group in combinations(rows, size + 1))
        return np.array([reduce(np.multiply, group) for group in groups])


@dataclass(frozen=True)
class Curve(Block):
    """A spline with more knots."""

    name: Hashable
    size: int

    def functions(self, space: Workspace, shard: int) -> np.ndarray:
        return space.column_block(self.name, shard, "smooth", self.size)

    @property
    def fine(self) -> bool:
        return self.size >= 48

    def finer(self) -> Block | None:
        return replace(self, size=2 * self.size) if 4 * self.size < MOST_FUNCTIONS else None


@dataclass(frozen=True)
class Season(Block):
    """Waves that repeat each year."""

    name: Hashable
    harmonics: int = 2

    def functions(self, space: Workspace, shard: int) -> np.ndarray:
        days = space.features(self.name).days
        assert days is not None
        angles = np.arange(1, self.harmonics + 1)[:, None] * (2 * np.pi / _YEAR * days[space.rows(shard)])
        return np.vstack([np.sin(angles), np.cos(angles)])

    def finer(self) -> Block:
        return replace(self, harmonics=2 * self.harmonics)


@dataclass(frozen=True)
class Surface(Block):
    """Any smooth function of two or three columns: products of their rank bases or, with a `size`, their splines."""

    names: tuple[Hashable, ...]
    size: int = 0

    def functions(self, space: Workspace, shard: int) -> np.ndarray:
        return reduce(all_products, (self._side(space, name, shard) for name in self.names))

    def _side(self, space: Workspace, name: Hashable, shard: int) -> np.ndarray:
        features = space.features(name)
        if not self.size or features.n_levels <= 3 * self.size or features.discrete:
            return space.column_block(name, shard, "rank_basis")[: COARSE_CONTRASTS if len(self.names) == 2 else 3]
        return space.column_block(name, shard, "smooth", self.size)

    @property
    def fine(self) -> bool:
        return bool(self.size ** len(self.names) >= 100)

    def finer(self) -> Block | None:
        size = self.size * 3 // 2 or (7 if len(self.names) == 2 else 5)
        return replace(self, size=size) if size ** len(self.names) <= MOST_FUNCTIONS else None


@dataclass(frozen=True)
class Polynomial(Block):
    """Every product of up to `degree` of the columns, for many interactions of which none stands out."""

    names: tuple[Hashable, ...]
    degree: int

    def functions(self, space: Workspace, shard: int) -> np.ndarray:
        rows = coordinates(space, self.names, shard)
        groups = (group for size in range(2, self.degree + 1) for group in combinations_with_replacement(rows, size))
        return np.array([reduce(np.multiply, group) for group in groups if group[0] is not group[-1]])


def all_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each row of `first` times each row of `second`."""
    return np.asarray((first[:, None] * second).reshape(-1, first.shape[1]))


def coordinates(space: Workspace, names: Sequence[Hashable], shard: int) -> np.ndarray:
    """The columns on a unit scale, with far outliers pulled in."""
    return np.array([space.features(name).values[space.rows(shard)] for name in names]).clip(-4, 4)


Grouping = tuple[Hashable, str]
"""A column, and one of its `Features.partitions`."""


@dataclass(frozen=True)
class Partition:
    """A mean, or a `slope`, in each cell of one grouping, or of several crossed. Each row touches one function."""

    groupings: tuple[Grouping, ...]
    slope: Factor | None = None

    def cells(self, space: Workspace, shard: int) -> tuple[np.ndarray, int]:
        """Each row's cell, and the number of cells, of which some may be empty."""
        cells, count = np.zeros(space.shard_size(shard), np.intp), 1
        for name, kind in self.groupings:
            width = space.features(name).partitions[kind]
            cells, count = cells * width + space.column_block(name, shard, "cells", kind), count * width
        return cells, count


Term = Union[Block, Partition]
Terms = frozenset[Term]


def columns_of(term: Term) -> list[Hashable]:
    if isinstance(term, Partition):
        return [*(name for name, _ in term.groupings), *([] if term.slope is None else [term.slope.name])]
    if isinstance(term, Product):
        return [factor.name for factor in term.factors]
    return [term.name] if isinstance(term, (Curve, Season)) else list(term.names)
