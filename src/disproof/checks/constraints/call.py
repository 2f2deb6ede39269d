"""Find the constraints that hidden causes imply, test each on its own rows, and combine the answers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from math import isnan, nan, sqrt
from typing import Any, Union

import numpy as np

from disproof.adapters import Graph
from disproof.checks.constraints import sentences
from disproof.checks.constraints.answers import LEAST_SPARE_ROWS, Answer, Untested
from disproof.checks.constraints.g_formula import answer_verma
from disproof.checks.constraints.linear import answer_agreement, answer_tetrad
from disproof.checks.constraints.result import ConstraintTest, Status, TestedConstraint
from disproof.checks.evidence.own_fits import as_outcome, workspace_with
from disproof.checks.phrases import invalid_notes
from disproof.graphs import Agreement, Pair, Tetrad, Verma, implied_constraints
from disproof.independence import holm, simes
from disproof.notes import Note
from disproof.options import Options
from disproof.parallel import single_threaded
from disproof.results import decide
from disproof.study import Study, open_study

Constraint = Union[Verma, Agreement, Tetrad]
_ANSWERS: dict[str, Any] = {"verma": answer_verma, "instrument": answer_agreement, "tetrad": answer_tetrad}
_VISIBLE = 0.005  # the p-value at which an assumption has visibly failed
_HINT = 0.1
_SUSPICIOUS = 0.05
_MOST_SUSPECTS = 6


def test_constraints(
    graph: Any,
    data: Any,
    *,
    alpha: float = 0.05,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
) -> ConstraintTest:
    """Test what a graph with hidden causes implies beyond independence.

    Instruments must agree on an effect, a hidden cause ties the covariances of its effects together (tetrads),
    and some pairs are independent once a third node is set (Verma constraints). Each constraint says what it
    assumes, and is inconclusive where that visibly fails.

    Parameters
    ----------
    graph : anything that `as_graph` reads
        With hidden causes as `latent` nodes or as ``<->``.
    data, alpha, latent, selection, time, cluster, weights, tolerance
        As in `test_graph`.

    Returns
    -------
    ConstraintTest

    Examples
    --------
    >>> z1, z2, hidden, noise = np.random.default_rng(0).normal(size=(4, 2000))
    >>> x = z1 + z2 + hidden
    >>> data = {"z1": z1, "z2": z2, "x": x, "y": 0.5 * x + z2 + hidden + noise}
    >>> result = test_constraints(["z1 -> x -> y", "z2 -> x", "x <-> y"], data)
    >>> result.verdict, [round(effect, 1) for effect in result.constraints[0].estimates]
    ('rejected', [0.5, 1.5])
    """
    return check_constraints(open_study(graph, data, Options.of(locals())))


test_constraints.__test__ = False  # type: ignore[attr-defined]


def listed_constraints(study: Study, graph: Graph | None = None) -> list[Constraint]:
    """The constraints that `check_constraints` would try. This reads the columns' kinds, and tests nothing."""

    def has_spare(agreement: Agreement) -> bool:
        columns = (study.table.columns[name] for name in agreement.instruments)
        return sum(len(column.levels) - 1 if column.levels else 1 for column in columns) > len(agreement.treatments)

    implied = implied_constraints(study.graph if graph is None else graph).constraints
    return [one for one in implied if not isinstance(one, Agreement) or has_spare(one)]


def check_constraints(study: Study, graph: Graph | None = None) -> ConstraintTest:
    """`test_constraints` on an open study, for its own graph or another over the same observed nodes."""
    graph, alpha = study.graph if graph is None else graph, study.options.alpha
    listed = listed_constraints(study, graph)
    answers = [study.engine.space.keep((one.kind, one), partial(_answer, study, one)) for one in listed]
    least = [min((d.p_value for d in getattr(answer, "doubts", ())), default=1.0) for answer, _ in answers]
    # Constraints share their links, so where one's assumption plainly fails, a hint is enough for its neighbours.
    doubted = {node for one, p_value in zip(listed, least) if p_value < _VISIBLE / len(listed) for node in one.nodes}
    tested = [
        _tested(study, one, *answer, len(listed), suspect=not doubted.isdisjoint(one.nodes))
        for one, answer in zip(listed, answers)
    ]

    # Each kind gets the same share of alpha, so that a hundred tetrads do not drown one pair of instruments.
    families: dict[str, list[int]] = {}
    for at, constraint in enumerate(tested):
        if not isnan(constraint.p_holm):
            families.setdefault(constraint.kind, []).append(at)
    by_kind = []
    for family in families.values():
        deciding = np.array([tested[at].p_holm for at in family])
        by_kind.append(simes(deciding))
        for at, adjusted in zip(family, np.minimum(len(families) * holm(deciding), 1).tolist()):
            tested[at] = tested[at]._replace(
                p_holm=adjusted, status="violated" if adjusted <= alpha else tested[at].status
            )
    p_value = simes(np.array(by_kind))
    tested.sort(key=lambda one: (np.nan_to_num(one.p_holm, nan=2), np.nan_to_num(one.p_value, nan=2), -one.statistic))

    covered = {frozenset(pair) for one in tested if not isnan(one.p_holm) for pair in one.pairs}
    limits = implied_constraints(graph).limits or ("none",) * (not listed and not graph.problems)
    notes = [*invalid_notes(graph), *(Note(f"constraints_{code}", sentences.LIMITS[code]) for code in limits)]
    return ConstraintTest(
        verdict=decide(p_value, alpha, testable=bool(families)),
        p_value=p_value,
        alpha=alpha,
        constraints=tuple(tested),
        suspects=_suspects(tested) if p_value <= alpha else (),
        untestable=()
        if graph.is_measured_dag
        else tuple(pair for pair in graph.untestable_pairs() if frozenset(pair) not in covered),
        n_rows=study.table.n_rows,
        rows=study.rows,
        tolerance=study.options.tolerance,
        graph=graph,
        notes=(*notes, *sentences.unanswered_notes(tested), *study.notes),
    )


