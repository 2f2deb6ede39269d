"""The published formulas, written out from their definitions, against the short forms that the package uses."""

import numpy as np
import pytest
from scipy import linalg, stats

from disproof.checks.directions.measures import entropy
from disproof.independence import cauchy
from disproof.variance.clustered import cluster_covariance
from disproof.variance.serial import cosine_covariance


def test_a_slope_on_unequal_clusters_has_bell_and_mccaffreys_variance_and_degrees_of_freedom():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(7), [3, 4, 5, 8, 10, 20, 40])
    x, y = rng.normal(size=(2, len(codes)))
    leaves, weights = np.eye(len(x)) - np.outer(x, x) / (x @ x), x / (x @ x)
    own = [codes == code for code in range(7)]
    # Each cluster's adjusted score, as a linear function of y.
    scores = np.array([weights[at] @ linalg.inv(linalg.sqrtm(leaves[np.ix_(at, at)])) @ leaves[at] for at in own])
    gram = scores @ scores.T
    covariance, dof = cluster_covariance([codes], (weights * (leaves @ y))[None], x**2)
    assert covariance[0, 0] == pytest.approx(np.sum((scores @ y) ** 2))
    assert dof == pytest.approx(np.trace(gram) ** 2 / np.sum(gram**2))


def test_a_series_has_the_equal_weighted_cosine_variance():
    values = np.random.default_rng(0).normal(size=2000)
    values -= values.mean()
    count = int(0.4 * 2000 ** (2 / 3))
    waves = np.sqrt(2 / 2000) * np.cos(np.pi * np.outer(np.arange(1, count + 1), np.arange(2000) + 0.5) / 2000)
    covariance, dof = cosine_covariance(values[None], fitted=0)
    assert dof == count
    assert covariance[0, 0] == pytest.approx(2000 * np.mean((waves @ values) ** 2), rel=1e-3)


def test_the_cauchy_rule_is_liu_and_xies():
    p_values, weights = np.array([0.003, 0.2, 0.7]), np.array([0.5, 0.3, 0.2])
    assert cauchy(p_values, weights) == pytest.approx(stats.cauchy.sf(weights @ np.tan((0.5 - p_values) * np.pi)))


def test_entropy_from_spacings_is_scipys():
    values = np.random.default_rng(0).gamma(3, size=900)
    assert entropy(values, None) == pytest.approx(stats.differential_entropy(values, method="ebrahimi"), abs=1e-3)
