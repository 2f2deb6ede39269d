"""A result as JSON's own types."""

from __future__ import annotations

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from disproof.adapters import as_graph
from disproof.graphs import GRAPH_PARTS, MixedGraph, node_order
from disproof.notes import Note
from disproof.storage.types import NETWORKX, SCALARS, saved_fields


class _Foreign(TypeError):
    """An object of another library, which a file cannot hold."""


def encode(value: Any) -> Any:
    """JSON's own types stand for themselves, and its arrays for tuples. Anything else is ``{tag: content}``."""
    cls = type(value)
    if value is None or cls in (str, bool, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"float": str(float(value))}
    if cls is tuple:
        return _encode_tuple(value)
    if _is_own(cls):
        return _encode_own(value)
    for tag, (types, spell, _) in SCALARS.items():
        if isinstance(value, types):
            return {tag: encode(spell(value))}
    if isinstance(value, np.generic):
        return encode(value.item())
    if isinstance(value, np.ndarray):
        return {"array": [value.dtype.str, value.shape, encode(tuple(value.ravel().tolist()))]}
    if isinstance(value, pd.DataFrame):
        columns = tuple(tuple(value.iloc[:, position]) for position in range(value.shape[1]))
        return {"frame": encode((tuple(value.index), tuple(value.columns), columns))}
    if cls in NETWORKX.values():
        nodes = tuple((node, _plain_part(own)) for node, own in value.nodes(data=True))
        edges = tuple((u, v, _plain_part(own)) for u, v, own in value.edges(data=True))
        return {"networkx": encode((cls.__name__, _plain_part(value.graph), nodes, edges))}
    if isinstance(value, Mapping):
        return {"dict": encode(tuple(value.items()))}
    if isinstance(value, (set, frozenset)):
        return {"set" if isinstance(value, set) else "frozenset": encode(tuple(node_order(value)))}
    if isinstance(value, (list, tuple)):
        return {"list": encode(tuple(value))} if isinstance(value, list) else encode(tuple(value))
    if isinstance(value, (str, Enum)):
        return str.__str__(value) if isinstance(value, str) else str(value)
    raise _Foreign(f"A {cls.__name__} cannot be saved; name nodes and groups by text, numbers, dates or tuples.")


def _encode_tuple(items: tuple) -> Any:
    """A run of like records names its fields once."""
    cls = type(items[0]) if items else tuple
    if hasattr(cls, "_fields") and _is_own(cls) and all(type(item) is cls for item in items):
        return {"records": [cls.__name__, cls._fields, [[encode(part) for part in item] for item in items]]}
    return [encode(item) for item in items]


def _encode_own(value: Any) -> Any:
    cls: Any = type(value)
    if isinstance(value, Note):
        return {"note": [str.__str__(value), value.code, value.template, encode(value.fields)]}
    if isinstance(value, MixedGraph):
        return {"graph": {part: encode(getattr(value, part)) for part in GRAPH_PARTS}}
    if hasattr(value, "to_parts"):
        return {"falsification": encode(value.to_parts())}
    if isinstance(value, Enum):
        return {"member": [cls.__name__, value.name]}
    if (names := saved_fields(cls)) is not None:
        return {"record": [cls.__name__, {name: _encode_field(name, getattr(value, name)) for name in names}]}
    if isinstance(value, tuple):
        return {"annotated": [cls.__name__, encode(tuple(value)), encode(vars(value))]}
    if isinstance(value, str):
        return str.__str__(value)
    raise _Foreign(f"A {cls.__name__} cannot be saved.")


def _encode_field(name: str, value: Any) -> Any:
    try:
        return encode(value)
    except _Foreign:
        if name != "graph":
            raise
        # The caller's own model holds fitted code, and perhaps rows. Its graph is what the result is about.
        return encode(as_graph(value))


def _plain_part(attributes: Mapping[Any, Any]) -> dict[Any, Any]:
    """The attributes of a networkx graph, without objects such as a gcm model's mechanisms."""
    return {key: value for key, value in attributes.items() if isinstance(value, (str, int, float, np.number))}


def _is_own(cls: type) -> bool:
    return cls.__module__.startswith("disproof.")
