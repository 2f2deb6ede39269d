"""What the checks across groups of rows share: one decision, the ranking, and the notes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from disproof.independence import holm
from disproof.independence.departures import Departure
from disproof.independence.stability import GroupComparison
from disproof.study import Study
from disproof.wording import listing

SHOWN = 5
NO_SHIELD = "no measured set shields it from the change in every graph of this kind"
_LINEAR_TESTS = ("partial_correlation", "degenerate_gaussian")


def fits_lines(study: Study) -> bool:
    return study.engine.test.name in _LINEAR_TESTS


def rank(departures: Sequence[Departure], alpha: float) -> tuple[float, list[float], list[int]]:
    """The deciding p-value, the Holm-adjusted ones, and the order from worst to best.

    The smallest adjusted value decides, so that a rejection always names a node. Failures rank by how far
    they move their node: a precise sensor's slight offset has a tiny p-value, but is not the worst fault.
    """
    adjusted = holm(np.array([found.p_value for found in departures])).tolist()

    def badness(index: int) -> tuple[bool, float]:
        found, failed = departures[index], adjusted[index] <= alpha
        return not failed, float(f"{-found.severity if failed else found.p_value:.7g}")

    return min(adjusted, default=1.0), adjusted, sorted(range(len(departures)), key=badness)


def aspect_text(aspect: str, link: Hashable | None) -> str:
    return f"slope on {link}" if aspect == "slope" else aspect


def reason_notes(opening: str, reasons: Iterable[tuple[str, str]]) -> list[str]:
    """One note for each reason, naming what it applies to."""
    subjects = defaultdict(list)
    for subject, reason in reasons:
        subjects[reason].append(subject)
    return [f"{opening} {listing(dict.fromkeys(names), most=6)}: {reason}." for reason, names in subjects.items()]


def departure_notes(named: Sequence[tuple[str, Departure]]) -> list[str]:
    """What qualifies the tests, each of which comes with the words that name it."""
    notes = reason_notes("Inconclusive for", [(name, found.doubt) for name, found in named if found.doubt])
    drift = "the noise wanders in row order. Pass time=False if the rows are independent"
    return notes + reason_notes("Allowed for drift in", [(name, drift) for name, found in named if found.drifting])


def method_notes(study: Study, comparisons: Iterable[GroupComparison]) -> list[str]:
    """What the reader should know about the graph, the table and how the rows were compared."""
    graph, comparisons = study.graph, list(comparisons)
    notes = [f"This is not a valid {graph.kind.upper()}, so it cannot pass. {problem}" for problem in graph.problems]
    uncentred = any(comparison.between_clusters for comparison in comparisons)
    notes += [note for note in study.notes if not (uncentred and note.startswith("Rows are compared within"))]
    if uncentred:
        notes.append("The groups compared are made of whole clusters, so the clusters' means were kept.")
    if any(comparison.clusters_as_series for comparison in comparisons):
        notes.append("There are too few clusters to learn from how they differ, so each was read as a series of rows.")
    if any(comparison.thinned for comparison in comparisons):
        notes.append("With so many rows and groups, some comparisons used an evenly spaced sample of the rows.")
    if study.engine.test.name != "auto" and not fits_lines(study):
        notes.append(f"Groups are compared by flexible regression; the test {study.engine.test.name!r} plays no part.")
    return notes
