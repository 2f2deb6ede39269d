"""One decision on all the comparisons of groups, their ranking, and the notes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from disproof.checks.implications import TRIVIAL
from disproof.checks.phrases import invalid_notes
from disproof.groups import GroupTest
from disproof.independence import holm
from disproof.notes import Note
from disproof.study import Study

NO_INVARIANT_SET = Note("no_invariant_set", "no measured set shields it from the change in every graph of this kind")
_DRIFT = Note("drift", "the noise wanders in row order. Pass time=False if the rows are independent")
_OPENINGS = {
    "not_tested": "Not tested:",
    "not_compared": "Not compared:",
    "inconclusive": "Inconclusive for",
    "drift": "Allowed for drift in",
}


def rank(tests: Sequence[GroupTest], alpha: float) -> tuple[float, list[float], list[int]]:
    """The deciding p-value, the Holm-adjusted ones, and the order from worst to best.

    The smallest adjusted value decides, so that a rejection always names a node. Failures rank by how far
    they move their node: a precise sensor's slight offset has a tiny p-value, but is not the worst fault.
    """
    adjusted = holm(np.array([found.p_value for found in tests])).tolist()

    def badness(index: int) -> tuple[bool, float]:
        found, failed = tests[index], adjusted[index] <= alpha
        return not failed, float(f"{-found.severity if failed else found.p_value:.7g}")

    return min(adjusted, default=1.0), adjusted, sorted(range(len(tests)), key=badness)


def aspect_text(aspect: str, link: Hashable | None) -> str:
    return {"slope": f"slope on {link}", "curve": f"curvature in {link}"}.get(aspect, aspect)


def next_step(advice: str, largest_effect: float, tolerance: float | None) -> str:
    if tolerance is None and largest_effect < TRIVIAL:
        advice = f"every change is trivial in size. To accept that, pass tolerance={TRIVIAL}"
    return f"Next: {advice}."


def reason_notes(code: str, reasons: Iterable[tuple[str, Note]]) -> list[Note]:
    """One note for each reason, naming what it applies to."""
    subjects: dict[Note, dict[str, None]] = defaultdict(dict)
    for subject, reason in reasons:
        subjects[reason][subject] = None
    template = _OPENINGS[code] + " {subjects:list 6}: {reason}."
    return [Note(code, template, subjects=tuple(names), reason=reason) for reason, names in subjects.items()]


def doubt_notes(named: Sequence[tuple[str, GroupTest]]) -> list[Note]:
    """What qualifies the tests, each of which comes with the words that name it."""
    return [
        *reason_notes("inconclusive", [(name, test.doubt) for name, test in named if test.doubt]),
        *reason_notes("drift", [(name, _DRIFT) for name, test in named if test.drifting]),
    ]


def method_notes(study: Study, compared: Iterable[Note]) -> list[str]:
    """What the reader should know about the graph, the table and how the rows were `compared`."""
    test, own = study.engine.test, {note.code: note for note in compared}
    notes = [
        note for note in study.notes if not ("whole_clusters" in own and getattr(note, "code", "") == "within_clusters")
    ]
    notes += sorted(own.values())
    if not (test.flexible or test.linear):
        unused = "Groups are compared by flexible regression; the test {test!r} plays no part."
        notes.append(Note("test_unused", unused, test=test.name))
    return [*invalid_notes(study.graph), *notes]
