import numpy as np
import pandas as pd
import pytest
from effects import generators
from effects.effect_worlds import TRIANGLE, triangle
from simulators import ordinary
from statsmodels.api import OLS
from statsmodels.sandbox.regression.gmm import IV2SLS

import disproof
from disproof import Knowledge, as_graph, datasets, effect_range

ENDS = "feed_rate", "energy"


def ask(make, seed=1, **options):
    world = make(np.random.default_rng(seed))
    return effect_range(world.graph, world.data, "x", "y", **{**world.options, **options}), world


@pytest.fixture(scope="module")
def plant():
    return datasets.ore_plant(hidden_hardness=1, events=True, rng=2)


@pytest.fixture(scope="module")
def with_trial(plant):
    options = {"regime": plant.regime, "targets": plant.targets, "baseline": plant.baseline}
    return effect_range(plant.graph, plant.data, *ENDS, threshold=8, **options)


@pytest.mark.parametrize(
    ("make", "route"),
    [
        (ordinary.front_door, "front door"), (generators.curved_front_door, "front door"),
        (generators.two_mediators, "front door"), (ordinary.instrument, "instrument"),
        (generators.many_judges, "instrument"), (generators.encouragement, "instrument"),
        (generators.nudged, "experiment"), (generators.set_at_random, "experiment"),
        (generators.coin_tossed, "experiment"),
    ],
)  # fmt: skip
def test_each_route_finds_the_truth_and_says_what_it_assumes(make, route):
    found, world = ask(make)
    effect = found.effects[0]
    assert effect.route == route and effect.assumes
    assert abs(effect.estimate - world.truth[effect.estimand]) < 3 * effect.error < 0.6


def test_instruments_give_two_stage_least_squares_and_anderson_and_rubins_interval():
    rng = np.random.default_rng(0)
    w, z, hidden, x, y = rng.normal(size=(5, 1500))
    data = pd.DataFrame({"w": w, "z": z + w, "x": x + 0.2 * z + w + hidden, "one": 1.0})
    data["y"] = data.x + w + hidden + y
    (effect,) = effect_range(["w -> z -> x -> y", "x <- w -> y", "x <-> y"], data, "x", "y", linear=True).effects
    theirs = IV2SLS(data.y, data[["x", "w", "one"]], data[["z", "w", "one"]]).fit()
    assert effect.estimate == pytest.approx(theirs.params["x"])
    for end in effect.interval:
        test = OLS(data.y - end * data.x, data[["z", "w", "one"]]).fit(cov_type="HC1")
        assert test.pvalues["z"] == pytest.approx(0.05, abs=0.003)


def test_an_instrument_that_does_nothing_bounds_nothing():
    found = effect_range(["z -> x -> y", "x <-> y"], triangle(0).assign(z=triangle(1).z), "x", "y", threshold=0)
    assert (found.interval, found.decision) == ((-np.inf, np.inf), "unknown")
    assert "weak_instrument" in [note.code for note in found.notes]


def test_the_compliers_effect_is_never_passed_off_as_everyones():
    assert ask(generators.encouragement, threshold=0)[0].decision == "unknown"
    assert ask(generators.encouragement, threshold=0, target_units="late")[0].decision == "above"


def test_an_experiment_overrules_a_confounded_adjustment(with_trial):
    assert with_trial.routes_disagree and with_trial.decision == "above"
    assert [one.route for one in with_trial.effects] == ["experiment", "front door", "instrument"]
    assert [(one.route, one.contradicted) for one in with_trial.set_aside] == [("adjustment", True)]
    assert "adjustment" not in set(with_trial.to_frame().route)


def test_two_routes_that_no_repair_undoes_together_decide(plant):
    found = effect_range(plant.graph, plant.data[plant.data.event == "baseline"], *ENDS, threshold=8)
    assert found.routes_disagree and not found.blocking
    assert (found.decision, found.effects[0].route) == ("above", "front door")


def test_one_route_against_another_decides_nothing():
    data = ordinary.instrument(np.random.default_rng(0)).data
    found = effect_range(["w -> z -> x -> y", "w -> y"], data, "x", "y", threshold=0)
    assert found.routes_disagree and found.decision == "unknown"
    assert (found.effects[0].route, found.effects[0].contradicted) == ("instrument", True)
    assert repr(found).startswith("If the graph held")


def test_an_experiment_settles_a_class():
    world = generators.nudged(np.random.default_rng(0))
    found = effect_range(["z -- x -- y", "z -- y"], world.data, "x", "y", threshold=0.5, **world.options)
    assert (found.decision, found.settled_by, found.effects[0].route) == ("above", (), "experiment")


def test_a_fault_among_adjusted_columns_leaves_the_decision():
    data = triangle(0).assign(w=lambda rows: rows.z + triangle(1).z)
    found = effect_range([*TRIANGLE, "w -> x", "w -> y"], data, "x", "y", threshold=1)
    assert found.failed_claims and not found.blocking and found.decision == "above"
    assert "wrong elsewhere" in repr(found)


