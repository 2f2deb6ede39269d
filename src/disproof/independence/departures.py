"""Score tests of how each group departs from a pooled fit: in its mean, a slope or its spread."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from disproof.independence.combining import cauchy
from disproof.independence.grids import mid_ranks
from disproof.independence.group_design import MEAN, GroupDesign, readings
from disproof.independence.misfit import misfit_share
from disproof.independence.outcomes import Obstacle
from disproof.independence.projection import DETERMINED
from disproof.independence.residuals import clipped_noise
from disproof.independence.weighted_sums import SerialNoise

NO_OVERLAP = "its inputs alone tell the groups apart, so no rows can be compared"
_CONSTANT = "it is constant in these rows"
_DETERMINED = "its inputs determine it, leaving nothing to test"
_SUSPICIOUS = 0.02
_UNSEEN_MISFIT = 2.0
_WEIGHTS = {"mean": 0.4, "slope": 0.35, "spread": 0.25}
Aspect = Literal["mean", "slope", "spread"]


class Departure(NamedTuple):
    """How one group differs from the other rows, in the `aspect` (and `link`) that shows it most clearly.

    `effect_size` is on the scale of a partial correlation. `doubt` says why a large `p_value` means little.
    `drifting` marks memory that was found in the noise, but not in the columns. `severity` is the effect
    size against the node's whole spread, not its noise alone.
    """

    p_value: float
    statistic: float
    aspect: Aspect
    link: Hashable | None
    effect_size: float
    extrapolated: bool
    n_rows: int
    doubt: str
    drifting: bool
    severity: float


def _responses(design: GroupDesign, node: Hashable) -> tuple[np.ndarray, np.ndarray] | str:
    """A node's pooled residuals, with long tails pulled in, and its fitted values; or why it has none."""
    space = design.space
    if space.table.columns[node].constant:
        return _CONSTANT
    values = readings(space, node)[0]
    left = design.residuals(values)
    if np.mean(left**2) <= DETERMINED:
        return _DETERMINED
    fitted = values - left
    if not (design.straight or space.features(node).discrete):
        for shard, rows in enumerate(space.shards):
            left[0, rows] = design.fit(shard).residuals(clipped_noise(design.fit(shard), left[0, rows])[None])[0]
    return left / np.sqrt(np.mean(left**2) + 1e-300), fitted


def _unexplained(design: GroupDesign, node: Hashable, fitted: np.ndarray) -> float:
    """The standard deviation that the pooled fit leaves, as a share of the node's."""
    values = readings(design.space, node)[0]
    return float(np.sqrt((values - fitted).var(axis=1).sum() / max(values.var(axis=1).sum(), 1e-300)))


def departures(
    design: GroupDesign, nodes: list[Hashable], tolerance: float
) -> dict[Hashable, dict[int, Departure] | str]:
    """Score every term against every response of every node at once, then judge each node and group."""
    if not design.testable.any():
        return dict.fromkeys(nodes, NO_OVERLAP)
    prepared = {node: _responses(design, node) for node in nodes}
    found: dict[Hashable, dict[int, Departure] | str] = {
        node: reason for node, reason in prepared.items() if isinstance(reason, str)
    }
    usable = {node: pair for node, pair in prepared.items() if not isinstance(pair, str)}
    if not usable:
        return found
    means, fitted = (np.vstack(part) for part in zip(*usable.values()))
    source = np.repeat(np.arange(len(usable)), [len(left) for left, _ in usable.values()])
    unexplained = np.array([_unexplained(design, node, pair[1]) for node, pair in usable.items()])
    spreading = np.array([design.space.features(node).ordered for node in usable])[source]
    # Squares, unlike absolute values, are not biased by the error in a skewed group's own mean.
    spreads = design.residuals(design.beyond_groups(means[spreading]) ** 2 / (1 - design.leverage))
    responses = np.vstack([means, spreads])
    is_spread = np.arange(len(responses)) >= len(means)
    source, fitted = np.append(source, source[spreading]), np.vstack([fitted, fitted[spreading]])

    noise = design.noise(design.beyond_groups(responses))
    variance, dof = noise.guarded(design.terms)
    norms = np.sqrt(np.einsum("ij,ij->i", responses, responses)[:, None] * design.energy + 1e-300)
    sizes, errors = np.abs(responses @ design.terms.T) / norms, np.sqrt(variance) / norms
    # Rounding error is all the spread that an exact mechanism has.
    varied = responses.std(axis=1)[:, None] > 1e-8
    scored = design.testable & varied & (~is_spread[:, None] | (design.link == MEAN))
    aspects = np.where(is_spread[:, None], "spread", np.where(design.link == MEAN, "mean", "slope"))

    def judge(group: int, cells: tuple[np.ndarray, ...]) -> Departure:
        size, error, kinds = sizes[cells], errors[cells], aspects[cells]
        weights = np.array([_WEIGHTS[kind] / np.count_nonzero(kinds == kind) for kind in kinds])

        def p_values() -> np.ndarray:
            return np.minimum(2 * special.stdtr(dof[cells], (tolerance - size) / error), 1)

        doubt, hopeful = "", cauchy(p_values(), weights / weights.sum())
        # A pinned input puts the group in a neighbourhood of its own, where any change would pass for misfit.
        curved = design.inputs and not (design.straight or design.pinned)
        for at in np.argsort(-size / error) if curved and hopeful < _SUSPICIOUS else ():
            if p_values()[at] > _SUSPICIOUS:
                break
            response, term = cells[0][at], cells[1][at]
            curves = fitted[response], design.raw_terms[term] - design.terms[term]
            indexes = [mid_ranks(curve) for curve in curves if len(design.given) > 1]
            share = misfit_share(design.space, design.given, responses[response], design.terms[term], indexes)
            if not share:
                break
            size[at] *= max(1 - (1 + _UNSEEN_MISFIT) * share, 0)
        p_value = float(cauchy(p_values(), weights / weights.sum()))
        if hopeful < _SUSPICIOUS / 10 and p_value > _SUSPICIOUS / 10:
            doubt = Obstacle.MISFIT.reason
        at = int(np.argmax((size - tolerance) / error))
        link = design.link[cells[1][at]]
        return Departure(
            p_value, float(size[at] / error[at]), kinds[at].item(), None if link == MEAN else design.inputs[link],
            float(size[at]), design.extrapolates(group), len(design.members[group]), doubt,
            isinstance(noise, SerialNoise) and not design.space.table.serial,
            float(size[at] * unexplained[source[cells[0][at]]]),
        )  # fmt: skip

    for index, node in enumerate(usable):
        own = scored & (source == index)[:, None]
        cells = {group: np.nonzero(own & (design.owner == group)) for group in design.members}
        found[node] = {group: judge(group, where) for group, where in cells.items() if len(where[0])} or NO_OVERLAP
    return found
