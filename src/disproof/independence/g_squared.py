"""The likelihood-ratio test for tables of counts, calibrated by shuffling where the counts are sparse."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from disproof.independence.base import Haste, IndependenceTest
from disproof.independence.conditioning import Given, joint_cells
from disproof.independence.outcomes import Obstacle, Statement, blank_records
from disproof.independence.projection import Projection
from disproof.independence.scores import Residuals, plain_residuals, score_claims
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
            for scores in score_claims(space, [claims[index] for index in answered.tolist()], _residual_pair):
                own = records[answered[scores.claims]]
                chi_square = special.chdtri(own["dof"], own["p_value"].clip(1e-300))
                records[answered[scores.claims]] = scores.records(chi_square, own["dof"], space.n_rows)
        return records


def _strata(space: Workspace, given: Given, rows: np.ndarray | slice) -> np.ndarray:
    cells = joint_cells(space, given, rows)
    if space.table.clusters is None:
        return cells
    return np.unique(cells * space.n_rows + space.table.clusters[rows], return_inverse=True)[1]


def _textbook(space: Workspace, claim: Statement) -> np.ndarray:
    """One claim's record, as if the rows were independent."""
    strata = space.recall(("strata", claim[2]), lambda: _strata(space, claim[2], slice(None)))
    left, right = (space.features(name).codes.astype(np.int64) for name in claim[:2])
    sizes = np.bincount(strata)
    (left_levels, left_rarest, left_sum), (right_levels, right_rarest, right_sum) = (
        _margin(strata, codes, len(sizes)) for codes in (left, right)
    )
    dofs = (left_levels - 1) * (right_levels - 1)
    record = blank_records(1, space.n_rows)
    if not dofs.any():
        record["obstacle"] = Obstacle.FEW_ROWS if sizes.mean() < 2 else Obstacle.DETERMINED
        return record

    keys = (strata << 2 * _LEVEL_BITS) | (left << _LEVEL_BITS)
    joint = float(_count_log_count((keys | right)[None])[0])
    statistic = max(2 * (joint - left_sum - right_sum + special.xlogy(sizes, sizes).sum()), 0.0)
    mean, dof = float(dofs.sum()), float(dofs.sum())
    p_value = special.chdtrc(dof, statistic)

    # Cochran's rule: the chi-square law holds unless expected counts under 5 are common, or any is under 1.
    least_expected = left_rarest * right_rarest / sizes
    sparse = (least_expected < 5) & (dofs > 0)
    if sparse.any() and (least_expected[sparse].min() < 1 or dofs[sparse].sum() > 0.2 * dof):
        rows = sparse[strata]
        rng = np.random.default_rng(space.seed)
        chance = 2 * (_shuffled(keys[rows], right[rows], rng) - _count_log_count((keys | right)[None, rows])[0])
        sparse_part = (
            2 * _count_log_count((keys | right)[None, rows])[0] + 2 * special.xlogy(sizes, sizes)[sparse].sum()
        )
        sparse_part -= 2 * sum(_margin(strata[rows], codes[rows], len(sizes))[2] for codes in (left, right))
        dense_dof = dofs[~sparse].sum()
        null = chance + sparse_part + (rng.chisquare(dense_dof, _SHUFFLES) if dense_dof else 0)
        p_value, mean = _tail(null, statistic, dof), float(null.mean())

    record["statistic"], record["dof"], record["p_value"] = statistic, dof, p_value
    # Linfoot's coefficient, which is the correlation for normal data.
    record["correlation"] = np.sqrt(-np.expm1(-statistic / space.n_rows))
    record["directions"], record["error"] = max(mean, 1), 1 / np.sqrt(space.n_rows)
    return record


def _margin(strata: np.ndarray, codes: np.ndarray, n_strata: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Each stratum's number of levels and smallest count, and the sum of n·log(n) over all counts."""
    keys, counts = np.unique((strata << _LEVEL_BITS) | codes, return_counts=True)
    rarest = np.full(n_strata, len(strata))
    np.minimum.at(rarest, keys >> _LEVEL_BITS, counts)
    return np.bincount(keys >> _LEVEL_BITS, minlength=n_strata), rarest, float(special.xlogy(counts, counts).sum())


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


def _residual_pair(space: Workspace, x: Hashable, y: Hashable, given: Given, shard: int) -> tuple[Residuals, Residuals]:
    def fit_means() -> Projection:
        return Projection(np.empty((0, space.shard_size(shard))), _strata(space, given, space.shards[shard]))

    fit = space.recall(("stratum means", given, shard), fit_means)
    left, right = (
        plain_residuals(fit.residuals(space.column_block(name, shard, "contrasts")), fit, discrete=True)
        for name in (x, y)
    )
    return left, right
