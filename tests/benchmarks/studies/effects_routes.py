"""Each route to an effect. The plant is `datasets.ore_plant`, whose effect is 10. The published studies come from the
`causaldata` package and go through `audit`. A negative control shares a hidden cause with the treatment and the outcome
(2,000 rows, all loadings 0.5); a harmless fault is an undrawn arrow between two adjusted columns.
"""

import numpy as np
import pandas as pd
from benchmarks.figures import fact, rate, repeat
from effects.published import CARD, LALONDE_TRIAL, card, lalonde, nhefs
from statsmodels.sandbox.regression.gmm import IV2SLS

from disproof import as_graph, audit, datasets, effect_range
from disproof.effects.records import estimate_text

TITLE = "Effects: routes and published answers"
ENDS = "feed_rate", "energy"


def covers(effect, truth):
    return effect.interval[0] <= truth <= effect.interval[1]


def drawn_confounder(seed):
    plant = datasets.ore_plant(hidden_hardness=1, rng=seed)
    found = effect_range(as_graph(plant.graph).add_edge(ENDS[0], "<->", ENDS[1]), plant.data, *ENDS)
    covered = {one.route for one in found.effects if covers(one, plant.true_effect)}
    return "front door" in covered, "instrument" in covered


def with_trial(seed):
    plant = datasets.ore_plant(hidden_hardness=1, events=True, rng=seed)
    options = {"regime": plant.regime, "targets": plant.targets, "baseline": plant.baseline}
    found = effect_range(plant.graph, plant.data, *ENDS, threshold=0.8 * plant.true_effect, **options)
    right = found.decision == "above" and found.effects[0].route == "experiment"
    return right, found.decision == "below", found.routes_disagree, covers(found.effects[0], plant.true_effect)


def true_graph(seed):
    plant = datasets.ore_plant(rng=seed)
    found = effect_range(plant.graph, plant.data, *ENDS, threshold=0.8 * plant.true_effect)
    return found.routes_disagree, found.contradicted, found.decision == "above"


def negative_control(seed):
    hidden, x, y, n = np.random.default_rng(seed).normal(size=(4, 2000))
    data = pd.DataFrame({"x": x, "y": y, "n": n}).add(0.5 * hidden, axis=0)
    found = effect_range(["x -> y", "n"], data, "x", "y", threshold=0)
    return found.decision == "unknown" and found.negative_controls == ("n",)


def harmless_fault(seed):
    a, b, x, y = np.random.default_rng(seed).normal(size=(4, 1000))
    data = pd.DataFrame({"a": a, "b": a + b, "x": x + a + b, "y": x + 2 * (a + b) + y})
    found = effect_range(["a -> x -> y", "b -> x", "a -> y", "b -> y"], data, "x", "y", threshold=0.5)
    return found.decision == "above" and bool(found.elsewhere)


def audited(study, **options):
    graph, data, treatment, outcome = study
    result = audit(graph, data, treatment=treatment, outcome=outcome, **options)
    effect = result.checks["effect_range"].effects[0]
    return result.answer, effect, f"{estimate_text(effect.estimate, effect.interval, 0.05)}; answer {result.answer!r}"


def published():
    answer, effect, text = audited(lalonde())
    yield fact("LaLonde, all rows", f"{effect.estimand}: {text}", target="no decision", met=answer == "unknown")
    _, effect, text = audited(lalonde(), target_units="att")
    met = effect.estimate > 0 and covers(effect, LALONDE_TRIAL)
    yield fact("LaLonde, the treated", text, target="above 0, and holds 1,794", met=met)
    answer, effect, text = audited(nhefs())
    yield fact("NHEFS", text, target="about 3.5, decided", met=abs(effect.estimate - 3.5) < 0.25 and answer == "above")
    _, effect, text = audited(card())
    rows = card()[1].dropna().astype(float).assign(one=1.0)
    theirs = IV2SLS(rows.lwage, rows[["educ", "one", *CARD]], rows[["nearc4", "one", *CARD]]).fit().params["educ"]
    met = effect.through == ("nearc4",) and covers(effect, theirs)
    yield fact("Card", f"by {effect.through[0]}: {text}", target=f"holds 2SLS's {theirs:.3f}", met=met)


def run(quick):
    runs, fewer = (4, 4) if quick else (200, 60)
    for route, covered in zip(("front door", "instrument"), zip(*repeat(drawn_confounder, runs))):
        yield rate(f"Plant with its hidden cause drawn: the {route} covers", covered, at_least=0.92)
    right, wrong, disagree, covered = zip(*repeat(with_trial, fewer))
    yield rate("Plant with an undrawn hidden cause and a trial: above 8, by the trial", right, at_least=0.9)
    yield rate("The same: below 8", wrong, at_most=0)
    yield rate("The same: the routes disagree", disagree)
    yield rate("The same: the trial covers", covered)
    disagree, contradicted, decided = zip(*repeat(true_graph, fewer))
    yield rate("True plant: the routes disagree", disagree, at_most=0.05)
    yield rate("True plant: called contradicted", contradicted, at_most=0.075)
    yield rate("True plant: above 8", decided)
    yield rate("A negative control is named, and nothing is decided", repeat(negative_control, fewer))
    yield rate("A harmless fault is named, and the decision stands", repeat(harmless_fault, fewer))
    yield from () if quick else published()
