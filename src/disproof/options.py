"""The options that every call shares: their checks, and what the seed governs."""

from __future__ import annotations

import math
import random
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, Union

import numpy as np

from disproof.wording import listing

Seed = Union[int, np.random.Generator, None]


def check_share(option: str, value: Any, *, zero: bool = False) -> float:
    """`value` as a float strictly between 0 and 1; with `zero`, 0 is allowed too."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{option} must be a number between 0 and 1; got {value!r}.")
    if not (0 < float(value) < 1 or (zero and value == 0)):
        raise ValueError(f"{option} must lie between 0 and 1; got {value!r}.")
    return float(value)


def check_tolerance(tolerance: Any) -> float | None:
    return None if tolerance is None else check_share("tolerance", tolerance, zero=True)


def check_count(option: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{option} must be a whole number; got {value!r}.")
    if int(value) < least:
        raise ValueError(f"{option} must be at least {least}; got {value!r}.")
    return int(value)


def check_number(option: str, value: Any) -> float:
    """`value` as a finite float."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{option} must be a number; got {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{option} must be finite; got {value!r}.")
    return float(value)


def check_switch(option: str, value: Any) -> None:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{option} must be True or False; got {value!r}.")


def check_choice(option: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{option} must be one of {listing(map(repr, choices))}; got {value!r}.")


def seed_from(rng: Seed) -> int:
    """One seed for a whole call. Without `rng` it is fixed, so that calls repeat."""
    if rng is None:
        return 0
    try:
        return int(np.random.default_rng(rng).integers(2**31))
    except (TypeError, ValueError):
        raise TypeError(f"rng must be a non-negative integer or a numpy Generator; got {rng!r}.") from None


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Other libraries draw on the global generators: make them repeat, and leave no trace."""
    states = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(states[0])  # noqa: NPY002
        random.setstate(states[1])
