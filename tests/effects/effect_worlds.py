"""Small worlds whose effect of x on y is known."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
from scipy import signal

from disproof import as_graph

TRIANGLE = ["z -> x", "z -> y", "x -> y"]
EFFECT = 2.0


def triangle(seed, rows=1000, curve=lambda z: z, persistence=0.0):
    """z confounds x and y through `curve`."""
    shocks = np.random.default_rng(seed).normal(size=(3, rows + 200))
    z, u, v = signal.lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], shocks)[:, 200:]
    x = 0.5 * curve(z) + u
    return pd.DataFrame({"z": z, "x": x, "y": EFFECT * x + curve(z) + v})


def switched(seed, rows=2000):
    """A binary x whose effect grows with z. Least squares weighs the rows unevenly, and misses the average."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    x = rng.random(rows) < 0.1 + 0.4 / (1 + np.exp(-3 * z))
    return pd.DataFrame({"z": z, "x": x, "y": (EFFECT + 2 * z) * x + z**2 + rng.normal(size=rows)})


def grouped(seed, clusters=20, size=30, between=False):
    """Sites with their own level and slope; with `between`, x is set once for each site."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(clusters), size)
    level, slope, setting = rng.normal(size=(3, clusters))[:, site]
    z, u, v = rng.normal(size=(3, len(site)))
    x = setting if between else z + u + level
    return pd.DataFrame({"site": site, "z": z, "x": x, "y": (EFFECT + 0.3 * slope) * x + z + level + v})


def linear_data(dag, rng, rows):
    """Rows from random weights on `dag`, and the total effect of each node on each."""
    weights = pd.DataFrame(0.0, list(dag), list(dag))
    for u, v in dag.edges:
        weights.loc[u, v] = rng.uniform(0.3, 0.7) * rng.choice([-1, 1])
    totals = pd.DataFrame(np.linalg.inv(np.eye(len(dag)) - weights), list(dag), list(dag))
    noise = rng.normal(size=(rows, len(dag)))
    # Exactly uncorrelated noise makes the sample's regressions those of the population.
    noise = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(rows)
    return pd.DataFrame(noise @ totals.to_numpy(), columns=list(dag)), totals


def random_dag(rng, nodes, density):
    dag = nx.DiGraph()
    dag.add_nodes_from(range(nodes))
    dag.add_edges_from(pair for pair in combinations(rng.permutation(nodes).tolist(), 2) if rng.random() < density)
    return dag


def members(graph):
    """Every DAG of a CPDAG or PDAG, by trying every way to direct its edges."""

    def colliders(dag):
        return {(a, b, v) for v in dag for a, b in combinations(sorted(dag.pred[v]), 2) if not graph.adjacent(a, b)}

    fixed = nx.DiGraph((u, v) for u, mark, v in graph.edges if mark == "->")
    fixed.add_nodes_from(graph.nodes)
    loose = [(u, v) for u, mark, v in graph.edges if mark == "--"]
    for choice in range(2 ** len(loose)):
        dag = fixed.copy()
        dag.add_edges_from(pair[:: 1 if choice >> at & 1 else -1] for at, pair in enumerate(loose))
        if nx.is_directed_acyclic_graph(dag) and colliders(dag) == colliders(fixed):
            yield dag


def parent_regression(dag, data, x, y):
    """The effect in one DAG, by least squares on the treatment's parents."""
    if y in dag.pred[x]:
        return 0.0
    design = np.column_stack([data[[x, *dag.pred[x]]], np.ones(len(data))])
    return float(np.linalg.lstsq(design, data[y], rcond=None)[0][0])


def same_values(ours, theirs):
    """Whether each list holds every value of the other."""
    gaps = np.abs(np.subtract.outer(ours, theirs))
    return bool(max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-7)


def oracle_table(case):
    """Rows whose covariance is exactly that of a case in ida.json, and its graph."""
    nodes = case["graph"]["nodes"]
    noise = np.random.default_rng(0).normal(size=(300, len(nodes)))
    rows = np.linalg.qr(noise - noise.mean(axis=0))[0] @ np.linalg.cholesky(case["covariance"]).T
    graph = as_graph([*nodes, *(" ".join(edge) for edge in case["graph"]["edges"])], kind="cpdag")
    return graph, pd.DataFrame(rows, columns=nodes)


def big_class(seed, clique=4, nodes=100):
    """A tree of cliques, with no collider: its whole CPDAG is undirected."""
    rng = np.random.default_rng(seed)
    dag = nx.DiGraph(combinations(range(clique), 2))
    while len(dag) < nodes:
        dag.add_edges_from(combinations([int(rng.integers(len(dag))), *range(len(dag), nodes)[: clique - 1]], 2))
    return dag
