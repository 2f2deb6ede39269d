"""What `test_pairs` returns, and how it reads."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from disproof.adapters import Graph
from disproof.checks.implications import TRIVIAL, Implication, claims_frame
from disproof.checks.phrases import beyond_text
from disproof.graphs import Pair
from disproof.results import CheckResult, Verdict
from disproof.table import Rows
from disproof.wording import counted, indented, listing, p_text

Relation = Literal["independent", "dependent"]


class PairImplication(NamedTuple):
    """What the paths `predicted` for `x` and `y` given `given`, and what was `observed`.

    A predicted independence has the fields of an `Implication`. A predicted dependence never rejects: its
    `status` is "seen" or "not seen", and it has no `p_holm`. Observed "independent" means only that no
    dependence was found; `interval` says how much could remain.
    """

    x: Hashable
    y: Hashable
    given: tuple[Hashable, ...]
    predicted: Relation
    observed: Relation
    statistic: float
    dof: float
    p_value: float
    p_holm: float
    rejected: bool
    rule: str
    effect_size: float
    status: str
    interval: tuple[float, float]
    n_rows: int
    lag: int | None = None

    def describe(self) -> str:
        """The pair, the size of its dependence and the evidence, in one line."""
        return Implication._make(getattr(self, name) for name in Implication._fields).describe()


class UnsupportedEdge(NamedTuple):
    """An edge whose ends were not shown to depend given `given`, where the data allow at most `largest_effect`.

    `effect_size` is the estimate there. If the pair looks independent alone but not with its other paths blocked,
    the edge is `cancelled`, and `direct_effect` is the size that it then shows. Sizes are partial correlations.
    """

    x: Hashable
    y: Hashable
    given: tuple[Hashable, ...]
    largest_effect: float
    cancelled: bool
    direct_effect: float
    effect_size: float = np.nan

    def describe(self) -> str:
        """The pair and the effect that the data still allow, in one line."""
        where = f"given {listing(self.given, most=5)}" if self.given else "alone"
        direct = "; they are dependent once their other paths are blocked" if self.cancelled else ""
        if self.effect_size >= TRIVIAL:
            size = f"effect {self.effect_size:.2f}, at most {self.largest_effect:.2f}"
            return f"{self.x} and {self.y} {where}: the dependence ({size}) is too uncertain to count{direct}"
        bound = (
            f", though an effect up to {self.largest_effect:.2f} remains possible" if self.largest_effect >= 0 else ""
        )
        return f"{self.x} and {self.y} show no dependence {where}{bound}{direct}"


@dataclass(frozen=True, repr=False)
class PairsTest(CheckResult):
    """What the paths predict for every pair, and what the data show.

    Attributes
    ----------
    verdict, p_value
        For the predicted independences together. A missing dependence never rejects.
    implications : tuple of PairImplication
        Broken independences first, then dependences that were not seen, then the rest.
    unsupported_edges : tuple of node pairs
        Edges whose ends look independent, alone or with their other paths blocked. `unsupported` has the
        evidence, in the same order.
    supported_edges : tuple of node pairs
        Edges whose ends are dependent in both ways. That supports neither a direction nor a cause.
    untestable : tuple of node pairs
        Pairs with a prediction that could not be tested. The notes say why.
    """

    verdict: Verdict
    p_value: float
    alpha: float
    implications: tuple[PairImplication, ...]
    unsupported_edges: tuple[Pair, ...]
    unsupported: tuple[UnsupportedEdge, ...]
    supported_edges: tuple[Pair, ...]
    untestable: tuple[Pair, ...]
    n_rows: int
    test: str
    tolerance: float | None
    graph: Graph
    rows: Rows
    notes: tuple[str, ...]

    @property
    def violations(self) -> tuple[PairImplication, ...]:
        """The predicted independences that fail on their own, after allowing for how many were tested."""
        return tuple(claim for claim in self.implications if claim.rejected)

    def to_frame(self) -> pd.DataFrame:
        """One row for each tested prediction, the surprises first."""
        return claims_frame(self.implications, PairImplication._fields)

    def summary(self) -> str:
        apart = [claim for claim in self.implications if claim.predicted == "independent"]
        evidence = f"{counted(len(apart), 'independence')} tested on {counted(self.n_rows, 'row')}"
        beyond = beyond_text(self.tolerance)
        if self.rejected:
            lines = [
                f"Rejected: pairs that the paths keep apart move together{beyond} ({p_text(self.p_value)}; {evidence})."
            ]
            lines += indented(self.violations or apart[:3], text=PairImplication.describe)
        elif self.verdict == "untestable":
            lines = [f"Untestable: these data can neither contradict nor support the graph ({evidence})."]
        else:
            lines = [
                f"Not rejected: no predicted independence is broken{beyond} ({p_text(self.p_value)}; {evidence}). "
                "This does not confirm the graph."
            ]
        for rule, what in (
            ("alone", "pairs that should move together do"),
            ("collider", "colliders open as predicted"),
        ):
            seen = [c.status == "seen" for c in self.implications if c.predicted == "dependent" and c.rule == rule]
            lines += [f"{sum(seen):,} of {len(seen):,} {what}."] if seen else []
        if self.unsupported:
            lines.append(f"{counted(len(self.unsupported), 'unsupported edge')}:")
            lines += indented(self.unsupported, "unsupported", text=UnsupportedEdge.describe)
            lines.append("Unsupported is not absent: a real effect can be too weak to see, or cancelled by another.")
        if self.rejected:
            lines.append("Next: ask repair() for the smallest change that fits.")
        elif self.unsupported:
            lines.append("Next: before removing an edge, run test_interventions() on rows where its cause was set.")
        return "\n".join(lines)
