"""A graph's claims under many relabellings of its nodes, with each distinct claim listed once."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain, permutations

import numpy as np
import pandas as pd

from disproof.adapters import Graph
from disproof.graphs import node_order
from disproof.independence import Statement

DEFAULT_PERMUTATIONS = 1000
LEAST_DEFAULT_PERMUTATIONS = 20
# Relabellings times claims.
MOST_BY_DEFAULT = 2_000_000
MOST_ENTRIES = 30_000_000


def markov_claims(dag: Graph) -> list[Statement]:
    """dowhy's local Markov conditions: (node, non-descendant, parents). A mirrored pair is listed twice."""
    ordered, claims = node_order(dag.nodes), []
    for node in dag.nodes:
        parents = tuple(node_order(dag.parents(node)))
        related = {node, *parents, *dag.descendants(node)}
        claims += [(node, other, parents) for other in ordered if other not in related]
    return claims


def minimality_claims(dag: Graph) -> list[Statement]:
    """(child, parent, other parents): an independence that holds only if the arrow is needless."""
    return [(child, parent, tuple(node_order(dag.parents(child) - {parent}))) for parent, _, child in dag.edges]


@dataclass(frozen=True, eq=False)
class Relabellings:
    """The given labels, in row 0, and their permutations.

    Attributes
    ----------
    nodes : list
        The nodes that trade places.
    orders : ndarray of shape (1 + n_permutations, n_nodes)
        The position in `nodes` of the label that each node gets.
    sampled : bool
        False if these are all the permutations there are.
    own : list of (x, y, given)
        The given graph's claims.
    claims : list of (x, y, given)
        The distinct claims. The given graph's come first.
    index : ndarray of shape (1 + n_permutations, n_claims)
        Which of `claims` each of `own` becomes.
    """

    nodes: list[Hashable]
    orders: np.ndarray
    sampled: bool
    own: list[Statement]
    claims: list[Statement]
    index: np.ndarray

    def mapping(self, row: int) -> dict[Hashable, Hashable]:
        return {node: self.nodes[at] for node, at in zip(self.nodes, self.orders[row].tolist())}

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each labelling, the sum of its claims' `values`."""
        return values[self.index].sum(axis=1)


def relabel(nodes: Sequence[Hashable], claims: Sequence[Statement], count: int | None, seed: int) -> Relabellings:
    """`count` random relabellings, or all if there are no more or `count` is -1. None asks for the default."""
    size, possible = max(len(claims), len(nodes)), math.factorial(len(nodes))
    if count is None:
        count = max(min(DEFAULT_PERMUTATIONS, MOST_BY_DEFAULT // size), LEAST_DEFAULT_PERMUTATIONS)
    sampled = 0 < count < possible
    count = count if sampled else possible
    if count * size > MOST_ENTRIES:
        raise ValueError(
            f"n_permutations can be at most {MOST_ENTRIES // size:,} for this graph, which has {len(nodes):,} nodes "
            f"and {len(claims):,} claims. disproof.test_graph needs no permutations."
        )
    if sampled:
        nodes = node_order(nodes)
        place = {node: at for at, node in enumerate(nodes)}
        claims = sorted(claims, key=lambda claim: (place[claim[0]], place[claim[1]]))
        drawn = np.random.default_rng(seed).permuted(np.tile(np.arange(len(nodes)), (count, 1)), axis=1)
    else:
        # In dowhy's order, so that the lists agree with its own entry by entry.
        drawn = np.fromiter(chain.from_iterable(permutations(range(len(nodes)))), np.intp).reshape(count, -1)
    orders = np.vstack([np.arange(len(nodes)), drawn])
    return Relabellings(list(nodes), orders, sampled, list(claims), *_distinct(nodes, claims, orders))


def _distinct(
    nodes: Sequence[Hashable], claims: Sequence[Statement], orders: np.ndarray
) -> tuple[list[Statement], np.ndarray]:
    if not claims:
        return [], np.empty((len(orders), 0), np.intp)
    place, width = {node: at for at, node in enumerate(nodes)}, len(nodes)
    sets = {given: at for at, given in enumerate(dict.fromkeys(given for _, _, given in claims))}
    numbers: dict[tuple[Hashable, ...], int] = {}
    set_numbers = np.empty((len(orders), len(sets)), np.int64)
    for given, at in sets.items():
        members = np.sort(orders[:, [place[node] for node in given]], axis=1)
        codes = np.zeros(len(orders), np.intp)
        for column in members.T:
            codes = pd.factorize(codes * width + column)[0]
        named = (tuple(nodes[member] for member in row) for row in members[_firsts(codes)].tolist())
        set_numbers[:, at] = np.array([numbers.setdefault(names, len(numbers)) for names in named])[codes]

    xs, ys = (orders[:, [place[claim[end]] for claim in claims]].ravel() for end in (0, 1))
    givens = set_numbers[:, [sets[given] for _, _, given in claims]].ravel()
    codes = pd.factorize((givens * width + np.minimum(xs, ys)) * width + np.maximum(xs, ys))[0]
    firsts, names = _firsts(codes), list(numbers)
    triples = zip(xs[firsts].tolist(), ys[firsts].tolist(), givens[firsts].tolist())
    return [(nodes[x], nodes[y], names[given]) for x, y, given in triples], codes.reshape(len(orders), -1)


def _firsts(codes: np.ndarray) -> np.ndarray:
    """Where each code first stands, for codes that are numbered by first appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
