"""Many p-values into one decision, and adjusted values that locate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

# Nearer to 1, one p-value's huge negative score would mask a real violation.
_CAUCHY_CAP = 0.99


@dataclass(frozen=True)
class FisherC:
    """Fisher's C, its degrees of freedom and its tail probability."""

    statistic: float
    dof: int
    p_value: float


def fisher_c(p_values: np.ndarray) -> FisherC:
    """The textbook combination, which assumes independent claims. A zero p-value gives a combined zero."""
    statistic = float(np.sum(-2 * np.log(np.maximum(p_values, np.nextafter(0, 1)))))
    dof = 2 * len(p_values)
    if not p_values.all():
        return FisherC(statistic, dof, 0.0)
    return FisherC(statistic, dof, float(special.chdtrc(dof, statistic)) if dof else 1.0)


def cauchy(p_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The Cauchy combination along the last axis, with weights that sum to 1. It tolerates any dependence."""
    score = (weights / np.tan(np.pi * p_values.clip(1e-305, _CAUCHY_CAP))).sum(axis=-1)
    return np.arctan2(1, score) / np.pi


def simes(p_values: np.ndarray) -> float:
    """One p-value for "all these claims hold" that does not dilute one violation among hundreds.

    This is Simes' rule: valid for independent or positively dependent claims, and never above the
    smallest Holm-adjusted value, so a located violation always rejects the whole.
    """
    if not len(p_values):
        return 1.0
    return float((np.sort(p_values) * len(p_values) / np.arange(1, len(p_values) + 1)).min())


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm-adjusted p-values, in the order given. Valid under any dependence."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1.0)
