"""The columns that sort rows into environments and regimes, read and checked."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from disproof.adapters import Graph
from disproof.graphs import node_order
from disproof.options import Options, check_count
from disproof.study import Study, open_study
from disproof.table import as_frame, column_names, option_column, read_numbers
from disproof.wording import listing

MAX_ENVIRONMENTS = 200
_PERIODS = 4
_MOST_DATE_LABELS = 12


def open_grouped(
    graph: Any,
    data: Any,
    options: Options,
    *,
    regimes: Sequence[Hashable],
    environment: Any,
    periods: int | str | None = None,
) -> tuple[Study, tuple[Hashable, ...]]:
    """A study whose strata are the environments' labels and the columns `regimes`; and those labels."""
    for regime in regimes:
        if regime is None or not isinstance(regime, Hashable):
            raise TypeError(f"regime must be the name of one column; got {type(regime).__name__}.")
    data, labels = (data, ()) if environment is None else label_environments(data, environment, periods)
    aside = _sources(column_names(data) or (), labels)
    return open_study(graph, data, options, strata=(*labels, *regimes), aside=aside), labels


def label_nodes(graph: Graph, labels: Sequence[Hashable]) -> set[Hashable]:
    """The nodes that are among `labels`, as they are or cut into periods."""
    return set(_sources(graph.nodes, labels))


def _sources(names: Iterable[Hashable], labels: Sequence[Hashable]) -> list[Hashable]:
    stems = {label.rstrip("'") for label in labels if isinstance(label, str)}
    return [name for name in names if name in labels or f"{name} period" in stems]


def label_environments(
    data: Any, environment: Any, periods: int | str | None = None
) -> tuple[Any, tuple[Hashable, ...]]:
    """The data with a column of periods added for each column of times, and the label columns to use as strata."""
    known = column_names(data)
    if known is None:
        raise TypeError("environment names a column, so data must have named columns, as a DataFrame has.")
    several = isinstance(environment, (list, set, frozenset, pd.Index)) or (
        isinstance(environment, tuple) and environment not in known
    )
    names = list(environment) if several else [environment]
    if not names or not all(name is not None and isinstance(name, Hashable) for name in names):
        raise TypeError(
            f"environment must be the name of a column, or a list of names; got {type(environment).__name__}."
        )
    if periods is not None and not isinstance(periods, str):
        check_count("periods", periods, least=2)

    frame, labels = as_frame(data, ()), []
    for name in node_order(set(names)):
        cut = _periods(option_column(frame, name, "environment="), periods, alone=len(names) == 1)
        if cut is not None:
            name = f"{name} period"
            while name in frame.columns:
                name += "'"
            frame = frame.copy(deep=False)
            frame[name] = cut
        labels.append(name)
    if periods is not None and set(labels) == set(names):
        raise ValueError(f"periods needs an environment column of dates or numbers; got {listing(map(repr, names))}.")
    return frame, tuple(labels)


def _periods(series: pd.Series, periods: int | str | None, *, alone: bool) -> np.ndarray | None:
    """Each row's period, named by its first and last time; None if the column already holds labels."""
    distinct = series.nunique()
    many = distinct > min(MAX_ENVIRONMENTS, len(series) / 10)
    if isinstance(series.dtype, pd.CategoricalDtype) or series.dtype.kind == "b":
        return None
    dated = series.dtype.kind in "mM"
    if not (many or (dated and distinct > _MOST_DATE_LABELS) or (periods is not None and (alone or dated))):
        return None
    times = read_numbers(series.name, series, [])
    if times is None:
        return None
    if isinstance(periods, str):
        if series.dtype.kind in "fium":
            held = "durations" if series.dtype.kind == "m" else "numbers"
            raise ValueError(f"periods={periods!r} needs dates, but {series.name!r} holds {held}. Pass a count.")
        dates = pd.to_datetime(series.dt.to_timestamp() if isinstance(series.dtype, pd.PeriodDtype) else series)
        try:
            calendar = dates.dt.tz_localize(None).dt.to_period(periods)
        except ValueError:
            raise ValueError(
                f"periods must be a count or a pandas period such as 'W' or 'M'; got {periods!r}."
            ) from None
        return np.asarray(calendar.astype(str).astype(object).where(calendar.notna(), None))
    shares = pd.Series(times).rank(method="min").sub(1) / np.isfinite(times).sum()
    codes = np.floor(shares * (periods or _PERIODS))
    names = {
        code: f"{series.iloc[own.idxmin()]} to {series.iloc[own.idxmax()]}"
        for code, own in pd.Series(times).groupby(codes)
    }
    return codes.map(names).to_numpy(object)
