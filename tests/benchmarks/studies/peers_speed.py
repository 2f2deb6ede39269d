"""Time and peak memory of a whole graph's Shipley test, by each peer and by our test of the same kind.

Each call runs from a networkx graph and a DataFrame to a p-value, after a warm-up. Peers without a graph test are
given our list of claims. Memory is the peak that Python and numpy allocate during one more call, as `tracemalloc`
sees it; work that dowhy sends to other processes is not in it. The slowest peers are timed once, on 1,000 rows.
"""

import tracemalloc
import warnings
from functools import partial

from benchmarks.figures import FIRST_SEED, fact, ratio, timings
from benchmarks.generators import GENERATORS
from benchmarks.peers import PEERS, ergodic_test, pgmpy_test
from benchmarks.studies.named_tests import linear_with_categories
from benchmarks.trials import family

import disproof

TITLE = "Time and memory against the peers"
TIMED = True
CALLS = {**PEERS, "ergodic": ergodic_test, "pgmpy": pgmpy_test}
MAKERS = {
    "linear, 8 nodes": family("linear"),
    "linear, 40 nodes": family("linear", 40),
    "linear with categories": linear_with_categories,
    "additive, 8 nodes": family("additive"),
    "additive, 20 nodes": family("additive", 20),
    "discrete, 8 nodes": family("discrete"),
    "alarm": GENERATORS["alarm"],
}
# Our test, the world, its rows, the repetitions, and the peers.
CONTESTS = [
    ("partial_correlation", "linear, 8 nodes", 1000, 15, ["fisherz", "ergodic", "pgmpy"]),
    ("partial_correlation", "linear, 40 nodes", 20_000, 3, ["fisherz", "ergodic", "pgmpy"]),
    ("degenerate_gaussian", "linear with categories", 1000, 15, ["ergodic"]),
    ("degenerate_gaussian", "linear with categories", 100_000, 3, ["ergodic"]),
    ("g_squared", "discrete, 8 nodes", 1000, 15, ["gsq", "ergodic"]),
    ("g_squared", "alarm", 20_000, 3, ["gsq", "ergodic"]),
    ("auto", "additive, 20 nodes", 10_000, 1, ["rcit"]),
    ("auto", "additive, 8 nodes", 1000, 1, ["rcit", "kci", "dowhy's kernel test", "dowhy's GCM"]),
]
_BARE = "It is a bare test; ours also checks the table, finds how the rows hang together and ranks the claims"
CAUSES = {
    "ergodic": "Over half of so short a call goes to reading the graph, checking the table and ranking the claims.",
    "fisherz": f"{_BARE}, which is over half of so short a call.",
    "gsq": f"{_BARE}, and corrects G² for sparse counts, without which true graphs are rejected.",
}


def _peak(call):
    tracemalloc.start()
    try:
        call()
        return f"{tracemalloc.get_traced_memory()[1] / 1e6:,.1f} MB"
    finally:
        tracemalloc.stop()


def _measured(call, make, rows, repeats):
    call(*make(FIRST_SEED + 1, rows=200)[:2])
    on_world = partial(call, *make(FIRST_SEED, rows=rows)[:2])
    return timings(on_world, repeats), _peak(on_world)


def _contest(test, world, rows, repeats, peers):
    ours = partial(disproof.test_graph, test=test, progress=False)
    our_times, our_peak = _measured(ours, MAKERS[world], rows, max(repeats, 3))
    where, peaks = f"{test} on {world}, {rows:,} rows", [f"ours {our_peak}"]
    for peer in peers:
        times, peak = _measured(CALLS[peer], MAKERS[world], rows, repeats)
        peaks.append(f"{peer} {peak}")
        yield ratio(f"{where}: speed-up over {peer}", times, our_times, at_least=2, cause=CAUSES.get(peer, ""))
    yield fact(f"{where}: peak memory", "; ".join(peaks))


def run(quick):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for contest in CONTESTS[:1] if quick else CONTESTS:
            yield from _contest(*contest)
