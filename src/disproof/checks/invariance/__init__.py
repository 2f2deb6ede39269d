"""Is each node's mechanism the same across sites, seasons and shifts?"""

from disproof.checks.invariance.call import check_invariance, test_invariance
from disproof.checks.invariance.result import Comparison, InvarianceTest, Slope

__all__ = ["Comparison", "InvarianceTest", "Slope", "check_invariance", "test_invariance"]
