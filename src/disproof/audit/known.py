"""The comparison of a graph with background knowledge, as a check like the others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from disproof.adapters import Graph
from disproof.knowledge import Knowledge, Violation
from disproof.results import CheckResult, Verdict, plain
from disproof.wording import listing


@dataclass(frozen=True, repr=False)
class KnowledgeCheck(CheckResult):
    """Whether a graph agrees with what was known beforehand. No chance is involved, so `p_value` is 0 or 1."""

    verdict: Verdict
    p_value: float
    alpha: float
    violations: tuple[Violation, ...]
    graph: Graph
    notes: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row for each arrow on which the two disagree."""
        return pd.DataFrame([(*found, found.reason) for found in self.violations], columns=["x", "y", "reason"])

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "violations": plain(self.to_frame())}

    def summary(self) -> str:
        if self.violations:
            return f"Rejected: {listing(self.violations, most=5)}."
        return "Not rejected: no edge contradicts the knowledge. This does not confirm the graph."


def compare_with_knowledge(graph: Graph, knowledge: Knowledge) -> KnowledgeCheck:
    violations = tuple(knowledge.violations(graph))
    return KnowledgeCheck("rejected" if violations else "not rejected", float(not violations), 0.0, violations, graph)
