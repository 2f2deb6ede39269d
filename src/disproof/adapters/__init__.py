"""Foreign graphs in, the caller's own type out."""

from disproof.adapters.across import ArbitraryDirectionsWarning, to_causal_model, to_gcm
from disproof.adapters.graph import Graph
from disproof.adapters.lags import Window, lagged
from disproof.adapters.reading import Source, as_graph, read_graph

__all__ = [
    "ArbitraryDirectionsWarning",
    "Graph",
    "Source",
    "Window",
    "as_graph",
    "lagged",
    "read_graph",
    "to_causal_model",
    "to_gcm",
]
