"""Which questions of a large search need the whole test.

A search keeps an edge unless some set separates its pair, and most sets plainly do not. So all are sized by the
survey, and the test runs on each doubtful one, and on any that comes clearly nearer to separating the pair than
those tested before. For the rest the search sees the survey's p-value, which is tiny as the test's would be.
The survey takes the complete rows, and its variance is widened by as much as weights or clusters widen the test's.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from disproof.independence import Engine, Statement, Survey, can_survey
from disproof.obstacles import Obstacle
from disproof.regression import Workspace
from disproof.table import split_rows

_LEAST_COLUMNS = 10
_LEAST_WORK = 500_000  # rows times columns squared
_LEAST_COMPLETE = 500  # rows
_PLAIN = 1e-6  # a p-value
_NEARER = 0.85  # as a share of Fisher's z
_SOME_ROWS = 1500  # on which a strong dependence is tested first
_STRONG = 6.0  # standard errors on those
_MOST_CONTRASTED = 36  # levels


class Triage:
    """Sorts the questions of one search."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._nearest: dict[tuple[object, object], float] = {}
        self._sized: dict[Statement, tuple[float, float]] = {}

    @cached_property
    def applies(self) -> bool:
        """On a small table the whole test is quick. Complete rows may be too few, or may not stand for the rest."""
        table = self._engine.table
        large = len(table.columns) >= _LEAST_COLUMNS and table.n_rows * len(table.columns) ** 2 >= _LEAST_WORK
        if not large or table.serial or not table.gaps.correction(table.columns).sound:
            return False
        complete = self._complete.table
        return complete.n_rows >= min(table.n_rows, _LEAST_COMPLETE) and can_survey(self._engine.test, complete)

    def size(self, questions: Sequence[Statement]) -> None:
        """Survey questions together, ahead of `settle`."""
        if new := [question for question in questions if question not in self._sized]:
            found = self._survey.run(new, self._inflation(new))
            sizes = np.arctanh(found.effect_size.clip(max=1 - 1e-9))
            self._sized.update(zip(new, zip(sizes.tolist(), found.p_value.tolist())))

    def settle(self, questions: Sequence[Statement]) -> dict[Statement, float]:
        """The p-values of those that need no test. The caller tests the others."""
        self.size(questions)
        settled, strong = {}, []
        for question in sorted(questions, key=self._sized.__getitem__):
            (size, p_value), (x, y, given) = self._sized[question], question
            if not given or not self._coded.isdisjoint(given):
                continue
            if p_value < _PLAIN and size >= _NEARER * self._nearest.get((x, y), np.inf):
                settled[question] = p_value
            else:
                self._nearest[x, y] = min(size, self._nearest.get((x, y), np.inf))
                strong += [question] if size * _SOME_ROWS**0.5 >= _STRONG else []
        if strong and self._engine.table.n_rows >= 2 * _SOME_ROWS:
            found = self._on_some_rows.run(strong)
            plain = (found.p_value < _PLAIN) & (found.obstacle == Obstacle.NONE)
            settled.update({question: self._sized[question][1] for question in compress(strong, plain)})
        return settled

    def _inflation(self, questions: Sequence[Statement]) -> np.ndarray | float:
        """What clusters did to the variance in each pair's test given no set, with which a search begins."""
        if not self._engine.table.dependent:
            return 1.0
        return np.fmax(self._engine.run([(x, y, ()) for x, y, _ in questions]).records["inflation"], 1)

    @cached_property
    def _complete(self) -> Workspace:
        table = self._engine.table
        if table.usable(table.columns) is None:
            return self._engine.space
        return Workspace(table.complete(table.columns), self._engine.options.seed)

    @cached_property
    def _on_some_rows(self) -> Engine:
        table, seed = self._engine.table, self._engine.options.seed
        return self._engine.on(table.take(split_rows(table, _SOME_ROWS / table.n_rows, seed)[0]))

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self._complete)

    @cached_property
    def _coded(self) -> set[object]:
        """The columns that may act through codes or a calendar, which the survey cannot see."""
        features = map(self._complete.features, self._engine.table.columns)
        return {
            own.column.name
            for own in features
            if (own.n_levels > _MOST_CONTRASTED if own.discrete else set(own.partitions) - {"bins"})
        }
