"""Sort every arrow and missing arrow into ruled out, supported and unsettled."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from math import ceil, isnan, nan
from typing import Any, Literal, NamedTuple

from disproof.audit.case import Case
from disproof.audit.faults import broken_claims, failed_claim, failed_prediction, suspect_pairs
from disproof.audit.rivals import directed_by_experiments, edge_claims, push, surviving_class
from disproof.audit.sentences import given, say
from disproof.checks import MODERATE, STEADY, Implication, PairImplication, Prediction
from disproof.graphs import Edge, Node, edge_text, node_order
from disproof.wording import p_text

Status = Literal["ruled out", "supported", "unsettled"]
Ends = frozenset[Node]
_Ruling = tuple[Status, str, str]

_GAPS = {"ruled out": "missing link", "unsettled": "possible link", "supported": "no arrow"}


class Finding(NamedTuple):
    """What the audit says of the edge `x mark y` or, where `mark` is "", of the lack of one.

    "supported" means that it survived a test that could have failed it, and never that it is confirmed.
    `check` names the check behind `reason`. `effect_size` and `interval` are the pair's dependence, as a
    partial correlation, with the other paths blocked by `given`; NaN if it was not measured.
    An unsettled edge has the `leaning` of its noise, as in `test_directions`, if that was asked.
    """

    x: Node
    y: Node
    mark: str
    status: Status
    check: str
    reason: str
    given: tuple[Node, ...] = ()
    effect_size: float = nan
    interval: tuple[float, float] = (nan, nan)
    leaning: str = ""

    @property
    def subject(self) -> str:
        """Such as "a -> b", or "missing link between a and b" where the lack of one is ruled out."""
        if self.mark:
            return edge_text((self.x, self.mark, self.y))
        return f"{_GAPS[self.status]} between {self.x} and {self.y}"

    def describe(self) -> str:
        """The subject and the reason, in one line."""
        return f"{self.subject}: {self.reason}"


def classify(case: Case) -> list[Finding]:
    """One finding for each edge, then one for each pair of nodes without one, but for pairs of covariates."""
    graph = case.study.graph
    judge = _Judge(case)
    joined = {frozenset(edge[::2]) for edge in graph.edges}
    joined.update(map(frozenset, combinations(graph.covariates, 2)))
    missing = (pair for pair in combinations(node_order(graph.nodes), 2) if frozenset(pair) not in joined)
    gaps = sorted((judge.gap(x, y) for x, y in missing), key=lambda found: -_rounded(found.effect_size))
    return [*map(judge.edge, graph.edges), *gaps]


def _ends(pair: Any) -> Ends:
    return frozenset((pair.x, pair.y))


# A large graph has millions of pairs, so those with the same reason share one note.
@lru_cache(maxsize=1024)
def _unmeasured(nodes: Ends) -> str:
    return say("unmeasured", nodes=tuple(node_order(nodes)))


@lru_cache(maxsize=1024)
def _reason(code: str, **fields: Any) -> str:
    return say(code, **fields)


def _rounded(size: float) -> float:
    return -1.0 if isnan(size) else round(size, 6)


def _finding(x: Node, y: Node, mark: str, ruling: _Ruling, claim: Implication | PairImplication | None) -> Finding:
    if claim is None:
        return Finding(x, y, mark, *ruling)
    return Finding(x, y, mark, *ruling, claim.given, claim.effect_size, claim.interval)


class _Judge:
    """The checks' evidence, indexed by pair and by node."""

    def __init__(self, case: Case) -> None:
        graph, rivals, checks = case.study.graph, surviving_class(case), case.results
        self._linear = case.study.engine.test.linear
        self._graph, self._checks, self._tested = graph, checks, checks["graph"]
        self._measured = set(graph.observed)
        self._claims = {_ends(claim): claim for claim in reversed(checks["graph"].implications)}
        self._untested = dict(zip(map(frozenset, checks["graph"].untestable), checks["graph"].untestable_reasons))
        self._broken = broken_claims(checks)
        self._strained: dict[Node, list[Implication | PairImplication]] = defaultdict(list)
        for ends, (_, claim) in self._broken.items():
            for end in ends:
                self._strained[end].append(claim)
        self._links = {_ends(c): c for c in sorted(edge_claims(checks), key=lambda c: c.rule == "edge")}
        self._seen = set(map(frozenset, checks["pairs"].supported_edges))
        self._unseen = {_ends(edge): edge for edge in checks["pairs"].unsupported}
        self._impossible = {frozenset(v): v.reason for v in getattr(checks.get("knowledge"), "violations", ())}
        self._recurrence = {_ends(e): e.frequency for e in getattr(checks.get("holdout"), "edge_stability", ())}
        self._shown = directed_by_experiments(graph, checks)
        self._shared = set(() if rivals is None else rivals.edges)
        self._changed: dict[Node, tuple[str, str]] = {}
        self._refuted: dict[Ends, str] = {}
        self._suspect: dict[Ends, str] = {}
        for unstable in reversed(getattr(checks.get("invariance"), "failures", ())):
            self._changed[unstable.node] = "invariance", say("across column", column=unstable.column)
        self._leanings = {(one.x, one.y): one.leaning for one in getattr(checks.get("directions"), "arrows", ())}
        self._constrained = set(map(frozenset, suspect_pairs(checks)))
        self._read_experiments()

    def _read_experiments(self) -> None:
        """Blame the pair of a lone target and a node that failed, unless another fault could explain the failure."""
        result = self._checks.get("interventions")
        if result is None:
            return
        targets = dict(result.targets)
        by_regime: dict[object, dict[Node, Prediction]] = defaultdict(dict)
        for failure in result.predictions:
            # A missed shift may only echo a fault further up.
            if failure.rejected and failure.rule != "moves as predicted":
                by_regime[failure.regime].setdefault(failure.node, failure)
                self._changed[failure.node] = "interventions", say("in regime", regime=failure.regime)
        still = {(shift.regime, shift.node) for shift in result.shifts if shift.missed and push(shift) <= 1}
        for regime, failures in by_regime.items():
            for target in targets[regime]:
                near = [node for node in failures if self._graph.adjacent(target, node)]
                for node, failure in failures.items():
                    direct = node in self._graph.parents(target) or (regime, node) in still
                    alone = len(targets[regime]) == 1 and node in (near or list(failures)[:1])
                    sure = alone and result.located is None and not failure.answers_upset
                    blamed = self._refuted if sure and (direct or not self._strained[node]) else self._suspect
                    text = say(
                        "failed test",
                        failure=failed_prediction(failure, targets[regime]),
                        p=p_text(failure.p_holm),
                    )
                    blamed.setdefault(frozenset((target, node)), text)

    def edge(self, edge: Edge) -> Finding:
        u, mark, v = edge
        found = _finding(u, v, mark, self._on_edge(edge), self._links.get(frozenset((u, v))))
        leaning = self._leanings.get((u, v), "") if found.status == "unsettled" else ""
        if leaning in ("as drawn", "reversed"):
            found = found._replace(reason=say(f"leans {leaning}", reason=found.reason, x=u, y=v))
        return found._replace(leaning=leaning)

    def gap(self, x: Node, y: Node) -> Finding:
        ends = frozenset((x, y))
        claim = self._broken[ends][1] if ends in self._broken else self._claims.get(ends)
        return _finding(x, y, "", self._on_gap(ends, claim), claim)

    def _on_any(self, ends: Ends) -> _Ruling | None:
        if ends in self._impossible:
            return "ruled out", "knowledge", self._impossible[ends]
        if ends in self._refuted and ends not in self._broken:
            return "ruled out", "interventions", self._refuted[ends]
        if not ends <= self._measured:
            return "unsettled", "graph", _unmeasured(ends - self._measured)
        return None

    def _on_gap(self, ends: Ends, claim: Implication | PairImplication | None) -> _Ruling:
        if ruling := self._on_any(ends):
            return ruling
        if ends in self._constrained and ends not in self._broken:
            return "unsettled", "constraints", say("constraint suspect")
        if claim is None:
            reason = self._untested.get(ends)
            return "unsettled", "graph", _reason("not tested", reason=reason) if reason else _reason("no claim")
        if ends in self._broken:
            return (
                "ruled out",
                self._broken[ends][0],
                say("failed test", failure=failed_claim(claim), p=p_text(claim.p_holm)),
            )
        if ends in self._suspect:
            return "unsettled", "interventions", say("suspect", failure=self._suspect[ends])
        if self._tested.rejected and claim.p_value <= self._tested.alpha and claim.status != "within tolerance":
            return "unsettled", "graph", say("nearly fails", given=given(claim.given), p=p_text(claim.p_value))
        if (share := self._recurrence.get(ends, 0)) > 0.5:
            return "unsettled", "holdout", say("search joins", share=share)
        return self._on_passed(claim)

    def _on_passed(self, claim: Implication | PairImplication) -> _Ruling:
        """A claim is supported only as far as its test could see: by its power, and not just by its interval."""
        if isnan(most := claim.interval[1]):
            return "unsettled", "graph", _reason("power unknown")
        if claim.status == "inconclusive":
            return "unsettled", "graph", _reason("inconclusive")
        if claim.status == "within tolerance" and not self._linear:
            return "supported", "graph", _reason("within tolerance", most=ceil(100 * most) / 100)
        most = min(ceil(100 * max(most, self._tested.detectable_effect)) / 100, 1)
        # A test that leaves room for a moderate dependence could not really have failed the claim.
        if most > MODERATE and claim.status != "within tolerance":
            return "unsettled", "graph", _reason("weak test", most=most)
        return "supported", "graph", _reason("no line showed" if self._linear else "none showed", most=most)

    def _on_edge(self, edge: Edge) -> _Ruling:
        u, _, v = edge
        ends = frozenset((u, v))
        if ruling := self._on_any(ends):
            return ruling
        if ends in self._broken:
            return "unsettled", "graph", say("edge answered", failure=failed_claim(self._broken[ends][1]))
        if ends in self._unseen:
            return "unsettled", "pairs", say("edge cancelled" if self._unseen[ends].cancelled else "edge unseen")
        if ends not in self._seen:
            return "unsettled", "pairs", say("edge untested")
        if doubt := next(self._doubts(edge), None):
            return "unsettled", *doubt
        if self._recurrence and (share := self._recurrence.get(ends, 0)) < STEADY:
            return "unsettled", "holdout", say("edge unsteady", share=share)
        return self._on_direction(edge)

    def _on_direction(self, edge: Edge) -> _Ruling:
        """For an edge whose ends are linked. An open edge is supported once its direction is settled."""
        u, mark, v = edge
        arrows = {"->": [(u, v)], "o->": [(u, v)], "<->": []}.get(mark, [(u, v), (v, u)])
        for arrow in filter(self._shown.__contains__, arrows):
            return "supported", "interventions", say("edge shown", evidence=self._shown[arrow])
        # A PAG keeps a circle on an arrow whose reverse it excludes, if a hidden cause could stand in for it.
        forms = [(cause, "->", effect) for cause, effect in arrows] + [(u, "o->", v)] * (mark == "->")
        grounds = [
            *["the tested claims"] * (self._tested.verdict != "untestable"),
            *["your knowledge"] * (self._checks.get("knowledge") is not None),
            *["the experiments"] * bool(self._shown),
        ]
        for cause, form, effect in filter(self._shared.__contains__, (forms or [edge]) if grounds else ()):
            code = "no direction agrees" if form == "<->" else "direction agrees"
            return (
                "supported",
                "pairs",
                say("edge shown", evidence=say(code, cause=cause, effect=effect, grounds=tuple(grounds))),
            )
        return "unsettled", "pairs", say("cause open" if mark in ("o->", "<->") else "direction open")

    def _doubts(self, edge: Edge) -> Iterator[tuple[str, str]]:
        """Failures that this edge may be to blame for."""
        u, mark, v = edge
        for tail, head in [(u, v)] if mark in ("->", "o->") else [(u, v), (v, u)]:
            if head in self._changed:
                check, how = self._changed[head]
                yield check, say("head changes", node=head, where=how)
            for claim in [*self._strained[head], *(one for one in self._strained[tail] if head in one.given)]:
                check, _ = self._broken[_ends(claim)]
                yield check, say("edge strained", x=claim.x, y=claim.y)
