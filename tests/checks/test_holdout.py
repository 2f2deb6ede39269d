import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.PC import pc
from scipy.signal import lfilter

from disproof import test_graph, test_holdout
from disproof.table import read_table
from disproof.table.splitting import resample_rows, split_rows

TRUE = ["a -> c <- b"]


def rows(count=600, seed=0, persistence=0.0):
    a, b, c = lfilter([1], [1, -persistence], np.random.default_rng(seed).normal(size=(3, count)))
    return pd.DataFrame({"a": a, "b": b, "c": a + b + c})


def watched(data, **options):
    seen = []
    return test_holdout(lambda frame: seen.append(frame) or TRUE, data, **options), seen


def test_the_verdict_rests_on_the_rows_that_the_search_never_saw():
    data = rows()
    result, seen = watched(data, resamples=3)
    assert len(seen) == 4
    assert result.n_search_rows == result.n_rows == 300
    assert result.p_value == test_graph(TRUE, data.drop(seen[0].index)).p_value
    assert test_holdout(lambda frame: ["a -> c", "b"], data, resamples=0).rejected


def test_a_causallearn_search_keeps_its_type():
    result = test_holdout(lambda frame: pc(frame.to_numpy(), 0.001, show_progress=False), rows(), resamples=4)
    assert type(result.graph).__name__ == "CausalGraph"
    assert [edge[:5] for edge in result.edge_stability] == [("a", "c", "->", 1, 1), ("b", "c", "->", 1, 1)]
    assert pickle.loads(pickle.dumps(result)).p_value == result.p_value
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["graph"]["nodes"] == ["a", "b", "c"]


def test_stability_counts_directions_and_survives_a_failed_resample():
    answers = iter([TRUE, ["c -> a"], ["a -- c", "a -> b"], ["a <-> c"], None, ["a o-> c"]])
    result = test_holdout(lambda frame: next(answers), rows(), resamples=5)
    assert result.edge_stability == (
        ("a", "c", "->", 1, 0.25, 0.25, 0.25, 0.25),
        ("a", "b", "", 0.25, 0.25, 0, 0, 0),
        ("b", "c", "->", 0, 0, 0, 0, 0),
    )
    assert "failed on 1 of 5" in repr(result)


def test_clusters_stay_whole_and_hidden_from_the_search():
    data = rows().assign(unit=np.arange(600) % 30)
    for frame in watched(data, cluster="unit", resamples=2)[1]:
        assert list(frame) == ["a", "b", "c"]
        assert set(data.unit[frame.index].value_counts()) == {20}


def test_serial_rows_are_split_in_blocks_whatever_their_order():
    data = rows(2000, persistence=0.9).assign(hour=np.arange(2000))
    for table, options in [(data.sample(frac=1, random_state=0), {"time": "hour"}), (data, {})]:
        result, seen = watched(table, resamples=0, **options)
        assert 0 < (np.diff(seen[0].index) != 1).sum() + 1 <= 4
        assert result.n_search_rows + result.n_rows < 2000


@pytest.mark.parametrize("options", [{"time": True}, {"time": True, "cluster": "site"}])
def test_a_gap_outlasts_the_memory(options):
    table = read_table(rows(3000, persistence=0.9).assign(site=np.arange(3000) // 1000), list("abc"), **options)
    first, second = split_rows(table, 0.7, 0)
    site = np.zeros(3000) if table.clusters is None else table.clusters
    assert np.abs(first[:, None] - second)[site[first, None] == site[second]].min() > 10
    assert len(first) / (len(first) + len(second)) == pytest.approx(0.7, abs=0.02)
    sample = resample_rows(table, 0.5, 1)
    assert (np.diff(sample) > 0).all()
    assert (np.diff(sample) > 1).sum() < 20


def test_fresh_rows_are_all_tested_and_never_searched():
    result, seen = watched(rows(), fresh=rows(200, seed=1), resamples=1)
    assert (len(seen[0]), result.n_rows) == (600, 200)
    assert result.p_value == test_graph(TRUE, rows(200, seed=1)).p_value
    with pytest.raises(ValueError, match="also in data"):
        watched(rows(), fresh=rows().iloc[:100])


def test_columns_outside_the_graph_cost_nothing():
    data = rows().assign(id=[f"row {n}" for n in range(600)], empty=np.nan, big=np.inf)
    assert watched(data, resamples=0)[0].p_value == watched(rows(), resamples=0)[0].p_value


def test_a_search_cannot_change_the_data():
    def search(frame):
        frame.iloc[:, :] = 0.0
        return ["X1 -> X3 <- X2"]

    data = rows().to_numpy()
    assert test_holdout(search, data, resamples=1).verdict == "not rejected"
    assert (data == rows().to_numpy()).all()


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="test_graph"):
        test_holdout(TRUE, rows())
    for options, message in [({"share": 0.999}, "share"), ({"resamples": -1}, "resamples"), ({"time": "t"}, "'t'")]:
        with pytest.raises(ValueError, match=message):
            watched(rows(), **options)


def test_a_search_that_draws_on_the_global_generator_repeats_and_leaves_it_alone():
    def search(frame):
        return ["a", "b", "c", *(edge for edge in ("a -> b", "b -> c", "a -> c") if random.random() < 0.5)]

    data = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=list("abc"))
    state = random.getstate()
    first, second = (test_holdout(search, data) for _ in range(2))
    assert first.edge_stability == second.edge_stability
    assert all(0 < edge.frequency < 1 for edge in first.edge_stability)
    assert random.getstate() == state
    with pytest.raises(TypeError, match="search must return"):
        test_holdout(lambda frame: None, data)
