"""Rows that are copies of others, as a join, a double append or resampling leaves them, and not mere ties."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from disproof.table.columns import Column

_LEAST_DISTINCT = 20
_MOST_APPENDS = 5
# A column whose values fill less of their own grid than this is a measurement, which rarely ties by chance.
_SPARSE = 0.05
_NEARLY_ALL = 0.9


def originals(columns: Sequence[Column], described: Sequence[Column] = ()) -> np.ndarray | None:
    """A mask that keeps one of each set of copies, or None if there are none.

    Copies also agree in the columns that are `described` by options, but a shared weight or cluster proves nothing.
    """
    columns = sorted(columns, key=lambda column: (column.categorical, str(column.name)))
    if not columns or (np.diff(np.sort(columns[0].values)) > 0).all():
        return None
    codes = _row_codes([*columns, *described])
    counts = np.bincount(codes)
    if len(counts) == len(codes):
        return None
    if (kept := _one_append(codes, counts)) is not None or len(counts) < _LEAST_DISTINCT:
        if (
            kept is not None
            and (again := originals(*([column.take(kept) for column in own] for own in (columns, described))))
            is not None
        ):
            kept[kept] = again
        return kept
    first = np.append(True, np.diff(np.maximum.accumulate(codes)) > 0)
    distinct = [column.take(first) for column in columns if not column.constant]
    if not distinct:
        return None
    shared = _truly_shared(distinct, counts)
    return np.asarray(first | shared[codes]) if _cannot_tie(distinct, int(np.sum(counts[~shared] - 1))) else None


def _row_codes(columns: Sequence[Column]) -> np.ndarray:
    """Equal rows get equal codes, numbered as they first appear."""
    mixed = np.zeros(len(columns[0].values), np.uint64)
    for column in columns:
        values = column.values if column.gaps is None else np.where(column.gaps, np.inf, column.values)
        mixed = pd.util.hash_array(mixed ^ (values + 0.0).view(np.uint64))
    return np.asarray(pd.factorize(mixed)[0])


def _cannot_tie(distinct: Sequence[Column], repeats: int) -> bool:
    """Whether rows like these are too varied to coincide `repeats` times.

    Where rows tie by chance, many more nearly tie: they agree in most columns, though not in all.
    """
    n_rows = len(distinct[0].values)
    if any(2 * len(column.levels or ()) > n_rows for column in distinct):
        return False
    values = [np.unique(column.values[~np.isnan(column.values)]) for column in distinct]
    grids = [np.ptp(own) / np.diff(own).min() if len(own) > 1 else 1.0 for own in values]
    # The pairs that would tie if the columns were independent and bell-shaped.
    chance = n_rows**2 * np.prod(np.minimum(2 / np.array(grids), 1))
    fine = [_NEARLY_ALL * n_rows < len(own) < _SPARSE * grid for own, grid in zip(values, grids)]
    coarse = [column for column, measured in zip(distinct, fine) if not measured]
    if any(measured and repeats > 3 * (chance + n_rows - len(own)) for own, measured in zip(values, fine)):
        # Unless the coarse columns fill a grid of cells, and the fine ones are functions of the cell.
        return not (coarse and _ties(coarse, n_rows) == 0 and _near_ties(coarse, n_rows) > n_rows / 2)
    near = _near_ties(distinct, n_rows)
    return near <= (1 - _NEARLY_ALL) * n_rows and repeats > max(3 * near, n_rows / 100, 2)


def _ties(columns: Sequence[Column], n_rows: int) -> int:
    return n_rows - 1 - (int(_row_codes(columns).max()) if columns else 0)


def _near_ties(columns: Sequence[Column], n_rows: int) -> int:
    """The most rows that tie once a column, or a third of many, is left out."""
    most = 0
    for part in np.array_split(np.arange(len(columns)), len(columns) if len(columns) < 6 else 3):
        most = max(most, _ties([column for at, column in enumerate(columns) if at not in part], n_rows))
        if most > n_rows / 2:
            break
    return most


def _truly_shared(distinct: Sequence[Column], counts: np.ndarray) -> np.ndarray:
    """The rows that hold only gaps, zeros, floors and ceilings in the columns that tell rows apart best.

    Many units can share such a row, which shows in its recurring more than the others do.
    """
    variety = np.array([len(pd.unique(column.values)) for column in distinct])
    telling = (distinct[at].values for at in np.flatnonzero(variety > variety.max() / 2).tolist())
    plain = np.all([np.isin(own, [0, np.nanmin(own), np.nanmax(own)]) | np.isnan(own) for own in telling], axis=0)
    often = plain.any() and not plain.all() and (counts[plain] - 1).mean() > 3 * (counts[~plain] - 1).mean()
    return np.asarray(plain & often)


def _one_append(codes: np.ndarray, counts: np.ndarray) -> np.ndarray | None:
    """Discrete rows tie anyway, but a table appended to itself has every kind of row a multiple of times."""
    times = int(np.gcd.reduce(counts))
    if not 2 <= times <= _MOST_APPENDS or counts.min() == counts.max():
        return None
    tiled = (codes.reshape(times, -1) == codes[: len(codes) // times]).all()
    if len(codes) < _LEAST_DISTINCT * times or not (tiled or len(counts) >= _LEAST_DISTINCT):
        return None
    return np.asarray(pd.Series(codes).groupby(codes).cumcount().to_numpy() < (counts // times)[codes])
