"""Effects over time: step responses, and the controllers that stand in the way of a static effect."""

from disproof.effects.dynamics.call import check_step_response, step_response
from disproof.effects.dynamics.delays import delayed_inputs, response_columns
from disproof.effects.dynamics.feedback import FEEDBACK_LEVEL, Feedback, all_feedback
from disproof.effects.dynamics.identification import Equation
from disproof.effects.dynamics.result import StepResponse
from disproof.effects.dynamics.static import static_obstacle
from disproof.effects.dynamics.transfer import Fit

__all__ = [
    "FEEDBACK_LEVEL",
    "Equation",
    "Feedback",
    "Fit",
    "StepResponse",
    "all_feedback",
    "check_step_response",
    "delayed_inputs",
    "response_columns",
    "static_obstacle",
    "step_response",
]
