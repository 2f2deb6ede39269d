"""The reading of the rows: what is found, what is left alone, and what is refused."""

import io

import numpy as np
import pandas as pd
import pytest
from benchmarks import row_worlds
from simulators import ordinary

from disproof import as_graph, datasets, lagged, test_graph
from disproof.independence import read_arrays
from disproof.table import read_table, split_rows

NODES = list("abcd")


def world(name, seed=0, leak=0.0):
    return (getattr(ordinary, name, None) or getattr(row_worlds, name))(np.random.default_rng(seed), leak)


def read(name, **options):
    made = world(name)
    return read_table(made.data, list(as_graph(made.graph).nodes), **{**made.options, **options})


def plain(rows=600, seed=0):
    return ordinary.chain(row_worlds.white(np.random.default_rng(seed), rows), 0).data


def codes(table):
    return [note.code for note in table.notes]


@pytest.mark.parametrize(
    ("name", "design", "columns", "groups"),
    [
        ("sorted_by_every_column", "sorted", ("b", "a", "d", "c"), 0),
        ("sorted_by_a_label_then_a_number", "sorted", ("grade", "c"), 0),
        ("sorted_by_an_undrawn_effect", "sorted", ("score",), 0),
        ("stacked_batches", "batches", (), 9),
        ("six_named_batches", "batches", ("plate",), 6),
        ("panel_by_date", "panel", ("unit",), 20),
        ("panel_in_the_index", "panel", ("firm", "year"), 40),
        ("panel_without_its_columns", "panel", (), 50),
        ("panel_of_slow_series_by_date", "panel", ("store",), 8),
        ("shuffled_panel_with_ids", "clusters", ("patient",), 150),
        ("trees_within_sites", "clusters", ("site", "tree"), 100),
        ("three_long_series", "panel", ("line",), 3),
        ("logged_in_bursts", "series", ("seconds",), 0),
        *((name, "series", (), 0) for name in ("slow_noise", "random_walks", "drift_under_noise", "own_trends")),
        *((name, "series", (), 0) for name in ("own_weekly_patterns", "lab_values_filled_forward")),
    ],
)
def test_each_design_is_found_and_named(name, design, columns, groups):
    rows = read(name).rows
    assert (rows.design, rows.columns, rows.n_groups) == (design, columns, groups)
    assert design in repr(rows)


def test_independent_rows_are_seldom_misread():
    def design(seed):
        rng, data = np.random.default_rng([seed, 1]), plain(300, seed)
        others = {"id": range(300), "ward": rng.integers(12, size=300), "band": pd.qcut(data.d, 8, labels=False)}
        return read_table(data.assign(rare=rng.random(300) < 0.01, **others), [*NODES, "rare"]).rows.design

    assert sum(design(seed) != "independent" for seed in range(100)) <= 2


def test_level_shifts_and_delays_are_a_series():
    rng = np.random.default_rng(0)
    shifted = ordinary.chain(lambda: rng.normal(size=800) + 2 * (np.arange(800) > rng.integers(100, 700)), 0).data
    a = rng.normal(size=800)
    delayed = pd.DataFrame({"a": a, "b": np.roll(a, 3) + rng.normal(size=800)})
    assert [read_table(data, list(data)).rows.design for data in (shifted, delayed)] == ["series", "series"]


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), np.random.default_rng(0).permutation(2000)])
def test_a_log_is_put_in_the_order_of_its_dates(rows):
    data = world("slow_noise").data.set_axis(pd.date_range("2024-03-01", periods=2000, freq="min", name="when"))
    table = read_table(data.iloc[rows], NODES)
    assert (table.rows.design, table.rows.column) == ("series", "when")
    assert list(table.columns["a"].values) == list(data.a)
    assert np.diff(table.clock) == pytest.approx(60)


