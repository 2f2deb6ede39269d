"""Is each node's mechanism the same across sites, seasons and shifts?"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
from disproof.checks.groupings import MAX_ENVIRONMENTS, Targets, label_environments, levels_of, read_targets, rows_with
from disproof.checks.implications import TRIVIAL
from disproof.checks.shields import Given, Shields, shifting_nodes
from disproof.checks.traces import read_traces, with_traces
from disproof.graphs import node_order
from disproof.independence.departures import Aspect, Departure
from disproof.independence.group_estimates import GroupFit, Interval
from disproof.independence.stability import LEAST_GROUP_ROWS, GroupComparison
from disproof.options import Seed, check_share, check_tolerance
from disproof.progress import progress_bar
from disproof.results import CheckResult, Verdict, decide
from disproof.study import Study, open_study
from disproof.wording import counted, listing, p_text

_LEFT_OUT = f"it has under {LEAST_GROUP_ROWS} usable rows, or inputs that no other environment shares"


class Comparison(NamedTuple):
    """One node's mechanism, `given` its inputs, in one `environment` (a value of `column`) against the others.

    `aspect` is what differs most clearly, and `link` the input if that is a slope. `effect_size` is on the
    scale of a partial correlation. `offset` (from the pooled curve) and `spread` (the noise's standard
    deviation) are in the node's units. `extrapolated` marks inputs that the other environments seldom reach.
    """

    node: Hashable
    column: Hashable
    environment: Any
    given: Given
    aspect: Aspect
    link: Hashable | None
    statistic: float
    p_value: float
    p_holm: float
    rejected: bool
    effect_size: float
    offset: float
    spread: float
    extrapolated: bool
    n_rows: int

    def describe(self) -> str:
        """The node, the environment, what moves and the evidence, in one line."""
        given = f" given {listing(self.given, most=5)}" if self.given else ""
        return (
            f"{self.node}{given}: its {aspect_text(self.aspect, self.link)} differs where {self.column} is "
            f"{self.environment} (effect {self.effect_size:.2f}, adjusted {p_text(self.p_holm)})"
        )


class Slope(NamedTuple):
    """The least-squares slope of `node` on `parent` in one environment, in the caller's units.

    `expected` is the slope that one shared curve would show on the same rows. For a categorical node the
    slope is that of the share of `level`.
    """

    node: Hashable
    parent: Hashable
    column: Hashable
    environment: Any
    level: Any
    slope: float
    interval: Interval
    expected: float


@dataclass(frozen=True, repr=False)
class InvarianceTest(CheckResult):
    """Whether the mechanisms that a graph draws are the same in every environment.

    Attributes
    ----------
    verdict : {"rejected", "not rejected", "untestable"}
    p_value : float
        For all nodes and environments together. It alone decides.
    unstable : tuple of nodes
        The nodes whose mechanism differs, worst first.
    comparisons : tuple of Comparison
        Each tested node in each environment, worst first.
    slopes : tuple of Slope
        Each numeric link in each environment, with its 1 − alpha interval.
    free : tuple of nodes
        The roots, which may shift freely.
    untestable : tuple of nodes
        Other nodes that no environment could test. `untestable_reasons` says why, in the same order.
    environment : tuple of column names
    """

    verdict: Verdict
    p_value: float
    alpha: float
    unstable: tuple[Hashable, ...]
    comparisons: tuple[Comparison, ...]
    slopes: tuple[Slope, ...]
    free: tuple[Hashable, ...]
    untestable: tuple[Hashable, ...]
    untestable_reasons: tuple[str, ...]
    environment: tuple[Hashable, ...]
    n_rows: int
    tolerance: float | None
    graph: Graph
    notes: tuple[str, ...]

    @property
    def failures(self) -> tuple[Comparison, ...]:
        """The comparisons that fail on their own, after allowing for how many were made."""
        return tuple(found for found in self.comparisons if found.rejected)

    def to_frame(self) -> pd.DataFrame:
        """One row for each node and environment, worst first."""
        return pd.DataFrame(list(self.comparisons), columns=Comparison._fields)

    def slopes_frame(self) -> pd.DataFrame:
        """One row for each link and environment."""
        return pd.DataFrame(list(self.slopes), columns=Slope._fields)

    def summary(self) -> str:
        across = f"across {listing(self.environment)}"
        if self.verdict == "untestable":
            return (
                f"Untestable: no mechanism could be cleared {across}.\nNext: see the notes for what stands in the way."
            )
        tested = counted(len({found.node for found in self.comparisons}), "mechanism")
        evidence = f"({p_text(self.p_value)}; {tested} tested on {counted(self.n_rows, 'row')})"
        beyond = "" if self.tolerance is None else f" beyond the tolerance of {self.tolerance:g}"
        if not self.rejected:
            return (
                f"Not rejected: no mechanism was found to differ {across}{beyond} {evidence}.\n"
                "This does not confirm the graph. A hidden cause that acts alike in every environment goes unseen."
            )
        lines = [f"Rejected: the mechanism of {listing(self.unstable)} differs {across}{beyond} {evidence}."]
        for node in self.unstable[:SHOWN]:
            worst = next(found for found in self.comparisons if found.node == node)
            lines += [f"  {worst.describe()}", f"    {self._by_environment(worst)}"]
        if self.tolerance is None and max(found.effect_size for found in self.failures) < TRIVIAL:
            return "\n".join(
                [*lines, f"Next: every change is trivial in size. To accept that, pass tolerance={TRIVIAL}."]
            )
        advice = (
            f"Next: look for a cause of {self.unstable[0]} that is missing or badly measured, and differs {across}."
        )
        return "\n".join([*lines, advice])

    def _by_environment(self, worst: Comparison) -> str:
        place = worst.node, worst.column
        slopes = [s for s in self.slopes if (s.node, s.column) == place and s.parent == worst.link and s.level is None]
        own = [found for found in self.comparisons if (found.node, found.column) == place]
        if slopes:
            name, values = "slope", {slope.environment: slope.slope for slope in slopes}
        elif worst.aspect == "slope" or pd.isna(worst.offset):
            name, values = "effect", {found.environment: found.effect_size for found in own}
        else:
            name = "spread" if worst.aspect == "spread" else "offset"
            values = {found.environment: getattr(found, name) for found in own}
        return f"{name}: {listing((f'{values[level]:.3g} in {level}' for level in node_order(values)), most=6)}"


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
    cluster: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> InvarianceTest:
    """Test whether each node keeps its mean, slopes and spread, given its parents, in every environment.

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
    alpha, latent, selection, time, cluster, tolerance, progress
        As in `test_graph`.
    rng, n_jobs
        Accepted as in every check. This one draws nothing, and runs on one core.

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
    alpha, tolerance = check_share("alpha", alpha), check_tolerance(tolerance)
    if (regime is None) != (targets is None):
        raise ValueError("regime and targets go together: pass both, or neither.")
    data, labels = label_environments(data, environment, periods)
    study = open_study(
        graph, data, test, latent=latent, selection=selection, time=time, cluster=cluster,
        strata=labels if regime is None else (*labels, regime), rng=rng, n_jobs=n_jobs, progress=progress,
    )  # fmt: skip
    result = check_invariance(
        study, environment=labels, regime=regime, targets=targets, alpha=alpha, tolerance=tolerance
    )
    return with_traces(result, read_traces(study, invariance=result))


