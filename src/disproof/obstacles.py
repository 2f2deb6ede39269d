"""Why a question put to the data can go unanswered."""

from __future__ import annotations

from enum import IntEnum


class Unanswerable(ValueError):
    """The options are sound, but this graph or these rows cannot answer the question."""


class Obstacle(IntEnum):
    """Why a claim has no plain answer. Those up to MISFIT make it inconclusive; the rest leave it no p-value."""

    NONE = 0
    GAPS = 1
    CODES = 2
    MISFIT = 3
    CONSTANT = 4
    DETERMINED = 5
    FEW_ROWS = 6
    FEW_CLUSTERS = 7
    PERSISTENT = 8
    NO_ANSWER = 9

    @property
    def reason(self) -> str:
        return _REASONS[self]


_REASONS = {
    Obstacle.NONE: "",
    Obstacle.GAPS: "gaps that depend on the values could have made this dependence, and no weighting undoes them",
    Obstacle.CODES: "the claim fails if the number that was read as a code for a missing value is a real value",
    Obstacle.MISFIT: "the dependence seen may be left over from fitting the conditioning columns imperfectly",
    Obstacle.CONSTANT: "one of the two columns is constant",
    Obstacle.DETERMINED: "the conditioning columns determine one of the two, leaving nothing to test",
    Obstacle.FEW_ROWS: "there are too few rows for so many conditioning columns",
    Obstacle.FEW_CLUSTERS: "there are too few clusters to learn from",
    Obstacle.PERSISTENT: "both series drift so slowly that the rows hold too few independent stretches",
    Obstacle.NO_ANSWER: "the test returned no p-value",
}
