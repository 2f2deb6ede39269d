"""What `test_holdout` returns, and how it reads."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from disproof.checks.graph_test import GraphTest
from disproof.checks.holdout.searches import EdgeStability
from disproof.checks.implications import Implication
from disproof.results import CheckResult, Verdict, plain
from disproof.table import (
    Rows,
)
from disproof.wording import counted, pairs_text

STEADY = 0.8  # the share of resamples in which a steady edge recurs


@dataclass(frozen=True, repr=False)
class HoldoutTest(CheckResult):
    """A search's graph, tested on rows that the search never saw.

    Attributes
    ----------
    verdict, p_value
        Those of `graph_test`.
    graph : object
        What the search found, in the type that it returned.
    graph_test : GraphTest
        The test on the unseen rows.
    edge_stability : tuple of EdgeStability
        Every pair that the graph or a resample joins, the most frequent first.
    n_search_rows, n_rows, n_resamples : int
        The rows searched, the rows tested, and the repeated searches that finished.
    rows : Rows
        How `data` was read before it was split.
    held_out : ndarray of int
        The positions in `data` of the rows tested; none with `fresh`.
    """

    verdict: Verdict
    p_value: float
    alpha: float
    graph: Any
    graph_test: GraphTest
    edge_stability: tuple[EdgeStability, ...]
    n_search_rows: int
    n_rows: int
    n_resamples: int
    rows: Rows
    held_out: np.ndarray = field(compare=False)
    notes: tuple[str, ...]

    @property
    def implications(self) -> tuple[Implication, ...]:
        """The graph's claims on the unseen rows, worst first."""
        return self.graph_test.implications

    def to_frame(self) -> pd.DataFrame:
        """One row for each pair in `edge_stability`. The claims are in ``graph_test.to_frame()``."""
        return pd.DataFrame(list(self.edge_stability), columns=list(EdgeStability._fields))

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "graph": plain(self.graph_test.graph)}

    def summary(self) -> str:
        lines = [
            f"The search saw {counted(self.n_search_rows, 'row')}; its graph was tested on {self.n_rows:,} others."
        ]
        drawn = [edge for edge in self.edge_stability if edge.mark]
        if drawn:
            steady = [edge for edge in drawn if edge.frequency >= STEADY]
            lines.append(
                f"{len(steady):,} of its {counted(len(drawn), 'edge')} recur in at least {STEADY:.0%} "
                f"of {counted(self.n_resamples, 'resample')}."
            )
        doubts = {
            "Edges that come and go": [edge for edge in drawn if edge.frequency < STEADY],
            "Arrows whose direction comes and goes": [
                edge for edge in drawn if edge.mark in ("->", "o->") and edge.forward < STEADY <= edge.frequency
            ],
            "Missing here, but found in most resamples": [
                edge for edge in self.edge_stability if not edge.mark and edge.frequency > 0.5
            ],
        }
        lines += [
            f"{what}: {pairs_text([(edge.x, edge.y) for edge in edges])}." for what, edges in doubts.items() if edges
        ]
        return "\n".join([*lines, self.graph_test.summary()])
