"""Four large calls, once each, in this checkout and in release 0.1.0. The world is mixed, with 20 nodes and 10,000
rows, and its graph lacks one real edge. The window is the Tennessee Eastman flowsheet with each tag's own last value as
a further parent: 66 nodes, 960 rows, and far too many faults to mend. Quick mode shrinks the world and leaves the
window out.
"""

import networkx as nx
import pandas as pd
from benchmarks.figures import FIRST_SEED, ratio
from benchmarks.release import RELEASE, now_and_then
from benchmarks.trials import family
from support import shared_path

TITLE = "Large searches and repairs"
TIMED = True

# What to prepare, and the call.
_ON_THE_WORLD = {
    "falsify_graph, 100 permutations": (
        "from disproof.dowhy import falsify_graph",
        "falsify_graph(graph, data, n_permutations=100)",
    ),
    "fci": (
        "from causallearn.search.ConstraintBased.FCI import fci; import disproof.causallearn;"
        "array, options = disproof.causallearn.encode(data)",
        "fci(array, 'disproof', show_progress=False, **options)",
    ),
    'test_graph with test="gcm"': ("import sklearn.ensemble", "disproof.test_graph(graph, data, 'gcm')"),
}
_REPAIR = "window = disproof.lagged(graph, data)", "disproof.repair(*window)"
_TWO_TESTS = "Two thirds of the time go on testing the drawn and the repaired window, each on 1,900 claims."


def _speed_up(name, source, graph, data, **target):
    now, then = now_and_then(source[1], setup=source[0], repeats=1, graph=graph, data=data)
    return ratio(f"{name}: {RELEASE} over now", then, now, **target)


def run(quick):
    graph, data, _ = family("mixed", 5 if quick else 20)(FIRST_SEED, rows=500 if quick else 10_000, omit=0.5)
    for name, source in _ON_THE_WORLD.items():
        yield _speed_up(name, source, graph, data, at_least=3)
    if not quick:
        folder = shared_path("data/tennessee-eastman")
        flowsheet, log = nx.read_gml(folder / "graph.gml"), pd.read_csv(folder / "data.csv")
        lags = [*flowsheet.edges, *((f"{tag}[t-1]", tag) for tag in flowsheet)]
        yield _speed_up("repair, the window", _REPAIR, lags, log, at_least=10, cause=_TWO_TESTS)
