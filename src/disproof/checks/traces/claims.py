"""Patterns among the tested claims that one missing arrow would not leave."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

from disproof.checks.traces.trace import MOST_OF_A_SORT, Trace, trace_of
from disproof.graphs import MixedGraph, Node, Pair, node_order
from disproof.independence import Engine
from disproof.notes import Note
from disproof.options import Options
from disproof.study import Study

if TYPE_CHECKING:
    from disproof.checks.graph_test import GraphTest
    from disproof.checks.pairs import PairsTest

_MOST_WITNESSES = 4
_WITNESS_LEVEL = 0.01
# Paths count as cancelled when the whole is at most this share of the direct part.
_CANCELLED = 0.3


def behind_cancelled_edges(pairs: PairsTest) -> list[Trace]:
    words = (
        "{x} and {y} do not move together (effect at most {most:.2f}), yet do once their other paths are blocked "
        "({direct:.2f}): the paths cancel, by design or by chance."
    )
    return [
        trace_of(
            "control loop",
            (edge.x, edge.y),
            Note("paths_cancel", words, x=edge.x, y=edge.y, most=edge.largest_effect, direct=edge.direct_effect),
        )
        for edge in pairs.unsupported
        if edge.cancelled and edge.largest_effect < _CANCELLED * edge.direct_effect
    ][:MOST_OF_A_SORT]


def behind_broken_claims(study: Study, result: GraphTest | PairsTest) -> list[Trace]:
    """Patterns that one missing arrow would not leave. They take a few more claims, asked only after a failure."""
    if not result.rejected or result.graph.problems or not (violations := result.violations):
        return []
    graph = result.graph.member()
    # The caller's own test may be slow, or give no effect sizes.
    engine = study.engine if study.engine.test.flexible else Engine(study.table, Options(progress=False))
    failed = {frozenset((claim.x, claim.y)) for claim in violations}
    worst = violations[: 2 * MOST_OF_A_SORT]
    leaks = dict.fromkeys(
        (middle, end)
        for claim in worst
        for start, end in ((claim.x, claim.y), (claim.y, claim.x))
        for middle in claim.given
        if start in graph.parents(middle) and middle in graph.parents(end)
    )
    pairs = {frozenset((claim.x, claim.y)): (claim.x, claim.y) for claim in worst}
    return [
        *_hidden_causes(engine, graph, list(pairs.values())[:MOST_OF_A_SORT]),
        *_leaky_links(engine, graph, list(leaks)[:MOST_OF_A_SORT], failed),
        *_leaky_forks(graph, list(dict.fromkeys(node for claim in worst for node in claim.given)), failed),
        *_cancelled_paths(engine, graph, [claim for claim in worst if claim.given]),
    ]


def _witnesses(engine: Engine, graph: MixedGraph, a: Node, b: Node) -> list[Node]:
    """The causes of `a` that would still be tied to `b` if the graph had the arrow ``a -> b``."""
    if b in graph.ancestors(a):
        return []
    around = (graph.parents(a) | graph.parents(b) | {a}).intersection(graph.observed)
    joined = graph if graph.adjacent(a, b) else graph.replace(edges=[*graph.edges, (a, "->", b)], kind=None)
    claims = [(cause, b, tuple(node_order(around - {cause}))) for cause in node_order(graph.parents(a) & around)]
    claims = [claim for claim in claims if joined.separated(*claim)][:_MOST_WITNESSES]
    return [cause for (cause, *_), p in zip(claims, engine.run(claims).p_value) if p <= _WITNESS_LEVEL / len(claims)]


def _hidden_causes(engine: Engine, graph: MixedGraph, failed: Sequence[Pair]) -> Iterator[Trace]:
    """A broken pair that an arrow mends in neither direction."""
    for pair in failed:
        a, b = pair[::-1] if pair[1] in graph.ancestors(pair[0]) else pair
        witnesses = _witnesses(engine, graph, a, b)
        if witnesses and (a in graph.ancestors(b) or _witnesses(engine, graph, b, a)):
            words = (
                "{a} and {b} are dependent, and an arrow between them would not explain it: "
                "{b} would still be tied to {witnesses:list} given {a}."
            )
            evidence = Note("no_arrow_mends", words, a=a, b=b, witnesses=tuple(witnesses))
            trace = trace_of("hidden confounder", [a, b], evidence)
            if shared := node_order(graph.parents(a) & graph.parents(b)):
                doubt = f"; if {' or '.join(map(str, shared))} is a noisy stand-in for it, measure that more precisely"
                trace = trace._replace(check=trace.check + doubt)
            yield trace


def _leaky_links(
    engine: Engine, graph: MixedGraph, links: Sequence[Pair], failed: set[frozenset[Node]]
) -> Iterator[Trace]:
    """Several causes of a node that all reach its effect past it. Independence cannot tell the reasons apart."""
    for middle, end in links:
        if sum(frozenset((cause, end)) in failed for cause in graph.parents(middle)) < 2:
            continue
        witnesses = _witnesses(engine, graph, middle, end)
        # Were the arrow merely reversed, the causes would be independent of its end when alone.
        if (
            len(witnesses) > 1
            and (engine.run([(cause, end, ()) for cause in witnesses]).p_value < _WITNESS_LEVEL).any()
        ):
            words = "Holding {middle} fixed does not cut {end} off from any of {causes:list}."
            evidence = Note("leaky_link", words, middle=middle, end=end, causes=tuple(witnesses))
            yield trace_of("stand-in", [middle], evidence)
            yield trace_of("control loop", [middle, end], evidence)
            yield trace_of("coarse logging", [middle, end], evidence)
            yield trace_of("hidden confounder", [middle, end], evidence)


def _leaky_forks(graph: MixedGraph, nodes: Sequence[Node], failed: set[frozenset[Node]]) -> Iterator[Trace]:
    """A common cause whose effects nearly all stay tied to each other."""
    for node in nodes:
        effects = node_order(graph.children(node).intersection(graph.observed))
        apart = [frozenset(pair) in failed for pair in combinations(effects, 2) if not graph.adjacent(*pair)]
        if sum(apart) >= max(3, 0.75 * len(apart)):
            words = "Holding {node} fixed does not separate its effects {effects:list}."
            yield trace_of("stand-in", [node], Note("leaky_fork", words, node=node, effects=tuple(effects)))


def _cancelled_paths(engine: Engine, graph: MixedGraph, failed: Sequence[Any]) -> Iterator[Trace]:
    """A cause that is tied to its effect only when the drawn path between them is blocked."""
    failed = [claim for claim in failed if claim.x in graph.ancestors(claim.y)]
    alone = engine.run([(claim.x, claim.y, ()) for claim in failed], strength_only=True)
    for claim, p_value, most in zip(failed, alone.p_value, alone.effect_bounds()[1]):
        if p_value > _WITNESS_LEVEL and most < _CANCELLED * claim.effect_size:
            words = (
                "{x} and {y} do not move together (effect at most {most:.2f}), yet do given {given:list} "
                "({direct:.2f}): an undrawn effect cancels the drawn path."
            )
            evidence = Note(
                "paths_cancel",
                words,
                x=claim.x,
                y=claim.y,
                most=float(most),
                given=claim.given,
                direct=claim.effect_size,
            )
            yield trace_of("control loop", (claim.x, claim.y), evidence)
