"""Sets of nodes as Python integers: bit i stands for the i-th node in `node_order`.

A *relation* is a list that holds one such set per node, such as its parents.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

EVERYTHING = -1
_Item = TypeVar("_Item")


def members(nodes: int) -> list[int]:
    """The positions of the set bits, in rising order."""
    found = []
    while nodes:
        bit = nodes & -nodes
        found.append(bit.bit_length() - 1)
        nodes ^= bit
    return found


def first(nodes: int) -> int:
    """The lowest member."""
    return (nodes & -nodes).bit_length() - 1


def size(nodes: int) -> int:
    """The number of members."""
    return bin(nodes).count("1")


def pick(items: Sequence[_Item], nodes: int) -> tuple[_Item, ...]:
    """The items at the members' positions."""
    return tuple([items[node] for node in members(nodes)])


def union(relation: Sequence[int], nodes: int) -> int:
    """All that any of `nodes` is related to."""
    related = 0
    while nodes:
        node = nodes.bit_length() - 1
        related |= relation[node]
        nodes ^= 1 << node
    return related


def merge(*relations: Sequence[int]) -> list[int]:
    """The relation that holds wherever one of `relations` does."""
    merged = list(relations[0])
    for relation in relations[1:]:
        merged = [left | right for left, right in zip(merged, relation)]
    return merged


def reach(relation: Sequence[int], start: int, within: int = EVERYTHING) -> int:
    """`start` and all that it leads to by steps that land inside `within`."""
    reached = frontier = start
    while frontier:
        frontier = union(relation, frontier) & within & ~reached
        reached |= frontier
    return reached


def components(relation: Sequence[int], nodes: int) -> Iterator[int]:
    """The connected parts of `nodes` under a symmetric relation."""
    while nodes:
        component = reach(relation, nodes & -nodes, nodes)
        yield component
        nodes ^= component


def unshielded_layers(
    steps: Sequence[int], adjacent: Sequence[int], start: int, second: int, within: int = EVERYTHING
) -> Iterator[int]:
    """The nodes reached after 1, 2, ... steps of walks whose consecutive triples are all unshielded.

    Walks leave `start` for one of `second`, and then follow `steps` inside `within`.
    """
    taken = {start: second}
    frontier = dict(taken)
    while frontier:
        layer = 0
        following: dict[int, int] = {}
        for previous, currents in frontier.items():
            layer |= currents
            allowed = within & ~adjacent[previous] & ~(1 << previous)
            for current in members(currents):
                onward = steps[current] & allowed & ~taken.get(current, 0)
                if onward:
                    taken[current] = taken.get(current, 0) | onward
                    following[current] = following.get(current, 0) | onward
        yield layer
        frontier = following


def unshielded_reach(steps: Sequence[int], adjacent: Sequence[int], start: int, second: int) -> int:
    """Every node on the walks of `unshielded_layers`, after their start."""
    reached = 0
    for layer in unshielded_layers(steps, adjacent, start, second):
        reached |= layer
    return reached
