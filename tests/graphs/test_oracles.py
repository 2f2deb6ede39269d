"""Known answers from dagitty, ggm, pcalg and ergodic."""

from itertools import combinations

import pytest
from support import oracle_cases

from disproof.graphs import MixedGraph


def unordered(x, y, given):
    return frozenset((x, y)), frozenset(given)


def stored_claims(claims):
    return {unordered(claim["x"], claim["y"], claim["given"]) for claim in claims}


@pytest.mark.parametrize("case", oracle_cases("separation"))
def test_separation(case):
    graph = MixedGraph(**case["graph"])
    assert not graph.problems
    for query in case["queries"]:
        assert graph.separated(query["x"], query["y"], query["given"]) == query["separated"], query


@pytest.mark.parametrize("case", oracle_cases("basis"))
def test_shipley_basis(case):
    claims = MixedGraph(**case["graph"]).claims()
    assert len(claims) == len(case["claims"])
    assert {unordered(*claim[:3]) for claim in claims} == stored_claims(case["claims"])


@pytest.mark.parametrize("case", oracle_cases("implied"))
def test_minimal_separators(case):
    graph = MixedGraph(**case["graph"])
    found = [unordered(x, y, z) for x, y in combinations(graph.observed, 2) for z in graph.minimal_separators(x, y)]
    assert len(found) == len(case["claims"])
    assert set(found) == stored_claims(case["claims"])


@pytest.mark.parametrize("case", oracle_cases("equivalence"))
def test_cpdag_and_class_size(case):
    graph = MixedGraph(**case["graph"])
    assert graph.cpdag() == MixedGraph(**case["cpdag"])
    assert graph.count_dags() == graph.cpdag().count_dags() == case["size"]


@pytest.mark.parametrize("case", oracle_cases("to_mag"))
def test_mag(case):
    assert MixedGraph(**case["graph"]).mag() == MixedGraph(**case["mag"])


@pytest.mark.parametrize("case", oracle_cases("markov_blanket"))
def test_markov_blanket(case):
    dag = MixedGraph(**case["graph"])
    for graph in (dag, dag.cpdag(), dag.pag()):
        for node, blanket in case["blankets"].items():
            assert graph.markov_blanket(node) == set(blanket)


@pytest.mark.parametrize("case", oracle_cases("adjustment"))
def test_adjustment_sets(case):
    graph = MixedGraph(**case["graph"])
    for query in case["queries"]:
        found = graph.adjustment_sets(query["exposure"], query["outcome"])
        assert sorted(map(sorted, found)) == sorted(map(sorted, query["minimal"])), query


@pytest.mark.parametrize("case", oracle_cases("graph_tests"))
def test_claims_match_ergodic(case):
    graph = MixedGraph(**case["graph"])
    stored = case["ergodic"]
    assert not graph.problems
    assert {claim[:3] for claim in graph.claims()} == {(c["x"], c["y"], tuple(c["given"])) for c in stored["claims"]}
    assert set(graph.untestable_pairs()) == set(map(tuple, stored["untestable"]))


@pytest.mark.parametrize("case", oracle_cases("ida"))
def test_effect_cases_cover_the_ida_classes(case):
    graph = MixedGraph(**case["graph"])
    assert graph.count_dags() == case["size"]
    for query in case["queries"]:
        cases = graph.effect_cases(query["exposure"], query["outcome"]).cases
        assert sum(each.graph.count_dags() for each in cases) == case["size"]
        assert len(cases) <= len(query["recomputed"])
