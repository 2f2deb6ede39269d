import pickle
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from dowhy import CausalModel, gcm
from dowhy.causal_refuter import CausalRefutation
from dowhy.causal_refuters.graph_refuter import GraphRefutation
from dowhy.causal_refuters.random_common_cause import refute_random_common_cause
from dowhy.causal_refuters.refute_estimate import refute_estimate
from dowhy.gcm.falsify import FalsifyConst as Key
from dowhy.gcm.model_evaluation import EvaluateCausalModelConfig
from hosts.cases import FIVE, FIVE_EDITED, LMC, both, linear_test, simulate

import disproof
from disproof.dowhy import (
    UntestableWarning,
    graph_refuter,
    independence_test,
    make_test,
    refute_graph,
    run_validations,
    validate_lmc,
    validate_shipley,
)
from disproof.independence import TEST_NAMES

DATA = simulate(FIVE, 600, seed=1)
X, Y, Z = (DATA[name].to_numpy() for name in ("X4", "X0", "X2"))


@pytest.mark.parametrize("name", TEST_NAMES)
def test_each_callable_gives_the_p_value_of_test_graph(name):
    data = (DATA > 0).astype(int) if name == "g_squared" else DATA
    test = pickle.loads(pickle.dumps(make_test(name)))
    expected = disproof.test_graph(["X4 -> X2 -> X0"], data, name).p_value
    assert test(data.X4.to_numpy(), data.X0.to_numpy(), data[["X2"]].to_numpy()) == pytest.approx(expected)
    assert disproof.test_graph(["X4 -> X2 -> X0"], data, test).p_value == expected
    assert test(data.X2.to_numpy(), data.X0.to_numpy()) < 1e-6


def test_every_form_that_dowhy_passes_reads_alike():
    labels = pd.Series(np.array(["low", "middle", "high"])[np.digitize(X, [-0.5, 0.5])])
    given = pd.DataFrame({"number": Z, "label": np.where(DATA.X1 > 0, "yes", "no")})
    expected = independence_test(labels, Y, given)
    for form in (labels.astype("category").values, labels.astype("string").values, labels.to_numpy(object)[:, None]):
        assert independence_test(form, Y[:, None], given.values) == pytest.approx(expected)
    whole = X.round().astype(int)
    assert independence_test(pd.array(whole, "Int64"), list(Y), np.empty((600, 0))) == independence_test(whole, Y)


def test_several_columns_hold_the_level_and_find_one_dependent_column():
    rng = np.random.default_rng(0)
    p_values = [independence_test(rng.normal(size=200), rng.normal(size=(200, 4))) for _ in range(150)]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.09
    assert independence_test(X, np.column_stack([rng.normal(size=(600, 6)), X**2 + Y])) < 1e-6


def test_serial_rows_clusters_and_gaps_are_allowed_for():
    pairs = [simulate(nx.empty_graph(2, nx.DiGraph), 600, seed, memory=0.9).to_numpy().T for seed in range(40)]
    order = np.random.default_rng(0).permutation(600)

    def alarms(test, rows=slice(None)):
        return sum(test(x[rows], y[rows]) <= 0.05 for x, y in pairs)

    assert alarms(independence_test) <= 5 and alarms(make_test(time=order), order) <= 5
    assert alarms(make_test(time=False)) >= 15

    rng, unit = np.random.default_rng(1), order % 20
    pairs = [rng.normal(size=(2, 600)) + 2 * rng.normal(size=(2, 20))[:, unit] for _ in range(40)]
    assert alarms(make_test(cluster=unit)) <= 5 and alarms(independence_test) >= 15
    holed = np.where(order < 50, np.nan, X)
    assert independence_test(holed, Y, Z) == independence_test(*(part[order >= 50] for part in (X, Y, Z)))


def test_an_untestable_claim_is_never_a_silent_pass():
    with pytest.warns(UntestableWarning, match="constant"):
        assert independence_test(np.ones(600), Y) == 1.0
    with pytest.warns(UntestableWarning, match="determine"):
        assert independence_test(2 * Z, Y, Z) == 1.0


