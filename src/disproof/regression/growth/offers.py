"""Cheap scores that say which terms the residuals may be asking for. `growth` then tests those properly."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, combinations
from math import comb, isqrt, prod
from typing import NamedTuple

import numpy as np
from scipy import special

from disproof.regression.conditioning import Given, spline_size
from disproof.regression.features import COARSE_CONTRASTS, Features
from disproof.regression.growth.boxes import Cuts
from disproof.regression.growth.products import ProductScores, index_groups
from disproof.regression.growth.ridge_functions import (
    BEND_DOF,
    Ridge,
    bend_evidence,
    curved_directions,
    pursue,
    sharpen,
)
from disproof.regression.least_squares import Projection
from disproof.regression.partitions import Cells
from disproof.regression.terms import (
    Curve,
    Factor,
    Partition,
    Polynomial,
    Product,
    Season,
    Surface,
    Term,
    Terms,
    all_products,
    coordinates,
)
from disproof.regression.workspace import Workspace

_MOST_FACTOR_LEVELS = 4
_CUTS_PER_COLUMN = 30  # about how many independent tries a scan for a jump makes
_MOST_JUMPS = 6
_MOST_FOR_GRIDS = 8
_ROWS_PER_BIN = 6
_MOST_FINE_BINS, _MOST_GRID_BINS = 250, 16
_GRID_CAUTION = 100  # their offers are costly to test
_MOST_FOR_TRIPLES = 8
_ROWS_PER_SLOPE = 8
_MOST_SLOPE_SEARCHES = 60
_RIDGE_SIZE = 8
_STEEP = 2.0
_THRESHOLD_TRIES = 2  # its tangents are charged for the search
_BOXES_PER_PAIR = 60
_BOX_OVERLAP = 0.6  # smooth products in the fit have taken the rest of a box's score
_FINE_SHARE = 0.1
_OWN_NOISE = 0.6
_POLYNOMIAL_TRIES = 0.25  # nothing is picked, so a needless one costs only its degrees of freedom
_MOST_PERSISTENCE = 0.9


class Offer(NamedTuple):
    """A `term`, picked as the best of so many `tries`, or by a search that used up `searched` degrees of freedom."""

    term: Term
    tries: float = 1
    searched: float = 0


class Offers:
    """What the scores of one conditioning set need on one shard, made once for all columns that are fitted to it."""

    def __init__(self, space: Workspace, given: Given, shard: int) -> None:
        given = tuple(name for name in given if space.features(name).n_levels > 1)
        self._space, self._given, self._shard, self._n_rows = space, given, shard, space.shard_size(shard)
        self._numbers = tuple(name for name in given if not space.features(name).column.categorical)
        self._curved = [name for name in self._numbers if not space.features(name).discrete]
        self._tied = [name for name in given if space.features(name).partitions.get("levels", 0) > _MOST_FACTOR_LEVELS]
        self._size = spline_size(space, max(len(self._curved), 1), shard)
        self._groupings = [(name, kind) for name in self._curved for kind in space.features(name).partitions]
        self.nbytes = 4 * self._n_rows * len(given) * (len(given) + 19)

    def __call__(
        self, fit: Projection, residuals: np.ndarray, terms: Terms, fitted: Sequence[np.ndarray], level: float
    ) -> Iterator[Offer]:
        """Terms whose rough p-value is under `level`. The `fitted` values show along which index to look."""
        scores = self._scores(fit, residuals[None])[0]
        if self._curved:
            yield from self._jumps(scores, level)
            yield from self._boxes(scores, level)
            yield from self._cell_means(scores, level)
            yield from self.grids(scores, level / _GRID_CAUTION)
        if len(self._given) > 1 or terms:
            yield from self.products(scores, terms, level)
            yield from self._cell_slopes(scores, terms, level)
        if len(self._given) > 1:
            yield from self._surfaces(scores, level)
        if len(self._numbers) > 1 and self._curved:
            yield from self._ridges(fit, residuals, scores, terms, fitted, level)

    def plainly_misfit(self, fit: Projection, residuals: np.ndarray, level: float) -> list[bool]:
        """For each row of `residuals`, whether the cheapest scores show misfit. Most columns go no further."""
        scores = self._scores(fit, residuals)
        p_values = [self._cell_p_values(scores)] if self._curved else []
        if len(self._given) > 1:
            p_values.append(self._surface_p_values(scores)[0])
        found = np.concatenate(p_values, axis=1) if p_values else np.ones((len(scores), 1))
        shown = (found.min(axis=1) * found.shape[1] < level).tolist()
        for at, own in enumerate(scores if len(self._given) > 1 else ()):
            if not shown[at] and len(self._given) > 3:
                shown[at] = any(self.products(own, frozenset(), level))
            if not shown[at] and self._tied:
                shown[at] = any(self._cell_slopes(own, frozenset(), level))
        return shown

    def _scores(self, fit: Projection, residuals: np.ndarray) -> np.ndarray:
        """Each row of weighted residuals, scaled so that its sums vary about as those of unit noise do."""
        scores = residuals if fit.weights is None else residuals * fit.weights
        squares = np.einsum("ij,ij->i", scores, scores) + 1e-300
        if self._space.table.serial:
            # As for a regressor that is as persistent as the residuals.
            persistence = (np.einsum("ij,ij->i", scores[:, 1:], scores[:, :-1]) / squares).clip(
                0, _MOST_PERSISTENCE
            ) ** 2
            squares *= (1 + persistence) / (1 - persistence)
        return scores / np.sqrt(squares / max(fit.residual_dof, 1))[:, None]

    def _block(self, name: Hashable, kind: str) -> np.ndarray:
        return self._space.column_block(name, self._shard, kind)

    @cached_property
    def _cuts(self) -> Cuts:
        return Cuts(self._space, [name for name in self._given if _can_cut(self._space.features(name))], self._shard)

    def _boxes(self, scores: np.ndarray, level: float) -> Iterator[Offer]:
        tries = _BOXES_PER_PAIR * comb(len(self._cuts.orders), 2)
        for factors in self._cuts.boxes(scores, _BOX_OVERLAP * special.ndtri(level / tries / 2) ** 2) if tries else ():
            yield Offer(Product(factors), tries * _CUTS_PER_COLUMN ** (len(factors) - 2))

    def _jumps(self, scores: np.ndarray, level: float) -> Iterator[Offer]:
        """The residuals' running sum peaks at a jump."""
        orders, cuts = self._cuts.orders, self._cuts.places
        sums, tries = np.abs(scores[orders].cumsum(axis=1)) * cuts, _CUTS_PER_COLUMN * len(orders)
        # A spline of k functions leaves it a variance of about 2n/(π²k).
        least = -special.ndtri(level / tries / 2) * np.sqrt(2 * self._n_rows / (np.pi**2 * self._size))
        for at in np.flatnonzero(sums.max(axis=1) > least).tolist():
            own = sums[at]
            for _ in range(_MOST_JUMPS):
                place = int(own.argmax())
                if own[place] <= least:
                    break
                yield Offer(Product((self._cuts.factor(at, place),)), tries)
                reach = self._n_rows // (3 * self._size)
                own[max(place - reach, 0) : place + reach + 1] = 0

    @cached_property
    def _cells(self) -> tuple[Cells, np.ndarray]:
        """The partitions of all the numbers as one, and the degrees of freedom that the splines leave to each."""
        own = [self._space.cells(name, self._shard) for name in self._curved]
        ends = list(accumulate(len(cells.sizes) for cells in own))
        codes = np.concatenate([cells.codes + start for cells, start in zip(own, [0, *ends])])
        starts = [first + start for cells, start in zip(own, [0, *ends]) for first in cells.starts[:-1].tolist()]
        cells = Cells(codes, np.array([*starts, ends[-1]]), np.concatenate([cells.sizes for cells in own]))
        dofs = np.add.reduceat(cells.sizes > 0, starts) - 1.0
        taken = [self._size * (kind in ("bins", "levels")) for _, kind in self._groupings]
        return cells, np.maximum(dofs - taken, dofs / 2 + 0.5)

    def _cell_p_values(self, scores: np.ndarray) -> np.ndarray:
        """For each row of `scores` and each of the groupings, the p-value of the cells' means."""
        cells, dofs = self._cells
        squares = np.array([cells.sums(own) for own in scores]) ** 2 / (cells.sizes + 1e-9)
        return special.chdtrc(dofs, np.add.reduceat(squares, cells.starts[:-1], axis=1))

    def _cell_means(self, scores: np.ndarray, level: float) -> Iterator[Offer]:
        tries = len(self._groupings)
        for (name, kind), p_value in zip(self._groupings, self._cell_p_values(scores[None])[0].tolist()):
            if p_value * tries < level:
                yield Offer(
                    Curve(name, max(2 * self._size, 8)) if kind == "bins" else Partition(((name, kind),)), tries
                )
                yield from [Offer(Season(name), tries)] if kind == "month" else []

    def grids(self, scores: np.ndarray, level: float) -> Iterator[Offer]:
        """Structure too fine for the other scores, as means in narrow bins of one column or in a grid over two."""
        if self._n_rows < 4 * _ROWS_PER_BIN:
            return
        names = self._curved[: len(self._curved) * (len(self._curved) <= _MOST_FOR_GRIDS)]
        fine, side = self._n_rows // _ROWS_PER_BIN, min(isqrt(self._n_rows // _ROWS_PER_BIN) // 2 * 2, _MOST_GRID_BINS)
        bins = {name: self._space.column_block(name, self._shard, "bins", side) for name in names}
        tries = len(self._curved) + comb(len(names), 2)
        for name in self._curved:
            cells = self._space.column_block(name, self._shard, "bins", min(fine, _MOST_FINE_BINS))
            if _p_value_of_cells(cells, scores) * tries < level:
                yield from (Offer(Curve(name, times * self._size), tries) for times in (4, 8))
        for first, second in combinations(names, 2):
            chi_square, dof = _chi_square_of_cells(bins[first] * side + bins[second], scores)
            if special.chdtrc(dof, chi_square) * tries < level:
                coarse, coarse_dof = _chi_square_of_cells(bins[first] // 2 * side + bins[second] // 2, scores)
                yield Offer(Surface((first, second), 7), tries)
                if chi_square - coarse - dof + coarse_dof > _FINE_SHARE * self._n_rows:
                    yield Offer(Surface((first, second), 13), tries)

    @cached_property
    def _plain_factors(self) -> ProductScores:
        factors = []
        for name in self._given:
            features = self._space.features(name)
            if not features.column.categorical or features.n_levels == 2:
                factors += [Factor(name), Factor(name, "reciprocal")] if features.skewed else [Factor(name)]
            elif features.n_levels <= _MOST_FACTOR_LEVELS:
                factors += [Factor(name, "level", code) for code in range(features.n_levels)]
        return ProductScores(self._space, self._shard, factors)

    def products(self, scores: np.ndarray, terms: Terms, level: float) -> Iterator[Offer]:
        """The best products of two, three and four factors, among them the jumps found so far, or all products."""
        factors = self._plain_factors
        if steps := {own for term in terms if isinstance(term, Product) for own in term.factors if own.kind == "step"}:
            factors = ProductScores(self._space, self._shard, [*factors.factors, *sorted(steps, key=repr)])
        for groups, chi_squares in factors.chi_squares(scores):
            least = special.ndtri(level / len(groups) / 2) ** 2
            for at in np.argsort(-chi_squares)[:3].tolist() if chi_squares.max() > least else ():
                if chi_squares[at] > least:
                    yield Offer(Product(tuple(factors.factors[own] for own in groups[at])), len(groups))
            order, count = groups.shape[1], len(self._numbers)
            affordable = order < 4 <= count and comb(count + order, order) < self._n_rows / 4
            if affordable and special.chdtrc(len(groups), chi_squares.sum()) < level:
                yield Offer(Polynomial(self._numbers, order), _POLYNOMIAL_TRIES)

    def _cell_slopes(self, scores: np.ndarray, terms: Terms, level: float) -> Iterator[Offer]:
        """Slopes that differ between many levels or calendar cells, and means in two such groupings crossed."""
        space = self._space
        grown = {own for term in terms if isinstance(term, Partition) for own in term.groupings}
        tied = self._tied
        groupings = sorted(grown.union((name, "levels") for name in tied), key=repr)
        if not groupings:
            return
        slopes = [factor for factor in self._plain_factors.factors if factor.kind == "value"]
        few = [(name, "levels") for name in self._given if space.features(name).discrete and name not in tied]
        wanted = [Partition((own,), slope) for own in groupings for slope in slopes if own != (slope.name, "levels")]
        wanted += [Partition(pair) for pair in combinations([*groupings, *few], 2)]
        if len(wanted) > _MOST_SLOPE_SEARCHES:
            # Among many tied columns, only those already seen to act as labels.
            labels = grown.union(own for own in groupings if space.features(own[0]).discrete)
            wanted = [term for term in wanted if labels.issuperset(term.groupings)][: 4 * _MOST_SLOPE_SEARCHES]
        for term in wanted:
            count = prod(space.features(name).partitions[kind] for name, kind in term.groupings)
            affordable = count * _ROWS_PER_SLOPE <= self._n_rows * (1 if term.slope else 2)
            if affordable:
                row = None if term.slope is None else term.slope.row(space, self._shard)
                if _p_value_of_cells(term.cells(space, self._shard)[0], scores, row) * len(wanted) < level:
                    yield Offer(term, len(wanted))

    @cached_property
    def _rank_bases(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        blocks = [self._block(name, "rank_basis")[:COARSE_CONTRASTS] for name in self._given]
        widths = np.array([len(block) for block in blocks])
        return np.concatenate(blocks, dtype=np.float32), widths.cumsum() - widths, np.outer(widths, widths)

    def _surface_p_values(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of `scores` and each pair of columns, the p-value and the χ² of their rank bases' products."""
        bases, starts, dofs = self._rank_bases
        squares = (all_products(scores.astype(np.float32), bases) @ bases.T).reshape(len(scores), len(bases), -1) ** 2
        first, second = index_groups(len(starts), 2).T
        chi_squares = np.add.reduceat(np.add.reduceat(squares, starts, axis=1), starts, axis=2)[:, first, second]
        return special.chdtrc(dofs[first, second], chi_squares / self._n_rows), chi_squares

    def _surfaces(self, scores: np.ndarray, level: float) -> Iterator[Offer]:
        p_values, chi_squares = (own[0] for own in self._surface_p_values(scores[None]))
        best, pairs = np.lexsort([-chi_squares, p_values])[0], index_groups(len(self._given), 2)
        if p_values[best] * len(pairs) < level:
            yield Offer(Surface(tuple(self._given[at] for at in pairs[best])), len(pairs))
        if 3 <= len(self._given) <= _MOST_FOR_TRIPLES:
            bases = [self._block(name, "rank_basis")[:3].astype(np.float32) for name in self._given]
            weighted, found = [basis * scores.astype(np.float32) for basis in bases], {}
            for first, second in combinations(range(len(bases) - 1), 2):
                both = all_products(bases[first], bases[second])
                for third in range(second + 1, len(bases)):
                    sums = (weighted[third] @ both.T).ravel()
                    found[first, second, third] = (sums @ sums / self._n_rows - len(sums)) / np.sqrt(2 * len(sums))
            triple = max(found, key=found.__getitem__)
            if special.ndtr(-0.8 * found[triple]) * len(found) < level:
                yield Offer(Surface(tuple(self._given[at] for at in triple)), len(found))

    @cached_property
    def _sphered(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inputs = coordinates(self._space, self._numbers, self._shard)
        centred = inputs - inputs.mean(axis=1, keepdims=True)
        sizes, axes = np.linalg.eigh(centred @ centred.T / self._n_rows)
        sphering = axes / np.sqrt(sizes.clip(1e-6)) @ axes.T
        return inputs, sphering, sphering @ centred

    def _ridges(
        self,
        fit: Projection,
        residuals: np.ndarray,
        scores: np.ndarray,
        terms: Terms,
        fitted: Sequence[np.ndarray],
        level: float,
    ) -> Iterator[Offer]:
        inputs, sphering, sphered = self._sphered
        for ridge in sorted((term for term in terms if isinstance(term, Ridge)), key=lambda term: term.knots):
            # A rough direction blurs a jump, so no cheap score would show it.
            if ridge.steepest(inputs)[1] > _STEEP:
                yield Offer(sharpen(fit, ridge, inputs, residuals), _THRESHOLD_TRIES)
        starts = np.array([sphered @ values for values in fitted])
        starts /= np.linalg.norm(starts, axis=1, keepdims=True) + 1e-300
        searched = np.zeros(len(starts))
        if len(sphered) > 2 and (len(fitted) > 1 or terms):
            found = curved_directions(sphered, scores)
            starts, searched = np.vstack([starts, found]), np.append(searched, [2.0 * len(sphered)] * len(found))
        p_values = special.chdtrc(BEND_DOF + searched, evidence := bend_evidence(starts @ sphered, scores))
        best = np.lexsort([-evidence, p_values])[0]
        if p_values[best] < min(level, 0.05) and self._n_rows > 10 * _RIDGE_SIZE:
            term = pursue(fit, self._numbers, inputs, starts[best] @ sphering, residuals, _RIDGE_SIZE)
            yield Offer(term, searched=searched[best] * 0.75)


def _can_cut(features: Features) -> bool:
    return features.n_levels == 2 or features.ordered


def _chi_square_of_cells(cells: np.ndarray, scores: np.ndarray, row: np.ndarray | None = None) -> tuple[float, int]:
    """For a mean in each cell or, with a `row`, a slope on it. Cells with much noise count for less."""
    sizes, scores = (np.bincount(cells), scores) if row is None else (np.bincount(cells, row**2), scores * row)
    variances = np.maximum(sizes, np.bincount(cells, scores**2) * _OWN_NOISE) + 1e-9
    return float(np.bincount(cells, scores) ** 2 @ (1 / variances)), int(np.count_nonzero(sizes))


def _p_value_of_cells(cells: np.ndarray, scores: np.ndarray, row: np.ndarray | None = None) -> float:
    chi_square, dof = _chi_square_of_cells(cells, scores, row)
    return float(special.chdtrc(dof, chi_square))
