"""Other people's tests: dowhy-style callables and causal-learn's named tests."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from disproof.independence.base import Haste, IndependenceTest
from disproof.independence.default.flexible import flexible_records
from disproof.independence.outcomes import Statement, blank_records
from disproof.obstacles import Obstacle
from disproof.options import seeded_globals
from disproof.regression import Workspace, partial_out
from disproof.table import MIN_ROWS, Column

# Threads share the global generators, so under a threaded backend they take turns with them.
_GLOBALS_IN_USE = threading.RLock()
_SAFE_EXPONENT = 64


class _ForeignTest(IndependenceTest):
    """A test that returns only a p-value and assumes independent rows.

    Effect sizes come from the default test. Clusters lose their offsets, weighted rows are drawn by their weights,
    and dependent rows are thinned until they are nearly independent, which is valid whatever the test does inside.
    """

    batch_size = 8
    foreign = True
    effect_sizes: bool

    @abstractmethod
    def _p_value(self, columns: Sequence[Column]) -> Any:
        """For the first two columns, given the rest."""

    def answer(self, space: Workspace, claims: Sequence[Statement], haste: Haste) -> np.ndarray:
        table = space.table
        if self.effect_sizes or table.dependent:
            records = flexible_records(space, claims, second_look_below=0.0)
        else:
            records = blank_records(len(claims), space.n_rows)
        for record, claim in zip(records, claims):
            if record["obstacle"] in (Obstacle.FEW_CLUSTERS, Obstacle.PERSISTENT):
                continue
            columns = self._plain_sample(space, claim, record["inflation"])
            record["n_rows"] = len(columns[0].values)
            if record["n_rows"] < min(MIN_ROWS + len(claim[2]), space.n_rows) or any(c.constant for c in columns[:2]):
                record["p_value"], record["obstacle"] = np.nan, Obstacle.FEW_ROWS
                continue
            record["p_value"] = self._checked([column for column in columns if not column.constant], space.seed)
            record["obstacle"] = Obstacle.NO_ANSWER if np.isnan(record["p_value"]) else Obstacle.NONE
        records["statistic"], records["dof"] = -special.ndtri(np.maximum(records["p_value"], 1e-300) / 2), np.nan
        return records

    def _plain_sample(self, space: Workspace, claim: Statement, inflation: float) -> list[Column]:
        """The claim's columns as independent, unweighted rows that pose the question which our own tests answer."""
        table, (x, y, given) = space.table, claim
        columns, kept = [table.columns[name] for name in (x, y, *given)], np.ones(space.n_rows, bool)
        if table.clusters is not None and self._counts(columns[:2]):
            columns.append(Column("cluster", table.clusters * 1.0, tuple(range(table.design.n_clusters))))
        elif table.clusters is not None:
            block = np.array([column.standardised() for column in columns[:2]])
            contrasts, kept = _within_clusters(partial_out(space, block, given, targets=(x, y))[0], table.clusters)
            columns[:2] = Column(x, contrasts[0]), Column(y, contrasts[1])
        if table.weights is not None:
            kept &= (
                np.random.default_rng(space.seed).random(space.n_rows) * np.quantile(table.weights, 0.995)
                < table.weights
            )
        # At this spacing a series that inflates a variance k times keeps about a twentieth of the excess.
        rows = np.flatnonzero(kept)[:: max(1, round(2 * inflation - 1))]
        return columns if len(rows) == space.n_rows else [column.take(rows) for column in columns]

    def _counts(self, pair: Sequence[Column]) -> bool:
        """Whether the test takes these two as labels, and so can be given the cluster as one more."""
        return any(column.categorical for column in pair)

    def _checked(self, columns: Sequence[Column], seed: int) -> float:
        with _GLOBALS_IN_USE, seeded_globals(seed):
            p_value = self._p_value(columns)
        if p_value is None:
            return np.nan
        p_value = p_value.item() if isinstance(p_value, np.ndarray) and p_value.size == 1 else p_value
        if not isinstance(p_value, Real) or isinstance(p_value, bool) or abs(float(p_value) - 0.5) > 0.5 + 1e-9:
            raise ValueError(
                f"The test {self.name} must return a p-value between 0 and 1; "
                f"for {columns[0].name!r} and {columns[1].name!r} it returned {p_value!r}."
            )
        return float(np.clip(float(p_value), 0, 1))


@dataclass(frozen=True)
class CallableTest(_ForeignTest):
    """A function ``(X, Y, Z=None) -> p``. Labels arrive as text, which is how dowhy tells them from numbers."""

    function: Callable[..., Any]
    effect_sizes: bool = True

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def _p_value(self, columns: Sequence[Column]) -> Any:
        x, y, *given = (_as_supplied(column) for column in columns)
        return self.function(x, y, np.column_stack(given)) if given else self.function(x, y)


@dataclass(frozen=True)
class CausalLearnTest(_ForeignTest):
    """One of causal-learn's tests, by name. It reads labels as their codes."""

    method: str
    effect_sizes: bool = True

    @property
    def name(self) -> str:
        return self.method

    def _counts(self, pair: Sequence[Column]) -> bool:
        return self.method in ("chisq", "gsq")

    def _p_value(self, columns: Sequence[Column]) -> Any:
        from causallearn.utils.cit import CIT

        for column in columns if self.method in ("chisq", "gsq") else ():
            # With a level for nearly every row, these tests have no degrees of freedom left and answer 1.
            if (count := len(np.unique(column.values))) > len(column.values) / 2 and not column.categorical:
                raise ValueError(
                    f"test={self.method!r} needs labels or a few distinct numbers, but column {column.name!r} has "
                    f"{count:,} different values. Use the default test."
                )
        test = CIT(np.column_stack([_safe_to_square(column.values) for column in columns]), self.method)
        try:
            return test(0, 1, list(range(2, len(columns))))
        except ValueError as error:
            if isinstance(error.__context__, np.linalg.LinAlgError):  # a singular matrix, which causal-learn rewraps
                return None
            raise


def causal_learn_knows(name: str) -> bool:
    from causallearn.utils import cit

    built_in = {cit.fisherz, cit.mv_fisherz, cit.kci, cit.rcit, cit.fastkci, cit.chisq, cit.gsq}
    return name in built_in or name in cit._custom_ci_tests


def _safe_to_square(values: np.ndarray) -> np.ndarray:
    """Huge or tiny values times a power of two, which rounds nothing; others as they are."""
    exponent = int(np.frexp(np.abs(values).max())[1])
    return np.ldexp(values, -exponent) if abs(exponent) > _SAFE_EXPONENT else values


def _as_supplied(column: Column) -> np.ndarray:
    if column.levels is None:
        return column.values.astype(column.dtype)
    return np.array([str(level) for level in column.levels], dtype=object)[column.values.astype(int)]


def _within_clusters(block: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Helmert's contrasts, each row against the earlier rows of its cluster, and the rows that have one.

    Unlike deviations from the cluster's mean, they are uncorrelated.
    """
    firsts = np.searchsorted(clusters, clusters)
    earlier, sums = np.arange(len(clusters)) - firsts, np.cumsum(block, axis=1) - block
    contrasts = (earlier * block - sums + sums[:, firsts]) / np.sqrt(np.maximum(earlier * (earlier + 1.0), 1))
    return contrasts, earlier > 0
