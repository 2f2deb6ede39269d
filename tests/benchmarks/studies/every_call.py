"""Each public call, through each interface, on a small and a large input, after a warm-up.

Small is a mixed world of 8 nodes and 1,000 rows; large is one of 20 nodes and 10,000 rows. The graph lacks one real
edge, so there is something to find and to repair. Environments and regimes are random labels. The searches are
causal-learn's, with our test; `test_holdout` gets a search that returns the graph at once. Each figure is small,
then large.
"""

import tempfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from benchmarks.figures import FIRST_SEED, duration, fact, timings
from benchmarks.trials import family
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from dowhy import CausalModel, gcm

import disproof
from disproof import causallearn, dowhy

TITLE = "Every public call"
TIMED = True


def _calls(nodes, rows, folder):
    graph, data, _ = family("mixed", nodes)(FIRST_SEED, rows=rows, omit=0.5)
    numbers = [node for node in nx.topological_sort(graph) if data[node].dtype.kind == "f"]
    x, y = max(((x, y) for x in numbers for y in numbers if x != y), key=lambda pair: nx.has_path(graph, *pair))
    labelled = data.assign(group=np.random.default_rng(FIRST_SEED).choice(["first", "second"], rows))
    holed = data.mask(np.random.default_rng(FIRST_SEED).random(data.shape) < 0.1)
    experiment = {"regime": "group", "targets": {"second": x}, "baseline": "first"}
    text, cpdag = disproof.as_graph(graph).to_text("dot"), disproof.as_graph(graph).cpdag()
    codes, options = causallearn.encode(data)
    model, effect = gcm.StructuralCausalModel(graph), {"treatment": x, "outcome": y}
    tested, audited = disproof.test_graph(graph, data), disproof.audit(graph, data, **effect)
    return {
        "as_graph, DOT text": lambda: disproof.as_graph(text),
        "test_graph": lambda: disproof.test_graph(graph, data),
        "test_graph, gcm model": lambda: disproof.test_graph(model, data),
        "test_graph, causal-learn CPDAG": lambda: disproof.test_graph(cpdag.to_causallearn(), data),
        "test_graph, time=True": lambda: disproof.test_graph(graph, data, time=True),
        "test_graph, degenerate_gaussian": lambda: disproof.test_graph(graph, data, "degenerate_gaussian"),
        "test_graph, 10% of cells missing": lambda: disproof.test_graph(graph, holed),
        "test_graph, local basis": lambda: disproof.test_graph(graph, data, basis="local"),
        "test_graph, gcm": lambda: disproof.test_graph(graph, data, "gcm"),
        "test_pairs": lambda: disproof.test_pairs(graph, data),
        "test_holdout": lambda: disproof.test_holdout(lambda _: graph, data),
        "test_invariance": lambda: disproof.test_invariance(graph, labelled, environment="group"),
        "test_interventions": lambda: disproof.test_interventions(graph, labelled, **experiment),
        "test_blanket": lambda: disproof.test_blanket(graph, data, y),
        "Knowledge.orient": lambda: disproof.Knowledge(required=[next(iter(graph.edges))]).orient(cpdag),
        "lagged": lambda: disproof.lagged([f"{node}[t-1] -> {node}" for node in graph], data),
        "repair": lambda: disproof.repair(graph, data),
        "effect_range": lambda: disproof.effect_range(cpdag, data, x, y),
        "sensitivity": lambda: disproof.sensitivity(graph, data, x, y),
        "audit": lambda: disproof.audit(graph, data, **effect),
        "Audit.to_html": lambda: audited.to_html(Path(folder) / "audit.html"),
        "GraphTest.plot": lambda: plt.close(tested.plot().figure),
        "dowhy: falsify_graph, 100 permutations": lambda: dowhy.falsify_graph(graph, data, n_permutations=100),
        "dowhy: validate_shipley": lambda: dowhy.validate_shipley(graph, data),
        "dowhy: refute_graph": lambda: dowhy.refute_graph(CausalModel(data, x, y, graph=graph)),
        "dowhy: independence_test": lambda: dowhy.independence_test(
            data[x], data[y], data.drop(columns=[x, y]).iloc[:, :2]
        ),
        "causal-learn: pc": lambda: pc(codes, indep_test="disproof", show_progress=False, **options),
        "causal-learn: fci": lambda: fci(codes, "disproof", show_progress=False, **options),
    }


def run(quick):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        small, large = _calls(8, 1000, folder), _calls(*((8, 1000) if quick else (20, 10_000)), folder)
        for name, call in small.items():
            with redirect_stdout(None):  # fci prints its arrows
                call()
                times = timings(call, 1 if quick else 3), timings(large[name], 1)
            yield fact(name, "; ".join(map(duration, times)))
