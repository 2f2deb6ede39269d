"""Partly directed graphs: a DAG that extends one, Meek's rules, and the CPDAG of a DAG."""

from __future__ import annotations

from disproof.graphs.bitsets import first, members, merge, union
from disproof.graphs.structure import Structure, last_block


def extend(pdag: Structure) -> tuple[Structure, list[int]]:
    """Direct the undirected edges without a cycle or a new collider (Dor and Tarsi), lowest sink first.

    Also returns the blocks of nodes where that cannot be done, whose edges stay as they were.
    The rest is directed in a way that suits every repair of those blocks.
    """
    dag = pdag.copy()
    left = unchecked = pdag.everything
    sinks = 0
    blocks = []
    while left:
        sinks |= sum(1 << node for node in members(unchecked & left & ~sinks) if _can_be_sink(pdag, node, left))
        if sinks:
            sink = first(sinks)
            for neighbour in members(pdag.neighbours[sink] & left):
                dag.direct(neighbour, sink)
            removed = 1 << sink
            sinks ^= removed
        else:
            both_ways = merge(pdag.neighbours, pdag.spouses)
            removed = last_block(merge(pdag.children, both_ways), merge(pdag.parents, both_ways), left)
            blocks.append(removed)
        left ^= removed
        unchecked = union(pdag.adjacent, removed)
    return dag, blocks


def _can_be_sink(pdag: Structure, node: int, left: int) -> bool:
    if (pdag.children[node] | pdag.spouses[node]) & left:
        return False
    around = pdag.adjacent[node] & left
    return all(around & ~pdag.adjacent[other] == 1 << other for other in members(pdag.neighbours[node] & left))


def close(pdag: Structure, unchecked: int) -> None:
    """Apply Meek's four rules in place until none applies, starting from the edges at `unchecked`."""
    while unchecked:
        node = first(unchecked)
        unchecked ^= 1 << node
        for other in members(pdag.neighbours[node]):
            for u, v in ((node, other), (other, node)):
                if _is_forced(pdag, u, v):
                    pdag.direct(u, v)
                    unchecked |= _affected(pdag, u, v)
                    break


def assume(pdag: Structure, u: int, v: int) -> None:
    """In a closed graph, turn `u -- v` into `u -> v` and close it again, in place."""
    pdag.direct(u, v)
    close(pdag, _affected(pdag, u, v))


def _affected(pdag: Structure, u: int, v: int) -> int:
    return 1 << u | 1 << v | pdag.adjacent[u] & pdag.adjacent[v]


def _is_forced(pdag: Structure, u: int, v: int) -> bool:
    parents, adjacent = pdag.parents, pdag.adjacent
    if parents[u] & ~adjacent[v] or pdag.children[u] & parents[v]:  # rules 1 and 2
        return True
    beside = pdag.neighbours[u] & ~(1 << v)
    for middle in members(adjacent[u] & parents[v]):
        if beside >> middle & 1 and beside & parents[v] & ~adjacent[middle] != 1 << middle:  # rule 3
            return True
        if beside & parents[middle] & ~adjacent[v]:  # rule 4
            return True
    return False


def essential_graph(dag: Structure) -> Structure:
    """The CPDAG: only the arrows that every equivalent DAG shares stay directed."""
    cpdag = Structure(dag.count)
    for child, parents in enumerate(dag.parents):
        for parent in members(parents):
            in_collider = parents & ~dag.adjacent[parent] != 1 << parent
            cpdag.add(parent, "->" if in_collider else "--", child)
    close(cpdag, cpdag.everything)
    return cpdag
