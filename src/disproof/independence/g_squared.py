"""The likelihood-ratio test for tables of counts, calibrated by shuffling where the counts are sparse."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from disproof.independence.base import Haste, IndependenceTest
from disproof.independence.conditioning import Given
from disproof.independence.crosstabs import Crosstab, as_correlation, strata
from disproof.independence.operands import Residuals, one_by_one, plain_residuals
from disproof.independence.outcomes import Obstacle, Statement, blank_records
from disproof.independence.projection import Projection
from disproof.independence.scores import score_claims
from disproof.independence.workspace import Workspace

_MOST_NUMBERS = 50
_SHUFFLES = 256
_MOST_ENTRIES = 2_000_000
_LEVEL_BITS = 10


@dataclass(frozen=True)
class GSquared(IndependenceTest):
    """G², summed over the combinations of the conditioning levels. For labels and small counts."""

    name = "g_squared"
    batch_size = 64

    def answer(self, space: Workspace, claims: Sequence[Statement], haste: Haste) -> np.ndarray:
        for name in dict.fromkeys(name for x, y, given in claims for name in (x, y, *given)):
            features = space.features(name)
            if not features.column.categorical and features.n_levels > min(_MOST_NUMBERS, space.n_rows / 2):
                raise ValueError(
                    f"test='g_squared' needs labels or a few distinct numbers, but column {name!r} has "
                    f"{features.n_levels:,} different values. Use the default test."
                )
        records = np.concatenate([_textbook(space, claim) for claim in claims])
        if space.table.dependent:
            answered = np.flatnonzero(records["obstacle"] == Obstacle.NONE)
            asked = [claims[index] for index in answered.tolist()]
            for scores in score_claims(space, asked, one_by_one("g_squared", _residuals)):
                own = records[answered[scores.claims]]
                chi_square = special.chdtri(own["dof"], own["p_value"].clip(1e-300))
                records[answered[scores.claims]] = scores.records(chi_square, own["dof"], space.n_rows)
        return records


def _textbook(space: Workspace, claim: Statement) -> np.ndarray:
    """One claim's record, as if the rows were independent."""
    table, record = Crosstab(space, *claim), blank_records(1, space.n_rows)
    if not table.dofs.any():
        record["obstacle"] = Obstacle.FEW_ROWS if table.sizes.mean() < 2 else Obstacle.DETERMINED
        return record
    statistic, dof = float(table.statistics.sum()), float(table.dofs.sum())
    p_value, mean = special.chdtrc(dof, statistic), dof

    # Cochran's rule: the chi-square law holds unless expected counts under 5 are common, or any is under 1.
    left_rarest, right_rarest = (np.minimum.reduceat(side.counts, side.starts) for side in (table.left, table.right))
    least_expected = left_rarest * right_rarest / table.sizes
    sparse = (least_expected < 5) & (table.dofs > 0)
    if sparse.any() and (least_expected[sparse].min() < 1 or table.dofs[sparse].sum() > 0.2 * dof):
        rows, rng = sparse[table.strata], np.random.default_rng(space.seed)
        left, right = (space.features(name).codes[rows].astype(np.int64) for name in claim[:2])
        keys = (table.strata[rows] << 2 * _LEVEL_BITS) | (left << _LEVEL_BITS)
        change = 2 * (_shuffled(keys, right, rng) - _count_log_count((keys | right)[None]))
        dense_dof = table.dofs[~sparse].sum()
        null = table.statistics[sparse].sum() + change + (rng.chisquare(dense_dof, _SHUFFLES) if dense_dof else 0)
        p_value, mean = _tail(null, statistic, dof), float(null.mean())

    record["statistic"], record["dof"], record["p_value"] = statistic, dof, p_value
    record["correlation"] = as_correlation(statistic, space.n_rows)
    record["directions"], record["error"] = max(mean, 1), 1 / np.sqrt(space.n_rows)
    return record


def _count_log_count(keys: np.ndarray) -> np.ndarray:
    """For each row of `keys`, the sum of n·log(n) over the counts of its distinct values."""
    keys = np.sort(keys, axis=1)
    fresh = np.ones(keys.shape, bool)
    fresh[:, 1:] = keys[:, 1:] != keys[:, :-1]
    starts = np.flatnonzero(fresh)
    counts = np.diff(starts, append=keys.size)
    return np.bincount(starts // keys.shape[1], special.xlogy(counts, counts))


def _shuffled(keys: np.ndarray, right: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`_count_log_count` of the joint table, with `right` shuffled within strata, many times."""
    order = np.lexsort([right, keys])
    keys, right = keys[order], right[order]
    tagged = (keys >> 2 * _LEVEL_BITS << 40) | right
    step = max(1, _MOST_ENTRIES // len(keys))
    sums = []
    for start in range(0, _SHUFFLES, step):
        # Sorting on (stratum, random bits, level) shuffles the levels within each stratum.
        noise = rng.integers(2**30, size=(min(step, _SHUFFLES - start), len(keys))) << _LEVEL_BITS
        sums.append(_count_log_count(keys | (np.sort(tagged | noise, axis=1) & (2**_LEVEL_BITS - 1))))
    return np.concatenate(sums)


def _tail(null: np.ndarray, statistic: float, dof: float) -> float:
    """The share of `null` that reaches `statistic`; beyond its resolution, a chi-square tail with its moments."""
    reached = int((null >= statistic - 1e-9).sum())
    counted = (reached + 1) / (len(null) + 1)
    if reached >= 5 or null.std() < 1e-9:
        return counted
    shape = min(2 * null.mean() ** 2 / null.var(), dof)
    fitted = special.chdtrc(shape, shape + (statistic - null.mean()) / null.std() * np.sqrt(2 * shape))
    return float(np.clip(fitted, reached / len(null), counted))


def _residuals(space: Workspace, name: Hashable, given: Given, shard: int) -> Residuals:
    def fit_means() -> Projection:
        return Projection(np.empty((0, space.shard_size(shard))), strata(space, given, space.shards[shard]))

    fit = space.recall(("stratum means", given, shard), fit_means)
    return plain_residuals(fit.residuals(space.column_block(name, shard, "contrasts")), fit, discrete=True)
