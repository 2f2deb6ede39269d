import numpy as np
import pytest

from disproof.regression import projection_on

ROWS = 30_001


@pytest.mark.parametrize("n_cells", [0, 3, 40])
@pytest.mark.parametrize("noise", [1.0, 1e-7])
def test_a_fit_by_stretches_is_least_squares(n_cells, noise):
    rng = np.random.default_rng(0)
    series = rng.normal(size=ROWS + 2).cumsum()
    functions = [series[:-2], series[1:-1], series[:-2] + series[1:-1]]
    targets = [series[2:], 2 * functions[0] + noise * rng.normal(size=ROWS)]
    cells = rng.integers(n_cells, size=ROWS) if n_cells else None
    design = np.column_stack([*functions[:2], np.eye(n_cells)[cells] if n_cells else np.ones(ROWS)])
    left = targets - (design @ np.linalg.lstsq(design, np.transpose(targets), rcond=None)[0]).T

    fit = projection_on(functions, cells)
    assert fit.basis is functions
    assert fit.rank == 2
    assert fit.residuals(np.array(targets)) == pytest.approx(left, abs=1e-8)
    assert fit.residual_gram(targets).diagonal() == pytest.approx((left**2).sum(axis=1), rel=1e-3)
    assert fit.residual_gram(targets[:1])[0, 0] == pytest.approx(left[0] @ left[0], rel=1e-8)
