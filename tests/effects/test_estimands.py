import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from effects import generators
from effects.effect_worlds import TRIANGLE, switched, triangle
from simulators import ordinary

from disproof import effect_range


def ask(world, **options):
    return effect_range(world.graph, world.data, "x", "y", **{**world.options, **options})


def world_of(make, seed=1):
    return make(np.random.default_rng(seed))


def is_near(effect, truth):
    return abs(effect.estimate - truth[effect.estimand]) < 3 * effect.error


@pytest.mark.parametrize("target", ["ate", "att", "atc", "overlap"])
def test_each_estimand_is_the_weighted_mean_of_the_strata(target):
    """With one label to adjust for, the doubly robust estimate is plain standardisation."""
    rng = np.random.default_rng(0)
    z = rng.integers(3, size=3000)
    x = rng.random(3000) < np.array([0.15, 0.4, 0.8])[z]
    data = pd.DataFrame({"z": np.array(list("abc"))[z], "x": x, "y": x * z**2 + z + rng.normal(size=3000)})
    gaps = data.groupby(["z", "x"]).y.mean().unstack().diff(axis=1)[True]
    sizes, chance = data.groupby("z").size(), data.groupby("z").x.mean()
    tilt = {"ate": 1, "att": chance, "atc": 1 - chance, "overlap": chance * (1 - chance)}[target]
    (effect,) = effect_range(TRIANGLE, data, "x", "y", target_units=target).effects
    assert effect.estimand == target
    assert effect.estimate == pytest.approx(np.average(gaps, weights=sizes * tilt), abs=2e-3)


@pytest.mark.parametrize(
    "make",
    [
        ordinary.average_slope, ordinary.effect_on_the_treated, ordinary.outcome_missing_by_a_confounder,
        ordinary.outcome_missing_by_a_mediator, ordinary.effect_under_drift, ordinary.effect_in_a_panel,
        generators.saturating_dose, generators.slopes_by_region, generators.curved_propensity,
        generators.weighted_survey, generators.three_arms, generators.two_doses, generators.schools_treated_whole,
        generators.treated_within_clinics, generators.staggered_on_the_treated, generators.three_random_walks,
    ],
)  # fmt: skip
def test_the_estimate_is_near_the_estimand_that_was_asked_for(make):
    world = world_of(make)
    found = ask(world)
    assert found.effects[0].estimand == found.estimand and not found.withheld
    assert is_near(found.effects[0], world.truth) and found.effects[0].error < 0.25


@pytest.mark.parametrize("make", [ordinary.poor_overlap, generators.never_eligible])
def test_without_overlap_nothing_is_decided_and_the_other_effect_is_named(make):
    world = world_of(make)
    found = ask(world, threshold=0)
    assert (found.decision, found.overlap.sufficient, found.effects[0].estimand) == ("unknown", False, "overlap")
    assert is_near(found.effects[0], world.truth) and "cannot show" in repr(found)
    assert ask(world, threshold=0, target_units="overlap").decision == "above"


def test_weighting_restores_balance():
    overlap = effect_range(TRIANGLE, switched(0), "x", "y").overlap
    assert overlap.sufficient and overlap.balance[0].before > 0.4 > 0.05 > abs(overlap.balance[0].after)
    assert sum(overlap.treated) == switched(0).x.sum()


def test_staggered_starts_decide_for_the_treated_alone():
    world = world_of(generators.staggered_on_the_treated)
    assert ask(world, threshold=0.8).decision == "above"
    found = ask(world, threshold=0.8, target_units="ate")
    assert (found.decision, found.effects[0].estimand, found.withheld[0].code) == ("unknown", "att", "staggered")


def test_one_start_beside_units_that_never_start_is_a_difference_in_differences():
    rng = np.random.default_rng(0)
    unit, year = np.divmod(np.arange(240), 4)
    x = (unit < 20) & (year >= 2)
    data = pd.DataFrame({"unit": unit, "z": year, "x": x, "y": x + year**2 + unit / 9 + rng.normal(size=240)})
    means = data.groupby([unit < 20, year >= 2]).y.mean().unstack()
    (effect,) = effect_range(TRIANGLE, data, "x", "y", cluster="unit", target_units="att").effects
    assert (effect.estimand, effect.doubts) == ("att", ())
    assert effect.estimate == pytest.approx(means.diff().diff(axis=1).iloc[1, 1], abs=1e-4)


@pytest.mark.parametrize("make", [generators.eligibility_rule, generators.slopes_by_region, generators.many_judges])
def test_the_order_of_rows_and_columns_does_not_matter(make):
    world = world_of(make)
    shuffled = world.data.sample(frac=1, random_state=0).reset_index(drop=True).iloc[:, ::-1]
    assert effect_range(world.graph[::-1], shuffled, "x", "y").interval == pytest.approx(ask(world).interval, rel=1e-5)


