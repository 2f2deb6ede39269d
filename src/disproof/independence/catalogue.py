"""From the ``test=`` option to a test."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from disproof.independence.base import IndependenceTest
from disproof.independence.default import Flexible
from disproof.independence.foreign import CallableTest, CausalLearnTest, causal_learn_knows
from disproof.independence.g_squared import GSquared
from disproof.independence.gcm import GCM
from disproof.independence.linear import DegenerateGaussian, PartialCorrelation

_TESTS: dict[str, Callable[[], IndependenceTest]] = {
    "auto": Flexible,
    "partial_correlation": PartialCorrelation,
    "g_squared": GSquared,
    "degenerate_gaussian": DegenerateGaussian,
    "gcm": GCM,
}
TEST_NAMES = tuple(_TESTS)


def resolve_test(test: Any) -> IndependenceTest:
    """The test that a name, a configured test or a callable stands for.

    A callable that wraps one of ours says so in its `disproof_test` attribute, and is run in batches.
    """
    test = getattr(test, "disproof_test", test)
    if isinstance(test, IndependenceTest):
        return test
    allowed = (
        f"test must be {', '.join(map(repr, _TESTS))}, a configured test such as GCM(learner), "
        f"a callable (X, Y, Z=None) -> p, or the name of a causal-learn test; got {test!r}."
    )
    if isinstance(test, str):
        name = "auto" if test == "disproof" else test.removeprefix("disproof_")
        if name in _TESTS:
            return _TESTS[name]()
        if causal_learn_knows(test):
            return CausalLearnTest(test)
        raise ValueError(allowed)
    if callable(test) and not isinstance(test, type):
        return CallableTest(test)
    raise TypeError(allowed)