def test_bad_arrays_are_named():
    with pytest.raises(ValueError, match="'Y' has 599 rows"):
        independence_test(X, Y[1:])
    with pytest.raises(ValueError, match="Z must have one or two dimensions"):
        independence_test(X, Y, np.zeros((600, 2, 2)))
    with pytest.raises(ValueError, match="cluster= must hold one value for each of the 600 rows"):
        make_test(cluster="unit")(X, Y)


def test_refute_causal_structure_takes_the_callable():
    verdicts = [gcm.refute_causal_structure(graph, DATA, **both(independence_test))[0] for graph in (FIVE, FIVE_EDITED)]
    assert verdicts == [gcm.RejectionResult.NOT_REJECTED, gcm.RejectionResult.REJECTED]


def test_evaluate_causal_model_takes_the_callable():
    model = gcm.InvertibleStructuralCausalModel(FIVE.copy())
    for node in FIVE:
        linear = gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor())
        model.set_causal_mechanism(node, linear if FIVE.pred[node] else gcm.EmpiricalDistribution())
    data = DATA.assign(X0=DATA.X0 + DATA.X1**2)
    gcm.fit(model, data)
    tests = ("independence_test_invertible", "independence_test_falsify", "conditional_independence_test_falsify")
    config = EvaluateCausalModelConfig(**dict.fromkeys(tests, independence_test), n_jobs=1)
    result = gcm.evaluate_causal_model(
        model, data, evaluate_causal_mechanisms=False, evaluate_overall_kl_divergence=False, config=config
    )
    assert result.pnl_assumptions["X0"][1] and not result.pnl_assumptions["X2"][1]
    assert result.graph_falsification.falsified is False


def test_validate_shipley_runs_beside_dowhys_validators():
    methods = [partial(validate_lmc, **both(independence_test), n_jobs=1), validate_shipley]
    found = run_validations(FIVE_EDITED, DATA, methods)
    expected = disproof.test_graph(FIVE_EDITED, DATA)
    assert set(found) == {LMC, "shipley"}
    assert found["shipley"][Key.P_VALUE] == expected.p_value < 1e-6
    assert (found["shipley"][Key.N_TESTS], found["shipley"][Key.N_VIOLATIONS]) == (6, len(expected.violations))
    own = run_validations(FIVE, DATA, partial(validate_shipley, **both(linear_test), time=False))["shipley"]
    assert own[Key.P_VALUE] == pytest.approx(disproof.test_graph(FIVE, DATA, "partial_correlation").p_value)
    assert np.isnan(validate_shipley(["X0 -> X1"], DATA)[Key.P_VALUE])


@pytest.mark.parametrize(("graph", "passed"), [(FIVE, True), (FIVE_EDITED, False), (nx.DiGraph([("X1", "X0")]), None)])
def test_refuters_return_dowhys_types(graph, passed):
    model = CausalModel(DATA[list(graph)], "X1", "X0", graph=graph)
    refutation = refute_graph(model)
    assert isinstance(refutation, GraphRefutation) and refutation.refutation_result is passed
    assert refutation.number_of_constraints_model == (0 if passed is None else 6)
    assert (refutation.number_of_constraints_satisfied < 6) == (not passed)
    assert refutation.graph_test.summary() in str(refutation)

    estimand = model.identify_effect()
    estimate = model.estimate_effect(estimand, "backdoor.linear_regression", effect_modifiers=[])
    refuters = [graph_refuter, graph_refuter(model, alpha=0.01), refute_random_common_cause]
    *results, _ = refute_estimate(model._data, estimand, estimate, refuters=refuters, graph=model, num_simulations=2)
    assert [result.graph_test.alpha for result in results] == [0.05, 0.01]
    for result in results:
        assert isinstance(result, CausalRefutation) and result.estimated_effect == estimate.value
        assert result.refutation_result["is_statistically_significant"] == (passed is False)
        assert np.isnan(result.refutation_result["p_value"]) == (passed is None)


def test_refuters_say_what_they_lack():
    with pytest.raises(TypeError, match="no graph"):
        refute_estimate(DATA, None, None, refuters=[graph_refuter])
    with pytest.raises(TypeError, match="data is needed"):
        refute_graph(FIVE)
    with pytest.raises(TypeError, match="'alhpa'"):
        graph_refuter(FIVE, alhpa=0.1)
