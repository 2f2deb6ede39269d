"""What `test_constraints` returns, and how it reads."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from math import isfinite
from typing import Literal, NamedTuple

import pandas as pd

from disproof.adapters import Graph
from disproof.checks.phrases import beyond_text
from disproof.graphs import Pair
from disproof.results import CheckResult, Verdict
from disproof.table import Rows
from disproof.wording import counted, indented, listing, number, p_text, pairs_text

Status = Literal["violated", "not rejected", "within tolerance", "inconclusive", "untested"]
_NOUNS = {"verma": "Verma constraint", "instrument": "set of instruments", "tetrad": "tetrad"}


class TestedConstraint(NamedTuple):
    """One constraint, and how it fared.

    Attributes
    ----------
    kind : {"verma", "instrument", "tetrad"}
    nodes : tuple
        The columns that it reads: the instruments, the treatments and the outcome; a tetrad's a, b, c and d, in
        cov(a, c) cov(b, d) = cov(a, d) cov(b, c); or a Verma constraint's pair and the nodes held. Then the rest.
    statement, assumes : Note
        What it says, with each node's role among the fields, and what it needs besides the graph.
    pairs : tuple of node pairs
        An edge within one of these would break it.
    p_value : float
        For this constraint alone, on its assumptions. NaN if it is untested.
    p_holm : float
        The value that decides: it allows for the other constraints, the tolerance and any failed assumption.
    reason : Note or None
        Why it is inconclusive or untested.
    estimates : tuple of float
        The effect that each instrument gives, where there is one treatment and all are numbers.
    """

    kind: str
    nodes: tuple[Hashable, ...]
    statement: str
    assumes: str
    pairs: tuple[Pair, ...]
    status: Status
    statistic: float
    dof: int
    p_value: float
    p_holm: float
    effect_size: float
    interval: tuple[float, float]
    n_rows: int
    reason: str | None
    estimates: tuple[float, ...]

    @property
    def rejected(self) -> bool:
        return self.status == "violated"

    def describe(self) -> str:
        """The constraint, the size of its misfit and the evidence, in one line."""
        if not isfinite(self.p_holm):
            return f"{self.statement}: {self.status}, because {self.reason}"
        found = f"they give {listing(map(number, self.estimates))}; " if self.estimates else ""
        return f"{self.statement}: {found}misfit {self.effect_size:.2f}, adjusted {p_text(self.p_holm)}"


@dataclass(frozen=True, repr=False)
class ConstraintTest(CheckResult):
    """What the data say about the constraints that a graph's hidden causes imply.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
    p_value : float
        For all the constraints together. It alone decides.
    constraints : tuple of TestedConstraint
        Worst first; the inconclusive and untested come last.
    suspects : tuple of node pairs
        The pairs that best account for the violated constraints.
    untestable : tuple of node pairs
        Non-adjacent pairs that neither an independence nor a constraint with an answer covers.
    """

    verdict: Verdict
    p_value: float
    alpha: float
    constraints: tuple[TestedConstraint, ...]
    suspects: tuple[Pair, ...]
    untestable: tuple[Pair, ...]
    n_rows: int
    rows: Rows
    tolerance: float | None
    graph: Graph
    notes: tuple[str, ...]

    @property
    def violations(self) -> tuple[TestedConstraint, ...]:
        """The constraints that fail on their own, after allowing for how many were tested."""
        return tuple(constraint for constraint in self.constraints if constraint.rejected)

    def to_frame(self) -> pd.DataFrame:
        """One row for each constraint, worst first."""
        return pd.DataFrame(list(self.constraints), columns=list(TestedConstraint._fields))

    def summary(self) -> str:
        decided = [constraint for constraint in self.constraints if isfinite(constraint.p_holm)]
        basis = f"{counted(len(decided), 'constraint')} tested on {counted(self.n_rows, 'row')}"
        if self.verdict == "untestable":
            return f"Untestable: no constraint beyond independence can contradict or support the graph ({basis})."
        evidence = f"{beyond_text(self.tolerance)} ({p_text(self.p_value)}; {basis})."
        shown = (self.violations or decided[:3]) if self.rejected else decided
        assumed = [f"A {_NOUNS[kind]} assumes {what}." for kind, what in {c.kind: c.assumes for c in shown}.items()]
        if not self.rejected:
            caveat = "This does not confirm the graph: other graphs can imply the same constraints."
            return "\n".join([f"Not rejected: no constraint was contradicted{evidence}", *assumed, caveat])
        pairs = pairs_text(self.suspects)
        lines = [
            f"Rejected: the data contradict what the graph's hidden causes imply{evidence}",
            "These do not hold:" if self.violations else "None fails on its own, but too many come close. The closest:",
            *indented(shown, text=TestedConstraint.describe),
            *assumed,
            f"Next: look for a missing arrow or another hidden cause in {'one of ' * (len(self.suspects) > 1)}{pairs}.",
        ]
        return "\n".join(lines)
