"""Separation, claims, separators and blankets of every kind of graph, against networkx."""

from itertools import combinations

import networkx as nx
import pytest
from graphs.brute_force import any_graph, drawn, networkx_separation, queries, random_graph, subsets
from hypothesis import given
from support import shared_path

from disproof.graphs import Claim, MixedGraph, node_order


@given(any_graph())
def test_separation_matches_networkx(graph):
    separated = networkx_separation(graph)
    for query in queries(graph.observed):
        assert graph.separated(*query) == separated(*query), query


@given(any_graph())
def test_one_walk_finds_all_that_is_not_separated(graph):
    for form in (graph, graph.mag(), graph.pag()):
        for x, y, conditions in queries(graph.observed):
            assert (y in form.connected_to(x, conditions)) != graph.separated(x, y, conditions)


@given(any_graph())
def test_projections_keep_the_independences(graph):
    mag, pag = graph.mag(), graph.pag()
    assert not mag.problems and not pag.problems
    assert not mag.untestable_pairs()
    for query in queries(graph.observed):
        assert graph.separated(*query) == mag.separated(*query) == pag.separated(*query), query


@pytest.mark.parametrize("basis", ["shipley", "local"])
@given(graph=any_graph())
def test_each_missing_edge_is_one_true_claim_or_untestable(basis, graph):
    separated = networkx_separation(graph)
    claims, untestable = graph.claims(basis), graph.untestable_pairs()
    covered = sorted(sorted(pair[:2]) for pair in (*claims, *untestable))
    assert covered == [[x, y] for x, y in combinations(sorted(graph.observed), 2) if not graph.adjacent(x, y)]
    for x, y, conditions, _ in claims:
        assert separated(x, y, conditions)
        assert list(conditions) == node_order(set(conditions) & set(graph.observed) - {x, y})
    for x, y in untestable:
        assert not any(separated(x, y, nodes) for nodes in subsets(list(set(graph.observed) - {x, y})))


@given(any_graph())
def test_minimal_separators_are_all_found(graph):
    for x, y in combinations(graph.observed, 2):
        others = [node for node in graph.observed if node not in (x, y)]
        working = [frozenset(nodes) for nodes in subsets(others) if graph.separated(x, y, nodes)]
        minimal = [nodes for nodes in working if not any(other < nodes for other in working)]
        assert sorted(map(sorted, graph.minimal_separators(x, y))) == sorted(map(sorted, minimal))


@given(any_graph())
def test_blanket_holds_what_stays_connected_given_the_rest(graph):
    separated, observed = networkx_separation(graph), set(graph.observed)
    for node in observed:
        connected = {other for other in observed - {node} if not separated(node, other, observed - {node, other})}
        assert graph.markov_blanket(node) == connected


def test_ancestral_sets_are_pruned_latest_first():
    checked = 0
    for seed in range(80):
        graph = random_graph(seed, 10, 0.25, bidirected=0.15)
        dag = nx.DiGraph([(u, v) for u, mark, v in graph.edges if mark == "->"])
        order = list(nx.lexicographical_topological_sort(nx.compose(nx.empty_graph(10, nx.DiGraph), dag)))
        for x, y, conditions, rule in graph.claims():
            if rule == "ancestral":
                kept = (graph.ancestors(x) | graph.ancestors(y)) - {x, y}
                for node in reversed(order):
                    kept = kept - {node} if graph.separated(x, y, kept - {node}) else kept
                assert set(conditions) == kept
                checked += 1
    assert checked > 50


def test_local_basis_keeps_pairs_inside_a_district():
    assert drawn("a <-> b, b <-> c").claims("local") == (Claim("a", "c", (), "parents"),)


def test_local_claims_of_a_large_dag_share_one_tuple_per_node():
    dag = nx.read_gml(shared_path("data/structures/link.gml"))
    claims = MixedGraph(dag.nodes, dag.edges()).claims("local")
    assert len(claims) == 724 * 723 // 2 - dag.number_of_edges()
    sets = {id(claim.given): claim for claim in claims}
    assert len(sets) <= 724
    assert all(claim.given == tuple(sorted(dag.pred[claim.y])) for claim in sets.values())


def test_separated_takes_single_nodes_and_collections():
    graph = MixedGraph((), [("rain", ("mud", 1)), (("mud", 1), "delay"), ("rain", "wet")])
    assert graph.separated("rain", "delay", ("mud", 1))
    assert graph.separated("wet", "delay", "rain")
    assert graph.separated({"wet", "rain"}, "delay", [("mud", 1)])
    assert not graph.separated("wet", ["delay", "rain"], [("mud", 1)])


def test_bad_queries_are_named():
    graph = drawn("a -> b, b -> c")
    with pytest.raises(ValueError, match="'z', which is not a node"):
        graph.separated("a", "c", ["z"])
    with pytest.raises(ValueError, match="share a"):
        graph.separated("a", "c", ["a"])
    with pytest.raises(ValueError, match="basis must be"):
        graph.claims("global")


@given(any_graph())
def test_claims_about_some_nodes_are_those_of_the_full_list(graph):
    ends, among = set(graph.observed[:1]), set(graph.observed[-3:])
    for form in (graph, graph.pag()):
        expected = [claim for claim in form.claims() if ends & set(claim[:2]) or among >= set(claim[:2])]
        assert list(form.claims_about(ends, among)) == expected
