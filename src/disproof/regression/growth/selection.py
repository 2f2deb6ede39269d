"""The rounds of growth: for one column, and for what two columns share."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from disproof.regression.clipping import clipped_noise
from disproof.regression.conditioning import Given
from disproof.regression.fits import NO_TERMS, fit_with
from disproof.regression.growth.f_tests import accepted
from disproof.regression.growth.offers import Offer, Offers
from disproof.regression.least_squares import DETERMINED, Projection
from disproof.regression.terms import (
    Block,
    Curve,
    Surface,
    Term,
    Terms,
    columns_of,
)
from disproof.regression.workspace import SURVEY, Workspace

# A term joins at this p-value: for one column, and for what two columns share, which is what biases a result.
_LEVEL, _SHARED_LEVEL, _TANGLED_LEVEL = 0.001, 0.01, 0.03
# Long tables show any term, so it must also matter: this share of a column's noise, or part of what a pair shares.
_LEAST_SHARE, _LEAST_PART = 0.012, 0.1
_PLAIN_LEVEL = 0.005  # for the cheap scores that decide whether a column is looked at
_ROUGH = 10  # an offer's rough p-value may be this many times the level
_LEAST_ROWS = 40
_MOST_ROUNDS = 12
_STRONG = 0.15  # a block that explains this share of the noise is tried with more knots


class Noise(NamedTuple):
    """What a fit leaves of a column: `clipped` against outliers and as it is, `raw`; and the `fitted` values."""

    clipped: np.ndarray
    raw: np.ndarray
    fitted: np.ndarray


def noise_of(space: Workspace, name: Hashable, fit: Projection, shard: int) -> Noise:
    discrete, values = space.features(name).discrete, _values(space, name, shard)
    raw = fit.residuals(values)[0]
    whole = discrete or raw @ raw <= DETERMINED * len(raw)
    return Noise(raw if whole else fit.residuals(clipped_noise(fit, raw, values[0])[None])[0], raw, values[0] - raw)


def _values(space: Workspace, name: Hashable, shard: int) -> np.ndarray:
    """A discrete column stands in by its first contrast."""
    return space.column_block(name, shard, "rank_basis" if space.features(name).discrete else "linear")[:1]


def column_terms(space: Workspace, name: Hashable, given: Given) -> Terms:
    """The terms that one column needs, found on the first shard."""
    known = known_terms(space, given)
    if name not in known:
        fit = fit_with(space, given, 0)
        if space.table.columns[name].constant or not _can_grow(fit):
            known[name] = NO_TERMS
        else:
            own = noise_of(space, name, fit, 0)
            learn_terms(space, given, fit, [name], own.clipped[None], own.fitted[None])
    return known[name]


def known_terms(space: Workspace, given: Given) -> dict[Hashable, Terms]:
    return space.keep(("terms", given), dict)


def learn_terms(
    space: Workspace,
    given: Given,
    fit: Projection,
    names: Sequence[Hashable],
    clipped: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Add columns to the `known_terms`, from their `Noise` under the starting `fit` on the first shard."""
    level = _levels(_PLAIN_LEVEL / _ROUGH, _LEAST_SHARE * fit.n_rows)[1]
    shown = _offers(space, given, 0).plainly_misfit(fit, clipped, level) if _can_grow(fit) else repeat(False)
    known = known_terms(space, given)
    for name, misfit, left, part in zip(names, shown, clipped, fitted):
        if name not in known and misfit:
            known[name] = _grow(space, name, given, fit, Noise(left, _values(space, name, 0)[0] - part, part))
        known.setdefault(name, NO_TERMS)


