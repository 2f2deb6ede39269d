"""How often the default test rejects a true graph on long tables, where a small bias in a fit would show.

The worlds are the seven shared families at 8 nodes, and α = 0.05.
"""

import numpy as np
from benchmarks.figures import rate
from benchmarks.trials import FAMILIES, family, rejections

TITLE = "False alarms on long tables"


def run(quick):
    for rows, count in [(10_000, 1)] if quick else [(10_000, 400), (100_000, 100)]:
        pooled = []
        for name in FAMILIES:
            pooled.append(rejections(family(name), count, rows=rows))
            yield rate(f"{name}, {rows:,} rows", pooled[-1], at_most=0.075)
        yield rate(f"All seven, pooled, {rows:,} rows", np.concatenate(pooled))
