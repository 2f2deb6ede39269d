"""The one flexible fit, as tests, mechanisms and effects ask for it: by the columns that it must follow."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from disproof.regression.conditioning import Given, flexible_basis
from disproof.regression.fits import NO_TERMS, fit_with, indicators, linear_fit, partitions_in
from disproof.regression.growth import column_terms, noise_of, shared_terms
from disproof.regression.least_squares import DETERMINED, Projection
from disproof.regression.neighbours import UNSEEN, neighbour_correlation
from disproof.regression.terms import Block, Terms
from disproof.regression.workspace import EVERY_ROW, SURVEY, Workspace

_REMAINDER = 0.25
_MISSED_CHI_SQUARE = 7.0
_MOST_MISSED = 4
_PURSUED_TERMS = 4  # a term whose direction was searched for is itself a little off


def grown_terms(space: Workspace, given: Given, targets: Sequence[Hashable]) -> Terms:
    """The terms that any of `targets` needs and, if they are two, those that they still share."""
    terms = NO_TERMS.union(*(column_terms(space, name, given) for name in targets))
    if len(set(targets)) != 2 or not given or any(space.table.columns[name].constant for name in targets):
        return terms

    def grow() -> Terms:
        fit = fit_with(space, given, SURVEY, terms)
        left, right = (noise_of(space, name, fit, SURVEY) for name in set(targets))
        if min(left.raw.var(), right.raw.var()) <= DETERMINED:
            return terms
        return shared_terms(space, given, terms, left.clipped, right.clipped, [left.fitted, right.fitted])

    return space.keep(("shared terms", frozenset(targets), given), grow)


def flexible_fit(space: Workspace, given: Given, shard: int, targets: Sequence[Hashable] = ()) -> Projection:
    """The starting basis of `given` on one shard, grown until it follows each of the columns `targets`."""
    return fit_with(space, given, shard, grown_terms(space, given, targets))


def partial_out(
    space: Workspace,
    block: np.ndarray,
    given: Given,
    *,
    targets: Sequence[Hashable] = (),
    linear: bool = False,
    fit: Callable[[int], Projection] | None = None,
) -> tuple[np.ndarray, int]:
    """What `given`, or each shard's own `fit`, leaves of each row of `block`; and the residual degrees of freedom."""
    left, residual_dof = np.empty(block.shape), 0
    for shard, rows in enumerate(space.shards):
        own = (
            fit(shard)
            if fit
            else linear_fit(space, given, shard)
            if linear
            else flexible_fit(space, given, shard, targets)
        )
        left[:, rows] = own.residuals(block[:, rows])
        residual_dof += own.residual_dof
    return left, residual_dof


def design_matrix(
    space: Workspace,
    given: Given,
    targets: Sequence[Hashable] = (),
    shard: int = EVERY_ROW,
    at: Mapping[Hashable, np.ndarray] | None = None,
) -> np.ndarray:
    """The grown basis as a dense matrix, one function to a row, without a constant or the clusters' means.

    With `at`, the same functions are evaluated with each named column read from other rows.
    """
    terms = sorted(grown_terms(space, given, targets), key=repr)
    space = space.rearranged(at) if at else space
    blocks = [term.functions(space, shard) for term in terms if isinstance(term, Block)]
    if partitions := partitions_in(frozenset(terms)):
        blocks.append(indicators(space, partitions, shard, keep_empty=True).toarray())
    return np.vstack([flexible_basis(space, given, shard), *blocks])


def misfit(space: Workspace, x: Hashable, y: Hashable, given: Given) -> float:
    """How much of the partial correlation of `x` and `y` may be structure that the fit misses in both.

    It is signed, and 0 without clear evidence. Times sd(y | given) / sd(x | given), it bounds the bias of a slope.
    """
    terms = grown_terms(space, given, (x, y))
    fit = fit_with(space, given, SURVEY, terms)
    left, right = (noise_of(space, name, fit, SURVEY) for name in (x, y))
    if not fit.rank or min(left.raw.var(), right.raw.var()) <= DETERMINED:
        return 0.0
    lean = float(np.cov(left.fitted, right.fitted)[0, 1])
    shown = UNSEEN * neighbour_correlation(
        space, given, terms, left.clipped, right.clipped, lean=lean, fitted=(left.fitted, right.fitted)
    )
    return float(np.clip(max(shown, remainder(space, x, y, given, terms), key=abs), -1, 1))


def slack(space: Workspace, terms: Terms) -> float:
    """The typical size of the partial correlation left by terms that just missed the level: about as many as passed.

    It widens a standard error. One or two terms are taken to be the whole of a shape.
    """
    count = sum(_PURSUED_TERMS if term.pursued else 1 for term in terms if isinstance(term, Block))
    return _MISSED_CHI_SQUARE * min(max(count - 2, 0), _MOST_MISSED) / space.shard_size(SURVEY)


def remainder(space: Workspace, x: Hashable, y: Hashable, given: Given, terms: Terms) -> float:
    """The partial correlation that the finest splines may have left, if they were still removing far more than noise.

    Such a fit takes the local means away, so that neighbouring rows no longer show what it misses.
    """
    coarse = frozenset(term for term in terms if not (isinstance(term, Block) and term.fine))
    if coarse == terms:
        return 0.0
    before, after = (
        np.cov(
            [noise_of(space, name, fit_with(space, given, 0, own), 0).raw for name in (x, y)], aweights=space.weights(0)
        )
        for own in (coarse, terms)
    )
    removed = (before[0, 1] - after[0, 1]) / (np.sqrt(after[0, 0] * after[1, 1]) + 1e-300)
    return float(np.sign(removed) * _REMAINDER * max(abs(removed) - 1, 0))
