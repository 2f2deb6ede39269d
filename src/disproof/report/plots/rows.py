"""Estimates with their intervals, one to a row."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite, nan
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from disproof.checks import MODERATE
from disproof.report.labels import printable, text_width
from disproof.report.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    PLOT_WIDTH,
    SKY,
    SMALL,
    VERMILION,
    Style,
    axes_for,
    finish,
    literal,
    nothing_to_draw,
)

MOST_ROWS = 20
FAILED = Style("Fails", VERMILION, "X")
SURVIVED = Style("Not rejected", BLUE, "o")
DOUBTFUL = Style("Inconclusive", ORANGE, "D")
UNADJUSTED = "\nVerdicts allow for the number of tests; intervals do not"
Span = tuple[float, float]


class Row(NamedTuple):
    """A `value` and its `interval`, against what was `expected` and the `band` around that. NaN is left out.

    The `label` stands on the left, and may hold a line break; the `note` stands on the right.
    """

    label: str
    value: float
    style: Style
    interval: Span = (nan, nan)
    note: str = ""
    expected: float = nan
    band: Span = (nan, nan)

    def numbers(self) -> np.ndarray:
        """Those that are drawn."""
        numbers = np.array([self.value, *self.interval, self.expected, *self.band])
        return numbers[np.isfinite(numbers)]

    def rescaled(self, origin: float, unit: float) -> Row:
        value, low, high, expected, *band = (
            np.array([self.value, *self.interval, self.expected, *self.band]) - origin
        ) / (unit or 1)
        return self._replace(value=value, interval=(low, high), expected=expected, band=(band[0], band[1]))


def draw_rows(
    rows: Sequence[Row],
    ax: Axes | None,
    title: str,
    axis: str,
    *,
    total: int = 0,
    empty: str = "Nothing could be tested.",
    rule: tuple[float, str] | None = None,
    expected: str = "",
    ticks: Sequence[float] | None = None,
    limits: tuple[float | None, float | None] = (None, None),
    breaks: Sequence[int] = (),
) -> Axes:
    """The rows from the top down, out of `total`, with a line above each of `breaks`.

    `rule` is a value to mark and its meaning, and `expected` the meaning of the rows' expected values.
    """
    if not rows:
        return nothing_to_draw(ax, title, empty)
    labels = ["\n".join(map(printable, row.label.split("\n"))) for row in rows]
    notes = [printable(row.note) for row in rows]
    beside = sum(max(text_width(line) for text in texts for line in text.split("\n")) for texts in (labels, notes))
    pitch = 7 + 11 * max(label.count("\n") + 1 for label in labels)
    ax = axes_for(ax, PLOT_WIDTH + 0.9 * beside + 30, 135 + 13 * (title + axis).count("\n") + pitch * max(len(rows), 2))

    keys = [row.style.key() for row in rows if isfinite(row.value)]
    for place, (row, note) in enumerate(zip(rows, notes)):
        _draw_row(ax, place, row)
        if note:
            ax.annotate(
                note, (1, place), (6, 0), xycoords=ax.get_yaxis_transform(), textcoords="offset points",
                va="center", fontsize=SMALL, annotation_clip=False, **literal(note),
            )  # fmt: skip
    if any(isfinite(row.expected) for row in rows):
        keys.append(Style(expected, GREY, "|", "none").key())
    if any(isfinite(row.band[0]) for row in rows):
        keys.append((Patch(color=SKY, alpha=0.4, lw=0), "Where the graph expects it"))
    if rule is not None:
        ax.axvline(rule[0], color=GREY, ls="--", lw=1.1, zorder=1)
        keys += [Style(rule[1], GREY, dashes="--", width=1.1).key()] if rule[1] else []
    for place in breaks:
        ax.axhline(place - 0.5, color=GREY, lw=0.6)

    ax.set_yticks(range(len(rows)), labels, fontsize=SMALL, **literal(*labels))
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color=GREY, alpha=0.15)
    ax.set_axisbelow(True)
    if ticks is not None:
        ax.set_xticks(ticks)
    ax.set_xlim(*limits)
    shown = f"\n{len(rows):,} of {total:,} shown" if total > len(rows) else ""
    return finish(ax, title + shown, keys, x=axis)


def _draw_row(ax: Axes, place: int, row: Row) -> None:
    if all(map(isfinite, row.band)):
        ax.fill_between(row.band, place - 0.32, place + 0.32, color=SKY, alpha=0.4, lw=0)
    if isfinite(row.expected):
        ax.plot(row.expected, place, "|", color=GREY, ms=13, mew=1.6)
    if all(map(isfinite, row.interval)):
        ax.plot(row.interval, [place, place], color=row.style.colour, lw=row.style.width)
    if isfinite(row.value):
        ax.plot(row.value, place, marker=row.style.marker, color=row.style.colour, ms=8, mew=0, clip_on=False, zorder=3)


def draw_sizes(
    rows: Sequence[Row], ax: Axes | None, title: str, *, total: int, tolerance: float | None, level: str = ""
) -> Axes:
    """Effect sizes from zero up, against the tolerance. `level` is that of their intervals, if they have any."""
    rows = [row if isfinite(row.value) else row._replace(note=f"{row.style.meaning}; no effect size") for row in rows]
    axis = "Effect size, as a partial correlation" + (f", with {level} interval" if level else "")
    axis += UNADJUSTED * (bool(level) and total > 1)
    rule = None if tolerance is None else (tolerance, f"Tolerance ({tolerance:g})")
    # A floor on the axis keeps trivial effects from looking large.
    largest = max([MODERATE, tolerance or 0, *(number for row in rows for number in row.numbers())])
    return draw_rows(rows, ax, title, axis, total=total, rule=rule, limits=(0, 1.05 * largest))
