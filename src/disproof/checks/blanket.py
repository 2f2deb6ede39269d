"""Is a node's Markov blanket all that a forecast of it needs?"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from disproof.checks.evidence.delays import reads_time, time_notes
from disproof.checks.evidence.identities import identity_notes
from disproof.checks.implications import Implication, judge, untested_notes
from disproof.checks.phrases import beyond_text, invalid_notes
from disproof.graphs import Claim, node_order
from disproof.independence import Outcomes, gains_in_time
from disproof.notes import Note
from disproof.options import Options, Seed
from disproof.regression import held_out_gains
from disproof.results import CheckResult, Verdict
from disproof.study import Study, open_study
from disproof.table import Rows
from disproof.wording import counted, indented, listing, p_text

_NO_OUTSIDER = "The blanket of {node} holds every other measured node, so no column is left to try."
_NO_GAIN = (
    "{node} depends on {columns:list} beyond its blanket, perhaps in its spread, but the forecast gains "
    "nothing. That still speaks against the graph: see test_graph()."
)


class Outsider(NamedTuple):
    """A node outside the blanket, and what it adds to the forecast.

    `gain` is the share of the blanket's held-out squared error that the column removes; chance makes it
    slightly negative. The other numbers are those of an `Implication`, with p-values of 1 where nothing is gained.
    """

    column: Hashable
    gain: float
    effect_size: float
    interval: tuple[float, float]
    p_value: float
    p_holm: float
    improves: bool


@dataclass(frozen=True, repr=False)
class BlanketTest(CheckResult):
    """Whether any node outside a Markov blanket improves the forecast of its centre.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
    p_value : float
        For all outside nodes together.
    node, blanket : node, tuple of nodes
    r_squared : float
        The share of the node's squared error that the blanket removes on held-out rows. On a log, every forecast
        also has the node's own past.
    outsiders : tuple of Outsider
        The tested nodes outside the blanket, the most helpful first.
    untestable : tuple of nodes
        Those that could not be tested. The notes say why.
    """

    verdict: Verdict
    p_value: float
    alpha: float
    node: Hashable
    blanket: tuple[Hashable, ...]
    r_squared: float
    outsiders: tuple[Outsider, ...]
    untestable: tuple[Hashable, ...]
    n_rows: int
    tolerance: float | None
    rows: Rows
    notes: tuple[str, ...]

    @property
    def improving(self) -> tuple[Hashable, ...]:
        """The outside nodes that improve the forecast, after allowing for how many were tried."""
        return tuple(outsider.column for outsider in self.outsiders if outsider.improves)

    def to_frame(self) -> pd.DataFrame:
        """One row for each tested node outside the blanket."""
        return pd.DataFrame(list(self.outsiders), columns=list(Outsider._fields))

    def summary(self) -> str:
        blanket = f"The blanket of {self.node} is {listing(self.blanket) or 'empty'}"
        if self.blanket and not np.isnan(self.r_squared):
            blanket += f", with R² = {self.r_squared:.2f} on held-out rows"
        if self.verdict == "untestable":
            return f"Untestable: see the notes for what stands in the way.\n{blanket}."
        tried = f"{counted(len(self.outsiders), 'column')} tried on {counted(self.n_rows, 'row')}"
        evidence = f"the forecast of {self.node}{beyond_text(self.tolerance)} ({p_text(self.p_value)}; {tried})"
        if not self.rejected:
            return (
                f"Not rejected: no column outside the blanket was found to improve {evidence}.\n{blanket}.\n"
                "This does not confirm the graph: a small gain, or one that needs two columns at once, could be missed."
            )
        shown = [outsider for outsider in self.outsiders if outsider.improves] or self.outsiders[:3]
        lines = [
            f"{outsider.column} cuts the squared error by {outsider.gain:.1%}, adjusted {p_text(outsider.p_holm)}"
            for outsider in shown
        ]
        return "\n".join([
            f"Rejected: columns outside the blanket improve {evidence}.", *indented(lines), f"{blanket}.",
            f"Next: give {shown[0].column} to the forecast, and ask repair() which edge is missing.",
        ])  # fmt: skip


def test_blanket(
    graph: Any,
    data: Any,
    node: Hashable,
    test: Any = "auto",
    *,
    alpha: float = 0.05,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> BlanketTest:
    """Check on held-out rows that no node outside the Markov blanket of `node` improves its forecast.

    A column counts against the graph only if it depends on `node` given the blanket, and also lowers the
    squared error on rows that the forecast was not fitted to.

    Parameters
    ----------
    graph, data, test, alpha, latent, selection, time, cluster, weights, tolerance, n_jobs, progress
        As for `test_graph`.
    node : observed node
        What is to be forecast.
    rng : int or Generator, optional
        Deals the rows into folds. Calls repeat without it.

    Returns
    -------
    BlanketTest

    Examples
    --------
    >>> rain, pump, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> data = {"rain": rain, "pump": pump, "level": rain - pump + noise}
    >>> test_blanket(["rain -> level", "pump"], data, "level").improving
    ('pump',)
    """
    options = Options.of(locals())
    return check_blanket(open_study(graph, data, options), node)


test_blanket.__test__ = False  # type: ignore[attr-defined]


def check_blanket(study: Study, node: Hashable) -> BlanketTest:
    """`test_blanket` on a study that is already open."""
    alpha, tolerance = study.options.alpha, study.options.tolerance
    graph = study.graph
    if not isinstance(node, Hashable) or node not in graph.observed:
        raise ValueError(f"node must be one of the observed nodes {listing(map(repr, graph.observed))}; got {node!r}.")
    blanket = tuple(node_order(graph.markov_blanket(node)))
    outside = node_order(set(graph.observed) - {node, *blanket})
    forecast = study.engine.space, node, blanket, outside
    r_squared, gains = (reads_time(study) and gains_in_time(*forecast)) or held_out_gains(*forecast)

    claims = [Claim(column, node, blanket, "blanket") for column in outside]
    outcomes = study.engine.run(claims)
    useless = np.array([gains[column] <= 0 for column in outside], bool) & outcomes.tested
    # Raising a p-value keeps it valid, so asking for a gain as well cannot add false alarms.
    records = outcomes.records.copy()
    records["p_value"][useless] = 1.0
    found = judge(claims, Outcomes(records), alpha=alpha, tolerance=tolerance)
    outsiders = sorted((_outsider(claim, gains[claim.x]) for claim in found.implications), key=_most_helpful)

    notes = invalid_notes(graph)
    if not outside:
        notes.append(Note("blanket_is_all", _NO_OUTSIDER, node=node))
    dependent = judge(claims, outcomes, alpha=alpha, tolerance=tolerance).implications
    if idle := [claim.x for claim in dependent if claim.rejected and gains[claim.x] <= 0]:
        notes.append(Note("dependent_without_gain", _NO_GAIN, node=node, columns=tuple(idle)))
    findings = *untested_notes(found.untested), *identity_notes(study, claims, outcomes), *found.notes
    return BlanketTest(
        verdict=found.verdict(graph, alpha),
        p_value=found.p_value,
        alpha=alpha,
        node=node,
        blanket=blanket,
        r_squared=r_squared,
        outsiders=tuple(outsiders),
        untestable=tuple(column for column, _ in found.untested),
        n_rows=study.table.n_complete,
        rows=study.rows,
        tolerance=tolerance,
        notes=(*notes, *study.notes, *findings, *time_notes(study, graph)),
    )


def _outsider(claim: Implication, gain: float) -> Outsider:
    return Outsider(claim.x, gain, claim.effect_size, claim.interval, claim.p_value, claim.p_holm, claim.rejected)


def _most_helpful(outsider: Outsider) -> tuple[bool, float]:
    return not outsider.improves, -np.nan_to_num(outsider.gain, nan=-np.inf)
