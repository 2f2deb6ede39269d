"""Search output that breaks the rules of its kind."""

import contextlib
import io
from itertools import combinations
from random import Random

import numpy as np
import pytest
from graphs.brute_force import all_dags, drawn, random_graph, refillings

from disproof.graphs import MixedGraph


def check_is_diagnosed(graph):
    assert graph.problems
    with pytest.raises(ValueError, match="not a valid") as error:
        graph.member()
    assert graph.problems[0] in str(error.value)
    missing = {frozenset(pair) for pair in combinations(graph.nodes, 2) if not graph.adjacent(*pair)}
    for basis in ("shipley", "local"):
        pairs = [frozenset(pair[:2]) for pair in (*graph.claims(basis), *graph.untestable_pairs())]
        assert len(pairs) == len(missing) and set(pairs) == missing
        assert all(graph.separated(*claim[:3]) for claim in graph.claims(basis))


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("cpdag", "a -> b, b -> c, c -> a", "a -> b -> c -> a form a cycle"),
        ("cpdag", "a -- b, b -- c, c -- d, a -- d", "among a, b, c and d cannot be directed"),
        ("cpdag", "a -> b, b -- c, d -> c", "among b and c cannot be directed"),
        ("cpdag", "a -> b, b <-> c, d -> c, a -- e", "b <-> c points both ways"),
        ("mag", "a -> b, b -> c, a <-> c", "arrows lead from a to c"),
        ("mag", "a -> b, b -- c", "b has an arrowhead from a"),
        ("pag", "a -> b, b -> c, c -> a", "cycle"),
        ("pag", "a -> b, b -> c, a <-> c, d o-> a", "not ancestral"),
        ("pag", "a o-o b, b o-o c, c o-o d, a o-o d", "circle marks around"),
        ("pag", "a o-> b, b o-o c, d o-> c", "circle marks around"),
    ],
)
def test_faults_are_named_and_the_rest_is_claimed(kind, text, words):
    graph = drawn(f"{text}, c -> y, y -> z", kind=kind)
    check_is_diagnosed(graph)
    assert words in " ".join(graph.problems)
    assert "invalid" in repr(graph)
    assert {claim.x for claim in graph.claims() if claim.y == "z"} >= {"a", "b", "c"}
    for call in (graph.cpdag, graph.mag, graph.pag, graph.orient, lambda: graph.adjustment_sets("a", "z")):
        with pytest.raises(ValueError, match="not a valid"):
            call()


def test_a_pair_that_depends_on_the_repair_is_untestable():
    square = drawn("a -- b, b -- c, c -- d, a -- d")
    assert square.kind == "pdag"
    assert square.claims() == ()
    assert set(map(frozenset, square.untestable_pairs())) == {frozenset("ac"), frozenset("bd")}


def test_valid_parts_upstream_keep_their_claims():
    graph = drawn("p -- q, q -- r, r -> a, s -> a, a -> b, b -> c, c -> a")
    assert {"p", "r"} in [{claim.x, claim.y} for claim in graph.claims()]


def test_claims_hold_in_every_repair_of_a_cycle():
    graph = drawn("p -> a, q -> b, a -> b, b -> c, c -> d, d -> a, d -> e, e -- f, d -> f, p -- r", kind="cpdag")
    cycle = drawn("a -- b, b -- c, c -- d, a -- d")
    rest = [edge for edge in graph.edges if not {edge[0], edge[2]} <= set("abcd")]
    repairs = [dag for edges in refillings(cycle, {"--": ["->", "<-"]}) for dag in all_dags_of(rest + edges)]
    assert len(repairs) > 50 and len(graph.claims()) > 15
    assert all(dag.separated(*claim[:3]) for dag in repairs for claim in graph.claims() + graph.claims("local"))


def all_dags_of(edges):
    return all_dags(MixedGraph((), edges, kind="pdag"))


@pytest.mark.parametrize("seed", range(60))
def test_random_marks_are_invalid_exactly_when_no_dag_fits(seed):
    random = Random(seed)
    pairs = [pair for pair in combinations(range(6), 2) if random.random() < 0.5]
    graph = MixedGraph(range(6), [(u, random.choice(["->", "<-", "--"]), v) for u, v in pairs], kind="pdag")
    if dags := all_dags(graph):
        assert graph.count_dags() == len(dags)
    else:
        check_is_diagnosed(graph)


def search_results(seed):
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ConstraintBased.PC import pc

    rng = np.random.default_rng(seed)
    data = rng.normal(size=(200, 8))
    for u, _, v in sorted(random_graph(seed, 8, 0.4).edges):
        data[:, v] += rng.uniform(0.4, 1) * data[:, u]
    with contextlib.redirect_stdout(io.StringIO()):
        matrices = [
            ("cpdag", pc(data, show_progress=False).G.graph),
            ("cpdag", pc(data, uc_priority=1, show_progress=False).G.graph),
            ("pag", fci(data, show_progress=False)[0].graph),
        ]
    for kind, matrix in matrices:
        ends = [
            (u, v, "-<o"[max(matrix[u, v], 0)], "->o"[max(matrix[v, u], 0)]) for u, v in np.argwhere(np.triu(matrix))
        ]
        marks = {"-->": "->", "<--": "<-", "---": "--"}
        yield MixedGraph(range(8), [(u, marks.get(f"{a}-{b}", f"{a}-{b}"), v) for u, v, a, b in ends], kind=kind)


def test_real_search_output():
    graphs = [graph for seed in range(10) for graph in search_results(seed)]
    assert {graph.kind for graph in graphs if graph.problems} == {"cpdag", "pag"}
    for graph in graphs:
        if graph.problems:
            check_is_diagnosed(graph)
        else:
            assert graph.claims() == graph.member().claims()
