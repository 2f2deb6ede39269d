"""An estimate as a weighted sum of outcomes, with each row's influence on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from disproof.effects.estimators.sample import Sample
from disproof.effects.records import DoseResponse, Overlap
from disproof.notes import Note
from disproof.table import Table
from disproof.variance import standard_error

# In standard errors. Nearly equal sets give estimates that differ by the fits' imperfection, not by chance.
_NEGLIGIBLE_GAP = 0.1
_UNSURE_SHIFT = 0.5  # a rough surface is only roughly like its kernel
_ROUNDING = 1e-9  # the least error, so that the rounding of an exact fit decides nothing


class FirstStage(NamedTuple):
    """The denominator of a ratio, scaled to 1: its `influence`, `variance`, and `covariance` with the estimate."""

    influence: np.ndarray
    variance: float
    covariance: float
    strength: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """`value` and `error` are in the question's coded units. The sampling error is about the sum of `influence`.

    The estimate weighs the outcomes by `row_weights`, and its regression, with `terms` besides the covariates,
    leaves `noise`. `spread` is the standard deviation of the rows' own effects, where those clearly differ.
    `doubts` are the reasons to decide nothing on it.
    """

    value: float
    error: float
    dof: float
    estimand: str
    sample: Sample
    influence: np.ndarray
    row_weights: np.ndarray
    noise: np.ndarray
    terms: int
    spread: float = 0.0
    assumes: tuple[Note, ...] = ()
    doubts: tuple[Note, ...] = ()
    first_stage: FirstStage | None = None
    log_risk_ratio: tuple[float, float] | None = None  # and its error
    overlap: Overlap | None = None
    curve: DoseResponse | None = None
    fitted_part: np.ndarray | None = None  # of each outcome, by the treatment
    propensity: np.ndarray | None = None

    @property
    def effect(self) -> float:
        """The estimate in the caller's units."""
        return self.value * self.sample.question.scale

    @property
    def residual_dof(self) -> int:
        return self.sample.residual_dof - self.terms

    def critical(self, alpha: float) -> float:
        return -float(special.stdtrit(self.dof, alpha / 2))

    def interval(self, alpha: float) -> tuple[float, float]:
        """In the caller's units. For a ratio it holds the values that Anderson and Rubin's test accepts."""
        square, shift = self.critical(alpha) ** 2, 0.0
        reach = square * self.error**2
        if (stage := self.first_stage) is not None:
            # The shifts d with d² ≤ t² (error² - 2 d covariance + d² variance).
            if (lead := 1 - square * stage.variance) <= 0:
                return -inf, inf
            shift = -square * stage.covariance / lead
            reach = shift**2 + reach / lead
        scale = self.sample.question.scale
        return (self.value + shift - sqrt(reach)) * scale, (self.value + shift + sqrt(reach)) * scale

    def influence_at(self, value: float) -> np.ndarray:
        """The influence if the effect were `value`. It differs for a ratio, whose error depends on the truth."""
        return self.influence - (0 if self.first_stage is None else (value - self.value) * self.first_stage.influence)


def estimate(
    sample: Sample, value: float, estimand: str, influence: np.ndarray, row_weights: np.ndarray, noise: np.ndarray,
    terms: int,
) -> Estimate:  # fmt: skip
    before, row_weights = row_weights, sample.without_surface(row_weights, noise)
    shifts = (row_weights - before) * noise
    value, influence = value + shifts.sum(), influence + shifts
    influence = influence - sample.weights * (influence.sum() / sample.weights.sum())
    error, dof = sample.error(influence, row_weights, terms)
    error = float(np.hypot(error, _UNSURE_SHIFT * shifts.sum()))
    if sample.slack:
        # A correlation between the weights and the noise moves the sum. Weights blind to a surface have paid for it.
        size = np.linalg.norm(before)
        error = max(error, size * np.hypot(error / np.linalg.norm(row_weights), sample.slack * np.linalg.norm(noise)))
    return Estimate(float(value), max(error, _ROUNDING), dof, estimand, sample, influence, row_weights, noise, terms)


def gap_p_value(first: Estimate | None, second: Estimate, allowance: float = 0.0) -> float:
    """Hausman's test that two estimates differ by at most `allowance`. None stands for an effect of exactly 0."""
    value = 0.0 if first is None else first.value
    sample, influence, row_weights = second.sample, second.influence_at(value), second.row_weights
    if first is None:
        error, dof = sample.error(influence, row_weights, second.terms)
    elif _share_rows(first, second):
        larger = min(first, second, key=lambda one: one.residual_dof)
        difference = influence - first.influence_at(second.value)
        error, dof = larger.sample.error(difference, np.hypot(row_weights, first.row_weights), larger.terms)
    else:
        question = sample.question
        table = question.rows if question.trial is None else question.trial.table
        ours = _on_rows(table, sample, [influence, row_weights])
        theirs = _on_rows(table, first.sample, [first.influence_at(second.value), first.row_weights])
        share = min(one.residual_dof / one.sample.rows.n_rows for one in (first, second))
        fitted = int(table.n_rows * (1 - share))
        error, dof = standard_error(table, ours[0] - theirs[0], np.hypot(ours[1], theirs[1]), fitted=fitted, between=0)
    floor = _NEGLIGIBLE_GAP * min(second.error, (first or second).error) + 1e-8 * abs(value) + 1e-300
    gap = max(abs(second.value - value) - allowance, 0.0)
    return float(2 * special.stdtr(dof, -gap / np.hypot(error, floor)))


def weighting_allowance(estimates: list[Estimate], others: Sequence[Estimate] = ()) -> float:
    """How far these may differ merely by weighing differently the unequal effects that they or `others` show."""
    same_rows = estimates[0].sample.question.two_valued and len({one.estimand for one in estimates}) == 1
    if same_rows and all(one.first_stage is None for one in estimates):
        return 0.0
    # Weights that vary by as much as their mean move an average by one standard deviation at most.
    allowance = max(one.spread for one in (*estimates, *others))
    fitted, ratio = estimates[0], estimates[-1]
    if (
        fitted.spread
        and fitted.fitted_part is not None
        and ratio.first_stage is not None
        and _share_rows(fitted, ratio)
    ):
        allowance = max(allowance, abs(ratio.row_weights @ fitted.fitted_part - fitted.value))
    return float(allowance)


def _share_rows(first: Estimate, second: Estimate) -> bool:
    return np.array_equal(first.sample.rows.positions, second.sample.rows.positions)


def _on_rows(table: Table, sample: Sample, blocks: list[np.ndarray]) -> np.ndarray:
    order = np.argsort(table.positions)
    spread = np.zeros((len(blocks), table.n_rows))
    spread[:, order[np.searchsorted(table.positions, sample.rows.positions, sorter=order)]] = blocks
    return spread
