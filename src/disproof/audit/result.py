"""What `audit` returns, and how it reads."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from disproof.adapters import Graph
from disproof.audit.advice import Advice
from disproof.audit.case import NotRun, Query
from disproof.audit.effect import deciding_response
from disproof.audit.estimates import Estimate
from disproof.audit.faults import Fault, flood
from disproof.audit.findings import Finding
from disproof.audit.sentences import joined, say
from disproof.checks import Trace, beyond_text
from disproof.effects import Answer
from disproof.notes import Note
from disproof.results import CheckResult, Verdict
from disproof.table import Rows
from disproof.wording import counted, indented, p_text

_FAULTS_SHOWN = 2  # for each check


@dataclass(frozen=True, repr=False)
class Audit(CheckResult):
    """What the data rule out, what survives, and whether the unsettled rest changes a decision.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
    p_value : float
        For all the checks together. It alone decides, and is 0 if the graph contradicts the knowledge.
    checks : dict of name to result
        Each check that ran. Those that can reject ran at their share of `alpha`.
    not_run : tuple of NotRun
        The other checks, each with the reason and the data that it needs.
    faults : tuple of Fault
        What the rejecting checks found, and at which nodes.
    ruled_out, supported, unsettled : tuple of Finding
        Together, every edge and every pair without one, once. Supported is not confirmed.
    traces : tuple of Trace
        What might lie behind the results: possibilities, never verdicts.
    query : Query or None
        The effect that was asked about.
    answer : {"above", "below", "too close to call", "depends on the graph", "unknown"}
        Where it lies against the threshold, or 0. Without a query, "unknown".
    estimates : tuple of Estimate
        Those that the answer rests on, then the others, each with any reason not to rely on it.
    advice : Advice
        The parts of `decision`.
    rows : Rows
        How the rows were read.
    date, version : str
        When the audit was made, and by which release.
    """

    verdict: Verdict
    p_value: float
    alpha: float
    checks: dict[str, Any]
    not_run: tuple[NotRun, ...]
    faults: tuple[Fault, ...]
    ruled_out: tuple[Finding, ...]
    supported: tuple[Finding, ...]
    unsettled: tuple[Finding, ...]
    traces: tuple[Trace, ...]
    query: Query | None
    answer: Answer
    estimates: tuple[Estimate, ...]
    advice: Advice
    n_rows: int
    rows: Rows
    tolerance: float | None
    graph: Graph
    date: str
    version: str
    notes: tuple[str, ...]

    @property
    def decision(self) -> str:
        """The answer, the estimates, their sensitivity, suggested repairs and the next step."""
        return "\n".join(f"{heading}: {text}" for heading, text in self.advice.labelled())

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those ruled out, then the unsettled, then the supported."""
        return (*self.ruled_out, *self.unsettled, *self.supported)

    @property
    def headline(self) -> str:
        """The verdict, in one sentence."""
        beyond = beyond_text(self.tolerance)
        if self.verdict == "untestable":
            return "Untestable: these data can neither contradict nor support the graph."
        if not self.rejected:
            return f"Not rejected: no check contradicted the graph{beyond}. That does not confirm it."
        if all(fault.check == "knowledge" for fault in self.faults):
            return "Rejected: the graph contradicts what you know."
        return f"Rejected: the data contradict the graph{beyond}."

    @property
    def basis(self) -> str:
        """The p-value and the rows behind the verdict."""
        chance = self.verdict != "untestable" and not any(fault.check == "knowledge" for fault in self.faults)
        evidence = f"{p_text(self.p_value)} over all checks, at a false-alarm rate of {100 * self.alpha:g}%; " * chance
        return f"{evidence}{counted(len(self.graph.nodes), 'node')} and {self.rows_used}"

    @property
    def rows_used(self) -> Note:
        """How many rows there were, in words."""
        rows, ordinary = self.rows, self.checks["graph"].n_rows
        parts = [say("rows" if rows.n_used == rows.n_given else "some rows", used=rows.n_used, given=rows.n_given)]
        if rows.design not in ("independent", "sorted"):
            parts.append(
                say(
                    f"rows {rows.design}" if rows.n_groups or rows.design == "series" else "rows alike",
                    groups=rows.n_groups,
                )
            )
        parts += [say("rows weighted", column=rows.weights)] * (rows.weights is not None)
        return joined(parts + [say("rows ordinary", count=ordinary)] * (ordinary < self.n_rows), ", ")

    @property
    def best_estimate(self) -> str:
        """The estimate that the answer rests on, if it is a single one with bounds, in plain words."""
        deciding, effect = [one for one in self.estimates if one.decides], self.checks.get("effect_range")
        if len(deciding) != 1 or deciding[0].size.code != "size":
            return ""
        slope = effect is None or effect.title.fields["values"] is None
        return say("best estimate", each=say("each unit") if slope else "", **deciding[0].size.fields)

    def cautions(self) -> dict[str, str]:
        """For each check whose own numbers must not be taken for the effect, the reason."""
        found: dict[str, str] = {"repaired_effect": say("edits fitted")}
        if deciding_response(self.checks) is not None:
            found.update(
                dict.fromkeys(("effect_range", "routes", "rival_effects", "sensitivity"), say("no static effect"))
            )
        elif self.answer == "unknown":
            found["sensitivity"] = say("examines doubted")
        return {**{one.check: one.doubt for one in self.estimates[:1] if one.doubt}, **found}

    def fault_lines(self) -> list[str]:
        """One sentence for each rejecting check, with its worst findings."""
        texts = defaultdict(list)
        for fault in self.faults:
            texts[fault.check].append(fault.text)
        if causes := flood(self.checks["graph"]):
            texts["graph"] = [*causes]
        return [
            f"The {check} check fails: {'; '.join(own[:_FAULTS_SHOWN])}"
            + (f"; and {len(own) - _FAULTS_SHOWN:,} more." if len(own) > _FAULTS_SHOWN else ".")
            for check, own in texts.items()
        ]

    def clues(self) -> list[str]:
        """The `traces` in words, each with every possibility that it leaves open. `advice` names the feedback."""
        readings = defaultdict(list)
        for trace in self.traces:
            if not trace.is_feedback:
                readings[trace.evidence].append(trace.possibility)
        return [
            say("clue", evidence=evidence, possibilities=reduce(lambda a, b: say("or", first=a, second=b), own))
            for evidence, own in readings.items()
        ]

    def to_frame(self) -> pd.DataFrame:
        """One row for each of the `findings`."""
        return pd.DataFrame(list(self.findings), columns=list(Finding._fields))

    def to_dict(self) -> dict[str, object]:
        return {**super().to_dict(), "decision": self.decision}

    def to_html(
        self, path: str | os.PathLike[str] | None = None, *, title: str | None = None,
        labels: Mapping[Hashable, str] | None = None,
    ) -> str:  # fmt: skip
        """The audit as one self-contained page, which works offline and prints well.

        Parameters
        ----------
        path : str or path, optional
            Where to write it, as UTF-8.
        title : str, optional
        labels : mapping of name to str, optional
            What to call nodes, other columns and their values, such as ``{"wt82_71": "weight gain (kg)"}``.

        Returns
        -------
        str
            The page.
        """
        from disproof.report import to_html

        if labels is not None and not hasattr(labels, "items"):
            raise TypeError(f"labels must map names to what the page calls them; got a {type(labels).__name__}.")
        readable = {} if labels is None else {name: str(label) for name, label in labels.items()}
        text = to_html(self, standalone=True, title=title, labels=readable)
        if path is not None:
            Path(path).expanduser().write_bytes(text.encode("utf-8", "xmlcharrefreplace"))
        return _Page(text)

    def _repr_html_(self) -> str:
        from disproof.report import to_html

        return to_html(self, standalone=False, title=None, labels={})

    def summary(self) -> str:
        """The verdict and the decision, then the details."""
        return "\n".join([*self._conclusion(), "", "Details", *self._details()])

    def _conclusion(self) -> list[str]:
        groups = ("ruled out", self.ruled_out), ("unsettled", self.unsettled), ("supported", self.supported)
        counts = ", ".join(f"{len(findings):,} {status}" for status, findings in groups)
        return [
            f"{self.headline} ({self.basis})",
            *(f"  {line}" for line in self.fault_lines()),
            f"Arrows and missing arrows: {counts} (survived a test; not confirmed).",
            self.decision,
        ]

    def _details(self) -> list[str]:
        lines = []
        for title, findings in (("Ruled out as drawn", self.ruled_out), ("Unsettled", self.unsettled)):
            lines += [f"{title}:"] * bool(findings) + indented(findings, text=Finding.describe)
        lines += [f"Clue: {note}" for note in self.clues()]
        return lines + [f"Not run: {check} ({reason}). It needs {needs}." for check, reason, needs in self.not_run]


class _Page(str):
    """A page's text, which does not flood a notebook when `to_html` ends a cell."""

    def __repr__(self) -> str:
        return f"<HTML page of {counted(len(self), 'character')}>"
