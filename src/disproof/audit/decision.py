"""Where the effect lies against the threshold, and how sure that is, as codes with fields."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from disproof.audit.case import Case, Query
from disproof.audit.effect import by_trial, deciding_response
from disproof.audit.faults import Fault, broken_claims
from disproof.audit.findings import Finding
from disproof.audit.sentences import joined, say
from disproof.effects import WHOSE, Answer, EffectRange, StepResponse
from disproof.groups import Interval
from disproof.notes import Note
from disproof.results import Verdict


class Decision(NamedTuple):
    """The `answer` and its `words`: a statement, then its grounds.

    A `doubt` is why no estimate by this graph holds. `corrected` says that the meter error, undone, gives the answer.
    """

    answer: Answer
    words: Note
    doubt: str = ""
    corrected: bool = False


def decide_on_effect(case: Case, verdict: Verdict, findings: Sequence[Finding], faults: Sequence[Fault]) -> Decision:
    query, results = case.query, case.results
    if query is None:
        return Decision("unknown", joined([say(f"graph {verdict}"), _standing(case, verdict, faults)]))
    effect, sensitivity = results.get("effect_range"), results.get("sensitivity")
    among = "" if query.target_units == "ate" else f" {WHOSE[query.target_units]}"
    state = partial(say, treatment=query.treatment, outcome=query.outcome, line=query.line, among=among)
    if (response := deciding_response(results)) is not None:
        return _over_time(case, response, verdict, faults, state)
    if effect is None:
        return Decision("unknown", joined([state("unknown"), say("no number", reason=case.why_not("effect_range"))]))

    # Undoing a stand-in's error can identify an effect that adjustment alone does not.
    undone = None
    if (
        sensitivity is not None
        and sensitivity.identified
        and (sensitivity.route == "experiment" or not by_trial(effect))
    ):
        undone = sensitivity.corrected_interval
    depends = state("depends")
    if doubt := next(_doubts(case, effect, faults, undone is not None), ""):
        if effect.answer == "depends on the graph" and doubt in [_brief(note, faults) for note in effect.withheld]:
            return Decision(effect.answer, joined([depends, say("withheld", reason=doubt)]), doubt)
        return Decision("unknown", joined([state("unknown"), say("withheld", reason=doubt)]), doubt)

    rivals: EffectRange = results["rival_effects" if "rival_effects" in results else "effect_range"]
    side = _side(effect.interval, query)
    sides = {side, *(_side(one.interval, query) for one in rivals.resting)} - {None}
    if rivals.settled_by and _side(rivals.interval, query) is None and (side or len(sides) > 1):
        edges = tuple(say("open edge", x=x, y=y) for x, y in rivals.settled_by[:2])
        return Decision("depends on the graph", joined([depends, say("open directions", edges=edges)]))

    if side and effect.answer not in ("above", "below"):
        return Decision("too close to call", joined([state("too close"), say("routes uncertain")]))
    grounds = list(_grounds(case, verdict, effect, findings))
    code = (
        "one side by trial" if by_trial(effect) else "one side despite faults" if verdict == "rejected" else "one side"
    )
    corrected = False
    if undone is not None and _side(undone, query) != side:
        code, corrected, side = "one side once corrected", True, _side(undone, query)
    if side is None:
        return Decision("too close to call", joined([state("too close"), *grounds]), corrected=corrected)
    return Decision("above" if side == "above" else "below", joined([state(code, side=side), *grounds]), "", corrected)


def _over_time(
    case: Case, response: StepResponse, verdict: Verdict, faults: Sequence[Fault], state: Callable[..., Note]
) -> Decision:
    assert case.query is not None
    if doubt := response.obstacle or next(_undrawn_inputs(case, response, faults), ""):
        return Decision("unknown", joined([state("unknown"), say("withheld", reason=doubt)]), doubt)
    grounds = [
        state("held step, loop off" if response.feedback else "held step"),
        say({"rejected": "no shared cause", "not rejected": "survived", "untestable": "untested"}[verdict]),
    ]
    if (side := _side(response.interval, case.query)) is None:
        return Decision("too close to call", joined([state("too close"), *grounds]))
    return Decision(
        "above" if side == "above" else "below", joined([state("one side in the end", side=side), *grounds])
    )


def _undrawn_inputs(case: Case, response: StepResponse, faults: Sequence[Fault]) -> Iterator[Note]:
    """The faults that could bias a gain. Feedback, drawn or not, is allowed for, and so are the `adjusted` inputs."""
    graph, treatment, outcome = case.study.graph, response.treatment, response.outcome
    broken, ends = broken_claims(case.results), {"treatment": treatment, "outcome": outcome}
    moved, moving = {treatment, *graph.possible_descendants(treatment)}, {outcome, *graph.possible_ancestors(outcome)}
    if outcome not in moved and any(pair & moved and pair & moving for pair in broken):
        yield say("undrawn path", **ends)
    on_the_way, held = moved & moving - {treatment}, set(response.adjusted).intersection(graph.nodes)
    # Undrawn feedback would itself break the claims between the treatment and its effects.
    if all(found.kind == "drawn" for found in response.feedback):
        for fault in faults:
            if not on_the_way.isdisjoint(fault.nodes) and (fault.where or treatment in fault.nodes):
                yield say("shared cause", node=next(node for node in fault.nodes if node in on_the_way), **ends)
    for node in graph.observed:
        if node not in moved and node not in held and any(frozenset((node, end)) in broken for end in on_the_way):
            tied = frozenset((node, treatment)) in broken
            if tied or not graph.separated(node, treatment, held):
                yield say("shared input", node=node, **ends)


def _side(interval: Interval, query: Query) -> str | None:
    """Where the whole interval lies, if on one side. Without a threshold the sign is judged, and 0 is a third side."""
    low, high = interval
    if low > query.line:
        return "above"
    if high < query.line:
        return "below"
    if high > query.line:
        return None
    return "at most" if query.threshold is not None else "exactly" if low == high else None


def _standing(case: Case, verdict: Verdict, faults: Sequence[Fault]) -> Note:
    if faults and faults[0].check in ("graph", "pairs"):
        return say("first pair", x=faults[0].nodes[0], y=faults[0].nodes[1])
    if faults:
        return say("first fault", fault=faults[0].text)
    if case.study.graph.problems:
        return say("graph invalid")
    return say("nothing tested" if verdict == "untestable" else "not confirmed")


def _doubts(case: Case, effect: EffectRange, faults: Sequence[Fault], undone: bool) -> Iterator[str]:
    """Why there can be no decision, the weightiest reason first."""
    assert case.query is not None
    for fault in faults:
        if fault.check == "knowledge" and not by_trial(effect) and not set(fault.nodes).isdisjoint(effect.relevant):
            yield say("against knowledge", x=fault.nodes[0], y=fault.nodes[1])
    cured = undone and not effect.settled_by
    yield from (_brief(note, faults) for note in effect.withheld if not (cured and note.code == "hidden_cause"))
    if case.query.error_variance and "sensitivity" not in case.results and not by_trial(effect):
        yield say("meter not undone", reason=case.why_not("sensitivity"))
    repaired, side = case.results.get("repaired_effect"), _side(effect.interval, case.query)
    if repaired is not None and side and not by_trial(effect) and _side(repaired.interval, case.query) != side:
        low, high = repaired.interval
        if not all(low <= bound <= high for bound in effect.bounds):
            yield say("repair differs")


def _brief(reason: Note, faults: Sequence[Fault]) -> Note:
    """The first screen has no room for a long list. Claims near the effect can fail where the whole graph does not."""
    if (pairs := reason.fields.get("pairs", ())) and not faults:
        return say("fails nearby", x=pairs[0][0], y=pairs[0][1])
    if len(pairs) > 2:
        return say("fails widely", count=len(pairs), x=pairs[0][0], y=pairs[0][1])
    if reason.code == "negative_control":
        return Note(reason.code, reason.template, **{**reason.fields, "nodes": reason.fields["nodes"][:1]})
    return reason


def _grounds(case: Case, verdict: Verdict, effect: EffectRange, findings: Sequence[Finding]) -> Iterator[Note]:
    """What the estimate still assumes."""
    if not effect.resting:
        yield say("by meter")
        return
    if by_trial(effect):
        yield say("trial overrules" if verdict == "rejected" else "by trial")
        return
    if verdict == "rejected":
        yield say("other route" if any(one.contradicted for one in effect.routes) else "wrong elsewhere")
    else:
        yield say("untested" if verdict == "untestable" else "survived")
    graph, relevant = case.study.graph, set(effect.relevant)
    best, ends = effect.resting[0], {"treatment": effect.treatment, "outcome": effect.outcome}
    if best.route != "adjustment":
        yield say(f"assumes {best.route}", nodes=best.through, **ends)
        return
    if graph.covariates:
        yield say("assumes covariates", **ends)
        return
    unsettled = [one for one in findings if one.status == "unsettled" and {one.x, one.y} <= relevant]
    edges = sum(bool(one.mark) for one in unsettled)
    # In other graphs the rivals have shown that open directions do not matter.
    if edges and not graph.traits.circles and (graph.latent or graph.selection or graph.traits.hides_causes):
        yield say("assumes edges", count=edges)
    if len(unsettled) > edges:
        yield say("assumes gaps", count=len(unsettled) - edges)
