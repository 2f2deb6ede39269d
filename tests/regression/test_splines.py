import numpy as np
import pytest
from scipy.interpolate import BSpline

from disproof.regression import quantile_knots, spline_basis


@pytest.mark.parametrize("count", [0, 1, 8, 300])
def test_splines_are_scipys_at_knots_between_them_and_beyond(count):
    values = np.random.default_rng(0).lognormal(0, 2, 2000)
    knots = quantile_knots(values, count, values.min(), values.max())
    places = np.concatenate([values, knots, [0.99 * values.min(), 1.1 * values.max()]])
    expected = BSpline(knots, np.eye(len(knots) - 4), 3)(places).T
    assert spline_basis(places, knots) == pytest.approx(expected, rel=1e-9, abs=1e-12)
