"""What `test_invariance` returns."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from disproof.adapters import Graph
from disproof.checks.changes.decision import aspect_text, next_step
from disproof.checks.phrases import beyond_text
from disproof.graphs import node_order
from disproof.groups import Aspect, Interval
from disproof.regression import Given
from disproof.results import CheckResult, Verdict
from disproof.table import Rows
from disproof.wording import SHOWN, counted, given_text, listing, number, p_text

_MOST_LISTED = 6


class Comparison(NamedTuple):
    """One node's mechanism, `given` its inputs, in one `environment` (a value of `column`) against the others.

    `aspect` is what differs most clearly, and `link` the input if that is a slope or a curve. `effect_size` is a
    partial correlation, as if the environment held half of the rows. `offset` (from the pooled curve) and `spread`
    (the noise's standard deviation) are in the node's units. `extrapolated` marks inputs that the other
    environments seldom reach.
    """

    node: Hashable
    column: Hashable
    environment: Any
    given: Given
    aspect: Aspect
    link: Hashable | None
    statistic: float
    p_value: float
    p_holm: float
    rejected: bool
    effect_size: float
    offset: float
    spread: float
    extrapolated: bool
    n_rows: int

    def describe(self) -> str:
        """The node, the environment, what moves and the evidence, in one line."""
        return (
            f"{self.node}{given_text(self.given)}: its {aspect_text(self.aspect, self.link)} differs where "
            f"{self.column} is {self.environment} (effect {self.effect_size:.2f}, adjusted {p_text(self.p_holm)})"
        )


class Slope(NamedTuple):
    """The least-squares slope of `node` on `parent` in one environment, in the caller's units.

    `expected` is the slope that one shared curve would show on the same rows. For a categorical node the
    slope is that of the share of `level`.
    """

    node: Hashable
    parent: Hashable
    column: Hashable
    environment: Any
    level: Any
    slope: float
    interval: Interval
    expected: float


@dataclass(frozen=True, repr=False)
class InvarianceTest(CheckResult):
    """Whether the mechanisms that a graph draws are the same in every environment.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
    p_value : float
        For all nodes and environments together. It alone decides.
    unstable : tuple of nodes
        The nodes whose mechanism differs, worst first.
    comparisons : tuple of Comparison
        Each tested node in each environment, worst first.
    slopes : tuple of Slope
        Each numeric link in each environment, with its 1 − alpha interval.
    free : tuple of nodes
        The roots, which may shift freely.
    untestable : tuple of nodes
        Other nodes that no environment could test. `untestable_reasons` says why, in the same order.
    environment : tuple of column names
    """

    verdict: Verdict
    p_value: float
    alpha: float
    unstable: tuple[Hashable, ...]
    comparisons: tuple[Comparison, ...]
    slopes: tuple[Slope, ...]
    free: tuple[Hashable, ...]
    untestable: tuple[Hashable, ...]
    untestable_reasons: tuple[str, ...]
    environment: tuple[Hashable, ...]
    n_rows: int
    tolerance: float | None
    graph: Graph
    rows: Rows
    notes: tuple[str, ...]

    @property
    def failures(self) -> tuple[Comparison, ...]:
        """The comparisons that fail on their own, after allowing for how many were made."""
        return tuple(found for found in self.comparisons if found.rejected)

    def to_frame(self) -> pd.DataFrame:
        """One row for each node and environment, worst first."""
        return pd.DataFrame(list(self.comparisons), columns=Comparison._fields)

    def slopes_frame(self) -> pd.DataFrame:
        """One row for each link and environment."""
        return pd.DataFrame(list(self.slopes), columns=Slope._fields)

    def summary(self) -> str:
        across = f"across {listing(self.environment)}"
        if self.verdict == "untestable":
            return (
                f"Untestable: no mechanism could be cleared {across}.\nNext: see the notes for what stands in the way."
            )
        tested = counted(len({found.node for found in self.comparisons}), "mechanism")
        evidence = f"({p_text(self.p_value)}; {tested} tested on {counted(self.n_rows, 'row')})"
        beyond = beyond_text(self.tolerance)
        if not self.rejected:
            return (
                f"Not rejected: no mechanism was found to differ {across}{beyond} {evidence}.\n"
                "This does not confirm the graph. A hidden cause that acts alike in every environment goes unseen."
            )
        lines = [f"Rejected: the mechanism of {listing(self.unstable)} differs {across}{beyond} {evidence}."]
        for node in self.unstable[:SHOWN]:
            worst = next(found for found in self.comparisons if found.node == node)
            lines += [f"  {worst.describe()}", f"    {self._by_environment(worst)}"]
        advice = f"look for a cause of {self.unstable[0]} that is missing or badly measured, and differs {across}"
        largest = max(found.effect_size for found in self.failures)
        return "\n".join([*lines, next_step(advice, largest, self.tolerance)])

    def _by_environment(self, worst: Comparison) -> str:
        place = worst.node, worst.column
        slopes = [s for s in self.slopes if (s.node, s.column) == place and s.parent == worst.link and s.level is None]
        own = [found for found in self.comparisons if (found.node, found.column) == place]
        if slopes and worst.aspect == "slope":
            name, values = "slope", {slope.environment: slope.slope for slope in slopes}
        elif worst.aspect not in ("mean", "spread") or pd.isna(worst.offset):
            name, values = "effect", {found.environment: found.effect_size for found in own}
        else:
            name = "spread" if worst.aspect == "spread" else "offset"
            values = {found.environment: getattr(found, name) for found in own}
        worst_first = [found.environment for found in own if found.environment in values]
        shown = node_order(values) if len(values) <= _MOST_LISTED else worst_first
        return f"{name}: {listing((f'{number(values[level])} in {level}' for level in shown), most=_MOST_LISTED)}"
