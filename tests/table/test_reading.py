import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from disproof.table import read_table

NUMBERS = np.arange(40) * 7 % 40 / 4


def column(values):
    return read_table({"a": values, "b": NUMBERS}, ["a", "b"], time=False).columns["a"]


@pytest.mark.parametrize(
    "values",
    [
        [f" {number} " for number in NUMBERS],
        [Decimal(number) for number in NUMBERS],
        [number if number % 1 else str(number) for number in NUMBERS],
        pd.to_timedelta(NUMBERS, unit="D"),
        pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(NUMBERS, unit="D"),
        [(datetime.datetime(2020, 1, 1) + datetime.timedelta(number)).isoformat() for number in NUMBERS],
        pd.arrays.SparseArray(NUMBERS),
    ],
)
def test_numbers_however_stored(values):
    assert column(values).levels is None
    assert column(values).values == pytest.approx(NUMBERS)


@pytest.mark.parametrize("word", ["?", "N/A", "", "null", None])
def test_a_gap_spelled_as_text_is_a_gap(word):
    assert list(column([word, *map(str, NUMBERS[1:])]).values) == list(NUMBERS[1:])


def test_labels_lose_stray_spaces_and_keep_words_that_look_like_gaps():
    assert column(["none", "some ", " some", "none"] * 10).levels == ("none", "some")
    assert column(["1", "2", "none", "3"] * 10).levels == ("1", "2", "none", "3")


def test_a_category_of_numbers_stays_labels():
    assert column(pd.Categorical([3, 1, 2, 1] * 10)).levels == (3, 1, 2)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([str(number).replace(".", ",") for number in NUMBERS], "'a' looks like numbers.*decimal commas"),
        (["oops", *map(str, NUMBERS[1:])], "'a' looks like numbers, but holds 'oops'"),
        ([[number] for number in NUMBERS], "'a' must be one-dimensional"),
        (pd.Series([[number] for number in NUMBERS]), "'a' must hold one number or label"),
        (NUMBERS * 1j, "'a' holds complex"),
        (NUMBERS[:-1], "'a' has 39 rows"),
    ],
)
def test_what_cannot_be_read_is_named(values, words):
    with pytest.raises((ValueError, TypeError), match=words):
        column(values)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"time": "tme"}, "time= 'tme'. Did you mean 'time'"),
        ({"time": "time"}, "must hold numbers or dates; got '01/02/2024'"),
        ({"cluster": "unit"}, "cluster= 'unit'"),
        ({"cluster": ["a"]}, "cluster= must be the name of a column"),
    ],
)
def test_bad_time_and_cluster_columns_are_named(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        read_table({"a": NUMBERS, "time": ["01/02/2024"] * 40}, ["a"], **options)


def test_an_array_of_the_wrong_width_lists_the_nodes():
    with pytest.raises(ValueError, match=r"\(a and b\); got shape \(40, 3\)"):
        read_table(np.zeros((40, 3)), ["a", "b"])


def test_series_that_share_a_clock_are_not_interleaved():
    table = read_table({"a": NUMBERS, "hour": np.arange(40) // 2}, ["a"], time="hour")
    assert list(table.positions) == [*range(0, 40, 2), *range(1, 40, 2)]
