import numpy as np
import pytest

from disproof.independence.series.spectra import Residual, lead_spectrum
from disproof.independence.series.timeline import LONGEST_DELAY


@pytest.mark.parametrize("size", [500, 4096, 4097, 7952, 20_000])
def test_cross_correlations_are_the_sums_of_lagged_products(size):
    earlier, later = np.random.default_rng(size).normal(size=(2, size))
    later[:LONGEST_DELAY] = 0
    sums = [later[lag:] @ earlier[: size - lag] for lag in range(LONGEST_DELAY + 1)]
    (found,) = Residual(later).cross_correlations([lead_spectrum(earlier)], LONGEST_DELAY)
    assert found == pytest.approx(sums / np.linalg.norm(later), abs=1e-4)
