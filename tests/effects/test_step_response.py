import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from simulators import loops
from simulators.ordinary import THERMOSTAT, ar, delayed, effect_under_drift, thermostat
from support import shared_path

from disproof import as_graph, step_response
from disproof.datasets import ore_plant
from disproof.effects.dynamics import all_feedback, static_obstacle
from disproof.effects.dynamics.grid import lay_out, on_grid
from disproof.effects.dynamics.transfer import Fit, Model, Term
from disproof.options import Options
from disproof.study import open_study

LINE = ["u -> y"]


def respond(make, seed=1):
    graph, data, gain = make(np.random.default_rng(seed))
    return step_response(graph, data, "u", "y"), gain


def tank(seed=0, rows=1200):
    rng = np.random.default_rng(seed)
    u = ar(rng, rows, 0.9)
    times = pd.date_range("2024-01-01", periods=rows, freq="5min")
    return pd.DataFrame({"u": u, "y": 2 * delayed(u, 8, 0.9) + 0.3 * ar(rng, rows, 0.8), "when": times})


def obstacle(graph, data, treatment="u", outcome="y"):
    found = static_obstacle(open_study(graph, data, Options()), treatment, outcome)
    return found and found.code


@pytest.mark.parametrize("make", loops.ANSWERABLE, ids=lambda make: make.__name__)
def test_the_gain_is_within_reach_of_its_interval(make):
    result, gain = respond(make)
    low, high = result.interval
    assert result.obstacle is None
    assert result.gain - 1.7 * (result.gain - low) < gain < result.gain + 1.7 * (high - result.gain)


def test_the_curve_is_that_of_the_room_with_its_thermostat_off():
    result, _ = respond(loops.room)
    truth = signal.lfilter([0, 0, 0, 0.3], [1, -0.8], np.ones(len(result.curve)))
    assert result.curve == pytest.approx(truth, abs=0.2)
    assert (result.delay, result.adjusted, result.feedback[0][:3]) == (3, ("outside",), ("u", "y", "drawn"))
    assert result.interval[1] - result.interval[0] < 0.7
    assert 12 <= result.settling <= 20


def test_coefficients_match_statsmodels():
    arima = pytest.importorskip("statsmodels.tsa.arima.model")
    rng = np.random.default_rng(0)
    u = ar(rng, 1500, 0.6)
    y = 0.8 * delayed(u, 2, 0) + signal.lfilter([1, 0.4], [1, -0.7], rng.normal(size=1500))
    log = on_grid(lay_out(np.arange(1500), np.zeros(1500)), y, [u], None)
    fit = Fit(log, Model((Term(0, 2, np.zeros(1)),), np.zeros(1), np.zeros(1)), 2).optimised()
    reference = arima.ARIMA(y[2:], u[:-2], order=(1, 0, 1)).fit()
    assert fit.model.coefficients * [1, 1, -1] == pytest.approx(reference.params[[1, 3, 2]], abs=0.01)
    errors = np.sqrt(fit.inverse_information().diagonal() * fit.variance)
    assert errors == pytest.approx(reference.bse[[1, 3, 2]], rel=0.1)


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (loops.too_short, "too_short"),
        (loops.tank_level, "too_short"),
        (loops.exact_law, "controllers_law"),
        (loops.every(10), "too_coarse"),
        (loops.every(3, averaged=True), "too_coarse"),
    ],
)
def test_what_a_log_cannot_show_gets_no_number(make, code):
    result, _ = respond(make)
    assert result.obstacle.code == code
    assert np.isnan(result.gain)
    assert repr(result).startswith("No gain of u on y")
    assert result.plot().get_title()


def test_the_graph_can_leave_no_gain_or_no_path():
    assert step_response([*LINE, "u <-> y"], tank(), "u", "y").obstacle.code == "not_identified"
    assert step_response(LINE, tank(), "y", "u").interval == (0, 0)
    assert step_response(LINE, tank()[:20], "u", "y").obstacle.code == "too_short"


