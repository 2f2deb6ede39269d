"""Small phrases that notes, summaries and error messages share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

SHOWN = 5


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items as prose: "a, b and c", or "a, b and 12 more" past `most`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def pairs_text(pairs: Iterable[Sequence[object]], most: int = 4) -> str:
    """ "(a, b) and (c, d)"."""
    return listing((f"({x}, {y})" for x, y in pairs), most)


def indented(
    items: Sequence[Any], rest: str = "to_frame()", *, text: Callable[[Any], str] = str, most: int = SHOWN
) -> list[str]:
    """A line of `text` for each of the first few items, and where the `rest` are."""
    more = [f"and {len(items) - most:,} more in {rest}"] if len(items) > most else []
    return [f"  {line}" for line in [*map(text, items[:most]), *more]]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """ "1 row", "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def given_text(given: Collection[object], most: int = 5) -> str:
    """ " given a and b", or nothing."""
    return f" given {listing(given, most)}" if given else ""


def coverage(alpha: float) -> str:
    """ "95%", the level of an interval."""
    return f"{100 - float(f'{100 * alpha:.2g}'):.12g}%"


def number(value: float, digits: int = 3) -> str:
    """ "-10,650", "0.0312": at least `digits` significant digits, with an exponent only for the extremes."""
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def p_text(p_value: float) -> str:
    """ "p = 0.032"; a tail too small for a float reads "p < 1e-300", never "p = 0"."""
    return "p < 1e-300" if p_value < 1e-300 else f"p = {p_value:.2g}"
