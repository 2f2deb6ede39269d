"""Node names, and the one order in which they are sorted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from numbers import Real
from typing import Any, TypeVar

from disproof.wording import listing

MAX_NODES = 2000
Node = Hashable
Pair = tuple[Node, Node]
_AnyNode = TypeVar("_AnyNode", bound=Hashable)


def node_order(nodes: Iterable[_AnyNode]) -> list[_AnyNode]:
    """Sort any mix of node names, the same way in every process.

    Numbers come first, by value; then strings, in Python's order; then tuples, element by
    element; then anything else, by type and text.

    Examples
    --------
    >>> node_order(["b", ("a", 1), 10, "a", 2])
    [2, 10, 'a', 'b', ('a', 1)]
    """
    return sorted(nodes, key=_sort_key)


def one_or_several(given: Any, nodes: Collection[Node]) -> list[Any]:
    """What an option names: nothing, one name, or several. A tuple is one name if it is among `nodes`."""
    if given is None:
        return []
    is_node = isinstance(given, tuple) and bool(given) and any(given == node for node in nodes)
    return [given] if is_node or isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def refuse_shared_names(names: Iterable[Node], message: str) -> None:
    """Raise `message`, with the names in place of its braces, if any name comes twice."""
    if shared := [repr(name) for name, count in Counter(names).items() if count > 1]:
        raise ValueError(message.format(listing(shared)))


def _sort_key(node: Node) -> tuple[Any, ...]:
    if isinstance(node, str):
        return 1, node
    if isinstance(node, Real):
        return 0, node
    if isinstance(node, tuple):
        return 2, [_sort_key(part) for part in node]
    if isinstance(node, frozenset):  # its text follows the hash seed
        return 3, sorted(_sort_key(part) for part in node)
    return 4, type(node).__name__, str(node), repr(node)
