"""Graphs with lags, laid over windows of a time series."""

from __future__ import annotations

from collections.abc import Hashable
from numbers import Integral
from typing import Any, NamedTuple

import pandas as pd

from disproof.adapters.graph import Graph
from disproof.adapters.lags.process import read_process
from disproof.adapters.lags.rows import window_rows
from disproof.adapters.lags.tigramite import read_tigramite
from disproof.adapters.reading import parse_graph
from disproof.graphs import MAX_NODES
from disproof.table import as_frame, lag_name, mark_windows, option_column, window_notes, with_node_names
from disproof.wording import counted, listing


class Window(NamedTuple):
    """A graph over a few consecutive time steps, and a table with one row for each such stretch."""

    graph: Graph
    data: pd.DataFrame

    @property
    def notes(self) -> tuple[str, ...]:
        """The rows that were lost, and why."""
        return window_notes(self.data)

    def __repr__(self) -> str:
        lines = [f"{counted(len(self.data), 'window')} of {counted(self.data.shape[1], 'column')}", repr(self.graph)]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


def lagged(
    graph: Any,
    data: Any,
    *,
    time: Hashable | None = None,
    cluster: Hashable | None = None,
    max_lag: int | None = None,
    step: Any = None,
) -> Window:
    """Turn a series and a graph with lags into a window graph and table, as in ``test_graph(*lagged(graph, data))``.

    Every edge repeats at every step. Two nodes that share a cause from before the window are joined by ``<->``,
    so the window graph claims exactly the independences that hold in the endless process.

    Parameters
    ----------
    graph : object
        Anything that `as_graph` reads, with nodes such as ``"x[t-1]"`` or ``("x", 1)``; a plain name is the present.
        Or a graph whose edges have dowhy's attribute ``time_lag``. Or a fitted VARLiNGAM, or tigramite's results or
        their ``graph`` array, whose variables are the columns other than `time` and `cluster`, in order. A link
        within one step may be left open, as ``--`` or ``o-o``; the window is then of kind "cyclic".
    data : DataFrame
        One row for each time step, in each cluster.
    time : column name or True, optional
        Numbers or dates, in any order; True for the order of the rows. By default, the index if it holds dates, or
        else the order of the rows.
    cluster : column name, optional
        Tells separate series apart.
    max_lag : int, optional
        How far back the window reaches; by default, the graph's longest lag. A longer window also tests that no
        longer lag is missing, and has room for the causes of earlier nodes.
    step : number or Timedelta, optional
        The time from one row to the next; by default, the usual shortest gap. A gap that differs from it by more
        than a quarter is a hole.

    Returns
    -------
    Window
        `graph` and `data`. The present has the graph's names, and the past is named ``"x[t-1]"``. Rows are sorted
        by cluster and time, and no window spans two clusters or a hole. Other columns keep their present value.
        Its `notes`, and those of any result on it, count the rows that were lost.
    """
    parsed = read_tigramite(graph) or parse_graph(graph)
    process = read_process(parsed)
    frame = as_frame(data, process.observed)
    if parsed.names == "none" or parsed.text:
        options = {"time=": None if time is True else time, "cluster=": cluster}
        described = [option_column(frame, name, option).name for option, name in options.items() if name is not None]
        process = process.named_after([name for name in frame.columns if name not in described], parsed)
    if repeated := [repr(name) for name in frame.columns[frame.columns.duplicated()]]:
        raise ValueError(f"data has more than one column named {listing(repeated)}.")
    frame = with_node_names(frame, process.observed)

    shortest = max(process.longest_lag, 1)
    max_lag = shortest if max_lag is None else max_lag
    if not isinstance(max_lag, Integral) or max_lag < shortest:
        raise ValueError(f"max_lag must be a whole number, {shortest} or more for this graph; got {max_lag!r}.")
    if (size := len(process.variables) * (max_lag + 1)) > MAX_NODES:
        raise ValueError(f"The window would have {size:,} nodes; the limit is {MAX_NODES:,}.")
    past = [(name, lag) for lag in range(1, max_lag + 1) for name in process.observed]
    if clashes := [repr(lag_name(*node)) for node in past if lag_name(*node) in frame.columns]:
        raise ValueError(f"data already has the column {listing(clashes)}; pass the series without lagged copies.")

    order, ends, starts = window_rows(frame, time, cluster, max_lag, step)
    present = frame.iloc[order[ends]]
    columns = {lag_name(name, lag): frame[name].array.take(order[ends - lag]) for name, lag in past}
    table = pd.concat([present.reset_index(drop=True), pd.DataFrame(columns)], axis=1).set_axis(present.index)
    mark_windows(table, len(frame), starts)
    return Window(process.window_graph(max_lag), table)