def test_a_trials_risk_ratio_is_the_textbooks():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=3000)
    y = rng.random(3000) < 0.1 + 0.1 * x
    (effect,) = effect_range(["x -> y"], {"x": x, "y": y}, "x", "y").effects
    table = sm.stats.Table2x2(pd.crosstab(x, y).to_numpy()[::-1, ::-1])
    assert effect.risk_ratio == pytest.approx(table.riskratio)
    assert effect.risk_ratio_interval == pytest.approx(table.riskratio_confint(), rel=0.01)


def test_the_curve_follows_the_response_in_the_callers_units():
    data = triangle(0, 4000).assign(
        y=lambda rows: 100 + rows.y - 2 * rows.x + np.sin(rows.x), x=lambda rows: 5 * rows.x
    )
    curve = effect_range(TRIANGLE, data, "x", "y").curve
    assert curve.mean == pytest.approx(100 + np.sin(np.divide(curve.dose, 5)), abs=0.15)
    assert np.all(np.less(curve.low, curve.mean) & np.less(curve.mean, curve.high))


def test_contrasts():
    data = switched(0)
    usual, turned = (effect_range(TRIANGLE, data, "x", "y", contrast=pair).effects[0] for pair in (None, (True, False)))
    assert turned.estimate == pytest.approx(-usual.estimate, rel=1e-3)
    assert effect_range(TRIANGLE, triangle(0), "x", "y", contrast=(-1, 1)).bounds[0] == pytest.approx(4, abs=0.2)
    assert effect_range(TRIANGLE, triangle(0), "x", "y", contrast=(0, 50)).withheld[0].code == "extrapolation"


def test_confounders_that_cannot_be_fitted_leave_no_decision():
    rng = np.random.default_rng(0)
    z = ordinary.normals(rng, 3000, 3)
    push = 2 * np.sign(np.sin(4 * z.z0) * np.sin(4 * z.z1) * np.sin(4 * z.z2))
    data = z.assign(x=push + rng.normal(size=3000), y=push + rng.normal(size=3000))
    found = effect_range([*ordinary.among(z), "x -> y"], data, "x", "y", threshold=0.2)
    assert found.bounds[0] > 0.2
    assert (found.decision, found.withheld[0].code) == ("unknown", "misfit")


def test_a_table_sorted_by_a_lost_effect_is_not_taken_for_drift():
    data = triangle(0)
    lost = data.x + data.y + np.random.default_rng(1).normal(size=1000)
    found = effect_range(TRIANGLE, data.iloc[np.argsort(lost.to_numpy())].reset_index(drop=True), "x", "y")
    assert found.bounds[0] == pytest.approx(2, abs=0.08)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"target_units": "all"}, ValueError, "target_units must be one of"),
        ({"target_units": "att"}, ValueError, "number with more than two values"),
        ({"contrast": 1}, TypeError, "contrast must be two values"),
        ({"contrast": (1, 1)}, ValueError, "two different values"),
        ({"contrast": ("a", "b")}, TypeError, "contrast must be a number"),
        ({"targets": {"trial": "x"}}, ValueError, "pass that column's name as regime"),
        ({"regime": "z"}, ValueError, "regime needs targets"),
    ],
)
def test_bad_input(options, error, words):
    with pytest.raises(error, match=words):
        effect_range(TRIANGLE, triangle(0), "x", "y", **options)


def test_a_covariate_may_change_the_shape_of_the_dose_response():
    z, own, noise = np.random.default_rng(3).normal(size=(3, 3000))
    data = pd.DataFrame({"z": z, "x": z + own, "y": z * (z + own) ** 2 + noise})
    low, high = effect_range(["z -> x -> y", "z -> y"], data, "x", "y", contrast=(0, 2)).interval
    assert low < 4 * z.mean() < high < low + 1


@pytest.mark.parametrize(("contrast", "decided"), [((0, 2), False), ((-0.5, 0.5), True)])
def test_a_shape_is_not_carried_over_to_rows_that_never_have_the_dose(contrast, decided):
    z, own, noise = np.random.default_rng(3).normal(size=(3, 3000))
    data = pd.DataFrame({"z": z, "x": z + own, "y": (z > 0) * (z + own) ** 2 + z + noise})
    found = effect_range(["z -> x -> y", "z -> y"], data, "x", "y", contrast=contrast, threshold=-2)
    assert found.decision == ("above" if decided else "unknown")
