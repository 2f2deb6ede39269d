"""The default test on worlds unlike the seven shared families, at 1,000 rows and α = 0.05.

`tests/benchmarks/generators.py` defines them. Most have 8 nodes; "hubs" has 14. The "real" worlds take their
roots and noise from real columns. asia, child, insurance and alarm are bnlearn's networks with their own
probability tables. For power, a network loses one real edge at random, however weak; elsewhere the data gain
an edge, of a size chosen for each generator. Power therefore compares tests, not generators. No constant
was set on any seed of gates, plateaus, bottlenecks, neural, likert or infinite_variance. A generator that is over
the limit on its 400 worlds is also run on the next 2,000, which tell chance from a fault.
"""

from dataclasses import replace

from benchmarks.figures import rate
from benchmarks.generators import GENERATORS, OMIT
from benchmarks.trials import rejections

TITLE = "Awkward, published and semi-real worlds"
WORLDS, FURTHER_WORLDS, LIMIT = 400, 2000, 0.075


def run(quick):
    for name, make in GENERATORS.items():
        alarms = rate(f"{name}: false alarms", rejections(make, 1 if quick else WORLDS), at_most=LIMIT)
        if alarms.met or quick:
            yield alarms
        else:
            hits = rejections(make, WORLDS + FURTHER_WORLDS)[WORLDS:]
            further = rate(f"{name}: false alarms on further worlds", hits, at_most=LIMIT)
            yield replace(alarms, cause=f"The next {FURTHER_WORLDS:,} worlds gave {further.value}.")
            yield further
        yield rate(f"{name}: power", rejections(make, 1 if quick else 200, omit=OMIT[name]))
