"""The default test against its peers, on the same worlds of 1,000 rows, at α = 0.05.

Each peer answers the Shipley claims, which are combined by Simes' rule like ours; ergodic and pgmpy also give
their own graph test, Fisher's C. A pair such as "3/100, 85/100" is false alarms, then power. A peer that
raises an error has not rejected. Its power is not measured where its false alarms are plainly over 10%. The
lead is the default's power less a peer's on that peer's own worlds, for the worst such comparison among peers
with at most 10% false alarms. With few worlds it is rough: one world in forty is 2.5 points.

Each peer gets a fixed number of claims, so slower peers and larger graphs get fewer than 400 worlds, and none
where fewer than ten would fit. `gsq` runs on discrete tables only. `kci`, dowhy's two tests and pgmpy's test for mixed
columns are too slow to judge on each generator. They are pooled over the 8-node generators, at 250 rows and
twice the omitted effect. dowhy's falsifier, which repeats its test for every relabelling, is not run here.
"""

import warnings
from collections import defaultdict
from functools import cache, partial

import numpy as np
from benchmarks.figures import FIRST_SEED, fact, number, seeds
from benchmarks.generators import GENERATORS, OMIT
from benchmarks.peers import PEERS, suits
from benchmarks.trials import FAMILIES, FAMILY_OMIT, family
from joblib import Parallel, delayed
from scipy import stats

import disproof

TITLE = "Against the peers"
MAKERS = {**{name: family(name) for name in FAMILIES}, **GENERATORS}
CLAIMS_ALLOWED = {"ergodic": 25_000, "pgmpy": 12_000, "fisherz": 60_000, "gsq": 60_000, "rcit": 900}
POOLED_SEEDS = {"kci": 2, "dowhy's kernel test": 3, "dowhy's GCM": 1, "pgmpy": 2}
FIRST_LOOK, MOST_ALARMS = 20, 0.1


def _world(name, seed, rows, wrong):
    omit = OMIT.get(name, FAMILY_OMIT) * np.sqrt(1000 / rows) if wrong else 0.0
    return MAKERS[name](seed, rows=rows, omit=omit)[:2]


def _our_rejection(*world):
    return disproof.test_graph(*_world(*world), progress=False).rejected


def _peer_rejections(peer, name, seed, rows, wrong):
    """Whether the peer rejects under each of its rules; nothing if it fails."""
    graph, data = _world(name, seed, rows, wrong)
    np.random.seed(seed)  # noqa: NPY002 (the peers draw from the global generator)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return {rule: p_value <= 0.05 for rule, p_value in PEERS[peer](graph, data).items()}
        except (ArithmeticError, AssertionError, ValueError):
            return {}


def _on_each(trial, worlds):
    return Parallel()(delayed(trial)(*world) for world in worlds)


def _by_rule(answers):
    rules = dict.fromkeys(rule for answer in answers for rule in answer)
    return {rule: [answer.get(rule, False) for answer in answers] for rule in rules}


def _share(hits):
    return f"{sum(hits)}/{len(hits)}"


def _plainly_over(answers):
    alarms = [sum(hits) for hits in _by_rule(answers).values()]
    return all(stats.binom.sf(count - 1, len(answers), MOST_ALARMS) < 0.05 for count in alarms)


def _contest(peer, true_worlds, wrong_worlds):
    """For each of the peer's rules its false alarms and detections, and all of that in words."""
    trial = partial(_peer_rejections, peer)
    on_true = _on_each(trial, true_worlds[:FIRST_LOOK])
    if not _plainly_over(on_true):
        on_true += _on_each(trial, true_worlds[FIRST_LOOK:])
    on_wrong = [] if _plainly_over(on_true) else _on_each(trial, wrong_worlds)
    found = defaultdict(list, _by_rule(on_wrong))
    scores = {f"{peer} ({rule})": (alarms, found[rule]) for rule, alarms in _by_rule(on_true).items()}
    words = [f"{who} {', '.join(_share(hits) for hits in score if hits)}" for who, score in scores.items()]
    if failures := [*on_true, *on_wrong].count({}):
        words.append(f"{peer} failed on {failures} worlds")
    return scores, words


@cache
def _example(name):
    return _world(name, FIRST_SEED, 1000, False)


def _too_slow(peer, name):
    """pgmpy fits random forests where text and numbers mix."""
    return peer == "pgmpy" and name in ("mixed", "many_levels")


def _worlds_allowed(peer, name):
    graph, data = _example(name)
    if _too_slow(peer, name) or not suits(peer, data):
        return 0
    count = CLAIMS_ALLOWED[peer] // len(disproof.as_graph(graph).claims())
    return count if count >= 10 else 0


def _on_generator(name, most):
    counts = {peer: min(_worlds_allowed(peer, name), most) for peer in CLAIMS_ALLOWED}
    true, wrong = ([(name, seed, 1000, side) for seed in seeds(max(counts.values()))] for side in (False, True))
    our_alarms, our_finds = _on_each(_our_rejection, true), _on_each(_our_rejection, wrong)
    lines, leads = [f"default {_share(our_alarms)}, {_share(our_finds)}"], []
    for peer, count in counts.items():
        scores, words = _contest(peer, true[:count], wrong[:count])
        lines += words
        for who, (alarms, finds) in scores.items():
            if finds and np.mean(alarms) <= MOST_ALARMS:
                leads.append((100 * (sum(our_finds[:count]) - sum(finds)) / count, -count, who))
    yield fact(name, "; ".join(lines))
    if leads:
        lead, count, who = min(leads)
        yield number(f"{name}: lead", round(lead, 1), unit=" points", at_least=-5, runs=-count, detail=f"over {who}")
    else:
        yield fact(f"{name}: lead", "no peer kept its false alarms to 10%")


def _pooled(peer, names, count):
    small = [name for name in names if len(_example(name)[0]) <= 8 and (peer != "pgmpy" or _too_slow(peer, name))]
    drawn = [(name, seed) for seed in seeds(count) for name in small if suits(peer, _world(name, seed, 250, False)[1])]
    true, wrong = ([(name, seed, 250, side) for name, seed in drawn] for side in (False, True))
    ours = ", ".join(_share(_on_each(_our_rejection, worlds)) for worlds in (true, wrong))
    return fact(f"Pooled at 250 rows: {peer}", "; ".join([f"default {ours}", *_contest(peer, true, wrong)[1]]))


def run(quick):
    for name in ("linear", "asia") if quick else MAKERS:
        yield from _on_generator(name, 1 if quick else 400)
    for peer, count in [("dowhy's kernel test", 1)] if quick else POOLED_SEEDS.items():
        yield _pooled(peer, ["linear"] if quick else MAKERS, count)
