"""The functions of one column that the tests regress on and correlate."""

from __future__ import annotations

from copy import copy
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Union

import numpy as np
from scipy import special

from disproof.regression.long_rows import stretches
from disproof.regression.partitions import CALENDAR, Cells, as_days, bin_count, bins_of_ranks
from disproof.regression.splines import quantile_knots, spline_basis
from disproof.table import Column

RANK_DEGREE = 4
COARSE_CONTRASTS = 11
_MOST_ORDERED_LEVELS = 5
_MOST_CONTRASTS = 35
_LEAST_LEVEL_ROWS = 5
_PILE_SHARE = 0.1
_RARE_SPREAD = 0.4  # √(0.2 · 0.8)
_MOST_SHARED_ROWS = 20_000
_ROWS_PER_CODE = 4
_LEAST_DATES = 28

Rows = Union[np.ndarray, slice]


class Features:
    """One column's features, defined on all its rows and evaluated on any of them, one function to a row."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self.n_rows = len(column.values)
        self._knots: dict[int, np.ndarray] = {}

    @cached_property
    def _coding(self) -> tuple[np.ndarray, np.ndarray]:
        if self.column.categorical:
            codes = self.column.values.astype(np.int32)
            return codes, np.bincount(codes)
        order = np.argsort(self.column.values)
        ordered = self.column.values.take(order)
        starts = np.empty(self.n_rows, bool)
        starts[0], starts[1:] = True, ordered[1:] != ordered[:-1]
        codes = np.empty(self.n_rows, np.int32)
        codes[order] = np.cumsum(starts, dtype=np.int32) - 1
        return codes, np.diff(np.append(np.flatnonzero(starts), self.n_rows)).astype(np.int32)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's level, or the place of its value among the distinct ones."""
        return self._coding[0]

    @cached_property
    def counts(self) -> np.ndarray:
        return self._coding[1]

    @cached_property
    def n_levels(self) -> int:
        return len(self.counts)

    @cached_property
    def discrete(self) -> bool:
        """Whether every level gets its own mean."""
        return self.column.categorical or self.n_levels <= _MOST_ORDERED_LEVELS

    @cached_property
    def ordered(self) -> bool:
        """Whether the order of the values says anything."""
        return not self.column.categorical and self.n_levels > 2

    @cached_property
    def fully_contrasted(self) -> bool:
        """Whether the rank basis spans every function of the column."""
        return self.n_levels - 1 <= (_MOST_CONTRASTS if self.column.categorical else RANK_DEGREE)

    @cached_property
    def rarity(self) -> float:
        """How many times a rare value shrinks a correlation, against one that a fifth of the rows have."""
        return (
            max(float(_RARE_SPREAD * self.n_rows / np.sqrt(self.counts.prod(dtype=float))), 1.0)
            if self.n_levels == 2
            else 1.0
        )

    @cached_property
    def values(self) -> np.ndarray:
        return self._own_values

    @cached_property
    def _own_values(self) -> np.ndarray:
        """Unlike `values`, these stay in place under `at`."""
        return self.column.standardised()

    def at(self, rows: np.ndarray) -> Features:
        """The same functions, for a column that holds the values of these rows instead."""
        other = copy(self)
        other.__dict__.update(counts=self.counts, partitions=self.partitions)
        for name in ("codes", "values", "days", *(["reciprocals"] if self.skewed else [])):
            own = getattr(self, name)
            other.__dict__[name] = None if own is None else own[rows]
        return other

    @cached_property
    def reciprocals(self) -> np.ndarray:
        """One over each value of a `skewed` column, standardised."""
        return Column(self.column.name, np.abs(self.column.values).min() / self.column.values).standardised()

    def ranks(self, rows: Rows = slice(None)) -> np.ndarray:
        """Mid-ranks between 0 and 1."""
        if self.n_levels == self.n_rows:
            return (self.codes[rows] + 0.5) / self.n_rows
        return self._level_ranks[self.codes[rows]]

    def dummies(self, rows: Rows) -> np.ndarray:
        """An indicator for every level but the first."""
        return (self.codes[rows] == np.arange(1, self.n_levels)[:, None]).astype(float)

    def linear(self, rows: Rows) -> np.ndarray:
        """What a linear model sees: the value, or the dummies of a categorical column."""
        return self.dummies(rows) if self.column.categorical else self.values[None, rows]

    def rank_basis(self, rows: Rows) -> np.ndarray:
        """Uncorrelated bounded functions of unit variance, smoothest first: contrasts, or polynomials in the rank."""
        if not self.ordered:
            return self.contrasts(rows)
        if self._untied is not None:
            return self._untied.every_rank_basis.take(self.codes[rows], axis=1)
        return self._polynomials(self._level_scores.take(self.codes[rows]))

    @cached_property
    def _untied(self) -> Features | None:
        """Short columns without ties all have the same ranks, so they share the functions of those."""
        return _counting(self.n_rows) if self.n_levels == self.n_rows <= _MOST_SHARED_ROWS else None

    @cached_property
    def every_bin(self) -> Cells:
        codes = self.bins(slice(None), count := bin_count(self.n_rows))
        return Cells(codes, np.array([0, count]), np.bincount(codes, minlength=count).astype(float))

    @cached_property
    def every_rank_basis(self) -> np.ndarray:
        return self._polynomials(self._level_scores)

    def contrasts(self, rows: Rows) -> np.ndarray:
        """Uncorrelated contrasts between the levels, with the rare ones pooled."""
        return self._contrast_table[:, self.codes[rows]]

    def whole(self, rows: Rows) -> np.ndarray:
        """What a test of means compares: the value, or the contrasts of a categorical column."""
        return self.contrasts(rows) if self.column.categorical else self.values[None, rows]

    def smooth(self, rows: Rows, size: int) -> np.ndarray:
        """About `size` functions that, with a constant, span every line and come close to any smooth curve."""
        if self.discrete or self.n_levels <= max(size + 1, min(_MOST_CONTRASTS + 1, 3 * size, self.n_rows // 20)):
            return self.dummies(rows)
        values = self.values[rows]
        if size < 4:
            return np.vstack([values, self.rank_basis(rows)[1:size]])
        if size not in self._knots:
            own = self._own_values
            placed = own if self._pile is None else own[self._coding[0] != self._pile]
            self._knots[size] = quantile_knots(placed, size - 3, own.min(), own.max())
        splines = spline_basis(values, self._knots[size])
        # The splines sum to one, so the middle one is redundant. A pile of equal values may sit off the curve.
        middle = len(splines) // 2
        pile = [] if self._pile is None else [self.codes[None, rows] == self._pile]
        kept = np.empty((len(splines) - 1 + len(pile), len(values)))
        return np.concatenate([splines[:middle], splines[middle + 1 :], *pile], out=kept)

    def position(self, rows: Rows) -> np.ndarray:
        """Coordinates in which near rows are alike: the rank, or the contrasts between levels."""
        return self.rank_basis(rows)[: None if self.column.categorical else 1]

    def order(self, rows: Rows) -> np.ndarray:
        """The positions that sort these rows."""
        return np.argsort(self.codes[rows])

    def cuts(self, rows: Rows) -> np.ndarray:
        """In sorted order, whether the next row has another value."""
        return np.append(np.diff(np.sort(self.codes[rows])) > 0, False)

    @cached_property
    def days(self) -> np.ndarray | None:
        """The column as days on a calendar: dates, or numbers that may stand for them."""
        if self.column.categorical or self.n_levels < _LEAST_DATES:
            return None
        if self.column.calendar is not None:
            return self.column.calendar
        return as_days(self.column.values)

    @cached_property
    def partitions(self) -> dict[str, int]:
        """The ways to sort the rows into cells that no smooth curve follows, with the number of cells in each."""
        found = {}
        if not self.column.categorical and self.n_levels > (bins := bin_count(self.n_rows)):
            found["bins"] = bins
        if not found or self.n_levels <= self.n_rows / _ROWS_PER_CODE:
            found["levels"] = self.n_levels
        if self.days is not None:
            span, fractional = np.ptp(self.days), np.ptp((self.days + 1e-8) % 1) > 1e-6
            barred = ["count of 24"] if fractional or self.column.calendar is not None else []
            barred += [] if fractional else ["hour"]
            for kind, (count, length, _) in CALENDAR.items():
                if kind not in barred and 1.5 * length < span and _ROWS_PER_CODE * count <= self.n_rows:
                    found[kind] = count
        return found

    def bins(self, rows: Rows, count: int) -> np.ndarray:
        """Each row's bin, of `count` with equal shares. A change of sign mirrors them."""
        return bins_of_ranks(self.ranks(rows), count)

    def stacked_cells(self, rows: Rows) -> Cells:
        """The rows' cells in all `partitions`."""
        if self._untied is not None and list(self.partitions) == ["bins"] and isinstance(rows, slice):
            shared = self._untied.every_bin
            return shared._replace(codes=shared.codes.take(self.codes))
        starts = [0, *accumulate(self.partitions.values())]
        codes = np.concatenate([self.cells(rows, kind) + start for kind, start in zip(self.partitions, starts)])
        return Cells(codes, np.array(starts), np.bincount(codes, minlength=starts[-1]).astype(float))

    def cells(self, rows: Rows, kind: str) -> np.ndarray:
        """Each row's cell in one of the `partitions`."""
        if kind == "levels":
            return self.codes[rows].astype(np.intp)
        if kind == "bins":
            return self.bins(rows, self.partitions[kind])
        assert self.days is not None
        return CALENDAR[kind][2](self.days[rows]).astype(np.intp)

    @cached_property
    def skewed(self) -> bool:
        """Whether the column is an amount with a long tail, so that its logarithm and reciprocal mean something."""
        if self.discrete or self.column.values.min() <= 0 <= self.column.values.max():
            return False
        sizes = np.abs(self.column.values)
        return bool(sizes.max() > 5 * sizes.min())

    @cached_property
    def _pile(self) -> int | None:
        """The code of a value that many rows share, such as the zero of a zero-inflated column."""
        return int(self.counts.argmax()) if self.counts.max() > _PILE_SHARE * self.n_rows else None

    @cached_property
    def _level_ranks(self) -> np.ndarray:
        return _mid_ranks(self.counts)

    @cached_property
    def _level_scores(self) -> np.ndarray:
        return _untied_scores(self.n_rows) if self.n_levels == self.n_rows else _scores(self.counts)

    def _polynomials(self, scores: np.ndarray) -> np.ndarray:
        values = np.empty((len(self._polynomial_weights), len(scores)))
        for own in stretches(len(scores)):
            np.matmul(self._polynomial_weights, self._powers(scores[own]), out=values[:, own])
        return values

    def _powers(self, scores: np.ndarray) -> np.ndarray:
        powers = np.empty((min(RANK_DEGREE + 1, self.n_levels), len(scores)))
        powers[0] = 1
        for degree in range(1, len(powers)):
            np.multiply(powers[degree - 1], scores, out=powers[degree])
        return powers

    @cached_property
    def _polynomial_weights(self) -> np.ndarray:
        parts = (
            (self._powers(self._level_scores[own]), self.counts[own] / self.n_rows) for own in stretches(self.n_levels)
        )
        gram = np.sum([(powers * shares) @ powers.T for powers, shares in parts], axis=0)
        return np.linalg.inv(np.linalg.cholesky(gram + 1e-13 * np.eye(len(gram))))[1:]

    @cached_property
    def _contrast_table(self) -> np.ndarray:
        place = np.argsort(np.argsort(-self.counts, kind="stable"))
        common = int((self.counts >= _LEAST_LEVEL_ROWS).sum()) or self.n_levels
        # The first contrasts are between a few larger groups, for the tests that cannot afford them all.
        groups = _dealt(np.minimum(place, common), _MOST_CONTRASTS + 1)
        roots = np.sqrt(np.bincount(groups, self.counts) / self.n_rows)
        merged = np.eye(COARSE_CONTRASTS + 1)[_dealt(np.arange(len(roots)), COARSE_CONTRASTS + 1), 1 : len(roots)]
        axes = np.linalg.qr(np.column_stack([roots, merged * roots[:, None]]), mode="complete")[0][:, 1:]
        return np.asarray((axes / roots[:, None]).T[:, groups])


@lru_cache(maxsize=4)
def _counting(n_rows: int) -> Features:
    return Features(Column(None, np.arange(n_rows, dtype=float)))


def _mid_ranks(counts: np.ndarray) -> np.ndarray:
    ends = np.cumsum(counts)
    return np.asarray((ends - counts / 2) / ends[-1])


def _scores(counts: np.ndarray) -> np.ndarray:
    """Half-way between ranks, which flatten the tails, and normal scores, which let them dominate."""
    return np.asarray(special.ndtri(0.5 + 0.9 * (_mid_ranks(counts) - 0.5)))


@lru_cache(maxsize=1)
def _untied_scores(n_rows: int) -> np.ndarray:
    return _scores(np.ones(n_rows, np.int32))


def _dealt(places: np.ndarray, n_groups: int) -> np.ndarray:
    """Groups for levels, by their place from the commonest. The first stay alone, and the rest take turns."""
    alone = 3 * n_groups // 4
    return np.where(places < alone, places, alone + (places - alone) % (n_groups - alone))
