"""One immutable mixed graph: separation, claims, equivalence classes and adjustment. It never sees data."""

from disproof.graphs.base import GRAPH_PARTS
from disproof.graphs.claims import BASES, ONE_WAY, Claim
from disproof.graphs.constraints import Agreement, Tetrad, Verma, implied_constraints
from disproof.graphs.edges import SYMMETRIC_MARKS, Edge, edge_text, read_edge
from disproof.graphs.graph import EffectCase, MixedGraph
from disproof.graphs.identification import are_instruments, find_front_door, find_instruments, is_front_door
from disproof.graphs.kinds import ENDS, KINDS, MARKS, TRAITS, Traits
from disproof.graphs.nodes import MAX_NODES, Node, Pair, node_order, one_or_several, refuse_shared_names

__all__ = [
    "BASES",
    "ENDS",
    "GRAPH_PARTS",
    "KINDS",
    "MARKS",
    "MAX_NODES",
    "ONE_WAY",
    "SYMMETRIC_MARKS",
    "TRAITS",
    "Agreement",
    "Claim",
    "Edge",
    "EffectCase",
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
    "one_or_several",
    "read_edge",
    "refuse_shared_names",
]
