"""The tested claim behind each edit, and behind each removal that the data would allow."""

from __future__ import annotations

from dataclasses import replace

from disproof.adapters import Graph
from disproof.checks.implications import judge
from disproof.checks.knowledge import Knowledge
from disproof.checks.repair.edits import Edit
from disproof.checks.repair.moves import claim_for
from disproof.checks.repair.search import Search, Trial
from disproof.graphs import Claim, node_order
from disproof.independence import Engine
from disproof.wording import p_text


def justified(
    search: Search, best: Trial, *, alpha: float, tolerance: float | None
) -> tuple[tuple[Edit, ...], tuple[Edit, ...]]:
    """The edits of `best` with their evidence, the most needed first, and their alternatives."""
    found = []
    for edit in best.edits:
        base = search.without(best, edit) or search.start
        claims = search.explained(base, best)
        if (base is search.start and len(best.edits) > 1) or edit in search.start.edits:
            claims = [claim for claim in claims if edit.x in claim[:2] or edit.y in claim[:2]]
        if claims:
            # Judged among all the claims of that graph, so that the adjusted p-value allows for looking at them all.
            worst = claims[0]
            others = [claim for claim in search.claims(base.member) if {*claim[:2]} != {*worst[:2]}]
            tested = judge([worst, *others], search.engine.run([worst, *others]), alpha=alpha, tolerance=tolerance)
            evidence = next(claim for claim in tested.implications if claim[:3] == worst[:3])
            shown = replace(edit, evidence=evidence, reason=f"explains the dependence of {evidence.describe()}")
        else:
            shown = replace(edit, reason=_demanded_by(search, edit))
        others_too = [
            replace(other, evidence=shown.evidence, reason=shown.reason, instead_of=shown)
            for other in search.alternatives(best, edit)
        ]
        found.append((base.strained[claims[0]] if claims else 0.0, shown, others_too))
    found.sort(key=lambda entry: -round(entry[0], 6))
    return tuple(edit for _, edit, _ in found), tuple(other for _, _, others in found for other in others)


def _demanded_by(search: Search, edit: Edit) -> str:
    drawn = search.moves.drawn
    for violation in search.moves.knowledge.violations(drawn):
        if {*violation} == {edit.x, edit.y}:
            return violation.reason
    return f"makes the graph a valid {drawn.kind.upper()}" if drawn.problems else "makes room for the other changes"


def removals(
    graph: Graph,
    engine: Engine,
    knowledge: Knowledge,
    edits: tuple[Edit, ...],
    *,
    alpha: float,
    tolerance: float | None,
) -> tuple[Edit, ...]:
    """The edges of a valid graph whose ends show no dependence once the edge is taken out, weakest first."""
    member, observed = graph.member(), set(graph.observed)
    edited = {frozenset((edit.x, edit.y)) for edit in edits}
    plain_dag = member.kind == "dag" and len(observed) == len(member.nodes)
    drawn = {frozenset(edge[::2]): edge for edge in graph.edges}
    edges, claims = {}, []
    for edge in member.edges:
        u, _, v = edge
        if {u, v} <= observed and frozenset((u, v)) not in edited and not knowledge.requires(u, v):
            if plain_dag:
                claim: Claim | None = Claim(u, v, tuple(node_order(member.parents(v) - {u})), "local")
            else:
                claim = claim_for(member.remove_edge(*edge), u, v)
            if claim is not None:
                edges[u, v] = drawn[frozenset((u, v))]
                claims.append(claim)
    found = []
    for claim in reversed(judge(claims, engine.run(claims), alpha=alpha, tolerance=tolerance).implications):
        if claim.status == "within tolerance" or (claim.status == "not rejected" and claim.p_value > alpha):
            edge = edges[claim.x, claim.y]
            reason = f"any dependence is below {claim.interval[1]:.2f} ({p_text(claim.p_value)})"
            found.append(Edit("remove", edge[0], edge[2], (edge,), evidence=claim, reason=reason))
    return tuple(found)
