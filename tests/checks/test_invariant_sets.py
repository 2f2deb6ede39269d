"""What `InvariantSets` asserts, against networkx's d-separation in the DAGs that a graph stands for."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from support import is_d_separator

from disproof import Graph
from disproof.checks.changes.invariant_sets import InvariantSets, shifting_nodes
from disproof.checks.interventions.orientation import open_edges

NODES = list("abcdefg")


def random_dag(seed, **roles):
    rng = np.random.default_rng(seed)
    order = rng.permutation(NODES).tolist()
    return Graph(NODES, [(u, "->", v) for u, v in combinations(order, 2) if rng.random() < 0.35], **roles), rng


def unaffected(dag, targets, node, given):
    augmented = nx.DiGraph([(u, v) for u, _, v in dag.edges] + [("change", target) for target in targets])
    augmented.add_nodes_from(dag.nodes)
    return is_d_separator(augmented, {"change"}, {node}, {*given, *dag.selection})


def assertions(sets):
    for node in set(sets.graph.observed) - sets.targets:
        found = [sets.mechanism(node), sets.response(node), () if sets.stays_put(node) else None]
        yield from ((node, given) for given in found if given is not None)


@pytest.mark.parametrize("seed", range(25))
def test_with_hidden_and_selected_nodes_a_set_is_found_exactly_when_one_exists(seed):
    dag, rng = random_dag(seed, latent=["a"], selection=["b"] if seed % 2 else [])
    targets = rng.choice(["a", *NODES[2:]], 1 + seed % 3, replace=False).tolist()
    sets = InvariantSets(dag, targets)
    assert all(unaffected(dag, targets, *claim) for claim in assertions(sets))
    for node in set(dag.observed) - set(targets):
        others = set(dag.observed) - {node}
        subsets = (given for size in range(len(others) + 1) for given in combinations(others, size))
        assert (sets.mechanism(node) is not None) == any(unaffected(dag, targets, node, given) for given in subsets)


@pytest.mark.parametrize("seed", range(25))
def test_what_a_cpdag_asserts_holds_in_its_members(seed):
    dag, rng = random_dag(seed)
    cpdag, targets = dag.cpdag(), rng.choice(NODES, 1 + seed % 2, replace=False).tolist()
    claims, invariant = (list(assertions(InvariantSets(cpdag, nodes))) for nodes in (targets, shifting_nodes(cpdag)))
    edges = list(open_edges(InvariantSets(cpdag, targets)))
    for member in set(cpdag.sample_dags(30)):
        assert all(unaffected(member, targets, *claim) for claim in claims)
        assert all(unaffected(member, shifting_nodes(member), *claim) for claim in invariant)
        for target, other, if_out, if_in in edges:
            given = if_out if target in member.parents(other) else if_in
            assert given is None or unaffected(member, targets, other, given)


@pytest.mark.parametrize("seed", range(25))
def test_what_a_mag_or_pag_asserts_holds_in_the_dag_behind_it(seed):
    dag, rng = random_dag(seed, latent=["a", "b"])
    targets = rng.choice(NODES[2:], 1 + seed % 2, replace=False).tolist()
    for graph in dag.mag(), dag.pag():
        assert all(unaffected(dag, targets, *claim) for claim in assertions(InvariantSets(graph, targets)))


def test_an_arrow_that_may_hide_a_common_cause_shields_nothing():
    assert InvariantSets(Graph(edges=[("x", "->", "y")], kind="mag"), ["x"]).mechanism("y") is None
    visible = Graph(edges=[("w", "->", "x"), ("x", "->", "y")], kind="mag")
    assert InvariantSets(visible, ["x"]).mechanism("y") == ("x",)
