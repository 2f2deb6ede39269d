"""The public call: read the inputs once, run what they allow, and draw the conclusion."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from disproof.audit.advice import advise
from disproof.audit.case import Case
from disproof.audit.decision import decide_on_effect
from disproof.audit.effect import read_query
from disproof.audit.estimates import list_estimates
from disproof.audit.findings import classify
from disproof.audit.registry import find_faults, run_checks
from disproof.audit.result import Audit
from disproof.audit.rows import on_rows, ordinary_rows, with_graph, with_labels, with_real_given
from disproof.audit.sentences import say
from disproof.checks import Search, open_grouped, read_traces
from disproof.graphs import Node, one_or_several
from disproof.groups import Targets, check_level, read_targets, rows_with
from disproof.knowledge import check_knowledge
from disproof.options import Options, Seed
from disproof.results import decide
from disproof.study import Study
from disproof.table import versions


def audit(
    graph: Any,
    data: Any,
    test: Any = "auto",
    *,
    treatment: Hashable | None = None,
    outcome: Hashable | None = None,
    threshold: float | None = None,
    target_units: str = "ate",
    contrast: tuple[Any, Any] | None = None,
    error_variance: Mapping[Hashable, float] | None = None,
    settable: Iterable[Hashable] = (),
    knowledge: Any = None,
    search: Search | None = None,
    regime: Hashable | None = None,
    targets: Mapping[Any, Any] | None = None,
    baseline: Any = None,
    environment: Hashable | Sequence[Hashable] | None = None,
    periods: int | str | None = None,
    alpha: float = 0.05,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Audit:
    """Run every check that the inputs allow, and say what is ruled out, what survives, and whether the rest matters.

    Parameters
    ----------
    graph, data, test
        As in `test_graph`.
    treatment, outcome, threshold, target_units, contrast
        The effect that a decision rests on, as in `effect_range`. Without a threshold, its sign is judged.
        A `CausalModel` or a dagitty file brings its own treatment and outcome.
    error_variance : mapping of node to float, optional
        Known meter error, as in `sensitivity`.
    settable : iterable of nodes, optional
        Nodes that you could set. Experiments are proposed only on these, the treatment and the `targets`.
    knowledge : Knowledge, optional
        A graph that contradicts it is rejected. It also directs open edges, and limits repairs.
    search : callable, optional
        The search that found the graph, as in `test_holdout`. It sees the baseline rows of the measured nodes.
    regime, targets, baseline : optional
        Natural experiments, as in `test_interventions`. Independences and effects then use the baseline rows.
    environment, periods : optional
        Sites or seasons, as in `test_invariance`. Independences and effects then hold them fixed.
    alpha : float
        How often a true graph may be rejected, by all the checks together.
    latent, selection, time, cluster, weights, tolerance, rng, n_jobs, progress
        As in `test_graph`.

    Returns
    -------
    Audit

    Examples
    --------
    >>> from disproof import datasets
    >>> plant = datasets.ore_plant(sites=3, hidden_hardness=1)
    >>> result = audit(plant.graph, plant.data, environment="site", treatment="feed_rate", outcome="energy")
    >>> result.verdict, result.checks["invariance"].rejected
    ('rejected', True)
    """
    options = Options.of(locals())
    _check_companions(search, regime, targets, baseline, environment, periods)
    study, columns = open_grouped(
        graph, data, options, regimes=[] if regime is None else [regime], environment=environment, periods=periods
    )
    known = check_knowledge(knowledge, study.graph.nodes)
    query = read_query(study, treatment, outcome, threshold, error_variance, target_units, contrast)
    acted_on = _read_experiments(study, regime, targets, baseline)
    ordinary, labels, notes = ordinary_rows(study, columns, regime, baseline)
    usable = knowledge is not None and not study.graph.problems and not known.violations(study.graph)
    informed = with_graph(study, known.orient(study.graph)) if usable else study
    listed = on_rows(informed, rows_with(study.table, regime, acted_on)) if acted_on else informed
    case = Case(
        study, informed, listed, ordinary, labels, data, None if knowledge is None else known, search, regime, acted_on,
        baseline, list(columns), query, _read_settable(study, settable, acted_on),
    )  # fmt: skip

    run_checks(case)
    results = case.results
    # Traces ask claims of their own, always of the default test.
    traces = read_traces(
        ordinary if options.test == "auto" else with_labels(ordinary, labels, "auto"), graph_test=results["graph"],
        pairs=results["pairs"], invariance=results.get("invariance"), interventions=results.get("interventions"),
    )  # fmt: skip
    results.update({name: with_real_given(result, labels, notes) for name, result in results.items()})
    if "holdout" in results:
        notes += [say("holdout apart"), *[say("holdout pooled", columns=labels)] * bool(labels)]
    faults, findings = find_faults(results), classify(case)
    shares = {name: share for name, share in case.shares.items() if name in results}
    p_value = min([1.0, *(results[name].p_value / share for name, share in shares.items())])
    p_value = 0.0 if any(fault.check == "knowledge" for fault in faults) else p_value
    verdict = decide(p_value, options.alpha, testable=any(results[name].verdict != "untestable" for name in shares))
    decision = decide_on_effect(case, verdict, findings, faults)
    estimates = list_estimates(results, decision.doubt, decision.corrected)
    if decision.answer == "depends on the graph":
        estimates = tuple(one._replace(decides=False) for one in estimates)
    return Audit(
        verdict=verdict,
        p_value=p_value,
        alpha=options.alpha,
        checks=results,
        not_run=tuple(case.not_run),
        faults=faults,
        ruled_out=tuple(found for found in findings if found.status == "ruled out"),
        supported=tuple(found for found in findings if found.status == "supported"),
        unsettled=tuple(found for found in findings if found.status == "unsettled"),
        traces=traces,
        query=query,
        answer=decision.answer,
        estimates=estimates,
        advice=advise(case, verdict, decision, estimates, findings, faults, traces),
        n_rows=study.table.n_rows,
        rows=study.rows,
        tolerance=options.tolerance,
        graph=study.graph,
        date=date.today().isoformat(),
        version=versions()["disproof"],
        notes=(*notes, *study.graph.problems, *study.notes),
    )


def _check_companions(search: Any, regime: Any, targets: Any, baseline: Any, environment: Any, periods: Any) -> None:
    if search is not None and not callable(search):
        raise TypeError(f"search must be a function from a DataFrame to a graph; got {type(search).__name__}.")
    if regime is None and (targets or baseline is not None):
        raise ValueError("targets and baseline name values of a column: pass that column's name as regime.")
    if environment is None and periods is not None:
        raise ValueError("periods cuts a column of times: pass that column's name as environment.")


def _read_experiments(study: Study, regime: Hashable | None, targets: Any, baseline: Any) -> Targets:
    """The regimes whose targets are known, the baseline among them."""
    if regime is None:
        return {}
    if baseline is not None:
        check_level(study.table, regime, baseline, "baseline")
    acted_on = {} if targets is None else read_targets(study.graph, study.table, regime, targets, baseline)
    return acted_on if baseline is None else {baseline: (), **acted_on}


def _read_settable(study: Study, settable: Any, acted_on: Targets) -> frozenset[Node]:
    """The nodes that the caller names, and those that some experiment has already set."""
    nodes = one_or_several(settable, study.graph.nodes)
    if unknown := [node for node in nodes if node not in study.graph.nodes]:
        raise ValueError(f"settable names {unknown[0]!r}, which is not a node of the graph.")
    return frozenset(nodes).union(*acted_on.values())