test_invariance.__test__ = False  # type: ignore[attr-defined]


class _Tested(NamedTuple):
    node: Hashable
    column: Hashable
    level: Any
    given: Given
    departure: Departure
    fit: GroupFit


def check_invariance(
    study: Study,
    *,
    environment: Sequence[Hashable],
    alpha: float,
    regime: Hashable | None = None,
    targets: Mapping[Any, Any] | None = None,
    tolerance: float | None = None,
) -> InvarianceTest:
    """`test_invariance` on a study whose strata hold the labels from `label_environments`, and any `regime`."""
    graph, table = study.graph, study.table
    for column in environment:
        if not 2 <= (count := len(levels_of(table, column))) <= MAX_ENVIRONMENTS:
            raise ValueError(
                f"The environment column {column!r} has {counted(count, 'value')}; it needs 2 to {MAX_ENVIRONMENTS}."
            )
    acted_on = {} if regime is None else read_targets(graph, table, regime, targets)
    shields = Shields(graph, shifting_nodes(graph).union(set(environment) & set(graph.nodes)))
    free = [node for node in node_order(graph.observed) if _is_root(graph, node) or node in environment]
    sets = {node: shields.mechanism(node) for node in node_order(set(graph.observed).difference(free))}
    reasons = {node: NO_SHIELD for node, given in sets.items() if given is None}

    tested, gaps, comparisons = [], [], []
    with progress_bar((len(sets) - len(reasons)) * len(environment), "mechanisms", study.engine.progress) as advance:
        for disturbed, requests in _by_disturbance(shields, sets, acted_on).items():
            rows = table.take(~rows_with(table, regime, disturbed)) if disturbed else table
            for column in environment:
                comparisons.append(comparison := GroupComparison(rows, column, straight=fits_lines(study)))
                for request in requests:
                    node, given = request
                    found = comparison.test([request], tolerance)[request]
                    if isinstance(found, str):
                        reasons[node] = found
                        gaps.append((node, f"{node} across {column}", found))
                    else:
                        fits = comparison.fits([request], alpha)[request]
                        tested += [_Tested(node, column, at, given, found[at], fits[at]) for at in node_order(found)]
                        absent = node_order(set(levels_of(rows, column)).difference(found))
                        gaps += [(node, f"{column} = {level}", _LEFT_OUT) for level in absent]
                    advance(1)
                comparison.release()

    p_value, adjusted, order = rank([item.departure for item in tested], alpha)
    ranked = tuple(_comparison(tested[index], adjusted[index], alpha) for index in order)
    judged = {item.node for item in tested}
    reasons = {node: reasons[node] for node in node_order(reasons) if node not in judged}
    notes = [
        *method_notes(study, comparisons),
        *reason_notes("Not tested:", [(str(node), reason) for node, reason in reasons.items()]),
        *reason_notes("Not compared:", [(place, reason) for node, place, reason in gaps if node in judged]),
        *departure_notes([(str(item.node), item.departure) for item in tested]),
    ]
    if not sets:
        notes.append("Every node is a root, and roots may shift freely, so the graph claims nothing that could fail.")
    if thin := [f"{found.node} in {found.environment}" for found in ranked if found.extrapolated]:
        notes.append(
            f"Inputs lie outside those of other environments for {listing(thin, most=4)}; a change can hide there."
        )
    conclusive = any(not item.departure.doubt for item in tested)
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
        tolerance=tolerance,
        graph=graph,
        notes=tuple(notes),
    )


def _is_root(graph: Graph, node: Hashable) -> bool:
    return not graph.parents(node) and graph.adjacent_to(node) == graph.children(node)


def _by_disturbance(
    shields: Shields, sets: Mapping[Hashable, Given | None], acted_on: Targets
) -> dict[tuple[Any, ...], list[tuple[Hashable, Given]]]:
    """The testable ``(node, inputs)``, grouped by the regimes whose rows they must leave out."""
    regimes = {level: Shields(shields.graph, shields.targets.union(nodes)) for level, nodes in acted_on.items()}
    groups = defaultdict(list)
    for node, given in sets.items():
        if given is not None:
            groups[tuple(level for level, own in regimes.items() if own.mechanism(node) != given)].append((node, given))
    return groups


def _comparison(item: _Tested, p_holm: float, alpha: float) -> Comparison:
    found = item.departure
    return Comparison(
        item.node, item.column, item.level, item.given, found.aspect, found.link, found.statistic, found.p_value,
        p_holm, p_holm <= alpha, found.effect_size, item.fit.offset, item.fit.spread, found.extrapolated, found.n_rows,
    )  # fmt: skip
