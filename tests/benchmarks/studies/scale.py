"""How the default test's time and memory grow.

Long tables are additive worlds of 20 nodes, each tested in a new process; peak memory is that whole process's,
with the interpreter and the table. bnlearn's 724-node structure "link" gets linear Gaussian rows, and is set
against ergodic's linear test on a 300-node linear world of 2,000 rows. The job for two workers is a 40-node
additive world, with as many rows as a pilot run says will take one worker a minute. Its time includes
starting the workers.
"""

import networkx as nx
import numpy as np
from benchmarks.figures import FIRST_SEED, duration, fact, number, ratio, timings
from benchmarks.isolation import isolated, time_and_memory
from benchmarks.peers import ergodic_test
from benchmarks.trials import family, linear_rows
from support import shared_path

import disproof

TITLE = "Scale"
TIMED = True
_REFITS = (
    "More rows show more misfit, and a suspicious claim's fit is grown again on up to 50,000 of them. One such claim "
    "takes half of the time."
)
_CROWDING = (
    "The shares are even, but each worker runs about a sixth slower beside the other, and both prepare the columns."
)


def _timed(graph, data, **options):
    return timings(lambda: disproof.test_graph(graph, data, progress=False, **options), 1)


def _long_tables(sizes):
    shorter = None
    for rows, repeats in sizes:
        times, peak, table = isolated(time_and_memory, "additive", 20, rows, repeats)
        what = f"{rows:,} rows by 20 columns"
        if shorter:
            yield ratio(f"{what}: time against a tenth of the rows", times, shorter, at_most=12, cause=_REFITS)
        else:
            yield fact(f"{what}: time", duration(times))
        detail = f"the table is {table / 1e6:.3g} MB"
        yield number(f"{what}: peak memory", round(peak / 1e9, 2), unit=" GB", at_most=2, detail=detail)
        shorter = times


def _wide_graph(structure, peer_nodes):
    graph, rng = nx.read_gml(shared_path(f"data/structures/{structure}.gml")), np.random.default_rng(FIRST_SEED)
    ours = _timed(graph, linear_rows(graph, rng.normal(size=(len(graph), 5000)), rng), basis="local")
    ergodic_test(*family("linear")(FIRST_SEED)[:2])
    world = family("linear", peer_nodes)(FIRST_SEED, rows=2000)
    peer = timings(lambda: ergodic_test(world.graph, world.data), 1)
    what = f"{len(graph)} nodes, 5,000 rows, local basis: speed-up over ergodic on {peer_nodes} nodes"
    return ratio(what, peer, ours, at_least=1)


def _two_workers(nodes, seconds):
    make, pilot_rows = family("additive", nodes), 20_000
    rows = int(pilot_rows * seconds / _timed(*make(FIRST_SEED, rows=pilot_rows)[:2])[0])
    graph, data, _ = make(FIRST_SEED, rows=rows)
    one, two = (_timed(graph, data, n_jobs=workers) for workers in (1, 2))
    return ratio(
        f"{nodes} nodes, {rows:,} rows: speed-up from a second worker", one, two, at_least=1.6, cause=_CROWDING
    )


def run(quick):
    yield from _long_tables([(500, 1), (5000, 1)] if quick else [(10_000, 5), (100_000, 3), (1_000_000, 1)])
    yield _wide_graph("child", 10) if quick else _wide_graph("link", 300)
    yield _two_workers(8, 0.2) if quick else _two_workers(40, 60)
