"""`effect_range` against `test_graph`, both by default, on wholly undirected 100-node CPDAGs (trees of cliques) and
2,000 rows. Each call gets a fresh copy of the graph.
"""

import numpy as np
from benchmarks.figures import FIRST_SEED, ratio, timings
from effects.effect_worlds import big_class, linear_data

from disproof import as_graph, effect_range, test_graph

TITLE = "Effects: speed"
TIMED = True


def compare(clique, nodes, rows):
    dag = big_class(FIRST_SEED, clique, nodes)
    data, _ = linear_data(dag, np.random.default_rng(FIRST_SEED), rows)
    graph = as_graph(dag).cpdag()
    cases = len(effect_range(graph.replace(), data, 1, nodes - 1).effects)
    return ratio(
        f"effect_range over test_graph: {nodes} nodes, {graph.count_dags():.0e} DAGs, {cases} distinct effects",
        timings(lambda: effect_range(graph.replace(), data, 1, nodes - 1)),
        timings(lambda: test_graph(graph.replace(), data), repeats=1),
        at_most=1,
    )


def run(quick):
    if quick:
        yield compare(4, 40, 300)
    else:
        yield from (compare(clique, 100, 2000) for clique in (4, 10))
