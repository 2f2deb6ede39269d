"""A result from JSON's own types. Only plain values and our own records are built; nothing that a file names is run."""

from __future__ import annotations

import dataclasses
import re
from enum import Enum
from typing import Any, Callable

import networkx as nx
import numpy as np
import pandas as pd

from disproof.adapters import Graph
from disproof.graphs import GRAPH_PARTS
from disproof.notes import Note
from disproof.storage.types import NETWORKX, SCALARS, UnknownRecordError, own_class, record_class


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(decode, value))
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "record":
        name, fields = content
        return _record(record_class(name, fields), {field: decode(item) for field, item in fields.items()})
    if tag == "graph":
        return Graph(**{part: decode(content[part]) for part in GRAPH_PARTS})
    if tag not in SCALARS and tag not in _BUILDERS:
        raise UnknownRecordError(f"value of the sort {tag!r}")
    return (SCALARS[tag][2] if tag in SCALARS else _BUILDERS[tag])(decode(content))


def _records(parts: tuple) -> tuple:
    name, names, rows = parts
    cls = record_class(name, names)
    return tuple(_record(cls, dict(zip(names, row))) for row in rows)


def _record(cls: Any, values: dict[str, Any]) -> Any:
    if hasattr(cls, "_fields"):
        return cls(**values)
    record = object.__new__(cls)
    for field in dataclasses.fields(cls):
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        object.__setattr__(record, field.name, values.get(field.name, default))
    return record


def _note(parts: tuple) -> Note:
    """The words stay as they were saved, whatever a later version would make of the template."""
    note = str.__new__(Note, parts[0])
    note.code, note.template, note.fields = parts[1:]
    # The page words a note again, so its template may not reach into objects or ask for endless padding.
    if re.search(r"\{[^{}]*(?:\._|:[^{}]*\d{5})", note.template.replace("{{", "")):
        raise ValueError(f"the note {note.code!r} has an unsound template")
    return note


def _member(parts: tuple) -> Enum:
    name, member = parts
    return own_class(name, lambda cls: issubclass(cls, Enum) and member in cls.__members__)[member]


def _annotated(parts: tuple) -> tuple:
    name, items, attributes = parts
    value = tuple.__new__(own_class(name, lambda cls: issubclass(cls, tuple) and not hasattr(cls, "_fields")), items)
    vars(value).update(attributes)
    return value


def _falsification(parts: dict[str, Any]) -> Any:
    """It extends dowhy's result, so it is no frozen record, and dowhy loads only when one is read."""
    from disproof.dowhy import Falsification

    return Falsification.from_parts(parts)


def _array(parts: tuple) -> np.ndarray:
    dtype, shape, items = parts
    if not re.fullmatch(r"[<>|](?:[biuf]\d|O|U\d{1,4}|[mM]8\[\w+\])", dtype):
        raise ValueError(f"an array has the type {dtype!r}")
    return np.fromiter(items, dtype, len(items)).reshape(shape)


def _frame(parts: tuple) -> pd.DataFrame:
    index, labels, columns = parts
    frame = pd.DataFrame({position: list(column) for position, column in enumerate(columns)}, index=list(index))
    return frame.set_axis(list(labels), axis=1)


def _networkx(parts: tuple) -> nx.Graph:
    name, attributes, nodes, edges = parts
    graph = NETWORKX[name]()
    graph.graph.update(attributes)
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return graph


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "list": list,
    "dict": dict,
    "set": set,
    "frozenset": frozenset,
    "records": _records,
    "note": _note,
    "member": _member,
    "annotated": _annotated,
    "falsification": _falsification,
    "array": _array,
    "frame": _frame,
    "networkx": _networkx,
}
