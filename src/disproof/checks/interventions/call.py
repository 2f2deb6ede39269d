"""The public call: examine each regime, and decide on them all together."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from disproof.checks.changes.decision import doubt_notes, method_notes, rank, reason_notes
from disproof.checks.changes.delayed_inputs import lagging_arrows
from disproof.checks.changes.labels import label_nodes, open_grouped
from disproof.checks.interventions.orientation import settle
from disproof.checks.interventions.regimes import Experiments, Tested
from disproof.checks.interventions.result import InterventionTest, Prediction, Shift
from disproof.checks.traces import read_traces, with_traces
from disproof.graphs import node_order
from disproof.groups import check_level, levels_of, read_targets, rows_with
from disproof.notes import Note
from disproof.options import Options, Seed
from disproof.parallel import spread
from disproof.results import decide
from disproof.study import Study

_UNLISTED = "Left out, as targets does not list them: {regimes:quoted}."
_LOCATED = Note(
    "located",
    "The targets were found in the same rows, so a wrong arrow can show as one more target, and not as a failure.",
)
_ONLY_TARGETS = Note("only_targets", "Every measured node is a target, so the graph predicts nothing that could fail.")


def test_interventions(
    graph: Any,
    data: Any,
    test: Any = "auto",
    *,
    regime: Hashable,
    targets: Mapping[Any, Any] | None = None,
    baseline: Any,
    environment: Hashable | Sequence[Hashable] | None = None,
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
) -> InterventionTest:
    """Test whether each regime changed only what the graph lets it change.

    Non-descendants of a regime's targets must stay put, other mechanisms must stay the same, and
    descendants must move as the baseline predicts. A target may be set outright or merely nudged.

    Parameters
    ----------
    graph, data
        As in `test_graph`.
    test : str
        ``"auto"`` fits curves. ``"partial_correlation"`` and ``"degenerate_gaussian"`` fit straight lines.
    regime : column name
        Each row's condition.
    targets : mapping, optional
        From values of `regime` to the node or nodes acted on. An empty list says that nothing should
        change. Values that are not listed are left out. Without it, the graph is used to find where
        each regime struck: see `located`.
    baseline : value of `regime`
        The condition in which nothing was acted on.
    environment : column name or list of names, optional
        Sites or seasons. A regime is then compared with the baseline of its own environment.
    alpha, latent, selection, time, cluster, weights, tolerance, rng, n_jobs, progress
        As in `test_graph`. Nothing here is random, so every `rng` gives the same result.

    Returns
    -------
    InterventionTest

    Examples
    --------
    >>> from disproof import datasets
    >>> plant = datasets.ore_plant(events=True, precise_sensor=True)
    >>> events = {"regime": "event", "baseline": "baseline"}
    >>> test_interventions(plant.sensor_graph, plant.data, targets=plant.targets, **events).failures[0].regime
    'sensor_swap'
    >>> test_interventions(plant.graph, plant.data, **events).located["price_rise"]
    ('tariff',)
    """
    options = Options.of(locals())
    study, labels = open_grouped(graph, data, options, regimes=[regime], environment=environment)
    result = check_interventions(study, regime=regime, targets=targets, baseline=baseline, environment=labels)
    return with_traces(result, read_traces(study, interventions=result))


test_interventions.__test__ = False  # type: ignore[attr-defined]


def check_interventions(
    study: Study,
    *,
    regime: Hashable,
    targets: Mapping[Any, Any] | None = None,
    baseline: Any,
    environment: Sequence[Hashable] = (),
) -> InterventionTest:
    """`test_interventions` on a study whose strata hold `regime` and any labels from `label_environments`."""
    graph, table, alpha = study.graph, study.table, study.options.alpha
    check_level(table, regime, baseline, "baseline")
    within = tuple(column for column in environment if column != regime)
    straight, lagging = study.engine.test.linear, lagging_arrows(graph, table)
    experiments = Experiments(graph, table, regime, baseline, within, straight, study.options, lagging)
    located = None
    if targets is None:
        if not (events := node_order(set(levels_of(table, regime)) - {baseline})):
            raise ValueError(f"The regime column {regime!r} holds only the baseline, so there is no event to locate.")
        located = dict(zip(events, spread(experiments.locate, events, study.options, "regimes")))
    acted_on = read_targets(graph, table, regime, targets if located is None else located, baseline)
    acted_on.pop(baseline, None)
    if not acted_on:
        raise ValueError(f"targets must name at least one value of {regime!r} besides the baseline.")
    for node in node_order(label_nodes(graph, within)):
        if causes := node_order(graph.ancestors(node) & set().union(*acted_on.values())):
            raise ValueError(
                f"environment names {node!r}, an effect of the target {causes[0]!r}. Rows that share it differ "
                "between regimes even if the graph is right: use a column that the experiments cannot change."
            )

    findings = spread(experiments.examine, list(acted_on.items()), study.options, "regimes")
    tested = [item for found in findings for item in found.tested]
    reasons = {place: reason for found in findings for place, reason in found.reasons.items()}
    shifts = tuple(shift for found in findings for shift in found.shifts)
    # Targets that were located by the graph's own arrows cannot also settle them.
    directions = [arrow for found in findings for arrow in found.directions if located is None]
    settled, conflicts = settle(graph, directions, alpha)

    p_value, adjusted, order = rank([item.test for item in tested], alpha)
    predictions = tuple(_prediction(tested[index], adjusted[index], alpha) for index in order)
    failures: dict[tuple[Any, Hashable], Prediction] = {}
    for prediction in predictions:
        if prediction.rejected:
            failures.setdefault((prediction.regime, prediction.node), prediction)
    unlisted = node_order(set(levels_of(table, regime)).difference(acted_on, [baseline]))
    notes = [
        *method_notes(study, (note for found in findings for note in found.notes)),
        *([Note("unlisted_regimes", _UNLISTED, regimes=tuple(unlisted))] if unlisted else []),
        *reason_notes("not_tested", ((f"{node} in {level}", why) for (level, node), why in reasons.items())),
        *doubt_notes([(f"{item.node} in {item.regime}", item.test) for item in tested]),
        *_extrapolation_notes(shifts, failures),
        *conflicts,
        *([] if located is None else [_LOCATED]),
        *([] if tested or reasons else [_ONLY_TARGETS]),
    ]
    conclusive = any(not item.test.doubt for item in tested)
    return InterventionTest(
        verdict=decide(p_value, alpha, testable=conclusive and not graph.problems),
        p_value=p_value,
        alpha=alpha,
        failures=tuple(failures.values()),
        predictions=predictions,
        shifts=shifts,
        settled=settled,
        untestable=tuple(reasons),
        untestable_reasons=tuple(reasons.values()),
        regime=regime,
        baseline=baseline,
        targets=tuple(acted_on.items()),
        located=located,
        n_rows=int(rows_with(table, regime, [baseline, *acted_on]).sum()),
        tolerance=study.options.tolerance,
        graph=graph,
        rows=study.rows,
        notes=tuple(notes),
    )


def _prediction(item: Tested, p_holm: float, alpha: float) -> Prediction:
    found = item.test
    return Prediction(
        item.regime, item.node, item.rule, item.given, found.aspect, found.link, found.statistic, found.p_value,
        p_holm, p_holm <= alpha, found.effect_size, found.extrapolated, found.n_rows, item.answers_upset,
    )  # fmt: skip


def _extrapolation_notes(shifts: Sequence[Shift], failures: Mapping[tuple[Any, Hashable], Prediction]) -> list[Note]:
    beyond = [shift for shift in shifts if shift.extrapolated]
    regimes = tuple(dict.fromkeys(shift.regime for shift in beyond))
    unfailed = [shift for shift in beyond if (shift.regime, shift.node) not in failures]
    missed = tuple(dict.fromkeys(f"{shift.node} in {shift.regime}" for shift in unfailed if shift.missed))
    template = (
        "Extrapolation: in {regimes:list} some inputs leave the baseline's range. Predicted shifts there extend a "
        "straight line, and the test cannot tell a bend from a change of mechanism, so a fault can hide."
    ) + (" The line misses {missed:list 4}." if missed else "")
    return [Note("extrapolated", template, regimes=regimes, missed=missed)] if beyond else []
