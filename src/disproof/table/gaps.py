"""What drives the gaps in a column, and the weights that undo it. See docs/methods/rows.md."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from scipy import special

from disproof.notes import Note
from disproof.table.columns import Column
from disproof.table.design import Design
from disproof.table.whitening import principal_axes

_LEAST_GAPS = 10
_SEARCH_ROWS, _FIT_ROWS = 20_000, 100_000
_MOST_ENTRIES = 1_000_000
_CHANCE = 0.002  # that gaps which fall at random are given a driver
_MOST_DRIVERS = 6
_MOST_RIVALS = 30
_MOST_LEVELS = 50
# Rows with less than this chance of being complete have nobody to stand for them; this share of them is too many.
_LEAST_CHANCE, _MOST_UNSEEN = 0.02, 0.02
_SKIPPED = 0.1
_MOST_NAMED = 3
_DRIVEN = (
    "The gaps in {column!r} depend on {drivers:quoted}. Where that matters, rows are weighted to make up for them."
)


class Correction(NamedTuple):
    """The usable rows, or None for all; their inverse chances of being usable, or None; and whether that is enough."""

    rows: np.ndarray | None
    weights: np.ndarray | None = None
    sound: bool = True


class Gaps:
    """Models of the chance that each of `columns` has a value, made when first asked for.

    `auxiliary` columns have no gaps and are no nodes, but may drive gaps too.
    """

    def __init__(self, columns: Mapping[Hashable, Column], auxiliary: Sequence[Column], design: Design) -> None:
        self.columns = {**{column.name: column for column in auxiliary}, **columns}
        self._own, self._design = set(columns), design
        self._drivers: dict[Hashable, tuple[Hashable, ...]] = {}
        self._masked: dict[Hashable, bool] = {}
        self._chances: dict[tuple[Hashable, ...], np.ndarray] = {}

    def drivers(self, name: Hashable) -> tuple[Hashable, ...]:
        """The columns that tell whether `name` has a value, by forward selection in a logistic model."""
        if name not in self._drivers:
            self._drivers[name] = () if self.columns[name].gaps is None else self._select(name)
        return self._drivers[name]

    def notes(self) -> list[Note]:
        """Name the drivers, for the first few columns that have any. A log fills its gaps from the past instead."""
        holed = [] if self._design.in_time else [name for name in self._own if self.columns[name].gaps is not None]
        driven = islice(filter(self.drivers, sorted(holed, key=str)), _MOST_NAMED)
        return [Note("gaps_driven", _DRIVEN, column=name, drivers=self.drivers(name)) for name in driven]

    def may_mask_itself(self, name: Hashable) -> bool:
        """Whether the drivers of `name` may only stand in for its own, unseen value. Weights would then mislead.

        If so, they would matter only through the value that they predict.
        """
        if name not in self._masked:
            self._masked[name] = bool(self.drivers(name)) and not self._beyond_own_value(name)
        return self._masked[name]

    def correction(self, names: Iterable[Hashable]) -> Correction:
        """The rows complete in `names` and in what drives their gaps, with inverse-probability weights.

        The chance of being complete is a product over the columns with gaps, each given its drivers and that the
        earlier ones are there (Tu et al. 2019), so that columns which go missing together count once.
        """
        holed = self.involved(names)
        if not holed:
            return Correction(None)
        rows = self._seen(holed)
        chance, sound = None, True
        for at, name in enumerate(holed):
            if self.drivers(name):
                own = self._chance(name, holed[:at])
                if self._is_skipped(name, own):
                    return Correction(rows, None, False)
                chance = own if chance is None else chance * own
                sound &= bool(np.mean(own[self._seen(self.drivers(name))] < _LEAST_CHANCE) <= _MOST_UNSEEN)
        return Correction(rows, None if chance is None else 1 / chance[rows].clip(_LEAST_CHANCE), sound)

    def _is_skipped(self, name: Hashable, chance: np.ndarray) -> bool:
        """Whether the gaps belong to a state in which the value hardly exists, as the growth of a dead tree does not.

        The few rows that have one there are exceptions, and cannot stand for the rest.
        """
        states = all(len(np.unique(self.columns[other].values[self._sample])) <= 5 for other in self.drivers(name))
        return states and bool(np.mean(chance[~self._seen([name])] < _SKIPPED) > 1 - _SKIPPED / 2)

    def involved(self, names: Iterable[Hashable]) -> tuple[Hashable, ...]:
        """The columns with gaps among `names` and their drivers, the most complete first."""
        holed = {name for name in names if self.columns[name].gaps is not None}
        holed |= {other for name in holed for other in self.drivers(name) if self.columns[other].gaps is not None}
        return tuple(sorted(holed, key=lambda name: (-self._seen([name]).sum(), str(name))))

    def _seen(self, names: Iterable[Hashable]) -> np.ndarray:
        seen = np.ones(self._n_rows, bool)
        for name in names:
            if (gaps := self.columns[name].gaps) is not None:
                seen &= ~gaps
        return seen

    @cached_property
    def _n_rows(self) -> int:
        return len(next(iter(self.columns.values())).values)

    @cached_property
    def _sample(self) -> slice:
        return slice(None, None, self._n_rows // max(min(_SEARCH_ROWS, _MOST_ENTRIES // len(self.columns)), 2000) | 1)

    @cached_property
    def _blocks(self) -> dict[Hashable, np.ndarray]:
        """For each candidate driver, a few orthonormal functions of it on the sampled rows, with 0 in its gaps."""
        blocks = {}
        for name in sorted(self.columns, key=str):
            column = self.columns[name].take(self._sample)
            if not column.constant:
                seen = ~np.isnan(column.values)
                block = _functions(column, 3)
                block = (block - block[:, seen].mean(axis=1, keepdims=True)) * seen
                blocks[name] = principal_axes(block @ block.T, share=1e-8) @ block
        return {name: block for name, block in blocks.items() if len(block)}

    @cached_property
    def _stack(self) -> tuple[np.ndarray, np.ndarray]:
        return np.vstack(list(self._blocks.values())), np.array([len(block) for block in self._blocks.values()])

    def _select(self, name: Hashable) -> tuple[Hashable, ...]:
        seen = self._seen([name])[self._sample] * 1.0
        rivals = self._blocks
        if len(rivals) < 2 or min(seen.sum(), len(seen) - seen.sum()) < _LEAST_GAPS:
            return ()
        deflation, level = self._deflation(seen), _CHANCE / (len(rivals) - 1)
        # The score test of each rival on its own is cheap, and most gaps pass no further.
        stack, widths = self._stack
        alone = np.add.reduceat((stack @ seen) ** 2, np.cumsum(widths) - widths) / (seen.var() * deflation)
        p_values = special.chdtrc(widths, alone)
        if p_values.min() > level:
            return ()
        every = list(rivals)
        names = [every[at] for at in np.lexsort([-alone, p_values])[:_MOST_RIVALS] if every[at] != name]
        names = [other for other in names if other in self._own or not _decides(rivals[other], seen)]

        @cache
        def fit(base: tuple[Hashable, ...], holed: frozenset[Hashable]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            rows = self._seen(holed)[self._sample]
            basis = _stacked([rivals[other] for other in base], len(seen))[:, rows]
            return rows, basis, special.expit(_logistic([basis[1:]], seen[rows])[0] @ basis)

        def excess(other: Hashable, base: Sequence[Hashable]) -> float:
            """How far `other` passes the bar beside `base`, on the rows where they all have a value."""
            holed = frozenset(own for own in (other, *base) if self.columns[own].gaps is not None)
            own = seen[self._seen(holed)[self._sample]]
            if min(own.sum(), len(own) - own.sum()) < _LEAST_GAPS:
                return -np.inf
            rows, basis, chance = fit(tuple(base), holed)
            score = _score(np.vstack([basis, rivals[other][:, rows]]), own, chance)
            return float(score / deflation - special.chdtri(len(rivals[other]), level))

        chosen: list[Hashable] = []
        while len(chosen) < min(_MOST_DRIVERS, len(names)):
            gain, at = max((excess(other, chosen), -at) for at, other in enumerate(names) if other not in chosen)
            if gain <= 0:
                break
            chosen.append(names[-at])
        for other in chosen[:-1]:  # a stand-in that was chosen before the real driver
            if excess(other, [kept for kept in chosen if kept != other]) <= 0:
                chosen.remove(other)
        return tuple(chosen)

    def _deflation(self, seen: np.ndarray) -> float:
        """How many rows count as one, where gaps come in runs or by whole clusters."""
        units = [codes[self._sample] for codes in self._design.groupings]
        units += [np.arange(len(seen)) * 25 // len(seen)] if self._design.serial else []
        centred = seen - seen.mean()
        return max([1.0, *(np.sum(np.bincount(codes, centred) ** 2) / (centred @ centred) for codes in units)])

    def _beyond_own_value(self, name: Hashable) -> bool:
        if name not in self._blocks or len(self.columns[name].levels or ()) > 2:
            return True
        rows = self._seen(self.drivers(name))[self._sample]
        seen = self._seen([name])[self._sample][rows]
        value = _normal_scores(self.columns[name].take(self._sample).values[rows])
        drivers = [self._blocks[other][:, rows] for other in self.drivers(name)]
        rest = [other for other in self._blocks if other != name and other not in self.drivers(name)]
        # A column that is missing together with this one would predict its value only where that is seen.
        others = [
            self._blocks[other][:, rows]
            for other in rest
            if self._seen([other])[self._sample][rows][~seen].mean() > 0.5
        ]
        others.sort(key=lambda block: -np.sum((block @ value) ** 2))
        basis = _stacked([*drivers, *others[:_MOST_RIVALS]], len(seen))
        predicted = np.linalg.lstsq(basis[:, seen].T, value[seen], rcond=1e-8)[0] @ basis
        own = _functions(Column(name, predicted), 3)
        gain = _logistic([own], seen * 1.0)[1] - _logistic([own, *drivers], seen * 1.0)[1]
        # The error in the predicted value passes for a gain too, by up to one for each of its terms.
        bar = special.chdtri(sum(map(len, drivers)), _CHANCE) + len(basis)
        return bool(gain / self._deflation(self._seen([name])[self._sample] * 1.0) > bar)

    def _chance(self, name: Hashable, earlier: tuple[Hashable, ...]) -> np.ndarray:
        """Each row's chance of a value in `name`, given its drivers and values in the `earlier` columns."""
        if (name, *earlier) not in self._chances:
            drivers = [self.columns[other] for other in self.drivers(name)]
            rows = np.flatnonzero(self._seen([*earlier, *self.drivers(name)]))
            rows = rows[:: len(rows) // _FIT_ROWS | 1]
            seen = self._seen([name])[rows] * 1.0
            rarer = min(seen.sum(), len(seen) - seen.sum())
            chance = np.full(self._n_rows, seen.mean() if len(rows) else 1.0)
            if rarer >= _LEAST_GAPS:
                blocks = [
                    _functions(column, int(np.clip((rarer / len(drivers)) ** (1 / 3), 2, 16))) for column in drivers
                ]
                blocks += [(ours[0] * theirs[0])[None] for ours, theirs in combinations(blocks, 2)]
                coefficients = _logistic([block[:, rows] for block in blocks], seen)[0]
                chance = special.expit(coefficients @ _stacked(blocks, self._n_rows))
            if len(self._chances) * self._n_rows > 10_000_000:
                self._chances.clear()
            self._chances[(name, *earlier)] = chance
        return self._chances[(name, *earlier)]


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Mid-ranks on a normal scale, from a sample of the values, with 0 in the gaps."""
    sample = values[~np.isnan(values)]
    levels, counts = np.unique(sample[:: len(sample) // _SEARCH_ROWS | 1], return_counts=True)
    return np.nan_to_num(np.interp(values, levels, special.ndtri((np.cumsum(counts) - counts / 2) / counts.sum())))


def _functions(column: Column, pieces: int) -> np.ndarray:
    """Dummies of a label's common levels, or a broken line in a number's normal scores."""
    if column.levels is not None:
        counts = np.bincount(column.values[~np.isnan(column.values)].astype(int))
        common = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, max((counts >= _LEAST_GAPS).sum(), 1))]
        return np.asarray(1.0 * (column.values == common[:, None]))
    scores = _normal_scores(column.values)
    knots = special.ndtri(np.arange(1, pieces) / pieces)
    return np.vstack([scores, np.maximum(scores - knots[:, None], 0)])


def _stacked(blocks: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    return np.vstack([np.ones(n_rows), *blocks])


def _logistic(blocks: Sequence[np.ndarray], seen: np.ndarray) -> tuple[np.ndarray, float]:
    """Coefficients and deviance by Newton's method, with a faint ridge for gaps that the drivers decide wholly."""
    basis = _stacked(blocks, len(seen))
    ridge = np.diag(1e-6 * np.einsum("ij,ij->i", basis, basis) + 1e-12)
    coefficients, deviance, step = np.zeros(len(basis)), np.inf, np.zeros(len(basis))
    step[0] = special.logit(seen.mean())
    for _ in range(30):
        odds = (coefficients + step) @ basis
        found = 2 * float(np.sum(np.logaddexp(0, odds) - seen * odds))
        if found > deviance + 1e-3:
            step /= 2
            continue
        coefficients, gain, deviance = coefficients + step, deviance - found, found
        if gain < 0.01:
            break
        chance = special.expit(odds)
        curvature = basis * (chance * (1 - chance)) @ basis.T + ridge
        step = np.linalg.solve(curvature, basis @ (seen - chance) - ridge @ coefficients)
    return coefficients, deviance


def _score(basis: np.ndarray, seen: np.ndarray, chance: np.ndarray) -> float:
    """Rao's statistic for a logistic model on `basis`, against a smaller one that gave each row this `chance`."""
    slope = basis @ (seen - chance)
    return float(slope @ np.linalg.lstsq(basis * (chance * (1 - chance)) @ basis.T, slope, rcond=1e-12)[0])


def _decides(block: np.ndarray, seen: np.ndarray) -> bool:
    """Whether a column all but spells out which rows have a value, as a flag for "measured" does."""
    return bool(np.sum((block @ seen) ** 2) > 0.9 * len(seen) * seen.var())
