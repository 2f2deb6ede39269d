"""The defaults on 23 published tables from `causaldata`, statsmodels and scikit-learn, in their stored order.

No call is told anything about the rows. Planted claims and placebos use the first 3,000 rows of each of 22 sets;
`tests/benchmarks/published.py` lists them with their columns.

- **Planted claims.** Boosted trees (100 of depth 3) are fitted to two real targets. Two children are their
  predictions plus residuals drawn afresh, so they are independent given the real causes. For power and coverage, an
  arrow joins them that an oracle would see at z = 3.5, and so find in 94% of runs.
- **Placebos.** A column of the set stands beside a column of another. The two must not be called dependent.
- **Experiments.** A randomised trial is thinned so that its covariates confound it. The interval should hold the whole
  trial's result. The rows are a part of that trial, so a right interval does so in more than 95% of runs.

The peers are causal-learn's Fisher z and RCIT. One holds its level on a set if it raises at most 12% false alarms
there, and never fails. A run without an answer is no false alarm, but it counts against power and coverage.
"""

import warnings

import numpy as np
from benchmarks.figures import fact, number, rate, repeat
from benchmarks.published import SETS, TRIALS, numeric, placebo, planted, thinned

import disproof
from disproof.options import seeded_globals

TITLE = "Published data"
Z = 3.5
_CAUSES = {
    "planted": "The children share dozens of jumps, each too small to find. What the fit misses looks like a "
    "dependence.",
    "placebo": "The set is sorted by one of its columns. Beside a column that drifts, that cannot be told from a table "
    "which is sorted by a cause.",
}
PEERS = ("fisherz", "rcit")


def verdict(question):
    return disproof.test_graph(question.graph, question.data, progress=False).verdict


def covers(question):
    low, high = disproof.effect_range(question.graph.add_edge("a", "b"), question.data, "a", "b").interval
    return low <= question.effect <= high and np.isfinite(high - low)


def peer_rejects(method, question, seed):
    from causallearn.utils.cit import CIT

    rows = numeric(question.data.dropna()).to_numpy()
    with seeded_globals(seed), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return CIT(rows, method)(rows.shape[1] - 2, rows.shape[1] - 1, list(range(rows.shape[1] - 2))) <= 0.05
        except np.linalg.LinAlgError:  # RCIT, where most rows tie
            return np.nan


def _best_peer(name, runs):
    """The name and power of the strongest peer that holds its level, or None."""

    def share(method, z):
        return np.mean(repeat(lambda seed: peer_rejects(method, planted(name, seed, z), seed), runs))

    sound = {method: share(method, Z) for method in PEERS if share(method, 0.0) <= 0.12}
    return max((item for item in sound.items() if item[1] >= 0), key=lambda item: item[1], default=None)


def _measure(name, null_runs, runs):
    return {
        "planted": np.array(repeat(lambda seed: verdict(planted(name, seed)), null_runs)),
        "placebo": np.array(repeat(lambda seed: verdict(placebo(name, seed)), null_runs)),
        "power": np.array(repeat(lambda seed: verdict(planted(name, seed, Z)), runs)) == "rejected",
        "covers": np.array(repeat(lambda seed: covers(planted(name, seed, Z)), runs)),
        "peer": _best_peer(name, runs),
    }


def _false_alarms(found, kind, title):
    pooled = np.concatenate([own[kind] for own in found.values()])
    yield rate(f"{title}: false alarms, pooled", pooled == "rejected", at_most=0.075)
    worst = max(found, key=lambda name: np.mean(found[name][kind] == "rejected"))
    what = f"{title}: false alarms on the worst set, {worst}"
    yield rate(what, found[worst][kind] == "rejected", at_most=0.12, cause=_CAUSES[kind])
    yield rate(f"{title}: untestable", pooled == "untestable")


def run(quick):
    # With fewer runs, the worst of 22 sets is mostly the unluckiest.
    null_runs, runs = (3, 2) if quick else (400, 50)
    found = {name: _measure(name, null_runs, runs) for name in SETS}
    yield from _false_alarms(found, "planted", "Planted claims")
    yield from _false_alarms(found, "placebo", "Placebos")
    yield rate("Planted arrows: found", np.concatenate([own["power"] for own in found.values()]))
    leads = [own["power"].mean() - own["peer"][1] for own in found.values() if own["peer"]]
    what, detail = "Planted arrows: lead over the best peer that holds its level", f"mean of {len(leads)} sets"
    yield number(what, 100 * np.mean(leads), unit=" points", at_least=-5, runs=runs * len(leads), detail=detail)
    covered = np.concatenate([own["covers"] for own in found.values()])
    yield rate("Planted arrows: 95% intervals that cover", covered, at_least=0.9)
    for name in TRIALS:
        covered = repeat(lambda seed, name=name: covers(thinned(name, seed)), null_runs)
        yield rate(f"Thinned {name}: 95% intervals that cover", covered, at_least=0.9)
    for name, own in found.items():
        alarms = (f"{np.sum(own[kind] == 'rejected')}/{null_runs}" for kind in ("planted", "placebo"))
        peer = (
            "no peer holds its level" if own["peer"] is None else f"{own['peer'][0]} {own['peer'][1] * runs:.0f}/{runs}"
        )
        words = "false alarms {} planted, {} placebo".format(*alarms)
        yield fact(name, f"{words}; found {own['power'].sum()}/{runs} ({peer}); covered {own['covers'].sum()}/{runs}")
