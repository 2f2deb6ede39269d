"""Our tests as the ``(X, Y, Z=None) -> p`` functions that dowhy takes."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from disproof.independence import Engine, IndependenceTest, read_arrays, resolve_test, simes, warn_untestable
from disproof.options import Options, Seed, seed_from

_UNTESTED = "dowhy will count it as holding; disproof.dowhy.falsify_graph leaves it out."
_INCONCLUSIVE = "The claim is inconclusive, although dowhy will count it as holding."


class CallableIndependenceTest:
    """One of our tests in the form that dowhy calls. `make_test` builds it."""

    def __init__(self, test: Any, time: Any, cluster: Any, weights: Any, rng: Seed) -> None:
        self._test = resolve_test(test)
        self._rows = {"time": time, "cluster": cluster, "weights": weights}
        self._seed = seed_from(rng)
        self.__name__ = self._test.name
        self.describes_rows = any(values is not None for values in self._rows.values())
        # The engine, running the bare test in batches, would not see these options.
        if not self.describes_rows and rng is None:
            self.disproof_test: IndependenceTest = self._test

    def __call__(self, X: Any, Y: Any, Z: Any = None) -> float:
        """The p-value for "X is independent of Y given Z".

        Parameters
        ----------
        X, Y : array-like of shape (n_rows,) or (n_rows, n_columns)
            Numbers or labels. Several columns are tested pair by pair, and the p-values are combined.
        Z : array-like, optional

        Returns
        -------
        float
            The p-value that `disproof.test_graph` gives this claim. Where that is inconclusive or cannot be
            tested, 1.0 with an `UntestableWarning`.
        """
        xs, ys, given = _columns("X", X), _columns("Y", Y), {} if Z is None else _columns("Z", Z)
        if not xs or not ys:
            raise ValueError(f"{'Y' if xs else 'X'} has no columns.")
        table = read_arrays({**xs, **ys, **given}, **self._rows)
        engine = Engine(table, Options(self._test, seed=self._seed, n_jobs=1, progress=False))
        outcomes = engine.run([(x, y, tuple(given)) for x in xs for y in ys])
        for obstacle, tested in sorted(set(zip(outcomes.obstacle.tolist(), outcomes.tested.tolist()))):
            if obstacle:
                warn_untestable(obstacle, _INCONCLUSIVE if tested else _UNTESTED)
        return simes(np.where(outcomes.inconclusive, 1.0, outcomes.p_value)[outcomes.tested])

    def __repr__(self) -> str:
        return f"<disproof test {self.__name__!r}: (X, Y, Z=None) -> p>"


def _columns(role: str, values: Any) -> dict[str, Any]:
    if isinstance(values, pd.DataFrame):
        columns = [column.array for _, column in values.items()]
    elif isinstance(values, (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)):
        columns = [pd.Series(values).array]
    else:
        array = np.asarray(values)
        if array.ndim not in (1, 2):
            raise ValueError(f"{role} must have one or two dimensions; got shape {array.shape}.")
        columns = [array] if array.ndim == 1 else list(array.T)
    return {role if len(columns) == 1 else f"{role}[{at}]": column for at, column in enumerate(columns)}


def make_test(
    test: Any = "auto", *, time: Any = None, cluster: Any = None, weights: Any = None, rng: Seed = None
) -> CallableIndependenceTest:
    """Any of our tests as a function ``(X, Y, Z=None) -> p``, for dowhy's own calls.

    Parameters
    ----------
    test : str or configured test
        As for `disproof.test_graph`.
    time : array-like or bool, optional
        Each row's time; True for row order; False for independent rows. By default serial dependence
        is looked for in row order, and allowed for if found.
    cluster : array-like, optional
        Each row's cluster. Several groupings are a list of such arrays, or the columns of a DataFrame.
    weights : array-like, optional
        Each row's sampling weight.
    rng : int or Generator, optional
        For tests that shuffle or cross-fit. Calls repeat without it.

    Returns
    -------
    callable
        It can be pickled, so it works in dowhy's worker processes.

    Examples
    --------
    >>> x = np.arange(100) % 7
    >>> make_test("partial_correlation", time=False)(x, x**2) < 0.001
    True
    """
    return CallableIndependenceTest(test, time, cluster, weights, rng)


independence_test = make_test()
"""The default test, for both of dowhy's arguments: ``independence_test`` and ``conditional_independence_test``."""
