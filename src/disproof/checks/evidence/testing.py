"""From a graph's claims to their judgement, with the notes that every check of independence gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from disproof.checks.evidence.delays import lag_between, reads_time, run_claims, time_notes
from disproof.checks.evidence.few_groups import group_notes
from disproof.checks.evidence.identities import identity_notes, without_identities
from disproof.checks.implications import Judgement, judge
from disproof.graphs import ONE_WAY, Claim, MixedGraph, Pair
from disproof.study import Study


def judge_claims(study: Study, graph: MixedGraph, claims: Sequence[Claim], combine: str = "auto") -> Judgement:
    """Test the claims and decide on them. On a log, each violation says which of its pair leads."""
    outcomes = without_identities(study, claims, run_claims(study, claims))
    found = judge(claims, outcomes, alpha=study.options.alpha, tolerance=study.options.tolerance, combine=combine)
    if reads_time(study) and study.table.design.drift_only and found.p_value > study.options.alpha:
        found = _under_both_readings(study, claims, combine) or found
    if reads_time(study):
        timed = (
            claim._replace(lag=lag_between(study, claim.x, claim.y, claim.given, claim.rule))
            if claim.rejected
            else claim
            for claim in found.implications
        )
        found = found._replace(implications=tuple(timed))
    return found._replace(
        notes=(
            *identity_notes(study, claims, outcomes),
            *found.notes,
            *time_notes(study, graph),
            *group_notes(study, found.implications),
        )
    )


def _under_both_readings(study: Study, claims: Sequence[Claim], combine: str) -> Judgement | None:
    """The judgement in time, if the graph also fails with the rows taken as merely sorted, by whichever claim."""

    def read_as(asked: Sequence[Claim], **design: bool) -> Judgement:
        other = replace(study, engine=study.engine.on(study.table.redesigned(drift_only=False, **design)))
        return judge(asked, run_claims(other, asked), alpha=alpha, tolerance=study.options.tolerance, combine=combine)

    alpha = study.options.alpha
    if (timed := read_as(claims)).p_value > alpha:
        return None
    p_value = read_as([claim for claim in claims if claim.rule not in ONE_WAY], serial=False).p_value
    return timed._replace(p_value=max(timed.p_value, p_value)) if p_value <= alpha else None


def unclaimed_pairs(graph: MixedGraph, claims: Sequence[Claim]) -> dict[Pair, str]:
    """The pairs without an edge that no set separates and that time does not test both ways, each with the reason."""
    pairs = graph.untestable_pairs()
    covered = {claim.pair for claim in claims} if pairs else set()
    why = "the faults in the graph leave their claim undefined" if graph.problems else "no measured set separates them"
    return {pair: why for pair in pairs if not covered.issuperset((pair, pair[::-1]))}
