import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from dowhy import gcm
from simulators.fitted_models import fitted, rows
from sklearn.tree import DecisionTreeRegressor

from disproof import test_mechanisms


def line(data):
    model = gcm.StructuralCausalModel(nx.DiGraph([("x", "y")]))
    model.set_causal_mechanism("x", gcm.EmpiricalDistribution())
    model.set_causal_mechanism("y", gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor()))
    gcm.fit(model, data)
    return model


def test_a_right_model_stands_on_its_own_rows_and_on_many_fresh_ones():
    model = fitted(data := rows(rng := np.random.default_rng(0), 400))
    mechanisms = list(map(model.causal_mechanism, ["a", "b", "kind", "d"]))
    before, state = pickle.dumps(mechanisms), np.random.get_state()[1].copy()  # noqa: NPY002
    own, fresh = test_mechanisms(model, data), test_mechanisms(model, rows(rng, 6000))
    assert (own.verdict, own.fresh, fresh.verdict, fresh.fresh) == ("not rejected", False, "not rejected", True)
    assert pickle.dumps(mechanisms) == before
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    shuffled = test_mechanisms(model, data.sample(frac=1, random_state=0).iloc[:, ::-1])
    assert shuffled.p_value == pytest.approx(own.p_value)


@pytest.mark.parametrize(
    ("fault", "suggested"), [("mean", "polynom_regressor(degree=2)"), ("spread", None), ("shape", "linear_regressor")]
)
def test_the_node_and_the_aspect_are_named_and_the_suggestion_passes(fault, suggested):
    model = fitted(data := rows(np.random.default_rng(0), fault=fault))
    result = test_mechanisms(model, data)
    worst = result.mechanisms[0]
    assert (result.failures[0], worst.aspect) == ("c", fault)
    if suggested is None:
        assert (worst.suggestion, worst.parent) == (None, "a")
        return
    assert suggested in worst.suggestion
    model.set_causal_mechanism("c", eval(worst.suggestion))
    gcm.fit(model, data)
    assert "c" not in test_mechanisms(model, data).failures


def test_a_month_in_which_a_root_moves_or_labels_change():
    model = fitted(rows(rng := np.random.default_rng(0)))
    later = rows(rng)
    moved = later.assign(a=later.a + 0.4, b=later.b + 0.28, c=later.c + 0.54, d=later.d + 0.27)
    assert test_mechanisms(model, moved).failures[0] == "a"
    assert "kind" in test_mechanisms(model, later.assign(kind=rng.permutation(later.kind.to_numpy()))).failures


def test_multiplied_noise_gets_a_post_nonlinear_model():
    x, noise = np.random.default_rng(0).normal(size=(2, 800))
    data = pd.DataFrame({"x": x, "y": np.exp(0.5 * x + 0.3 * noise)})
    assert "InvertibleExponentialFunction" in test_mechanisms(line(data), data).mechanisms[0].suggestion


def test_an_exact_identity_passes_and_fails_once_it_is_off():
    first, second = (pd.DataFrame({"x": x, "y": 3 * x + 1}) for x in np.random.default_rng(0).normal(size=(2, 300)))
    assert test_mechanisms(line(first), second).verdict == "not rejected"
    assert test_mechanisms(line(first), second.assign(y=second.y + 0.01)).failures == ("y",)


def test_gaps_weights_and_clusters():
    x, noise = (rng := np.random.default_rng(0)).normal(size=(2, 6000))
    data = pd.DataFrame({"x": x, "y": x + noise})
    model, chance = line(data[:3000]), np.where(noise > 0, 0.6, 0.3)
    sample = data.assign(w=1 / chance)[rng.random(6000) < chance].loc[3000:]
    assert test_mechanisms(model, sample).rejected
    assert not test_mechanisms(model, sample, weights="w").rejected
    holed = data[3000:].assign(y=data.y.mask(rng.random(6000) < 0.2), site=rng.integers(30, size=3000))
    result = test_mechanisms(model, holed, cluster="site")
    assert not result.rejected
    assert {one.n_rows for one in result.mechanisms} == {3000, holed.y.count()}


def test_bad_models_are_refused_by_name():
    data = rows(np.random.default_rng(0), 100)
    with pytest.raises(TypeError, match="fitted dowhy gcm model"):
        test_mechanisms(nx.DiGraph([("a", "b")]), data)
    with pytest.raises(ValueError, match="'a' and 'b'"):
        test_mechanisms(gcm.StructuralCausalModel(nx.DiGraph([("a", "b")])), data)
    with pytest.raises(ValueError, match="'d'"):
        test_mechanisms(fitted(data), data.drop(columns="d"))
    with pytest.raises(ValueError, match="'c'"):
        test_mechanisms(fitted(data), data.assign(c=data.kind))


def test_a_learner_that_memorised_its_rows_is_not_passed_on_them():
    x, noise, other_x, other_noise = np.random.default_rng(0).normal(size=(4, 500))
    model = line(data := pd.DataFrame({"x": x, "y": x + noise}))
    model.set_causal_mechanism("y", gcm.AdditiveNoiseModel(gcm.ml.SklearnRegressionModel(DecisionTreeRegressor())))
    gcm.fit(model, data)
    own = test_mechanisms(model, data)
    assert own.verdict == "untestable" and [note.code for note in own.notes] == ["memorised"]
    assert test_mechanisms(model, pd.DataFrame({"x": other_x, "y": other_x + other_noise})).failures == ("y",)
    exact = data.assign(y=2 * x)
    assert test_mechanisms(line(exact), exact).verdict == "not rejected"
