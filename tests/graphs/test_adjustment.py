"""Adjustment sets and effect cases, against exact regressions in every member of the class."""

from itertools import combinations, islice, permutations
from random import Random

import numpy as np
import pytest
from graphs.brute_force import LinearWorld, all_dags, drawn, equivalent_mags, random_graph, subsets

from disproof.graphs import MixedGraph
from disproof.graphs import graph as graph_module


def check_adjustment(graph, truths, *, efficient=False):
    worlds = [LinearWorld(truth) for truth in truths]
    for x, y in permutations(graph.observed, 2):
        candidates = list(map(frozenset, subsets([node for node in graph.observed if node not in (x, y)])))
        valid = [nodes for nodes in candidates if all(world.is_valid(x, y, nodes) for world in worlds)]
        assert [nodes for nodes in candidates if graph.is_adjustment_set(x, y, nodes)] == valid, (x, y)
        minimal = [nodes for nodes in valid if not any(other < nodes for other in valid)]
        assert sorted(map(sorted, graph.adjustment_sets(x, y))) == sorted(map(sorted, minimal))
        optimal = graph.optimal_adjustment_set(x, y)
        assert optimal in (valid or [None])
        if efficient and valid and y in graph.possible_descendants(x):
            for world in worlds:
                least = min(world.regression(x, y, nodes)[1] for nodes in valid)
                assert world.regression(x, y, optimal)[1] == pytest.approx(least)


def small_pdag(seed):
    dag = random_graph(seed, 5, 0.65)
    return dag.cpdag().orient([edge[::2] for edge in Random(seed).sample(dag.edges, min(seed % 3, len(dag.edges)))])


def admgs_behind(mag):
    """The MAG read as an ADMG, and with each confounder that one of its arrows could hide."""
    admg = mag.replace(kind="admg")
    confounded = [admg.add_edge(u, "<->", v) for u, mark, v in mag.edges if mark == "->"]
    return [admg, *(graph for graph in confounded if graph.mag() == mag)]


@pytest.mark.parametrize("seed", range(8))
def test_dags_and_admgs(seed):
    dag = random_graph(seed, 6, 0.45)
    check_adjustment(dag, [dag], efficient=True)
    hidden = random_graph(seed, 7, 0.35, latent=2, bidirected=0.1)
    check_adjustment(hidden, [hidden])


@pytest.mark.parametrize("seed", range(12))
def test_cpdags_and_pdags(seed):
    pdag = small_pdag(seed)
    check_adjustment(pdag, all_dags(pdag), efficient=True)


@pytest.mark.parametrize("seed", range(12))
def test_mags(seed):
    mag = random_graph(seed, 7, 0.35, latent=2).mag()
    check_adjustment(mag, admgs_behind(mag))


@pytest.mark.parametrize(
    "text",
    [
        "a -> x, b -> x, x -> y, b -> y",
        "a -> x, b -> x, x -> m, m -> y, x -> y",
        "a -> b, b <-> x, b -> y, x -> y",
        "a -> x, x <-> b, c -> b, x -> y, b -> y",
        "a -> x, x -> y",
    ],
)
def test_pags(text):
    mag = drawn(text, kind="mag")
    mags = [each for each in equivalent_mags(mag) if all(mark != "--" for _, mark, _ in each.edges)]
    check_adjustment(mag.pag(), [admg for each in mags for admg in admgs_behind(each)])


def test_selection_is_always_conditioned_on():
    m_bias = drawn("a -> x, a -> s, b -> s, b -> y, x -> y", selection=["s"])
    assert m_bias.adjustment_sets("x", "y") == [{"a"}, {"b"}]
    assert drawn("x -> y, y -> s", selection=["s"]).adjustment_sets("x", "y") == []


def test_many_sets_are_lazy_and_limited(monkeypatch):
    paths = [[(("a", k), "x"), (("a", k), ("b", k)), (("b", k), "y")] for k in range(40)]
    graph = MixedGraph((), [("x", "y"), *(edge for path in paths for edge in path)])
    assert [len(nodes) for nodes in islice(graph.iter_adjustment_sets("x", "y"), 3)] == [40] * 3
    assert graph.optimal_adjustment_set("x", "y") == {("b", k) for k in range(40)}
    monkeypatch.setattr(graph_module, "MOST_ADJUSTMENT_SETS", 20)
    with pytest.raises(ValueError, match="over 20 minimal adjustment sets"):
        graph.adjustment_sets("x", "y")


@pytest.mark.parametrize(
    ("treatment", "outcome", "message"),
    [("x", "x", "different"), ("u", "y", "not observed"), ("x", "z", "outcome.*'z'")],
)
def test_bad_effects_are_named(treatment, outcome, message):
    with pytest.raises(ValueError, match=message):
        drawn("u -> x, x -> y", latent=["u"]).adjustment_sets(treatment, outcome)


@pytest.mark.parametrize("seed", range(15))
def test_cases_are_the_distinct_effects(seed):
    pdag = small_pdag(seed)
    dags, world = all_dags(pdag), LinearWorld(pdag.member())
    for x, y in permutations(pdag.nodes, 2):
        effects = {dag: 0.0 if y in dag.parents(x) else world.regression(x, y, dag.parents(x))[0] for dag in dags}
        cases, branching = pdag.effect_cases(x, y)
        assert sum(case.graph.count_dags() for case in cases) == len(dags)
        assert set(map(frozenset, branching)) == {frozenset(arrow) for case in cases for arrow in case.assumed}
        found = []
        for case in cases:
            assert case.graph == pdag.orient(case.assumed)
            effect = 0.0 if case.zero else world.regression(x, y, case.graph.optimal_adjustment_set(x, y))[0]
            inside = [dag for dag in dags if all(v in dag.children(u) for u, v in case.assumed)]
            assert [effects[dag] for dag in inside] == pytest.approx([effect] * len(inside), abs=1e-9)
            assert all(case.zero == (y not in dag.descendants(x)) for dag in inside)
            found.append(effect)
        assert all(np.diff(sorted(found)) > 1e-10)


def test_cases_of_a_class_too_large_to_list():
    edges = [(u, "--", v) for start in range(0, 99, 3) for u, v in combinations(range(start, start + 4), 2)]
    graph = MixedGraph((), edges)
    assert graph.count_dags() > 10**20
    cases = graph.effect_cases(30, 90).cases
    assert sum(case.graph.count_dags() for case in cases) == graph.count_dags()
    assert [case.zero for case in cases].count(True) == 1


def test_cases_are_limited(monkeypatch):
    monkeypatch.setattr(graph_module, "MOST_EFFECT_CASES", 10)
    with pytest.raises(ValueError, match="over 10 cases"):
        MixedGraph((), [(u, "--", v) for u, v in combinations(range(30), 2)]).effect_cases(0, 1)
