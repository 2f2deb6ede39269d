"""The default test against release 0.1.0, which had one fixed basis, and against causal-learn's KCI.

The seven families are 10 worlds each, of 8 nodes and 1,000 rows. The single claims are those of the cases
`slope_changes_sign`, `wiggle` and `fast_wiggle`. Memory is the peak that tracemalloc sees during the call.
"""

import tracemalloc

import numpy as np
import pandas as pd
from benchmarks.figures import FIRST_SEED, number, ratio, seeds, timings
from benchmarks.release import RELEASE, now_and_then
from benchmarks.trials import FAMILIES, family
from causallearn.utils.cit import CIT
from simulators import ordinary

import disproof

TITLE = "The speed of the growing fit"
TIMED = True
_MORE_WORK = (
    "The starting fits and scores cost what they did. Growth and the second look add over a quarter of the time, the "
    "further tests a tenth, and finding how the rows hang together most of the rest."
)


def run(quick):
    worlds = [tuple(family(name)(seed)[:2]) for name in FAMILIES for seed in seeds(1 if quick else 10)]
    call = "for world in worlds: disproof.test_graph(*world)"
    now, then = now_and_then(call, setup=call, repeats=5, worlds=worlds)
    yield ratio(f"The seven families, against {RELEASE}", now, then, at_most=1, cause=_MORE_WORK)

    rng = np.random.default_rng(FIRST_SEED)
    for case, leak in ((ordinary.slope_changes_sign, 0.2), (ordinary.wiggle, 0.35), (ordinary.fast_wiggle, 0.35)):
        world = case(rng, leak)
        array = world.data[["x", "y", "z0", "z1"]].to_numpy()
        ours = timings(lambda world=world: disproof.test_graph(world.graph, world.data), 9)
        theirs = timings(lambda array=array: CIT(array, "kci")(0, 1, [2, 3]))
        yield ratio(f"{case.__name__}: speed-up over KCI", theirs, ours, at_least=50)

    rows, levels = (2000, 100) if quick else (20_000, 1000)
    a, b = rng.integers(levels, size=(2, rows))
    x, y = rng.normal(size=levels)[a] + rng.normal(size=levels)[b] + rng.normal(size=(2, rows))
    graph, data = ordinary.among("ab"), pd.DataFrame({"a": pd.Categorical(a), "b": pd.Categorical(b), "x": x, "y": y})
    now, then = now_and_then("disproof.test_graph(graph, data)", repeats=1, graph=graph, data=data)
    yield ratio(f"Two labels of {levels:,} levels, against {RELEASE}", now, then, at_most=0.1)
    tracemalloc.start()
    disproof.test_graph(graph, data)
    yield number("Their memory", tracemalloc.get_traced_memory()[1] / 1e6, unit=" MB", at_most=200)
    tracemalloc.stop()
