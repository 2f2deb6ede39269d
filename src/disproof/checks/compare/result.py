"""What `compare` returns, and how it reads."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from disproof.adapters import Graph
from disproof.results import Result, Verdict
from disproof.table import Rows
from disproof.wording import counted, indented, listing, number, p_text, pairs_text

_SHOWN = 10


class Candidate(NamedTuple):
    """One graph's place in a comparison.

    Attributes
    ----------
    rank : int
        From 1. Graphs that tie share it.
    score : float
        `fit`, less half the log of the number of rows for each unit of `size`. Higher is better.
    fit : float
        The held-out log-likelihood, less that of a graph with every arrow: 0 where no missing arrow helps.
    size : int
        The pairs that it leaves joined or, if it has further constraints and that is fewer, its edges.
    verdict, p_value
        Those of `test_graph`, together with `test_constraints` where there are constraints. They are no score.
    in_best : bool
        Whether the data cannot tell it from the first.
    p_worse : float
        The p-value for "it fits as well as the first".
    equivalent : tuple of names
        The other graphs that imply exactly the same.
    missing : tuple of node pairs
        The pairs whose dependence costs it most of its fit, worst first.
    """

    name: Hashable
    rank: int
    score: float
    fit: float
    size: int
    verdict: Verdict
    p_value: float
    in_best: bool
    p_worse: float
    equivalent: tuple[Hashable, ...]
    missing: tuple[tuple[Hashable, Hashable], ...]


@dataclass(frozen=True, repr=False)
class GraphComparison(Result):
    """Candidate graphs, ranked by held-out fit and size.

    Attributes
    ----------
    ranking : tuple of names
        Best first. Graphs that tie are in the order of their names.
    best : tuple of names
        The first, and those that the data cannot tell from it.
    candidates : tuple of Candidate
        In the order of `ranking`.
    """

    ranking: tuple[Hashable, ...]
    best: tuple[Hashable, ...]
    candidates: tuple[Candidate, ...]
    graphs: dict[Hashable, Graph]
    alpha: float
    n_rows: int
    rows: Rows
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """One row for each graph, best first."""
        return pd.DataFrame(list(self.candidates), columns=list(Candidate._fields))

    def summary(self) -> str:
        first, others = self.candidates[0], self.best[1:]
        rivals = (
            f"The data cannot tell it from {listing(others)}." if others else "The data favour it over every other."
        )
        lines = [
            f"{first.name} ranks first of {counted(len(self.ranking), 'graph')}, on {counted(self.n_rows, 'row')}."
        ]
        lines[0] += f" {rivals}" * (len(self.ranking) > 1)
        if first.verdict == "rejected":
            lines.append(f"But the data contradict {first.name} too. repair() looks for a graph that fits.")
        lines += indented(self.candidates, text=self._line, most=_SHOWN)
        return "\n".join([*lines, "Ranking first does not confirm a graph: it only orders these."])

    def _line(self, one: Candidate) -> str:
        first = self.candidates[0]
        verdict = one.verdict + f" ({p_text(one.p_value)})" * (one.verdict != "untestable")
        line = f"{one.rank}. {one.name}: fit {number(one.fit)}, size {one.size}, {verdict}"
        if one.name == first.name:
            return line
        if first.name in one.equivalent:
            return f"{line}; it implies the same as {first.name}, so no test of these rows can tell them apart"
        if one.in_best:
            return f"{line}; it fits no worse than {first.name}, as far as these rows show"
        own = [pair for pair in one.missing if set(pair) not in map(set, first.missing)] or one.missing
        where = f", mostly for leaving out {pairs_text(own, 2)}" if own else ""
        return f"{line}; it fits worse than {first.name} ({p_text(one.p_worse)}){where}"
