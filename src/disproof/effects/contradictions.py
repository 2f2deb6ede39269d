"""Do the data contradict the part of the graph on which one effect rests?"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

import numpy as np

from disproof.effects.estimators import NoEstimateError, by_adjustment, gap_p_value, weighting_allowance
from disproof.effects.identification.cases import measured_causes, rival_sets
from disproof.effects.question import Question
from disproof.effects.routes import Found
from disproof.graphs import Claim, MixedGraph, Node, Pair, node_order
from disproof.independence import holm
from disproof.knowledge import Knowledge
from disproof.parallel import single_threaded
from disproof.study import Study

_FOLLOWS_OUTCOME = 0.05


class FailedClaim(NamedTuple):
    """The graph says that `x` and `y` are independent given `given`, and the data say otherwise."""

    x: Node
    y: Node
    given: tuple[Node, ...]
    p_holm: float
    effect_size: float


class Comparison(NamedTuple):
    """The estimates from two sets that the graph calls equally valid, and the p-value for their being equal."""

    adjustment: tuple[Node, ...]
    estimate: float
    rival: tuple[Node, ...]
    rival_estimate: float
    p_value: float


class NearbyClaims(NamedTuple):
    """How the claims that touch an effect fared."""

    failed: tuple[FailedClaim, ...]
    tested: int
    untested: int


def check_nearby_claims(study: Study, question: Question, relevant: Collection[Node]) -> NearbyClaims:
    """Test the claims about the treatment or the outcome, and those between two relevant nodes."""
    claims = study.graph.claims_about([question.treatment, question.outcome], among=relevant)
    outcomes = study.engine.run(claims)
    asked, claims = len(claims), tuple(compress(claims, outcomes.tested))
    outcomes = outcomes[outcomes.tested]
    adjusted = holm(outcomes.p_beyond(study.options.tolerance))
    sizes = outcomes.effect_size
    failed = [
        FailedClaim(claims[at].x, claims[at].y, claims[at].given, float(adjusted[at]), float(sizes[at]))
        for at in np.lexsort([-sizes, adjusted])
        if adjusted[at] <= study.options.alpha and not outcomes.inconclusive[at]
    ]
    return NearbyClaims(tuple(failed), len(claims), asked - len(claims))


def negative_controls(
    study: Study, graph: MixedGraph, ends: Pair, pairs: Sequence[Pair], knowledge: Knowledge | None
) -> tuple[Node, ...]:
    """The nodes that follow the treatment, though it cannot cause them and they cause neither end.

    One missing arrow between the two would explain that. So the node must also go with the outcome, given the
    treatment and the measured causes of both, unless the knowledge rules out such an arrow.
    """
    treatment, outcome = ends
    linked = graph.possible_descendants(treatment) | {*ends}
    linked |= graph.possible_ancestors(treatment) | graph.possible_ancestors(outcome)
    controls = []
    for node in node_order({node for pair in pairs if treatment in pair for node in pair} - linked):
        given = {treatment, *measured_causes(graph, *ends), *graph.parents(node).intersection(graph.observed)}
        claim = Claim(node, outcome, tuple(node_order(given - {node, outcome})), "parents")
        no_arrow = knowledge is not None and not (
            knowledge.allows(treatment, node) or knowledge.allows(node, treatment)
        )
        if no_arrow or study.engine.run([claim]).p_value[0] < _FOLLOWS_OUTCOME:
            controls.append(node)
    return tuple(controls)


def compare_sets(question: Question, found: Sequence[Found]) -> tuple[Comparison, ...]:
    """Set each estimate by adjustment against those from its case's other valid sets; clearest gap first."""
    comparisons = []
    for one in found:
        assert one.estimate is not None
        for rival in rival_sets(one.cases[0], question.treatment, question.outcome):
            with suppress(NoEstimateError), single_threaded():
                theirs = by_adjustment(question, rival, None)
                p_value = gap_p_value(one.estimate, theirs, weighting_allowance([one.estimate, theirs]))
                names = one.plan.given, tuple(node_order(rival))
                comparisons.append(Comparison(names[0], one.effect.estimate, names[1], theirs.effect, p_value))
    return tuple(sorted(comparisons, key=lambda comparison: comparison.p_value))
