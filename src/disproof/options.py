"""Checks on the options that every call shares."""

from __future__ import annotations

from collections.abc import Collection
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
