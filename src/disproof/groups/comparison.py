"""Is a column's mechanism the same across groups of rows: its mean, its slopes, its bends and its spread?

One curve is fitted to the pooled rows, so that inputs which differ between groups do not pass for a
change of mechanism. Each group's terms are then scored against what the curve leaves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache

from disproof.groups.design import GroupDesign
from disproof.groups.estimates import Estimate, GroupFit, estimates, group_fits
from disproof.groups.scores import GroupTest, score_tests
from disproof.groups.terms import readings
from disproof.notes import Note
from disproof.parallel import single_threaded
from disproof.regression import Given, Workspace, flexible_fit, grown_terms, linear_fit
from disproof.table import Column, Table
from disproof.variance import clusters_hold_groups, enough_clusters, outermost

LEAST_GROUP_ROWS = 5
_FEW_ROWS = Note("few_rows", "there are too few complete rows to compare")
_WHOLE_CLUSTERS = Note("whole_clusters", "The groups are made of whole clusters, so the clusters' means were kept.")
_FEW_CLUSTERS = Note("few_clusters", "There are too few clusters to learn from, so each was read as a series of rows.")
_KEPT_ROWS = 200_000  # in all the designs that are kept for later requests
# A node stood still if it surely moved by less than this share of what it missed.
_STILL, _STILL_ALPHA = 0.2, 0.05
# A curve is straight if its bends explain less than this share of what the line does.
_MOST_BEND = 0.02

Request = tuple[Hashable, Given]
StandIns = Callable[[Hashable, Given], Sequence[Column]]
_Opened = tuple[Workspace, list[np.ndarray]]


@dataclass
class GroupComparison:
    """Compares each level of the column `label` with the other rows, or only the level in `focus`.

    Rows are compared only with rows that share the categorical columns `within`. `straight` fits lines, not curves.
    `stand_ins` gives the columns that replace others for one node and its inputs, such as delayed responses.
    `notes` gathers what the reader should know about how the rows were compared.
    """

    table: Table
    label: Hashable
    focus: Sequence[Any] | None = None
    within: Given = ()
    straight: bool = False
    stand_ins: StandIns | None = None
    notes: set[Note] = field(default_factory=set)

    def __post_init__(self) -> None:
        kept = max(_KEPT_ROWS // max(self.table.n_rows, 1), 1)
        self._spaces: LRUCache = LRUCache(min(kept, 32))
        self._designs: LRUCache = LRUCache(kept)

    def test(
        self, requests: Iterable[Request], tolerance: float | None = None
    ) -> dict[Request, dict[Any, GroupTest] | Note]:
        """For each ``(node, inputs)``, the score test of each level that can be tested, or the reason why none can."""
        answers: dict[Request, dict[Any, GroupTest] | Note] = dict.fromkeys(requests, _FEW_ROWS)
        with single_threaded():
            for design, inputs, nodes in self._batches(list(answers), self.straight):
                for node, found in score_tests(design, nodes, tolerance or 0.0).items():
                    answers[node, inputs] = found if isinstance(found, str) else self._by_level(design, found)
        return answers

    def stalled(self, requests: Iterable[Request], tolerance: float | None = None) -> dict[Request, GroupTest]:
        """The nodes that stood still, or went the wrong way, when the one focus level pushed their inputs out of range.

        Out there a curve could do anything, but one that shows no sign of turning wherever it was seen would have to
        turn right back. Such a node is judged against the straight line.
        """
        requests = list(requests)
        moved = self.offsets([(node, ()) for node, _ in requests], _STILL_ALPHA)
        still, opposite = [], []
        for (node, inputs), misses in self.offsets(requests, _STILL_ALPHA, straight=True).items():
            shifts = moved.get((node, ()), [])
            largest = max((abs(end) for shift in shifts for end in shift.interval), default=np.inf)
            if largest < _STILL * max(abs(miss.value) for miss in misses):
                still.append((node, inputs))
            elif len(shifts) == 1 and shifts[0].value * (shifts[0].value - misses[0].value) < 0:
                opposite.append((node, inputs))
        stalled = {}
        with single_threaded():
            for design, inputs, nodes in self._batches([*still, *opposite], True):
                unbending = [node for node in nodes if _shows_no_turn(design, node, (node, inputs) in opposite)]
                for node, found in score_tests(design, unbending, tolerance or 0.0).items():
                    if not isinstance(found, str):
                        (stalled[node, inputs],) = found.values()
        return stalled

    def offsets(
        self, requests: Iterable[Request], alpha: float, *, straight: bool = False
    ) -> dict[Request, list[Estimate]]:
        """How far the one focus level lies, on average, from what the other rows predict for its inputs."""
        answers: dict[Request, list[Estimate]] = {}
        with single_threaded():
            for design, inputs, nodes in self._batches(requests, straight or self.straight):
                if design.sum_of_squares[0] > 1e-6:
                    found = estimates(design, nodes, design.offset_weights(), design.owner[:1], alpha)
                    answers.update({(node, inputs): found[node][0] for node in nodes})
        return answers

    def fits(self, requests: Iterable[Request], alpha: float) -> dict[Request, dict[Any, GroupFit]]:
        """Each level's own slopes, offset and spread."""
        with single_threaded():
            return {
                (node, inputs): self._by_level(design, group_fits(design, node, alpha))
                for design, inputs, nodes in self._batches(requests, self.straight)
                for node in nodes
            }

    def _by_level(self, design: GroupDesign, found: dict[int, Any]) -> dict[Any, Any]:
        levels = design.space.table.columns[self.label].levels or ()
        return {levels[group]: value for group, value in found.items()}

    def _batches(
        self, requests: Iterable[Request], straight: bool
    ) -> Iterator[tuple[GroupDesign, Given, list[Hashable]]]:
        """The nodes that share their inputs, their rows and the terms of their fit share one design."""
        columns = self.table.columns
        shared: dict[tuple[Given, Given], list[Hashable]] = defaultdict(list)
        for node, inputs in dict.fromkeys(requests):
            replaced = self.stand_ins(node, inputs) if self.stand_ins and inputs else ()
            names = tuple(dict.fromkeys((node, *inputs, self.label, *self.within)))
            own = bool(replaced) or any(columns[name].gaps is not None for name in names)
            rows = (node, inputs) if own else None
            if rows not in self._spaces:
                self._spaces[rows] = self._open(self.table.with_columns(*replaced), names) if own else self._common
            if (opened := self._spaces[rows]) is None:
                continue
            given = opened[0].table.varying(dict.fromkeys((*inputs, *self.within)))
            targets: Given = (node,) if not straight and given and grown_terms(opened[0], given, (node,)) else ()
            if not own:
                shared[inputs, targets].append(node)
            elif design := self._design(opened, rows, inputs, targets, straight):
                yield design, inputs, [node]
        for (inputs, targets), nodes in shared.items():
            if self._common and (design := self._design(self._common, None, inputs, targets, straight)):
                yield design, inputs, nodes

    @cached_property
    def _common(self) -> _Opened | None:
        return self._open(self.table)

    def _design(
        self, opened: _Opened, rows: Hashable, inputs: Given, targets: Given, straight: bool
    ) -> GroupDesign | None:
        """None if the fit would use up the rows."""
        (space, clusterings), key = opened, (rows, inputs, targets, straight)
        if key not in self._designs:
            label = space.table.columns[self.label]
            focus = [code for code, level in enumerate(label.levels or ()) if self.focus is None or level in self.focus]
            self._designs[key] = GroupDesign(
                space, space.table.varying(inputs), space.table.varying(self.within), label.values.astype(int), focus,
                straight=straight, targets=targets, clusterings=clusterings,
            )  # fmt: skip
        design: GroupDesign = self._designs[key]
        return design if design.leverage.mean() < 0.8 else None

    def _open(self, table: Table, names: Given | None = None) -> _Opened | None:
        """The rows that are usable for `names`, and the groupings of them that their variance is learnt from."""
        if names is not None:
            if (usable := table.usable(names)) is not None and usable.sum() < 2 * LEAST_GROUP_ROWS:
                return None
            table = table.complete(names)
        groups = table.columns[self.label].values.astype(int)
        large = np.bincount(groups) >= LEAST_GROUP_ROWS
        if large.sum() < 2:
            return None
        table = table if large.all() else table.take(large[groups])
        design, groups = table.design, table.columns[self.label].values.astype(int)
        if not design.groupings:
            return Workspace(table), []
        enough = [codes for codes in design.groupings if enough_clusters(table.redesigned(clusters=codes), groups)]
        # The fits remove the clusters' means, unless that would remove the groups' differences too.
        if any(clusters_hold_groups(codes, groups) for codes in design.groupings):
            spanning = [codes for codes in design.groupings if not clusters_hold_groups(codes, groups)]
            centred = design.clusters if any(codes is design.clusters for codes in spanning) else None
            table = table.redesigned(clusters=centred, groupings=() if centred is None else tuple(spanning))
            self.notes.add(_WHOLE_CLUSTERS)
        serial = not enough and (design.serial or not design.found)
        if serial and not design.found:
            self.notes.add(_FEW_CLUSTERS)
        return Workspace(table.redesigned(serial=serial)), outermost(enough) if enough else []


