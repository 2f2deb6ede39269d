"""The public call: test the graph, search on some rows, and judge the result on the others."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from disproof.checks.evidence.delays import reads_time
from disproof.checks.graph_test import GraphTest, check_graph
from disproof.checks.repair.alternatives import explain, single_repairs
from disproof.checks.repair.controls import Controls
from disproof.checks.repair.edits import Edit
from disproof.checks.repair.evidence import removals
from disproof.checks.repair.floods import flooded
from disproof.checks.repair.moves import Moves
from disproof.checks.repair.result import Repair
from disproof.checks.repair.search import MOST_EDITS, Search
from disproof.checks.repair.trials import Trial, constraints_of
from disproof.checks.repair.windows import WindowMoves, process_edges
from disproof.independence import Engine
from disproof.knowledge import Knowledge, check_knowledge
from disproof.notes import Note
from disproof.options import Options, Seed, check_choice
from disproof.study import Study, open_study
from disproof.table import split_rows
from disproof.variance import MIN_CLUSTERS
from disproof.wording import listing

_SEARCH_SHARE = 2 / 3
_LEAST_HELD_OUT = 60  # rows
_MANY_CLAIMS = 200  # from which none fails a search with a p-value over 0.0015
# Shares of alpha. An edit needs more evidence than a rejection, so that few false alarms end as arrows.
_SEARCH_LEVEL = 0.3
_CLEAR_REJECTION = 0.5
_CLEAR_FAILURE = 0.2  # of a repair, on all rows
_LOOP_ADDED = 'The edits close a feedback loop, so the repaired graph is of the kind "cyclic".'
_NOTES = {
    "not_held_out": "The rows were too few to search on some and judge on others. All of them chose the edits, "
    "so the repaired graph's p-value is too kind: test it again on new rows.",
    "too_many_edits": f"Some claims still fail: the search stops at {MOST_EDITS} edits.",
    "search_stuck": "Some claims still fail: the search found no further edit that is allowed and helps.",
    "weak_rejection": "The rejection is too weak to trace to an edit, and may be a false alarm. More rows would tell.",
    "still_rejected": "The edits fit the rows that chose them. Run repair() on the result to look for what is left.",
}


def repair(
    graph: Any,
    data: Any,
    test: Any = "auto",
    *,
    alpha: float = 0.05,
    basis: str = "shipley",
    knowledge: Any = None,
    treatment: Hashable | None = None,
    outcome: Hashable | None = None,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Repair:
    """Find the fewest edits that make a graph fit, and test the result on rows that the search never saw.

    An edit adds, removes or reverses an arrow, or adds a hidden common cause. A graph that fits is left as it is.

    Parameters
    ----------
    graph, data, test, alpha, basis, latent, selection, time, cluster, weights, n_jobs, progress
        As for `test_graph`. An invalid graph from a search is made valid.
    knowledge : Knowledge, optional
        No edit contradicts it, and arrows that do are edited whatever the data say.
    treatment, outcome : node, optional
        The effect that the graph is for; by default a model's own. No negative control outcome is then made a
        cause of either, and so a column to adjust for.
    tolerance : float, optional
        Mend only dependences beyond this effect size.
    rng : int or Generator, optional
        Chooses the rows that are held out. Calls repeat without it.

    Returns
    -------
    Repair

    Examples
    --------
    >>> import numpy as np
    >>> rain, pump, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> data = {"rain": rain, "pump": pump, "level": rain - pump + noise}
    >>> repair(["rain -> level -> pump"], data).edits
    (Edit(reverse level -> pump),)
    """
    options = Options.of(locals())
    check_choice("basis", basis, ("shipley", "local"))
    study = open_study(graph, data, options)
    known = check_knowledge(knowledge, study.graph.nodes)
    return find_repair(study, data, basis=basis, knowledge=known, effect=_effect(study, treatment, outcome))


def _effect(study: Study, treatment: Hashable | None, outcome: Hashable | None) -> tuple[Hashable, Hashable] | None:
    if treatment is None and outcome is None:
        held = study.source.treatment, study.source.outcome
        return None if None in held else held
    for option, node in (("treatment", treatment), ("outcome", outcome)):
        if node not in study.graph.observed:
            raise ValueError(
                f"{option} must be one of the nodes {listing(map(repr, study.graph.observed))}; got {node!r}."
            )
    return treatment, outcome


def find_repair(
    study: Study,
    data: Any = None,
    *,
    basis: str = "shipley",
    knowledge: Knowledge | None = None,
    effect: tuple[Hashable, Hashable] | None = None,
) -> Repair:
    """`repair` on a study that is already open. `data` offers its undrawn columns, and refits a gcm model."""
    moves = _moves(study, (knowledge or Knowledge()).on(study.graph), basis, effect)
    before = after = overall = check_graph(study, basis=basis)
    constraints = constraints_after = None if moves.by_node else constraints_of(study, study.graph)
    faulty = bool(study.graph.problems or moves.edits(moves.start()))
    edits: tuple[Edit, ...] = ()
    alternatives: tuple[Edit, ...] = ()
    notes: list[Note] = []
    held_out = False

    if faulty or before.rejected or (constraints is not None and constraints.rejected):
        whole = Search(moves, study)
        singles = [] if flooded(moves, before.violations) else single_repairs(whole)
        search, best, judged = _choose(whole, singles)
        edits, alternatives, notes = explain(search, best, whole, singles, data)
        if edits or faulty:
            held_out = judged is not study.engine
            after = overall = check_graph(replace(study, engine=judged), moves.finish(best.member), basis=basis)
            constraints_after = None if moves.by_node else constraints_of(replace(study, engine=judged), after.graph)
            if held_out and not after.rejected:
                overall = check_graph(study, after.graph, basis=basis)
        if moves.adds_loop(best.member):
            notes.append(Note("loop_added", _LOOP_ADDED))
        notes += moves.controls.notes(best.member, edits)
        notes += _search_notes(after, len(edits), held_out=held_out, stuck=bool(best.failed))

    optional = removals(study, after.graph, moves, edits)
    restored = study.source.restore(after.graph, data)
    return Repair(
        restored,
        edits,
        alternatives,
        optional,
        before,
        after,
        overall,
        constraints,
        constraints_after,
        held_out,
        study.rows,
        (*notes, *after.notes),
    )


def _moves(study: Study, knowledge: Knowledge, basis: str, effect: tuple[Hashable, Hashable] | None) -> Moves:
    graph = study.graph
    if (own := process_edges(graph)) is not None:
        return WindowMoves(graph, knowledge, basis, study.source.takes_bidirected, own=own)
    controls = Controls.of(graph, knowledge, effect)
    return Moves(graph, knowledge, basis, study.source.takes_bidirected, controls, reads_time(study))


def _choose(whole: Search, singles: Sequence[Trial]) -> tuple[Search, Trial, Engine]:
    """The search, its best graph, and the engine to judge that with: on rows of its own wherever that will do."""
    study, moves = whole.study, whole.moves
    searched, judged = _split(study.engine)
    search = Search(moves, replace(study.at_share(_SEARCH_LEVEL), engine=searched))
    searched.among_many = searched is not judged and search.size >= _MANY_CLAIMS
    best = search.best()
    level = (_CLEAR_REJECTION if search.start.fits else _CLEAR_FAILURE) * study.options.alpha
    fewest = len(whole.forced) + 1
    wasteful = len(best.edits) > fewest and any(moves.eligible(single.member) for single in singles)
    if wasteful or (best.fits and not best.rough and whole.p_value(best.member) <= level):
        # Some of the rows hid a fault, or made one up.
        again = whole.best()
        if wasteful and len(again.edits) > fewest:
            again = next(single for single in singles if moves.eligible(single.member))
        if again.member != best.member:
            return whole, again, study.engine
    return search, best, judged


def _split(engine: Engine) -> tuple[Engine, Engine]:
    """Engines to search with and to judge with: both the same if the rows are too few to share."""
    if engine.table.n_rows * (1 - _SEARCH_SHARE) < _LEAST_HELD_OUT:
        return engine, engine
    first, second = (engine.table.take(rows) for rows in split_rows(engine.table, _SEARCH_SHARE, engine.options.seed))
    if not second.timed and 0 < second.design.n_clusters < MIN_CLUSTERS:
        return engine, engine
    return engine.on(first), engine.on(second)


def _search_notes(after: GraphTest, count: int, *, held_out: bool, stuck: bool) -> list[Note]:
    codes = ["not_held_out"] if count and not held_out else []
    if stuck:
        codes.append("too_many_edits" if count >= MOST_EDITS else "search_stuck")
    elif after.rejected:
        codes.append("still_rejected" if count else "weak_rejection")
    return [Note(code, _NOTES[code], edits=count) for code in codes]
