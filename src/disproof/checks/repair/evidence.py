"""The tested claim behind each edit, and behind each removal that the data would allow."""

from __future__ import annotations

from dataclasses import replace
from math import inf

from disproof.adapters import Graph
from disproof.checks.implications import judge
from disproof.checks.pairs import measure_dependences
from disproof.checks.repair.edits import Edit
from disproof.checks.repair.moves import Moves, claim_for
from disproof.checks.repair.search import Search
from disproof.checks.repair.trials import Trial
from disproof.graphs import Claim, node_order
from disproof.options import Options
from disproof.study import Study
from disproof.wording import p_text


def justified(search: Search, best: Trial, options: Options) -> dict[Edit, Edit]:
    """Each edit of `best`, the most needed first, and its copy with the evidence."""
    found = {edit: _with_evidence(search, best, edit, options) for edit in best.edits}
    return {edit: found[edit][0] for edit in sorted(found, key=lambda edit: -round(found[edit][1], 6))}


def _with_evidence(search: Search, best: Trial, edit: Edit, options: Options) -> tuple[Edit, float]:
    """`edit` with the worst claim that fails without it, and that claim's misfit."""
    drawn, pair = search.moves.drawn, {edit.x, edit.y}
    for violation in search.moves.violations:
        if {*violation} == pair:
            return replace(edit, reason=violation.reason), inf
    found = search.needing(best.member, edit) if best.rough else None
    if found is None:
        base = search.without(best, edit)
        if base is None and drawn.problems and edit.removed:
            return replace(edit, reason=f"helps to make the graph a valid {drawn.kind.upper()}"), inf
        if base is not None and base.broken is not None:
            return replace(
                edit, reason=f"ends a failed constraint: {base.broken.constraints[0].describe()}"
            ), base.misfit
        failing = base or search.start
        claims = search.explained(failing, best)
        claims = [claim for claim in claims if base or (edit.added and pair & {*claim.pair})]
        if not claims:
            return replace(edit, reason="makes room for the other changes"), 0.0
        found = claims[0], failing.strained[claims[0]]

    # The adjusted p-value allows for having seen all the graph's claims.
    worst, misfit = found
    (alone,) = judge([worst], search.run([worst]), alpha=options.alpha, tolerance=options.tolerance).implications
    p_holm = min(alone.p_holm * search.size, 1.0)
    status = alone.status if p_holm <= options.alpha or not alone.rejected else "not rejected"
    evidence = alone._replace(p_holm=p_holm, rejected=p_holm <= options.alpha, status=status)
    return replace(edit, evidence=evidence, reason=f"explains the dependence of {evidence.describe()}"), misfit


def removals(study: Study, graph: Graph, moves: Moves, edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
    """The edges of a valid graph whose ends show no dependence once the edge is taken out, weakest first."""
    member, observed = graph.member(), set(graph.observed)
    edited = {frozenset((edit.x, edit.y)) for edit in edits}
    drawn = {frozenset(edge[::2]): edge for edge in graph.edges}
    edges, claims = {}, []
    for edge in filter(moves.stands_alone, member.edges):
        u, _, v = edge
        if {u, v} <= observed and frozenset((u, v)) not in edited and not moves.knowledge.requires(u, v):
            if member.is_measured_dag:
                claim: Claim | None = Claim(u, v, tuple(node_order(member.parents(v) - {u})), "local")
            else:
                claim = claim_for(member.remove_edge(*edge), u, v)
            if claim is not None:
                edges[u, v] = drawn[frozenset((u, v))]
                claims.append(claim)
    found, alpha, tolerance = [], study.options.alpha, study.options.tolerance
    outcomes = measure_dependences(study.engine, claims, alpha)
    for tested in reversed(judge(claims, outcomes, alpha=alpha, tolerance=tolerance).implications):
        if tested.status == "within tolerance" or (tested.status == "not rejected" and tested.p_value > alpha):
            edge = edges[tested.x, tested.y]
            reason = f"any dependence is below {tested.interval[1]:.2f} ({p_text(tested.p_value)})"
            found.append(Edit("remove", edge[0], edge[2], (edge,), evidence=tested, reason=reason))
    return tuple(found)
