"""Do pairs move together, and stop, and start at colliders, as the paths say?"""

from disproof.checks.pairs.call import check_pairs, measure_dependences, test_pairs
from disproof.checks.pairs.result import PairImplication, PairsTest

__all__ = ["PairImplication", "PairsTest", "check_pairs", "measure_dependences", "test_pairs"]
