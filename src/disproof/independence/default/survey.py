"""Rough sizes for a great many claims, from one pass over the rows.

Each column is replaced by a few functions of it, and each pair of columns by one product. Their covariance matrix then
gives every claim's partial correlation by small algebra alone. The basis does not grow and the variance is a
rough one, so these sizes can sort claims, but never judge a graph.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np
from scipy import special

from disproof.independence.base import IndependenceTest
from disproof.independence.outcomes import Outcomes, Statement, blank_records
from disproof.obstacles import Obstacle
from disproof.parallel import single_threaded
from disproof.regression import RANK_DEGREE, Given, Workspace, linear_fit
from disproof.table import Table

_MOST_SHARDS = 2
_MOST_COLUMNS = 120
_MOST_MULTIPLIED = 40  # columns
_SPLINES = 8
_CHUNK = 20_000  # claims
_RIDGE = 1e-6


def can_survey(test: IndependenceTest, table: Table) -> bool:
    """Whether these sizes stand for the test's own. On a log the test looks at histories, which they cannot."""
    plain = all(column.gaps is None and not column.constant for column in table.columns.values())
    return plain and len(table.columns) <= _MOST_COLUMNS and test.flexible and not table.serial


class Survey:
    """The covariances, within clusters, of the functions of a table's columns."""

    def __init__(self, space: Workspace) -> None:
        names = list(space.table.columns)
        self._slots = {name: slot for slot, name in enumerate(names)}
        self._ordered = np.array([space.features(name).ordered for name in names])
        pairs = list(combinations(range(len(names)), 2)) if len(names) <= _MOST_MULTIPLIED else []
        shards = range(min(len(space.shards), _MOST_SHARDS))
        self._n_rows, grams = sum(map(space.shard_size, shards)), []
        with single_threaded():
            for shard in shards:
                blocks = [_functions(space, name, shard) for name in names]
                fit = linear_fit(space, (), shard)
                centred = fit.residuals(np.vstack([*blocks, *(blocks[a][0] * blocks[b][0] for a, b in pairs)]))
                centred *= 1 if fit.weights is None else np.sqrt(fit.weights)
                grams.append(centred @ centred.T)
        weights = space.table.weights
        self._design_effect = 1.0 if weights is None else float(np.mean(weights**2))  # Kish's, as their mean is 1
        self._gram = np.sum(grams, axis=0) / self._n_rows
        ends = np.cumsum([len(block) for block in blocks])
        self._spans = [span.tolist() for span in np.split(np.arange(ends[-1]), ends[:-1])]
        self._products = {pair: ends[-1] + at for at, pair in enumerate(pairs)}
        self._leading = np.array([span[:RANK_DEGREE] for span in self._spans])
        self._pairs = self._gram[self._leading[:, None, :, None], self._leading[None, :, None, :]]

    def run(self, claims: Sequence[Statement], inflation: np.ndarray | float = 1.0) -> Outcomes:
        """An outcome for each claim, and none for one that needs an unmeasured node.

        Each variance is that for independent rows, times the claim's `inflation`.
        """
        slots, by_set = self._slots, defaultdict(list)
        for at, (x, y, given) in enumerate(claims):
            if x in slots and y in slots:
                by_set[given].append((at, slots[x], slots[y]))
        records = blank_records(len(claims), self._n_rows, Obstacle.NO_ANSWER)
        sets = [given for given in by_set if all(name in slots for name in given)]
        step = max(_CHUNK * len(sets) // max(len(claims), 1), 1)
        with single_threaded():
            for chunk in (sets[start : start + step] for start in range(0, len(sets), step)):
                members = [np.array(by_set[given]).T for given in chunk]
                left = [self._left(given, xs, ys) for given, (_, xs, ys) in zip(chunk, members)]
                places, xs, ys = np.concatenate(members, axis=1)
                records[places] = self._records(xs, ys, *np.concatenate(left, axis=1))
        n_effective = self._n_rows / (self._design_effect * inflation)
        records["error"] *= np.sqrt(self._n_rows / n_effective)
        records["p_value"] = special.chdtrc(records["directions"], n_effective * records["correlation"] ** 2)
        return Outcomes(records)

    def _left(self, given: Given, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """What the set leaves of the covariances of each x, of x with y, and of y."""
        members = sorted(self._slots[name] for name in given)
        rows = [row for slot in members for row in self._spans[slot]]
        rows += [self._products[pair] for pair in combinations(members, 2) if self._products]
        ends, places = np.unique([xs, ys], return_inverse=True)
        within = self._gram[rows]
        beside = within[:, self._leading[ends].ravel()]
        root = np.linalg.cholesky(within[:, rows] + _RIDGE * np.eye(len(rows)))
        explained = np.linalg.solve(root, beside).T.reshape(len(ends), RANK_DEGREE, len(rows))
        left, right = explained[places.reshape(2, -1)]
        taken = [one @ other.transpose(0, 2, 1) for one, other in ((left, left), (left, right), (right, right))]
        return np.asarray(self._pairs[[xs, xs, ys], [xs, ys, ys]] - taken)

    def _records(
        self, xs: np.ndarray, ys: np.ndarray, own: np.ndarray, cross: np.ndarray, other: np.ndarray
    ) -> np.ndarray:
        """As in the test, one column's location meets all of the other. Curved parts would meet through the set."""
        ridge = _RIDGE * np.eye(RANK_DEGREE)
        whitened = np.linalg.solve(np.linalg.cholesky(own + ridge), cross).transpose(0, 2, 1)
        squares = np.linalg.solve(np.linalg.cholesky(other + ridge), whitened) ** 2
        x_width, y_width = ((np.einsum("cii->ci", part) > 10 * _RIDGE).sum(axis=1).clip(1) for part in (own, other))
        # A label's location is all of its contrasts.
        both = self._ordered[xs] & self._ordered[ys]
        by_x, by_y = squares[:, :, 0].sum(axis=1), squares[:, 0].sum(axis=1)
        largest = np.where(both, np.maximum(by_x, by_y), squares.sum(axis=(1, 2)))
        records = blank_records(len(xs), self._n_rows)
        records["directions"] = np.where(both, np.where(by_y > by_x, x_width, y_width), x_width * y_width)
        records["correlation"], records["error"] = np.sqrt(largest.clip(0, 1)), self._n_rows**-0.5
        return records


def _functions(space: Workspace, name: Hashable, shard: int) -> np.ndarray:
    """The first `RANK_DEGREE` stand for the column at an end of a claim, and all of them in its set."""
    block = space.column_block(name, shard, "rank_basis")
    if space.features(name).ordered:
        curves = space.column_block(name, shard, "smooth", _SPLINES)
        block = np.vstack([space.column_block(name, shard, "linear"), block, curves])
    return np.pad(block, ((0, max(RANK_DEGREE - len(block), 0)), (0, 0)))
