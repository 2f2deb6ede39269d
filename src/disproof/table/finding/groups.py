"""Do the rows of a group move together, by offsets that could be independent between columns?"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np
import pandas as pd
from scipy import special

from disproof.table.columns import Column
from disproof.table.design import by_group, grouped_order, intersection, nested
from disproof.table.finding.outside import LEAST_GROUPS, Labels, names_time
from disproof.table.finding.scores import group_means, whitener, without_means
from disproof.table.frames import words_of

# A label with fewer levels, scattered over the rows, is more likely a trait than a unit, and must matter more.
_UNIT_LEVELS, _TRAIT_SHARE = 15, 0.1
_MARGIN = 3.0  # standard errors past the largest canonical correlation that chance gives
_LEAST_INFLATION = 0.1
# Von Neumann's ratio is 1 for offsets in no order, and near 0 for a smooth function of the groups' values.
_SMOOTH = 0.3
_IDENTIFIER = re.compile(r" (id|code|key) ")
_MOST_GROUPINGS = 3
_FACTOR_LEVELS = 10
_LEAST_TIED_VALUES, _PRECISE = 30, 1e4


def find_groupings(scores: np.ndarray, candidates: Sequence[Labels], strata: np.ndarray | None) -> list[Labels]:
    """The strongest grouping among `candidates`, then those that cross it or hold its groups and matter as well."""
    found: list[Labels] = []
    rest = scores
    while len(found) < _MOST_GROUPINGS:
        strengths = [(_added(scores, rest, labels, found, strata), -at) for at, labels in enumerate(candidates)]
        strength, at = max(strengths, default=(0.0, 0))
        if not strength:
            break
        found.append(candidates[-at])
        candidates = [labels for labels in candidates if labels is not found[-1]]
        rest = without_means(scores, *(labels.codes for labels in found))
    return found


def _added(
    scores: np.ndarray, rest: np.ndarray, labels: Labels, found: Sequence[Labels], strata: np.ndarray | None
) -> float:
    for inner in found:
        if nested(inner.codes, labels.codes):
            codes = by_group(inner.codes, labels.codes)
            outer = Labels(labels.name, codes, labels.ordered and not in_blocks(codes))
            return offset_strength(group_means(scores, inner.codes), outer, 1 if codes.max() >= 2 * LEAST_GROUPS else 2)
    return offset_strength(rest, labels, 1 if strata is not None and nested(labels.codes, strata) else 2)


def offset_strength(scores: np.ndarray, labels: Labels, directions: int = 2, least: int = LEAST_GROUPS) -> float:
    """The summed intraclass correlations of the canonical directions, or 0 if the groups need no allowance.

    Offsets in one direction only are a common cause, an effect, or the noise of a single column. None of those
    makes a true claim fail, so it takes two `directions`.
    """
    sizes = np.bincount(labels.codes)
    count, n_rows = len(sizes), len(labels.codes)
    if not least <= count <= n_rows / 1.5 or sizes.max() > 0.8 * n_rows:
        return 0.0
    means = _whitened_means(scores, labels.codes)
    if len(means) < directions:
        return 0.0
    shares = np.linalg.eigvalsh((means * sizes) @ means.T / n_rows)[::-1]
    between, width = (count - 1) / (n_rows - 1), min((np.sqrt(len(means)) + _MARGIN) ** 2 / n_rows, 0.5)
    chance = (np.sqrt(between * (1 - width)) + np.sqrt(width * (1 - between))) ** 2  # Wachter's edge
    correlations = ((shares - between) / (1 - between)).clip(0)
    second, typical = correlations[directions - 1], sizes @ sizes / n_rows
    if shares[directions - 1] < min(chance, 0.999) or (typical - 1) * correlations[0] * second < _LEAST_INFLATION:
        return 0.0
    scattered = not (in_blocks(labels.codes) or in_turn(labels.codes))
    if scattered and n_rows / typical < _UNIT_LEVELS and second < _TRAIT_SHARE:
        return 0.0
    measured = labels.ordered and not _IDENTIFIER.search(words_of(labels.name))
    if measured and scattered and _is_a_scale(group_means(scores, labels.codes), sizes):
        return 0.0
    return 0.0 if measured and _von_neumann(means, sizes) < _SMOOTH else float(correlations.sum())


def _is_a_scale(means: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether numbered groups are the values of a measurement: heaped on a few, or in step with some column."""
    shares = sizes / sizes.sum()
    effective = 1 / (shares @ shares)
    if effective < min(_UNIT_LEVELS, len(sizes) / 2.5):
        return True
    covariance = np.cov(np.cumsum(shares) - shares / 2, means, aweights=shares)
    squares = np.max(covariance[0, 1:] ** 2 / (covariance[0, 0] * covariance.diagonal()[1:] + 1e-12))
    dof = max(effective - 2, 1)
    return bool(squares > 0.25 and len(means) * special.fdtrc(1, dof, dof * squares / (1.001 - squares)) < 0.01)


