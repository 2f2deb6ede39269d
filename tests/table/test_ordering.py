import numpy as np
import pytest

from disproof.table import Design, lag_name, read_table, split_rows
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


@pytest.mark.parametrize("rounded", [False, True])
def test_the_held_out_rows_are_not_the_same_ranks_of_a_column_in_every_table(rounded):
    def held_out_ranks(seed, shuffle=False):
        a, b = np.random.default_rng(seed).normal(size=(2, 400))
        a, b = (np.sign(a), np.sign(b)) if rounded else (a, b)
        order = np.random.default_rng(9).permutation(400) if shuffle else np.arange(400)
        table = read_table({"a": a[order], "b": b[order]}, ["a", "b"], time=False)
        held = table.positions[split_rows(table, 0.5, 0)[1]]
        return np.sort(a[order][held]) if rounded else np.sort(a[order].argsort().argsort()[held]), a

    assert np.array_equal(held_out_ranks(0)[0], held_out_ranks(0, shuffle=True)[0])
    if rounded:  # the held-out half strays from the whole by chance, and not always to one side
        strays = [held.mean() - a.mean() for held, a in map(held_out_ranks, range(30))]
        assert 0.2 < np.mean(np.array(strays) > 0) < 0.8
    else:
        assert 70 < len(np.intersect1d(held_out_ranks(0)[0], held_out_ranks(1)[0])) < 130
