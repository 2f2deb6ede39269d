"""Did natural experiments go as the graph predicts?"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from disproof.adapters import Graph
from disproof.checks.changes import (
    NO_SHIELD,
    SHOWN,
    aspect_text,
    departure_notes,
    fits_lines,
    method_notes,
    rank,
    reason_notes,
)
from disproof.checks.groupings import check_level, label_environments, levels_of, read_targets, rows_with
from disproof.checks.implications import TRIVIAL
from disproof.checks.settling import Settled, open_edges, with_consequences
from disproof.checks.shields import Given, Shields
from disproof.checks.traces import read_traces, with_traces
from disproof.graphs import node_order
from disproof.independence import holm
from disproof.independence.departures import NO_OVERLAP, Aspect, Departure
from disproof.independence.group_estimates import Interval
from disproof.independence.stability import GroupComparison, Request
from disproof.options import Seed, check_share, check_tolerance
from disproof.progress import progress_bar
from disproof.results import CheckResult, Verdict, decide
from disproof.study import Study, open_study
from disproof.wording import counted, listing, p_text

Rule = Literal["stays put", "same mechanism", "moves as predicted", "either direction"]
Role = Literal["target", "descendant", "non-descendant"]


class Prediction(NamedTuple):
    """That `node`, `given` some inputs, is the same in `regime` as at baseline; and how that fared.

    `rule` says why the graph predicts it. `aspect` is what differs most clearly, and `link` the input if
    that is a slope. `effect_size` is on the scale of a partial correlation. `extrapolated` marks inputs
    that the baseline seldom reaches.
    """

    regime: Any
    node: Hashable
    rule: Rule
    given: Given
    aspect: Aspect
    link: Hashable | None
    statistic: float
    p_value: float
    p_holm: float
    rejected: bool
    effect_size: float
    extrapolated: bool
    n_rows: int

    def describe(self) -> str:
        """The regime, the node, what changed and the evidence, in one line."""
        expected = {
            "stays put": "should stay put",
            "same mechanism": f"should keep its mechanism given {listing(self.given, most=5)}",
            "moves as predicted": f"should follow {listing(self.given, most=5)} as at baseline",
            "either direction": "fits neither direction of its edge with the target",
        }[self.rule]
        return (
            f"{self.regime}: {self.node} {expected}; its {aspect_text(self.aspect, self.link)} changed "
            f"(effect {self.effect_size:.2f}, adjusted {p_text(self.p_holm)})"
        )


class Shift(NamedTuple):
    """How far a node's mean moved from baseline, in the caller's units; for a categorical node, the share of `level`.

    `predicted` comes from the baseline rows and the values of `given` seen in the regime. If the graph is
    right, `observed` falls in `predicted_interval` with probability 1 − alpha. A target, and a node that
    the graph cannot predict, have NaN. An `extrapolated` prediction extends a straight line beyond the baseline.
    """

    regime: Any
    node: Hashable
    level: Any
    role: Role
    observed: float
    observed_interval: Interval
    predicted: float
    predicted_interval: Interval
    given: Given
    extrapolated: bool

    @property
    def missed(self) -> bool:
        return self.observed < self.predicted_interval[0] or self.observed > self.predicted_interval[1]


@dataclass(frozen=True, repr=False)
class InterventionTest(CheckResult):
    """Whether regimes with known targets changed only what the graph lets them change.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
    p_value : float
        For all regimes and nodes together. It alone decides.
    failures : tuple of Prediction
        For each regime and node that fails, its worst prediction; worst first.
    predictions : tuple of Prediction
        All that were tested, worst first.
    shifts : tuple of Shift
        Predicted against observed shifts, with 1 − alpha intervals.
    settled : tuple of Settled
        The undirected edges that the experiments direct, if the rest of the graph is right.
    untestable : tuple of (regime, node)
        Non-targets with no tested prediction. `untestable_reasons` says why, in the same order.
    targets : tuple of (regime, nodes)
    """

    verdict: Verdict
    p_value: float
    alpha: float
    failures: tuple[Prediction, ...]
    predictions: tuple[Prediction, ...]
    shifts: tuple[Shift, ...]
    settled: tuple[Settled, ...]
    untestable: tuple[tuple[Any, Hashable], ...]
    untestable_reasons: tuple[str, ...]
    regime: Hashable
    baseline: Any
    targets: tuple[tuple[Any, tuple[Hashable, ...]], ...]
    n_rows: int
    tolerance: float | None
    graph: Graph
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """One row for each tested prediction, worst first."""
        return pd.DataFrame(list(self.predictions), columns=Prediction._fields)

    def shifts_frame(self) -> pd.DataFrame:
        """One row for each regime and node."""
        return pd.DataFrame(list(self.shifts), columns=Shift._fields)

    def summary(self) -> str:
        tested = f"{counted(len(self.predictions), 'prediction')} tested in {counted(len(self.targets), 'regime')}"
        beyond = "" if self.tolerance is None else f" beyond the tolerance of {self.tolerance:g}"
        evidence = f"{beyond} ({p_text(self.p_value)}; {tested})"
        arrows = listing(f"{arrow.cause} -> {arrow.effect}" for arrow in self.settled)
        settled = [f"If the rest of the graph is right, the experiments settle {arrows}."] if arrows else []
        if self.verdict == "untestable":
            lines = [f"Untestable: the experiments can neither contradict nor support the graph ({tested}).", *settled]
            return "\n".join([*lines, "Next: see the notes for what stands in the way."])
        if not self.rejected:
            caveat = "This does not confirm the graph. Arrows that no experiment strained could still be wrong."
            return "\n".join([f"Not rejected: no experiment contradicted the graph{evidence}.", *settled, caveat])
        regimes = listing(dict.fromkeys(failure.regime for failure in self.failures))
        lines = [f"Rejected: {regimes} did not go as the graph predicts{evidence}."]
        lines += [f"  {failure.describe()}" for failure in self.failures[:SHOWN]]
        if len(self.failures) > SHOWN:
            lines.append(f"  and {len(self.failures) - SHOWN:,} more in failures")
        worst = self.failures[0]
        if self.tolerance is None and max(failure.effect_size for failure in self.failures) < TRIVIAL:
            return "\n".join(
                [*lines, f"Next: every change is trivial in size. To accept that, pass tolerance={TRIVIAL}."]
            )
        advice = f"Next: question the arrows into {worst.node}, and whether {worst.regime} acted only on its targets."
        return "\n".join([*lines, advice])


def test_interventions(
    graph: Any,
    data: Any,
    test: Any = "auto",
    *,
    regime: Hashable,
    targets: Mapping[Any, Any],
    baseline: Any,
    environment: Hashable | Sequence[Hashable] | None = None,
    alpha: float = 0.05,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | None = None,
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
    targets : mapping
        From values of `regime` to the node or nodes acted on. An empty list says that nothing should
        change. Values that are not listed are left out.
    baseline : value of `regime`
        The condition in which nothing was acted on.
    environment : column name or list of names, optional
        Sites or seasons. A regime is then compared with the baseline of its own environment.
    alpha, latent, selection, time, cluster, tolerance, progress
        As in `test_graph`.
    rng, n_jobs
        Accepted as in every check. This one draws nothing, and runs on one core.

    Returns
    -------
    InterventionTest

    Examples
    --------
    >>> from disproof import datasets
    >>> tunnel = datasets.light_tunnel(conditions=True)
    >>> result = test_interventions(
    ...     ["ir_1 -> red"], tunnel.data, regime="condition", targets={"red_mid": "red"}, baseline="reference"
    ... )
    >>> result.failures[0][:3]
    ('red_mid', 'ir_1', 'stays put')
    """
    alpha, tolerance = check_share("alpha", alpha), check_tolerance(tolerance)
    data, labels = (data, ()) if environment is None else label_environments(data, environment)
    study = open_study(
        graph, data, test, latent=latent, selection=selection, time=time, cluster=cluster,
        strata=(regime, *labels), rng=rng, n_jobs=n_jobs, progress=progress,
    )  # fmt: skip
    result = check_interventions(
        study, regime=regime, targets=targets, baseline=baseline, environment=labels, alpha=alpha, tolerance=tolerance
    )
    return with_traces(result, read_traces(study, interventions=result))


