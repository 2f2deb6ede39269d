"""Is the order of the rows only a sort, on one key or several?"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import special

from disproof.table.autocorrelation import LAGS, follows_with_delay, misleading, serial_p_values
from disproof.table.columns import Column
from disproof.table.design import renumbered
from disproof.table.finding.outside import tells_time
from disproof.table.finding.scores import runs_of, spread_sample, without_drift, without_means

# A key with shorter runs of ties than this is as good as continuous.
_LEAST_RUN = 8
_STRETCHES = 20
_EVIDENCE = 4.5  # standard errors
_EXPLAINED = 0.01


def sort_keys(columns: Sequence[Column], n_rows: int) -> list[Column]:
    """The columns by which the rows are sorted, the first key first."""
    keys: list[Column] = []
    tied, rest = np.ones(n_rows - 1, bool), list(columns)
    while True:
        steps = [(_steps_if_sorted(column, tied), at) for at, column in enumerate(rest)]
        # A coarser version of a key is sorted too, and is taken first.
        found = min(((step.sum(), at, step) for step, at in steps if step is not None), default=None)
        if found is None:
            return keys
        keys.append(rest.pop(found[1]))
        tied &= ~found[2]


def _steps_if_sorted(column: Column, tied: np.ndarray) -> np.ndarray | None:
    """Where the column changes among `tied` neighbours, if it only ever moves on there."""
    for end in (min(64, len(tied)), len(tied)):  # the first rows rule out most columns
        values = np.fmin(column.values[: end + 1], np.finfo(float).max)
        up, down = (values[1:] > values[:-1]) & tied[:end], (values[1:] < values[:-1]) & tied[:end]
        if column.levels is None and column.gaps is not None:  # gaps sort last in either direction
            up, down = (step & ~column.gaps[1 : end + 1] for step in (up, down))
        if up.any() and down.any():
            if column.levels is None:
                return None
            starts = np.append(True, up | down | ~tied[:end])
            seen = np.append(0, np.cumsum(~tied[:end])) * (len(column.levels) + 1) + values.clip(max=len(column.levels))
            if len(np.unique(seen[starts])) < starts.sum():
                return None
    # A few tied pairs are in order by luck, and a label that never ties is in order whatever it does.
    enough = tied.sum() >= 20 and (column.levels is None or (up | down).sum() < 0.75 * tied.sum())
    return up | down if enough and (up | down).any() else None


def later_keys(columns: Sequence[Column]) -> list[Column]:
    """Columns that behave as the later keys of a sort whose first keys are not shown, as in a host's arrays.

    Such a key climbs through its values, and falls back whenever a slower one changes.
    """
    steps = {column: np.sign(np.diff(np.nan_to_num(column.values))) for column in columns}
    slow = [column for column in columns if 0 < _LEAST_RUN * np.count_nonzero(steps[column]) < len(steps[column])]
    slow.sort(key=lambda column: np.count_nonzero(steps[column]))
    for outer, inner in zip(slow, slow[1:]):
        resets = steps[inner][steps[outer] != 0]
        alike = max(np.sum(resets > 0), np.sum(resets < 0))
        if alike < 0.7 * len(resets) or special.bdtrc(alike - 1, len(resets), np.mean(steps[inner] != 0)) > 0.002:
            return []
    if len(slow) == 1:
        ups, downs = np.sum(steps[slow[0]] > 0), np.sum(steps[slow[0]] < 0)
        return slow if max(ups, downs) > 1.8 * min(ups, downs) > 0 and _climbs_by_one(slow[0], ups > downs) else []
    return slow


def _climbs_by_one(column: Column, upwards: bool) -> bool:
    steps = np.diff(np.unique(column.values, return_inverse=True)[1]) * (1 if upwards else -1)
    return bool(np.mean(steps[steps > 0] == 1) > 0.9)


def serial_beyond(keys: Sequence[Column], scores: np.ndarray) -> bool:
    """Whether the rows resemble their neighbours more than sharing the values of `keys` explains."""
    runs = np.zeros(scores.shape[1], np.intp)
    for key in keys:
        finer = renumbered(runs + runs_of(np.nan_to_num(key.values, nan=np.inf)))
        if _LEAST_RUN * finer[-1] > len(runs):
            rest = without_drift(without_means(scores, runs))
            rest = rest[rest.var(axis=1) > _EXPLAINED]
            lasting = misleading(serial_p_values(rest, centred_in_groups=bool(runs[-1])), 1)
            in_time = tells_time(key) and not runs[-1]
            return bool(lasting.any() if in_time else _steps_grow(rest[lasting]))
        runs = finer
    rest = without_means(scores, runs)
    return bool(misleading(serial_p_values(rest[rest.var(axis=1) > _EXPLAINED], centred_in_groups=True), 1).any())


def could_be_sorted(scores: np.ndarray) -> bool:
    """Whether the columns share one steady drift, with independent rows around it, as a key that is gone leaves."""
    rest = without_drift(scores)
    if misleading(serial_p_values(rest), 1).any() or follows_with_delay(rest).any():
        return False
    scores = spread_sample(scores)
    _, sizes, shapes = np.linalg.svd(scores - without_drift(scores), full_matrices=False)
    steady = abs(np.corrcoef(shapes[0], np.arange(scores.shape[1]))[0, 1]) > 0.8
    return bool(steady and np.sum(sizes[1:] ** 2) < sizes[0] ** 2 / 3)


def _steps_grow(series: np.ndarray) -> bool:
    """Whether rows differ more the further apart they are, all along some series.

    Independent noise around any function of a key, however sharply it bends in places, does not.
    """
    growth = (series[:, LAGS:] - series[:, :-LAGS]) ** 2 - (series[:, LAGS:] - series[:, LAGS - 1 : -1]) ** 2
    means = np.array([part.mean(axis=1) for part in np.array_split(growth, _STRETCHES, axis=1)])
    sure = means.mean(axis=0) * np.sqrt(_STRETCHES) > _EVIDENCE * means.std(axis=0, ddof=1)
    return bool((sure & (means.mean(axis=0) > _EXPLAINED / 2)).any())
