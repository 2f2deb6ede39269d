"""One regression fitted to the pooled rows, beside the terms that would let each group depart from it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from disproof.groups.terms import group_terms, readings
from disproof.regression import (
    Given,
    Projection,
    Workspace,
    design_matrix,
    flexible_fit,
    linear_fit,
    partial_out,
    quantile_knots,
    spline_basis,
)

MANY_GROUPS = 20
# A term that the pooled fit all but absorbs, leaving less than this many rows' worth, cannot be tested.
_LEAST_SUM_OF_SQUARES = 2.0
_MOST_OUTSIDE = 0.2
_LEAST_OVERLAP = 0.1
_PINNED_SPREAD = 0.25
_PINNED_KNOTS = 13
_ROWS_PER_KNOT = 40


class GroupDesign:
    """The terms of the `focus` groups, and a pooled fit on `inputs` and `within` that has grown to follow `targets`.

    Attributes
    ----------
    terms : list of Term
    values : sparse array of shape (n_terms, n_rows)
    straight_terms : ndarray of int
        The offsets and slopes. Those are fitted before the noise is measured; bends are only tested.
    sum_of_squares : ndarray
        What the pooled fit leaves of each term; `raw_sum_of_squares` is what it had.
    pinned : tuple of names
        The inputs that a single focus group holds at about one value, well inside the other rows' range.
    """

    def __init__(
        self,
        space: Workspace,
        inputs: Given,
        within: Given,
        groups: np.ndarray,
        focus: Sequence[int],
        *,
        straight: bool,
        targets: Given = (),
        clusterings: Sequence[np.ndarray] = (),
    ) -> None:
        self.space, self.inputs, self.within, self.groups = space, inputs, within, groups
        self.straight, self.targets, self.clusterings = straight, targets, clusterings
        self.given = (*inputs, *(name for name in within if name not in inputs))
        self.weights = np.ones(space.n_rows) if space.table.weights is None else space.table.weights
        by_group = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        self.members = {group: by_group[group] for group in focus}
        self.pinned = tuple(name for name in inputs if len(focus) == 1 and self._is_pinned(name, groups == focus[0]))

        self.terms, self.values = group_terms(space, inputs, self.members, curved=not (straight or self.pinned))
        self.owner = np.array([term.group for term in self.terms])
        self.aspect = np.array([term.aspect for term in self.terms])
        self.straight_terms = np.flatnonzero(np.isin(self.aspect, ("mean", "slope")))
        self.raw_sum_of_squares = self.values.power(2) @ self.weights
        # Among many groups, a bend loses little to the pooled fit but its group's share.
        self.sum_of_squares = self.raw_sum_of_squares * (1 - self.share)
        exact = self.straight_terms if len(focus) >= MANY_GROUPS else np.arange(len(self.terms))
        values = self.values[exact]
        raw = (sparse.csr_array(values * self.weights) @ values.T).toarray()
        by_shard = (values if isinstance(rows, slice) else values[:, rows] for rows in space.shards)
        gram = raw - sum(self.fit(shard).explained(block) for shard, block in enumerate(by_shard))
        self.sum_of_squares[exact] = gram.diagonal().clip(0)
        own = np.ix_(*[np.isin(exact, self.straight_terms)] * 2)
        self._lines, self._raw_gram = self.values[self.straight_terms], raw[own]
        # The groups' offsets add up to a constant, which the pooled fit already has.
        self._factor = linalg.lu_factor(gram[own] + 1e-8 * space.n_rows * np.eye(len(self._raw_gram)))

    def _is_pinned(self, name: Hashable, own: np.ndarray) -> bool:
        features = self.space.features(name)
        held, others = features.values[own], features.values[~own]
        narrow = not features.discrete and held.std() < _PINNED_SPREAD * others.std()
        return bool(narrow and 0.02 < np.mean(others < held.mean()) < 0.98)

    def _pinned_fit(self, shard: int) -> Projection:
        """Curves with knots set by the other rows. Knots in the pile would let them follow the group anywhere."""
        space, rows = self.space, self.space.shards[shard]
        free = tuple(name for name in self.given if name not in self.pinned)
        blocks = [design_matrix(space, free, self.targets, shard), *space.table.design.indicators(rows)]
        lines = np.vstack([space.column_block(name, shard, "linear") for name in self.given])
        own = np.isin(self.groups, list(self.members))
        for name in self.pinned:
            values = space.features(name).values
            count = min(_PINNED_KNOTS, int(np.sum(~own)) // _ROWS_PER_KNOT)
            knots = quantile_knots(values[~own], count, values.min(), values.max(), stretch=1.7)
            blocks += [spline_basis(values[rows], knots), values[rows] * lines]
            # Setpoints are often chosen where a response turns a corner.
            blocks.append(np.abs(values[None, rows] - values[own].mean()))
        return Projection(np.vstack(blocks), space.clusters(shard), weights=space.weights(shard))

    def fit(self, shard: int) -> Projection:
        if self.straight:
            return linear_fit(self.space, self.given, shard)
        if self.pinned:
            return self.space.recall(("pinned", self.given, self.targets, shard), lambda: self._pinned_fit(shard))
        return flexible_fit(self.space, self.given, shard, self.targets)

    def residuals(self, block: np.ndarray) -> np.ndarray:
        """What the pooled fit leaves of each row of `block`."""
        return partial_out(self.space, block, self.given, fit=self.fit)[0]

    def beyond_groups(self, residuals: np.ndarray) -> np.ndarray:
        """What is left of pooled residuals once every group has its own offset and slopes."""
        coefficients = linalg.lu_solve(self._factor, self._lines @ (residuals * self.weights).T)
        return np.asarray(residuals - self.residuals((self._lines.T @ coefficients).T))

    @cached_property
    def testable(self) -> np.ndarray:
        """Which terms the pooled fit leaves enough of.

        A bend also needs other rows over the same range. So does a slope beside other inputs: where one of those
        sets the group apart, a change of slope could be an interaction with it.
        """
        kept = self.sum_of_squares / self.raw_sum_of_squares
        shared = ~np.isin(self.owner, list(self._extrapolating)) & (kept > _LEAST_OVERLAP * (1 - self.share))
        comparable = (self._overlap >= _LEAST_OVERLAP) | self.straight | (len(self.inputs) < 2)
        allowed = np.select([self.aspect == "mean", self.aspect == "slope"], [True, comparable], shared)
        return np.asarray(allowed & (kept * np.diff(self.values.indptr) >= _LEAST_SUM_OF_SQUARES))

    @cached_property
    def _overlap(self) -> np.ndarray:
        """For each term, the share of its group's offset that the inputs do not account for."""
        offsets = self.aspect == "mean"
        return np.asarray(
            (self.sum_of_squares / self.raw_sum_of_squares / (1 - self.share))[offsets][offsets.cumsum() - 1]
        )

    @cached_property
    def share(self) -> np.ndarray:
        """For each term, its group's share of the rows."""
        return np.asarray(np.bincount(self.groups, self.weights)[self.owner] / self.weights.sum())

    @cached_property
    def _own_fits(self) -> dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each group: its straight terms, their values on its rows, and the weights for their coefficients."""
        fits = {}
        for group, rows in self.members.items():
            at = np.flatnonzero(self.owner[self.straight_terms] == group)
            lines = self._lines.data[self._lines.indptr[at[0]] : self._lines.indptr[at[-1] + 1]].reshape(len(at), -1)
            inverse = np.linalg.pinv(self._raw_gram[np.ix_(at, at)], rcond=1e-10, hermitian=True)
            fits[group] = self.straight_terms[at], lines, inverse @ (lines * self.weights[rows])
        return fits

    @cached_property
    def leverage(self) -> np.ndarray:
        """Each row's pull on its fitted value: exact for its group's own lines, and averaged for the pooled fit."""
        fit, pulls = self.fit(0), np.zeros(self.space.n_rows)
        for group, (_, lines, solver) in self._own_fits.items():
            pulls[self.members[group]] = np.einsum("ij,ij->j", lines, solver)
        # When every group has its own lines, the pooled fit's lines are among them.
        twice = pulls.sum() / len(self.members) / len(pulls) if pulls.all() else 0
        return np.clip(pulls + max(1 - fit.residual_dof / fit.n_rows - twice, 0), 0, 0.95)

    def offset_weights(self) -> np.ndarray:
        """For each focus group, the weights that give how far its rows lie from what the other rows predict."""
        picked = np.eye(len(self.straight_terms))[:, self.aspect[self.straight_terms] == "mean"]
        return np.asarray(self.residuals((self._lines.T @ linalg.lu_solve(self._factor, picked)).T) * self.weights)

    def slope_weights(self) -> tuple[sparse.csr_array, list[int]]:
        """Weights that give each group's own least-squares slope in each standardised number, and their terms."""
        weights, columns, places = [np.empty(0)], [np.empty(0, int)], []
        for group, (terms, lines, solver) in self._own_fits.items():
            rows = self.members[group]
            for term, line, weight in list(zip(terms.tolist(), lines, solver))[1:]:
                features = self.space.features(self.terms[term].link)
                if not features.column.categorical and line @ weight > 1 - 1e-6:
                    weights.append(weight / (weight @ features.values[rows]))
                    columns.append(rows)
                    places.append(term)
        entries = np.concatenate(weights), np.concatenate(columns), np.cumsum(list(map(len, columns)))
        return sparse.csr_array(entries, shape=(len(places), self.space.n_rows)), places

    def extrapolates(self, group: int) -> bool:
        """Whether many of a group's rows have inputs, singly or together, that the other rows seldom reach."""
        return group in self._extrapolating

    @cached_property
    def _extrapolating(self) -> set[int]:
        beyond, count = np.zeros(self.space.n_rows, bool), self.groups.max() + 1
        for line in (row for name in self.inputs for row in readings(self.space, name)[0]):
            for values in line, -line:
                # Only the group that holds the largest value can lie above all the other rows.
                top = self.groups == self.groups[values.argmax()]
                beyond |= values > values[~top].max()
        outside = np.bincount(self.groups, beyond, count) / np.bincount(self.groups).clip(1)
        apart = (outside[self.owner] > _MOST_OUTSIDE) | (self._overlap < _LEAST_OVERLAP)
        return set(self.owner[apart].tolist()) if self.inputs else set()