test_interventions.__test__ = False  # type: ignore[attr-defined]


@dataclass
class _Findings:
    """What the regimes have shown so far. `directions` pairs an arrow with the evidence for and against it."""

    tested: list[tuple[Any, Hashable, Rule, Given, Departure]] = field(default_factory=list)
    reasons: dict[tuple[Any, Hashable], str] = field(default_factory=dict)
    shifts: list[Shift] = field(default_factory=list)
    directions: list[Settled] = field(default_factory=list)


def check_interventions(
    study: Study,
    *,
    regime: Hashable,
    targets: Mapping[Any, Any],
    baseline: Any,
    alpha: float,
    environment: Sequence[Hashable] = (),
    tolerance: float | None = None,
) -> InterventionTest:
    """`test_interventions` on a study whose strata hold `regime` and any labels from `label_environments`."""
    graph, table = study.graph, study.table
    check_level(table, regime, baseline, "baseline")
    acted_on = read_targets(graph, table, regime, targets)
    if acted_on.pop(baseline, ()):
        raise ValueError(f"targets names nodes for the baseline {baseline!r}, in which nothing may be acted on.")
    if not acted_on:
        raise ValueError(f"targets must name at least one value of {regime!r} besides the baseline.")

    found, comparisons = _Findings(), []
    within = tuple(column for column in environment if column != regime)
    with progress_bar(len(acted_on), "regimes", study.engine.progress) as advance:
        for level, nodes in acted_on.items():
            rows = table.take(rows_with(table, regime, [baseline, level]))
            comparison = GroupComparison(rows, regime, focus=[level], within=within, straight=fits_lines(study))
            shields = Shields(graph, {*nodes, *({regime} & set(graph.nodes))})
            measured = node_order(set(graph.observed).difference([regime, *within]))
            _examine(found, comparison, shields, level, measured, alpha, tolerance)
            comparison.release()
            comparisons.append(comparison)
            advance(1)

    p_value, adjusted, order = rank([item[-1] for item in found.tested], alpha)
    predictions = tuple(_prediction(*found.tested[index], adjusted[index], alpha) for index in order)
    failures: dict[tuple[Any, Hashable], Prediction] = {}
    for prediction in predictions:
        if prediction.rejected:
            failures.setdefault(prediction[:2], prediction)
    settled, conflicts = _settle(graph, found.directions, alpha)
    conclusive = any(not item[-1].doubt for item in found.tested)
    unlisted = node_order(set(levels_of(table, regime)).difference(acted_on, [baseline]))
    notes = [
        *method_notes(study, comparisons),
        *([f"Left out, as targets does not list them: {listing(map(repr, unlisted))}."] if unlisted else []),
        *reason_notes("Not tested:", [(f"{node} in {level}", why) for (level, node), why in found.reasons.items()]),
        *departure_notes([(f"{node} in {level}", departure) for level, node, *_, departure in found.tested]),
        *_extrapolation_notes(found.shifts, failures),
        *conflicts,
    ]
    return InterventionTest(
        verdict=decide(p_value, alpha, testable=conclusive and not graph.problems),
        p_value=p_value,
        alpha=alpha,
        failures=tuple(failures.values()),
        predictions=predictions,
        shifts=tuple(found.shifts),
        settled=settled,
        untestable=tuple(found.reasons),
        untestable_reasons=tuple(found.reasons.values()),
        regime=regime,
        baseline=baseline,
        targets=tuple(acted_on.items()),
        n_rows=int(rows_with(table, regime, [baseline, *acted_on]).sum()),
        tolerance=tolerance,
        graph=graph,
        notes=tuple(notes),
    )


