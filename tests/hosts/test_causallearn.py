import copy
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causallearn.graph.GeneralGraph import GeneralGraph
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from dowhy import gcm
from hosts.cases import FIVE, random_dag, simulate
from sklearn.linear_model import LinearRegression
from support import shared_path

import disproof
from disproof.causallearn import (
    DISPROOF,
    Knowledge,
    UntestableWarning,
    encode,
    lookahead,
    register,
    to_gcm,
    to_general_graph,
    triage,
)
from disproof.dowhy import ArbitraryDirectionsWarning, falsify_graph, make_test, refute_graph, validate_shipley
from disproof.independence import Engine, IndependenceTest, blank_records
from disproof.obstacles import Obstacle

DATA = simulate(FIVE, 800, seed=1)
ARRAY, NAMES = DATA.to_numpy(), list(DATA)
CPDAG = disproof.as_graph(FIVE).cpdag()
QUIET = {"alpha": 0.01, "show_progress": False}


def skeleton(found):
    return {frozenset((u, v)) for u, _, v in disproof.as_graph(found).edges}


@pytest.mark.parametrize("options", [{}, {"stable": False}, {"uc_rule": 1}, {"uc_rule": 2}, {"uc_priority": 3}])
def test_pc_finds_the_class(options):
    assert disproof.as_graph(pc(ARRAY, indep_test="disproof", node_names=NAMES, **QUIET, **options)) == CPDAG


def test_pc_and_fci_find_curves_and_labels_that_fisherz_misses():
    rng = np.random.default_rng(0)
    dose = rng.permutation(np.linspace(-2, 2, 1000))
    level = dose**2 + 0.5 * rng.normal(size=1000)
    grade = np.array(["b", "a", "c"])[np.digitize(level + 0.5 * rng.normal(size=1000), [0.3, 1.5])]
    array, options = encode(pd.DataFrame({"dose": dose, "level": level, "grade": grade}))
    assert options == {"node_names": ["dose", "level", "grade"], "categorical": [2]}
    expected = skeleton(["dose -> level -> grade"])
    assert skeleton(pc(array, indep_test="disproof", **QUIET, **options)) == expected
    assert skeleton(fci(array, "disproof", **QUIET, **options)) == expected
    assert skeleton(pc(array, **QUIET, **options)) != expected


