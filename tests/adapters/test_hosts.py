import pickle
import random
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causallearn.graph.GeneralGraph import GeneralGraph
from causallearn.graph.GraphClass import CausalGraph
from causallearn.graph.GraphNode import GraphNode
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.search.FCMBased import lingam
from causallearn.search.PermutationBased.BOSS import boss
from causallearn.search.PermutationBased.GRaSP import grasp
from causallearn.search.ScoreBased.ExactSearch import bic_exact_search
from causallearn.search.ScoreBased.GES import ges
from causallearn.utils.GraphUtils import GraphUtils
from causallearn.utils.TXT2GeneralGraph import txt2generalgraph
from dowhy import CausalModel, gcm

from disproof.adapters import ArbitraryDirectionsWarning, Graph, as_graph, read_graph, to_causal_model, to_gcm

TRUE = {("a", "->", "c"), ("b", "->", "c"), ("c", "->", "d")}


@pytest.fixture(scope="module")
def frame():
    a, b, c, d = np.random.default_rng(1).uniform(-1, 1, (4, 500))
    return pd.DataFrame({"d": a + b + c + d, "a": a, "c": a + b + c, "b": b})


@pytest.fixture(autouse=True)
def one_quiet_process(monkeypatch):
    monkeypatch.setattr(gcm.config, "default_n_jobs", 1)
    monkeypatch.setattr(gcm.config, "show_progress_bars", False)
    random.seed(1)  # BOSS and GRaSP start from a random order


def pc_result(matrix):
    result = CausalGraph(len(matrix))
    result.G.graph = np.array(matrix)
    return result


def test_reading_other_graphs_imports_no_host():
    script = (
        "import sys, networkx, numpy; from disproof.adapters import as_graph\n"
        "for obj in networkx.DiGraph([(1, 2)]), ['a -> b'], 'dag { a -> b }', numpy.eye(2, k=1): as_graph(obj)\n"
        "assert not {'dowhy', 'causallearn', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("search", "kind", "restored_type"),
    [
        (lambda x: pc(x, show_progress=False), "cpdag", CausalGraph),
        (ges, "cpdag", dict),
        (lambda x: grasp(x, verbose=False), "dag", GeneralGraph),
        (lambda x: boss(x, verbose=False), "dag", GeneralGraph),
        (bic_exact_search, "dag", tuple),
        (lambda x: bic_exact_search(x)[0], "dag", np.ndarray),
        (lambda x: lingam.DirectLiNGAM().fit(x), "dag", GeneralGraph),
        (lambda x: lingam.ICALiNGAM(random_state=0).fit(x), "dag", GeneralGraph),
        (lambda x: lingam.MultiGroupDirectLiNGAM().fit([x, x]), "dag", GeneralGraph),
        (lambda x: str(pc(x, show_progress=False).G), "dag", str),
        (lambda x: as_graph(pc(x, show_progress=False)), "cpdag", Graph),
    ],
)
def test_searches_arrive_under_the_column_names_and_go_back(frame, search, kind, restored_type):
    result = search(frame.to_numpy())
    source = read_graph(result, columns=frame.columns)
    assert (set(source.graph.edges), source.graph.kind) == (TRUE, kind)
    assert "X1 is d" in source.notes[-1]
    edited = source.graph.remove_edge("c", "d")
    restored = source.restore(edited)
    assert type(restored) is restored_type
    assert as_graph(restored).nodes == ("X1", "X2", "X3", "X4")
    assert read_graph(restored, columns=frame.columns).graph == edited
    assert read_graph(result, columns=frame.columns).graph == source.graph


def test_fci_gives_a_pag_even_without_circles(frame):
    result = fci(frame.to_numpy(), show_progress=False, node_names=list(frame))
    source = read_graph(result, columns=sorted(frame))
    assert source.graph == as_graph("a o-> c <-o b; c -> d")
    assert source.notes == ()
    graph, edges = source.restore(source.graph)
    assert graph.pag and (graph.graph == result[0].graph).all() and len(edges) == 3
    assert as_graph(fci(frame[["a", "b"]].to_numpy(), show_progress=False)).kind == "pag"
    assert as_graph(GraphUtils.to_pydot(result[0]).to_string()) == source.graph


