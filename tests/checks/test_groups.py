"""The grouped checks on bends, grown fits, weights, clusters, delays and loops; and on locating events."""

import numpy as np
import pandas as pd
import pytest
from simulators import ordinary, sites
from support import shared_path

from disproof import as_graph, test_interventions, test_invariance
from disproof.datasets import ore_plant

EVENT = {"regime": "event", "baseline": "normal"}
LOOP = as_graph(ordinary.THERMOSTAT, kind="cyclic")


def across(make, leak, seed=3, **options):
    world = make(np.random.default_rng(seed), leak)
    return test_invariance(world.graph, world.data, **{**world.options, **options})


@pytest.mark.parametrize("make", sites.LEAKS, ids=lambda make: make.__name__)
def test_a_true_graph_stands_and_its_twin_falls(make):
    assert across(make, 0, alpha=0.005).verdict == "not rejected"
    assert across(make, 1.5 * sites.LEAKS[make]).rejected


def test_a_bend_is_named():
    result = across(ordinary.sites_bend_apart, 0.4)
    assert (result.failures[0].aspect, result.failures[0].link) == ("curve", "x")
    assert "curvature in x" in repr(result)
    assert across(sites.one_site_interacts, 0.8).failures[0].aspect == "interaction"


def test_weights_undo_the_sampling():
    assert across(sites.sampled_by_the_outcome, 0, weights=None).rejected
    world = sites.sampled_by_the_outcome(np.random.default_rng(0), 0)
    result = test_invariance(world.graph, world.data, **world.options)
    for slope, (_, rows) in zip(result.slopes, world.data.groupby("site")):
        assert slope.slope == pytest.approx(np.polyfit(rows.x, rows.y, 1, w=np.sqrt(rows.weight))[0])
    assert result.rows.weights == "weight"


def test_every_one_of_a_hundred_sites_is_compared():
    result = across(ordinary.hundred_sites_by_date, 1.0)
    assert {found.n_rows for found in result.comparisons} == {420}
    assert (len(result.comparisons), result.failures[0].environment) == (100, 1)
    assert result.failures[0].effect_size == pytest.approx(1 / np.sqrt(5), abs=0.07)


@pytest.mark.parametrize("count", [3, 40])
def test_bounded_memory_changes_little(count, monkeypatch):
    site, (x, noise) = np.arange(4000) % count, np.random.default_rng(0).normal(size=(2, 4000))
    data = pd.DataFrame({"site": site, "x": x, "y": x + noise * (1 + site % 2 / 10) + (site == 1)})

    def statistics():
        found = test_invariance(["x -> y"], data, environment="site").comparisons
        return [one.statistic for one in sorted(found, key=lambda one: one.environment)]

    whole = statistics()
    monkeypatch.setattr("disproof.groups.noise.MOST_ENTRIES", 10_000)
    assert statistics() == pytest.approx(whole, rel=1e-8 if count == 3 else 0.04)


def test_slopes_in_a_log_are_gains():
    result = across(sites.delays_under_unlike_inputs, 0)
    assert [slope.slope for slope in result.slopes] == pytest.approx([2, 2, 2], abs=0.2)
    assert across(sites.delays_under_unlike_inputs, 0, time=False).rejected


def test_a_node_that_was_always_acted_on_is_untestable():
    world = sites.one_site_saturates(np.random.default_rng(0), 0)
    result = test_invariance(
        world.graph, world.data.assign(event="push"), environment="site", regime="event", targets={"push": "y"}
    )
    assert (result.verdict, result.untestable) == ("untestable", ("y",))


def test_events_are_located():
    plant = ore_plant(events=True, sites=2)
    result = test_interventions(plant.graph, plant.data, regime="event", baseline="baseline", environment="site")
    assert result.located == {event: (node,) for event, node in plant.targets.items()}
    assert "feed_trial: feed_rate" in repr(result)
    with pytest.raises(ValueError, match="only the baseline"):
        test_interventions(plant.graph, plant.data.assign(event="normal"), **EVENT)


def test_an_upset_in_a_loop_is_located_and_its_answer_rules_out_no_arrow():
    data = sites.open_window(np.random.default_rng(0))
    assert test_interventions(LOOP, data, **EVENT).located == {"window": ("room",)}
    assert test_interventions(LOOP, data, targets={"window": "room"}, **EVENT).verdict == "not rejected"
    undrawn = ["outside -> room", "heater -> room", "heater -> bill"]
    failures = test_interventions(undrawn, data, targets={"window": "room"}, **EVENT).failures
    assert {failure.node: failure.answers_upset for failure in failures} == {"heater": True, "bill": False}


def pushed(response, far):
    x, noise = np.random.default_rng(0).normal(size=(2, 1500))
    event = np.arange(1500) >= 1200
    x = np.where(event, 8 + 0.2 * x, x)
    y = np.where(event & (far is not None), far or 0, response(x)) + 0.3 * noise
    return pd.DataFrame({"event": np.where(event, "push", "normal"), "x": x, "y": y})


def test_a_reversed_arrow_is_no_answer_to_an_upset():
    (failure,) = test_interventions(["y -> x"], pushed(lambda x: x, None), targets={"push": "x"}, **EVENT).failures
    assert (failure.node, failure.answers_upset) == ("y", False)


@pytest.mark.parametrize("response", [lambda x: x, np.tanh, lambda x: np.exp(x / 2)])
def test_a_response_opposite_to_the_prediction_fails(response):
    result = test_interventions(["x -> y"], pushed(response, -4), targets={"push": "x"}, **EVENT)
    assert result.rejected
    assert [shift.opposite for shift in result.shifts] == [False, True]


def test_a_curve_that_was_already_turning_may_come_back():
    result = test_interventions(["x -> y"], pushed(lambda x: x - x**2 / 4, None), targets={"push": "x"}, **EVENT)
    assert not result.rejected


@pytest.mark.parametrize("tolerance", [None, 0.1])
def test_an_incident_is_a_large_shift_and_no_drift(tolerance):
    folder = shared_path("data/dowhy-microservices")
    graph, data = folder / "graph.gml", pd.read_csv(folder / "data.csv")
    worst = test_invariance(graph, data, environment="period", tolerance=tolerance).failures[0]
    assert (worst.node, worst.aspect) == ("Caching Service", "mean")
    assert worst.effect_size > 0.9


def test_a_cut_feed_is_not_its_valve_opening():
    folder = shared_path("data/tennessee-eastman")
    data = pd.read_csv(folder / "fault-6.csv")
    result = test_interventions(["v_A -> A_feed"], data, targets={"fault": "v_A"}, **EVENT)
    assert [failure.node for failure in result.failures] == ["A_feed"]