def _rules(shields: Shields, node: Hashable) -> dict[Given, Rule]:
    """What the graph predicts for a non-target, by conditioning set. The last predicts its shift."""
    rules: dict[Given, Rule] = {}
    if (inputs := shields.mechanism(node)) is not None:
        rules[inputs] = "same mechanism" if inputs else "stays put"
    if shields.stays_put(node):
        rules[()] = "stays put"
    elif (drivers := shields.response(node)) is not None:
        rules.setdefault(drivers, "moves as predicted")
    return rules


def _examine(
    found: _Findings,
    comparison: GroupComparison,
    shields: Shields,
    level: Any,
    nodes: list[Hashable],
    alpha: float,
    tolerance: float | None,
) -> None:
    """Add one regime's tests, shifts and evidence on directions to `found`."""
    rules = {node: _rules(shields, node) for node in nodes if node not in shields.targets}
    edges = [edge for edge in open_edges(shields.graph, tuple(shields.targets)) if edge.other in rules]
    requests = [(node, given) for node, own in rules.items() for given in own]
    requests += [(edge.other, given) for edge in edges for given in edge[2:] if given is not None]
    answers = comparison.test(requests, tolerance)
    departures = {request: answer[level] for request, answer in answers.items() if not isinstance(answer, str)}
    beyond = [
        request
        for request, answer in answers.items()
        if request[1] and (answer == NO_OVERLAP if isinstance(answer, str) else answer[level].extrapolated)
    ]
    for request, stalled in comparison.stalled(beyond, tolerance).items():
        departures[request] = stalled._replace(extrapolated=True)

    tested = [
        (level, node, rule, given, departures[node, given])
        for node, own in rules.items()
        for given, rule in own.items()
        if (node, given) in departures
    ]
    for target, other, if_out, if_in in edges:
        sides = []
        for arrow, opposite in (((other, target), if_out), ((target, other), if_in)):
            if opposite is not None and (other, opposite) in departures:
                found.directions.append(Settled(*arrow, level, departures[other, opposite].p_value))
                sides.append((opposite, departures[other, opposite]))
        if len(sides) == 2 and not rules[other]:
            tested.append((level, other, "either direction", *max(sides, key=lambda side: side[1].p_value)))
    found.tested += tested
    judged = {item[1] for item in tested}
    for node, own in rules.items():
        if node not in judged:
            found.reasons[level, node] = str(answers[node, next(iter(own))]) if own else NO_SHIELD

    predictors = {node: list(own)[-1] for node, own in rules.items() if own}
    found.shifts += _shifts(comparison, shields, level, nodes, predictors, set(beyond), alpha)


