"""The generators repeat, and their graphs are true of their rows."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from benchmarks.generators import GENERATORS, OMIT
from benchmarks.networks import NETWORKS
from scipy import stats

SIMULATED = [name for name in GENERATORS if name not in NETWORKS]


def maker(name):
    if name in NETWORKS:
        pytest.importorskip("pgmpy")
    return GENERATORS[name]


@pytest.mark.parametrize("name", [*SIMULATED, "asia"])
def test_a_seed_gives_one_complete_world(name):
    make = maker(name)
    graph, data, omitted = make(0, rows=200)
    assert omitted is None
    assert nx.is_directed_acyclic_graph(graph)
    assert set(data) == set(graph)
    assert len(data) == 200
    assert data.notna().all(axis=None)
    assert np.isfinite(data.select_dtypes("number").to_numpy(float)).all()
    pd.testing.assert_frame_equal(make(0, rows=200).data, data)
    assert not make(1, rows=200).data.equals(data)


@pytest.mark.parametrize("name", [*SIMULATED, "asia"])
def test_the_omitted_edge_is_absent_and_closes_no_cycle(name):
    for seed in range(5):
        graph, _, (cause, effect) = maker(name)(seed, rows=100, omit=OMIT[name])
        assert not graph.has_edge(cause, effect)
        assert not nx.has_path(graph, effect, cause)


def unrelated_pairs_p_values(name, omit):
    """Rank correlation tests of the pairs that share no ancestor, over several worlds."""
    for seed in range(12):
        graph, data, _ = GENERATORS[name](seed, rows=500, omit=omit)
        ranks = data.rank()
        lineage = {node: nx.ancestors(graph, node) | {node} for node in graph}
        for x, y in nx.non_edges(graph.to_undirected()):
            if not lineage[x] & lineage[y]:
                yield 2 * stats.norm.sf(abs(ranks[x].corr(ranks[y])) * np.sqrt(len(data) - 1))


@pytest.mark.parametrize("name", SIMULATED)
def test_unrelated_columns_are_independent_until_an_edge_is_omitted(name):
    assert min(unrelated_pairs_p_values(name, 0.0)) > 1e-5
    assert min(unrelated_pairs_p_values(name, 2.0)) < 1e-5


def test_asia_follows_its_published_tables():
    yes = maker("asia")(0, rows=40_000).data == "yes"
    assert (yes["either"] == (yes["lung"] | yes["tub"])).all()
    breathless = yes.groupby(["bronc", "either"])["dysp"].mean()
    assert breathless.tolist() == pytest.approx([0.1, 0.7, 0.8, 0.9], abs=0.04)
