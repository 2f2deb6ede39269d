"""Does the regression of one column on others differ between groups of rows?"""

from disproof.groups.comparison import LEAST_GROUP_ROWS, GroupComparison, Request
from disproof.groups.estimates import GroupFit, Interval
from disproof.groups.regimes import Targets, check_level, levels_of, read_targets, rows_with
from disproof.groups.scores import GroupTest
from disproof.groups.terms import Aspect

__all__ = [
    "LEAST_GROUP_ROWS",
    "Aspect",
    "GroupComparison",
    "GroupFit",
    "GroupTest",
    "Interval",
    "Request",
    "Targets",
    "check_level",
    "levels_of",
    "read_targets",
    "rows_with",
]