def _whitened_means(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return np.asarray(whitener(scores @ scores.T / len(codes)) @ group_means(scores, codes))


def _von_neumann(means: np.ndarray, sizes: np.ndarray) -> float:
    """Half the mean squared step between successive groups' offsets, over their variance; both less sampling noise."""
    noise = float(np.sum(1 - means**2 @ sizes / sizes.sum())) * sizes.sum() / (sizes.sum() - len(sizes))
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    steps = (np.sum(np.diff(means) ** 2 @ weights) - noise * len(weights)) / (2 * weights.sum())
    spread = (np.sum(means**2 @ sizes) - noise * len(weights)) / (sizes.sum() - sizes @ sizes / sizes.sum())
    return float(steps / max(spread, 1e-12))


def disorder(scores: np.ndarray, runs: np.ndarray) -> float:
    """Von Neumann's ratio for successive `runs` of rows: about 1 for batches, and less for slices of a drift."""
    return _von_neumann(_whitened_means(scores, runs), np.bincount(runs))


def jumps_between(scores: np.ndarray, codes: np.ndarray) -> bool:
    """Whether neighbouring rows differ more across the edge of a group than inside one. Slices of a series do not."""
    steps = np.diff(scores)
    sizes = np.log(np.sum((whitener(steps @ steps.T) @ steps) ** 2, axis=0) + 0.1 / len(codes))
    edges = np.diff(codes) != 0
    return bool((sizes[edges].mean() - sizes[~edges].mean()) * np.sqrt(edges.sum()) > _MARGIN * sizes[~edges].std())


def in_blocks(codes: np.ndarray) -> bool:
    """Whether the rows of a group mostly stand together."""
    sizes, together = np.bincount(codes), np.count_nonzero(codes[1:] == codes[:-1])
    by_chance, at_most = sizes @ (sizes - 1) / len(codes), len(codes) - len(sizes)
    return bool(together > (by_chance + at_most) / 2)


def in_turn(codes: np.ndarray) -> bool:
    """Whether the groups take turns, as the units of a panel sorted by date do."""
    order = grouped_order(codes)
    waits = np.diff(order)[np.diff(codes[order]) == 0]
    return bool(len(waits) and waits.mean() > 1.5 and waits.std() < waits.mean() / 2)


class Drawn:
    """Tells whether a node already gives each row's group: a date, a label or a code, of which it is a function."""

    def __init__(self, nodes: Sequence[Column]) -> None:
        self._nodes = [column for column in nodes if column.gaps is None]

    def __contains__(self, labels: Labels) -> bool:
        if any(codes.max() >= labels.codes.max() and nested(codes, labels.codes) for codes in self._codes):
            return True
        # The cells of a factorial design: every combination of some nodes' levels, and nothing finer.
        factors = [codes for codes in self._codes if nested(labels.codes, codes)]
        cells = prod(int(codes.max()) + 1 for codes in factors)
        return len(factors) > 1 and cells == labels.codes.max() + 1 and nested(intersection(*factors), labels.codes)

    @cached_property
    def _codes(self) -> list[np.ndarray]:
        found = []
        for column in self._nodes:
            start = column.values[:200]
            if column.calendar is not None or not (start % 1).any() or len(np.unique(start)) <= _FACTOR_LEVELS:
                codes, values = pd.factorize(column.values)
                coded = len(values) <= len(codes) / 2 and np.ptp(values) < 5 * len(values) and not (values % 1).any()
                if coded or column.calendar is not None or len(values) <= _FACTOR_LEVELS:
                    found.append(codes)
        return found


def restarts(columns: Sequence[Column]) -> list[Labels]:
    """Groupings by a column of times that starts again and again, as it does for each unit of a stacked panel."""
    steps = (np.diff(column.values) for column in columns if column.calendar is not None or names_time(column.name))
    return [
        Labels(None, np.append(0, np.cumsum(own < 0))) for own in steps if np.mean(own > 0) > 0.7 and (own < 0).any()
    ]


def shared_values(columns: Sequence[Column]) -> list[Labels]:
    """Groupings by measurements that nearly all recur, as those of the one side of a join do.

    An instrument's readings recur too, but have few digits, and take no other column along.
    """
    start = np.sort([column.values[:500] for column in columns])
    counts = np.count_nonzero(np.diff(start), axis=1) + 1
    recurring = np.flatnonzero((counts >= _LEAST_TIED_VALUES) & (counts < start.shape[1]))
    tied = [columns[at] for at in recurring.tolist() if columns[at].gaps is None and (start[at] % 1).any()]
    found = []
    for column in tied:
        codes, values = pd.factorize(column.values, sort=True)
        sizes = np.bincount(codes)
        if np.mean(sizes[codes] > 1) > 0.75 and sizes.max() < len(codes) / 10 and not in_blocks(codes):
            precise = np.ptp(values) > _PRECISE * len(values) * np.diff(values).min()
            if precise or sum(nested(codes, other.values) for other in tied) > 2:
                found.append(Labels(column.name, codes))
    return found
