"""Small worlds and a deterministic test, for the tests and studies of the two hosts."""

import networkx as nx
import numpy as np
import pandas as pd
from dowhy.gcm import falsify
from dowhy.gcm.falsify import FalsifyConst
from scipy import special

LMC, TPA, CM, MEC = FalsifyConst.VALIDATE_LMC, FalsifyConst.VALIDATE_TPA, FalsifyConst.VALIDATE_CM, FalsifyConst.MEC
FIVE = nx.DiGraph([("X1", "X0"), ("X2", "X0"), ("X3", "X0"), ("X4", "X2")])
FIVE_EDITED = nx.DiGraph([("X1", "X0"), ("X3", "X0"), ("X4", "X2"), ("X4", "X1")])


def simulate(graph, rows=500, seed=0, memory=0.0):
    """Linear data from a DAG. Each node's noise keeps the share `memory` of its last value."""
    rng, columns = np.random.default_rng(seed), {}
    for node in nx.topological_sort(graph):
        noise = rng.normal(size=rows)
        for row in range(1, rows if memory else 0):
            noise[row] += memory * noise[row - 1]
        columns[node] = noise + sum(0.8 * columns[parent] for parent in graph.pred[node])
    return pd.DataFrame({node: columns[node] for node in graph})


def random_dag(seed, size):
    rng = np.random.default_rng(seed)
    names = [f"n{at}" for at in rng.permutation(size)]
    graph = nx.empty_graph(rng.permutation(names).tolist(), nx.DiGraph)
    graph.add_edges_from((names[u], names[v]) for v in range(size) for u in range(v) if rng.random() < 0.45)
    return graph


def linear_test(x, y, z=None):
    """Fisher's z, as a user might write it for dowhy."""
    design = np.column_stack([np.ones(len(x)), *([] if z is None else [z])])
    pair = np.column_stack([x, y])
    left = pair - design @ np.linalg.lstsq(design, pair, rcond=None)[0]
    z_score = np.arctanh(np.corrcoef(left.T)[0, 1]) * np.sqrt(len(x) - design.shape[1] - 2)
    return float(2 * special.ndtr(-abs(z_score)))


def both(test):
    return {"independence_test": test, "conditional_independence_test": test}


def dowhy_falsify(graph, data, test, **options):
    options = {"n_permutations": -1, "n_jobs": 1, "show_progress_bar": False, **options}
    return falsify.falsify_graph(graph, data, **both(test), **options)


def numbers(result):
    """Every count and p-value of an `EvaluationResult`, in a form that compares with ==."""
    found = {method: dict(result.summary[method]) for method in (LMC, TPA)}
    insights = found[LMC][FalsifyConst.LOCAL_VIOLATION_INSIGHT]
    found[LMC][FalsifyConst.LOCAL_VIOLATION_INSIGHT] = {key: (round(p, 9), bad) for key, (p, bad) in insights.items()}
    found[MEC] = [set(graph.edges) for graph in result.summary[MEC]]
    for method, entry in result.suggestions.items():
        found[method] = dict(entry)
        found[method][FalsifyConst.P_VALUES] = {
            (child, parent, frozenset(others)): (round(p, 9), remove)
            for (child, parent, others), (p, remove) in entry[FalsifyConst.P_VALUES].items()
        }
    return found