def _answer(study: Study, constraint: Constraint) -> tuple[Answer | str, int]:
    """The answer, or the code of the reason why there is none, and the number of rows."""
    space = workspace_with(study, constraint.nodes)
    if space.n_rows < LEAST_SPARE_ROWS:
        return "few_rows", space.n_rows
    if any(space.table.columns[name].constant for name in constraint.nodes):
        return "constant", space.n_rows
    try:
        with single_threaded():
            answer = _ANSWERS[constraint.kind](space, constraint)
    except Untested as reason:
        return reason.args[0], space.n_rows
    return "few_units" if isnan(answer.p_value) else answer, space.n_rows


def _tested(
    study: Study, constraint: Constraint, answer: Answer | str, n_rows: int, count: int, *, suspect: bool
) -> TestedConstraint:
    """One constraint judged alone: its `p_holm` is not yet adjusted."""
    about = constraint.kind, constraint.nodes, sentences.statement(constraint), sentences.assumption(constraint)
    if isinstance(answer, str):
        why = sentences.reason(answer)
        return TestedConstraint(
            *about, constraint.pairs, "untested", nan, 0, nan, nan, nan, (nan, nan), n_rows, why, ()
        )
    alpha, tolerance, evidence = study.options.alpha, study.options.tolerance, answer.evidence
    status: Status = "not rejected"
    whole = standing = as_outcome(evidence, answer.p_value, n_rows)
    reason = None
    # Chance doubts about one of many constraints matter only where it would otherwise count against the graph.
    visible = (_HINT if suspect else _VISIBLE) if answer.p_value < _SUSPICIOUS else _VISIBLE / count
    counted = [doubt for doubt in answer.doubts if answer.p_value < _SUSPICIOUS or not doubt.ambiguous]
    if doubts := [doubt for doubt in counted if doubt.p_value < visible]:
        doubt = max(doubts, key=lambda doubt: doubt.reach)
        beyond = evidence._replace(statistic=max(sqrt(evidence.statistic) - doubt.reach, 0) ** 2)
        standing = as_outcome(beyond, beyond.p_value, n_rows)
        if beyond.p_value > _SUSPICIOUS:
            status, reason = "inconclusive", sentences.reason(doubt.code)
    if tolerance is not None and reason is None and whole.effect_bounds(alpha)[1][0] <= tolerance:
        status = "within tolerance"
    low, high = whole.effect_bounds(alpha / 2)
    return TestedConstraint(
        *about, constraint.pairs, status, evidence.statistic, evidence.dof, answer.p_value,
        nan if reason else float(standing.p_beyond(tolerance)[0]), float(whole.effect_size[0]),
        (float(low[0]), float(high[0])), n_rows, reason, answer.estimates,
    )  # fmt: skip


def _suspects(tested: Sequence[TestedConstraint]) -> tuple[Pair, ...]:
    """The pairs whose constraints misfit most on average, among those of the worst constraints."""
    totals: dict[frozenset[Hashable], float] = defaultdict(float)
    counts: dict[frozenset[Hashable], int] = Counter()
    for one in tested:
        for pair in () if isnan(one.p_holm) else one.pairs:
            totals[frozenset(pair)] += one.statistic
            counts[frozenset(pair)] += 1
    worst = [one for one in tested if one.rejected] or tested[:1]
    pairs = {frozenset(pair): pair for one in worst for pair in one.pairs}
    ranked = sorted(pairs, key=lambda pair: -totals[pair] / counts[pair])[:_MOST_SUSPECTS]
    least = 0.7 * totals[ranked[0]] / counts[ranked[0]]
    return tuple(pairs[pair] for pair in ranked if totals[pair] / counts[pair] >= least)