def test_cdnod_needs_its_context_column(frame):
    context = np.arange(len(frame))[:, None] % 2
    result = cdnod(frame.to_numpy(), context, show_progress=False)
    with pytest.raises(ValueError, match=r"5 nodes.*4 columns.*cdnod"):
        read_graph(result, columns=frame.columns)
    assert set(read_graph(result, columns=[*frame, "site"]).graph.edges) == TRUE


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [lingam.RCD, lingam.BottomUpParceLiNGAM])
def test_lingam_nan_is_a_hidden_cause(model):
    hidden, x, y = np.random.default_rng(0).normal(size=(3, 200)) ** 3
    fitted = model().fit(np.column_stack([hidden + x, hidden + y]))
    assert np.isnan(fitted.adjacency_matrix_).any()
    source = read_graph(fitted, columns=["x", "y"])
    assert source.graph.edges == (("x", "<->", "y"),)
    assert "NaN" in source.notes[0]


def test_faulty_search_output_arrives_and_is_diagnosed():
    cyclic = pc_result([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    conflict = pc_result([[0, 1], [1, 0]])
    for result in (cyclic, cyclic.G, str(cyclic.G), conflict, conflict.G):
        graph = as_graph(result)
        assert graph.kind == "pdag" and "X1" in graph.problems[0]
    assert not as_graph(conflict.G, kind="admg").problems


def test_default_names_yield_to_columns_that_carry_them():
    result = pc_result([[0, -1], [1, 0]])
    assert read_graph(result, columns=["X1", "X2", "extra"]).notes == ()
    swapped = read_graph(result, columns=["X2", "X1"])
    assert swapped.graph.edges == (("X1", "->", "X2"),) and "same name" in swapped.notes[0]
    assert read_graph(result, columns=["X0", "X1"]).graph.edges == (("X0", "->", "X1"),)
    assert read_graph((np.eye(2, k=1), {}), columns=["X2", "X1"]).graph.edges == (("X2", "->", "X1"),)
    assert read_graph(["X1 -> X2"], columns=["a", "b"]).graph.nodes == ("X1", "X2")
    assert read_graph(result, columns=["a", "b"], latent="X1").graph.latent == ("a",)
    with pytest.raises(ValueError, match="two nodes the name 'a'"):
        read_graph(result, columns=["a", "a"])


def test_causal_learn_reads_our_exports(tmp_path):
    graph = as_graph("c -> d; a -> b -> c; a <-> b")
    general = graph.to_causallearn()
    assert sorted(map(str, general.get_graph_edges())) == ["a --> b", "a <-> b", "b --> c", "c --> d"]
    assert general.is_ancestor_of(general.get_node("a"), general.get_node("d"))
    assert not general.is_ancestor_of(general.get_node("d"), general.get_node("a"))
    pag = as_graph("a o-> b <-> c; d o-o a; e o-- d")
    (tmp_path / "pag.txt").write_text(pag.to_text("tetrad"))
    assert set(as_graph(txt2generalgraph(tmp_path / "pag.txt")).edges) >= set(pag.edges) - {("e", "o--", "d")}


@pytest.mark.parametrize(
    ("obj", "error", "message"),
    [
        (None, TypeError, "got NoneType"),
        ({"a": ["b"]}, TypeError, "got dict"),
        ([None], TypeError, "An edge must be"),
        (pd.DataFrame({"a": [1.0, 2.0]}), TypeError, "graph comes first"),
        (np.array([[0, 0.7], [0, 0]]), ValueError, "only 0 and 1"),
        (lingam.DirectLiNGAM(), ValueError, "not fitted"),
        (lingam.VARMALiNGAM(), TypeError, "one causal graph"),
        (nx.DiGraph([(1, 2), (2, 1)]), ValueError, "cycle"),
    ],
)
def test_other_objects_are_refused(obj, error, message):
    with pytest.raises(error, match=message):
        as_graph(obj)


def test_networkx_in_all_its_classes():
    assert as_graph(nx.Graph([(1, 2)])).edges == ((1, "--", 2),)
    assert as_graph(nx.MultiDiGraph([(1, 2), (1, 2)])).edges == ((1, "->", 2),)
    assert as_graph(nx.DiGraph([(1, 2), (2, 1)]), kind="cpdag").edges == ((1, "--", 2),)
    assert as_graph(nx.DiGraph([("age", ("x", 1))]), latent="age", selection=("x", 1)).observed == ()
    assert as_graph(nx.to_pandas_adjacency(nx.DiGraph([("a", "b")])).iloc[::-1]).edges == (("a", "->", "b"),)
    for cls in (nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph):
        source = read_graph(cls([(1, 2, {"weight": 3})]))
        restored = source.restore(source.graph)
        assert type(restored) is cls and list(restored.edges(data=True)) == [(1, 2, {"weight": 3})]


def test_networkx_comes_back_with_its_attributes_and_a_hidden_node():
    original = nx.DiGraph([("a", "b", {"weight": 2}), ("b", "c")], name="mine")
    original.nodes["a"]["colour"] = "red"
    before = original.copy()
    source = pickle.loads(pickle.dumps(read_graph(original)))
    restored = source.restore(source.graph.add_edge("a", "<->", "c"))
    assert as_graph(restored) == as_graph("a -> b -> c; a <- U_a_c -> c", latent="U_a_c")
    assert (restored.name, restored.nodes["a"], restored.edges["a", "b"]) == ("mine", {"colour": "red"}, {"weight": 2})
    source = read_graph(original)
    source.restore(source.graph).nodes["a"]["colour"] = "blue"
    assert nx.utils.graphs_equal(original, before)


@pytest.mark.parametrize(
    ("cls", "with_data"),
    [
        (gcm.ProbabilisticCausalModel, False),
        (gcm.StructuralCausalModel, False),
        (gcm.InvertibleStructuralCausalModel, True),
    ],
)
def test_a_gcm_model_keeps_its_untouched_mechanisms_and_refits(frame, cls, with_data):
    frame = frame.head(60)
    model = cls(nx.DiGraph([("a", "c"), ("c", "b"), ("c", "d")]))
    model.set_causal_mechanism("a", gcm.EmpiricalDistribution())
    for node in "bcd":
        model.set_causal_mechanism(node, gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor()))
    gcm.fit(model, frame)
    source = read_graph(model)
    state = np.random.get_state()[1].copy(), random.getstate()  # noqa: NPY002
    restored = source.restore(source.graph.add_edge("b", "c"), frame if with_data else None)
    assert (np.random.get_state()[1] == state[0]).all() and random.getstate() == state[1]  # noqa: NPY002
    assert type(restored) is cls and set(as_graph(restored).edges) == TRUE
    kept, old = (each.causal_mechanism("d").prediction_model.sklearn_model for each in (restored, model))
    assert kept is not old and kept.coef_ == old.coef_
    gcm.fit(restored, frame)
    assert gcm.draw_samples(restored, 3).shape == gcm.draw_samples(model, 3).shape == (3, 4)
    assert model.graph.has_edge("c", "b")

    confounded = source.restore(source.graph.add_edge("a", "<->", "d"), frame)
    assert not source.takes_bidirected and as_graph(confounded).latent == ("U_a_d",)


@pytest.mark.filterwarnings("ignore:.*unobserved")
def test_a_causal_model_keeps_its_question(frame):
    model = CausalModel(frame, "c", "d", graph=nx.DiGraph([("a", "c"), ("b", "c"), ("c", "d"), ("u", "a")]))
    source = read_graph(model)
    assert source.graph.latent == ("u",)
    restored = source.restore(source.graph.add_edge("c", "<->", "d"))
    assert restored._data is frame and (restored._treatment, restored._outcome) == (["c"], ["d"])
    assert as_graph(restored).latent == ("U_c_d", "u")
    assert restored.identify_effect().estimands["backdoor"] is None
    assert model.identify_effect().estimands["backdoor"] is not None


def test_a_discovered_class_becomes_dowhy_models_that_say_what_was_chosen(frame):
    chain = frame[["a", "c", "d"]].head(150)
    result = pc(chain.to_numpy(), show_progress=False)
    with pytest.warns(ArbitraryDirectionsWarning, match="arbitrarily: . -> . and"):
        model = to_gcm(result, chain)
    assert set(model.arbitrary_edges) == set(model.graph.edges)
    assert as_graph(model).cpdag() == as_graph("a -- c -- d")
    gcm.fit(model, chain)
    with pytest.warns(ArbitraryDirectionsWarning):
        causal = to_causal_model(result, chain, "a", "d")
    assert causal.arbitrary_edges == model.arbitrary_edges


@pytest.mark.filterwarnings("error::UserWarning")
def test_settled_graphs_cross_silently_and_latent_nodes_stay_latent(frame):
    model = to_causal_model(pc(frame.to_numpy(), show_progress=False), frame, "c", "d")
    assert model.arbitrary_edges == ()
    estimate = model.estimate_effect(model.identify_effect(), method_name="backdoor.linear_regression")
    assert estimate.value == pytest.approx(1, abs=0.1)
    assert as_graph(to_causal_model(as_graph(TRUE, latent="a"), frame, "c", "d")).latent == ("a",)


def test_what_dowhy_cannot_hold_is_refused(frame):
    with pytest.raises(ValueError, match="hidden causes"):
        to_gcm(["a <-> b"], frame)
    with pytest.raises(ValueError, match="selection"):
        to_gcm(as_graph(TRUE, selection="d"))
    with pytest.raises(ValueError, match="not a valid"):
        to_gcm(["a -- b -- c -- d -- a"])
    with pytest.raises(ValueError, match="treatment must be"):
        to_causal_model(TRUE, frame, "z", "d")


@pytest.mark.filterwarnings("ignore:.*assumed unobserved")
def test_a_selection_node_without_a_column_is_not_also_latent(frame):
    drawn = as_graph(["a -> c <- b", "c -> kept"])
    asked = as_graph(CausalModel(frame, "a", "c", graph=drawn.to_networkx()), selection="kept")
    marked = as_graph(CausalModel(frame, "a", "c", graph=drawn.replace(selection=["kept"]).to_networkx()))
    assert asked == marked == drawn.replace(selection=["kept"])


@pytest.mark.parametrize(("mark", "edge"), [("<-", "b -> a"), ('"<->"', "a <-> b"), ("red", "a -> b"), (5, "a -> b")])
def test_a_networkx_mark_is_read_in_any_spelling(mark, edge):
    assert as_graph(nx.DiGraph([("a", "b", {"mark": mark})])) == as_graph(edge)


def test_two_nodes_of_one_name_are_not_merged():
    with pytest.raises(ValueError, match="more than one node named 'a'"):
        as_graph(GeneralGraph([GraphNode(name) for name in "aba"]))
    with pytest.raises(TypeError, match="same names on its rows and columns"):
        as_graph(pd.DataFrame(0, index=[*"aab"], columns=[*"aab"]))


def test_dowhy_models_are_built_on_near_names():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["Rain ", "MUD"])
    model = to_gcm(["rain -> mud"], data)
    gcm.fit(model, data)
    assert list(model.graph.edges) == [("Rain ", "MUD")]
    assert list(to_causal_model(["rain -> mud"], data, "rain", "mud")._data.columns) == ["rain", "mud"]
    assert list(data.columns) == ["Rain ", "MUD"]

    source = read_graph(to_gcm(["rain -> mud"], data.set_axis(["rain", "mud"], axis=1)), columns=data.columns)
    restored = source.restore(as_graph(["mud -> rain"]), data)
    assert isinstance(restored.causal_mechanism("rain"), gcm.AdditiveNoiseModel)