def test_slices_of_a_log_are_not_batches():
    data = world("slow_noise").data.assign(lot=np.arange(2000) // 100, shift=np.arange(2000) // 8 % 5)
    assert read_table(data, NODES).rows.design == "series"


def test_a_factorial_design_is_not_a_panel():
    heat, speed = np.divmod(np.arange(600) % 15, 5)
    y = heat * speed + np.random.default_rng(0).normal(size=600)
    assert not read_table({"heat": heat, "speed": speed, "y": y}, ["heat", "speed", "y"]).dependent


def test_a_step_between_strata_is_no_drift():
    data = plain().assign(period=np.arange(600) >= 500)
    assert read_table(data.assign(a=data.a + 9 * data.period), NODES, strata=["period"]).rows.design == "independent"


def test_dates_that_cross_declared_units_are_found():
    rows = read("panel_in_the_index", cluster="firm").rows
    assert (rows.design, rows.columns, rows.n_groups) == ("panel", ("firm", "year"), 40)


def test_a_catalogue_in_stored_order_is_no_log():
    cars = datasets.auto_mpg()
    design = read_table(cars.data, list(cars.graph)).design
    assert (design.kind, design.serial, design.in_time) == ("batches", True, False)


def test_time_false_reads_nothing():
    rows = read("stacked_batches", time=False).rows
    assert (rows.design, rows.declared) == ("independent", True)


@pytest.mark.parametrize("name", ["sorted_by_every_column", "stacked_batches", "panel_by_date", "appended_twice"])
def test_bare_arrays_get_the_same_reading(name):
    arrays = {node: world(name).data[node].to_numpy() for node in "acd"}
    ours, theirs = read(name).rows, read_arrays(arrays, time=None, cluster=None).rows
    assert (theirs.design, theirs.n_used) == (ours.design, ours.n_used)


def test_order_does_not_decide_shards_or_splits():
    data = plain(10_500).round(1).assign(e=np.array(["u", "v", "w"])[np.arange(10_500) ** 2 % 3])
    tables = [read_table(rows, list(data), time=False) for rows in (data, data.sort_values(["e", "c"]))]
    for name in data:
        assert list(tables[0].columns[name].values) == list(tables[1].columns[name].values)
    halves = [read_table(rows, NODES) for rows in (plain(), plain().sort_values("d"))]
    assert len({frozenset(table.columns["a"].values[split_rows(table, 0.5, 1)[0]]) for table in halves}) == 1


@pytest.mark.parametrize(
    ("name", "used"),
    [("appended_twice", 500), ("joined_one_to_many", 500), ("a_discrete_table_appended_twice", 1000)],
)
def test_copies_count_once(name, used):
    table = read(name)
    assert (table.n_rows, table.rows.n_repeats) == (used, len(world(name).data) - used)
    assert "repeats" in codes(table)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.round(),
        lambda data: data[["a", "b", "c"]].round(1),
        lambda data: data.clip(0),
        lambda data: pd.DataFrame({"bill": data.a.clip(0.5) - 0.5, "grade": data.b.round().clip(-1, 1)}),
        lambda data: pd.get_dummies(data.round().clip(-1, 1).astype(str)),
        lambda data: pd.DataFrame({"age": (45 + 12 * data.a).round(), "retired": data.a > 1.7}),
        lambda data: data.round().clip(-1, 1).assign(score=lambda own: np.sin(own @ [1, 3, 9, 27])),
    ],
)
def test_ties_all_count(change):
    data = change(plain(2000))
    assert read_table(data, list(data)).n_rows == 2000


@pytest.mark.parametrize(
    ("values", "found"),
    [
        ([-999, 3.2, 0.5, 1.7], (-999,)),
        ([997, 999, 35, 80, 18], (997, 999)),
        ([-9, 0, 250, 4000], (-9,)),
        ([-1, 150, 200, 171], (-1,)),
        ([-500, *np.arange(30) / 7], (-500,)),
        ([999, 799, 899, 950], ()),
        ([-1, 0, 1, 2], ()),
        ([0, 990, 1000, 1010], ()),
        ([99, 97, 3, 50], ()),
    ],
)
def test_a_code_far_outside_the_other_values_is_a_gap(values, found):
    table = read_table({"a": values * 5, "b": np.arange(5.0 * len(values)) ** 2}, ["a", "b"])
    assert np.isnan(table.columns["a"].values).sum() == 5 * len(found)
    assert [note.fields["codes"] for note in table.notes if note.code == "gap_codes"] == [found] * bool(found)


