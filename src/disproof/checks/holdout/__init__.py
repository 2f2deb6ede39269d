"""Do a search's missing arrows hold on rows that it never saw, and do its edges recur?"""

from disproof.checks.holdout.call import test_holdout
from disproof.checks.holdout.result import STEADY, HoldoutTest
from disproof.checks.holdout.searches import Search

__all__ = ["STEADY", "HoldoutTest", "Search", "test_holdout"]
