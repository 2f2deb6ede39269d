"""What is the effect, can it be decided on, and what would overturn it?"""

from disproof.effects.dynamics import (
    FEEDBACK_LEVEL,
    Equation,
    Feedback,
    Fit,
    StepResponse,
    all_feedback,
    check_step_response,
    delayed_inputs,
    response_columns,
    step_response,
)
from disproof.effects.question import Trial, check_estimand, measured_ends
from disproof.effects.range_result import EffectRange
from disproof.effects.ranges import check_effect_range, effect_range
from disproof.effects.records import WHOSE, Answer, Effect
from disproof.effects.robustness.call import check_sensitivity, sensitivity
from disproof.effects.robustness.meter_error import check_variances
from disproof.effects.robustness.result import Sensitivity

__all__ = [
    "FEEDBACK_LEVEL",
    "WHOSE",
    "Answer",
    "Effect",
    "EffectRange",
    "Equation",
    "Feedback",
    "Fit",
    "Sensitivity",
    "StepResponse",
    "Trial",
    "all_feedback",
    "check_effect_range",
    "check_estimand",
    "check_sensitivity",
    "check_step_response",
    "check_variances",
    "delayed_inputs",
    "effect_range",
    "measured_ends",
    "response_columns",
    "sensitivity",
    "step_response",
]
