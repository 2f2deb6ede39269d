"""Real values against a mechanism's draws for the same parents.

If the mechanism is right, a row's real value and its draws are exchangeable. So the real value less the draws'
mean, its rank among them, and the rank of its distance from their joint median each have a known mean, whatever
the parents are. Each is tested against functions of the parents (Bierens 1990; Neyman's smooth test for the ranks).
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander

from disproof.checks.evidence.algebra import centred
from disproof.checks.evidence.own_fits import by_value, sampled
from disproof.checks.mechanisms import gcm
from disproof.independence import cauchy
from disproof.regression import COARSE_CONTRASTS, DETERMINED, Given, Workspace, all_products, design_matrix, partial_out
from disproof.study import Study
from disproof.variance import Evidence, Moments

ASPECTS = ("mean", "spread", "shape")
MOST_ROWS = 30_000
_LEAST_ROWS = 20
_DRAWS, _LEAST_DRAWS, _MOST_VALUES = 31, 12, 200_000
_ROUNDING = 1e-9  # of a standard deviation
_STEP = 0.05  # of the noise's standard deviation
_MOST_PAIRED = 6
_MOST_LEVELS = 8
_ROWS_PER_FUNCTION = 10


class Finding(NamedTuple):
    """One aspect's p-value, its clearest component, and the parent that this follows, if it follows one."""

    p_value: float
    evidence: Evidence
    parent: Hashable | None


class _Component(NamedTuple):
    """Each of `scores` times each of `functions`. `variance` is that of a single score in each row, if known."""

    weight: float
    scores: np.ndarray
    functions: np.ndarray
    parent: Hashable | None = None
    variance: np.ndarray | None = None


