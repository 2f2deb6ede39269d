"""Each statistic against an independent implementation."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.multivariate.cancorr import CanCorr
from statsmodels.stats.multitest import multipletests

from disproof import GCM
from disproof.independence import Engine, fisher_c, holm, simes
from disproof.independence.combining import cauchy
from disproof.options import Options
from disproof.table import read_table

CLAIM = ("x", "y", ("a", "b"))


def outcome(data, test, claim=CLAIM, **options):
    nodes = [name for name in data if name != options.get("cluster")]
    return Engine(read_table(data, nodes, **{"time": False, **options}), Options(test)).run([claim])


def numbers(rows=300):
    rng = np.random.default_rng(0)
    a, b, x, y = rng.normal(size=(4, rows))
    return pd.DataFrame({"x": x + a, "y": y + 0.15 * x + a - b, "a": a, "b": b})


def labels(rows, levels=3, seed=0, columns="xyab"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(levels, size=(rows, len(columns))), columns=list(columns)).astype("category")


def residuals(targets, inputs):
    return sm.OLS(np.asarray(targets, float), sm.add_constant(np.asarray(inputs, float))).fit().resid


def test_partial_correlation_is_causal_learns_fisher_z():
    from causallearn.utils.cit import CIT

    expected = CIT(numbers().to_numpy(), "fisherz")(0, 1, [2, 3])
    assert outcome(numbers(), "partial_correlation").p_value[0] == pytest.approx(expected, rel=1e-9)
    assert outcome(numbers(), "fisherz").p_value[0] == pytest.approx(expected, rel=1e-9)


def test_partial_correlation_has_fishers_interval():
    expected = stats.pearsonr(numbers().x, numbers().y)
    found = outcome(numbers(), "partial_correlation", ("x", "y", ()))
    assert found.effect_size[0] == pytest.approx(expected.statistic)
    assert np.ravel(found.effect_bounds()) == pytest.approx(tuple(expected.confidence_interval()))


def test_g_squared_sums_scipys_tables():
    data = labels(2000)
    tables = [pd.crosstab(rows.x, rows.y) for _, rows in data.groupby(["a", "b"], observed=True)]
    parts = [stats.chi2_contingency(table, correction=False, lambda_="log-likelihood") for table in tables]
    statistic, dof = sum(part.statistic for part in parts), sum(part.dof for part in parts)
    found = outcome(data, "g_squared")
    assert (found.statistic[0], found.dof[0]) == pytest.approx((statistic, dof))
    assert found.p_value[0] == pytest.approx(stats.chi2.sf(statistic, dof))


def test_g_squared_survives_sparse_tables():
    claim = ("x", "y", tuple("abc"))
    p_values = np.array([outcome(labels(200, 3, seed, "xyabc"), "g_squared", claim).p_value[0] for seed in range(150)])
    assert np.mean(p_values <= 0.05) <= 0.09
    assert 0.35 < np.mean(p_values <= 0.5) < 0.65
    assert outcome(labels(200, 3, 0, "xyabc").assign(y=lambda frame: frame.x), "g_squared", claim).p_value[0] < 1e-8


@pytest.mark.parametrize("levels", [3, 70])
def test_degenerate_gaussian_is_bartletts_test_of_canonical_correlations(levels):
    data = labels(900).assign(a=numbers(900).a, b=labels(900, levels, seed=1).b)
    given = pd.get_dummies(data[["a", "b"]], drop_first=True)
    left, right = (residuals(pd.get_dummies(data[name], drop_first=True), given) for name in "xy")
    statistic = -(900 - given.shape[1] - 3.5) * np.log(1 - CanCorr(left, right).cancorr ** 2).sum()
    found = outcome(data, "degenerate_gaussian")
    assert (found.statistic[0], found.p_value[0]) == pytest.approx((statistic, stats.chi2.sf(statistic, 4)))


def test_gcm_is_dowhys_on_the_same_residuals():
    from dowhy.gcm.independence_test.generalised_cov_measure import generalised_cov_based
    from dowhy.gcm.ml import SklearnRegressionModel
    from sklearn.dummy import DummyRegressor

    data, predicts_zero = numbers() - numbers().mean(), DummyRegressor(strategy="constant", constant=0)
    data["y"] -= 0.45 * data["x"]
    model = partial(SklearnRegressionModel, predicts_zero)
    expected = generalised_cov_based(data.x.to_numpy(), data.y.to_numpy(), data[["a", "b"]].to_numpy(), model, model)
    assert outcome(data, GCM(predicts_zero)).p_value[0] == pytest.approx(expected, rel=1e-6)


def test_gcm_statistic_has_unit_variance_given_many_columns():
    tables = np.random.default_rng(0).normal(size=(400, 400, 6))
    claim = ("x", "y", tuple("abcd"))
    scores = [outcome(pd.DataFrame(rows, columns=list("xyabcd")), GCM(), claim).statistic[0] for rows in tables]
    assert np.mean(np.square(scores)) == pytest.approx(1, abs=0.15)


def test_gcm_takes_a_classifier_for_labels():
    from sklearn.linear_model import LinearRegression, LogisticRegression

    data = numbers(600).assign(x=lambda frame: pd.cut(frame.x, [-9, -1, 1, 9], labels=["low", "mid", "high"]))
    test = GCM(LinearRegression(), classifier=LogisticRegression())
    assert outcome(data.assign(y=data.y + (data.x == "mid")), test).p_value[0] < 1e-6
    assert outcome(data, test, ("x", "b", ("a",))).p_value[0] > 0.01
    with pytest.raises(TypeError, match="'y' holds numbers"):
        outcome(data, GCM(LogisticRegression()))


def test_default_score_is_near_the_mantel_haenszel_test_for_two_valued_columns():
    data = labels(2000, 2, columns="xya").astype(float)
    data.loc[:150, "y"] = data.x
    tables = [pd.crosstab(rows.x, rows.y).to_numpy() for _, rows in data.groupby("a")]
    expected = sm.stats.StratifiedTable(tables).test_null_odds().statistic
    assert outcome(data, "auto", ("x", "y", ("a",))).statistic[0] == pytest.approx(expected, rel=2e-3)


def test_default_score_is_the_robust_lagrange_multiplier_for_numbers():
    """Bounded noise is not clipped, so the value-against-value score can be rebuilt with OLS."""
    x, y, a = np.random.default_rng(0).random((3, 2000))
    data = pd.DataFrame({"x": x + a.round(), "y": y + 0.02 * np.sign(x - 0.5) + 0.1 * x + a.round(), "a": a.round()})
    products = residuals(data.x, data.a) * residuals(data.y, data.a)
    found = outcome(data, "auto", ("x", "y", ("a",)))
    assert (found.statistic[0], found.dof[0]) == pytest.approx(
        (products.sum() ** 2 / (products @ products), 1), rel=0.01
    )


def test_cluster_variance_is_statsmodels_for_equal_clusters():
    data = numbers().assign(unit=np.arange(300) // 10)
    within = data[["x", "y"]] - data.groupby("unit")[["x", "y"]].transform("mean")
    products = (within.x * within.y).to_numpy()
    fit = sm.OLS(products, np.ones(300)).fit(cov_type="cluster", cov_kwds={"groups": data.unit})
    record = outcome(data, "partial_correlation", ("x", "y", ()), cluster="unit").records[0]
    assert record["inflation"] == pytest.approx((300 * fit.bse[0]) ** 2 / (products @ products * 10 / 9))
    assert record["error_dof"] == pytest.approx(29)


def test_combinations_match_scipy_and_statsmodels():
    p_values = np.random.default_rng(0).random(12) ** 3
    assert fisher_c(p_values).p_value == pytest.approx(stats.combine_pvalues(p_values).pvalue)
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert simes(p_values) == pytest.approx(stats.false_discovery_control(p_values).min())
    expected = stats.cauchy.sf(stats.cauchy.isf(p_values).mean())
    assert cauchy(p_values, np.full(12, 1 / 12)) == pytest.approx(expected)


def test_no_p_value_masks_another():
    assert simes(np.array([1e-9, 1.0])) == 2e-9
    assert cauchy(np.array([1e-9, 1.0]), np.array([0.5, 0.5])) < 3e-9
    assert fisher_c(np.array([0.0, 1.0])).p_value == 0
