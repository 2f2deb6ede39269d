"""Building, comparing and editing graphs."""

import pickle

import pytest
from graphs.brute_force import drawn

from disproof.graphs import MixedGraph, node_order


class Subclass(MixedGraph):
    pass


def test_node_order_sorts_any_mix():
    expected = [2, 2.5, 10, "B", "a", "a10", "a2", ("a", 2), ("a", 10), ("a", "x"), frozenset("ab"), None]
    assert node_order(reversed(expected)) == expected


def test_order_of_nodes_and_edges_is_kept_but_never_matters():
    graph = MixedGraph(["c", 1], [("a", "<-", 1), ("c", "<->", "a"), ("a", "->", ("t", 0))])
    twin = MixedGraph([("t", 0), "a"], [("a", "->", ("t", 0)), ("a", "<->", "c"), (1, "->", "a"), (1, "a")])
    assert graph.nodes == ("c", 1, "a", ("t", 0))
    assert graph.edges == ((1, "->", "a"), ("a", "<->", "c"), ("a", "->", ("t", 0)))
    assert graph == twin and hash(graph) == hash(twin) and graph.claims() == twin.claims()
    assert graph != graph.replace(latent=[1]) and graph != graph.replace(kind="mag")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("a -> b", "dag"),
        ("a -- b, b -- c", "cpdag"),
        ("a -- b, b -> c", "pdag"),
        ("a -> b, a <-> b", "admg"),
        ("a -- b, b -> c, c <-> d", "mag"),
        ("a <-o b, c --o b", "pag"),
    ],
)
def test_kind_is_inferred(text, kind):
    assert drawn(text).kind == kind


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a -> a", {}, "self-loop.*'a'"),
        ("z -> a, a -> b, b -> c, c -> a, c -> d", {}, "a -> b -> c -> a form a cycle"),
        ("a -> b, b -> a, a <-> c", {}, "a -> b -> a form a cycle"),
        ("a -> b, b -> a", {"kind": "pdag"}, "cycle"),
        ("a -> b, a <-> b", {"kind": "mag"}, "same two nodes"),
        ("a -- b", {"kind": "dag"}, "cannot hold a -- b"),
        ("a => b", {}, "unknown mark '=>'"),
        ("a", {}, "An edge is"),
        ("a -> b", {"kind": "tree"}, "kind must be"),
        ("a -> b", {"latent": ["u"]}, "latent names 'u'"),
        ("a -> b", {"selection": "site"}, "selection names 'site'"),
        ("a -> b", {"latent": ["a"], "selection": ["a"]}, "not both: a"),
    ],
)
def test_bad_graphs_are_refused(text, options, message):
    with pytest.raises(ValueError, match=message):
        drawn(text, **options)


def test_no_nodes():
    with pytest.raises(ValueError, match="no nodes"):
        MixedGraph([], [])


def test_immutable_and_picklable():
    graph = Subclass("cba", [("a", "b"), ("b", "c")], latent=["a"])
    with pytest.raises(AttributeError, match="immutable"):
        graph.kind = "pag"
    copy = pickle.loads(pickle.dumps(graph))
    assert (copy, type(copy), copy.nodes, copy.observed) == (graph, Subclass, ("c", "b", "a"), ("c", "b"))


def test_derived_graphs_keep_their_class():
    graph = Subclass((), [("a", "--", "b"), ("b", "--", "c")])
    derived = [graph.member(), graph.cpdag(), graph.mag(), graph.pag(), graph.orient([("a", "b")])]
    derived += [graph.add_edge("a", "c"), graph.remove_edge("a", "b"), graph.relabel({}), *graph.sample_dags(1)]
    assert {type(each) for each in [*derived, graph.effect_cases("a", "c").cases[0].graph]} == {Subclass}


def test_adding_edges():
    dag = drawn("a -> b, b -> c")
    assert dag.add_edge("b", "a") == drawn("b -> a, b -> c")
    assert dag.add_edge("a", "<->", "b") == drawn("a -> b, a <-> b, b -> c")
    assert dag.add_edge("a", "--", "b") == drawn("a -- b, b -> c")
    assert dag.add_edge("c", "new").nodes == ("a", "b", "c", "new")
    assert dag.mag().add_edge("a", "<->", "b") == drawn("a <-> b, b -> c", kind="mag")
    assert dag.cpdag().add_edge("a", "--", "c").kind == "cpdag"
    assert dag.cpdag().add_edge("a", "b").kind == "pdag"
    with pytest.raises(ValueError, match="cycle"):
        dag.add_edge("c", "a")
    assert dag == drawn("a -> b, b -> c")


def test_removing_edges():
    bow = drawn("a -> b, a <-> b")
    assert bow.remove_edge("b", "a") == MixedGraph("ab", kind="admg")
    assert bow.remove_edge("b", "<->", "a").edges == (("a", "->", "b"),)
    with pytest.raises(ValueError, match="no edge b -> a"):
        bow.remove_edge("b", "->", "a")


def test_relabel():
    graph = drawn("a -> b, b -> c", latent=["a"])
    assert graph.relabel({"a": "b", "b": "a"}) == drawn("b -> a, a -> c", latent=["b"])
    with pytest.raises(ValueError, match="named 'b'"):
        graph.relabel({"a": "b"})


def test_relatives():
    graph = drawn("a o-> c, b o-> c, c -> d, d -> e")
    assert (graph.parents("c"), graph.children("c"), graph.adjacent_to("c")) == (set(), {"d"}, set("abd"))
    assert (graph.ancestors("e"), graph.descendants("c")) == (set("cd"), set("de"))
    assert (graph.possible_ancestors("d"), graph.possible_descendants("a")) == (set("abc"), set("cde"))


def test_repr():
    graph = MixedGraph(["z"], [("u", "a")], latent=["u"])
    assert repr(graph) == "DAG with 3 nodes and 1 edge\n  u -> a\n  without edges: z\n  latent: u"
