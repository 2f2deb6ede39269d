"""The public call: compare each mechanism across the environments, and decide on them all together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from disproof.adapters import Graph
from disproof.checks.changes.decision import NO_INVARIANT_SET, doubt_notes, method_notes, rank, reason_notes
from disproof.checks.changes.delayed_inputs import Responses, lagging_arrows
from disproof.checks.changes.invariant_sets import InvariantSets, shifting_nodes
from disproof.checks.changes.labels import MAX_ENVIRONMENTS, label_nodes, open_grouped
from disproof.checks.invariance.result import Comparison, InvarianceTest, Slope
from disproof.checks.traces import read_traces, with_traces
from disproof.graphs import node_order
from disproof.groups import (
    LEAST_GROUP_ROWS,
    GroupComparison,
    GroupFit,
    GroupTest,
    Request,
    Targets,
    levels_of,
    read_targets,
    rows_with,
)
from disproof.notes import Note
from disproof.options import Options, Seed
from disproof.parallel import spread
from disproof.regression import Given
from disproof.results import decide
from disproof.study import Study
from disproof.table import Table
from disproof.wording import counted

_LEFT_OUT = Note("left_out", f"it has under {LEAST_GROUP_ROWS} usable rows, or inputs that no other environment shares")
_ONLY_ROOTS = Note("only_roots", "Every node is a root, and roots may shift freely, so no claim could fail.")
_OUTSIDE = "Inputs lie outside those of other environments for {places:list 4}; a change can hide there."


def test_invariance(
    graph: Any,
    data: Any,
    test: Any = "auto",
    *,
    environment: Hashable | Sequence[Hashable],
    periods: int | str | None = None,
    regime: Hashable | None = None,
    targets: Mapping[Any, Any] | None = None,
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
) -> InvarianceTest:
    """Test whether each node keeps its mean, its curve and its spread, given its parents, in every environment.

    Roots, measured or hidden, may shift freely.

    Parameters
    ----------
    graph, data
        As in `test_graph`.
    test : str
        ``"auto"`` fits curves. ``"partial_correlation"`` and ``"degenerate_gaussian"`` fit straight lines.
    environment : column name, or list of names
        Labels such as a site, with at most 200 values; each column is tested in turn. A column of
        times is cut into periods.
    periods : int or str, optional
        How to cut times: into this many periods of equal size (by default four), or by a pandas
        period such as ``"M"``.
    regime, targets : optional
        As in `test_interventions`. A node is not judged on the rows in which it was acted on.
    alpha, latent, selection, time, cluster, weights, tolerance, rng, n_jobs, progress
        As in `test_graph`. Nothing here is random, so every `rng` gives the same result.

    Returns
    -------
    InvarianceTest

    Examples
    --------
    >>> from disproof import datasets
    >>> cells = datasets.sachs(conditions=True)
    >>> test_invariance(cells.graph, cells.data, environment="condition").verdict
    'rejected'
    """
    options = Options.of(locals())
    if (regime is None) != (targets is None):
        raise ValueError("regime and targets go together: pass both, or neither.")
    if environment is None:
        raise TypeError("environment must be the name of a column, or a list of names; got None.")
    study, labels = open_grouped(
        graph, data, options, regimes=[] if regime is None else [regime], environment=environment, periods=periods
    )
    result = check_invariance(study, environment=labels, regime=regime, targets=targets)
    return with_traces(result, read_traces(study, invariance=result))


test_invariance.__test__ = False  # type: ignore[attr-defined]


class _Job(NamedTuple):
    """One mechanism to compare across `column`, without the rows of the `disturbed` regimes."""

    disturbed: tuple[Any, ...]
    column: Hashable
    request: Request


class _Tested(NamedTuple):
    node: Hashable
    column: Hashable
    level: Any
    given: Given
    test: GroupTest
    fit: GroupFit


class _Findings(NamedTuple):
    """What one job showed. `gaps` names each place that it could not compare, and why."""

    tested: list[_Tested]
    gaps: list[tuple[str, Note]]
    notes: set[Note]


def check_invariance(
    study: Study,
    *,
    environment: Sequence[Hashable],
    regime: Hashable | None = None,
    targets: Mapping[Any, Any] | None = None,
) -> InvarianceTest:
    """`test_invariance` on a study whose strata hold the labels from `label_environments`, and any `regime`."""
    graph, table, alpha = study.graph, study.table, study.options.alpha
    for column in environment:
        if not 2 <= (count := len(levels_of(table, column))) <= MAX_ENVIRONMENTS:
            raise ValueError(
                f"The environment column {column!r} has {counted(count, 'value')}; it needs 2 to {MAX_ENVIRONMENTS}."
            )
    acted_on = {} if regime is None else read_targets(graph, table, regime, targets)
    sets = InvariantSets(graph, shifting_nodes(graph), label_nodes(graph, environment), lagging_arrows(graph, table))
    free = [node for node in node_order(graph.observed) if _is_root(graph, node) or node in sets.labels]
    inputs = {node: sets.mechanism(node) for node in node_order(set(graph.observed).difference(free))}
    jobs = [
        _Job(disturbed, column, request)
        for disturbed, requests in _by_disturbance(sets, inputs, acted_on).items()
        for column in environment
        for request in requests
    ]
    compare = partial(_compare, sets, table, regime, study.engine.test.linear, study.options)
    findings = spread(compare, jobs, study.options, "mechanisms")
    tested = [item for found in findings for item in found.tested]
    gaps = [(job.request[0], *gap) for job, found in zip(jobs, findings) for gap in found.gaps]

    p_value, adjusted, order = rank([item.test for item in tested], alpha)
    ranked = tuple(_comparison(tested[index], adjusted[index], alpha) for index in order)
    judged = {item.node for item in tested}
    reasons = {node: NO_INVARIANT_SET for node in inputs if node not in judged}
    reasons.update((node, reason) for node, _, reason in gaps if node not in judged)
    notes = [
        *method_notes(study, (note for found in findings for note in found.notes)),
        *reason_notes("not_tested", [(str(node), reason) for node, reason in reasons.items()]),
        *reason_notes("not_compared", [(place, reason) for node, place, reason in gaps if node in judged]),
        *doubt_notes([(str(item.node), item.test) for item in tested]),
    ]
    if not inputs:
        notes.append(_ONLY_ROOTS)
    if thin := tuple(f"{found.node} in {found.environment}" for found in ranked if found.extrapolated):
        notes.append(Note("extrapolated", _OUTSIDE, places=thin))
    conclusive = any(not item.test.doubt for item in tested)
    return InvarianceTest(
        verdict=decide(p_value, alpha, testable=conclusive and not graph.problems),
        p_value=p_value,
        alpha=alpha,
        unstable=tuple(dict.fromkeys(found.node for found in ranked if found.rejected)),
        comparisons=ranked,
        slopes=tuple(
            Slope(item.node, parent, item.column, item.level, *estimate, expected)
            for item in tested
            for parent, estimate, expected in item.fit.slopes
        ),
        free=tuple(free),
        untestable=tuple(reasons),
        untestable_reasons=tuple(reasons.values()),
        environment=tuple(environment),
        n_rows=table.n_rows,
        tolerance=study.options.tolerance,
        graph=graph,
        rows=study.rows,
        notes=tuple(notes),
    )


def _compare(
    sets: InvariantSets, table: Table, regime: Hashable, straight: bool, options: Options, jobs: Iterable[_Job]
) -> Iterator[_Findings]:
    for (disturbed, column), alike in groupby(jobs, key=lambda job: (job.disturbed, job.column)):
        kept = ~rows_with(table, regime, disturbed) if disturbed else np.ones(table.n_rows, bool)
        rows = table.take(kept) if disturbed else table
        responses = Responses(sets.graph, table, kept, (column,), sets.lagging)
        comparison = GroupComparison(
            rows, column, straight=straight, stand_ins=partial(responses.columns, kept), notes=responses.notes
        )
        for *_, request in alike:
            node, given = request
            found = comparison.test([request], options.tolerance)[request]
            if isinstance(found, str):
                yield _Findings([], [(f"{node} across {column}", found)], comparison.notes)
                continue
            fits = comparison.fits([request], options.alpha)[request]
            tested = [_Tested(node, column, level, given, found[level], fits[level]) for level in node_order(found)]
            absent = node_order(set(levels_of(rows, column)).difference(found))
            yield _Findings(tested, [(f"{column} = {level}", _LEFT_OUT) for level in absent], comparison.notes)


def _is_root(graph: Graph, node: Hashable) -> bool:
    return not graph.parents(node) and graph.adjacent_to(node) == graph.children(node)


def _by_disturbance(
    sets: InvariantSets, inputs: Mapping[Hashable, Given | None], acted_on: Targets
) -> dict[tuple[Any, ...], list[Request]]:
    """The testable ``(node, inputs)``, grouped by the regimes whose rows they must leave out."""
    regimes = {
        level: InvariantSets(sets.graph, sets.targets.union(nodes), sets.labels, sets.lagging)
        for level, nodes in acted_on.items()
    }
    groups = defaultdict(list)
    for node, given in inputs.items():
        if given is not None:
            groups[tuple(level for level, own in regimes.items() if own.mechanism(node) != given)].append((node, given))
    return groups


def _comparison(item: _Tested, p_holm: float, alpha: float) -> Comparison:
    found = item.test
    return Comparison(
        item.node, item.column, item.level, item.given, found.aspect, found.link, found.statistic, found.p_value,
        p_holm, p_holm <= alpha, found.effect_size, item.fit.offset, item.fit.spread, found.extrapolated, found.n_rows,
    )  # fmt: skip
