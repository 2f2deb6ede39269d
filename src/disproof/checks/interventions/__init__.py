"""Did natural experiments go as the graph predicts?"""

from disproof.checks.interventions.call import check_interventions, test_interventions
from disproof.checks.interventions.result import InterventionTest, Prediction, Shift

__all__ = ["InterventionTest", "Prediction", "Shift", "check_interventions", "test_interventions"]
