"""Controllers: a lever that answers its own effects, as drawn, in the order of events, or by an exact law."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from disproof.adapters import Graph
from disproof.effects.dynamics.paths import carriers, known_causes
from disproof.graphs import node_order
from disproof.independence import fit_past, is_log, precedence
from disproof.notes import Note
from disproof.parallel import single_threaded
from disproof.regression import Given, Workspace
from disproof.study import Study

FEEDBACK_LEVEL = 0.001  # for all the nodes that a call looks at together
_HINT = 0.01
_MOST_READ = 3
_LAW = 0.003  # the share of the lever's moves that a law may leave unexplained
_LEAST_MEMORY = 0.2
_SCANNED_ROWS = 20_000
_WORDS = {
    "drawn": "the graph has feedback from {measured} to {lever}",
    "lagged": "{lever} answers the past of {measured}, as under feedback from a controller that is not drawn",
    "law": "{lever} follows {measured} so exactly that the fit is likely a controller's law: feedback, not the plant",
}


class Feedback(NamedTuple):
    """`lever` answers `measured`: as "drawn", as the "lagged" order of events shows, or by an exact "law".

    Only lagged feedback has a `p_value`.
    """

    lever: Hashable
    measured: Hashable
    kind: Literal["drawn", "lagged", "law"]
    p_value: float = np.nan

    @property
    def note(self) -> Note:
        """The finding as a clause."""
        code = "controllers_law" if self.kind == "law" else "feedback"
        return Note(code, _WORDS[self.kind], lever=self.lever, measured=self.measured)


def feedback_in(space: Workspace, graph: Graph, lever: Hashable, outcome: Hashable) -> tuple[Feedback, ...]:
    on_the_way = carriers(graph, lever, outcome)
    after = frozenset().union(on_the_way, *map(graph.descendants, on_the_way)) if on_the_way else on_the_way
    drawn = [Feedback(lever, node, "drawn") for node in node_order(graph.parents(lever) & after)]
    if drawn and not on_the_way & graph.ancestors(lever):
        drawn = []
    if not is_log(space):
        return tuple(drawn)
    nodes = node_order(on_the_way.intersection(graph.observed) - graph.parents(lever))
    laws = list(_laws(space, graph, lever, nodes, even_direct=True))
    return (*drawn, *(laws or _lagged(space, graph, lever, nodes, FEEDBACK_LEVEL / max(len(nodes), 1))))


def all_feedback(study: Study) -> tuple[Feedback, ...]:
    """The controllers that a log shows and the graph lacks.

    A faulty flowsheet leaves such signs all along its paths, so nodes with drawn causes count only if no root does.
    """
    graph, table = study.graph, study.table
    space = Workspace(table if table.n_rows <= _SCANNED_ROWS else table.take(slice(_SCANNED_ROWS)))
    if graph.problems or not is_log(space):
        return ()
    levers = [node for node in node_order(graph.observed) if graph.children(node)]
    effects = {
        lever: node_order(graph.descendants(lever).intersection(graph.observed) - graph.parents(lever) - {lever})
        for lever in levers
    }
    level = FEEDBACK_LEVEL / max(sum(map(len, effects.values())), 1)
    roots = [lever for lever in levers if not graph.parents(lever)]
    driven = [node for node in node_order(graph.observed) if graph.parents(node)]
    found: list[Feedback] = []
    with single_threaded():
        for lever in roots:
            laws = list(_laws(space, graph, lever, [node for node in driven if not graph.adjacent(lever, node)]))
            found += laws or _lagged(space, graph, lever, effects[lever], level)
        if not found:
            others = (lever for lever in levers if lever not in roots)
            found = [one for lever in others for one in _lagged(space, graph, lever, effects[lever], level)]
            found = sorted(found, key=lambda one: one.p_value)[:_MOST_READ]
    return tuple(found)


def _lagged(space: Workspace, graph: Graph, lever: Hashable, nodes: list[Hashable], level: float) -> list[Feedback]:
    """Granger's test finds the feedback. Many nodes resemble the one that is read, so that is then sought stepwise.

    A controller often passes a reading on within the step, so the steps also look at the present.
    """
    causes = known_causes(graph, lever)
    if causes is None or not nodes:
        return []

    def p_values(names: list[Hashable], given: Given, *, present: bool = False) -> dict[Hashable, float]:
        answers = precedence(space, [(name, lever, (*causes, *given)) for name in names], present=present)
        found = np.nan_to_num(answers.p_value, nan=1)
        return {names[at]: float(found[at]) for at in np.lexsort([-np.nan_to_num(answers.statistic), found])}

    alone = p_values(nodes, ())
    if min(alone.values()) > level:
        return []
    read: Given = ()
    left = [node for node, p_value in alone.items() if p_value <= _HINT]
    while left and len(read) < _MOST_READ:
        left = [node for node, p_value in p_values(left, read, present=True).items() if p_value <= FEEDBACK_LEVEL]
        read, left = (*read, *left[:1]), left[1:]
    # A node on the way to another is tied to the lever's present by the plant, so only its past can name it.
    for node in read:
        others = tuple(name for name in read if name != node)
        if any(node in graph.ancestors(name) for name in others) and p_values([node], others)[node] > _HINT:
            read = others
    return [Feedback(lever, node, "lagged", alone[node]) for node in read or list(alone)[:1]]


def _laws(
    space: Workspace, graph: Graph, lever: Hashable, nodes: Iterable[Hashable], *, even_direct: bool = False
) -> Iterator[Feedback]:
    """The first of `nodes` that all but determines the lever, unless the drawn arrows account for that."""
    causes = known_causes(graph, lever) or ()
    children = graph.children(lever).intersection(graph.observed)
    for node in nodes:
        if not follows_a_law(space, lever, (*causes, node), causes):
            continue
        # A precise link is no loop if nothing has memory, or if the nodes between carry it as precisely.
        between = children & graph.ancestors(node) - {node}
        carried = any(follows_a_law(space, lever, (*causes, child), causes) for child in between)
        if not (carried or node in children) or (even_direct and _has_memory(space, lever)):
            yield Feedback(lever, node, "law")
            return


def follows_a_law(space: Workspace, lever: Hashable, given: Given, before: Given = ()) -> bool:
    """Whether `given`, with its past, explains nearly all the lever's moves that `before` and its own past do not."""
    given = space.table.varying(given)
    without = fit_past(space, lever, tuple(name for name in before if name in given), curved=False)
    if without is None or without.determined:
        return False
    past = fit_past(space, lever, given, curved=False)
    return past is not None and bool(np.mean(past.innovations**2) < _LAW * np.mean(without.innovations**2))


def _has_memory(space: Workspace, name: Hashable) -> bool:
    past = fit_past(space, name, (), curved=False)
    return past is not None and bool(past.innovations.var() < (1 - _LEAST_MEMORY**2) * past.target.var())
