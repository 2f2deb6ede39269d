"""What the test of one constraint returns, and the steps that all kinds share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from disproof.regression import DETERMINED, Given, Workspace, partial_out
from disproof.variance import Evidence

LEAST_SPARE_ROWS = 20


class Untested(Exception):
    """The data cannot test a constraint. The one argument is the code of the reason."""


class Doubt(NamedTuple):
    """Evidence against an assumption. Its failure could explain a statistic of up to `reach` squared.

    Evidence that is `ambiguous` has harmless causes too, so it only counts for a constraint that would fail.
    """

    code: str
    p_value: float
    reach: float
    ambiguous: bool = False


class Answer(NamedTuple):
    """`p_value` may combine `evidence` with other tests. `estimates` has the effect that each instrument gives."""

    evidence: Evidence
    p_value: float
    doubts: tuple[Doubt, ...] = ()
    estimates: tuple[float, ...] = ()


def residuals(space: Workspace, names: Sequence[Hashable], given: Given) -> np.ndarray:
    """What `given` leaves of the standardised columns, or of the contrasts of labels."""
    block = np.vstack([space.features(name).whole(slice(None)) for name in names])
    left, residual_dof = partial_out(space, block, given, targets=tuple(names))
    if residual_dof < LEAST_SPARE_ROWS + 2 * len(block):
        raise Untested("few_rows")
    if (np.mean(left**2, axis=1) <= DETERMINED).any():
        raise Untested("determined")
    return left
