"""Is a column's mechanism the same across groups of rows: its mean, its slopes and its spread?

One curve is fitted to the pooled rows, so that inputs which differ between groups do not pass for a
change of mechanism. Each group's terms are then scored against what the curve leaves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from disproof.independence.combining import cauchy
from disproof.independence.conditioning import Given, flexible_fit, linear_fit
from disproof.independence.engine import single_threaded
from disproof.independence.flexible import flexible_residuals
from disproof.independence.group_design import MEAN, GroupDesign, readings
from disproof.independence.misfit import mid_ranks, misfit_share
from disproof.independence.outcomes import Obstacle
from disproof.independence.projection import DETERMINED
from disproof.independence.weighted_sums import clusters_hold_groups, enough_clusters
from disproof.independence.workspace import Workspace
from disproof.table import Table

LEAST_GROUP_ROWS = 5
NO_OVERLAP = "its inputs alone tell the groups apart, so no rows can be compared"
_FEW_ROWS = "there are too few complete rows to compare"
_CONSTANT = "it is constant in these rows"
_DETERMINED = "its inputs determine it, leaving nothing to test"
_MOST_ENTRIES = 16_000_000  # rows times terms; longer tables are thinned
_MOST_OUTSIDE = 0.2
_SUSPICIOUS = 0.02
_UNSEEN_MISFIT = 2.0
# A node stood still if it surely moved by less than this share of what it missed.
_STILL, _STILL_ALPHA = 0.2, 0.05
# A curve is straight if its bends explain less than this share of what the line does.
_MOST_BEND = 0.02
_WEIGHTS = {"mean": 0.4, "slope": 0.35, "spread": 0.25}

Aspect = Literal["mean", "slope", "spread"]
Request = tuple[Hashable, Given]
Interval = tuple[float, float]


class Departure(NamedTuple):
    """How one group differs from the other rows, in the `aspect` (and `link`) that shows it most clearly.

    `effect_size` is on the scale of a partial correlation. `doubt` says why a large `p_value` means little.
    """

    p_value: float
    statistic: float
    aspect: Aspect
    link: Hashable | None
    effect_size: float
    extrapolated: bool
    n_rows: int
    doubt: str


class Estimate(NamedTuple):
    """A quantity in the caller's units. `level` is set for a categorical node, whose shares are measured."""

    level: Any
    value: float
    interval: Interval


class GroupFit(NamedTuple):
    """One group's own straight line: by input, the slope and the slope of the pooled curve on the same rows."""

    slopes: list[tuple[Hashable, Estimate, float]]
    offset: float
    spread: float


