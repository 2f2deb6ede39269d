"""The public call: test what the paths predict for each pair, and find the edges without support."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from disproof.checks.evidence.delays import one_way_claims
from disproof.checks.evidence.testing import judge_claims, unclaimed_pairs
from disproof.checks.implications import MODERATE, Implication, untested_notes
from disproof.checks.pairs.predictions import predict
from disproof.checks.pairs.result import PairImplication, PairsTest, Relation, UnsupportedEdge
from disproof.checks.phrases import invalid_notes
from disproof.checks.traces import read_traces, with_traces
from disproof.graphs import Claim, Pair
from disproof.independence import Engine, Outcomes
from disproof.notes import Note
from disproof.obstacles import Obstacle
from disproof.options import Options, Seed
from disproof.study import Study, open_study


def test_pairs(
    graph: Any,
    data: Any,
    test: Any = "auto",
    *,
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
) -> PairsTest:
    """Compare what the paths predict for every pair with what the data show.

    Each pair is tested alone. A pair without an edge is also tested given what separates it, and given each
    common effect, which should join it again. A pair with an edge is also tested with its other paths blocked.
    Only a broken independence rejects.

    Parameters
    ----------
    graph, data, test, alpha, latent, selection, time, cluster, weights, tolerance, rng, n_jobs, progress
        As for `test_graph`.

    Returns
    -------
    PairsTest

    Examples
    --------
    >>> from disproof import datasets
    >>> cells = datasets.sachs()
    >>> test_pairs(cells.graph, cells.data).verdict
    'rejected'
    """
    options = Options.of(locals())
    study = open_study(graph, data, options)
    result = check_pairs(study)
    return with_traces(result, read_traces(study, pairs=result))


test_pairs.__test__ = False  # type: ignore[attr-defined]


def check_pairs(study: Study) -> PairsTest:
    """`test_pairs` on a study that is already open."""
    alpha, tolerance = study.options.alpha, study.options.tolerance
    graph = study.graph
    predicted = predict(graph)
    claims = [*predicted.independent, *one_way_claims(study, graph)]
    found = judge_claims(study, graph, claims)
    # Shared among the edges, so that chance supports any spurious one with probability alpha at most.
    level = alpha / max(len(predicted.edges), 1)
    outcomes = measure_dependences(study.engine, predicted.dependent, level)
    dependences = _dependences(predicted.dependent, outcomes, alpha, level)

    reasons = unclaimed_pairs(graph, claims)
    reasons |= dict.fromkeys(predicted.entangled, "no measured set blocks the paths beside their edge")
    for index in np.flatnonzero(outcomes.obstacle != Obstacle.NONE):
        reasons[predicted.dependent[index].pair] = Obstacle(outcomes.obstacle[index]).reason
    reasons = dict({frozenset(pair): (pair, why) for pair, why in (reasons | found.untested).items()}.values())
    unsupported = _unsupported(predicted.edges, dependences)
    doubted = {*reasons, *((edge.x, edge.y) for edge in unsupported)}

    notes = invalid_notes(graph)
    if shut := [(claim.x, claim.y) for claim in dependences if claim.rule == "collider" and claim.status == "not seen"]:
        words = "Conditioning on a common effect did not join {pairs:pairs 4}. One of its arrows may be weak or absent."
        notes.append(Note("collider_shut", words, pairs=tuple(dict.fromkeys(shut))))
    rows = [*map(_independence, found.implications), *dependences]
    return PairsTest(
        verdict=found.verdict(graph, alpha),
        p_value=found.p_value,
        alpha=alpha,
        implications=tuple(sorted(rows, key=lambda claim: (not claim.rejected, claim.status != "not seen"))),
        unsupported_edges=tuple((edge.x, edge.y) for edge in unsupported),
        unsupported=unsupported,
        supported_edges=tuple(edge for edge in predicted.edges if edge not in doubted),
        untestable=tuple(reasons),
        n_rows=study.table.n_complete,
        rows=study.rows,
        test=study.engine.test.name,
        tolerance=tolerance,
        graph=graph,
        notes=(*notes, *study.notes, *untested_notes(reasons), *found.notes),
    )


def measure_dependences(engine: Engine, claims: Sequence[Claim], level: float) -> Outcomes:
    """A first look at each predicted dependence, and a second at the edges that misfit could have faked."""
    outcomes = engine.run(claims, strength_only=True)
    faint = np.flatnonzero((outcomes.p_value <= level) & (outcomes.effect_size < MODERATE))
    again = [index for index in faint.tolist() if claims[index].rule not in ("alone", "collider")]
    outcomes.records[again] = engine.run([claims[index] for index in again]).records
    return outcomes


def _dependences(claims: Sequence[Claim], outcomes: Outcomes, alpha: float, level: float) -> list[PairImplication]:
    tested = np.flatnonzero(outcomes.obstacle == Obstacle.NONE)
    outcomes = outcomes[tested]
    low, high = outcomes.effect_bounds(alpha / 2)
    tests = tested, outcomes.statistic, outcomes.dof, outcomes.p_value
    columns = *tests, outcomes.effect_size, low, high, outcomes.n_rows
    rows = []
    for index, statistic, dof, p_value, size, least, most, n_rows in zip(*(column.tolist() for column in columns)):
        claim = claims[index]
        x, y, given, rule = claim.x, claim.y, claim.given, claim.rule
        seen = p_value <= level
        rows.append(
            PairImplication(
                x, y, given, "dependent", "dependent" if seen else "independent", statistic, dof, p_value,
                np.nan, False, rule, size, "seen" if seen else "not seen", (least, most), n_rows,
            )
        )  # fmt: skip
    return rows


def _unsupported(edges: Sequence[Pair], dependences: Sequence[PairImplication]) -> tuple[UnsupportedEdge, ...]:
    looks = defaultdict(list)
    for claim in dependences:
        looks[claim.x, claim.y].append(claim)
    found = []
    for x, y in edges:
        if unseen := [claim for claim in looks[x, y] if claim.status == "not seen"]:
            direct, faint = looks[x, y][-1], unseen[-1]
            cancelled = direct.status == "seen"
            sizes = faint.interval[1], cancelled, direct.effect_size, faint.effect_size
            found.append(UnsupportedEdge(x, y, faint.given, *sizes))
    return tuple(found)


def _independence(claim: Implication) -> PairImplication:
    observed: Relation = "dependent" if claim.rejected else "independent"
    return PairImplication(predicted="independent", observed=observed, **claim._asdict())
