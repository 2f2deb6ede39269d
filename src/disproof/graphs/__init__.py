"""One immutable mixed graph: separation, claims, equivalence classes and adjustment. It never sees data."""

from disproof.graphs.base import GRAPH_PARTS
from disproof.graphs.claims import BASES, Claim, Constraint
from disproof.graphs.constraints import Agreement, Tetrad, Verma, implied_constraints
from disproof.graphs.edges import SYMMETRIC_MARKS, Edge, edge_text, read_edge
from disproof.graphs.graph import EffectCase, EffectCases, MixedGraph
from disproof.graphs.identification import are_instruments, find_front_door, find_instruments, is_front_door
from disproof.graphs.kinds import KINDS, MARKS, TRAITS, Traits
from disproof.graphs.nodes import Node, Pair, node_order, refuse_shared_names

__all__ = [
    "BASES",
    "GRAPH_PARTS",
    "KINDS",
    "MARKS",
    "SYMMETRIC_MARKS",
    "TRAITS",
    "Agreement",
    "Claim",
    "Constraint",
    "Edge",
    "EffectCase",
    "EffectCases",
    "MixedGraph",
    "Node",
    "Pair",
    "Tetrad",
    "Traits",
    "Verma",
    "are_instruments",
    "edge_text",
    "find_front_door",
    "find_instruments",
    "implied_constraints",
    "is_front_door",
    "node_order",
    "read_edge",
    "refuse_shared_names",
]
