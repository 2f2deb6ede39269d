"""What might lie behind a pattern of results? Possibilities with their evidence, never verdicts."""

from disproof.checks.traces.reading import read_traces, with_traces
from disproof.checks.traces.trace import Trace

__all__ = ["Trace", "read_traces", "with_traces"]
