"""The types that a file may hold: a few of other libraries', and this package's own records."""

from __future__ import annotations

import dataclasses
import datetime
import sys
from collections import defaultdict
from decimal import Decimal
from functools import cache
from typing import Any, Callable

import networkx as nx
import numpy as np
import pandas as pd

NETWORKX = {cls.__name__: cls for cls in (nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph)}
# Values that may name a node, a regime or a site: each type, how it is written, and how it is read.
SCALARS: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "missing": ((type(pd.NA), type(pd.NaT)), str, {"<NA>": pd.NA, "NaT": pd.NaT}.__getitem__),
    "timestamp": ((pd.Timestamp, np.datetime64), lambda time: pd.Timestamp(time).isoformat(), pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": ((datetime.timedelta, np.timedelta64), lambda span: pd.Timedelta(span).value, pd.Timedelta),
    "period": (pd.Period, lambda span: (str(span), span.freqstr), lambda parts: pd.Period(*parts)),
    "interval": (pd.Interval, lambda span: (span.left, span.right, span.closed), lambda parts: pd.Interval(*parts)),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


class UnknownRecordError(Exception):
    pass


@cache
def saved_fields(cls: Any) -> dict[str, bool] | None:
    """The fields that a record saves, and whether a file must have each. None if `cls` is no record."""
    if hasattr(cls, "_fields"):
        return {name: name not in cls._field_defaults for name in cls._fields}
    if not dataclasses.is_dataclass(cls) or not cls.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return None
    return {
        field.name: field.default is field.default_factory is dataclasses.MISSING
        for field in dataclasses.fields(cls)
        if field.metadata.get("save", not field.name.startswith("_"))
    }


def record_class(name: str, saved: Any) -> type:
    """A record is known by its name and fields, so it may move, and gain fields that have defaults."""

    def fits(cls: type) -> bool:
        fields = saved_fields(cls)
        return fields is not None and {field for field in fields if fields[field]} <= set(saved) <= set(fields)

    return own_class(name, fits)


def own_class(name: str, fits: Callable[[Any], bool]) -> Any:
    for cls in _own_classes().get(name, ()):
        if fits(cls):
            return cls
    raise UnknownRecordError(f"record named {name!r}")


@cache
def _own_classes() -> dict[str, list[type]]:
    """This package's classes by name. Importing the package has loaded all that a result can hold."""
    classes = defaultdict(list)
    for name, module in sorted(sys.modules.items()):
        for cls in vars(module).values() if name.startswith("disproof.") else ():
            if isinstance(cls, type) and cls.__module__ == name:
                classes[cls.__name__].append(cls)
    return classes
