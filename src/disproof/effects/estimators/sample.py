"""The rows behind one estimate, with the covariates partialled out of them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from cachetools import LRUCache
from scipy import special

from disproof.effects.estimators.drift import neighbourhoods
from disproof.effects.estimators.logistic import log_odds_of
from disproof.effects.estimators.terms import affordable_terms, terms_for, varying_clusters
from disproof.effects.question import Question
from disproof.notes import Note
from disproof.regression import (
    SURVEY,
    UNSEEN,
    Given,
    Projection,
    Terms,
    Workspace,
    fit_with,
    linear_fit,
    misfit,
    neighbour_correlation,
    partial_out,
    slack,
    without_surface,
)
from disproof.table import MIN_ROWS, Column, Table
from disproof.variance import is_series, standard_error

_SHARD_ROWS = 20_000, 200_000
_RARE_ROWS = 500  # shards grow, within those limits, until each has this many of a two-valued treatment's rarer value
_KEPT_RESIDUALS = 40
_CLUSTER_EVIDENCE = 3.0  # standard errors of a correlation between clusters
_LEAST_WITHIN = 0.2
_STEEP_CHANCE = 0.8  # the coefficient of variation of e(1 - e) that makes a logistic curve steep
_AT_RANDOM = "the gaps in {columns:list 4} depend on {drivers:list 4}, and not on the missing values themselves"
_NEVER_SEEN = "some kinds of row never have a value in {columns:list 4}"


class NoEstimateError(ValueError):
    """These rows cannot give the estimate. Its `reason` is a clause that says why."""

    def __init__(self, code: str, template: str, /, **fields: Hashable) -> None:
        self.reason = Note(code, template, **fields)
        super().__init__(self.reason)


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows without gaps, and the covariates `given`, whose fit grows on the columns `targets`.

    `space` gives each cluster a mean of its own where `rows` are compared within those, and if `local` each short
    stretch of a series.
    """

    question: Question
    rows: Table
    space: Workspace
    given: Given
    targets: Given
    names: Given  # every column that a row needs
    local: bool = False

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(self.rows.n_rows) if self.rows.weights is None else self.rows.weights

    @cached_property
    def gap_notes(self) -> tuple[tuple[Note, ...], tuple[Note, ...]]:
        """What the correction for gaps assumes, and why it fails if it does."""
        gaps, names = self.question.table.gaps, self.names
        holed = tuple(name for name in names if gaps.drivers(name))
        if not holed:
            return (), ()
        drivers = tuple(dict.fromkeys(driver for name in holed for driver in gaps.drivers(name)))
        # A row with none of the columns, such as that of a tree that has died, is no part of the question.
        seen = np.array([~np.isnan(self.question.table.columns[name].values) for name in names])
        sound = gaps.correction(names).sound or np.array_equal(seen.any(axis=0), seen.all(axis=0))
        doubts = () if sound else (Note("gaps", _NEVER_SEEN, columns=holed),)
        return (Note("missing_at_random", _AT_RANDOM, columns=holed, drivers=drivers),), doubts

    def values(self, name: Hashable) -> np.ndarray:
        return self.space.table.columns[name].values

    def mean(self, block: np.ndarray) -> np.ndarray:
        return np.asarray(block @ self.weights / self.weights.sum())

    def centred(self, block: np.ndarray) -> np.ndarray:
        return block - self.mean(block)[..., None]

    def residuals(self, block: np.ndarray) -> np.ndarray:
        """What the covariates leave of each row of `block`. A long table's fits are too large to keep, so these are."""
        keys = [hash(row.tobytes()) for row in block]
        known = {key: self._residuals[key] for key in keys if key in self._residuals}
        if new := [at for at, key in enumerate(keys) if key not in known]:
            left, vars(self)["residual_dof"] = partial_out(self.space, block[new], self.given, fit=self._fit)
            known.update(zip((keys[at] for at in new), left))
            self._residuals.update(known)
        return np.array([known[key] for key in keys])

    @cached_property
    def _residuals(self) -> LRUCache:
        return LRUCache(_KEPT_RESIDUALS)

    def fits(self) -> Iterator[tuple[np.ndarray | slice, Projection]]:
        """Each shard's rows and fit."""
        return ((rows, self._fit(shard)) for shard, rows in enumerate(self.space.shards))

    def _fit(self, shard: int) -> Projection:
        if self.question.linear:
            return linear_fit(self.space, self.given, shard)
        return fit_with(self.space, self.given, shard, self._terms)

    @cached_property
    def _terms(self) -> Terms:
        terms = terms_for(self.space, self.given, self.targets)
        return affordable_terms(self.space, self.rows, terms) if self.between_clusters else terms

    @cached_property
    def residual_dof(self) -> int:
        return sum(fit.residual_dof for _, fit in self.fits())

    def growing_on(self, cause: Hashable | None, net_outcome: np.ndarray) -> Sample:
        """The sample whose fit follows the cause, and the outcome net of its effect: what they share is the bias."""
        name = "net outcome", hash(net_outcome.tobytes())
        space = self.space.with_columns(Column(name, net_outcome))
        return replace(self, space=space, targets=(name,) if cause is None else (cause, name))

    def lines(self, rows: np.ndarray | slice) -> np.ndarray:
        """A constant, and each covariate's values or contrasts."""
        blocks = [self.space.features(name).whole(rows) for name in self.given]
        return np.vstack([np.ones(len(self.weights[rows])), *blocks])

    def focused(self, cause: Hashable, effect: Hashable) -> Sample:
        """The sample for one regression, with the drift of a series removed if need be."""
        if self.question.linear or self.space.features(cause).column.categorical:
            return self
        # Least squares would chase a steep logistic curve with hundreds of functions. The propensity follows it.
        two_valued = cause == self.question.treatment and self.question.two_valued
        followed = not (two_valued and self.given and self._steep_chance())
        block = np.array([self.values(cause), self.values(effect)])
        rough = replace(self, targets=(cause,) * followed)
        if self.rows.serial and not self.local:
            blocks = neighbourhoods(self.rows, block, rough.residuals(block))
            if blocks is not None:
                space = _workspace(self.question, self.space.table.redesigned(clusters=blocks))
                return replace(self, space=space, local=True).focused(cause, effect)
        rows, fit = next(rough.fits())
        x, y = fit.residuals(block[:, rows]) * np.sqrt(self.weights[rows])
        slope = x @ y / (x @ x + 1e-10)
        return self.growing_on(cause if followed else None, block[1] - slope * block[0])

    def _steep_chance(self) -> bool:
        """Whether some rows are far surer of their value of the treatment than others, even by straight lines."""
        rows = self.space.shards[0]
        lines = self.lines(rows)
        log_odds = log_odds_of(self.values(self.question.treatment)[rows], self.weights[rows], lines, len(lines))
        variance = special.expit(log_odds) * special.expit(-log_odds)
        return bool(variance.std() > _STEEP_CHANCE * variance.mean())

    def reweighted(self, factors: np.ndarray) -> Sample:
        """The sample with each weight multiplied, and without the rows whose factor is 0."""
        kept, weights = factors > 0, self.weights * factors
        if kept.sum() < MIN_ROWS:
            raise NoEstimateError("few_rows", "there are too few rows to compare")
        rows, fitted = (
            replace(table.take(kept), weights=weights[kept] / weights[kept].mean())
            for table in (self.rows, self.space.table)
        )
        return replace(self, rows=rows, space=_workspace(self.question, fitted))

    def misfit(self, cause: Hashable, outcome: np.ndarray, noise: np.ndarray, chance: np.ndarray | None) -> float:
        """How much of the correlation of the cause and the outcome may be structure that the fit misses in both.

        Both the whole `outcome` and the `noise` are searched: a biased slope takes the misfit out of the second, and
        a real one can cancel it in the first. A two-valued cause is judged by what its fitted `chance` leaves.
        """
        if self.question.linear or not self._fit(0).rank or noise.std() < 1e-5:
            return 0.0
        # Rows of one cluster must not count as each other's neighbours.
        space = _workspace(self.question, self.rows) if self.between_clusters else self.space
        rows = space.rows(SURVEY)
        left, whole = self.residuals(np.vstack([self.space.features(cause).linear(slice(None))[:1], outcome]))
        whole_clusters = self.between_clusters and not len(varying_clusters(self.rows, cause))
        left = left if chance is None else self.values(cause) - chance

        def shared(right: np.ndarray) -> float:
            shown = abs(neighbour_correlation(space, self.given, self._terms, left[rows], right[rows]))
            return UNSEEN * shown * (not whole_clusters or shown * self.n_units**0.5 > _CLUSTER_EVIDENCE)

        if chance is not None or self.between_clusters:
            return shared(whole) or shared(noise)
        return shared(whole) or abs(misfit(self.space, self.targets[0], self.targets[-1], self.given))

    def without_surface(self, row_weights: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Weights on the outcomes that are blind to any rough surface in the covariates that the fit has left."""
        if self.question.linear or not self._terms:
            return row_weights
        if self.between_clusters:  # where whole clusters are compared, no single row has a say of its own
            within = Projection(np.empty((0, len(noise))), self.rows.clusters).residuals(row_weights[None])
            if within.var() < _LEAST_WITHIN * row_weights.var():
                return row_weights
        rows, changed = self.space.shards[0], row_weights.copy()
        root = np.sqrt(self.weights[rows])
        before = row_weights[rows] / root
        after = without_surface(self.space, self.given, 0, self._terms, before, noise[rows] * root)
        changed[rows] += (after - before) * root * (len(noise) / len(root))  # the first shard speaks for all
        return changed

    @property
    def slack(self) -> float:
        """The typical correlation left by terms that just missed their level."""
        return 0.0 if self.question.linear else slack(self.space, self._terms)

    @property
    def between_clusters(self) -> bool:
        """Whether clusters get no mean of their own, because that would leave nothing to compare."""
        return self.rows.clusters is not None and self.space.table.clusters is None

    @cached_property
    def _cluster_terms(self) -> int:
        """Where clusters are compared, how many terms are constant in each: they use up a cluster each."""
        if not self.between_clusters or is_series(self.rows):
            return 0
        flat = tuple(name for name in self.given if not len(varying_clusters(self.rows, name)))
        fit = replace(self, given=flat)._fit(0)
        return fit.n_rows - fit.residual_dof

    @property
    def n_units(self) -> int:
        """The rows, or the clusters where those are compared."""
        n_clusters = self.rows.design.n_clusters
        return n_clusters if n_clusters and self._cluster_terms else self.rows.n_rows

    def error(self, influence: np.ndarray, row_weights: np.ndarray, terms: int) -> tuple[float, float]:
        """The standard error of a sum that weighs the outcomes by `row_weights`, and its degrees of freedom."""
        n_clusters = self.rows.design.n_clusters
        means = n_clusters if n_clusters and not self.between_clusters else 1
        between = max(self._cluster_terms, 0)
        between += min(terms - 1, between - 1) if between else 0
        if between >= n_clusters - 1 > 0:
            raise NoEstimateError("few_clusters", "there are too few clusters to compare, for this adjustment")
        fitted = self.rows.n_rows - self.residual_dof + terms - means
        error, dof = standard_error(self.rows, influence, row_weights, fitted=fitted, between=between)
        # Slow waves see nothing of an influence that is packed into one stretch, as the treated of a stacked table are.
        return max(error, float(np.linalg.norm(influence)) * is_series(self.rows)), dof

    def p_value(self, terms: np.ndarray, noise: np.ndarray) -> float:
        """The score test that no row of `terms` predicts `noise`, with uneven noise and dependent rows allowed for."""
        scores = terms * (self.weights * noise)
        spreads, axes = np.linalg.eigh(scores @ scores.T)
        kept = spreads > max(1e-9 * spreads[-1], 1e-14 * len(noise))
        direction = axes[:, kept] @ (scores.sum(axis=1) @ axes[:, kept] / spreads[kept])
        along = direction @ scores
        statistic = float(along.sum()) * self.residual_dof / len(noise)
        if self.rows.dependent and statistic > kept.sum():
            error, dof = self.error(along - along.mean(), self.weights * (direction @ terms), 1)
            statistic /= max(error**2 / (along @ along), 1)
            return float(special.fdtrc(kept.sum(), dof, statistic / kept.sum()))
        return float(special.chdtrc(kept.sum(), statistic)) if kept.any() else 1.0


def draw(
    question: Question, given: Iterable[Hashable], ends: Sequence[Hashable], also: Iterable[Hashable] = ()
) -> Sample:
    """The rows that are complete in all these columns. The fit grows on `ends`, the first of which is the cause."""
    if not 1e-300 < abs(question.scale) < 1e300:
        words = "no float holds the ratio of {x} to {y} in their units"
        raise NoEstimateError("scale", words, x=question.treatment, y=question.outcome)
    table, given = question.table, sorted(given, key=str)
    names = list(dict.fromkeys([*ends, *given, *also, *[question.compared] * question.x.others]))
    usable = table.usable(names)
    if (table.n_rows if usable is None else usable.sum()) < MIN_ROWS:
        raise NoEstimateError("few_rows", "too few rows have a value in every column needed")
    rows = table if usable is None else table.complete(names)
    for name in ends:
        if rows.columns[name].constant:
            raise NoEstimateError("constant", "{x} is constant in the rows that have every column needed", x=name)
    # Groups that were found, not declared, may be an effect of the two ends, so they are never held fixed.
    declared = rows.clusters is not None and not rows.design.found
    within = declared and all(len(varying_clusters(rows, name)) for name in ends)
    require_variation(rows, ends[0], within)
    key = None if usable is None else frozenset(names), within
    if key not in question.spaces:
        question.spaces.clear()
        question.spaces[key] = _workspace(
            question, rows if within else rows.redesigned(clusters=None, groupings=rows.design.groupings)
        )
    varying = tuple(name for name in given if not rows.columns[name].constant)
    return Sample(
        question,
        rows,
        question.spaces[key],
        varying,
        tuple(ends),
        tuple(name for name in names if name != question.compared),
    )


def require_variation(rows: Table, name: Hashable, within: bool) -> None:
    """An estimate that rests on one row or cluster fits it exactly, and so would seem to have no error."""
    clusters, x = None if is_series(rows) else rows.clusters, rows.columns[name].values
    if clusters is not None and within:
        carriers = [varying_clusters(rows, name)]
    else:
        # If all but one of them share a value, the first or the last row has that value.
        carriers = [np.flatnonzero(x != usual) if clusters is None else clusters[x != usual] for usual in x[[0, -1]]]
    if any(not len(own) or own[0] == own[-1] for own in carriers):
        words = "all the variation in {x} comes from one {unit}, so its error cannot be measured"
        raise NoEstimateError("one_unit", words, x=name, unit="row" if clusters is None else "cluster")


def _workspace(question: Question, table: Table) -> Workspace:
    # Straight lines are fitted to all rows at once, so that the numbers are those of ordinary least squares.
    if question.linear:
        return Workspace(table, shard_rows=table.n_rows)
    share = float(table.columns[question.treatment].values.mean()) if question.two_valued else 0.5
    return Workspace(table, shard_rows=int(np.clip(_RARE_ROWS / (min(share, 1 - share) + 1e-9), *_SHARD_ROWS)))
