"""What lever and outcome share within one step of a loop, and the evidence on which of them moves the other."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import special

from disproof.effects.estimators import WEAK
from disproof.independence import Past, fit_past
from disproof.regression import Given, Workspace

_EVIDENCE = 3.0  # standard errors
_INSTRUMENT_LAGS = 4
_LEAST_MEMORY = 0.3


class SameStep(NamedTuple):
    """The `slope` of the outcome's innovations on the lever's, between standardised columns, if it is clear; else 0.

    `plant` is an interval for the plant's own part in it, if an instrument shows that. `opposed` says that the
    lever later moves against a surprise in the outcome, on the reading that the whole slope is the plant's,
    and that one of the two moves slowly enough for the log to follow it.
    """

    slope: float
    plant: tuple[float, float] | None = None
    opposed: bool = False


def same_step_link(
    space: Workspace, lever: Hashable, outcome: Hashable, inputs: Given, instruments: Given, alpha: float
) -> SameStep | None:
    """None if the rows are too few to say."""
    full = fit_past(space, outcome, (lever, *inputs), curved=False)
    if full is None:
        return None
    terms = [term for term in full.terms if term.name != lever or term.lag]
    past = Past(space, outcome, full.shape, terms, full.slots, full.cycles)

    def innovations(name: Hashable, lags: int = 1) -> np.ndarray:
        values = past.timeline.filled(space.table.columns[name].values)[0]
        values = (values - values[past.slots].mean()) / (values[past.slots].std() + 1e-300)
        return past.fit.residuals(np.array([past.at(values, lag) for lag in range(lags)]))

    (u,), (y,), dof = innovations(lever), innovations(outcome), max(past.fit.residual_dof, 1)
    slope = float(u @ y / (u @ u + 1e-300))
    surprises = y - slope * u
    if abs(u @ y) <= _EVIDENCE * np.linalg.norm(u * surprises) * np.sqrt(len(u) / dof):
        return SameStep(0.0)

    plant = None
    if instruments:
        block = np.vstack([innovations(name, _INSTRUMENT_LAGS) for name in instruments]).T
        pushed = block @ np.linalg.lstsq(block, u, rcond=1e-6)[0]
        if pushed @ pushed / block.shape[1] > WEAK * np.sum((u - pushed) ** 2) / dof:
            own = pushed @ y / (pushed @ u)
            reach = -special.ndtri(alpha / 20) * np.linalg.norm(pushed) * np.std(y - own * u) / (pushed @ u)
            plant = float(own - reach), float(own + reach)

    alone, opposed = fit_past(space, lever, (*inputs, *instruments), curved=False), False
    if alone is not None:
        products = [alone.innovations * alone.at(past.on_grid(surprises), lag) for lag in range(1, past.timeline.reach)]
        sizes = np.array([one.sum() / (np.linalg.norm(one) + 1e-300) for one in products])
        clear = sizes[np.abs(sizes) > _EVIDENCE + 1]
        opposed = bool(len(clear) and clear[0] * slope < 0) and (_is_slow(alone) or _is_slow(past))
    return SameStep(slope, plant, opposed)


def _is_slow(past: Past) -> bool:
    """Whether a series has memory of its own, beyond what its inputs give it."""
    terms = [term for term in past.terms if term.name != past.name]
    own = Past(past.space, past.name, past.shape, terms, past.slots).innovations
    return bool(own[1:] @ own[:-1] > _LEAST_MEMORY * (own @ own))
