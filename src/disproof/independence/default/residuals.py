"""What the default test compares: functions of a column, less all that a conditioning set explains."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from disproof.independence.outcomes import Statement
from disproof.independence.residual_features import Residuals
from disproof.regression import (
    DETERMINED,
    NO_TERMS,
    Given,
    Projection,
    Terms,
    Workspace,
    clipped_noise,
    fit_with,
    known_terms,
    learn_terms,
)

LOCATION, SCALE, RANK_BASIS = range(3)
"""The roles of a column's features: its value, its spread, and smooth functions of it."""

_MOST_AT_ONCE = 6


class FlexibleResiduals:
    """Residuals for a batch of claims. Columns that share a set are fitted together, in one pass over its basis.

    Both columns of a claim get the terms that either needs, or those that `shared` holds for it.
    """

    def __init__(self, claims: Sequence[Statement], *, grow: bool, shared: Mapping[Statement, Terms]) -> None:
        self._grow, self._shared = grow, shared
        self._waiting: dict[Given, dict[Hashable, None]] = defaultdict(dict)
        for x, y, given in claims:
            self._waiting[given].update({x: None, y: None})

    def terms(self, space: Workspace, x: Hashable, y: Hashable, given: Given) -> Terms:
        if not (self._grow and given):
            return NO_TERMS
        if (x, y, given) in self._shared:
            return self._shared[x, y, given]
        return needed_terms(space, (x, y), given, list(self._waiting[given]))

    def __call__(
        self, space: Workspace, x: Hashable, y: Hashable, given: Given, shard: int
    ) -> tuple[Residuals, Residuals]:
        terms = self.terms(space, x, y, given)
        left, right = flexible_residuals(
            space, (x, y), given, shard, terms, () if terms else list(self._waiting[given])
        )
        return left, right


def needed_terms(space: Workspace, names: Sequence[Hashable], given: Given, upcoming: Sequence[Hashable] = ()) -> Terms:
    """The terms that any of `names` needs. Most need none, so they are judged by the test's own residuals."""
    known = known_terms(space, given)
    if missing := [name for name in names if name not in known]:
        missing += [name for name in _next_few(upcoming, missing[0]) if name not in known and name not in missing]
        found = flexible_residuals(space, missing, given, 0, NO_TERMS)
        clipped = found[0].unweighted(np.array([own.block[0] for own in found]))
        learn_terms(space, given, found[0].fit, missing, clipped, np.array([own.fitted for own in found]))
    return NO_TERMS.union(*(known[name] for name in names))


def _next_few(upcoming: Sequence[Hashable], name: Hashable) -> Sequence[Hashable]:
    start = upcoming.index(name) + 1 if upcoming else 0
    return upcoming[start : start + _MOST_AT_ONCE]


def flexible_residuals(
    space: Workspace,
    names: Sequence[Hashable],
    given: Given,
    shard: int,
    terms: Terms,
    upcoming: Sequence[Hashable] = (),
) -> list[Residuals]:
    """The residual features of each of `names`. If a fit is needed, some `upcoming` columns are fitted along."""
    key = "residuals", given, shard, terms
    found = {name: space.recent((name, key)) for name in names}
    missing = [name for name in names if found[name] is None]
    if missing:
        missing += [
            name for name in _next_few(upcoming, missing[0]) if name not in found and space.recent((name, key)) is None
        ]
        for name, residuals in zip(missing, _fit_together(space, missing, fit_with(space, given, shard, terms), shard)):
            found[name] = residuals
            space.remember((name, key), residuals)
    # Used last, the fit outlasts its residuals in the cache, so they keep nothing alive that is not counted.
    space.remember(("flexible", given, shard, terms), found[names[0]].fit)
    return [found[name] for name in names]


def _fit_together(space: Workspace, names: Sequence[Hashable], fit: Projection, shard: int) -> list[Residuals]:
    ranked = {name: space.column_block(name, shard, "rank_basis") for name in names}
    values = {name: space.column_block(name, shard, "linear") for name in names if not space.features(name).discrete}
    noises = dict(zip(values, fit.residuals(np.concatenate(list(values.values()))))) if values else {}
    left = {name: float(noise @ noise) / fit.n_rows for name, noise in noises.items()}

    parts = []
    for name in names:
        if name in noises:
            location = (
                clipped_noise(fit, noises[name], values[name][0]) if left[name] > DETERMINED else np.zeros(fit.n_rows)
            )
            parts += [location[None], np.abs(location)[None]]
        parts.append(ranked[name])
    blocks = fit.residuals(np.concatenate(parts))

    found, start = [], 0
    for name in names:
        size = len(ranked[name]) + 2 * (name in noises)
        block, start = blocks[start : start + size], start + size
        if name in noises:
            roles, fitted = ((0, 1), (1, 2), (2, size)), values[name][0] - noises[name]
        else:
            locations = 1 if space.features(name).ordered else size
            roles, fitted = ((0, locations), (locations, size), (0, size)), ranked[name][0] - block[0]
            left[name] = float(np.einsum("ij,ij->", block, block)) / fit.n_rows
        found.append(Residuals(block, roles, fit, left[name], name not in noises, fitted))
    return found
