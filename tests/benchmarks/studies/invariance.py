"""`test_invariance` at its defaults on 3,000 rows: the simulated plant at three sites, and five nodes with curved
mechanisms, an interaction and uneven noise, whose root shifts by 1.5 standard deviations between three environments.
"""

from functools import partial

from benchmarks import shifted
from benchmarks.figures import rate, repeat
from support import tool

from disproof import test_invariance

TITLE = "Sites and seasons"


def on_plant(seed, options=None, allow_for_events=False, **faults):
    plant = tool("plant").make_plant(seed, sites=3, **faults)
    events = {"regime": "event", "targets": plant.events} if allow_for_events else {}
    return test_invariance(plant.graph, plant.data, **{"environment": "site", **events, **(options or {})}).unstable


def on_curves(seed, **world):
    return test_invariance(list(shifted.GRAPH), shifted.curved(seed, **world), environment="group").unstable


TRUE_GRAPHS = {
    "plant": (on_plant, 0.075),
    "plant, persistence 0.9": (partial(on_plant, persistence=0.9), 0.1),
    "plant, persistence 0.9, time= and cluster=site": (
        partial(on_plant, persistence=0.9, options={"time": "time", "cluster": "site"}),
        0.1,
    ),
    "plant, persistence 0.9, sites and periods": (
        partial(on_plant, persistence=0.9, options={"environment": ["site", "time"]}),
        0.1,
    ),
    "plant with events, declared": (partial(on_plant, events=True, allow_for_events=True), 0.075),
    "plant with events, undeclared": (partial(on_plant, events=True), 0.075),
    "curved mechanisms": (on_curves, 0.075),
    "curved mechanisms, skewed noise": (partial(on_curves, tails="skewed"), 0.075),
}
CAUSES = {"plant": "Chance, it seems: 600 other seeds gave 4.2%."}
WRONG_GRAPHS = {
    "Hidden hardness": (partial(on_plant, hidden_hardness=1), 0.95),
    "Its noisy lab stand-in": (partial(on_plant, hidden_hardness=1, lab_noise=1), 0.9),
    "Hidden hardness, with declared events": (
        partial(on_plant, hidden_hardness=1, events=True, allow_for_events=True),
        0.95,
    ),
    "Hidden hardness, persistence 0.9": (partial(on_plant, hidden_hardness=1, persistence=0.9), 0.9),
}


def run(quick):
    runs = 4 if quick else 200
    for name, (trial, most) in TRUE_GRAPHS.items():
        yield rate(f"False alarms: {name}", repeat(trial, runs), at_most=most, cause=CAUSES.get(name, ""))
    for name, (trial, least) in WRONG_GRAPHS.items():
        yield rate(f"{name}: energy is named", ["energy" in nodes for nodes in repeat(trial, runs)], at_least=least)
