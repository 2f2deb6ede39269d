"""The parts of a result about an effect, and how one estimate reads."""

from __future__ import annotations

from math import isinf
from typing import Any, Literal, NamedTuple

import pandas as pd

from disproof.graphs import Node, Pair
from disproof.notes import Note
from disproof.wording import coverage, listing, number

Route = Literal["adjustment", "front door", "instrument", "experiment"]
Answer = Literal["above", "below", "depends on the graph", "too close to call", "unknown"]
WHOSE = {
    "ate": "averaged over all rows",
    "att": "among the treated",
    "atc": "among the untreated",
    "overlap": "weighted to the rows that overlap",
    "late": "among the rows whose treatment was moved",
}


class DoseResponse(NamedTuple):
    """The mean outcome if every row had each `dose` of the treatment, with an interval for each point."""

    dose: tuple[float, ...]
    mean: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


class Balance(NamedTuple):
    """The treated less the untreated, in standard deviations of `node`. For labels, the largest gap of any level."""

    node: Node
    before: float
    after: float


class Overlap(NamedTuple):
    """Whether the rows asked about have counterparts with the other value of a two-valued treatment.

    Attributes
    ----------
    sufficient : bool
        Whether `efficiency` is at least 0.1.
    efficiency : float
        The effective sample size for the estimand asked for, over the largest that any estimand has.
    effective_rows : (float, float)
        Of the untreated and of the treated, under the weights of the estimand that was reported.
    edges, untreated, treated : tuple
        Each group's histogram of the chance of treatment.
    balance : tuple of Balance
        Each adjustment column before and after weighting, the worst before first.
    """

    sufficient: bool
    efficiency: float
    effective_rows: tuple[float, float]
    edges: tuple[float, ...]
    untreated: tuple[int, ...]
    treated: tuple[int, ...]
    balance: tuple[Balance, ...]

    def to_frame(self) -> pd.DataFrame:
        """The balance of each adjustment column."""
        return pd.DataFrame(self.balance, columns=Balance._fields)


class Effect(NamedTuple):
    """One route's estimate, in the graphs that have the `assumed` arrows, each given as (cause, effect).

    Attributes
    ----------
    adjustment : tuple of nodes
        The columns held fixed.
    assumed : tuple of node pairs
        In a PAG, an assumed arrow into the treatment may also be a hidden common cause.
    zero : bool
        Whether these graphs have no causal path from the treatment to the outcome.
    estimand : {"ate", "att", "atc", "overlap", "late"}
        Whose effect this is. For a numeric treatment ``"ate"`` is the average slope.
    route : {"adjustment", "front door", "instrument", "experiment"}
    through : tuple
        The route's mediators, instruments or regimes.
    assumes : tuple of Note
        What must be true for the route to give the effect.
    doubts : tuple of Note
        Why nothing may be decided on this estimate, if so.
    contradicted : bool
        Whether the data contradict what this route rests on.
    error, dof, n_rows
        The standard error, its degrees of freedom, and the rows used.
    strength : float or None
        The first stage's F statistic, for an instrument or a regime. Below 10 is weak.
    risk_ratio, risk_ratio_interval : float and (float, float), or None
        For a two-valued outcome, by adjustment or within a trial.
    curve : DoseResponse or None
        For a numeric treatment, by adjustment or within a trial.
    overlap : Overlap or None
        For a two-valued treatment.
    """

    estimate: float
    interval: tuple[float, float]
    adjustment: tuple[Node, ...]
    assumed: tuple[Pair, ...]
    zero: bool
    estimand: str = "ate"
    route: Route = "adjustment"
    through: tuple[Any, ...] = ()
    assumes: tuple[Note, ...] = ()
    doubts: tuple[Note, ...] = ()
    contradicted: bool = False
    error: float = 0.0
    dof: float = 1.0
    n_rows: int = 0
    strength: float | None = None
    risk_ratio: float | None = None
    risk_ratio_interval: tuple[float, float] | None = None
    curve: DoseResponse | None = None
    overlap: Overlap | None = None


class Unidentified(NamedTuple):
    """Graphs, with the `assumed` arrows, whose effect gets no number, and the `reason`."""

    assumed: tuple[Pair, ...]
    reason: Note


class Experiment(NamedTuple):
    """Setting `node` at random shows the direction of `edges`. The estimates then differ by at most `spread_left`."""

    node: Node
    edges: tuple[Pair, ...]
    spread_left: float


def estimate_text(estimate: float, interval: tuple[float, float], alpha: float) -> str:
    """Such as "12.03 (95% interval 11.5 to 12.56)"."""
    ends = "unbounded" if isinf(interval[0]) else f"{number(interval[0], 4)} to {number(interval[1], 4)}"
    return f"{number(estimate, 4)} ({coverage(alpha)} interval {ends})"


def adjustment_text(nodes: tuple[Node, ...]) -> str:
    return f"adjusting for {listing(nodes, most=5)}" if nodes else "without adjustment"


def route_text(route: str, through: tuple[Any, ...], adjustment: tuple[Node, ...]) -> str:
    """Such as "by the instrument rain, adjusting for season"."""
    if route == "adjustment":
        return adjustment_text(adjustment)
    name = f"{route}s" if len(through) > 1 and route != "front door" else route
    return f"by the {name} {listing(through, most=4)}" + f", {adjustment_text(adjustment)}" * bool(adjustment)


def effect_text(effect: Effect, alpha: float) -> str:
    """Such as "1.2 (95% interval 1 to 1.4) among the treated, adjusting for age"."""
    if effect.zero and effect.interval == (0, 0):
        return "0, as no causal path joins them"
    text = f"{estimate_text(effect.estimate, effect.interval, alpha)} {WHOSE[effect.estimand]}"
    strength = (
        ""
        if effect.strength is None or effect.route == "experiment"
        else f" (first-stage F = {number(effect.strength)})"
    )
    return f"{text}, {route_text(effect.route, effect.through, effect.adjustment)}{strength}"
