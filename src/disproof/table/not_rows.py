"""Tables, and rows of them, that summarise observations and would pass for more of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from disproof.table.columns import Column

_SUMMARY = re.compile(r"\s*((grand|sub)[ -]?)?(totals?|sum|average|mean)\W*", re.IGNORECASE)
_DESCRIBED = ["count", "mean", "std", "min"]


def refuse_matrix(frame: pd.DataFrame) -> None:
    """A correlation or covariance matrix has a column for each node too."""
    if len(frame) < 12 and list(frame.index[:4]) == _DESCRIBED:
        raise ValueError("The data are the output of describe(). Pass the rows that it was computed from.")
    if not 1 < len(frame) <= frame.shape[1] <= len(frame) + 1:
        return
    matrix = frame.select_dtypes("number").to_numpy(float, na_value=np.nan)
    if len(matrix) == matrix.shape[1] and np.allclose(matrix, matrix.T, rtol=1e-6, atol=0, equal_nan=True):
        kind = "correlation" if np.allclose(np.nan_to_num(matrix.diagonal(), nan=1), 1) else "covariance"
        raise ValueError(
            f"The data are a {kind} matrix, such as data.{kind[: 4 if kind == 'correlation' else 3]}() gives, not rows "
            "of observations. Pass the rows that it was computed from."
        )


def refuse_totals(nodes: Iterable[Column]) -> None:
    """A spreadsheet's closing total is an outlier in every column at once."""
    numbers = [column.values for column in nodes if not column.categorical and column.calendar is None][:4]
    stands_out = (abs(values[-1]) > np.fmax.reduce(np.abs(values[:-1])) for values in numbers)
    if len(numbers) > 1 and all(map(_ends_in_its_sum, numbers)) and any(stands_out):
        _refuse("holds the sum of the rows above it")


def refuse_labelled_totals(frame: pd.DataFrame, series: Sequence[pd.Series] | None) -> None:
    """Comes first, since the label may stand in a column of numbers. `series` are the columns, if at hand."""
    if not len(frame):
        return
    if series:
        last = [column.array[-1] if column.dtype.kind in "OU" else None for column in series]
    else:
        last = frame.iloc[-1].tolist() if any(dtype.kind in "OU" for dtype in frame.dtypes.tolist()) else []
    for at, word in enumerate([*last, frame.index[-1]]):
        if isinstance(word, str) and _SUMMARY.fullmatch(word):
            cells = frame.iloc[:, at] if at < len(last) else frame.index
            if cells.isin([word]).sum() == 1:
                _refuse(f"is labelled {word!r}")


def _ends_in_its_sum(values: np.ndarray) -> bool:
    total = np.nansum(values[:-1] / len(values))
    return bool(abs(values[-1] / len(values) - total) < 1e-3 * abs(total) and np.count_nonzero(values) > 3)


def _refuse(evidence: str) -> None:
    raise ValueError(f"The last row {evidence}, so it is a total and no observation. Drop it with data.iloc[:-1].")
