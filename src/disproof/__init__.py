"""Catch a causal graph being wrong."""

from disproof import datasets
from disproof.adapters import Graph, as_graph, lagged
from disproof.checks.graph_test import GraphTest, test_graph
from disproof.independence import GCM

__all__ = ["GCM", "Graph", "GraphTest", "as_graph", "datasets", "lagged", "test_graph"]
