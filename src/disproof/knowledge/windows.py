"""The nodes of a window from `lagged`, as variables at steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import TYPE_CHECKING

from disproof.graphs import Node, Pair
from disproof.table import lag_name, lag_of

if TYPE_CHECKING:
    pass

Steps = Mapping[Node, tuple[Node, int]]


def window_steps(nodes: Sequence[Node]) -> Steps:
    """Each node's variable and lag, if the nodes are the same variables at each of several steps, or else nothing."""
    lags = {node: lag_of(node)[1] for node in nodes}
    present = [node for node in nodes if not lags[node]]
    if len(present) * (max(lags.values()) + 1) != len(nodes) or len(present) == len(nodes):
        return {}
    steps = {lag_name(name, lag): (name, lag) for lag in range(max(lags.values()) + 1) for name in present}
    return steps if steps.keys() == lags.keys() else {}


def at_every_step(arrow: Pair, steps: Steps) -> list[Pair]:
    if not all(node in steps for node in arrow):
        return [arrow]
    (u, u_lag), (v, v_lag) = steps[arrow[0]], steps[arrow[1]]
    shifted = ((lag_name(u, u_lag + shift), lag_name(v, v_lag + shift)) for shift in count(-min(u_lag, v_lag)))
    return list(takewhile(lambda copy: all(node in steps for node in copy), shifted))
