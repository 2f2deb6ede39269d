"""Which columns determine which, where that leaves a claim with nothing to test."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache

import numpy as np

from disproof.checks.evidence.delays import reads_time
from disproof.graphs import Claim, node_order
from disproof.independence import Outcomes, blank_records, fit_past
from disproof.notes import Note
from disproof.obstacles import Obstacle
from disproof.parallel import single_threaded
from disproof.regression import DETERMINED, Given, Workspace, partial_out
from disproof.study import Study

_MOST_NAMED = 5
_MOST_TRIED = 20
_SAMPLE_ROWS = 20_000
_NOW = "{column} is determined by {by:list}."
_IN_TIME = "{column} is determined by its own past and the present and past of {by:list}."
_BY_ITSELF = "{column} is determined by its own past."


def without_identities(study: Study, claims: Sequence[Claim], outcomes: Outcomes) -> Outcomes:
    """Withhold a foreign test's answers where a column is a sum of the given ones. They are rounding error."""
    if not study.engine.test.foreign:
        return outcomes
    records, table = outcomes.records.copy(), study.table

    @cache
    def is_sum(name: Hashable, given: Given) -> bool:
        rows = table.complete((name, *given)).redesigned(clusters=None)
        space = Workspace(rows.take(slice(_SAMPLE_ROWS)))
        if space.table.columns[name].constant or space.n_rows < 4 * (len(given) + 2):
            return False
        given = space.table.varying(given)
        left, dof = partial_out(space, space.features(name).whole(slice(None)), given, linear=True)
        return dof > len(given) and bool(np.mean(left**2) <= DETERMINED)

    with single_threaded():
        void = [bool(claim.given) and any(is_sum(name, claim.given) for name in claim.pair) for claim in claims]
    records[void] = blank_records(sum(void), records["n_rows"][void], Obstacle.DETERMINED)
    return Outcomes(records)


def identity_notes(study: Study, claims: Sequence[Claim], outcomes: Outcomes) -> list[Note]:
    """A note for each column that the conditioning set of an unanswered claim determines, with the fewest that do."""
    notes: dict[Hashable, Note] = {}
    unanswered = np.flatnonzero((outcomes.obstacle == Obstacle.DETERMINED) | (outcomes.obstacle == Obstacle.NO_ANSWER))
    tried = 0
    for claim in (claims[index] for index in unanswered.tolist()):
        if any(name in notes and set(notes[name].fields["by"]).issubset(claim.given) for name in claim.pair):
            continue
        if len(notes) >= _MOST_NAMED or (tried := tried + 1) > _MOST_TRIED:
            break
        with single_threaded():
            found = {name: _identity(study, name, claim.given) for name in claim.pair if name not in notes}
        notes.update({name: note for name, note in found.items() if note})
    return [notes[name] for name in node_order(notes)]


def _identity(study: Study, name: Hashable, given: Given) -> Note | None:
    table = study.table.complete((name, *given)).redesigned(clusters=None)
    space = Workspace(table, study.options.seed)
    given = table.varying(given)

    def in_one_row(by: Given) -> bool:
        block = space.features(name).whole(slice(None))
        return bool(by) and bool(np.mean(partial_out(space, block, by)[0] ** 2) <= DETERMINED)

    def over_time(by: Given) -> bool:
        past = fit_past(study.engine.space, name, by) if reads_time(study) else None
        return past is not None and past.determined

    for determines, words in ((in_one_row, _NOW), (over_time, _IN_TIME)):
        if determines(given):
            for spare in given:
                fewer = tuple(other for other in given if other != spare)
                given = fewer if determines(fewer) else given
            return Note("determined", words if given else _BY_ITSELF, column=name, by=given)
    return None