def _grow(space: Workspace, name: Hashable, given: Given, fit: Projection, first: Noise) -> Terms:
    offers, terms = _offers(space, given, 0), NO_TERMS
    pending: list[Offer] = []
    last: Mapping[Term, float] = {}
    level, rough = _levels(_LEVEL, _LEAST_SHARE * fit.n_rows)
    for _ in range(_MOST_ROUNDS):
        own, new = noise_of(space, name, fit, 0) if terms else first, {}
        if (energy := own.raw @ own.raw) <= DETERMINED * fit.n_rows:
            break
        # Clipping hides a ratio or product of skewed columns, whose residuals are its few largest values.
        if (own.raw @ own.clipped) ** 2 < 0.7 * energy * (own.clipped @ own.clipped):
            tails = offers.products(own.raw * np.sqrt(fit.n_rows / energy), terms, level)
            new = accepted(space, 0, fit, own.raw, list(tails), terms, level)
            new = dict(list(new.items())[:1])
        if not new:
            # Other terms lead on to more of their kind, or to their products, which the cheapest scores do not see.
            settled = terms and all(isinstance(term, (Curve, Surface)) for term in last)
            settled = settled and not offers.plainly_misfit(fit, own.clipped[None], rough)[0]
            offered = pending if settled else [*pending, *offers(fit, own.clipped, terms, [own.fitted], rough)]
            new = accepted(space, 0, fit, own.clipped, offered, terms, level, thrifty=True)
        if not new:
            break
        terms, pending, last = terms.union(new), _finer(new), new
        fit = fit_with(space, given, 0, terms)
    return terms


def shared_terms(
    space: Workspace,
    given: Given,
    terms: Terms,
    left: np.ndarray,
    right: np.ndarray,
    fitted: Sequence[np.ndarray],
    *,
    hasty: bool = False,
    size: float = 0.0,
) -> Terms:
    """`terms`, and those that two residuals still share: their sum shows these twice as clearly as either does.

    The residuals and the two columns' `fitted` values are those of the survey rows. If `hasty`, only fine grids
    can start the search. A term must explain a fair share of a correlation of this `size`, or of its standard error.
    """
    shard = SURVEY if len(space.shards) > 1 else 0
    pooled = left / (left.std() + 1e-300) + np.copysign(1, left @ right) * right / (right.std() + 1e-300)
    least = _LEAST_PART * max(size * len(left) - 3 * len(left) ** 0.5, len(left) ** 0.5)
    if hasty:
        scores = pooled if (weights := space.weights(shard)) is None else pooled * weights
        if not any(
            _offers(space, given, shard).grids(scores / (scores.std() + 1e-300), _levels(_LEVEL / _ROUGH**2, least)[1])
        ):
            return terms
    pending: list[Offer] = []
    for _ in range(_MOST_ROUNDS):
        if not _can_grow(fit := fit_with(space, given, shard, terms)):
            break
        pooled = fit.residuals(pooled[None])[0]
        # Where one interaction has shown, others are likely to lie just under the level.
        tangled = any(isinstance(term, Block) and len(columns_of(term)) > 1 for term in terms)
        level, rough = _levels(_TANGLED_LEVEL if tangled else _SHARED_LEVEL, least)
        offered = [*pending, *_offers(space, given, shard)(fit, pooled, terms, fitted, rough)]
        if not (new := accepted(space, shard, fit, pooled, offered, terms, level)):
            break
        terms, pending = terms.union(new), _finer(new)
    return terms


def _levels(level: float, least: float) -> tuple[float, float]:
    """The p-values that an exact test and a rough score must pass, if a χ² under `least` is of no use."""
    return min(level, math.exp(-min(least, 1300) / 2)), min(_ROUGH * level, math.exp(-min(least, 1300) / 4))


def _can_grow(fit: Projection) -> bool:
    """A fit of means alone already has one for every combination of levels."""
    return fit.rank > 0 and fit.residual_dof >= _LEAST_ROWS


def _offers(space: Workspace, given: Given, shard: int) -> Offers:
    return space.recall(("offers", given, shard), lambda: Offers(space, given, shard))


def _finer(shares: Mapping[Term, float]) -> list[Offer]:
    strong = [term for term, share in shares.items() if share > _STRONG and isinstance(term, Block)]
    return [Offer(finer) for term in strong if (finer := term.finer())]
