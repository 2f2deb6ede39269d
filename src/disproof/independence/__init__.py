"""Does one claim hold? The engine, the tests, and combining their answers. Nothing here sees a graph."""

from disproof.independence.arrays import UntestableWarning, read_arrays, warn_untestable
from disproof.independence.base import Haste, IndependenceTest
from disproof.independence.catalogue import TEST_NAMES, resolve_test
from disproof.independence.combining import FisherC, cauchy, fisher_c, holm, simes
from disproof.independence.default.survey import Survey, can_survey
from disproof.independence.engine import Engine
from disproof.independence.foreign import CallableTest, CausalLearnTest
from disproof.independence.gcm import GCM
from disproof.independence.outcomes import Outcomes, Statement, blank_records, p_exceeding
from disproof.independence.residual_features import Pairing, Residuals
from disproof.independence.routing import space_for
from disproof.independence.scores import LEAST_RESIDUAL_DOF
from disproof.independence.series import (
    Past,
    acts_at_once,
    fit_past,
    gains_in_time,
    in_time,
    is_log,
    lead,
    left_in_time,
    longest_delay,
    precedence,
    same_step,
    timeline_of,
)

__all__ = [
    "GCM",
    "LEAST_RESIDUAL_DOF",
    "TEST_NAMES",
    "CallableTest",
    "CausalLearnTest",
    "Engine",
    "FisherC",
    "Haste",
    "IndependenceTest",
    "Outcomes",
    "Pairing",
    "Past",
    "Residuals",
    "Statement",
    "Survey",
    "UntestableWarning",
    "acts_at_once",
    "blank_records",
    "can_survey",
    "cauchy",
    "fisher_c",
    "fit_past",
    "gains_in_time",
    "holm",
    "in_time",
    "is_log",
    "lead",
    "left_in_time",
    "longest_delay",
    "p_exceeding",
    "precedence",
    "read_arrays",
    "resolve_test",
    "same_step",
    "simes",
    "space_for",
    "timeline_of",
    "warn_untestable",
]
