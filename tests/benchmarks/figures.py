"""The figures that a study reports, and the ways to measure them.

A study is a module in `studies/` with a `TITLE`, a docstring that states its method, and
`run(quick) -> iterable of Figure`. One that reads the clock sets `TIMED = True`.
"""

from __future__ import annotations

import math
import statistics
import time
from dataclasses import dataclass

from joblib import Parallel, delayed

# Constants were set on seeds below this; studies report on seeds from it upwards.
FIRST_SEED = 100_000


@dataclass(frozen=True)
class Figure:
    """One measured value. `met` is None where there is no target; `cause` explains a miss."""

    what: str
    value: str
    target: str = ""
    met: bool | None = None
    runs: int | None = None
    cause: str = ""


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def repeat(trial, count):
    """`trial(seed)` for `count` reporting seeds, on the workers that the scoreboard was given."""
    return Parallel()(delayed(trial)(seed) for seed in seeds(count))


def _judged(value, at_least, at_most, show):
    if at_least is None and at_most is None:
        return "", None
    words = [f"{sign} {show(bound)}" for sign, bound in (("≥", at_least), ("≤", at_most)) if bound is not None]
    return ", ".join(words), bool((at_least is None or value >= at_least) and (at_most is None or value <= at_most))


def rate(what, hits, *, at_least=None, at_most=None, cause=""):
    """The share of true values in `hits`, with its 95% Wilson interval."""
    hits = [bool(hit) for hit in hits]
    runs, share = len(hits), sum(hits) / len(hits)
    pull = 1.96**2 / runs
    centre, reach = (share + pull / 2) / (1 + pull), math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    target, met = _judged(share, at_least, at_most, lambda bound: f"{100 * bound:.3g}%")
    value = f"{share:.1%} ({100 * max(centre - reach, 0):.1f}–{100 * (centre + reach):.1f})"
    return Figure(what, value, target, met, runs, cause)


def number(what, value, *, unit="", at_least=None, at_most=None, runs=None, detail="", cause=""):
    """Any other quantity; `detail` is shown beside it."""

    def show(amount):
        return f"{amount:,.0f}{unit}" if abs(amount) >= 1000 else f"{amount:.4g}{unit}"

    target, met = _judged(value, at_least, at_most, show)
    return Figure(what, f"{show(value)} ({detail})" if detail else show(value), target, met, runs, cause)


def fact(what, value, *, target="", met=None, cause=""):
    """An observation in words."""
    return Figure(what, str(value), target, None if met is None else bool(met), None, cause)


def timings(call, repeats=3):
    """Wall-clock seconds of each of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def duration(times):
    """The median of `timings`, with their range."""
    scale, unit = (1000, "ms") if statistics.median(times) < 1 else (1, "s")
    middle, low, high = (float(f"{scale * pick(times):.3g}") for pick in (statistics.median, min, max))
    return f"{middle:g} {unit}" + (f" [{low:g}–{high:g}]" if len(times) > 1 else "")


def ratio(what, above, below, *, at_least=None, at_most=None, cause=""):
    """How many times as long the `timings` `above` are as those `below`, by medians."""
    value = float(f"{statistics.median(above) / statistics.median(below):.3g}")
    detail = f"{duration(above)} against {duration(below)}"
    runs = min(len(above), len(below))
    return number(what, value, unit="×", at_least=at_least, at_most=at_most, runs=runs, detail=detail, cause=cause)