class Node:
    """One node's usable rows. `values` and the parents' `inputs` are as the caller holds them.

    Those two are sorted by value, so that the draws do not depend on the order of the rows.
    """

    def __init__(self, study: Study, frame: pd.DataFrame, name: Hashable, parents: Given) -> None:
        self.name, self.parents, self.seed = name, parents, study.options.seed
        table = sampled(study.table.complete([name, *parents]), MOST_ROWS, self.seed)
        order = by_value(table)
        self.space, self.n_rows, self._place = Workspace(table, self.seed), table.n_rows, np.argsort(order)
        self.values, self.inputs = (frame[own].iloc[table.positions[order]].to_numpy() for own in (name, list(parents)))

    @cached_property
    def ranked(self) -> dict[Hashable, np.ndarray]:
        """Smooth functions of each parent that varies."""
        varying = self.space.table.varying(self.parents)
        return {name: self.space.features(name).rank_basis(slice(None))[:COARSE_CONTRASTS] for name in varying}

    @cached_property
    def rich(self) -> list[np.ndarray]:
        """The products of pairs of parents, and the whole grown basis, where the rows can bear them."""
        leads = [block[0] for block in self.ranked.values()][:_MOST_PAIRED]
        blocks = [np.array([a * b for a, b in combinations(leads, 2)])]
        blocks += [design_matrix(self.space, tuple(self.ranked), (self.name,))] if leads else []
        return [block for block in blocks if 0 < len(block) * _ROWS_PER_FUNCTION <= self.n_rows]

    def real(self, *, labels: bool) -> np.ndarray:
        """`values` as text or as floats."""
        if not labels and self.space.table.columns[self.name].categorical and gcm.holds_labels(self.values):
            raise ValueError(f"The mechanism of {self.name!r} draws numbers, but its column holds labels.")
        return np.asarray(self.values.astype(str if labels else float))

    def is_memorised(self, mechanism: Any) -> bool:
        """Whether every draw gives back the real value, though the parents leave noise in it."""

        def gives_back(count: int) -> bool:
            draws = gcm.draw(mechanism, self.inputs, count, self.seed)
            real = self.real(labels=draws.dtype.kind == "U")
            same = draws == real if real.dtype.kind == "U" else np.abs(draws - real) <= _ROUNDING * real.std()
            return bool(same.all())

        table = self.space.table
        if self.n_rows < _LEAST_ROWS or not table.varying(self.parents) or table.columns[self.name].constant:
            return False
        if not (gives_back(1) and gives_back(_LEAST_DRAWS)):
            return False
        values = self.space.features(self.name).whole(slice(None))
        left = partial_out(self.space, values, table.varying(self.parents), targets=(self.name,))[0]
        return bool(np.mean(left**2) > DETERMINED)

    def test(self, mechanism: Any, allowance: float) -> dict[str, Finding]:
        """Each aspect that can be tested. Every variance grows by `allowance` times the number of rows."""
        if self.n_rows < _LEAST_ROWS:
            return {}
        count = int(np.clip(_MOST_VALUES // self.n_rows, _LEAST_DRAWS, _DRAWS))
        draws = gcm.draw(mechanism, self.inputs, count, self.seed)[:, self._place]
        real = self.real(labels=draws.dtype.kind == "U")[self._place]
        if real.dtype.kind == "U":
            components = {"mean": self._chances(real, draws)}
        elif not np.isfinite(draws).all():
            return {}
        else:
            gaps = (draws - real) / (real.std() or draws.std() or 1.0)
            gaps[np.abs(gaps) < _ROUNDING] = 0
            ties = np.random.default_rng(self.seed).random((2, self.n_rows))[:, self._place]
            components = {
                "mean": self._mean(-gaps.mean(axis=0)[None]),
                "spread": self._spread(gaps, ties[0]),
                "shape": self._shape(gaps, ties[1]),
            }
        found = {aspect: self._finding(own, 1 + allowance * self.n_rows) for aspect, own in components.items()}
        return {aspect: finding for aspect, finding in found.items() if finding}

    def _overall(self, weight: float, scores: np.ndarray) -> _Component:
        return _Component(weight, scores, np.ones((1, self.n_rows)))

    def _along_parents(self, weight: float, scores: np.ndarray, degree: int = COARSE_CONTRASTS) -> Iterator[_Component]:
        for name, block in self.ranked.items():
            yield _Component(weight / len(self.ranked), scores, block[:degree], name)

    def _mean(self, scores: np.ndarray) -> Iterator[_Component]:
        yield self._overall(0.25, scores)
        yield from self._along_parents(0.5, scores)
        alone = next(iter(self.ranked)) if len(self.ranked) == 1 else None
        for block in self.rich:
            yield _Component(0.25 / len(self.rich), scores, block, alone)

    def _chances(self, real: np.ndarray, draws: np.ndarray) -> Iterator[_Component]:
        """Where a label is nearly certain, the real rows show no variance, so it is taken from the draws too."""
        levels, counts = np.unique(np.append(real, draws[0]), return_counts=True)
        count = len(draws)
        for level in levels[np.argsort(-counts, kind="stable")][: 1 if len(levels) == 2 else _MOST_LEVELS]:
            seen, drawn = real == level, np.mean(draws == level, axis=0)
            pooled = (seen + count * drawn) / (count + 1)
            for component in self._mean((seen - drawn)[None]):
                yield component._replace(variance=pooled * (1 - pooled) * (1 + 1 / count) ** 2)

    def _spread(self, gaps: np.ndarray, ties: np.ndarray) -> Iterator[_Component]:
        excess = gaps.mean(axis=0) ** 2 - gaps.var(axis=0, ddof=1) * (1 + 1 / len(gaps))
        # Either side may hold the few outliers that make a variance uncertain.
        variance = max(excess.var(), np.var((gaps - gaps.mean(axis=0)) ** 2))
        yield self._overall(0.3, excess[None])._replace(variance=np.full(self.n_rows, variance))
        # Ranks are steadier than squares, but differ for another shape too. So here only their changes count.
        far = centred(self.space.table, _beyond_the_mean(_distance_scores, gaps, ties))
        yield from self._along_parents(0.6, far)
        for block in self.rich[: len(self.ranked) > 1]:
            yield _Component(0.1, far, block)

    def _shape(self, gaps: np.ndarray, ties: np.ndarray) -> Iterator[_Component]:
        scores = _beyond_the_mean(_rank_scores, gaps, ties)
        yield self._overall(0.4, scores[:4])
        yield self._overall(0.2, scores)
        yield from self._along_parents(0.4, scores[[0, 2, 3]], 2)

    def _finding(self, components: Iterator[_Component], allowance: float) -> Finding | None:
        tested = ((component, self._evidence(component, allowance)) for component in components)
        if not (found := [(component, evidence) for component, evidence in tested if evidence.p_value >= 0]):
            return None
        weights, p_values = np.array([(component.weight, evidence.p_value) for component, evidence in found]).T
        component, evidence = min(found, key=lambda one: (one[1].p_value / one[0].weight, -one[1].statistic))
        return Finding(float(cauchy(p_values, weights / weights.sum())), evidence, component.parent)

    def _evidence(self, component: _Component, allowance: float) -> Evidence:
        table, functions = self.space.table, component.functions
        terms = all_products(component.scores, functions)
        if not np.ptp(terms, axis=1).any():  # every row agrees exactly, or every row is off alike
            return Evidence(float(self.n_rows * terms.any()), 1, np.inf, 1.0)
        moments = Moments.of(table, terms)
        covariance = moments.covariance
        if component.variance is not None:
            masses = component.variance * (1.0 if table.weights is None else table.weights)
            covariance = moments.inflation * (functions * masses) @ functions.T
        return moments._replace(covariance=covariance * allowance, inflation=moments.inflation * allowance).wald()


def _beyond_the_mean(
    scores: Callable[[np.ndarray, np.ndarray], np.ndarray], gaps: np.ndarray, ties: np.ndarray
) -> np.ndarray:
    """The scores, less what a small error in the mean does to them.

    A fitted mean is always a little off. Where the noise has a sharp edge, ranks would see that and call it a fault.
    """
    step = _STEP * float(np.sqrt(gaps.var(axis=0).mean())) + _ROUNDING
    slopes = (scores(gaps - step, ties) - scores(gaps + step, ties)).mean(axis=1) / (2 * step)
    return np.asarray(scores(gaps, ties) + slopes[:, None] * gaps.mean(axis=0) * (step > 2 * _ROUNDING))


def _distance_scores(gaps: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """The rank of the real value's distance from the median of all."""
    middle = np.median(np.vstack([gaps, np.zeros(gaps.shape[1])]), axis=0)
    farther = np.abs(gaps - middle) - np.abs(middle)
    return _rank_scores(np.where(np.abs(farther) < _ROUNDING, 0, farther), ties)[:1]


def _rank_scores(gaps: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Centred polynomials, of degrees 1 to 8, in the rank of 0 among each column of `gaps`. `ties` break ties."""
    ranks = (gaps < 0).sum(axis=0) + (ties * ((gaps == 0).sum(axis=0) + 1)).astype(int)
    table = legvander(np.linspace(-1, 1, len(gaps) + 1), 8).T[1:]
    return np.asarray((table - table.mean(axis=1, keepdims=True))[:, ranks])
