"""Offsets, slopes and spreads of groups, with intervals, in the caller's units."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from disproof.groups.design import GroupDesign
from disproof.groups.noise import GroupNoise
from disproof.groups.terms import readings

Interval = tuple[float, float]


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


def _unit(design: GroupDesign, node: Hashable) -> float:
    """What one unit of the node's `readings` is to the caller."""
    column = design.space.table.columns[node]
    return 1.0 if column.categorical else column.spread


def estimates(
    design: GroupDesign, nodes: list[Hashable], weights: np.ndarray | sparse.csr_array, owners: np.ndarray, alpha: float
) -> dict[Hashable, list[list[Estimate]]]:
    """Weighted sums of each node, by row of `weights` and then by level. `owners` are the rows' groups."""
    blocks = [readings(design.space, node) for node in nodes]
    values = np.vstack([block for block, _ in blocks])
    variance, dof = GroupNoise(design, design.beyond_groups(design.residuals(values))).of(weights, owners)
    rows = zip((weights @ values.T).T, -special.stdtrit(dof, alpha / 2) * np.sqrt(variance))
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
        found[node] = [list(levelled) for levelled in zip(*by_level)]
    return found


def group_fits(design: GroupDesign, node: Hashable, alpha: float) -> dict[int, GroupFit]:
    values, unit = readings(design.space, node)[0], _unit(design, node)
    left = design.residuals(values)
    squares = design.beyond_groups(left)[0] ** 2 / (1 - design.leverage)

    def mean(series: np.ndarray, rows: np.ndarray) -> float:
        return float(np.average(series[rows], weights=design.weights[rows]))

    if design.space.table.columns[node].categorical:
        fits = {group: GroupFit([], np.nan, np.nan) for group in design.members}
    else:
        fits = {
            group: GroupFit([], unit * mean(left[0], rows), unit * mean(squares, rows) ** 0.5)
            for group, rows in design.members.items()
        }
    weights, places = design.slope_weights()
    if places:
        pooled = (unit * (weights @ (values - left).T)).tolist()
        slopes = estimates(design, [node], weights, design.owner[places], alpha)[node]
        for term, own_slopes, expected in zip(places, slopes, pooled):
            group, name = design.terms[term].group, design.terms[term].link
            run = _unit(design, name)
            for (level, rise, (low, high)), pooled_rise in zip(own_slopes, expected):
                slope = Estimate(level, rise / run, (low / run, high / run))
                fits[group].slopes.append((name, slope, pooled_rise / run))
    return fits
