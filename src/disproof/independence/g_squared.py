"""The likelihood-ratio test for tables of counts, calibrated by its moments under shuffling where they are sparse."""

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
        means, variances = table.chance()
        mean = float(means.sum())
        # However the tail is fitted, it holds at least the table that was seen.
        p_value = max(_tail(statistic, mean, float(variances.sum()), dof), np.exp(min(table.log_probability(), 0)))

    record["statistic"], record["dof"], record["p_value"] = statistic, dof, p_value
    record["correlation"] = as_correlation(statistic, space.n_rows)
    record["directions"], record["error"] = max(mean, 1), 1 / np.sqrt(space.n_rows)
    return record


def _tail(statistic: float, mean: float, variance: float, dof: float) -> float:
    """The tail of a shifted and scaled chi-square law with these moments, at least as skewed as the textbook one."""
    if variance < 1e-9:
        return 1.0
    shape = min(2 * mean**2 / variance, dof)
    return float(special.chdtrc(shape, max(shape + (statistic - mean) * np.sqrt(2 * shape / variance), 0)))


def _residuals(space: Workspace, name: Hashable, given: Given, shard: int) -> Residuals:
    def fit_means() -> Projection:
        return Projection(np.empty((0, space.shard_size(shard))), strata(space, given, space.shards[shard]))

    fit = space.recall(("stratum means", given, shard), fit_means)
    return plain_residuals(fit.residuals(space.column_block(name, shard, "contrasts")), fit, discrete=True)
