"""Each public call, through each interface, on a small and a large input, after a warm-up.

Small is a mixed world of 8 nodes and 1,000 rows; large is one of 20 nodes and 10,000 rows. The graph lacks one real
edge, so there is something to find and to repair. Environments, regimes, weights and clusters are random. The log is
a chain of 4 or 8 tanks, with as many rows. The searches are causal-learn's, with our test; `test_holdout` gets a
search that returns the graph at once. Each figure is small, then large.
"""

import tempfile
import warnings
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from benchmarks.figures import FIRST_SEED, duration, fact, timings
from benchmarks.trials import family
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from dowhy import CausalModel, gcm
from scipy.signal import lfilter

import disproof
from disproof import causallearn, dowhy

TITLE = "Every public call"
TIMED = True


class _Inputs:
    def __init__(self, nodes, rows, folder):
        graph, data, _ = family("mixed", nodes)(FIRST_SEED, rows=rows, omit=0.5)
        self.graph, self.data, self.folder, rng = graph, data, Path(folder), np.random.default_rng(FIRST_SEED)
        self.numbers = numbers = [node for node in nx.topological_sort(graph) if data[node].dtype.kind == "f"]
        self.x, self.y = max(((x, y) for x in numbers for y in numbers if x != y), key=lambda p: nx.has_path(graph, *p))
        self.labelled = data.assign(
            group=rng.choice(["first", "second"], rows), weight=rng.uniform(1, 4, rows), unit=np.arange(rows) // 20
        )
        self.holed = data.mask(rng.random(data.shape) < 0.05)
        self.cpdag = disproof.as_graph(graph).cpdag()

        levels = [lfilter([1], [1, -0.8], rng.normal(size=rows))]
        for delay in rng.integers(1, 6, nodes // 3 + 1):
            levels.append(lfilter([1], [1, -0.8], 0.2 * np.roll(levels[-1], delay) + 0.3 * rng.normal(size=rows)))
        self.log = pd.DataFrame({f"tank_{at}": level for at, level in enumerate(levels)})
        self.tanks = nx.path_graph(self.log, nx.DiGraph)


def _graph_tests(own):
    graph, data, test = own.graph, own.data, disproof.test_graph
    text = disproof.as_graph(graph).to_text("dot")
    yield "as_graph, DOT text", partial(disproof.as_graph, text)
    yield "Knowledge.orient", partial(disproof.Knowledge(required=[next(iter(graph.edges))]).orient, own.cpdag)
    yield "lagged", partial(disproof.lagged, [f"{node}[t-1] -> {node}" for node in graph], data)
    yield "test_graph", partial(test, graph, data)
    yield "test_graph, gcm model", partial(test, gcm.StructuralCausalModel(graph), data)
    yield "test_graph, causal-learn CPDAG", partial(test, own.cpdag.to_causallearn(), data)
    yield "test_graph, local basis", partial(test, graph, data, basis="local")
    yield "test_graph, 5% of cells missing", partial(test, graph, own.holed)
    yield "test_graph, weights", partial(test, graph, own.labelled, weights="weight")
    yield "test_graph, clusters", partial(test, graph, own.labelled, cluster="unit")
    yield "test_graph, time=True", partial(test, graph, data, time=True)
    yield "test_graph, the log", partial(test, own.tanks, own.log)
    for name in ("degenerate_gaussian", "gcm"):
        yield f"test_graph, {name}", partial(test, graph, data, name)
    yield "test_graph, partial_correlation", partial(test, graph.subgraph(own.numbers), data, "partial_correlation")
    thirds = data.assign(**{name: pd.qcut(data[name].rank(method="first"), 3) for name in own.numbers})
    yield "test_graph, g_squared", partial(test, graph, thirds, "g_squared")


def _other_checks(own):
    graph, data, x, y = own.graph, own.data, own.x, own.y
    experiment = {"regime": "group", "targets": {"second": x}, "baseline": "first"}
    hub = max(graph, key=graph.out_degree)
    numeric = gcm.StructuralCausalModel(nx.DiGraph(graph.subgraph(own.numbers)))
    for node, causes in numeric.graph.pred.items():
        line = gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor())
        numeric.set_causal_mechanism(node, line if causes else gcm.EmpiricalDistribution())
    gcm.config.disable_progress_bars()
    gcm.fit(numeric, data)
    yield "test_pairs", partial(disproof.test_pairs, graph, data)
    yield "test_holdout", partial(disproof.test_holdout, lambda _: graph, data)
    yield "test_invariance", partial(disproof.test_invariance, graph, own.labelled, environment="group")
    yield "test_interventions", partial(disproof.test_interventions, graph, own.labelled, **experiment)
    unknown = {**experiment, "targets": None}
    yield "test_interventions, unknown targets", partial(disproof.test_interventions, graph, own.labelled, **unknown)
    yield "test_blanket", partial(disproof.test_blanket, graph, data, y)
    yield "test_constraints", lambda: disproof.test_constraints(graph, data.drop(columns=hub), latent=[hub])
    yield "test_directions", lambda: disproof.test_directions(graph, data)
    yield "test_mechanisms", lambda: disproof.test_mechanisms(numeric, data)
    rivals = {"drawn": graph, "reversed": graph.reverse(), "empty": nx.create_empty_copy(graph)}
    yield "compare, three graphs", lambda: disproof.compare(rivals, data)
    yield "repair", partial(disproof.repair, graph, data)