def _shifts(
    comparison: GroupComparison,
    shields: Shields,
    level: Any,
    nodes: list[Hashable],
    predictors: dict[Hashable, Given],
    beyond: set[Request],
    alpha: float,
) -> list[Shift]:
    offsets = comparison.offsets(
        [*((node, ()) for node in nodes), *(r for r in predictors.items() if r not in beyond)], alpha
    )
    offsets.update(comparison.offsets([r for r in predictors.items() if r in beyond], alpha, straight=True))
    shifts = []
    for node in nodes:
        role: Role = (
            "target" if node in shields.targets else "descendant" if node in shields.reached else "non-descendant"
        )
        given = predictors.get(node, ())
        misses = {miss.level: miss for miss in offsets.get((node, given), ())} if node in predictors else {}
        for seen in offsets.get((node, ()), ()):
            predicted = reach = np.nan
            if miss := misses.get(seen.level):
                predicted, reach = seen.value - miss.value, miss.interval[1] - miss.value
            shifts.append(
                Shift(
                    level, node, seen.level, role, seen.value, seen.interval, predicted,
                    (predicted - reach, predicted + reach), given, (node, given) in beyond,
                )
            )  # fmt: skip
    return shifts


def _prediction(
    level: Any, node: Hashable, rule: Rule, given: Given, found: Departure, p_holm: float, alpha: float
) -> Prediction:
    return Prediction(
        level, node, rule, given, found.aspect, found.link, found.statistic, found.p_value, p_holm, p_holm <= alpha,
        found.effect_size, found.extrapolated, found.n_rows,
    )  # fmt: skip


def _settle(graph: Graph, directions: list[Settled], alpha: float) -> tuple[tuple[Settled, ...], list[str]]:
    """An arrow is settled where its opposite is ruled out and it is not."""
    adjusted = holm(np.array([arrow.p_value for arrow in directions])).tolist()
    forced = [arrow._replace(p_value=p_holm) for arrow, p_holm in zip(directions, adjusted) if p_holm <= alpha]
    pairs = {arrow[:2] for arrow in forced}
    return with_consequences(graph, [arrow for arrow in forced if (arrow.effect, arrow.cause) not in pairs])


def _extrapolation_notes(shifts: list[Shift], failures: Mapping[tuple[Any, Hashable], Prediction]) -> list[str]:
    beyond = [shift for shift in shifts if shift.extrapolated]
    if not beyond:
        return []
    regimes = listing(dict.fromkeys(shift.regime for shift in beyond))
    note = (
        f"Extrapolation: in {regimes} some inputs leave the baseline's range. Predicted shifts there extend a "
        "straight line, and the test cannot tell a bend from a change of mechanism, so a fault can hide."
    )
    missed = [f"{shift.node} in {shift.regime}" for shift in beyond if shift.missed and shift[:2] not in failures]
    return [f"{note} The line misses {listing(dict.fromkeys(missed), most=4)}." if missed else note]
