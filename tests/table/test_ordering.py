import numpy as np
import pytest

from disproof.table import Design, lag_name
from disproof.table.ordering import centres_safely


@pytest.mark.parametrize("spacing", [1, 7])
@pytest.mark.parametrize(("rows", "safe"), [(16, False), (29, False), (30, True)])
def test_lagged_columns_are_centred_only_in_units_of_thirty_rows(rows, safe, spacing):
    units = np.tile([0, spacing], rows)
    assert centres_safely(["x", lag_name("x", 1)], [units]) is safe
    assert centres_safely(["x", "y"], [units])


def test_a_design_counts_its_clusters():
    design = Design().changed(clusters=np.repeat([0, 1, 2], 4))
    assert (Design().n_clusters, design.n_clusters, design.take(slice(4, None)).n_clusters) == (0, 3, 2)