@pytest.mark.parametrize(
    ("weights", "words"),
    [(-1.0, "1 negative value, first in row 7"), (np.nan, "1 missing value"), (np.inf, "1 infinite"), ("x", "numbers")],
)
def test_bad_weights_are_refused_by_name(weights, words):
    data = plain(20).assign(w=[weights if row == 7 else 1 for row in range(20)])
    with pytest.raises(ValueError, match=f"weights= column 'w'.*{words}"):
        read_table(data, NODES, weights="w")


def test_a_weight_for_each_cell_makes_no_copies():
    data = plain(2000).round().clip(-1, 1)
    assert read_table(data.assign(w=2 + np.sin(data @ [1, 3, 9, 27])), NODES, weights="w").n_rows == 2000


def test_weights_have_mean_one_and_zeros_leave():
    table = read_table(plain(30).assign(w=np.arange(30) % 3 * 1e300), NODES, weights="w")
    assert list(table.weights) == pytest.approx([2 / 3, 4 / 3] * 10)
    assert read_table(plain(30).assign(w=5), NODES, weights="w").weights is None
    with pytest.raises(ValueError, match="'w' is all zero"):
        read_table(plain(30).assign(w=0), NODES, weights="w")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data.corr(), "correlation matrix"),
        (lambda data: data.cov(), "covariance matrix"),
        (lambda data: data.describe(), "describe"),
        (lambda data: pd.read_csv(io.StringIO(data.to_csv(sep=";", index=False))), "sep=';'"),
        (lambda data: pd.read_csv(io.StringIO(data.to_csv(sep="\t", index=False))), r"sep='\\t'"),
        (lambda data: pd.concat([data, data.sum().to_frame().T]), "sum of the rows above"),
        (lambda data: pd.concat([data, data.mean().to_frame("Total").T]), "labelled 'Total'"),
        (lambda data: pd.concat([data, pd.DataFrame({"a": ["Total"], "b": [1.0]})]), "labelled 'Total'"),
        (lambda data: data.rename(columns={"a": "scaled_a"}), "Did you mean 'scaled_a'"),
    ],
)
def test_what_is_no_table_of_rows_is_refused_by_its_cause(change, words):
    with pytest.raises(ValueError, match=words):
        read_table(change(plain(50)), NODES)


@pytest.mark.parametrize("times", [1600 + np.arange(2000), np.random.default_rng(0).exponential(size=2000).cumsum()])
@pytest.mark.parametrize("mix", [lambda data: data.sample(frac=1, random_state=0), lambda data: data.sort_values("b")])
def test_a_log_is_put_in_the_order_of_its_numbered_times(times, mix):
    data = world("slow_noise").data.assign(day=times)
    table = read_table(mix(data), NODES)
    assert (table.rows.design, table.rows.column) == ("series", "day")
    assert list(table.columns["a"].values) == list(data.a)


@pytest.mark.parametrize("duration", [lambda sums: sums, np.exp, lambda sums: np.round(5000 + 900 * sums)])
def test_a_duration_that_the_columns_cause_is_no_clock(duration):
    for data in (plain(400, seed) for seed in range(10)):
        assert read_table(data.assign(time=duration(data.a + data.d)), NODES).rows.design == "independent"


def test_notes_advise_only_what_can_help():
    data = plain().sort_values("d")
    assert codes(read_table(data.assign(d=(1e6 * data.d).round()), list("abc"))) == []
    assert codes(read_table(data, list("abc"))) == ["sorted_by_measurement"]
    cars = datasets.auto_mpg()
    assert "neighbours_found" in codes(read_table(cars.data, list(cars.graph)))
    window = lagged(["a[t-1] -> b"], world("slow_noise").data.assign(hour=np.arange(2000)), time="hour")
    assert not [note for note in test_graph(*window).notes if "time=False" in note]


def test_shuffled_sites_that_share_a_clock_are_put_in_order():
    site, day = np.divmod(np.arange(2000), 1000)
    data = world("slow_noise").data.assign(site=site, day=day)
    table = read_table(data.sample(frac=1, random_state=0), NODES)
    assert (table.rows.design, table.rows.column) == ("series", "day")
    assert list(table.columns["a"].values) == list(data.a)


def test_a_shared_clock_does_not_turn_steps_between_sites_into_a_series():
    data = world("three_undrawn_sites", leak=1.0).data.assign(day=np.arange(900) % 300)
    assert [read_table(rows, NODES).dependent for rows in (data, data.sample(frac=1, random_state=0))] == [False] * 2
