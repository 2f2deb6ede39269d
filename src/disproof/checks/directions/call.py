"""Find the edges that the class leaves open, and fit each both ways."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from itertools import combinations
from math import nan
from typing import Any

import numpy as np

from disproof.adapters import Graph
from disproof.checks.directions.noise import Way, fit_way, unrounded
from disproof.checks.directions.result import Arrow, Directions, Leaning
from disproof.checks.evidence.own_fits import sampled, workspace_with
from disproof.graphs import Pair, node_order
from disproof.notes import Note
from disproof.options import Options, Seed
from disproof.parallel import single_threaded
from disproof.regression import Features, Given
from disproof.study import Study, open_study

# A way fits below the first misfit. The other fails above the second, and above this multiple of the first way's.
_FITS, _FAILS, _RATIO = 7.5, 2.0, 1.6
_UNWARPED = 0.8
_MARGIN = 0.01  # the nats a row by which the way that fits must also explain more
_LEAST_ROWS, _MOST_ROWS = 50, 10_000
_PILE_SHARE, _PILE_HEIGHT = 0.1, 3
_MOST_FREE_PARENTS = 3
_REASONS = {
    "one_way_fits": "one way fits and the other does not",
    "unclear": "the evidence does not clearly favour one way",
    "neither_fits": "neither way fits",
    "mimicked": "one way fits, but the other could mimic that through a noisy meter or a warped scale",
    "few_values": "{node} has too few distinct values for its noise to have a shape",
    "piled": "many rows share one value of {node}, as under a floor or a cap, which no noise model gives",
    "few_rows": "there are too few rows",
    "no_noise": "the rows are too few for the other parents, or one column is a function of the rest",
}
_LOOPS = "A graph with a loop has no class of acyclic graphs to choose from, so no arrow was tried."
_SERIES = "The noise was compared within each row. On a log, the delays that test_graph() checks are better evidence."


def test_directions(
    graph: Any,
    data: Any,
    *,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    rng: Seed = None,
) -> Directions:
    """For each arrow that the graph's class leaves open, say which way the noise leans.

    An effect is taken to be a curve in its parents, plus noise whose size may follow them but whose shape does not.
    Such a model rarely fits both ways. The call abstains unless one way fits and the other does not.

    Parameters
    ----------
    graph, data, latent, selection, time, cluster, weights
        As in `test_graph`.
    rng : int or Generator, optional
        For breaking ties and sampling long tables. Calls repeat without it.

    Returns
    -------
    Directions

    Examples
    --------
    >>> dose, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> data = {"dose": dose, "level": np.tanh(2 * dose) + 0.3 * noise}
    >>> test_directions(["level -> dose"], data).arrows[0].leaning
    'reversed'
    """
    return check_directions(open_study(graph, data, Options.of(locals())))


test_directions.__test__ = False  # type: ignore[attr-defined]


def check_directions(study: Study, edges: Collection[Pair] | None = None) -> Directions:
    """`test_directions` on an open study, for all open edges or those among `edges`, in either order."""
    graph, arrows = study.graph, []
    if not graph.loops:
        shared = _class_of(graph)
        undirected = {frozenset((u, v)) for u, mark, v in shared.edges if mark == shared.traits.open_mark}
        wanted = undirected if edges is None else undirected.intersection(map(frozenset, edges))
        with single_threaded():
            arrows = [
                _arrow(study, shared, undirected, x, y)
                for x, mark, y in graph.edges
                if mark != "<->" and frozenset((x, y)) in wanted and {x, y} <= set(graph.observed)
            ]
    arrows.sort(key=lambda arrow: ("reversed", "as drawn", "undecided").index(arrow.leaning))
    notes = [Note("directions_loops", _LOOPS)] if graph.loops else []
    notes += [Note("directions_in_a_log", _SERIES)] if arrows and study.table.serial else []
    return Directions(tuple(arrows), study.table.n_rows, study.rows, graph, (*notes, *study.notes))


def _class_of(graph: Graph) -> Graph:
    if graph.traits.is_class or graph.problems:
        return graph
    return graph.cpdag() if graph.is_measured_dag else graph.pag()


def _other_parents(
    graph: Graph, shared: Graph, undirected: set[frozenset[Hashable]], cause: Hashable, effect: Hashable
) -> list[Given]:
    """The effect's other parents as drawn, so far as they suit this arrow; in a class, the sets that members have."""
    observed = set(graph.observed)
    around = (shared.adjacent_to(effect) - {cause}) & observed
    certain = {u for u, mark, v in shared.edges if v == effect and mark in ("->", "o->") and u in around}
    free = node_order(
        node for node in around if frozenset((node, effect)) in undirected and shared.adjacent(node, cause)
    )
    if not graph.traits.is_class:
        choices = [tuple(node for node in free if node in graph.parents(effect))]
    elif len(free) > _MOST_FREE_PARENTS:
        choices = [(), tuple(free), *((node,) for node in free[:_MOST_FREE_PARENTS])]
    else:
        choices = [group for count in range(len(free) + 1) for group in combinations(free, count)]
    cliques = (group for group in choices if all(shared.adjacent(*pair) for pair in combinations(group, 2)))
    return list(dict.fromkeys(tuple(node_order(certain.union(group))) for group in cliques))


def _arrow(study: Study, shared: Graph, undirected: set[frozenset[Hashable]], x: Hashable, y: Hashable) -> Arrow:
    sets = [_other_parents(study.graph, shared, undirected, *ends) for ends in ((x, y), (y, x))]
    names = node_order({x, y, *(node for way in sets for given in way for node in given)})
    table = sampled(workspace_with(study, names).table.take(slice(None), names), _MOST_ROWS, study.options.seed)

    def undecided(code: str, **fields: Any) -> Arrow:
        return Arrow(x, y, "undecided", nan, nan, (), Note(code, _REASONS[code], **fields), table.n_rows)

    if table.n_rows < _LEAST_ROWS:
        return undecided("few_rows")
    for node in (x, y):
        features = Features(table.columns[node])
        if features.discrete or table.columns[node].constant:
            return undecided("few_values", node=node)
        second, first = np.sort(features.counts)[-2:]
        if first > max(_PILE_SHARE * table.n_rows, _PILE_HEIGHT * second):
            return undecided("piled", node=node)
    space, ways = unrounded(table, tuple(node_order((x, y))), study.options.seed), []
    for (cause, effect), choices in zip(((x, y), (y, x)), sets):
        varying = (table.varying(given) for given in choices)
        fits = [fit_way(space, cause, effect, given) for given in varying]
        if None in fits:
            return undecided("no_noise")
        ways.append(min(filter(None, fits), key=lambda fit: fit.misfit))
    forward, backward = ways
    better, worse = sorted(ways, key=lambda way: way.misfit)
    leaning: Leaning = "undecided"
    code = "unclear" if better.misfit < _FITS else "neither_fits"
    if _wins(better, worse):
        code = "mimicked" if better.mimicked else "one_way_fits"
        leaning = "undecided" if better.mimicked else "as drawn" if better is forward else "reversed"
    reason = Note(code, _REASONS[code])
    return Arrow(x, y, leaning, forward.misfit, backward.misfit, better.given, reason, table.n_rows)


def _wins(ours: Way, theirs: Way) -> bool:
    """The other way must not fit better on normal scores either, or a warped effect would pass for a cause."""
    fails = theirs.misfit > max(_FAILS, _RATIO * ours.misfit)
    unwarped = theirs.on_both_scales[1] > _UNWARPED * ours.on_both_scales[0]
    return ours.misfit < _FITS and fails and unwarped and ours.information > theirs.information + _MARGIN