def test_units_order_and_holes_change_little():
    data = tank()
    before = data.copy()
    plain = step_response(LINE, data, "u", "y")
    pd.testing.assert_frame_equal(data, before)
    other = data.assign(u=1e100 * (5 - data.u), y=1e101 * data.y).sample(frac=1, random_state=0)
    assert step_response(LINE, other, "u", "y", time="when").interval == pytest.approx(
        (-10 * plain.interval[1], -10 * plain.interval[0]), rel=1e-3
    )
    holed = data.drop(range(500, 600)).sample(frac=0.9, random_state=0).assign(w=lambda rows: 1 + rows.index % 2)
    result = step_response(LINE, holed, "u", "y", time="when", weights="w")
    assert (result.delay, result.gain) == (8, pytest.approx(2, abs=0.2))


def test_a_lever_of_two_labels():
    data = tank()
    data = data.assign(
        u=np.where(data.u > 0, "on", "off"), y=delayed(1.0 * (data.u > 0), 3, 0.8) + 0.02 * data.y[::-1].values
    )
    result = step_response(LINE, data, "u", "y")
    assert (result.delay, result.gain) == (3, pytest.approx(1, abs=0.05))


def test_the_result_travels_and_its_plot_draws_its_curve():
    result = step_response(LINE, tank(), "u", "y")
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["delay"] == 8
    assert list(result.to_frame().response) == list(result.curve)
    assert any(list(line.get_ydata()) == list(result.curve) for line in result.plot().lines)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [(("u", "y"), {"time": False}, "time cannot be False"), (("u", "z"), {}, "'z'"), (("u", "u"), {}, "twice")],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        step_response(LINE, tank(rows=200), *arguments, **options)


def test_what_stands_in_the_way_of_a_static_effect():
    rng = np.random.default_rng(0)
    assert obstacle(*loops.room(rng)[:2]) == obstacle(*loops.room_with_the_loop_undrawn(rng)[:2]) == "feedback"
    assert obstacle(*loops.exact_law(rng)[:2]) == "controllers_law"
    assert obstacle(*loops.square_wave(rng)[:2]) == obstacle(LINE, tank()) == "delayed"
    drifting, plant = effect_under_drift(rng), ore_plant(1500, persistence=0.9)
    assert obstacle(drifting.graph, drifting.data, "x") is None
    assert obstacle(plant.graph, plant.data, "feed_rate", "energy") is None


def test_feedback_names_the_node_that_is_read():
    _, data, _ = loops.controller_reads_a_mediator(np.random.default_rng(0))
    found = step_response(["u -> level -> y"], data, "u", "y").feedback
    assert [one[:3] for one in found] == [("u", "level", "lagged")]
    rooms = thermostat(np.random.default_rng(0), 0)
    assert all_feedback(open_study(as_graph(THERMOSTAT, kind="cyclic"), rooms, Options())) == ()


def test_the_ore_plants_loop_and_delay():
    plant = ore_plant(dynamics=True)
    result = step_response(as_graph(plant.graph, kind="cyclic"), plant.data, "feed_rate", "energy")
    assert result.delay == 3
    assert result.interval[0] < plant.true_effect < result.interval[1]
    with pytest.raises(ValueError, match="choose one"):
        ore_plant(dynamics=True, hourly_averages=True)


@pytest.mark.parametrize("log", ["data.csv", "every-second.csv"])
def test_the_gain_of_a_real_heater(log):
    folder = shared_path("data/two-heaters")
    graph = as_graph(folder / "graph.gml", kind="cyclic")
    assert 0.4 < step_response(graph, pd.read_csv(folder / log), "Q1", "T1", time="time").gain < 0.8


def test_tennessee_eastmans_controllers_are_named_and_never_taken_for_the_plant():
    folder = shared_path("data/tennessee-eastman")
    graph, data = folder / "graph.gml", pd.read_csv(folder / "data.csv")
    named = {f"{one.measured} -> {one.lever}" for one in all_feedback(open_study(graph, data, Options()))}
    assert len(named.intersection((folder / "controllers.txt").read_text().splitlines())) >= 5
    for ends in ("v_reactor_cw", "reactor_T"), ("v_product", "strip_L"):
        assert obstacle(graph, data, *ends)
        assert not step_response(graph, data, *ends).gain > 0
