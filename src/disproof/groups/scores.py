"""Score tests of how each group departs from a pooled fit: in its mean, a slope, a bend or its spread."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from disproof.groups.design import GroupDesign
from disproof.groups.noise import GroupNoise
from disproof.groups.quasi_differenced import quasi_differenced_slopes
from disproof.groups.terms import Aspect, readings
from disproof.independence import cauchy, p_exceeding
from disproof.notes import Note
from disproof.obstacles import Obstacle
from disproof.regression import DETERMINED, SURVEY, clipped_noise, misfit_share

NO_OVERLAP = Note("no_overlap", "its inputs alone tell the groups apart, so no rows can be compared")
_CONSTANT = Note("constant", "it is constant in these rows")
_DETERMINED = Note("determined", "its inputs determine it, leaving nothing to test")
_SLOW = Note("slow_noise", "its noise drifts too slowly for so few rows to show a change of mean or spread")
_MISFIT = Note("misfit", Obstacle.MISFIT.reason)
_LEAST_SERIAL_DOF = 2.0
_SUSPICIOUS = 0.02
_WEIGHTS = {"mean": 0.36, "slope": 0.3, "curve": 0.1, "interaction": 0.04, "spread": 0.2}


class GroupTest(NamedTuple):
    """How one group differs from the other rows, in the `aspect` (and `link`) that shows it most clearly.

    `effect_size` is the partial correlation that this would be if the group held half of the rows. `doubt` says why
    a large `p_value` means little. `drifting` marks memory that was found in the noise, but not in the columns.
    `severity` is the effect size against the node's whole spread, not its noise alone.
    """

    p_value: float
    statistic: float
    aspect: Aspect
    link: Hashable | None
    effect_size: float
    extrapolated: bool
    n_rows: int
    doubt: Note | None
    drifting: bool
    severity: float


class _Score(NamedTuple):
    """One `response` summed under a `term`. `size` and `error` are partial correlations."""

    aspect: Aspect
    term: int
    size: float
    error: float
    dof: float
    response: np.ndarray
    ceiling: float


def _responses(design: GroupDesign, node: Hashable) -> tuple[np.ndarray, float] | Note:
    """A node's pooled residuals with long tails pulled in, and their spread as a share of the node's; or why not."""
    space = design.space
    if space.table.columns[node].constant:
        return _CONSTANT
    values = readings(space, node)[0]
    left = design.residuals(values)
    if np.mean(left**2) <= DETERMINED:
        return _DETERMINED
    unexplained = float(np.sqrt(left.var(axis=1).sum() / max(values.var(axis=1).sum(), 1e-300)))
    if not (design.straight or space.features(node).discrete):
        left = _clipped(design, left[0])[None]
    return left / np.sqrt(np.mean(left**2) + 1e-300), unexplained


def _clipped(design: GroupDesign, left: np.ndarray) -> np.ndarray:
    """Pooled residuals with their tails pulled in. A whole group that lies far out is no tail, and stays there."""
    steps = np.zeros(len(left))
    for _ in range(2):
        medians = np.zeros(len(left))
        rest = left - steps - np.median(left - steps)
        for rows in design.members.values():
            medians[rows] = np.median(rest[rows])
        typical = np.quantile(np.abs(rest - medians), 0.9)
        if not (far := np.abs(medians) > (0 if steps.any() else typical)).any():
            break
        steps += design.residuals((medians * far)[None])[0]
    noise = left - steps
    pulled = design.residuals(clipped_noise(design, noise)[None])[0]  # type: ignore[arg-type]
    # Clipping also changes the scale, which the bulk of the rows restores.
    return np.asarray(pulled + steps * np.quantile(np.abs(pulled), 0.8) / (np.quantile(np.abs(noise), 0.8) + 1e-9))


def score_tests(
    design: GroupDesign, nodes: list[Hashable], tolerance: float
) -> dict[Hashable, dict[int, GroupTest] | Note]:
    """Score every term against every response of every node at once, then judge each node and group."""
    if not design.testable.any():
        return dict.fromkeys(nodes, NO_OVERLAP)
    prepared = {node: _responses(design, node) for node in nodes}
    found: dict[Hashable, dict[int, GroupTest] | Note] = {
        n: why for n, why in prepared.items() if isinstance(why, Note)
    }
    usable = {node: pair for node, pair in prepared.items() if not isinstance(pair, Note)}
    if usable:
        scores, serial = _scores(design, {node: left for node, (left, _) in usable.items()})
        for node, (_, unexplained) in usable.items():
            found[node] = {
                group: _judge(design, group, own, tolerance, serial, unexplained) for group, own in scores[node].items()
            } or NO_OVERLAP
    return found


def _scores(
    design: GroupDesign, residuals: dict[Hashable, np.ndarray]
) -> tuple[dict[Hashable, dict[int, list[_Score]]], bool]:
    """The scores of each node in each group, and whether the noise was read as a series."""
    means = np.vstack(list(residuals.values()))
    sources = [node for node, left in residuals.items() for _ in left]
    spreading = [at for at, node in enumerate(sources) if design.space.features(node).ordered]
    # Squares, unlike absolute values, are not biased by the error in a skewed group's own mean.
    spreads = design.residuals(design.beyond_groups(means[spreading]) ** 2 / (1 - design.leverage))
    responses = np.vstack([means, spreads])
    sources += [sources[at] for at in spreading]
    noise = GroupNoise(design, design.beyond_groups(responses), spreading)
    sums, (variances, dofs) = (design.values @ (responses * design.weights).T).T, noise.of_terms()

    scores: dict[Hashable, dict[int, list[_Score]]] = {node: {} for node in residuals}
    for at, (response, node) in enumerate(zip(responses, sources)):
        # Rounding error is all the spread that an exact mechanism has.
        if response.std() <= 1e-8:
            continue
        terms = np.flatnonzero(design.testable & ((design.aspect == "mean") | (at < len(means))))
        looks: list[tuple[np.ndarray, ...]] = [(terms, sums[at, terms], variances[at, terms], dofs[at, terms])]
        # Both looks are kept: a slow hidden cause tilts a line without showing in the moves.
        if noise.serial and at < len(means) and (differenced := quasi_differenced_slopes(noise, at)):
            looks.append((differenced[0], differenced[1] @ response, *differenced[2:]))
        norms = np.sqrt(response**2 @ design.weights * design.sum_of_squares + 1e-300)
        ceiling = max(np.max(np.abs(sums[at, terms]) / norms[terms], initial=0), 0.5)
        for terms, total, variance, dof in looks:
            sizes, errors = np.abs(total) / norms[terms], np.sqrt(variance) / norms[terms]
            for term, size, error, own_dof in zip(terms.tolist(), sizes, errors, dof):
                aspect = design.terms[term].aspect if at < len(means) else "spread"
                score = _Score(aspect, term, size, error, own_dof, response, ceiling)
                scores[node].setdefault(design.terms[term].group, []).append(score)
    return scores, noise.serial


def _rescaled(correlation: float, factor: float) -> float:
    """A correlation whose ratio of signal to noise is `factor` times as large."""
    return float(factor * correlation / np.sqrt(1 + (factor**2 - 1) * min(correlation, 1) ** 2))


def _judge(
    design: GroupDesign, group: int, scores: list[_Score], tolerance: float, serial: bool, unexplained: float
) -> GroupTest:
    """Combine one group's scores, less whatever the pooled curve's misfit may have put in them."""
    size, error, dof = np.array([(score.size, score.error, score.dof) for score in scores]).T
    aspects = np.array([score.aspect for score in scores])
    weights = np.array([design.terms[score.term].share for score in scores])
    for aspect in set(aspects):
        weights[aspects == aspect] *= _WEIGHTS[aspect] / weights[aspects == aspect].sum()
    # A small group's fault is no smaller for its having few rows.
    share = design.share[scores[0].term]
    balance = 0.5 / np.sqrt(share * (1 - share))
    tolerated = _rescaled(tolerance, 1 / balance)

    def p_values() -> np.ndarray:
        return p_exceeding(size / error, tolerated / error, dof, 2)

    hopeful = cauchy(p_values(), weights / weights.sum())
    # A pinned input puts the group in a neighbourhood of its own, where any change would pass for misfit.
    curved = design.inputs and not (design.straight or design.pinned)
    suspicious = _SUSPICIOUS / max(len(design.members) / 4, 1)
    for at in np.argsort(-size / error) if curved and hopeful < suspicious else ():
        if p_values()[at] > suspicious or not (misfit := _misfit(design, scores[at])):
            break
        size[at] *= 1 - misfit
    p_value = float(cauchy(p_values(), weights / weights.sum()))
    doubt = _MISFIT if hopeful < suspicious / 10 < p_value else None
    if serial and p_value > _SUSPICIOUS and any(s.aspect == "mean" and s.dof < _LEAST_SERIAL_DOF for s in scores):
        doubt = _SLOW
    at = int(np.argmax((size - tolerated) / error))
    # Weights that favour the quick moves can give a ratio that no correlation reaches.
    effect_size = _rescaled(min(size[at], scores[at].ceiling), balance)
    return GroupTest(
        p_value, float(size[at] / error[at]), scores[at].aspect, design.terms[scores[at].term].link, effect_size,
        design.extrapolates(group), len(design.members[group]), doubt, serial and not design.space.table.serial,
        effect_size * unexplained,
    )  # fmt: skip


def _misfit(design: GroupDesign, score: _Score) -> float:
    rows, term = design.space.rows(SURVEY), design.residuals(design.values[[score.term]].toarray())[0]
    return misfit_share(design.space, design.given, score.response[rows], term[rows])
