"""Does it matter? The range of an effect over the graphs that survive, and what would overturn it."""

from disproof.effects.range_result import EffectRange
from disproof.effects.ranges import check_effect_range, effect_range
from disproof.effects.robustness import check_sensitivity, sensitivity
from disproof.effects.sensitivity_result import Sensitivity

__all__ = ["EffectRange", "Sensitivity", "check_effect_range", "check_sensitivity", "effect_range", "sensitivity"]