def _effects_and_reports(own):
    graph, data, x, y = own.graph, own.data, own.x, own.y
    audit = partial(disproof.audit, graph, data, treatment=x, outcome=y)
    tested, audited, saved = disproof.test_graph(graph, data), audit(), own.folder / f"{len(data)}.json"
    yield "effect_range", partial(disproof.effect_range, own.cpdag, data, x, y)
    two_valued = data.assign(**{x: data[x] > data[x].median()})
    yield "effect_range, two-valued treatment", partial(disproof.effect_range, own.cpdag, two_valued, x, y)
    yield "sensitivity", partial(disproof.sensitivity, graph, data, x, y)
    yield "step_response", lambda: disproof.step_response(own.tanks, own.log, "tank_0", "tank_2")
    yield "audit", audit
    yield "audit, the log", partial(disproof.audit, own.tanks, own.log, treatment="tank_0", outcome="tank_2")
    yield "Audit.to_html", partial(audited.to_html, own.folder / "audit.html")
    yield "Audit.save and load", lambda: (audited.save(saved), disproof.load(saved))
    yield "GraphTest.plot", lambda: plt.close(tested.plot().figure)


def _in_dowhy(own):
    graph, data, x, y = own.graph, own.data, own.x, own.y
    falsify = partial(dowhy.falsify_graph, graph, data, n_permutations=100)
    given, suggested = data.drop(columns=[x, y]).iloc[:, :2], falsify(suggestions=True)
    yield "dowhy: falsify_graph, 100 permutations", falsify
    yield "dowhy: falsify_graph, with suggestions", partial(falsify, suggestions=True)
    yield "dowhy: apply_suggestions", partial(dowhy.apply_suggestions, graph, suggested)
    yield "dowhy: validate_shipley", partial(dowhy.validate_shipley, graph, data)
    yield "dowhy: refute_graph", lambda: dowhy.refute_graph(CausalModel(data, x, y, graph=graph))
    yield "dowhy: independence_test", partial(dowhy.independence_test, data[x], data[y], given)
    yield "dowhy: to_causal_model", partial(dowhy.to_causal_model, graph, data, x, y)
    yield "dowhy: to_gcm", partial(dowhy.to_gcm, graph)


def _in_causal_learn(own):
    (codes, options), holed = causallearn.encode(own.data), causallearn.encode(own.holed)[0]
    search = partial(pc, indep_test="disproof", show_progress=False, **options)
    yield "causal-learn: encode", partial(causallearn.encode, own.data)
    yield "causal-learn: pc", partial(search, codes)
    yield "causal-learn: pc, 5% of cells missing", partial(search, holed)
    yield "causal-learn: pc, weights", partial(search, codes, weights=own.labelled.weight)
    yield "causal-learn: pc, clusters", partial(search, codes, cluster=own.labelled.unit)
    yield "causal-learn: pc, the log", partial(pc, own.log.to_numpy(), indep_test="disproof", show_progress=False)
    yield "causal-learn: fci", partial(fci, codes, "disproof", show_progress=False, **options)
    context = (own.labelled[["group"]] == "first").to_numpy(float)
    yield "causal-learn: cdnod", partial(cdnod, codes, context, indep_test="disproof", show_progress=False, **options)


PARTS = _graph_tests, _other_checks, _effects_and_reports, _in_dowhy, _in_causal_learn


def run(quick):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        small, large = _Inputs(8, 1000, folder), _Inputs(*((8, 1000) if quick else (20, 10_000)), folder)
        for part in PARTS:
            for (name, call), (_, larger) in zip(part(small), part(large)):
                with redirect_stdout(None):  # fci prints its arrows
                    call()
                    times = timings(call, 1 if quick else 3), timings(larger, 1)
                yield fact(name, "; ".join(map(duration, times)))
