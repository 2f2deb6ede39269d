"""One column's kind and values: numbers, or codes for labels."""

from __future__ import annotations

import datetime
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from disproof.notes import Note
from disproof.wording import counted, listing

MAX_LEVELS = 1000
# How exports spell a gap in a column of numbers.
_GAP_WORDS = frozenset({"", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "<na>"})
_DOUBTFUL_LABELS = _GAP_WORDS - {"none"}
_NUMBER_KINDS = frozenset({"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"})
_DATE_KINDS = frozenset({"date", "datetime", "datetime64"})
_FEW_LABELS = 20
# How instruments and surveys spell a gap as a number: nines, sevens or eights, or the end of an integer type.
_GAP_CODE = re.compile(r"-?(9+[5-9](\.9+|\.25)?|77+|88+|3276[78]|65535|214748364[78])|-[1-9]")
_FAR = 2.0  # times the range of the other values
_CODES = (
    "In column {column!r}, {words:list} was read as a code for a missing value, in {count:count row}. "
    "If it is one, replace it with NaN; if it is a real value, rescale the column."
)
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_DRESSED_NUMBER = r"[<>$€£]?\s*[-+−]?\d[\d.,'\s]*[%€]?"
_AS_DAYS = "Column {column!r} holds dates or durations, and was read as a number of days."
_AS_NUMBERS = "Column {column!r} holds numbers as text, and was read as numbers."
_DOUBTFUL = (
    "In column {column!r}, {labels:quoted} counted as a label like any other. "
    "If that means a missing value, replace it with NaN."
)


@dataclass(frozen=True, eq=False)
class Column:
    """Floats in the caller's units or, with `levels`, each row's position among them. A gap is NaN.

    Levels are numbered by first appearance, so nothing downstream can depend on their names.
    """

    name: Hashable
    values: np.ndarray
    levels: tuple[Any, ...] | None = None
    # The caller's type for whole numbers and flags, in which their own tests get them back.
    dtype: np.dtype | None = None
    ranking: tuple[Any, ...] | None = None  # the labels of an ordered category, lowest first
    calendar: np.ndarray | None = None  # for dates, the days since 1970 on the wall clock
    coded: np.ndarray | None = None  # the gaps that held a number such as 999, which may have been meant

    @property
    def categorical(self) -> bool:
        return self.levels is not None

    @cached_property
    def gaps(self) -> np.ndarray | None:
        """Which rows are missing, or None when none is."""
        missing = np.isnan(self.values)
        return missing if missing.any() else None

    @cached_property
    def constant(self) -> bool:
        """Whether the values differ by no more than rounding."""
        low, high = np.fmin.reduce(self.values, initial=np.nan), np.fmax.reduce(self.values, initial=np.nan)
        return not high - low > 4 * np.spacing(max(abs(low), abs(high)))

    def standardised(self) -> np.ndarray:
        """Values with mean 0 and variance 1, whatever the offset and scale. Gaps stay NaN."""
        if self.constant:
            return np.zeros(len(self.values))
        values = self.values - np.fmin.reduce(self.values)
        values /= np.fmax.reduce(values)
        seen = slice(None) if self.gaps is None else ~self.gaps
        values -= values[seen].sum() / len(values[seen])
        values /= np.sqrt(values[seen] @ values[seen] / len(values[seen]))
        return values

    @cached_property
    def spread(self) -> float:
        """The standard deviation, from ranges, because squares overflow or vanish in extreme units. Needs no gaps."""
        return 0.0 if self.constant else float(np.ptp(self.values) / np.ptp(self.standardised()))

    def take(self, rows: np.ndarray | slice) -> Column:
        """The column on some rows, without the levels that those lack."""
        values = self.values[rows]
        if self.levels is None:
            calendar = None if self.calendar is None else self.calendar[rows]
            coded = None if self.coded is None else self.coded[rows]
            return Column(self.name, values, dtype=self.dtype, calendar=calendar, coded=coded)
        codes, kept = pd.factorize(values)
        levels = tuple(self.levels[int(code)] for code in kept)
        return Column(self.name, np.where(codes < 0, np.nan, codes), levels, ranking=self.ranking)


