"""What a constant or a rule buys: the same worlds with it, and with it changed. `docs/methods/` quotes these counts.

From `tests/`, `python -m benchmarks.ablations NAME ...` prints them. Each name takes about a minute.
"""

import sys
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
from benchmarks.figures import seeds
from benchmarks.generators import GENERATORS
from benchmarks.studies import constraints, invariance
from benchmarks.trials import FAMILIES, FAMILY_OMIT, family
from simulators import fits

from disproof import test_graph
from disproof.checks.constraints.answers import Doubt
from disproof.independence import Pairing
from disproof.independence.default.flexible import _pairing


def _rejects(makers, seed, **world):
    graph, data, _ = makers[seed % len(makers)](seed, **world)
    return test_graph(graph, data, progress=False).rejected


def _finds_cancelled(seed):
    faults = [fault for own in fits.FAULTS.values() for fault in own]
    world = fits.faulty(faults[seed % len(faults)], np.random.default_rng(seed), True)
    return test_graph(world.graph, world.data, progress=False).rejected


def _constraint(name, *, leaking=False):
    make, leak = constraints.WORLDS[name]
    return partial(constraints._rejected, make, leak if leaking else 0)


_SEVEN = [family(name) for name in FAMILIES]
_OTHERS = [make for name, make in GENERATORS.items() if name not in ("insurance", "alarm", "child", "hubs")]
_FAMILIES = {
    "false alarms, seven families": (partial(_rejects, _SEVEN), 420),
    "power, seven families": (partial(_rejects, _SEVEN, omit=FAMILY_OMIT), 280),
}
_FALSE_ALARMS = {"false alarms, other worlds of 300 rows": (partial(_rejects, _OTHERS, rows=300), 300)}
_DEFAULT, _LINEAR = "disproof.independence.default", "disproof.checks.constraints.linear"
# For each name: the values that replace ours, and the trials with their numbers of runs.
ABLATIONS = {
    "equal weights": (
        {f"{_DEFAULT}.flexible.Pairing": lambda spans, weights, widths: Pairing(spans, [1] * len(weights), widths)},
        _FAMILIES,
    ),
    "no guard": (
        {"disproof.independence.scores._GUARD": 1e9},
        {**_FAMILIES, "false alarms, zero-inflated": (partial(_rejects, [GENERATORS["zero_inflated"]], rows=500), 400)},
    ),
    "no clipping": (
        {"disproof.regression.clipping._CLIP_BEYOND_BULK": 1e9},
        {"power, heavy tails": (partial(_rejects, [family("heavy")], omit=FAMILY_OMIT), 300), **_FALSE_ALARMS},
    ),
    "no second look": ({f"{_DEFAULT}.SUSPICIOUS": 0.0}, {**_FAMILIES, **_FALSE_ALARMS}),
    "no further tests": (
        {f"{_DEFAULT}.further_tests._{name}_WEIGHT": 0.0 for name in ("MODIFIER", "CELL", "TABLE")},
        {**_FAMILIES, "power, arrows that cancel": (_finds_cancelled, 120)},
    ),
    "no caps": (
        {"disproof.independence.combining._CAUCHY_CAP": 1 - 1e-15, f"{_DEFAULT}.components._FURTHER_CAP": 1.0},
        _FAMILIES,
    ),
    "no quasi-differences": (
        {"disproof.groups.scores.quasi_differenced_slopes": lambda *_: None},
        {"power, hidden hardness": (partial(invariance.on_plant, hidden_hardness=1, persistence=0.9), 100)},
    ),
    "no doubt from slopes": (
        {f"{_LINEAR}._local_slopes": lambda *_: Doubt("curved_effect", 1.0, 0.0)},
        {
            "false alarms, effects that vary": (_constraint("assumption fails, effects that vary"), 400),
            "false alarms, curved random worlds": (
                lambda seed: constraints._random_world(constraints.RANDOM["curved"][seed % 3], seed),
                900,
            ),
            "power, ratings": (_constraint("tetrads, five-point ratings", leaking=True), 50),
        },
    ),
    "no odds for delays": (
        {f"{_LINEAR}._DELAY_ODDS": 1},
        {
            "false alarms, delayed effect": (_constraint("assumption fails, delayed effect"), 150),
            "power, a series": (_constraint("instruments, a series", leaking=True), 50),
        },
    ),
}


def _count(trial, runs, changes):
    """A trial that returns None had nothing to test."""
    with ExitStack() as stack:
        for target, value in changes.items():
            stack.enter_context(patch(target, value))
        _pairing.cache_clear()
        found = [one for one in map(trial, seeds(runs)) if one is not None]
    return f"{sum(map(bool, found))}/{len(found)}"


if __name__ == "__main__":
    for name in sys.argv[1:] or ABLATIONS:
        changes, trials = ABLATIONS[name]
        for label, (trial, runs) in trials.items():
            print(f"{name}; {label}: {_count(trial, runs, {})} as it is, {_count(trial, runs, changes)} changed")
