"""`test_graph` side by side with its peers, on the same true graph and 2,000 rows.

Worlds are linear unless stated, so ergodic and pgmpy both choose partial correlation. Every time runs from a
networkx graph and a DataFrame to a p-value, after a warm-up on a small world.
"""

import statistics
from functools import partial

from benchmarks.figures import FIRST_SEED, ratio, timings
from benchmarks.peers import ergodic_test, pgmpy_test
from benchmarks.trials import family

import disproof

TITLE = "Speed"
TIMED = True

default = partial(disproof.test_graph, progress=False)
linear = partial(default, test="partial_correlation")


def _world(nodes, name="linear", rows=2000):
    return family(name, nodes)(FIRST_SEED, rows=rows)[:2]


def _timed(call, world, repeats):
    call(*_world(6))
    return timings(lambda: call(*world), repeats)


def _partial_correlation(nodes, repeats, target):
    world = _world(nodes)
    ours = _timed(linear, world, max(repeats, 3))
    peers = {"ergodic": _timed(ergodic_test, world, repeats), "pgmpy": _timed(pgmpy_test, world, repeats)}
    rival = "pgmpy" if nodes == 300 else min(peers, key=lambda name: statistics.median(peers[name]))
    for name, times in peers.items():
        what = f"Partial correlation, {nodes} nodes: speed-up over {name}"
        yield ratio(what, times, ours, at_least=target if name == rival else None)


def _local_basis(nodes, repeats):
    world = _world(nodes)
    peer, ours = (_timed(call, world, repeats) for call in (ergodic_test, partial(default, basis="local")))
    what = f"Default with the local basis, {nodes} nodes: speed-up over ergodic's linear test"
    return ratio(what, peer, ours, at_least=1)


def run(quick):
    for size in [(10, 1, 2)] if quick else [(10, 15, 2), (100, 3, 10), (300, 1, 10)]:
        yield from _partial_correlation(*size)
    yield _local_basis(10 if quick else 100, 1 if quick else 5)