def test_a_claim_blocks_only_by_the_repairs_that_knowledge_allows():
    """w is drawn as a cause of y alone, yet goes with x. Were it an effect of x, adjusting for it would be wrong."""
    rng = np.random.default_rng(0)
    w, x, y = rng.normal(size=(3, 1000))
    data, graph = {"w": w, "x": x + w, "y": x + 2 * w + y}, ["x -> y", "w -> y"]
    assert effect_range(graph, data, "x", "y", threshold=0).decision == "unknown"
    known = effect_range(graph, data, "x", "y", threshold=0, knowledge=Knowledge(tiers=[["w"], ["x"]]))
    assert known.decision == "above"


def test_a_negative_control_points_to_confounding_but_a_mere_effect_does_not():
    hidden, x, y, n = np.random.default_rng(0).normal(size=(4, 2000))
    data = pd.DataFrame({"x": x + hidden, "y": y + hidden, "n": n + hidden})
    found = effect_range(["x -> y", "n"], data, "x", "y", threshold=0)
    assert (found.decision, found.negative_controls, found.withheld[0].code) == ("unknown", ("n",), "negative_control")
    assert found.effects[0].adjustment == ()
    harmless = effect_range(["x -> y", "n"], data.assign(n=n + data.x), "x", "y", threshold=0)
    assert (harmless.decision, harmless.negative_controls) == ("above", ())


def test_a_loop_needs_an_instrument():
    market = ordinary.market_at_equilibrium(np.random.default_rng(0), 0)
    (supply,) = effect_range(market.graph, market.data, "price", "sold").effects
    assert (supply.route, supply.through) == ("instrument", ("income",))
    assert supply.estimate == pytest.approx(1, abs=0.15)
    alone = as_graph(["price -> sold -> price"], kind="cyclic")
    assert effect_range(alone, market.data, "price", "sold").unidentified[0].reason.code == "loop"


def test_no_static_effect_is_given_behind_a_controller_or_a_delay():
    log = ordinary.thermostat(np.random.default_rng(0), 0)
    flowsheet = ordinary.flowsheet_with_delays(np.random.default_rng(0), 0)
    for found, code in (
        (effect_range(["outside -> room", "heater -> room"], log, "heater", "room"), "feedback"),
        (effect_range(flowsheet.graph, flowsheet.data, "flow", "level"), "delayed"),
    ):
        assert (found.effects, found.answer, found.withheld[0].code) == ((), "unknown", code)
        assert "step_response" in repr(found)


def test_dowhy_gets_the_same_number_and_can_rerun_it(plant, with_trial):
    from dowhy.causal_estimator import CausalEstimate
    from dowhy.causal_refuters import refute_placebo_treatment
    from dowhy.causal_refuters.placebo_treatment_refuter import PlaceboType

    data = triangle(0)
    found = effect_range(TRIANGLE, data, "x", "y")
    estimate = found.to_dowhy()
    assert isinstance(estimate, CausalEstimate) and "backdoor" in str(estimate)
    assert (estimate.value, estimate.get_confidence_intervals()) == (found.bounds[0], found.interval)
    assert estimate.target_estimand.get_backdoor_variables() == ["z"]
    placebo = refute_placebo_treatment(
        data, estimate.target_estimand, estimate, ["x"], 3, PlaceboType.PERMUTE, random_state=0
    )
    assert abs(placebo.new_effect) < 0.15
    assert with_trial.to_dowhy().estimator.estimate_effect(plant.data).value == pytest.approx(with_trial.bounds[0])
    with pytest.raises(ValueError, match="depending on the graph"):
        effect_range(["z -- x -- y", "z -- y"], data, "x", "y").to_dowhy()


def test_a_saved_result_reads_the_same(with_trial, tmp_path):
    with_trial.save(tmp_path / "effect.json")
    assert repr(disproof.load(tmp_path / "effect.json")) == repr(with_trial)


@pytest.mark.parametrize("kind", ["effects", "graph", "overlap", "balance", "curve"])
def test_every_picture_is_drawn_or_says_why_not(kind, with_trial):
    from matplotlib.figure import Figure

    for found in (with_trial, ask(ordinary.poor_overlap)[0]):
        ax = found.plot(Figure().subplots(), kind=kind)
        assert ax.get_title() and (ax.has_data() or ax.texts)


def test_steps_in_a_trending_cause_are_neither_delay_nor_feedback():
    rng = np.random.default_rng(0)
    answered = 0
    for _ in range(6):
        z = np.linspace(0, 1, 200) + rng.normal(0, 0.002, 200)
        push = rng.normal(0, 4, 8) @ (z > rng.random((8, 1)))
        x = push + rng.normal(size=200)
        data = pd.DataFrame({"z": z, "x": x, "y": 3 * push + 0.5 * x + rng.normal(size=200)})
        answered += effect_range(["z -> x -> y", "z -> y"], data, "x", "y").identified
    assert answered == 6
