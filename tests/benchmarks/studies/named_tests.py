"""Each named test on the data it is meant for, at α = 0.05.

Worlds have 8 nodes and 1,000 rows unless stated. For power the graph lacks an edge of 0.2 standard deviations
of its child's noise, or 0.45 at 200 rows. In a sparse table two ternary columns share three ternary parents,
so 200 rows fall in 243 cells; for power one copies the other in a share of the rows. In the linear worlds with
categories, the roots have two to four levels and shift the means of their Gaussian children.
"""

import networkx as nx
import numpy as np
import pandas as pd
from benchmarks.figures import rate
from benchmarks.generators import World
from benchmarks.trials import FAMILY_OMIT, family, rejections

TITLE = "The named tests"


def sparse_table(seed, rows, omit):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.choice(["low", "mid", "high"], (rows, 5)), columns=list("abcxy"))
    data["y"] = data["y"].mask(rng.random(rows) < omit, data["x"])
    graph = nx.DiGraph([(parent, child) for parent in "abc" for child in "xy"])
    return World(graph, data, ("x", "y") if omit else None)


def linear_with_categories(seed, rows, omit=0.0):
    rng = np.random.default_rng(seed)
    graph, _, omitted = family("linear")(seed, rows=10, omit=omit)
    truth = nx.DiGraph(graph)
    truth.add_edges_from([omitted] if omitted else [], weight=omit)
    effects, data = {}, {}
    for node in nx.lexicographical_topological_sort(truth):
        if truth.pred[node]:
            causes = (edge.get("weight", rng.uniform(0.5, 1.2)) * effects[p] for p, edge in truth.pred[node].items())
            value = data[node] = sum(causes) + rng.normal(size=rows)
        else:
            codes = rng.integers(rng.integers(2, 5), size=rows)
            value, data[node] = rng.normal(size=4)[codes], np.array(list("abcd"))[codes]
        effects[node] = (value - value.mean()) / value.std()
    return World(graph, pd.DataFrame(data), omitted)


# test, data, maker, rows, omitted effect, true worlds
CASES = (
    ("partial_correlation", "linear", family("linear"), 1000, FAMILY_OMIT, 1000),
    ("partial_correlation", "linear, 200 rows", family("linear"), 200, 0.45, 1000),
    ("degenerate_gaussian", "linear", family("linear"), 1000, FAMILY_OMIT, 1000),
    ("degenerate_gaussian", "linear with categories", linear_with_categories, 1000, FAMILY_OMIT, 1000),
    ("g_squared", "discrete", family("discrete"), 1000, FAMILY_OMIT, 400),
    ("g_squared", "discrete, 200 rows", family("discrete"), 200, 0.45, 400),
    ("g_squared", "sparse tables", sparse_table, 200, 0.4, 1000),
    ("gcm", "additive", family("additive"), 1000, FAMILY_OMIT, 200),
)


def run(quick):
    for test, data, make, rows, omit, count in CASES:
        alarms = rejections(make, 1 if quick else count, rows=rows, test=test)
        yield rate(f"{test} on {data}: false alarms", alarms, at_most=0.075)
        found = rejections(make, 1 if quick else count // 4, rows=rows, omit=omit, test=test)
        yield rate(f"{test} on {data}: power", found)