def read_column(
    name: Hashable, series: pd.Series, notes: list[Note], *, labels: bool = False, setpoints: bool = False
) -> Column:
    """Decide what a column holds. `labels` makes it categorical whatever its type.

    With `setpoints`, an experiment may have held it at a round number far from its other values.
    """
    if hasattr(getattr(series.dtype, "pyarrow_dtype", None), "index_type"):  # Arrow's form of a category
        series = series.array.__arrow_array__().to_pandas()
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _read_labels(name, series)
    if labels:
        return _read_labels(name, _tidy_text(name, series, notes, keep_names=True))
    if series.dtype.kind in "OU":
        # Most text is plain words, which need none of the slower readings below.
        column = _read_labels(name, series)
        if column.levels and all(map(_is_plain_word, column.levels)):
            return column
    numbers = read_numbers(name, series, notes)
    if numbers is None:
        column = read_tidy_labels(name, series, notes)
        if doubtful := [str(level) for level in column.levels or () if str(level).casefold() in _DOUBTFUL_LABELS]:
            notes.append(Note("doubtful_labels", _DOUBTFUL, column=name, labels=tuple(sorted(doubtful))))
        return column
    if np.isinf(numbers).any():
        count = counted(int(np.isinf(numbers).sum()), "infinite value")
        raise ValueError(f"Column {name!r} has {count}. Replace them with NaN to have those rows left out.")
    coded = None
    if codes := _known_codes(numbers) or (() if setpoints else _stray_codes(numbers)):
        coded, words = np.isin(numbers, codes), tuple(f"{code:.10g}" for code in codes)
        notes.append(Note("gap_codes", _CODES, column=name, codes=codes, words=words, count=int(coded.sum())))
        numbers = np.where(coded, np.nan, numbers)
    whole = isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub"
    calendar = None if series.dtype.kind in "fiub" else _calendar(series, numbers)
    return Column(name, numbers, dtype=series.dtype if whole else None, calendar=calendar, coded=coded)


def _known_codes(numbers: np.ndarray) -> tuple[float, ...]:
    """Numbers such as -999, if they lie far outside the column's other values, or are its only negatives."""
    ends = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    if not any(map(_looks_like_a_code, ends)):
        return ()
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    low, high = 0, len(values)
    while low < high and values[low] < 0 and _looks_like_a_code(values[low]):
        low += 1
    while low < high and values[high - 1] > 0 and _looks_like_a_code(values[high - 1]):
        high -= 1
    if high - low < 2:
        return ()
    bottom, top = values[low], values[high - 1]
    reach = _FAR * (top - bottom)
    coded = (values < bottom - reach) | ((values > top + reach) & (counts < counts.sum() / 2))
    coded |= (values <= -9) & (bottom >= 0)
    return tuple(values[coded].tolist())


def _stray_codes(numbers: np.ndarray) -> tuple[float, ...]:
    """Any other negative whole number, or large power of ten, that recurs very far from a column's many values."""
    low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    suspects = [low] * bool(-np.inf < low < 0 and not low % 1) + [high] * bool(
        1000 <= high < np.inf and not np.log10(high) % 1
    )
    for code in suspects:
        others = np.unique(numbers[(numbers != code) & ~np.isnan(numbers)])
        far = len(others) > _FEW_LABELS and np.abs(others - code).min() > 5 * _FAR * np.ptp(others)
        if far and np.count_nonzero(numbers == code) > 2:
            return (float(code),)
    return ()


def _looks_like_a_code(value: float) -> bool:
    return 1e20 <= abs(value) < np.inf or _GAP_CODE.fullmatch(f"{value:.10g}") is not None


def _calendar(series: pd.Series, days: np.ndarray) -> np.ndarray | None:
    """If `series` holds dates, which were read as `days` from the first, those days counted from 1970 instead."""
    if getattr(series.dtype, "tz", None) is not None:
        series = series.dt.tz_localize(None)
        days = _read_days(series.name, series, [])
    if np.isnan(days).all():
        return None
    first = series.iloc[int(np.nanargmin(days))]
    first = first.to_timestamp() if isinstance(first, pd.Period) else first
    if not (isinstance(first, (datetime.date, np.datetime64)) or re.match(_ISO_DATE, str(first).strip())):
        return None
    return days + pd.Timestamp(first).tz_localize(None).asm8.astype("M8[s]").astype(float) / 86_400


def _is_plain_word(label: Any) -> bool:
    if not isinstance(label, str) or not label[:1].isalpha() or label[-1].isspace():
        return False
    return label.casefold() not in _GAP_WORDS and label.casefold() not in ("inf", "infinity")


def read_tidy_labels(name: Hashable, series: pd.Series, notes: list[Note]) -> Column:
    """Labels, without the spaces around them. A blank cell is a gap."""
    return _read_labels(name, _tidy_text(name, series, notes))


def read_numbers(name: Hashable, series: pd.Series, notes: list[Note]) -> np.ndarray | None:
    """The column as floats if it holds numbers, dates or durations, even as text; else None."""
    dtype = series.dtype
    if dtype.kind in "fiub":
        plain = isinstance(dtype, np.dtype)
        return np.ascontiguousarray(series.to_numpy() if plain else series.to_numpy(float, na_value=np.nan), float)
    if dtype.kind == "c":
        raise TypeError(f"Column {name!r} holds complex numbers. Pass its real part or its modulus.")
    if isinstance(dtype, pd.PeriodDtype):
        return _read_days(name, series.dt.to_timestamp(), notes)
    if dtype.kind in "mM":
        return _read_days(name, series, notes)
    held = types.infer_dtype(series, skipna=True)
    if held in _NUMBER_KINDS:
        return series.where(series.notna(), np.nan).to_numpy(float)
    if held in _DATE_KINDS:
        return _read_days(name, _as_dates(series), notes)
    if held == "time":
        return _read_days(name, pd.to_timedelta(series.map(_time_of_day, na_action="ignore")), notes)
    if held == "timedelta":
        return _read_days(name, pd.to_timedelta(series), notes)
    return _read_text_as_numbers(name, series, notes)


