"""The terms by which one group may depart from a pooled fit. Each is zero elsewhere, so they are kept sparse."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from disproof.regression import Given, Workspace

Aspect = Literal["mean", "slope", "curve", "interaction", "spread"]
_MOST_LEVELS = 12
_LEAST_LEVEL_ROWS = 5
_ROWS_PER_SLOPE = 8
_ROWS_PER_BEND = 12
_MOST_INTERACTING = 4
# How much of its aspect's weight each term gets: a bend of degree 2, 3 or 4.
_BEND_SHARES = (4.0, 2.0, 1.5)


class Term(NamedTuple):
    """An offset of `group`, or a change in how it follows the input `link`. `share` weighs it within its aspect."""

    group: int
    aspect: Aspect
    link: Hashable | None = None
    share: float = 1.0


def readings(space: Workspace, name: Hashable) -> tuple[np.ndarray, list[object]]:
    """A number, standardised, or an indicator for each common level of a label; and those levels."""
    features = space.features(name)
    levels = features.column.levels
    if levels is None:
        return features.values[None], [None]
    counts = features.counts
    least = np.sort(counts)[-_MOST_LEVELS] if len(counts) > _MOST_LEVELS else 0
    common = np.flatnonzero(counts >= min(max(least, _LEAST_LEVEL_ROWS), counts.max()))
    return (features.codes == common[:, None]).astype(float), [levels[code] for code in common]


def group_terms(
    space: Workspace, inputs: Given, members: Mapping[int, np.ndarray], *, curved: bool
) -> tuple[list[Term], sparse.csr_array]:
    """The terms of each group, whose rows are in `members`, and their values with one term to a row.

    Within its group each has unit variance. Bends are orthogonal to the group's own straight lines.
    """
    lines = [(Term(0, "slope", name), row) for name in inputs for row in readings(space, name)[0]]
    bends = _bends(space, inputs) if curved else []
    terms, values, columns = [], [], []
    for group, rows in members.items():
        weights = np.ones(len(rows)) if space.table.weights is None else space.table.weights[rows]
        own, block = [Term(group, "mean")], np.ones((1, len(rows)))
        for offered, least in (
            (lines, _ROWS_PER_SLOPE * (len(lines) + 1)),
            (bends, _ROWS_PER_BEND * (len(bends) + len(lines))),
        ):
            if not offered or len(rows) < least:
                break
            new, weighted = np.array([row[rows] for _, row in offered]), block * weights
            new -= new @ weighted.T @ np.linalg.pinv(weighted @ block.T, rcond=1e-10, hermitian=True) @ block
            spread = np.sqrt(new**2 @ weights / weights.sum())
            free = np.flatnonzero(spread > (1e-7 if offered is lines else 0.05))
            own += [offered[at][0]._replace(group=group) for at in free]
            block = np.vstack([block, new[free] / spread[free, None]])
        terms += own
        values.append(block.ravel())
        columns += [rows.astype(np.int32)] * len(own)
    starts = np.cumsum([0, *map(len, columns)])
    return terms, sparse.csr_array(
        (np.concatenate(values), np.concatenate(columns), starts), (len(terms), space.n_rows)
    )


def _bends(space: Workspace, inputs: Given) -> list[tuple[Term, np.ndarray]]:
    """Bounded polynomials in each input's rank, and the products of pairs."""
    ranked = {
        name: features.rank_basis(slice(None))
        for name in inputs
        if (features := space.features(name)).ordered or features.n_levels == 2
    }
    bends = [
        (Term(0, "curve", name, share), row)
        for name, rows in ranked.items()
        for row, share in zip(rows[1:], _BEND_SHARES)
    ]
    pairs = combinations(ranked.values(), 2) if len(ranked) <= _MOST_INTERACTING else ()
    return bends + [(Term(0, "interaction"), first[0] * second[0]) for first, second in pairs]
