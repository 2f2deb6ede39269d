"""What a graph claims about a log, beyond its separations: that no missing arrow acts after a delay."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import networkx as nx
import numpy as np

from disproof.graphs import ONE_WAY, Claim, MixedGraph, Node, node_order
from disproof.independence import (
    Outcomes,
    blank_records,
    in_time,
    is_log,
    lead,
    longest_delay,
    precedence,
    same_step,
    timeline_of,
)
from disproof.notes import Note
from disproof.regression import Given
from disproof.study import Study

SAME_STEP_LEVEL = 0.01
_IN_TIME = (
    'In a log an arrow means "now or after a delay", so each claim was tested given the past, with delays of up to '
    "{steps:count step}. Pass time=False for the textbook reading."
)
_ROW_BY_ROW = (
    "The test {test!r} compares values within one row, so an effect that takes a few steps can make a true graph "
    "fail. The default test allows for delays."
)
_WEIGHTED = "Weighted rows are compared within one row, so an effect that takes a few steps can make a true graph fail."
_FAST_LOOP = (
    "{nodes:list} move each other within one step, so their loop may be faster than the log. Time cannot order "
    "them, and only the claims that hold for any loop were tested."
)


def reads_time(study: Study) -> bool:
    """Whether the study's claims are about histories."""
    return in_time(study.engine.test, study.engine.space)


def claims_to_test(study: Study, graph: MixedGraph, basis: str = "shipley") -> tuple[Claim, ...]:
    """The graph's separations and, on a log, its one-way claims."""
    return graph.claims(basis) + one_way_claims(study, graph)


def one_way_claims(study: Study, graph: MixedGraph) -> tuple[Claim, ...]:
    """Those of `possible_one_way_claims` that these rows can test."""
    claims = possible_one_way_claims(study, graph)
    return tuple(compress(claims, run_claims(study, claims).tested)) if claims else ()


def possible_one_way_claims(study: Study, graph: MixedGraph) -> list[Claim]:
    """Those of `delayed_claims` that hold for this log.

    The rule is "delayed" where only the past of x is tested, and "timed" where its present is too, because y
    cannot reach it within one step. Inside a loop that closes within one step, the parents of y are also its
    effects, so it gets none.
    """
    if not reads_time(study):
        return []
    at_once = _within_one_step(study, graph)
    reached = {node: nx.descendants(at_once, node) for node in at_once}
    fast = {node for loop in _loops(at_once) for node in loop}
    # Between uneven rows a cause moves unseen, and its effect then tells of those moves.
    regular = timeline_of(study.engine.space).nearness is None
    return [
        claim if claim.x in reached[claim.y] or claim.x in graph.children(claim.y) else claim._replace(rule="timed")
        for claim in graph.delayed_claims()
        if claim.y not in fast and (regular or not graph.adjacent(claim.x, claim.y))
    ]


def run_claims(study: Study, claims: Sequence[Claim]) -> Outcomes:
    """`engine.run`, for claims of which some may be one-way. Each is tested once, however often it is asked."""
    engine, rules = study.engine, np.array([claim.rule for claim in claims] if reads_time(study) else [])
    if not len(rules) or not (one_way := np.isin(rules, ONE_WAY)).any():
        return engine.run(claims)
    records = blank_records(len(claims), 0)
    records[~one_way] = engine.run([claims[at] for at in np.flatnonzero(~one_way).tolist()]).records
    for rule in ONE_WAY:
        asked = [(claim.x, claim.y, _held(study, claim.given)) for claim in claims if claim.rule == rule]
        found = precedence(engine.space, asked, present=rule == "timed", curved=engine.test.flexible)
        records[rules == rule] = found.records
    return Outcomes(records)


def lag_between(study: Study, x: Node, y: Node, given: Given, rule: str) -> int | None:
    """By how many steps x leads y in a broken claim; negative if y leads."""
    return lead(study.engine.space, x, y, _held(study, given), ways=ways_of(rule), curved=study.engine.test.flexible)


def ways_of(rule: str) -> str:
    """What of x a claim with this rule is about, as `lead` takes it."""
    return {"delayed": "past", "timed": "forward"}.get(rule, "both")


def time_notes(study: Study, graph: MixedGraph) -> list[Note]:
    """How time was read, and the loops that it could not open."""
    if not is_log(study.engine.space):
        weighted = study.table.design.in_time and study.table.weights is not None
        return [Note("weighted_log", _WEIGHTED)] if weighted else []
    if not reads_time(study):
        return [Note("row_by_row", _ROW_BY_ROW, test=study.engine.test.name)]
    loops = _loops(_within_one_step(study, graph)) if graph.loops else []
    return [
        Note("read_in_time", _IN_TIME, steps=longest_delay(study.engine.space)),
        *(Note("fast_loop", _FAST_LOOP, nodes=tuple(loop)) for loop in node_order(loops)),
    ]


def _within_one_step(study: Study, graph: MixedGraph) -> nx.DiGraph:
    """The arrows that may act within one step. Only those on a loop are put to the data."""
    arrows, observed = nx.DiGraph(), set(graph.observed)
    arrows.add_nodes_from(graph.nodes)
    for u, mark, v in graph.edges:
        loop = next((loop for loop in graph.loops if {u, v} <= loop & observed), None)
        # The rest of the loop leads from v back to u, through a parent of u.
        given = tuple((graph.parents(v) | graph.parents(u).intersection(loop or ())) & observed - {v})
        if mark == "->" and not (loop and same_step(study.engine.space, u, v, _held(study, given)) > SAME_STEP_LEVEL):
            arrows.add_edge(u, v)
    return arrows


def _held(study: Study, given: Given) -> Given:
    """`given`, and any labels that the engine holds fixed in every claim."""
    return tuple(dict.fromkeys((*given, *getattr(study.engine, "labels", ()))))


def _loops(arrows: nx.DiGraph) -> list[tuple]:
    return [tuple(node_order(part)) for part in nx.strongly_connected_components(arrows) if len(part) > 1]