def _shows_no_turn(design: GroupDesign, node: Hashable, opposite: bool) -> bool:
    """Whether a line fits the node about as well as a curve, outside the focus group.

    For a node that went the `opposite` way, it is enough that parabolas would not send it there either.
    """
    own = np.isin(design.groups, list(design.members))
    space = Workspace(design.space.table.take(~own))
    if space.table.columns[node].constant:
        return False
    given = space.table.varying(design.given)
    fits = linear_fit(space, (), 0), linear_fit(space, given, 0), flexible_fit(space, given, 0, (node,))
    values = readings(space, node)[0][:, space.shards[0]]
    flat, line, curve = (np.sum(fit.residuals(values) ** 2) / max(fit.residual_dof, 1) for fit in fits)
    chance = 3 * curve * np.sqrt(2 * fits[2].rank) / max(fits[2].residual_dof, 1)
    straight = line - curve < _MOST_BEND * (flat - line) + chance
    if straight or not opposite:
        return bool(straight)
    lines = np.vstack([readings(design.space, name)[0] for name in design.inputs])
    powers, values = np.vstack([np.ones(len(own)), lines, lines**2]), readings(design.space, node)[0][0]
    expected = np.linalg.lstsq(powers[:, ~own].T, values[~own], rcond=1e-8)[0] @ powers[:, own].mean(axis=1)
    return bool((expected - values[~own].mean()) * (values[own].mean() - values[~own].mean()) < 0)
