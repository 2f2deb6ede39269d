"""Wall clock, in one run. The five-node comparison is default call against default call, on 2,000 rows simulated from
dowhy's example graph; dowhy uses every core and is run once. Its time on Sachs is extrapolated, not measured: a random
sample of its tests, with the boosted GCM of its notebook, is timed on every core, and scaled to the number of distinct
tests that it makes for 100 permutations. The single call has one conditioning column. Quick mode shrinks the work
too far for the ratios to mean anything.
"""

from functools import partial

import numpy as np
from benchmarks.figures import FIRST_SEED, ratio, timings
from causallearn.utils.cit import CIT
from dowhy.gcm import falsify
from dowhy.gcm.independence_test import generalised_cov_based, kernel_based
from dowhy.gcm.ml import SklearnRegressionModel
from hosts.cases import FIVE, dowhy_falsify, simulate
from joblib import Parallel, delayed
from sklearn.ensemble import GradientBoostingRegressor

from disproof import datasets
from disproof.dowhy import falsify_graph, independence_test

TITLE = "Inside dowhy: speed"
TIMED = True
_GROWTH = "Two thirds of our time go on growing the fits of the drawn graph's own claims, on heavily skewed columns."


def _boosted():
    return SklearnRegressionModel(GradientBoostingRegressor())


def _boosted_gcm(x, y, z=None):
    return generalised_cov_based(x, y, Z=z, prediction_model_X=_boosted, prediction_model_Y=_boosted)


def _dowhy_on_sachs(sachs, permutations, sample_size):
    """The seconds that dowhy would take, and its number of tests."""
    sample, count, rng = [], 0, np.random.default_rng(FIRST_SEED)

    def keep_some(*columns):
        nonlocal count
        count += 1
        if len(sample) < sample_size:
            sample.append(columns)
        elif (slot := rng.integers(count)) < sample_size:
            sample[slot] = columns
        return 0.5

    np.random.seed(FIRST_SEED)  # noqa: NPY002 - dowhy draws its permutations from the global generator
    dowhy_falsify(sachs.graph, sachs.data, keep_some, n_permutations=permutations)

    def run_tests(tests):
        Parallel(n_jobs=-1)(delayed(_boosted_gcm)(*columns) for columns in tests)

    run_tests(sample[:4])  # Starting the workers is not to be scaled up.
    return timings(partial(run_tests, sample), 1)[0] * count / sample_size, count


def run(quick):
    data = simulate(FIVE, 100 if quick else 2000, FIRST_SEED)
    x, y, z = data.X4.to_numpy(), data.X0.to_numpy(), data[["X2"]].to_numpy()
    ours = timings(lambda: independence_test(x, y, z), 51)
    yield ratio("One call: kernel_based over ours", timings(lambda: kernel_based(x, y, z), 5), ours, at_least=300)
    rcit = timings(lambda: CIT(np.column_stack([x, y, z]), "rcit")(0, 1, [2]), 21)
    yield ratio("One call: rcit over ours", rcit, ours, at_least=3)

    ours = timings(lambda: falsify_graph(FIVE, data), 5)
    theirs = timings(lambda: falsify.falsify_graph(FIVE, data, show_progress_bar=False), 1)
    yield ratio("Five nodes: dowhy's default call over ours", theirs, ours, at_least=200)

    sachs, permutations = datasets.sachs(), 2 if quick else 100
    ours = timings(lambda: falsify_graph(sachs.graph, sachs.data, n_permutations=permutations), 1 if quick else 3)
    seconds, count = _dowhy_on_sachs(sachs, permutations, 2 if quick else 80)
    what = f"Sachs: dowhy's {count:,} tests (extrapolated) over our whole call"
    yield ratio(what, [seconds], ours, at_least=500, cause=_GROWTH)
