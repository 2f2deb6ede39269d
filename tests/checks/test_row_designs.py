"""Verdicts on rows as they come, simulated and real. The rates are on the scoreboard."""

import numpy as np
import pandas as pd
import pytest
from benchmarks import row_worlds
from simulators import ordinary
from support import shared_path

from disproof import as_graph, effect_range, test_graph


def dataset(name):
    return as_graph(shared_path(f"data/{name}/graph.gml")), pd.read_csv(shared_path(f"data/{name}/data.csv"))


@pytest.mark.parametrize("name", row_worlds.CASES)
def test_a_true_graph_stands_and_a_false_one_falls(name):
    assert not all(row_worlds.rejected(name, False, seed) for seed in range(3))
    assert any(row_worlds.rejected(name, True, seed) for seed in range(2))


@pytest.mark.parametrize("name", ["trees_within_sites", "units_crossed_with_dates", "survey_weights"])
def test_a_foreign_test_answers_our_question(name):
    worlds = (getattr(ordinary, name)(np.random.default_rng(1), leak) for leak in (0, 0.4))
    true, false = (test_graph(world.graph, world.data, "fisherz", **world.options).p_value for world in worlds)
    assert true > 0.01
    assert false < 1e-4


def test_a_plain_fault_among_few_clusters_is_never_passed():
    rng = np.random.default_rng(0)
    lab, (x, noise) = np.arange(1200) // 200, rng.normal(size=(2, 1200))
    data = pd.DataFrame({"lab": lab, "x": x, "y": np.array([9, -0.3, 0.2, 6, -0.4, 0.1])[lab] * x + noise})
    assert test_graph(["x", "y"], data, cluster="lab").verdict != "not rejected"


def test_a_sorted_survey_gives_the_same_p_values_shuffled():
    graph, data = dataset("college-plans")
    stored, shuffled = (test_graph(graph, rows) for rows in (data, data.sample(frac=1, random_state=0)))
    assert (stored.rows.design, shuffled.rows.design) == ("sorted", "independent")
    assert [claim.p_value for claim in stored.implications] == [claim.p_value for claim in shuffled.implications]


@pytest.mark.parametrize(("cluster", "design"), [(None, "batches"), ("condition", "clusters")])
def test_sachs_conditions_show_their_largest_dependence(cluster, design):
    graph = ["PKA -> PKC -> praf <- PKA", "PKA -> pmek <- PKC"]
    result = test_graph(graph, dataset("sachs-conditions")[1], cluster=cluster)
    assert (result.rows.design, result.rows.column, result.rows.n_groups) == (design, "condition", 9)
    assert result.p_value < 0.05 / 37  # it would stand among all the claims of the whole graph


def test_shipleys_trees_keep_their_graph_and_slope():
    graph, data = dataset("shipley-trees")
    assert test_graph(graph, data, cluster=["site", "tree"]).verdict == "not rejected"
    low, high = effect_range(graph, data, "Date", "Growth", cluster=["site", "tree"]).effects[0].interval
    assert 0 < low < 0.3 < high


def few_batches(seed, leak=0.0):
    rng, batch = np.random.default_rng(seed), np.arange(900) // 300
    x, y = np.array([[0, 1, -1], [0.5, -1, 1]])[:, batch] + rng.normal(size=(2, 900))
    return pd.DataFrame({"batch": batch, "sex": rng.integers(2, size=900), "x": x, "y": y + leak * x})


@pytest.mark.parametrize("rows", [slice(None), np.random.default_rng(0).permutation(900)])
def test_a_few_batches_are_named_where_they_explain_a_failure(rows):
    result = test_graph(["x", "y"], few_batches(0).iloc[rows])
    (note,) = (note for note in result.notes if note.code == "explained_by_groups")
    assert (result.verdict, note.fields["column"], note.fields["count"]) == ("rejected", "batch", 3)
    assert "add 'batch' to the graph" in result.summary()
    assert "missing arrow" not in result.summary()


def test_neither_batches_nor_bands_explain_a_real_arrow():
    data = few_batches(0, leak=-0.3)
    result = test_graph(["x", "y"], data.assign(band=pd.qcut(data.x, 4)))
    assert "missing arrow" in result.summary()


def test_a_claim_that_rests_on_reading_999_as_a_gap_does_not_pass():
    rng = np.random.default_rng(0)
    far, (price, y, other) = rng.random(1000) < 0.05, rng.normal(size=(3, 1000))
    data = pd.DataFrame({"price": np.where(far, 999, np.round(20 + 3 * price)), "y": y + 5 * far, "other": other})
    statuses = {frozenset(claim.pair): claim.status for claim in test_graph(list(data), data).implications}
    assert statuses[frozenset(["price", "y"])] == "inconclusive"
    assert statuses[frozenset(["price", "other"])] == "not rejected"
    assert test_graph(["price", "y"], data).verdict == "untestable"
    assert test_graph(["price", "y"], data.assign(price=data.price * 1.1)).rejected
    assert test_graph(["price", "y"], data.replace(999, np.nan)).verdict == "not rejected"