class GroupComparison:
    """Compares each level of the column `label` with the other rows, or only the level in `focus`.

    Parameters
    ----------
    table : Table
    label : name of a categorical column
    focus : sequence of levels, optional
    within : names of categorical columns
        Rows are compared only with rows that share these.
    straight : bool
        Fit straight lines, not curves.
    """

    def __init__(
        self,
        table: Table,
        label: Hashable,
        *,
        focus: Sequence[Any] | None = None,
        within: Given = (),
        straight: bool = False,
    ) -> None:
        self._table, self._label, self._focus, self._within, self._straight = table, label, focus, within, straight
        self._spaces: dict[Hashable, tuple[Workspace, np.ndarray | None] | None] = {}
        self._designs: dict[Hashable, GroupDesign] = {}
        self.thinned = self.between_clusters = self.clusters_as_series = False

    def test(
        self, requests: Iterable[Request], tolerance: float | None = None
    ) -> dict[Request, dict[Any, Departure] | str]:
        """For each ``(node, inputs)``, the departure of each level that can be tested, or the reason why none can."""
        answers: dict[Request, dict[Any, Departure] | str] = dict.fromkeys(requests, _FEW_ROWS)
        with single_threaded():
            for design, inputs, nodes in self._batches(list(answers), self._straight):
                for node, found in _departures(design, nodes, tolerance or 0.0).items():
                    answers[node, inputs] = found if isinstance(found, str) else self._by_level(design, found)
        return answers

    def stalled(self, requests: Iterable[Request], tolerance: float | None = None) -> dict[Request, Departure]:
        """Among nodes whose inputs the one focus level pushed out of range, those that should have followed and did not.

        Out there a curve could do anything, but one that is straight wherever it was seen would have to
        turn right back to leave the node where it was. Such a node is judged against the straight line.
        """
        requests = list(requests)
        moved = self.offsets([(node, ()) for node, _ in requests], _STILL_ALPHA)
        missed = self.offsets(requests, _STILL_ALPHA, straight=True)
        still = [
            (node, inputs)
            for (node, inputs), misses in missed.items()
            if max(abs(end) for shift in moved[node, ()] for end in shift.interval)
            < _STILL * max(abs(miss.value) for miss in misses)
        ]
        stalled = {}
        with single_threaded():
            for design, inputs, nodes in self._batches(still, True):
                for node, found in _departures(design, _straight_elsewhere(design, nodes), tolerance or 0.0).items():
                    if not isinstance(found, str):
                        (stalled[node, inputs],) = found.values()
        return stalled

    def offsets(
        self, requests: Iterable[Request], alpha: float, *, straight: bool = False
    ) -> dict[Request, list[Estimate]]:
        """How far the one focus level lies, on average, from what the other rows predict for its inputs."""
        answers: dict[Request, list[Estimate]] = {}
        with single_threaded():
            for design, inputs, nodes in self._batches(requests, straight or self._straight):
                if design.energy[0] > 1e-6:
                    found = _estimates(design, nodes, design.offset_weights(), alpha)
                    answers.update({(node, inputs): found[node][0] for node in nodes})
        return answers

    def fits(self, requests: Iterable[Request], alpha: float) -> dict[Request, dict[Any, GroupFit]]:
        """Each level's own slopes, offset and spread."""
        with single_threaded():
            return {
                (node, inputs): self._by_level(design, _group_fits(design, node, alpha))
                for design, inputs, nodes in self._batches(requests, self._straight)
                for node in nodes
            }

    def release(self) -> None:
        """Free the fits and their rows, keeping only the flags that say how rows were compared."""
        self._spaces.clear()
        self._designs.clear()
        del self._table

    def _by_level(self, design: GroupDesign, found: dict[int, Any]) -> dict[Any, Any]:
        levels = design.space.table.columns[self._label].levels or ()
        return {levels[group]: value for group, value in found.items()}

    def _batches(
        self, requests: Iterable[Request], straight: bool
    ) -> Iterator[tuple[GroupDesign, Given, list[Hashable]]]:
        """The nodes that share their inputs and their complete rows share one design."""
        columns = self._table.columns
        batches: dict[tuple[Given, frozenset[Hashable]], list[Hashable]] = defaultdict(list)
        for node, inputs in dict.fromkeys(requests):
            holed = frozenset(name for name in (node, *inputs) if columns[name].gaps is not None)
            batches[inputs, holed].append(node)
        for (inputs, holed), nodes in batches.items():
            key = inputs, holed, straight
            design = self._designs.get(key) or self._design(inputs, holed, straight)
            if design is not None:
                if sum(kept.terms.size for kept in (design, *self._designs.values())) < _MOST_ENTRIES / 16:
                    self._designs[key] = design
                yield design, inputs, nodes

    def _design(self, inputs: Given, holed: frozenset[Hashable], straight: bool) -> GroupDesign | None:
        columns = self._table.columns
        width = 1 + sum(len(columns[name].levels or [0]) for name in inputs)
        entries = self._table.n_rows * width * len(self._focus or columns[self._label].levels or ())
        step = -(-entries // _MOST_ENTRIES)
        self.thinned |= step > 1
        if (holed, step) not in self._spaces:
            self._spaces[holed, step] = self._open(holed, step)
        if (opened := self._spaces[holed, step]) is None:
            return None
        space, clusters = opened
        columns = space.table.columns
        label = columns[self._label]
        focus = [code for code, level in enumerate(label.levels or ()) if self._focus is None or level in self._focus]
        varying, within = (
            tuple(name for name in names if not columns[name].constant) for names in (inputs, self._within)
        )
        design = GroupDesign(
            space, varying, within, label.values.astype(int), focus, straight=straight, clusters=clusters
        )
        return design if design.leverage.mean() < 0.8 else None

    def _open(self, holed: frozenset[Hashable], step: int) -> tuple[Workspace, np.ndarray | None] | None:
        """The usable rows, and the clusters that their variance is learnt from, if any."""
        table = self._table
        usable = np.arange(table.n_rows) % step == 0
        for name in holed:
            usable &= ~np.isnan(table.columns[name].values)
        groups = table.columns[self._label].values.astype(int)
        large = np.bincount(groups, usable) >= LEAST_GROUP_ROWS
        if large.sum() < 2:
            return None
        usable &= large[groups]
        table = table if usable.all() else table.take(usable)
        if table.clusters is None:
            return Workspace(table), None
        groups = table.columns[self._label].values.astype(int)
        clusters = table.clusters if enough_clusters(table, groups) else None
        # The fits remove the means of the table's clusters.
        centred = None if clusters_hold_groups(table.clusters, groups) else table.clusters
        self.between_clusters |= centred is None
        self.clusters_as_series |= clusters is None
        return Workspace(replace(table, clusters=centred, serial=clusters is None)), clusters


def _straight_elsewhere(design: GroupDesign, nodes: list[Hashable]) -> list[Hashable]:
    """The nodes that a straight line fits about as well as a curve, outside the focus groups."""
    space = Workspace(design.space.table.take(~np.isin(design.groups, list(design.members))))
    given = tuple(name for name in design.given if not space.table.columns[name].constant)
    fits = linear_fit(space, (), 0), linear_fit(space, given, 0), flexible_fit(space, given, 0)

    def straight(node: Hashable) -> bool:
        values = readings(space, node)[0][:, space.shards[0]]
        flat, line, curve = (np.sum(fit.residuals(values) ** 2) / max(fit.spare_rows, 1) for fit in fits)
        chance = 3 * curve * np.sqrt(2 * fits[2].rank) / max(fits[2].spare_rows, 1)
        return bool(line - curve < _MOST_BEND * (flat - line) + chance)

    return list(filter(straight, nodes))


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
            left[0, rows] = flexible_residuals(space, node, design.given, shard).block[0]
    return left / np.sqrt(np.mean(left**2) + 1e-300), fitted


def _departures(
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
    spreading = np.array([design.space.features(node).ordered for node in usable])[source]
    # Squares, unlike absolute values, are not biased by the error in a skewed group's own mean.
    spreads = design.residuals(design.beyond_groups(means[spreading]) ** 2 / (1 - design.leverage))
    responses = np.vstack([means, spreads])
    is_spread = np.arange(len(responses)) >= len(means)
    source, fitted = np.append(source, source[spreading]), np.vstack([fitted, fitted[spreading]])

    variance, dof = design.noise(design.beyond_groups(responses)).guarded(design.terms)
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
        curved = design.inputs and not design.straight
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
            float(size[at]), design.outside(group) > _MOST_OUTSIDE, len(design.members[group]), doubt,
        )  # fmt: skip

    for index, node in enumerate(usable):
        own = scored & (source == index)[:, None]
        cells = {group: np.nonzero(own & (design.owner == group)) for group in design.members}
        found[node] = {group: judge(group, where) for group, where in cells.items() if len(where[0])} or NO_OVERLAP
    return found


def _unit(design: GroupDesign, node: Hashable) -> float:
    """What one unit of the node's `readings` is to the caller."""
    column = design.space.table.columns[node]
    return 1.0 if column.categorical else float(column.values.std())


def _estimates(
    design: GroupDesign, nodes: list[Hashable], weights: np.ndarray, alpha: float
) -> dict[Hashable, list[list[Estimate]]]:
    """Weighted sums of each node, by row of `weights` and then by level."""
    blocks = [readings(design.space, node) for node in nodes]
    values = np.vstack([block for block, _ in blocks])
    variance, dof = design.noise(design.beyond_groups(design.residuals(values))).variance(weights)
    rows = zip(values @ weights.T, -special.stdtrit(dof, alpha / 2) * np.sqrt(variance))
    found = {}
    for node, (_, levels) in zip(nodes, blocks):
        unit = _unit(design, node)
        by_level = [
            [
                Estimate(level, value, (value - reach, value + reach))
                for value, reach in (unit * np.transpose(row)).tolist()
            ]
            for level, row in zip(levels, rows)
        ]
        found[node] = [list(estimates) for estimates in zip(*by_level)]
    return found


def _group_fits(design: GroupDesign, node: Hashable, alpha: float) -> dict[int, GroupFit]:
    values, unit = readings(design.space, node)[0], _unit(design, node)
    left = design.residuals(values)
    own = design.beyond_groups(left)[0] / np.sqrt(1 - design.leverage)
    if design.space.table.columns[node].categorical:
        fits = {group: GroupFit([], np.nan, np.nan) for group in design.members}
    else:
        fits = {
            group: GroupFit([], unit * float(left[0, rows].mean()), unit * float(np.sqrt(np.mean(own[rows] ** 2))))
            for group, rows in design.members.items()
        }
    weights, places = design.slope_weights()
    if places:
        pooled = (unit * weights @ (values - left).T).tolist()
        for (group, link), estimates, expected in zip(places, _estimates(design, [node], weights, alpha)[node], pooled):
            fits[group].slopes.extend((design.inputs[link], *pair) for pair in zip(estimates, expected))
    return fits
