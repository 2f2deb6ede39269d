"""Does one claim hold? The tests, the variance of dependent rows, and combining. Nothing here sees a graph."""

from disproof.independence.base import Haste, IndependenceTest
from disproof.independence.catalogue import TEST_NAMES, resolve_test
from disproof.independence.combining import FisherC, combined, fisher_c, holm
from disproof.independence.engine import Engine
from disproof.independence.gcm import GCM
from disproof.independence.outcomes import Obstacle, Outcomes, Statement

__all__ = [
    "GCM",
    "TEST_NAMES",
    "Engine",
    "FisherC",
    "Haste",
    "IndependenceTest",
    "Obstacle",
    "Outcomes",
    "Statement",
    "combined",
    "fisher_c",
    "holm",
    "resolve_test",
]
