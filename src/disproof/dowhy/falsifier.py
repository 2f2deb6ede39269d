"""dowhy's permutation test: does the graph fit better than the same graph with shuffled labels?"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

import networkx as nx
import numpy as np
from dowhy.gcm import config
from dowhy.gcm.falsify import FalsifyConst
from scipy import special

from disproof.adapters import Graph
from disproof.checks.graph_test import check_graph
from disproof.checks.implications import untested_notes
from disproof.dowhy import callables
from disproof.dowhy.evaluation import ROUNDING, Falsification
from disproof.dowhy.inputs import is_foreign, open_on_subset, without_effect_sizes
from disproof.dowhy.plots import plot_evaluation_results
from disproof.dowhy.relabelling import DEFAULT_PERMUTATIONS, Relabellings, markov_claims, minimality_claims, relabel
from disproof.graphs import Claim, node_order
from disproof.independence import Engine, Obstacle, Outcomes, Statement
from disproof.independence.outcomes import blank_records
from disproof.options import Seed, check_choice, check_count, check_share, check_tolerance

# Starting workers that import dowhy costs a few seconds.
_SECONDS_WORTH_WORKERS = 10.0


def falsify_graph(
    causal_graph: Any,
    data: Any,
    suggestions: bool = False,
    independence_test: Any = callables.independence_test,
    conditional_independence_test: Any = callables.independence_test,
    significance_level: float = 0.05,
    significance_ci: float = 0.05,
    n_permutations: int | None = None,
    show_progress_bar: bool | None = None,
    n_jobs: int | None = None,
    plot_histogram: bool = False,
    plot_kwargs: dict[str, Any] | None = None,
    allow_data_subset: bool = True,
    *,
    score: str | None = None,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
) -> Falsification:
    """Compare a graph with its relabellings, as ``dowhy.gcm.falsify.falsify_graph`` does, and test it outright.

    Parameters
    ----------
    causal_graph : anything that `disproof.as_graph` reads
        Such as a networkx graph, a gcm model or a CPDAG.
    data : DataFrame, dict of columns, array, or frame with ``to_pandas()``
    suggestions : bool
        Also look for arrows that the data do not need.
    independence_test, conditional_independence_test : callable, str or configured test
        For claims without and with a conditioning set. Anything that ``test=`` takes in `disproof.test_graph`.
    significance_level : float
        For the permutation test.
    significance_ci : float
        For each independence test, and for the Shipley test.
    n_permutations : int, optional
        1,000 by default, fewer on a very large graph. -1, or at least as many as exist, takes them all.
    show_progress_bar : bool, optional
        By default a bar appears after two seconds, on a terminal or in a notebook.
    n_jobs : int, optional
        Workers, as in joblib. By default a slow test of your own gets dowhy's ``default_n_jobs``.
    plot_histogram : bool
    plot_kwargs : dict, optional
        For `plot_evaluation_results`.
    allow_data_subset : bool
        Whether a node without a column is taken as unmeasured, with a warning, or refused.
    score : {"strength", "count"}, optional
        Rank labellings by their claims' mean dependence (the default with our tests), or by the share
        of claims violated (dowhy's rule, and the default with a test of your own).
    latent, selection, time, cluster
        As for `disproof.test_graph`.
    tolerance : float, optional
        For the Shipley test.
    rng : int or Generator, optional
        Draws the permutations. Calls repeat without it.

    Returns
    -------
    Falsification
        dowhy's `EvaluationResult`, with the Shipley test as `graph_test`.
    """
    level, alpha = (
        check_share("significance_level", significance_level),
        check_share("significance_ci", significance_ci),
    )
    tolerance = check_tolerance(tolerance)
    if n_permutations is not None and n_permutations != -1:
        n_permutations = check_count("n_permutations", n_permutations)
    if score is not None:
        check_choice("score", score, ("strength", "count"))
    study = open_on_subset(
        causal_graph, data, (independence_test, conditional_independence_test), allow_subset=allow_data_subset,
        latent=latent, selection=selection, time=time, cluster=cluster, rng=rng, n_jobs=n_jobs,
        progress=False if show_progress_bar is None and not config.show_progress_bars else show_progress_bar,
    )  # fmt: skip
    graph, engine, foreign, notes = study.graph, study.engine, is_foreign(study.engine.test), []
    score = score or ("count" if foreign else "strength")
    dag = _one_dag(graph)
    labellings = relabel(*_to_relabel(graph, dag, score), n_permutations, engine.seed)
    if foreign and engine.table.serial and not engine.table.timed:
        engine = engine.on(replace(engine.table, serial=False))
        notes.append(
            "The permutation test gave your own test every row, as dowhy does, although the rows look serially "
            "dependent. Pass time=True to thin them there too."
        )
    if foreign and n_jobs is None:
        engine.n_jobs = study.engine.n_jobs = _workers_for(engine, labellings.claims)

    own = _ask(engine, labellings.own)
    advice = {}
    if suggestions and dag is not None:
        advice[FalsifyConst.VALIDATE_CM] = _minimality(engine, dag, alpha)
    elif suggestions:
        notes.append("Suggestions need a DAG or a valid CPDAG; disproof.repair also edits other graphs.")
    if foreign:
        # A foreign test may not be symmetric, so these must reach it the way round that dowhy would pass them.
        _ask(engine, _shared(labellings.claims, graph.claims()))
    graph_test = check_graph(study, alpha=alpha, tolerance=tolerance)

    drawn = (graph if dag is None else dag).to_networkx()
    equivalence = _equivalence(graph, labellings)
    summary = {
        FalsifyConst.VALIDATE_LMC: _markov(
            labellings, own, *_outcomes_and_strengths(engine, labellings.claims, score), alpha
        ),
        FalsifyConst.VALIDATE_TPA: equivalence,
        FalsifyConst.MEC: [
            nx.relabel_nodes(drawn, labellings.mapping(row))
            for row, violations in enumerate(equivalence[FalsifyConst.PERM_VIOLATIONS], 1)
            if not violations
        ],
    }
    notes += _notes(graph, dag, labellings.own, own)
    if n_permutations is None and labellings.sampled and len(labellings.orders) <= DEFAULT_PERMUTATIONS:
        notes.append("The graph is large, so fewer permutations were drawn than usual; n_permutations sets them.")
    all_notes = tuple(dict.fromkeys([*graph_test.notes, *notes]))
    result = Falsification(summary, level, advice, graph_test=graph_test, score=score, graph=drawn, notes=all_notes)
    if plot_histogram and result.can_evaluate:
        plot_evaluation_results(result, **(plot_kwargs or {}))
    return result


def _one_dag(graph: Graph) -> Graph | None:
    """The DAG whose local Markov conditions stand for the graph, if there is one."""
    if graph.problems or graph.selection:
        return None
    member = graph.member()
    return member if graph.kind in ("dag", "cpdag", "pdag") and all(edge[1] == "->" for edge in member.edges) else None


def _to_relabel(graph: Graph, dag: Graph | None, score: str) -> tuple[Sequence[Hashable], list[Statement]]:
    """The nodes that trade labels, and the claims that move with them."""
    if dag is None:
        return graph.observed, [(claim.y, claim.x, claim.given) for claim in graph.claims()]
    if score == "count":
        return graph.nodes, markov_claims(dag)
    # dowhy also shuffles unmeasured nodes, so a labelling that leaves nothing to test ties with a perfect fit.
    hidden = set(graph.latent)
    return graph.observed, [claim for claim in markov_claims(dag) if hidden.isdisjoint((*claim[:2], *claim[2]))]


def _measured(engine: Engine, claims: Sequence[Statement]) -> list[int]:
    columns = set(engine.table.columns)
    return [
        at for at, (x, y, given) in enumerate(claims) if x in columns and y in columns and columns.issuperset(given)
    ]


def _ask(engine: Engine, claims: Sequence[Statement], strength_only: bool = False) -> Outcomes:
    """An outcome for each claim, and none for one that needs an unmeasured node."""
    measured = _measured(engine, claims)
    asked = [claims[at] for at in measured]
    if not is_foreign(engine.test):
        # The engine shares most work between claims that have the same second column and set.
        asked = [(y, x, given) for x, y, given in asked]
    records = blank_records(len(claims), 0, Obstacle.NO_ANSWER)
    records[measured] = engine.run(asked, strength_only=strength_only).records
    return Outcomes(records)


def _shared(claims: Sequence[Statement], others: Iterable[Claim]) -> list[Statement]:
    wanted = {(frozenset(other[:2]), frozenset(other.given)) for other in others}
    return [claim for claim in claims if (frozenset(claim[:2]), frozenset(claim[2])) in wanted]


def _workers_for(engine: Engine, claims: Sequence[Statement]) -> int | None:
    """dowhy's default number of workers, if two of the claims show that the job is long enough to repay them."""
    measured, seconds = _measured(engine, claims), []
    for at in measured[:2]:
        start = perf_counter()
        engine.run([claims[at]])
        seconds.append(perf_counter() - start)
    return config.default_n_jobs if min(seconds, default=0) * len(measured) > _SECONDS_WORTH_WORKERS else None


def _markov(
    labellings: Relabellings, own: Outcomes, outcomes: Outcomes, strengths: np.ndarray | None, alpha: float
) -> dict[FalsifyConst, Any]:
    violated, tested = outcomes.p_value <= alpha, outcomes.tested
    violated[labellings.index[0]], tested[labellings.index[0]] = own.p_value <= alpha, own.tested
    violations, tests = labellings.total(violated), labellings.total(tested)
    totals = violations if strengths is None else labellings.total(np.nan_to_num(strengths) * tested)
    entry = _ranked(labellings, violations, tests, totals / np.maximum(tests, 1))
    entry[FalsifyConst.LOCAL_VIOLATION_INSIGHT] = {
        claim[:2]: (p_value, p_value <= alpha)
        for claim, p_value in zip(labellings.own, own.p_value.tolist())
        if not np.isnan(p_value)
    }
    return entry


def _outcomes_and_strengths(
    engine: Engine, claims: Sequence[Statement], score: str
) -> tuple[Outcomes, np.ndarray | None]:
    """The relabellings' answers and, unless violations are counted, each claim's dependence."""
    if score == "strength" and not is_foreign(engine.test):
        # Ranking needs sizes alone, which neither the second look nor the variance of serial rows would sharpen.
        if engine.table.serial:
            engine = engine.on(replace(engine.table, serial=False, timed=False))
        outcomes = _ask(engine, claims, strength_only=True)
        return outcomes, outcomes.effect_size
    engine.test = without_effect_sizes(engine.test)
    outcomes = _ask(engine, claims)
    if score == "count":
        return outcomes, None
    z_scores = -special.ndtri(np.maximum(outcomes.p_value, 1e-300) / 2)
    return outcomes, z_scores / np.sqrt(np.maximum(outcomes.n_rows, 1))


def _equivalence(graph: Graph, labellings: Relabellings) -> dict[FalsifyConst, Any]:
    """How many of each labelling's claims the given graph does not make."""
    unclaimed = np.array([not graph.separated(*claim) for claim in labellings.claims], bool)
    violations, size = labellings.total(unclaimed), labellings.index.shape[1]
    return _ranked(labellings, violations, np.array([size]), violations / max(size, 1))


def _ranked(
    labellings: Relabellings, violations: np.ndarray, tests: np.ndarray, scores: np.ndarray
) -> dict[FalsifyConst, Any]:
    """One entry of dowhy's summary. Among sampled labellings the given one counts too, so that p is never 0."""
    ranked = scores if labellings.sampled else scores[1:]
    return {
        FalsifyConst.PERM_VIOLATIONS: violations[1:].tolist(),
        FalsifyConst.GIVEN_VIOLATIONS: int(violations[0]),
        FalsifyConst.N_TESTS: int(tests[0]),
        FalsifyConst.F_PERM_VIOLATIONS: scores[1:].tolist(),
        FalsifyConst.F_GIVEN_VIOLATIONS: float(scores[0]),
        FalsifyConst.P_VALUE: int((ranked <= scores[0] + ROUNDING).sum()) / len(ranked),
    }


def _minimality(engine: Engine, dag: Graph, alpha: float) -> dict[FalsifyConst, Any]:
    claims = minimality_claims(dag)
    outcomes = _ask(engine, claims)
    # An inconclusive test is no reason to remove an arrow.
    needless = (outcomes.p_value > alpha) & (outcomes.obstacle == Obstacle.NONE)
    return {
        FalsifyConst.N_VIOLATIONS: int(needless.sum()),
        FalsifyConst.N_TESTS: int(outcomes.tested.sum()),
        FalsifyConst.P_VALUES: {
            claims[at]: (float(outcomes.p_value[at]), bool(needless[at])) for at in np.flatnonzero(outcomes.tested)
        },
    }


def _notes(graph: Graph, dag: Graph | None, claims: Sequence[Statement], own: Outcomes) -> list[str]:
    hidden, reasons = set(graph.latent), {}
    for at in np.flatnonzero(~own.tested).tolist():
        x, y, given = claims[at]
        if hidden.isdisjoint((x, y, *given)):
            first, second = node_order((x, y))
            reasons[first, second] = Obstacle(own.obstacle[at]).reason
    notes = [f"In the permutation test, {note}" for note in untested_notes(dict(sorted(reasons.items(), key=str)))]
    if dag is None:
        notes.append("No one DAG stands for this graph, so the permutation test relabels the Shipley test's claims.")
    elif set(dag.edges) != set(graph.edges):
        notes.append("The permutation test and its suggestions are about one DAG of this class, kept as .graph.")
    return notes
