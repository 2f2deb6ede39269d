"""Catch a causal graph being wrong."""

from disproof import datasets
from disproof.adapters import Graph, as_graph, lagged
from disproof.checks.graph_test import GraphTest, test_graph
from disproof.checks.holdout import HoldoutTest, test_holdout
from disproof.checks.knowledge import Knowledge
from disproof.checks.pairs import PairsTest, test_pairs
from disproof.effects import EffectRange, Sensitivity, effect_range, sensitivity
from disproof.independence import GCM

__all__ = [
    "GCM",
    "EffectRange",
    "Graph",
    "GraphTest",
    "HoldoutTest",
    "Knowledge",
    "PairsTest",
    "Sensitivity",
    "as_graph",
    "datasets",
    "effect_range",
    "lagged",
    "sensitivity",
    "test_graph",
    "test_holdout",
    "test_pairs",
]
