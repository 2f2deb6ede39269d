"""What each check that can reject has found, worst first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from disproof.audit.case import Results
from disproof.audit.sentences import given, say
from disproof.checks import FLOOD, GraphTest, Implication, PairImplication, Prediction
from disproof.graphs import Node
from disproof.notes import Note

Found = Iterator[tuple[Any, ...]]
"""The fields of each `Fault`, after its check."""


class Fault(NamedTuple):
    """Something that a rejecting `check` found at some `nodes`, in words.

    A fault of one node's mechanism says `where` it showed, such as "across site".
    """

    check: str
    nodes: tuple[Node, ...]
    text: str
    where: str = ""


def broken_claims(results: Results) -> dict[frozenset[Node], tuple[str, Implication | PairImplication]]:
    """For each pair with a failed claim, the check that found it and the worst such claim."""
    broken: dict[frozenset[Node], tuple[str, Implication | PairImplication]] = {}
    for name in ("graph", "pairs"):
        for claim in results[name].violations:
            broken.setdefault(frozenset((claim.x, claim.y)), (name, claim))
    return broken


def of_claims(name: str, results: Results) -> Found:
    """A pair that fails both checks of claims counts once."""
    broken = broken_claims(results)
    for check, claim in broken.values():
        if check == name:
            yield (claim.x, claim.y), failed_claim(claim)
    if not broken and (name == "graph" or not results["graph"].rejected):
        worst = min((one for one in results[name].implications if one.p_holm >= 0), key=lambda one: one.p_holm)
        yield (worst.x, worst.y), say("many near failures", x=worst.x, y=worst.y)


def of_knowledge(name: str, results: Results) -> Found:
    return ((tuple(found), found.reason) for found in results[name].violations)


def of_constraints(name: str, results: Results) -> Found:
    result = results[name]
    for one in result.violations:
        yield one.nodes, say("constraint fails", statement=one.statement)
    if not result.violations:
        yield result.constraints[0].nodes, say("constraints strained")


def suspect_pairs(results: Results) -> list[tuple[Node, Node]]:
    """The pairs of nodes where an edge would explain the failed constraints."""
    nodes = set(results["graph"].graph.nodes)
    return [pair for pair in getattr(results.get("constraints"), "suspects", ()) if nodes.issuperset(pair)]


def of_experiments(name: str, results: Results) -> Found:
    targets = dict(results[name].targets)
    for one in results[name].failures:
        yield (one.node,), failed_prediction(one, targets[one.regime]), say("in regime", regime=one.regime)


def of_environments(name: str, results: Results) -> Found:
    worst = {one.node: one.column for one in reversed(results[name].failures)}
    for node in results[name].unstable:
        yield (node,), say("mechanism differs", node=node, column=worst[node]), say("across column", column=worst[node])


def failed_claim(claim: Implication | PairImplication) -> Note:
    lag = claim.lag or 0
    x, y = (claim.y, claim.x) if lag < 0 else (claim.x, claim.y)
    return say("leads" if lag else "dependent", x=x, y=y, given=given(claim.given), steps=abs(lag))


def flood(result: GraphTest) -> list[Note]:
    """Where many claims fail, the few faults that would account for them, the largest first."""
    if len(result.violations) < FLOOD:
        return []
    return [
        say(
            "accounts for",
            fault=say(f"flood {one.kind}", nodes=one.nodes, x=one.nodes[0], y=one.nodes[-1]),
            count=len(one.violations),
        )
        for one in result.faults
    ]


def failed_prediction(failure: Prediction, targets: Sequence[Node]) -> Note:
    code = "moved" if failure.rule == "stays put" else "did not respond"
    return say(code, regime=failure.regime, targets=tuple(targets) or ("no node",), node=failure.node)
