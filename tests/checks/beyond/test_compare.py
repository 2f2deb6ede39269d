import numpy as np
import pandas as pd
import pytest
from simulators import hidden_causes
from simulators.fitted_models import candidates

from disproof import as_graph, compare

CHAIN = ["a -> b -> c -> d"]


def chain(rows=1000, seed=0):
    a, b, c, d = np.random.default_rng(seed).normal(size=(4, rows))
    b = b + a**2
    c = c + 2 * np.tanh(b - 1)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d + c})


def test_equivalent_graphs_of_any_kind_tie_whichever_way_the_curves_run():
    true = as_graph(CHAIN)
    same = {"dag": true, "backwards": ["d -> c -> b -> a"], "cpdag": true.cpdag(), "pag": true.pag()}
    others = {"needless": [*CHAIN, "a -> c", "b -> d"], "collider": ["a -> b", "c -> b", "c -> d"]}
    result = compare({**others, **same}, chain())
    assert result.ranking == ("backwards", "cpdag", "dag", "pag", "needless", "collider")
    assert result.best == result.ranking[:5]
    assert {(one.rank, one.score) for one in result.candidates[:4]} == {(1, result.candidates[0].score)}
    assert result.candidates[0].equivalent == ("cpdag", "dag", "pag")
    assert result.candidates[-1].verdict == "rejected"


def test_the_fit_is_the_log_likelihood_of_the_missing_arrow():
    a, b = np.random.default_rng(0).normal(size=(2, 4000))
    data = pd.DataFrame({"a": a, "b": b + 0.5 * a})
    lacking = compare({"joined": ["a -> b"], "apart": ["a", "b"]}, data).candidates[1]
    assert lacking.fit == pytest.approx(2000 * np.log(1 - data.a.corr(data.b) ** 2), rel=0.02)
    assert (lacking.missing, lacking.in_best) == ((("a", "b"),), False)


@pytest.mark.parametrize("family", ["additive", "heteroskedastic", "discrete", "mixed"])
def test_the_true_graph_ranks_first(family):
    graphs, data = candidates(family, 1)
    result = compare(graphs, data)
    assert result.ranking == ("true", "needless", "lacking")
    shuffled = compare(dict(reversed(graphs.items())), data.sample(frac=1, random_state=0))
    assert [one.score for one in shuffled.candidates] == pytest.approx([one.score for one in result.candidates])


def test_constraints_tell_graphs_with_the_same_independences_apart():
    one = [f"t -> q{at}" for at in range(6)]
    graphs = {"one": one, "two": [*one[:3], *(f"u -> q{at}" for at in range(3, 6)), "t -> u"]}
    first, second = (
        compare(graphs, hidden_causes.traits(np.random.default_rng(0), leak).data, latent=["t", "u"])
        for leak in (0, 0.8)
    )
    assert (first.ranking, first.best, second.best) == (("one", "two"), ("one", "two"), ("two",))


def test_loops_weights_clusters_and_gaps():
    data, rng = chain(), np.random.default_rng(1)
    data = data.assign(
        w=rng.uniform(1, 3, 1000), site=rng.integers(40, size=1000), d=data.d.mask(rng.random(1000) < 0.1)
    )
    graphs = {"true": CHAIN, "loop": as_graph([*CHAIN, "d -> c"], kind="cyclic"), "cut": ["a -> b -> c", "d"]}
    for options in ({}, {"weights": "w"}, {"cluster": "site"}):
        result = compare(graphs, data, **options)
        assert (result.ranking, result.best) == (("true", "loop", "cut"), ("true", "loop"))


def test_bad_input_names_the_graph():
    with pytest.raises(TypeError, match="dict of name to graph"):
        compare([CHAIN], chain())
    with pytest.raises(ValueError, match="'short' lacks 'd'"):
        compare({"long": CHAIN, "short": ["a -> b -> c"]}, chain())
    with pytest.raises(ValueError, match="In the graph 'loop'"):
        compare({"loop": ["a -> b -> a"]}, chain())
    with pytest.raises(ValueError, match="latent names 'z'"):
        compare({"long": CHAIN}, chain(), latent="z")


@pytest.mark.parametrize("hidden", [("u", 1), np.int64(7)])
def test_latent_may_name_one_node_of_any_type(hidden):
    graphs = {"hidden": [(hidden, "a"), (hidden, "b"), ("b", "c"), ("c", "d")], "chain": CHAIN}
    assert compare(graphs, chain(200), latent=hidden).graphs["hidden"].latent == (hidden,)
