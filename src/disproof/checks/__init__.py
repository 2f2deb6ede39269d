"""Is the graph wrong, and where? One module per question."""

from disproof.checks.blanket import BlanketTest, test_blanket
from disproof.checks.changes.decision import aspect_text
from disproof.checks.changes.labels import label_environments, open_grouped
from disproof.checks.compare import GraphComparison, compare
from disproof.checks.constraints import ConstraintTest, test_constraints
from disproof.checks.constraints.call import check_constraints, listed_constraints
from disproof.checks.directions import Directions, check_directions, test_directions
from disproof.checks.evidence.delays import claims_to_test, ways_of
from disproof.checks.graph_test import FLOOD, GraphTest, check_graph, test_graph
from disproof.checks.holdout import STEADY, HoldoutTest, Search, test_holdout
from disproof.checks.implications import MODERATE, Implication, untested_notes
from disproof.checks.interventions import InterventionTest, Prediction, Shift, check_interventions, test_interventions
from disproof.checks.invariance import Comparison, InvarianceTest, Slope, check_invariance, test_invariance
from disproof.checks.mechanisms import MechanismTest, test_mechanisms
from disproof.checks.pairs import PairImplication, PairsTest, check_pairs, test_pairs
from disproof.checks.phrases import beyond_text
from disproof.checks.repair import Edit, Repair, find_repair, repair
from disproof.checks.traces import Trace, read_traces

__all__ = [
    "FLOOD",
    "MODERATE",
    "STEADY",
    "BlanketTest",
    "Comparison",
    "ConstraintTest",
    "Directions",
    "Edit",
    "GraphComparison",
    "GraphTest",
    "HoldoutTest",
    "Implication",
    "InterventionTest",
    "InvarianceTest",
    "MechanismTest",
    "PairImplication",
    "PairsTest",
    "Prediction",
    "Repair",
    "Search",
    "Shift",
    "Slope",
    "Trace",
    "aspect_text",
    "beyond_text",
    "check_constraints",
    "check_directions",
    "check_graph",
    "check_interventions",
    "check_invariance",
    "check_pairs",
    "claims_to_test",
    "compare",
    "find_repair",
    "label_environments",
    "listed_constraints",
    "open_grouped",
    "read_traces",
    "repair",
    "test_blanket",
    "test_constraints",
    "test_directions",
    "test_graph",
    "test_holdout",
    "test_interventions",
    "test_invariance",
    "test_mechanisms",
    "test_pairs",
    "untested_notes",
    "ways_of",
]
