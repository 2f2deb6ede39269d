"""The end of an audit: the decision, the estimates, what would overturn them, repairs, and the one next step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isfinite
from typing import NamedTuple

from disproof.audit.case import Case, Results
from disproof.audit.decision import Decision
from disproof.audit.effect import by_trial, deciding_response
from disproof.audit.estimates import Estimate, size_of
from disproof.audit.faults import Fault
from disproof.audit.findings import Finding
from disproof.audit.sentences import joined, say
from disproof.checks import Trace
from disproof.effects import WHOSE, EffectRange
from disproof.notes import Note
from disproof.results import Verdict

_CURES = {
    "overlap": "find overlap", "estimand": "other question", "staggered": "other question",
    "few_rows": "some more rows",
    "extrapolation": "other contrast", "meter not undone": "check meter", "against knowledge": "mend graph",
}  # fmt: skip
_MOST_SAID = 3  # estimates of each standing
_MOST_TIMES = 25  # as many rows as that is no advice
# An interval's half-width is 1.96 standard errors; to be clear four times in five, a gap needs 2.8.
_POWER_FACTOR = (2.8 / 1.96) ** 2


class Advice(NamedTuple):
    """The decision in five parts: sentences, each with its `code` and `fields`. A part that does not apply is empty."""

    answer: Note
    effect: Note
    sensitivity: Note
    repairs: Note
    experiment: Note

    @property
    def statement(self) -> Note:
        """The first sentence of the `answer`."""
        return self.answer.fields["parts"][0]

    @property
    def grounds(self) -> Note:
        """The rest of it, which says how sure that is."""
        return joined(self.answer.fields["parts"][1:])

    def labelled(self) -> list[tuple[str, Note]]:
        """The parts that apply, each with its heading."""
        headings = "Decision", "Effect", "Sensitivity", "Repairs", "Next"
        return [(heading, text) for heading, text in zip(headings, self) if text]


def advise(
    case: Case, verdict: Verdict, decision: Decision, estimates: Sequence[Estimate], findings: Sequence[Finding],
    faults: Sequence[Fault], traces: Sequence[Trace],
) -> Advice:  # fmt: skip
    results = case.results
    leads = _leads(results, findings, traces) if faults else []
    return Advice(
        decision.words,
        joined(_effects(results, estimates)),
        joined(() if decision.doubt or deciding_response(results) is not None else _sensitivity(results)),
        joined(
            [*_feedback(traces), *_repairs(results, faults, leads)] or [say("no repair")] * (verdict == "not rejected")
        ),
        _for_the_graph(case, findings, faults, leads)
        if case.query is None
        else _for_the_effect(case, decision, estimates, faults),
    )


def _effects(results: Results, estimates: Sequence[Estimate]) -> Iterator[Note]:
    if "effect_range" not in results:
        return
    effect = results["effect_range"]
    groups: dict[str, list[Note]] = {"standing": [], "instead": [], "not standing": []}
    for one in estimates:
        code = "not standing" if one.doubt else "instead" if one.instead else "standing"
        groups[code].append(say("estimate", size=one.size, source=one.source))
    asked = {"title": effect.title, "whose": WHOSE[effect.estimand]}
    if not groups["standing"]:
        yield say("no estimate", **asked)
    yield from (say(code, estimates=joined(own[:_MOST_SAID], "; "), **asked) for code, own in groups.items() if own)


def _sensitivity(results: Results) -> Iterator[Note]:
    result = results.get("sensitivity")
    if result is None or not result.identified or not isfinite(result.robustness_value):
        return
    ends = {"cause": result.confounded, "outcome": result.outcome}
    routes = {one.route for one in getattr(results.get("effect_range"), "resting", ())}
    if result.route in routes - {"experiment"}:
        yield say("robustness", line=result.threshold, share=result.robustness_value, **ends)
        yield from [say("benchmark", node=one.node) for one in result.benchmarks if one.overturns][:1]
    if result.corrected is not None:
        yield say("corrected", size=size_of(result.corrected, result.corrected_interval, result.alpha))


def _feedback(traces: Sequence[Trace]) -> Iterator[Note]:
    found = [trace.nodes for trace in traces if trace.is_feedback]
    if arrows := tuple(say("arrow", x=measured, y=lever) for lever, measured in found):
        yield say("feedback", arrows=arrows)


def _repairs(results: Results, faults: Sequence[Fault], leads: Sequence[Trace]) -> Iterator[Note]:
    repair = results.get("repair")
    if repair is not None and repair.edits:
        yield say(
            f"edits {repair.after.verdict}" if repair.fits else "edits rejected",
            edits=tuple(edit.describe() for edit in repair.edits),
        )
        yield from (say("other edits", edit=edit.describe()) for edit in repair.alternatives[: repair.fits])
        return
    if repair is not None:
        yield say("no edit helps")
    if moved := [fault.nodes[0] for fault in faults if fault.where]:
        yield say("question causes", nodes=tuple(dict.fromkeys(moved)))
    yield from (say("lead", possibility=lead.possibility) for lead in leads[:1])


def _leads(results: Results, findings: Sequence[Finding], traces: Sequence[Trace]) -> list[Trace]:
    """The traces that a failure left, as against those that a true graph can show, the likeliest first."""
    cancelled = set(results["pairs"].unsupported_edges)
    leads = [
        trace
        for trace in traces
        if trace.kind != "near duplicates" and not (trace.kind == "control loop" and trace.nodes in cancelled)
    ]
    # One stand-in explains several refuted arrows at once, where each would need its own hidden cause.
    refuted = Counter(one.x for one in findings if one.mark and one.status == "ruled out")
    return sorted(leads, key=lambda trace: not (trace.kind == "stand-in" and refuted[trace.nodes[0]] > 1))


def _for_the_graph(case: Case, findings: Sequence[Finding], faults: Sequence[Fault], leads: Sequence[Trace]) -> Note:
    if (step := _undrawn_column(case.results)) is not None:
        return step
    if case.study.graph.problems or (faults and faults[0].check == "knowledge"):
        return say("mend graph")
    if any(lead.is_feedback for lead in leads):
        return say("draw feedback")
    for lead in leads:
        return say(lead.kind, nodes=lead.nodes)
    for fault in faults:
        return (
            say("review pair", x=fault.nodes[0], y=fault.nodes[1])
            if fault.nodes[1:]
            else say("find a cause", node=fault.nodes[0])
        )
    for edge in findings:
        if edge.mark and edge.status == "unsettled" and edge.x in case.settable and edge.y in case.study.graph.observed:
            return say("test edge", node=edge.x, effect=edge.y)
    return say("name an effect")


def _for_the_effect(case: Case, decision: Decision, estimates: Sequence[Estimate], faults: Sequence[Fault]) -> Note:
    query, effect = case.query, case.results.get("effect_range")
    assert query is not None
    ends = {"treatment": query.treatment, "outcome": query.outcome}
    if (response := deciding_response(case.results)) is not None:
        coarse = response.obstacle is not None and response.obstacle.code == "too_coarse"
        sure = decision.answer in ("above", "below")
        return say("log faster" if coarse else "step to be sure" if sure else "step test", **ends)
    if effect is None:
        return say("mend columns", **ends)
    if decision.answer == "too close to call":
        times = max(_rows_needed(one, query.line) for one in estimates if one.decides)
        return say("more rows", times=times) if times <= _MOST_TIMES else say("effect at line", line=query.line)
    if decision.answer == "depends on the graph":
        # An experiment on the treatment always settles it; one on a node that is easier to set may do as well.
        rivals: EffectRange = case.results["rival_effects" if "rival_effects" in case.results else "effect_range"]
        for experiment in rivals.experiments:
            if experiment.node in case.settable and not experiment.spread_left:
                return say("direct edges", node=experiment.node)
        if not decision.doubt:
            return say("say direction", **ends)
    if decision.answer in ("above", "below"):
        return say(("act, then mend" if faults else "act") if by_trial(effect) else "trial to be sure", **ends)
    if effect.blocking and (step := _undrawn_column(case.results)):
        return step
    return say(_CURES.get(getattr(decision.doubt, "code", ""), "trial to answer"), **ends)


def _undrawn_column(results: Results) -> Note | None:
    """The table may already hold the cause that a repair draws as hidden."""
    repair = results.get("repair")
    for edit in () if repair is None or not repair.fits else (*repair.edits, *repair.alternatives):
        if edit.stand_in is not None:
            return say("draw column", column=edit.stand_in, x=edit.x, y=edit.y)
    return None


def _rows_needed(one: Estimate, line: float) -> float:
    """By what factor the rows must grow to tell this estimate from the line, as its error falls with their root."""
    reach, gap = (one.interval[1] - one.interval[0]) / 2, abs(one.estimate - line)
    return _POWER_FACTOR * (reach / gap) ** 2 if gap else float("inf")
