"""Errors are planted in the graphs of simulated worlds (10 nodes, 2,000 rows), and `repair` runs with its defaults.

An omitted edge has half a standard deviation of effect. A reversed arrow is drawn from those that change the
equivalence class. Three errors are one omitted, one reversed and one spurious arrow; distance counts the pairs on
which two CPDAGs differ, and optional removals are not applied.
"""

from functools import partial

import networkx as nx
import numpy as np
from benchmarks.figures import fact, number, rate, repeat
from simulators.worlds import make_world
from support import light_tunnel

from disproof import as_graph, repair

TITLE = "Repair"
FAMILIES = ("linear", "additive", "mixed")


def world(family, seed, omit=0.0):
    return make_world(family, nodes=10, rows=2000, seed=seed, omit=omit)


def distance(one, other):
    # Now and then the rows pass for a series, and an edit closes a loop. That has no CPDAG, and counts as drawn.
    ours, theirs = (set((own if own.loops else own.cpdag()).edges) for own in map(as_graph, (one, other)))
    return len({frozenset(edge[::2]) for edge in ours ^ theirs})


def planted(graph, error, rng):
    """A copy with one random error that keeps it acyclic and changes its class, or None if there is none."""
    pairs = sorted(nx.non_edges(graph) if error == "spurious" else graph.edges)
    for at in rng.permutation(len(pairs)):
        u, v = pairs[at]
        wrong = graph.copy()
        if error != "spurious":
            wrong.remove_edge(u, v)
        if error != "omitted":
            wrong.add_edge(*((v, u) if error == "reversed" else (u, v)))
        if nx.is_directed_acyclic_graph(wrong) and distance(wrong, graph):
            return wrong
    return None


def with_three_errors(graph, seed):
    rng = np.random.default_rng(seed)
    for error in ("omitted", "reversed", "spurious"):
        graph = planted(graph, error, rng) or graph
    return graph


def joins_the_omitted_pair(family, seed):
    truth = world(family, seed, omit=0.5)
    edits = repair(truth.graph, truth.data).edits
    return bool(edits) and edits[0].kind in ("add", "confound") and {edits[0].x, edits[0].y} == set(truth.omitted)


def undoes_a_reversal(family, seed):
    """None unless the graph with the reversed arrow is rejected."""
    truth = world(family, seed)
    wrong = planted(truth.graph, "reversed", np.random.default_rng(seed))
    found = None if wrong is None else repair(wrong, truth.data)
    if found is None or not found.before.rejected:
        return None
    return found.repaired.kind == "dag" and not distance(found.repaired, truth.graph)


def gains_no_edge(family, seed):
    truth = world(family, seed)
    return len(repair(truth.graph, truth.data).repaired.edges) == truth.graph.size()


def distances(family, seed):
    truth = world(family, seed)
    wrong = with_three_errors(truth.graph, seed)
    repaired = repair(wrong, truth.data).repaired
    # A hidden cause has no place in a CPDAG, so each counts as one more difference.
    arrows = [edge for edge in repaired.edges if edge[1] == "->"]
    directed = repaired.replace(edges=arrows, kind="cyclic" if repaired.loops else "dag")
    left = distance(directed, truth.graph) + len(repaired.edges) - len(arrows)
    return distance(wrong, truth.graph), left


def run(quick):
    count = 2 if quick else 200
    for family in FAMILIES:
        hits = repeat(partial(joins_the_omitted_pair, family), count)
        yield rate(f"One omitted edge, {family}: the first edit joins its pair", hits, at_least=0.9)
        hits = [hit for hit in repeat(partial(undoes_a_reversal, family), count) if hit is not None]
        yield rate(f"One reversed arrow, {family}: undone where rejected", hits or [False], at_least=0.75)
        yield rate(f"True graph, {family}: gains no edge", repeat(partial(gains_no_edge, family), count), at_least=0.93)
        before, after = np.mean(repeat(partial(distances, family), count), axis=0)
        what = f"Three errors, {family}: share of the distance to the true class that is left"
        yield number(what, round(after / before, 3), at_most=0.5, runs=count, detail=f"{after:.2f} of {before:.2f}")
    if not quick:
        yield from _light_tunnel()


def _light_tunnel():
    tunnel = light_tunnel()
    found = repair(tunnel.graph, tunnel.data, tolerance=0.1)
    sensors = {frozenset((f"ir_{k}", f"vis_{k}")) for k in (1, 2, 3)}
    linked = len(found.edits) == 3 and {frozenset((edit.x, edit.y)) for edit in found.edits} == sensors
    changes = "; ".join(edit.describe() for edit in found.edits)
    yield fact("Light tunnel at tolerance 0.1: edits", changes, target="each sensor's two readings", met=linked)
    hidden = sensors & {frozenset((edit.x, edit.y)) for edit in found.alternatives if edit.kind == "confound"}
    yield number("Light tunnel: sensors with a hidden common cause among the alternatives", len(hidden), at_least=3)
