"""The rates of `simulators.ordinary`, as figures."""

import math
import warnings
from dataclasses import replace

import numpy as np
from benchmarks.figures import rate, repeat
from simulators.ordinary import RATES


def rates(group, quick):
    """A rate is missed when it lies more than two standard errors on the wrong side of its target."""
    for own in (own for own in RATES if own.group == group):

        def trial(seed, happens=own.happens):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return bool(happens(np.random.default_rng(seed)))

        hits = repeat(trial, 2 if quick else 400)
        figure = rate(f"{own.case}: {own.name}", hits, **{"at_least" if own.at_least else "at_most": own.bound})
        shortfall = (own.bound - np.mean(hits)) * (1 if own.at_least else -1)
        met = bool(shortfall <= 2 * math.sqrt(own.bound * (1 - own.bound) / len(hits)))
        yield replace(figure, met=met)
