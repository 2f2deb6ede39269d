"""The public call: split the rows, search on one part, and test on the other."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from disproof.adapters import default_names
from disproof.checks.graph_test import check_graph
from disproof.checks.holdout.result import HoldoutTest
from disproof.checks.holdout.searches import Search, edge_stability, run_search, search_again
from disproof.checks.traces import read_traces, with_traces
from disproof.independence import Engine
from disproof.notes import Note
from disproof.options import Options, Seed, check_count, check_share
from disproof.study import open_study
from disproof.table import (
    MIN_ROWS,
    Origin,
    Table,
    as_frame,
    find_columns,
    read_table,
    resample_rows,
    split_rows,
    split_unit,
)
from disproof.wording import counted

_SMALL_RESAMPLES = "Each resample holds {share:.0%} of the searched rows, so weak edges recur less often."
_FAILED = "The search failed on {failures:,} of {resamples:,} resamples, first with {error}"


def test_holdout(
    search: Search,
    data: Any,
    test: Any = "auto",
    *,
    fresh: Any = None,
    share: float = 0.5,
    resamples: int = 20,
    alpha: float = 0.05,
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> HoldoutTest:
    """Run a search on some rows, test its missing arrows on the rest, and see how often its edges recur.

    Parameters
    ----------
    search : callable
        ``search(frame)`` returns anything that `as_graph` reads. `frame` is a DataFrame of some of the rows,
        without the columns that options name. Unnamed nodes are matched to its columns by position.
    data : DataFrame, dict of columns, array, or frame with ``to_pandas()``
        Dependent rows are split by blocks of time or by whole clusters. An array's columns are X1, X2, ...
    fresh : like `data`, optional
        Rows that the search must not see. With them, all of `data` is searched and all of `fresh` is tested.
    share : float
        The share of `data` that each search sees.
    resamples : int
        How often the search is repeated for `edge_stability`; 0 skips that.
    test, alpha, time, cluster, weights, tolerance, rng, n_jobs, progress
        As for `test_graph`. `rng` also chooses the rows and seeds the global generators during each search.
        `n_jobs` also spreads the searches.

    Returns
    -------
    HoldoutTest

    Examples
    --------
    >>> from disproof import datasets
    >>> cars = datasets.auto_mpg()
    >>> test_holdout(lambda frame: list(frame.columns), cars.data).verdict  # a graph without edges
    'rejected'
    """
    if not callable(search):
        raise TypeError(
            "search must be a function from a DataFrame to a graph, such as lambda frame: pc(frame.to_numpy()); "
            f"got {type(search).__name__}. To test a graph that you already hold, use test_graph."
        )
    options, share = Options.of(locals()), check_share("share", share)
    resamples = check_count("resamples", resamples, least=0)
    unnamed = default_names(data.shape[-1]) if isinstance(data, np.ndarray) and data.ndim else []
    frame = as_frame(data, unnamed)
    offered = _without_options(frame, options)
    layout = _layout(frame, offered, options)
    # Built first, so that a bad option is refused before a slow search.
    seed = Engine(layout, options).options.seed

    if fresh is None:
        first, second = split_rows(layout, share, seed)
        if min(len(first), len(second)) < MIN_ROWS:
            raise ValueError(
                f"share={share:g} leaves {counted(len(first), 'row')} to search and {len(second):,} to test; "
                f"each part needs at least {MIN_ROWS}."
            )
        held_out = np.sort(layout.positions[second])
        unseen = frame.iloc[held_out]
        notes = [Note("split", "The data were split by {unit}.", unit=split_unit(layout))]
        time = True if time is None and layout.design.kind == "series" and layout.clock is None else time
    else:
        first, unseen, notes = np.arange(layout.n_rows), as_frame(fresh, list(frame.columns)), []
        held_out = np.zeros(0, int)
        _refuse_seen_rows(offered, unseen)
        if resamples:
            notes.append(Note("small_resamples", _SMALL_RESAMPLES, share=share))

    source = run_search(search, offered.take(layout.positions[first]), seed)
    study = open_study(source.graph, unseen, replace(options, time=time))
    tested = check_graph(study)
    tested = with_traces(tested, read_traces(study, graph_test=tested))

    seeds = range(seed + 1, seed + 1 + resamples)
    samples = {own: layout.positions[resample_rows(layout, share, own)] for own in seeds}
    found = search_again(search, offered, samples, options)
    graphs = [edges for edges in found if not isinstance(edges, str)]
    if failures := [error for error in found if isinstance(error, str)]:
        notes.append(Note("search_failed", _FAILED, failures=len(failures), resamples=resamples, error=failures[0]))
    return HoldoutTest(
        verdict=tested.verdict,
        p_value=tested.p_value,
        alpha=options.alpha,
        graph=source.restore(source.graph),
        graph_test=tested,
        edge_stability=edge_stability(source.graph.edges, graphs),
        n_search_rows=len(first),
        n_rows=tested.n_rows,
        n_resamples=len(graphs),
        rows=replace(layout.rows, _origin=Origin.of(options.call, frame, list(offered.columns), options.row_columns)),
        held_out=held_out,
        notes=(*notes, *source.notes, *tested.notes),
    )


test_holdout.__test__ = False  # type: ignore[attr-defined]


def _without_options(frame: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The columns that the search may see."""
    kept = np.ones(frame.shape[1], bool)
    for name in options.row_columns:
        with suppress(ValueError):  # a level of the index, or a bad name, which reading the rows refuses
            kept[find_columns(frame, [name])[0]] = False
    return frame.loc[:, kept]


def _layout(frame: pd.DataFrame, offered: pd.DataFrame, options: Options) -> Table:
    """The order and dependence of the rows. The nodes are not known yet, so no column may cost a row or raise."""
    find_columns(offered, list(offered.columns), "name")
    rough = {name: frame[name].array for name in frame.columns if name not in offered.columns}
    for name, series in offered.items():
        values = series.to_numpy(float, na_value=np.nan) if series.dtype.kind in "fiub" else _rough_numbers(series)
        usable = np.isfinite(values)
        rough[name] = (
            values if usable.all() else np.where(usable, values, np.median(values[usable]) if usable.any() else 0)
        )
    table = as_frame(rough, []).set_axis(frame.index)
    return read_table(table, list(offered.columns), time=options.time, cluster=options.cluster, weights=options.weights)


def _rough_numbers(series: pd.Series) -> np.ndarray:
    if series.dtype.kind in "mM":
        return series.rank().to_numpy(float)
    codes, distinct = pd.factorize(series.astype(str))
    numbers = pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float, na_value=np.nan)
    return numbers[codes] if 2 * np.isfinite(numbers).sum() > len(numbers) else codes.astype(float)


def _refuse_seen_rows(searched: pd.DataFrame, fresh: pd.DataFrame) -> None:
    """Where rows hardly ever repeat by chance, a repeated row is the same row."""
    shared = [name for name in searched.columns if name in fresh.columns and searched[name].dtype.kind in "fiu"]
    if not shared:
        return
    old, new = (pd.util.hash_pandas_object(rows[shared], index=False) for rows in (searched, fresh))
    repeated = int(new.isin(old).sum())
    if old.duplicated().mean() < 0.01 and repeated > max(MIN_ROWS, len(new) / 10):
        raise ValueError(f"{repeated:,} of the {len(new):,} rows in fresh are also in data. Leave them out of one.")
