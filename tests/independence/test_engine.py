import gc
import random
import weakref

import joblib
import numpy as np
import pandas as pd
import pytest

from disproof import GCM
from disproof.independence import Engine
from disproof.obstacles import Obstacle
from disproof.options import Options
from disproof.table import read_table

NAMES = list("abcdef")
CLAIMS = [(x, y, (z,)) for x in "ab" for y in "cd" for z in "ef"]


def table(**columns):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6)), columns=NAMES).assign(**columns)
    return read_table(data, NAMES)


def test_each_distinct_claim_is_tested_once():
    calls = []
    engine = Engine(table(), Options(lambda x, y, z=None: calls.append(z is None) or 0.5))
    engine.run([("a", "b", ("c", "d")), ("b", "a", ("d", "c")), ("a", "b", ())])
    engine.run([("b", "a", ())])
    assert sorted(calls) == [False, True]


def test_a_callable_sees_the_callers_units_and_labels():
    seen = []
    source = table(a=np.arange(200.0) % 7 + 100, c=["u", "v"] * 100)
    Engine(source, Options(lambda *arrays: seen.extend(arrays) or 0.5)).run([("a", "b", ("c", "d"))])
    assert seen[0][0] == 100
    assert list(seen[2][0]) == ["u", source.columns["d"].values[0]]


@pytest.mark.parametrize("answer", [None, np.nan])
def test_no_answer_is_not_a_pass(answer):
    assert Engine(table(), Options(lambda *_: answer)).run(CLAIMS[:1]).obstacle[0] == Obstacle.NO_ANSWER


@pytest.mark.parametrize("answer", [1.5, "0.1", True, (0.1, 2.0)])
def test_an_answer_that_is_no_p_value_is_refused(answer):
    with pytest.raises(ValueError, match="p-value between 0 and 1; for 'a' and 'c'"):
        Engine(table(), Options(lambda *_: answer)).run(CLAIMS[:1])


def test_a_callable_that_draws_on_global_state_repeats_and_leaves_none():
    before = random.getstate()
    first, second = (Engine(table(), Options(lambda *_: random.random())).run(CLAIMS).p_value for _ in range(2))
    assert list(first) == list(second)
    assert random.getstate() == before


def test_an_interrupted_batch_can_be_asked_again():
    answers = iter([0.1, KeyboardInterrupt, *[0.2] * 8])

    def flaky(*_):
        if (answer := next(answers)) is KeyboardInterrupt:
            raise answer
        return answer

    engine = Engine(table(), Options(flaky))
    with pytest.raises(KeyboardInterrupt):
        engine.run(CLAIMS)
    assert list(engine.run(CLAIMS).p_value) == [0.2] * 8


@pytest.mark.parametrize(
    ("test", "error", "words"),
    [("fisher", ValueError, "'partial_correlation'.*got 'fisher'"), (GCM, TypeError, "GCM"), (3, TypeError, "got 3")],
)
def test_unknown_tests_are_refused(test, error, words):
    with pytest.raises(error, match=words):
        Engine(table(), Options(test))


@pytest.mark.parametrize(("test", "column"), [("partial_correlation", "a"), ("g_squared", "c")])
def test_a_test_names_the_column_it_cannot_read(test, column):
    with pytest.raises(ValueError, match=f"column '{column}'"):
        Engine(table(a=list("uvwx") * 50), Options(test)).run(CLAIMS)


def test_local_workers_give_the_same_answers():
    assert Engine(table(), Options(n_jobs=2)).run(CLAIMS).p_value == pytest.approx(Engine(table()).run(CLAIMS).p_value)


def test_a_dask_cluster_gets_one_task_for_each_worker():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            found = Engine(table(), Options(progress=False)).run(CLAIMS)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert found.p_value == pytest.approx(Engine(table()).run(CLAIMS).p_value)
    assert sum(executed.values()) == 2


def test_progress_shows_on_request_and_not_in_a_pipe(capsys):
    Engine(table()).run(CLAIMS)
    assert capsys.readouterr().err == ""
    Engine(table(), Options(progress=True)).run(CLAIMS)
    assert "claims" in capsys.readouterr().err


def test_fits_are_freed_with_their_engine():
    engine = Engine(table())
    engine.run(CLAIMS)
    space = weakref.ref(engine.space)
    gc.disable()
    try:
        del engine
        assert space() is None
    finally:
        gc.enable()
