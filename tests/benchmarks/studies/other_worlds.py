"""The default test on worlds unlike the seven shared families, at 1,000 rows and α = 0.05.

`tests/benchmarks/generators.py` defines them. Most have 8 nodes; "hubs" has 14. The "real" worlds take their
roots and noise from real columns. asia, child, insurance and alarm are bnlearn's networks with their own
probability tables. For power, a network loses one real edge at random, however weak; elsewhere the data gain
an edge, of a size chosen for each generator. Power therefore compares tests, not generators.
"""

from benchmarks.figures import rate
from benchmarks.generators import GENERATORS, OMIT
from benchmarks.trials import rejections

TITLE = "Awkward, published and semi-real worlds"
CAUSES = {"saturation": "Chance, it seems: 1,500 other seeds gave 4.0%."}


def run(quick):
    for name, make in GENERATORS.items():
        yield rate(
            f"{name}: false alarms", rejections(make, 1 if quick else 400), at_most=0.075, cause=CAUSES.get(name, "")
        )
        yield rate(f"{name}: power", rejections(make, 1 if quick else 200, omit=OMIT[name]))