def _as_dates(dates: pd.Series) -> pd.Series:
    try:
        return pd.to_datetime(dates, utc=True)
    except pd.errors.OutOfBoundsDatetime:  # pandas 2 counts nanoseconds, which do not reach 9999-12-31
        return pd.Series(np.array([pd.Timestamp(date).asm8 for date in dates.where(dates.notna(), None)], "M8[us]"))


def _time_of_day(time: datetime.time) -> datetime.timedelta:
    return datetime.datetime.combine(datetime.date.min, time, None) - datetime.datetime.min


def _read_days(name: Hashable, series: pd.Series, notes: list[Note]) -> np.ndarray:
    notes.append(Note("read_as_days", _AS_DAYS, column=name))
    elapsed = series if series.dtype.kind == "m" else series - series.min()
    # Dividing by a Timedelta would overflow, unnoticed, past 292 years in pandas 2.
    return elapsed.dt.total_seconds().to_numpy(float, na_value=np.nan) / 86_400


def _read_text_as_numbers(name: Hashable, series: pd.Series, notes: list[Note]) -> np.ndarray | None:
    codes, distinct = _factorize(name, series)
    words = pd.Series([str(value).strip() for value in distinct.tolist()], dtype=object)
    gap = words.str.casefold().isin(_GAP_WORDS).to_numpy()
    parsed = pd.to_numeric(words.mask(gap), errors="coerce").notna().to_numpy()
    strays = words[~parsed & ~gap]
    if strays.empty:
        # Beside a few codes, "none" is one more level of a factor.
        if not parsed.any() or (parsed.sum() <= 12 and (words[gap].str.casefold() == "none").any()):
            return None
        notes.append(Note("read_as_numbers", _AS_NUMBERS, column=name))
        return np.append(words.mask(gap).to_numpy(float), np.nan)[codes]
    if not parsed.any() and strays.str.match(_ISO_DATE).all():
        dates = pd.to_datetime(words.mask(gap), format="ISO8601", utc=True, errors="coerce")
        if dates.count() == len(strays):
            return np.append(_read_days(name, dates, notes), np.nan)[codes]
    if len(words) > _FEW_LABELS:
        _refuse_disguised(name, strays, int(parsed.sum()))
    return None


def _refuse_disguised(name: Hashable, strays: pd.Series, n_plain: int) -> None:
    """Amounts and dates that cannot be read without guessing would lose their order as labels."""
    most, examples = 0.8 * (len(strays) + n_plain), listing(map(repr, strays.iloc[:3]))
    if strays.str.match(r"\d{1,4}([-/.])(?:\d\d?|[A-Za-z]{3})\1\d{2,4}\b(?![-/.])").sum() >= most:
        raise ValueError(
            f"Column {name!r} looks like dates, such as {examples}. "
            "Convert it with pandas.to_datetime, giving its format, or to 'category' if these are labels."
        )
    units = strays.str.extract(rf"\A{_DRESSED_NUMBER}(\D*)\Z")[0].value_counts()
    if n_plain + max(units, default=0) >= most:
        raise ValueError(
            f"Column {name!r} looks like numbers, but holds {listing(map(repr, strays), most=3)}. "
            "Convert it with pandas.to_numeric (mind decimal commas), or to 'category' if these are labels."
        )


def _tidy_text(name: Hashable, series: pd.Series, notes: list[Note], *, keep_names: bool = False) -> pd.Series:
    """Spaces around a label do not make a new level, and a blank cell is a gap.

    Options refer to some labels by name. With `keep_names`, only two spellings of one label are changed.
    """
    if series.dtype.kind not in "OU":
        return series
    codes, distinct = _factorize(name, series)
    labels = distinct.tolist()
    tidy = [label.strip() if isinstance(label, str) else label for label in labels]
    if keep_names:
        spellings = Counter(tidy)
        tidy = [short if spellings[short] > 1 else label for label, short in zip(labels, tidy)]
    else:
        tidy = [None if label == "" else label for label in tidy]
    if tidy == labels:
        return series
    blanks = " and blank labels were read as gaps" if None in tidy else ""
    notes.append(
        Note("labels_tidied", f"In column {{column!r}}, spaces around labels were ignored{blanks}.", column=name)
    )
    return pd.Series(pd.Series([*tidy, None], dtype=object).to_numpy()[codes], dtype=object)


def _factorize(name: Hashable, series: pd.Series) -> tuple[np.ndarray, Any]:
    try:
        return pd.factorize(series)
    except TypeError as error:
        raise TypeError(f"Column {name!r} must hold one number or label in each cell: {error}.") from None


def _read_labels(name: Hashable, series: pd.Series) -> Column:
    codes, levels = _factorize(name, series)
    ranking = tuple(series.cat.categories) if getattr(series.dtype, "ordered", False) else None
    return Column(name, np.where(codes < 0, np.nan, codes), tuple(levels.tolist()), ranking=ranking)
