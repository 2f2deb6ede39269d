"""Batches for a search that asks one claim at a time.

The adjacency search of PC, FCI and CD-NOD goes level by level: each pair that is still joined is tested
given every set of so many neighbours. The answers at one level therefore foretell the questions of the
next, which can be tested together. A wrong guess costs time and changes no answer.
"""

from __future__ import annotations

from itertools import combinations
from math import comb

from disproof.independence.engine import Engine

Question = tuple[int, int, tuple[int, ...]]

# The search does not tell its test which level it uses.
_USUAL_ALPHA = 0.05
_MOST_AHEAD = 200_000
# Below the size at which the engine screens, so that an answer does not depend on its batch.
_CHUNK = 1024
# A test that takes fewer claims at once shares no work between them.
_LEAST_BATCH_SIZE = 64


class Lookahead:
    """Answers about a table whose columns are named 0, 1, 2 and so on."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._known: dict[Question, tuple[float, int]] = {}
        width = len(engine.table.columns)
        self._neighbours = [set(range(width)) - {column} for column in range(width)]
        self._pairs_asked: set[tuple[int, int]] = set()
        self._next_level = 0 if engine.test.batch_size >= _LEAST_BATCH_SIZE else -1

    def ask(self, x: int, y: int, given: tuple[int, ...]) -> tuple[float, int]:
        """The p-value and the `Obstacle`, for x < y and a sorted set."""
        question = x, y, given
        if question not in self._known:
            self._answer([question, *self._foreseen(len(given))])
        answer = self._known[question]
        if not given:
            self._pairs_asked.add((x, y))
        if answer[0] > _USUAL_ALPHA:
            self._neighbours[x].discard(y)
            self._neighbours[y].discard(x)
        return answer

    def _foreseen(self, level: int) -> list[Question]:
        """The questions of a level that starts now, if the caller has so far behaved like a search."""
        width = len(self._neighbours)
        if level != self._next_level or len(self._pairs_asked) < (comb(width, 2) if level else width - 1):
            return []
        self._next_level += 1
        if sum(len(near) * comb(len(near) - 1, level) for near in self._neighbours if near) > _MOST_AHEAD:
            return []
        questions = {
            (min(x, y), max(x, y), given)
            for x, near in enumerate(self._neighbours)
            for y in near
            for given in combinations(sorted(near - {y}), level)
        }
        return sorted(questions - self._known.keys(), key=lambda question: (question[2], question))

    def _answer(self, questions: list[Question]) -> None:
        for start in range(0, len(questions), _CHUNK):
            chunk = questions[start : start + _CHUNK]
            # The second look could only make a dependence inconclusive, which is no ground to remove an edge.
            outcomes = self._engine.run(chunk, strength_only=True)
            self._known.update(zip(chunk, zip(outcomes.p_value.tolist(), outcomes.obstacle.tolist())))
