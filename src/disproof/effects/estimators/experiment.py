"""The effect from regimes that act on the treatment.

A regime is an instrument, whether it sets the treatment outright or only nudges it, so its rows are compared with the
baseline's. If it did set the treatment at random, its rows can also be compared with each other. That assumes more, and
is used where the treatment has two values, where the regime hardly moved its mean, or where it is more precise and
the treatment is seen to have left its usual causes.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from disproof.effects.estimators.adjustment import by_adjustment
from disproof.effects.estimators.estimate import Estimate, gap_p_value, weighting_allowance
from disproof.effects.estimators.instrument import WEAK, two_stage
from disproof.effects.estimators.sample import NoEstimateError, draw
from disproof.effects.question import Question
from disproof.graphs import Node
from disproof.groups import rows_with
from disproof.notes import Note

_EVIDENCE = 0.01
_COMPARABLE = "{regimes:quoted 4} and the baseline differ in nothing else that moves {outcome}"
_RANDOM = "in {regimes:quoted 4}, {treatment} was set without regard to anything that moves {outcome}"


def by_experiment(
    question: Question, regimes: Sequence[Any], given: Sequence[Node], causes: Sequence[Node], alpha: float | None
) -> Estimate:
    """`causes` are the treatment's measured parents."""
    trial = question.trial
    assert trial is not None
    fields = {"regimes": tuple(regimes), "treatment": question.treatment, "outcome": question.outcome}

    def among(levels: Sequence[Any], **changes: Any) -> Question:
        return question.on(trial.table.take(rows_with(trial.table, trial.regime, levels)), **changes)

    shift = inside = None
    with suppress(NoEstimateError):
        # The treated of a trial are not those whom the usual causes would pick.
        tried = among(regimes, estimand="overlap" if question.estimand == "overlap" else "ate")
        if not _follows(tried, causes, trial.within):
            inside = by_adjustment(tried, given, alpha)
            inside = replace(inside, assumes=(Note("randomised", _RANDOM, **fields), *inside.assumes))
    try:
        shift = _against_baseline(among([trial.baseline, *regimes]), given)
    except NoEstimateError:
        if inside is None:
            raise
        return inside
    shift = replace(shift, assumes=(Note("comparable", _COMPARABLE, **fields), *shift.assumes))
    assert shift.first_stage is not None
    if inside is None or inside.doubts:
        return shift
    if question.two_valued:
        return inside
    if gap_p_value(inside, shift, weighting_allowance([inside, shift])) < _EVIDENCE:
        return shift
    weak = shift.first_stage.strength < WEAK
    return inside if weak or (inside.error < shift.error and _follows(question, causes, trial.within)) else shift


def _follows(question: Question, causes: Sequence[Node], within: Sequence[Node]) -> bool:
    """Whether the treatment depends on any of `causes` in the question's rows."""
    if not (causes := [node for node in causes if node not in within]):
        return False
    try:
        sample = draw(question, within, [question.treatment], causes)
    except NoEstimateError:
        return False
    features = [sample.space.features(node) for node in causes if not sample.rows.columns[node].constant]
    if not features:
        return False
    x, *terms = sample.residuals(
        np.vstack([sample.values(question.treatment), *(one.rank_basis(slice(None))[:2] for one in features)])
    )
    return sample.p_value(np.array(terms), x) < _EVIDENCE


def _against_baseline(question: Question, given: Sequence[Node]) -> Estimate:
    trial = question.trial
    assert trial is not None
    if question.x.others:
        raise NoEstimateError(
            "many_values", "a regime cannot tell two values of {x} from the rest", x=question.treatment
        )
    sample = draw(question, given, [trial.regime, question.treatment, question.outcome])
    found = two_stage(sample, [trial.regime])
    if not question.two_valued:
        return found
    # A regime that treats every row changes just those that would have gone untreated, and the reverse.
    x, usual = sample.values(question.treatment), rows_with(sample.rows, trial.regime, [trial.baseline])
    if np.ptp(x[~usual]):
        return found
    return replace(found, estimand="ate" if not np.ptp(x[usual]) else "atc" if x[~usual][0] else "att", assumes=())
