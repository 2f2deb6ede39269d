"""bnlearn's discrete networks, sampled from the probability tables that pgmpy ships."""

import gzip
from functools import cache
from importlib import resources

import networkx as nx
import numpy as np
import pandas as pd

NETWORKS = ("asia", "child", "insurance", "alarm")


@cache
def _network(name):
    from pgmpy.readwrite import BIFReader

    packed = (resources.files("pgmpy.utils") / "example_models" / f"{name}.bif.gz").read_bytes()
    return BIFReader(string=gzip.decompress(packed).decode("utf-8")).get_model()


def sample_network(name, rows, rng):
    """The network's graph, and `rows` independent draws of its named states."""
    model = _network(name)
    graph = nx.DiGraph(sorted(model.edges))
    codes, labels = {}, {}
    for node in nx.lexicographical_topological_sort(graph):
        table = model.get_cpds(node)
        chances = table.values.reshape(table.variable_card, -1)
        parents = [codes[parent] for parent in table.variables[1:]]
        cells = np.ravel_multi_index(parents, table.cardinality[1:]) if parents else np.zeros(rows, int)
        codes[node] = (rng.random(rows) >= chances.cumsum(axis=0)[:-1, cells]).sum(axis=0)
        labels[node] = np.array(table.state_names[node], dtype=object)[codes[node]]
    return graph, pd.DataFrame(labels)