@pytest.mark.parametrize("context", [np.arange(800) // 200, np.arange(800)], ids=["sites", "time"])
def test_cdnod_finds_the_mechanism_that_changes(context):
    array, options = encode(DATA.assign(X0=DATA.X0 + 3 * np.cos(3 * context / context.max())))
    found = cdnod(array, context[:, None], indep_test="disproof", **QUIET, **options).G.graph
    assert np.flatnonzero(found[-1]).tolist() == [NAMES.index("X0")]


@pytest.mark.parametrize("name", ["auto", "partial_correlation", "degenerate_gaussian", "gcm", "g_squared"])
def test_each_name_gives_that_tests_p_value(name):
    array = (ARRAY > 0).astype(float) if name == "g_squared" else ARRAY
    test = CIT(array, f"disproof_{name}")
    assert test.method == f"disproof_{name}"
    assert test(np.int64(4), 1, (np.int64(2),)) == pytest.approx(make_test(name)(*array[:, [1, 4, 2]].T))


def test_the_textbook_tests_agree_with_causal_learns():
    coded = np.digitize(ARRAY, [-0.5, 0.5]).astype(float)
    for array, name, peer in [
        (ARRAY, "partial_correlation", "fisherz"),
        (coded, "partial_correlation", "fisherz"),
        (coded, "g_squared", "gsq"),
    ]:
        assert CIT(array, f"disproof_{name}")(0, 3, [2]) == pytest.approx(CIT(array, peer)(0, 3, [2]))


def test_codes_of_labels_are_guessed_unless_named():
    rng = np.random.default_rng(0)
    site = rng.integers(30, size=1000)
    offset = rng.normal(size=30)[site]
    array = np.column_stack([offset + rng.normal(size=1000), offset + rng.normal(size=1000), site])
    guessed = CIT(array, "disproof")
    assert guessed.categorical == (2,) and guessed(0, 1, [2]) > 0.05
    for named in ([2], [-1], 2, np.array([False, False, True])):
        assert CIT(array, "disproof", categorical=named)(0, 1, [2]) == guessed(0, 1, [2])
    assert CIT(array, "disproof", categorical=[]).categorical == ()
    coded, options = encode({"a": array[:, 0], "b": array[:, 1]})
    assert cdnod(coded, array[:, 2:], indep_test="disproof", **QUIET, **options).test.categorical == (2,)


def test_serial_rows_clusters_and_gaps_add_no_false_edges():
    def edges(array, **options):
        return len(skeleton(pc(array, indep_test="disproof", **QUIET, **options)))

    series = simulate(nx.empty_graph(6, nx.DiGraph), 800, memory=0.9).to_numpy()
    order = np.random.default_rng(0).permutation(800)
    assert edges(series) == edges(series[order], time=order) <= 1 < 4 <= edges(series, time=False)
    unit = order % 15
    panel = ARRAY + 2 * np.random.default_rng(1).normal(size=(15, 5))[unit]
    assert edges(panel, cluster=unit) == 4 < edges(panel)
    assert edges(np.where(np.random.default_rng(2).random(ARRAY.shape) < 0.15, np.nan, ARRAY)) == 4


def test_an_untestable_claim_removes_no_edge_unless_a_column_is_constant():
    test = CIT(np.column_stack([ARRAY, 2 * ARRAY[:, 0], np.ones(800)]), "disproof")
    with pytest.warns(UntestableWarning, match="will not remove the edge"):
        assert test(0, 1, [5]) == 0.0
    with pytest.warns(UntestableWarning, match="constant"):
        assert test(0, 6) == 1.0


@pytest.fixture
def batches(monkeypatch):
    """The claims of each call of the engine."""
    seen, run = [], Engine.run
    monkeypatch.setattr(Engine, "run", lambda engine, claims, **how: seen.append(claims) or run(engine, claims, **how))
    return seen


@pytest.mark.parametrize("alpha", [0.001, 0.05, 0.3])
def test_looking_ahead_saves_calls_and_changes_nothing(alpha, batches, monkeypatch):
    array = simulate(random_dag(2, 7), 300).to_numpy()
    ahead = pc(array, alpha, "disproof", show_progress=False).G.graph
    calls_ahead, deep_ahead = len(batches), {claim for batch in batches for claim in batch if len(claim[2]) > 1}
    batches.clear()
    monkeypatch.setattr(lookahead.Lookahead, "_foreseen", lambda *_: set())
    assert (pc(array, alpha, "disproof", show_progress=False).G.graph == ahead).all()
    assert calls_ahead < len(batches) / (4 if alpha <= 0.05 else 1)
    # The first two levels show the search's alpha, so nothing deeper is tested in vain.
    assert deep_ahead == {claim for (claim,) in batches if len(claim[2]) > 1}


def test_fci_shares_its_larger_sets_between_edges(batches, monkeypatch):
    array = simulate(random_dag(5, 10), 400).to_numpy()
    ahead = fci(array, "disproof", show_progress=False)[0].graph
    calls_ahead = len(batches)
    batches.clear()
    monkeypatch.setattr(lookahead.Lookahead, "_on_other_edges", lambda *_: set())
    assert (fci(array, "disproof", show_progress=False)[0].graph == ahead).all()
    assert calls_ahead < len(batches)


def test_a_search_runs_in_a_process_that_never_imported_us():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        found = pool.submit(pc, ARRAY, indep_test=DISPROOF, node_names=NAMES, **QUIET).result()
    assert disproof.as_graph(found) == CPDAG
    assert found.test(0, 4, [1, 2]) == pytest.approx(CIT(ARRAY, "disproof")(0, 4, [1, 2]))


def test_a_configured_test_can_be_registered_copied_and_pickled():
    name = pickle.loads(pickle.dumps(register("disproof_linear_gcm", disproof.GCM(LinearRegression()))))
    test = CIT(ARRAY, name)
    assert name == "disproof_linear_gcm" and copy.deepcopy(test) is test
    assert pickle.loads(pickle.dumps(test))(0, 1, [2]) == test(0, 1, [2]) < 1e-6


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="must start with 'disproof'"):
        register("fisherz", "auto")
    for categorical in (["X1"], "X1", [5], [True], [0.5]):
        with pytest.raises(ValueError, match="categorical must list column positions"):
            CIT(ARRAY, "disproof", categorical=categorical)
    with pytest.raises(TypeError, match="categorcal"):
        pc(ARRAY, indep_test="disproof", categorcal=[0])
    with pytest.raises(TypeError, match="encode"):
        pc(DATA, indep_test="disproof")
    with pytest.raises(ValueError, match="no columns"):
        encode(pd.DataFrame())
    for claim in ((0, 0), (0, 1, [1]), (0, 5)):
        with pytest.raises(ValueError, match="must be different columns"):
            CIT(ARRAY, "disproof")(*claim)


def test_knowledge_goes_in_and_a_gcm_model_comes_out():
    found = pc(ARRAY, indep_test="disproof", node_names=NAMES, **QUIET)
    with pytest.warns(ArbitraryDirectionsWarning):
        assert [set(edge) for edge in to_gcm(found).arbitrary_edges] == [{"X2", "X4"}]
    knowledge = Knowledge(forbidden=[("X2", "X4")]).to_causallearn()
    model = to_gcm(pc(ARRAY, indep_test="disproof", node_names=NAMES, background_knowledge=knowledge, **QUIET))
    assert isinstance(model, gcm.StructuralCausalModel) and set(model.graph.edges) == set(FIVE.edges)
    back = to_general_graph(model)
    assert isinstance(back, GeneralGraph) and set(disproof.as_graph(back).edges) == set(disproof.as_graph(FIVE).edges)


@pytest.mark.parametrize("push", [lambda z: 5.0 * (z > 0.3), np.tanh, lambda z: np.sin(4 * z)])
@pytest.mark.parametrize("leak", [0, 0.2])
@pytest.mark.filterwarnings("ignore::disproof.causallearn.UntestableWarning")
def test_every_door_gives_test_graphs_answer(push, leak):
    z, x, y = np.random.default_rng(0).normal(size=(3, 1000))
    data = pd.DataFrame({"x": push(z) + x, "y": push(z) + leak * x + y, "z": z})
    expected = disproof.test_graph(["x <- z -> y"], data).p_value
    assert (expected < 0.05) == bool(leak)
    assert CIT(data.to_numpy(), "disproof")(0, 1, [2]) == pytest.approx(expected)
    assert make_test()(data.x, data.y, data.z) == pytest.approx(expected)


def test_weights_and_crossed_clusters_reach_every_door():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"unit": np.arange(800) // 20, "day": np.arange(800) % 20, "w": rng.uniform(1, 3, 800)})
    data, graph = DATA[["X0", "X4", "X2"]], ["X4 -> X2 -> X0"]
    expected = disproof.test_graph(graph, data.join(rows), cluster=["unit", "day"], weights="w")
    arrays = {"cluster": rows[["unit", "day"]], "weights": rows.w}
    test = CIT(data.to_numpy(), "disproof", **arrays)
    assert test(0, 1, [2]) == pytest.approx(expected.p_value) and test.rows.design == expected.rows.design
    assert make_test(**arrays)(data.X0, data.X4, data.X2) == pytest.approx(expected.p_value)
    named = {"cluster": ["unit", "day"], "weights": "w"}
    for found in (
        falsify_graph(graph, data.join(rows), **named),
        refute_graph(graph, data.join(rows), **named),
    ):
        assert found.graph_test.p_value == expected.p_value and found.rows.weights == "w"
    assert validate_shipley(graph, data.join(rows), **named)["graph_test"].p_value == expected.p_value


def test_an_inconclusive_claim_warns_and_is_no_finding():
    class Doubtful(IndependenceTest):
        name = "doubtful"

        def answer(self, space, claims, haste):
            records = blank_records(len(claims), space.n_rows, Obstacle.MISFIT)
            records["p_value"] = 0.001
            return records

    for door in (
        lambda: CIT(ARRAY, register("disproof_doubtful", Doubtful()))(0, 1, [2]),
        lambda: make_test(Doubtful())(*ARRAY[:, :3].T),
    ):
        with pytest.warns(UntestableWarning, match="inconclusive"):
            assert door() == 1.0


def test_a_sorted_survey_gives_the_same_search_as_a_shuffled_one():
    survey = pd.read_csv(shared_path("data/college-plans/data.csv"))
    searches = [
        disproof.as_graph(pc(array, indep_test="disproof", **QUIET, **options))
        for array, options in map(encode, (survey, survey.sample(frac=1, random_state=0)))
    ]
    assert searches[0] == searches[1] and searches[0].adjacent("pe", "cp")


@pytest.mark.parametrize("rows", ["plain", "gaps", "weights", "cluster"])
def test_a_large_search_tests_fewer_claims_and_finds_the_same(monkeypatch, rows):
    data = simulate(random_dag(2, 6), 1200, seed=2)
    push = 3.0 * (data.n0 > 0.3) + data.n1 * data.n2
    noise = np.random.default_rng(5).normal(size=(1200, 2))
    array = np.column_stack([data, push.to_numpy()[:, None] + noise])
    rng, unit = np.random.default_rng(0), np.arange(1200) // 10
    if rows == "gaps":
        array[rng.random(array.shape) < 0.02] = np.nan
    if rows == "cluster":
        array += rng.normal(size=(120, 8))[unit]
    options = {"weights": {"weights": rng.uniform(1, 4, 1200)}, "cluster": {"cluster": unit}}.get(rows, {})
    whole = pc(array, indep_test="disproof", **QUIET, **options)
    monkeypatch.setattr(triage, "_LEAST_COLUMNS", 0)
    monkeypatch.setattr(triage, "_LEAST_WORK", 0)
    quick = pc(array, indep_test="disproof", **QUIET, **options)
    assert skeleton(quick) == skeleton(whole)
    assert rows != "plain" or frozenset(("X7", "X8")) not in skeleton(quick)
    assert quick.test._answers._engine._count < 0.7 * whole.test._answers._engine._count
