"""Tiers and arrows as the caller gave them, checked and put in order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING, Any

from disproof.adapters import (
    read_edge_list,
)
from disproof.graphs import Node, Pair, node_order, read_edge
from disproof.wording import listing

if TYPE_CHECKING:
    pass


def read_tiers(tiers: Any) -> tuple[tuple[Node, ...], ...]:
    tiers = () if tiers is None else tiers
    if not _is_collection(tiers) or isinstance(tiers, (Set, Mapping)):
        raise TypeError(f"tiers must be a list of lists of nodes, earliest first; got {tiers!r}.")
    try:
        read = [set(tier) if _is_collection(tier) else {tier} for tier in tiers]
    except TypeError:
        raise TypeError(f"Each of tiers must be a node or a flat list of nodes; got {tiers!r}.") from None
    seen: set[Node] = set()
    for tier in read:
        if repeated := node_order(seen & tier):
            raise ValueError(f"A node belongs to one tier, but tiers repeats {listing(map(repr, repeated))}.")
        seen |= tier
    return tuple(tuple(node_order(tier)) for tier in read if tier)


def read_arrows(option: str, given: Any) -> tuple[Pair, ...]:
    given = [given] if isinstance(given, str) else () if given is None else given
    usage = f"{option} must be a list of arrows, such as [('a', 'b')] or ['a -> b']"
    if not isinstance(given, Iterable):
        raise TypeError(f"{usage}; got {given!r}.")
    arrows = set()
    for item in given:
        try:
            edges = read_edge_list([item]).edges if isinstance(item, str) else [read_edge(item)]
        except ValueError:
            edges = []
        if not edges or any(mark != "->" for _, mark, _ in edges):
            raise ValueError(f"{usage}; it holds {item!r}.")
        arrows |= {(u, v) for u, _, v in edges}
    if loops := node_order(u for u, v in arrows if u == v):
        raise ValueError(f"{option} has an arrow from {loops[0]!r} to itself.")
    return tuple(node_order(arrows))


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes))
