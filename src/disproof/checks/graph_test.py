"""Do the data contradict the graph, and which missing arrow is to blame?"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from disproof.adapters import Graph
from disproof.checks.evidence.delays import claims_to_test
from disproof.checks.evidence.few_groups import EXPLAINED
from disproof.checks.evidence.floods import Fault, group_violations
from disproof.checks.evidence.testing import judge_claims, unclaimed_pairs
from disproof.checks.implications import MODERATE, TRIVIAL, Implication, claims_frame, untested_notes
from disproof.checks.phrases import beyond_text, invalid_notes
from disproof.checks.traces import read_traces, with_traces
from disproof.graphs import Pair
from disproof.independence import FisherC
from disproof.notes import Note
from disproof.options import Options, Seed, check_choice
from disproof.results import CheckResult, Verdict
from disproof.study import Study, open_study
from disproof.table import Rows
from disproof.wording import counted, indented, p_text

FLOOD = 8  # violations, from which they are shown in groups
_FISHER_ASIDE = "Fisher's C tests exact independence, so under a tolerance it is reported but does not decide."
_NO_CLAIMS = "Every pair of measured nodes is joined, so the graph claims no independence that could fail."


@dataclass(frozen=True, repr=False)
class GraphTest(CheckResult):
    """What the data say about the independences that a graph claims.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
        Not rejected is not confirmed: other graphs make the same claims.
    p_value : float
        For all the claims together. It alone decides.
    fisher_c : FisherC
        The textbook combination: `statistic`, `dof` and `p_value`.
    implications : tuple of Implication
        The tested claims, worst first.
    untestable : tuple of node pairs
        Non-adjacent pairs with no tested claim. `untestable_reasons` says why, in the same order.
    detectable_effect : float
        The effect size that a typical claim's test finds four times in five. Smaller ones may be missed.
    n_rows : int
        The rows that are complete on all nodes. Each claim uses its own, and its implication has their count.
    rows : Rows
        How the rows were read.
    """

    verdict: Verdict
    p_value: float
    alpha: float
    fisher_c: FisherC
    implications: tuple[Implication, ...]
    untestable: tuple[Pair, ...]
    untestable_reasons: tuple[str, ...]
    detectable_effect: float
    n_rows: int
    test: str
    tolerance: float | None
    graph: Graph
    rows: Rows
    notes: tuple[str, ...]

    @property
    def violations(self) -> tuple[Implication, ...]:
        """The claims that fail on their own, after allowing for how many were tested."""
        return tuple(claim for claim in self.implications if claim.rejected)

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        """The violations, grouped under a few possible faults: leads, which `repair` can put to the data."""
        return group_violations(self.graph, self.implications)

    def to_frame(self) -> pd.DataFrame:
        """One row for each tested claim, worst first."""
        return claims_frame(self.implications, Implication._fields)

    def summary(self) -> str:
        basis = f"{counted(len(self.implications), 'claim')} tested on {counted(self.n_rows, 'row')}"
        if self.verdict == "untestable":
            return (
                f"Untestable: these data can neither contradict nor support the graph ({basis}).\n"
                "Next: see the notes for what stands in the way."
            )
        evidence = f"({p_text(self.p_value)}; {basis})"
        beyond = beyond_text(self.tolerance)
        if self.rejected:
            return "\n".join([f"Rejected: the data contradict the graph{beyond} {evidence}.", *self._blame()])
        return "\n".join([f"Not rejected: no contradiction was found{beyond} {evidence}.", *self._caveats()])

    def _blame(self) -> list[str]:
        failed = self.violations
        shown = failed or self.implications[:3]
        broken = f"The data show dependence in {counted(len(failed), 'pair')} that the graph calls independent"
        if len(failed) >= FLOOD and self.faults:
            explained = sum(len(fault.violations) for fault in self.faults)
            share = "all of them" if explained == len(failed) else f"{explained:,} of them"
            lines = [f"{broken}. {counted(len(self.faults), 'fault')} could account for {share}:"]
            lines += indented(self.faults, "faults", text=Fault.describe)
        else:
            lines = [f"{broken}:" if failed else "No claim fails on its own, but too many come close. The closest:"]
            lines += indented(shown, text=Implication.describe)
        worst = shown[0]
        if self.tolerance is None and all(round(claim.effect_size, 2) < TRIVIAL for claim in shown):
            advice = f"every violation is trivial in size. If that is acceptable, pass tolerance={TRIVIAL}."
        elif groups := [note for note in self.notes if isinstance(note, Note) and note.code == EXPLAINED]:
            column = groups[0].fields["column"]
            advice = (
                f"add {column!r} to the graph. Within its groups, {worst.x} and {worst.y} show no dependence, "
                "so these rows ask for no arrow between the two."
            )
        elif worst.one_way and self.graph.adjacent(*worst.pair):
            advice = (
                f"the past of {worst.x} foretells its drawn cause {worst.y}. Look for feedback "
                f'(as_graph(..., kind="cyclic") draws it), an arrow the wrong way round, or noise in {worst.y}.'
            )
        else:
            advice = (
                f"look for a missing arrow or a hidden common cause between {worst.x} and {worst.y}, "
                "or ask repair() for the smallest change that fits."
            )
        return [*lines, f"Next: {advice}"]

    def _caveats(self) -> list[str]:
        lines = []
        if self.tolerance is not None:
            within = sum(claim.status == "within tolerance" for claim in self.implications)
            lines.append(f"Within tolerance: {within:,}. Inconclusive: {len(self.implications) - within:,}.")
        elif unsure := sum(claim.status == "inconclusive" for claim in self.implications):
            lines.append(f"{counted(unsure, 'claim')} could not be decided; see the notes.")
        if large := [claim for claim in self.implications if claim.effect_size >= MODERATE and claim.interval[0] > 0]:
            largest = max(large, key=lambda claim: claim.effect_size)
            lines.append(f"The largest dependence is too uncertain to count: {largest.describe()}.")
        # A foreign test can answer where no effect size exists.
        limit = f"An omitted effect below about {self.detectable_effect:.2f} (as a partial correlation)"
        missed = f"{limit} could have been missed. " if self.detectable_effect >= 0 else ""
        return [
            *lines,
            f"This does not confirm the graph. {missed}Other graphs can make the same claims.",
            "Next: effect_range() says whether those graphs disagree about the effect you care about.",
        ]


def test_graph(
    graph: Any,
    data: Any,
    test: Any = "auto",
    *,
    alpha: float = 0.05,
    combine: str = "auto",
    basis: str = "shipley",
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> GraphTest:
    """Test every independence that a graph's missing edges claim.

    Parameters
    ----------
    graph : anything that `as_graph` reads
        A networkx graph, a dowhy model, a causal-learn result, edge strings, or graph text or a file.
    data : DataFrame, dict of columns, array, or frame with ``to_pandas()``
        One column for each observed node; other columns are ignored. An array's are in node order.
    test : str, configured test or callable
        ``"auto"`` holds on curved, skewed, discrete and mixed data. Also ``"partial_correlation"``,
        ``"g_squared"``, ``"degenerate_gaussian"``, ``"gcm"``, ``GCM(learner)``, a callable
        ``(X, Y, Z=None) -> p`` or the name of a causal-learn test.
    alpha : float
        How often a true graph may be rejected.
    combine : {"auto", "fisher"}
        ``"fisher"`` lets Fisher's C decide. The default does not dilute one violation among hundreds.
        Under a `tolerance`, Holm's rule decides in place of either.
    basis : {"shipley", "local"}
        Each non-adjacent pair given the parents of both, or of the later one, which suits large graphs.
    latent, selection : nodes
        Nodes that were not measured, and nodes on which the rows were selected.
    time : column name or bool, optional
        The column that orders the rows; True for row order; False for independent rows. By default
        serial dependence is looked for in row order. Where the rows are a series, an arrow means "now or
        after a delay", and each claim is tested given the past.
    cluster : column name or list of them, optional
        Rows that share a value may be dependent, and are compared with each other.
    weights : column name, optional
        Sampling or censoring weights.
    tolerance : float, optional
        Reject only for an effect size beyond this, on the scale of a partial correlation.
    rng : int or Generator, optional
        For tests that draw at random. Calls repeat without it.
    n_jobs : int, optional
        Workers, as in joblib.
    progress : bool, optional
        By default a bar appears after two seconds, on a terminal or in a notebook.

    Returns
    -------
    GraphTest

    Examples
    --------
    >>> from disproof import datasets
    >>> cells = datasets.sachs()
    >>> test_graph(cells.graph, cells.data).verdict
    'rejected'
    """
    options = Options.of(locals())
    check_choice("combine", combine, ("auto", "fisher"))
    check_choice("basis", basis, ("shipley", "local"))
    study = open_study(graph, data, options)
    result = check_graph(study, combine=combine, basis=basis)
    return with_traces(result, read_traces(study, graph_test=result))


test_graph.__test__ = False  # type: ignore[attr-defined]


def check_graph(
    study: Study, graph: Graph | None = None, *, combine: str = "auto", basis: str = "shipley"
) -> GraphTest:
    """`test_graph` on a study that is already open, for its own graph or another over the same nodes."""
    alpha, tolerance = study.options.alpha, study.options.tolerance
    graph = study.graph if graph is None else graph
    claims = claims_to_test(study, graph, basis)
    found = judge_claims(study, graph, claims, combine)
    reasons = {**unclaimed_pairs(graph, claims), **found.untested}

    notes = invalid_notes(graph)
    if combine == "fisher" and tolerance is not None:
        notes.append(Note("fisher_not_deciding", _FISHER_ASIDE))
    if not claims and not reasons:
        notes.append(Note("no_claims", _NO_CLAIMS))
    return GraphTest(
        verdict=found.verdict(graph, alpha),
        p_value=found.p_value,
        alpha=alpha,
        fisher_c=found.fisher_c,
        implications=found.implications,
        untestable=tuple(reasons),
        untestable_reasons=tuple(reasons.values()),
        detectable_effect=found.detectable_effect,
        n_rows=study.table.n_complete,
        rows=study.rows,
        test=study.engine.test.name,
        tolerance=tolerance,
        graph=graph,
        notes=(*notes, *study.notes, *untested_notes(reasons), *found.notes),
    )
