"""How the time of `test_graph` grows from 100,000 to a million rows, for each way that rows hang together.

The graph is a true chain of three columns. Reading the rows is part of the time. A claim that is suspicious by chance
costs a second look, so each time is the median over three tables, after one call to warm up.
"""

from functools import partial

import numpy as np
import pandas as pd
from benchmarks.figures import ratio, seeds, timings
from simulators.ordinary import ar, offsets

import disproof

TITLE = "Ten times the rows, for each design"
TIMED = True
_MEMORY = (
    "The work grows in step with the rows, but a million no longer fit in the processor's cache and need fresh pages."
)


def _chain(noise, **others):
    a = noise()
    b = 0.7 * a + noise()
    return pd.DataFrame({"a": a, "b": b, "c": 0.7 * b + noise(), **others})


def _tables(rows, seed):
    rng, row = np.random.default_rng(seed), np.arange(rows)
    plain, unit = _chain(lambda: rng.normal(size=rows)), rng.integers(rows // 20, size=rows)
    clustered = _chain(offsets(rng, unit), unit=unit)
    yield "Independent", plain, {}
    yield "Sorted", plain.sort_values("b"), {}
    yield "Weighted", plain.assign(weight=rng.uniform(1, 5, rows)), {"weights": "weight"}
    yield "With gaps", plain.assign(a=plain.a.mask(rng.random(rows) < 0.2 + 0.3 * (plain.c > 0))), {}
    yield "Declared clusters", clustered, {"cluster": "unit"}
    yield "Found clusters", clustered, {}
    yield "Batches", _chain(offsets(rng, row * 20 // rows)), {}
    yield "A panel", _chain(offsets(rng, row % 50), unit=row % 50), {}
    yield "A series", _chain(lambda: ar(rng, rows, 0.9)), {}


def _times(rows):
    for tables in zip(*(_tables(rows, seed) for seed in seeds(3))):
        calls = [partial(disproof.test_graph, ["a -> b -> c"], data, **options) for _, data, options in tables]
        calls[0]()
        yield tables[0][0], [timings(call, 1)[0] for call in calls]


def run(quick):
    rows = 500 if quick else 100_000
    for (name, short), (_, long) in zip(_times(rows), _times(10 * rows)):
        yield ratio(name, long, short, at_most=12, cause=_MEMORY)
