"""Which arrows are impossible? What is known before any data: time order, and forbidden and required arrows."""

from disproof.knowledge.knowledge import Knowledge, check_knowledge
from disproof.knowledge.violations import Violation
from disproof.knowledge.windows import Steps, window_steps

__all__ = ["Knowledge", "Steps", "Violation", "check_knowledge", "window_steps"]
