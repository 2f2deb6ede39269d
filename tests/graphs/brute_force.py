"""Random small graphs, and slow answers worked out from definitions."""

from itertools import chain, combinations, product
from random import Random

import networkx as nx
import numpy as np
from hypothesis import strategies as st
from support import is_d_separator

from disproof.graphs import MixedGraph


def drawn(text, **options):
    """A graph from "a -> b, b -- c"."""
    return MixedGraph((), [edge.split() for edge in text.split(",")], **options)


def subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def queries(nodes):
    for x, y in combinations(nodes, 2):
        for given in subsets([node for node in nodes if node not in (x, y)]):
            yield x, y, given


def independences(graph):
    return [graph.separated(*query) for query in queries(sorted(graph.observed))]


def random_graph(seed, count, density, *, latent=0, selection=0, bidirected=0.0):
    random = Random(seed)
    nodes = random.sample(range(count), count)
    edges = [(u, "->", v) for u, v in combinations(nodes, 2) if random.random() < density]
    edges += [(u, "<->", v) for u, v in combinations(nodes, 2) if random.random() < bidirected]
    hidden = random.sample(nodes[: count // 2], latent)
    return MixedGraph(nodes, edges, latent=hidden, selection=random.sample(nodes[count // 2 :], selection))


@st.composite
def any_graph(draw):
    """A valid graph of any kind."""
    graph = random_graph(
        draw(st.integers(0, 10**6)),
        draw(st.integers(5, 7)),
        draw(st.sampled_from([0.25, 0.4, 0.6])),
        latent=draw(st.integers(0, 2)),
        selection=draw(st.integers(0, 1)),
        bidirected=draw(st.sampled_from([0, 0, 0.25])),
    )
    forms = [graph, graph, graph.mag(), graph.pag()] + [graph.cpdag() for _ in range(graph.kind == "dag")]
    return draw(st.sampled_from(forms))


def canonical_dag(graph):
    """A networkx DAG with a hidden parent per `<->` and a selected child per `--`, and its selected nodes."""
    dag = nx.DiGraph()
    dag.add_nodes_from(graph.nodes)
    selected = set(graph.selection)
    for edge in graph.edges:
        u, mark, v = edge
        dag.add_edges_from({"->": [(u, v)], "<->": [(edge, u), (edge, v)], "--": [(u, edge), (v, edge)]}[mark])
        if mark == "--":
            selected.add(edge)
    return dag, selected


def networkx_separation(graph):
    dag, selected = canonical_dag(graph.member())
    return lambda x, y, given: is_d_separator(dag, {x}, {y}, {*given, *selected})


def refillings(graph, options):
    """Every edge list that swaps each mark for one of its `options`."""
    for marks in product(*(options.get(mark, [mark]) for _, mark, _ in graph.edges)):
        yield [(u, mark, v) for (u, _, v), mark in zip(graph.edges, marks)]


def colliders(edges):
    joined = {frozenset((u, v)) for u, _, v in edges}
    heads = [(u, v) for u, mark, v in edges if mark.endswith(">")]
    heads += [(v, u) for u, mark, v in edges if mark.startswith("<")]
    return {(a, b, c) for (a, b), (c, d) in product(heads, heads) if b == d and a < c and {a, c} not in joined}


def all_dags(pdag):
    found = []
    wanted = colliders(pdag.edges)
    for edges in refillings(pdag, {"--": ["->", "<-"]}):
        arrows = [(u, v) if mark == "->" else (v, u) for u, mark, v in edges]
        if colliders(edges) == wanted and nx.is_directed_acyclic_graph(nx.DiGraph(arrows)):
            found.append(MixedGraph(pdag.nodes, edges))
    return found


def equivalent_mags(mag):
    marks = ["->", "<-", "<->", "--"]
    wanted, model = colliders(mag.edges), independences(mag)
    fillings = refillings(mag, dict.fromkeys(marks, marks))
    graphs = (MixedGraph(mag.nodes, edges, kind="mag") for edges in fillings if colliders(edges) == wanted)
    return [graph for graph in graphs if not graph.problems and independences(graph) == model]


def end_marks(graph):
    """`{(u, v): the mark at v}`, with "-" for a tail."""
    ends = {}
    for u, mark, v in graph.edges:
        ends[v, u], ends[u, v] = mark[0].replace("<", ">"), mark[-1]
    return ends


def shared_marks(graphs, otherwise="o"):
    ends = [end_marks(graph) for graph in graphs]
    return {pair: mark if all(each[pair] == mark for each in ends) else otherwise for pair, mark in ends[0].items()}


class LinearWorld:
    """A linear model with generic weights, in which only valid sets recover the effect."""

    def __init__(self, graph):
        dag, _ = canonical_dag(graph)
        self.index = {node: position for position, node in enumerate(dag)}
        weights = nx.to_numpy_array(dag) * np.random.default_rng(0).uniform(0.5, 1, (len(dag), len(dag)))
        self.total = np.linalg.inv(np.eye(len(dag)) - weights)
        self.covariance = self.total.T @ self.total

    def effect(self, x, y):
        return self.total[self.index[x], self.index[y]]

    def regression(self, x, y, given):
        """The slope on x, and its asymptotic variance."""
        columns, target = [self.index[node] for node in (x, *given)], self.index[y]
        precision = np.linalg.inv(self.covariance[np.ix_(columns, columns)])
        slopes = precision @ self.covariance[columns, target]
        return slopes[0], precision[0, 0] * (
            self.covariance[target, target] - slopes @ self.covariance[columns, target]
        )

    def is_valid(self, x, y, given):
        return abs(self.regression(x, y, given)[0] - self.effect(x, y)) < 1e-10
