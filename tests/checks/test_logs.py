"""Graphs on logs: an arrow means "now or after a delay"."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulators import fits, logs, ordinary
from simulators.plant import make_plant
from support import shared_path

import disproof
from disproof.independence import Engine
from disproof.independence.series import fit_past, is_log, left_in_time, precedence
from disproof.independence.series.scores import one_way, variance_inflation
from disproof.regression import Workspace
from disproof.table import read_table


def rng(seed=1):
    return np.random.default_rng(seed)


def space_of(data, **options):
    return Workspace(read_table(data, list(data), time=True, **options))


def codes(result):
    return {note.code: note.fields for note in result.notes}


@pytest.mark.parametrize("name", logs.CASES)
def test_true_graphs_pass_and_one_missing_arrow_fails(name):
    _, make, leak = logs.CASES[name]
    true, false = make(rng(), 0), make(rng(), 1.5 * leak)
    assert disproof.test_graph(true.graph, true.data, alpha=0.005, **true.options).verdict == "not rejected"
    assert disproof.test_graph(false.graph, false.data, alpha=0.005, **false.options).rejected


@pytest.mark.parametrize(("name", "seed"), [("curves_under_slow_noise", 35), ("daily_cycles", 116)])
def test_curves_and_cycles_that_straight_lags_hide_are_no_fault(name, seed):
    world = logs.CASES[name][1](np.random.default_rng(seed), 0)
    assert disproof.test_graph(world.graph, world.data).verdict == "not rejected"


@pytest.mark.parametrize("seed", [26, 34, 41, 65])
def test_a_near_copy_of_a_given_series_leads_nothing(seed):
    plant = make_plant(seed, persistence=0.9)
    assert disproof.test_graph(plant.graph, plant.data).verdict == "not rejected"


def test_a_second_look_never_adds_to_the_evidence():
    data = make_plant(144, 1000, persistence=0.9).data[["ore_grade", "tariff"]]
    past = fit_past(space_of(data), "ore_grade", ())
    first, second = (one_way(past, "tariff", present=True, curved=True, second_look=look) for look in (False, True))
    assert first.p_value < 0.05
    assert second.p_value >= first.p_value


def test_time_false_keeps_the_textbook_reading():
    world = ordinary.flowsheet_with_delays(rng(), 0)
    assert "read_in_time" in codes(disproof.test_graph(world.graph, world.data))
    textbook = disproof.test_graph(world.graph, world.data, time=False)
    assert textbook.rejected and len(textbook.implications) == 3 and "lag" not in textbook.to_frame()
    assert codes(disproof.test_graph(world.graph, world.data, "gcm"))["row_by_row"] == {"test": "gcm"}


def test_every_door_gives_the_same_answer():
    world = logs.flowsheet(rng(), 0.3, leak_steps=30)
    (worst, *_) = disproof.test_graph(world.graph, world.data).violations
    assert worst.pair == ("a", "d") and 30 <= worst.lag <= 32
    assert f"a leads by about {worst.lag} steps" in worst.describe()
    assert disproof.test_pairs(world.graph, world.data).violations[0].p_value == worst.p_value
    assert disproof.test_blanket(world.graph, world.data, "d").improving[0] == "a"
    alone = Engine(space_of(world.data[["d", "c", "a"]]).table).run([("d", "a", ("c",))])
    assert alone.p_value[0] == pytest.approx(worst.p_value)


def test_units_and_the_order_of_timed_rows_do_not_matter():
    world = logs.outages(rng(), 0.1)
    expected = disproof.test_graph(world.graph, world.data, time="time").p_value
    other = world.data.assign(a=world.data.a * -1e6 + 1e9).sample(frac=1, random_state=0)
    assert disproof.test_graph(world.graph, other, time="time").p_value == pytest.approx(expected, rel=1e-3)


def test_time_tells_the_direction_of_an_arrow():
    data = logs.flowsheet(rng(), 0).data
    assert not disproof.test_graph(["a -> b"], data).rejected
    result = disproof.test_graph(["b -> a"], data)
    assert result.violations[0].pair == ("a", "b") and result.violations[0].one_way
    assert "feedback" in result.summary() and result.faults[0][:2] == ("reverse", ("b", "a"))


def test_a_loop_is_opened_by_time_unless_it_is_faster_than_the_log():
    slow = logs.recycle(rng(), 0)
    assert slow.graph.untestable_pairs() and not disproof.test_graph(slow.graph, slow.data).untestable
    fast = logs.loop_faster_than_the_log(rng(), 0)
    result = disproof.test_graph(fast.graph, fast.data)
    assert codes(result)["fast_loop"] == {"nodes": ("price", "sold")}
    assert result.untestable == fast.graph.untestable_pairs()


def test_the_fit_finds_dead_times():
    past = fit_past(space_of(logs.dead_times_of_dozens(rng(), 0).data), "c", ("b",))
    assert past.dead_time("b") == 45


def test_the_statistic_is_the_regression_t_test():
    """Against a plain least-squares fit of the same design, with the one regressor added."""
    x, y = rng().normal(size=(2, 600))
    y[2:] += 0.15 * x[:-2]
    space = space_of(pd.DataFrame({"x": x, "y": y}))
    cause, _, lag, regressor, _ = left_in_time(space, "x", "y", (), ways="past")
    past = fit_past(space, "y", ())
    design = np.column_stack([regressor, np.ones(len(regressor)), past.fit.basis.T])
    slopes, (squares,), *_ = np.linalg.lstsq(design, past.target, rcond=None)
    t = slopes[0] / np.sqrt(squares / (len(design) - design.shape[1]) * np.linalg.inv(design.T @ design)[0, 0])
    (record,) = precedence(space, [("x", "y", ())]).records
    assert (cause, lag) == ("x", 2)
    assert record["correlation"] == pytest.approx(abs(t) / np.sqrt(t**2 + len(design) - design.shape[1]))
    assert 1 < record["p_value"] / (2 * stats.norm.sf(abs(t))) < 100


def test_the_variance_is_bartletts():
    left, right = ordinary.ar(rng(1), 20_000, 0.6), ordinary.ar(rng(2), 20_000, 0.7)
    assert variance_inflation(left, left, right) == pytest.approx((1 + 0.42) / (1 - 0.42), rel=0.08)


def test_tables_that_spell_out_their_lags_are_read_row_by_row():
    data = logs.flowsheet(rng(), 0).data
    assert is_log(space_of(data))
    assert not is_log(space_of(data.assign(yesterday=data.a.shift(3)).dropna()))
    assert not is_log(space_of(disproof.lagged(["a[t-1] -> b"], data).data))


def test_lags_do_not_cross_from_one_series_into_the_next():
    sites = [logs.flowsheet(rng(seed), 0, rows=400).data.add(5 * rng(seed).normal(size=4)) for seed in range(6)]
    data = pd.concat([site.assign(site=at, step=range(400)) for at, site in enumerate(sites)])
    result = disproof.test_graph(["a -> b -> c -> d"], data, time="step", cluster="site")
    assert "read_in_time" in codes(result) and not result.rejected


def test_a_flood_is_grouped_under_its_cause():
    noise = rng().normal(size=(11, 3000))
    columns = {f"l{at}": values for at, values in enumerate(noise[:5].cumsum(axis=0))}
    columns |= {f"r{at}": values + 2 * noise[10] for at, values in enumerate(noise[5:10])}
    result = disproof.test_graph(["l0 -> l1 -> l2 -> l3 -> l4", *(f"r{at}" for at in range(5))], columns)
    (fault,) = result.faults
    assert fault[:2] == ("confound", ("r0", "r1", "r2", "r3", "r4"))
    assert len(fault.violations) == len(result.violations) == 10
    assert fault.describe() in result.summary()


def test_one_missing_arrow_accounts_for_all_that_it_breaks():
    causes = {f"c{at}": values for at, values in enumerate(rng().normal(size=(9, 4000)))}
    hub = sum(causes.values()) + rng(2).normal(size=4000)
    data = {**causes, "hub": hub, "end": hub + rng(3).normal(size=4000)}
    result = disproof.test_graph([*(f"{name} -> hub" for name in causes), "end"], data)
    assert [(fault.kind, fault.nodes, len(fault.violations)) for fault in result.faults] == [
        ("add", ("hub", "end"), 10)
    ]


@pytest.mark.parametrize("test", ["auto", "partial_correlation", "gcm", "fisherz"])
def test_a_determined_column_is_named_with_what_determines_it(test):
    a, b, c, d = rng().normal(size=(4, 300))
    graph = ["a -> total", "b -> total", "c -> total", "c -> d"]
    result = disproof.test_graph(graph, {"a": a, "b": b, "c": c, "total": a + b, "d": c + d}, test)
    assert codes(result)["determined"] == {"column": "total", "by": ("a", "b")}


def test_a_control_law_is_named_too():
    level, other = ordinary.ar(rng(1), 500, 0.8), ordinary.ar(rng(2), 500, 0.8)
    data = {"level": level, "valve": np.roll(level, 1) - 0.5 * level, "other": other}
    result = disproof.test_graph(["level -> valve", "other"], data)
    assert codes(result)["determined"] == {"column": "valve", "by": ("level",)}


@pytest.mark.parametrize("log", ["data", "every-second"])
def test_swapped_heaters_are_rejected(log):
    rig = shared_path("data/two-heaters")
    data, graph = pd.read_csv(rig / f"{log}.csv"), disproof.as_graph(rig / "graph.gml", kind="cyclic")
    assert disproof.test_graph(graph.relabel({"Q1": "Q2", "Q2": "Q1"}), data).p_value < 0.01
    assert disproof.test_graph(graph, data).verdict == "not rejected"


def test_a_tag_that_starts_late_is_still_tested_in_time():
    world = logs.flowsheet(rng(), 0.4, leak_steps=9)
    data = world.data.assign(c=world.data.c.where(world.data.index > 1500))
    assert disproof.test_graph(world.graph, data).violations[0].pair == ("a", "d")


def test_a_drawn_date_explains_its_calendar_beside_slow_noise():
    table, push = fits.paydays_and_december(rng())
    x, y = (np.asarray(push) + ordinary.ar(rng(seed), len(table), 0.7) for seed in (2, 3))
    result = disproof.test_graph(ordinary.among(table), table.assign(x=x, y=y))
    assert "read_in_time" in codes(result) and not result.rejected


def test_a_shift_pattern_gets_a_mean_for_each_phase():
    values = ordinary.ar(rng(), 4000, 0.8) + 2 * (np.arange(4000) % 288 < 100)
    assert fit_past(space_of(pd.DataFrame({"load": values})), "load", ()).period == 288


def test_white_residuals_keep_the_ordinary_tests_eye_for_wiggles():
    z, (x, noise) = ordinary.ar(rng(), 1500, 0.95), rng(2).normal(size=(2, 1500))
    data = {"z": z, "x": x, "y": z + 0.4 * np.sin(4 * x) + noise}
    assert disproof.test_graph(["z -> y", "x"], data, time=True).violations[0].pair == ("x", "y")
