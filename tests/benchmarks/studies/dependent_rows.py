"""False alarms and power where rows are serial, clustered, sorted or incomplete, at α = 0.05.

The plant has 3,000 rows, and every noise term is AR(1) with the stated persistence. Other worlds have 1,000
rows. Clustered worlds are linear, with each unit's offsets added either to the logged values or to the noise;
for power they lose a real edge. Sorted and shuffled worlds are compared with the same worlds under
`time=False`. Gaps fall completely at random. Lagged windows come from a chain of three autoregressions.
Coverage is that of the 95% interval for a known partial correlation between Gaussian columns.
"""

from functools import partial

import numpy as np
from benchmarks import dependent_worlds as worlds
from benchmarks.figures import number, rate, repeat
from benchmarks.trials import FAMILY_OMIT, family, rejections, verdicts

import disproof

TITLE = "Dependent, sorted and incomplete rows"


def _plant(count):
    for persistence, limit in ((0.5, 0.08), (0.9, 0.08), (0.98, 0.12)):
        found = verdicts(partial(worlds.plant, persistence), count, rows=3000)
        yield rate(f"Plant at persistence {persistence}: false alarms", found == "rejected", at_most=limit)
    yield rate(f"Plant at persistence {persistence}: untestable", found == "untestable")
    found = rejections(partial(worlds.plant, 0.9), count, rows=3000, omit=1)
    yield rate("Plant at persistence 0.9 without ambient_temperature → energy: power", found, at_least=0.95)


def _named_tests(count):
    plant = partial(worlds.plant, 0.9)
    for test, data, make, rows, runs in (
        ("partial_correlation", "the plant", plant, 3000, count),
        ("degenerate_gaussian", "the plant", plant, 3000, count),
        ("g_squared", "two-valued columns", worlds.persistent_categories, 1000, count),
        ("gcm", "1,000 rows of the plant", plant, 1000, max(count // 4, 1)),
    ):
        alarms = rejections(make, runs, rows=rows, test=test)
        yield rate(f"{test} on {data} at persistence 0.9: false alarms", alarms, at_most=0.08)


def _clusters(count):
    for layout, units, equal in (("200 units of 5 rows", 200, True), ("12 unequal units", 12, False)):
        for place, in_noise in (("logged values", False), ("noise", True)):
            make, what = partial(worlds.clustered, units, equal, in_noise), f"{layout}, offsets in the {place}"
            yield rate(f"{what}: false alarms", rejections(make, count, cluster="unit"), at_most=0.08)
            yield rate(f"{what}: power", rejections(make, max(count // 4, 1), omit=1, cluster="unit"))


def _orders(count):
    def power(make, **options):
        runs = max(count // 2, 1)
        both = [rejections(make(name), runs, omit=FAMILY_OMIT, **options) for name in ("linear", "mixed")]
        return np.concatenate(both)

    independent = power(family, time=False)
    yield rate("Linear and mixed worlds with time=False: power", independent)
    for order, words in (
        ("shuffled", "shuffled"),
        ("any column", "sorted by any one column"),
        ("cause", "sorted by the omitted edge's cause"),
        ("effect", "sorted by the omitted edge's effect"),
    ):
        found = power(lambda name, order=order: partial(worlds.reordered, name, order))
        change, detail = round(100 * (found.mean() - independent.mean()), 2), f"to {found.mean():.1%}"
        what = f"The same, {words}: change in power"
        yield number(what, change, unit=" points", at_least=-3, at_most=3, runs=len(found), detail=detail)
    alarms = rejections(partial(worlds.reordered, "mixed", "any column"), count)
    yield rate("Mixed worlds sorted by any one column: false alarms", alarms, at_most=0.08)


def _gaps(count):
    for share in (0.01, 0.2):
        make, what = partial(worlds.with_gaps, "mixed", share), f"Mixed worlds with {share:.0%} of cells missing"
        yield rate(f"{what}: false alarms", rejections(make, count), at_most=0.08)
        yield rate(f"{what}: power", rejections(make, max(count // 4, 1), omit=FAMILY_OMIT))


def _window_rejected(omit, seed):
    edges, series, _ = worlds.lagged_chain(seed, 1000, omit)
    return disproof.test_graph(*disproof.lagged(edges, series, max_lag=2), progress=False).rejected


def _lags(count):
    yield rate("Lagged windows: false alarms", repeat(partial(_window_rejected, 0.0), count), at_most=0.08)
    yield rate("Lagged windows: power", repeat(partial(_window_rejected, 0.15), max(count // 4, 1)))


def _covered(correlation, persistence, seed):
    z, first, second = worlds.persistent_noise(3, 1000, persistence, np.random.default_rng(seed))
    data = {"z": z, "x": z + first, "y": correlation * first + np.sqrt(1 - correlation**2) * second - z}
    claims = disproof.test_graph(["z -> x", "z -> y"], data).implications
    return any(claim.interval[0] <= correlation <= claim.interval[1] for claim in claims)


def _coverage(count):
    for persistence in (0, 0.9):
        for correlation in (0, 0.1, 0.3, 0.7):
            what = f"Interval covers an effect of {correlation} at persistence {persistence}"
            yield rate(what, repeat(partial(_covered, correlation, persistence), count))


def run(quick):
    for part in (_plant, _named_tests, _clusters, _orders, _gaps, _lags, _coverage):
        yield from part(2 if quick else 400)
