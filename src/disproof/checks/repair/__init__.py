"""What is the smallest change that makes the graph fit?"""

from disproof.checks.repair.call import find_repair, repair
from disproof.checks.repair.edits import Edit
from disproof.checks.repair.result import Repair

__all__ = ["Edit", "Repair", "find_repair", "repair"]
