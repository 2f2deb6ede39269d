"""What every result can do."""

from __future__ import annotations

import dataclasses
import html
import math
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from disproof import storage
from disproof.graphs import GRAPH_PARTS, MixedGraph, node_order
from disproof.wording import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from disproof.table import Origin

Verdict = Literal["rejected", "not rejected", "untestable"]


def decide(p_value: float, alpha: float, *, testable: bool) -> Verdict:
    """One number decides. What could not be tested is never passed."""
    if p_value <= alpha:
        return "rejected"
    return "not rejected" if testable else "untestable"


def plain(value: Any) -> Any:
    """`value` in the types that strict JSON holds. NaN and infinity become None."""
    if value is None or isinstance(value, (str, bool, int)):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, MixedGraph):
        return {part: plain(getattr(value, part)) for part in GRAPH_PARTS}
    if isinstance(value, (np.generic, np.ndarray)):
        return plain(value.tolist())
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if dataclasses.is_dataclass(value):
        return _fields(value)
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        return plain(node_order(value))
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return str(value)


def _fields(record: Any) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(record) if not field.name.startswith("_")]
    return {name: plain(getattr(record, name)) for name in names}


def _cell(value: Any) -> str:
    """A value as a notebook's table shows it."""
    if isinstance(value, float):
        return "" if math.isnan(value) else number(value)
    if isinstance(value, tuple):
        is_interval = len(value) == 2 and all(isinstance(end, float) for end in value)
        parts = (f"({_cell(part)})" if isinstance(part, tuple) else _cell(part) for part in value)
        return (" to " if is_interval else ", ").join(filter(None, parts))
    return str(value)


class Result:
    """Base of the results: frozen dataclasses, declared with ``repr=False``, that have `notes`."""

    notes: tuple[str, ...]

    def summary(self) -> str:
        """What was found and what to do next, in plain words."""
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        """The findings as a table."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Every field, ready for ``json.dumps``."""
        return _fields(self)

    def plot(self, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw the result on `ax`, or on new axes, and return them."""
        from disproof.report import plot

        return plot(self, ax, **options)

    @property
    def origin(self) -> Origin | None:
        """The call's `options`, the `versions` that ran and the data's `fingerprint`; None if no rows were read."""
        return getattr(getattr(self, "rows", None), "_origin", None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as versioned JSON, which `disproof.load` reads back."""
        storage.write(self, path)

    def __bool__(self) -> bool:
        raise TypeError(
            f"This {type(self).__name__} is neither true nor false. Ask a check for result.rejected or result.verdict,"
            " and any other result for the field that you mean."
        )

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        frame = self.to_frame()
        formatters = [_cell] * frame.shape[1]
        table = frame.to_html(max_rows=20, formatters=formatters, index=False, na_rep="")
        table = re.sub(r"<td>(?=[^<]{0,24}</td>)", '<td style="white-space:nowrap">', table)
        text = f'<p style="white-space:pre-wrap">{html.escape(repr(self))}</p>'
        # The classes keep a notebook from reading "$x$" in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{text}{table}</div>'


class CheckResult(Result):
    """A result in which one p-value decides whether the data contradict the graph."""

    p_value: float
    alpha: float
    verdict: Verdict

    @property
    def rejected(self) -> bool:
        return self.verdict == "rejected"

    def to_dict(self) -> dict[str, Any]:
        return {"rejected": self.rejected, **super().to_dict()}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a result that its `save` method wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Result
        Of the type that was saved. It prints, plots and writes its page as it did then.

    Raises
    ------
    ValueError
        If the file is damaged, holds no result, or was written in a newer format.
    """
    if not hasattr(result := storage.read(path), "save"):
        raise ValueError(f"{path} is damaged: it holds no result.")
    return result
