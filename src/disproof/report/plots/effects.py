"""An effect across the graphs of a class, and under hidden confounding."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite, isnan, nan

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from disproof.effects import WHOSE, Effect, EffectRange, Sensitivity
from disproof.graphs import Pair
from disproof.notes import Note
from disproof.report.labels import shortened
from disproof.report.plots.claims import MOST_STROKES, UNSETTLED_EDGE, failure_strokes
from disproof.report.plots.diagram import draw_graph, restyled
from disproof.report.plots.registry import picture
from disproof.report.plots.rows import FAILED, MOST_ROWS, Row, draw_rows
from disproof.report.plots.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PLOT_WIDTH,
    SKY,
    VERMILION,
    Style,
    axes_for,
    finish,
    nothing_to_draw,
)
from disproof.wording import counted, coverage, number

_NO_GROUPS = "Overlap and balance are for a treatment of two values, under adjustment."
_CONTRADICTED = FAILED._replace(meaning="Contradicted")
_DOUBTED = Style("Decides nothing", ORANGE, "D")
_ESTIMATE = Style("Estimate", BLUE, "o")
_NO_PATH = Style("No causal path", GREY, "s")


def _subject(result: EffectRange | Sensitivity) -> str:
    names = {"treatment": shortened(result.treatment), "outcome": shortened(result.outcome)}
    return f"The {Note(result.title.code, result.title.template, **{**result.title.fields, **names})}"


def _range_title(result: EffectRange) -> str:
    low, high = result.bounds
    found = f"is {number(low)}" if low == high else f"lies between {number(low)} and {number(high)}"
    if not result.identified:
        found = "is not identified" + " in some graphs" * bool(result.effects)
    elif any(one.contradicted for one in result.resting):
        found = "rests on a graph that the data contradict"
    elif any(one.doubts for one in result.resting):
        found = "is not settled by these rows"
    return f"{_subject(result)} {found}"


def _label(result: EffectRange, assumed: Sequence[Pair], effect: Effect | None = None) -> str:
    arrows = result.arrows(assumed, lambda node: shortened(node, 26))
    lines = ["if " + "\nand ".join(arrows)] if arrows else []
    if effect is not None and not effect.zero and (not arrows or effect.route != "adjustment"):
        lines.append(
            " ".join(
                [f"by {effect.route}", *(shortened(node, 26) for node in effect.through if len(effect.through) == 1)]
            )
        )
    if effect is not None and (effect.estimand != "ate" or result.estimand != "ate"):
        lines.append(WHOSE[effect.estimand])
    alone = len(result.effects) + len(result.unidentified) == 1
    return "\n".join(lines) or ("as drawn" if alone else "in some graphs")


def _effect_row(result: EffectRange, effect: Effect) -> Row:
    style = (
        _CONTRADICTED if effect.contradicted else _DOUBTED if effect.doubts else _NO_PATH if effect.zero else _ESTIMATE
    )
    if effect.contradicted and effect in result.effects[result.n_resting :]:
        style = Style("Agrees, but in doubt itself", GREY, "v")
    note = number(effect.estimate, 4) + ", unbounded" * (not isfinite(effect.interval[0]))
    return Row(_label(result, effect.assumed, effect), effect.estimate, style, effect.interval, note)


@picture("effects", EffectRange)
def effect_cases(result: EffectRange, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    """Every case and route. Where not all fit, those shown span the range."""
    unidentified = result.unidentified[: max(most - len(result.routes), most // 4, 1)]
    if not result.routes:
        return nothing_to_draw(ax, _range_title(result), f"There is no number, because {unidentified[0].reason}.")
    room = min(len(result.routes), max(most - len(unidentified), 2))
    shown = np.linspace(0, len(result.routes) - 1, room).round().astype(int)
    rows = [_effect_row(result, result.routes[at]) for at in shown]
    rows += [Row(_label(result, case.assumed), nan, _ESTIMATE, note="not identified") for case in unidentified]
    return draw_rows(
        rows, ax, _range_title(result), f"Effect, with {coverage(result.alpha)} interval",
        total=len(result.routes) + len(result.unidentified),
        rule=(0, "") if result.threshold is None else (result.threshold, f"Threshold ({result.threshold:g})"),
        breaks=[result.n_resting] if result.n_resting < len(shown) == len(result.routes) else (),
    )  # fmt: skip


@picture("overlap", EffectRange, shows=lambda result: result.overlap is not None)
def overlap(result: EffectRange, ax: Axes | None) -> Axes:
    """Each group's chances of treatment, the treated above the axis and the untreated below."""
    found, name = result.overlap, shortened(result.treatment)
    if found is None:
        return nothing_to_draw(ax, _subject(result), _NO_GROUPS)
    ax, keys = axes_for(ax, PLOT_WIDTH + 110, 330), []
    groups = (found.treated, 1, ORANGE, "//", "Treated"), (found.untreated, -1, SKY, "", "Untreated")
    for counts, sign, colour, hatch, group in groups:
        shares = sign * np.array(counts) / sum(counts)
        bars = ax.bar(
            found.edges[:-1], shares, np.diff(found.edges), align="edge", color=colour, hatch=hatch, ec="white"
        )
        keys.append((bars[0], f"{group} ({counted(sum(counts), 'row')})"))
    ax.axhline(0, color=GREY, lw=0.8)
    ax.set_xlim(0, 1)
    ax.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
    title = f"Overlap is {'sufficient' if found.sufficient else 'too poor'} for the effect {WHOSE[result.estimand]}"
    return finish(ax, title, keys, x=f"Chance of treatment ({name}), given the adjustment", y="Share of the group")


@picture("balance", EffectRange, shows=lambda result: result.overlap is not None and bool(result.overlap.balance))
def balance(result: EffectRange, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    if result.overlap is None:
        return nothing_to_draw(ax, _subject(result), _NO_GROUPS)
    columns, after = result.overlap.balance, _ESTIMATE._replace(meaning="After weighting")
    rows = [Row(shortened(one.node), one.after, after, expected=one.before) for one in columns[:most]]
    return draw_rows(
        rows, ax, "How the treated differ from the untreated", "Difference, in standard deviations", total=len(columns),
        empty="Nothing is adjusted for.", rule=(0, ""), expected="Before",
    )  # fmt: skip


@picture("curve", EffectRange, shows=lambda result: result.curve is not None)
def dose_response(result: EffectRange, ax: Axes | None) -> Axes:
    curve, names = result.curve, (shortened(result.treatment), shortened(result.outcome))
    if curve is None:
        return nothing_to_draw(ax, _subject(result), "A curve needs a numeric treatment, and one valid adjustment.")
    ax = axes_for(ax, PLOT_WIDTH + 110, 340)
    band = ax.fill_between(curve.dose, curve.low, curve.high, color=SKY, alpha=0.35, lw=0)
    keys = [
        (ax.plot(curve.dose, curve.mean, color=BLUE, lw=2, marker="o", ms=3)[0], "Mean outcome"),
        (band, f"{coverage(result.alpha)} interval at each dose"),
    ]
    caution = "\nCaution: decide nothing on this; see the result" * bool(result.withheld)
    return finish(ax, f"{names[1]}, if every row had the same {names[0]}{caution}", keys, x=names[0], y=names[1])


@picture("graph", EffectRange)
def open_edges(result: EffectRange, ax: Axes | None, *, most: int = MOST_STROKES) -> Axes:
    style = UNSETTLED_EDGE._replace(meaning="Its direction changes the effect")
    strokes = failure_strokes(result.failed_claims, most)
    strokes += [stroke for x, y in result.settled_by for stroke in restyled(result.graph, x, y, style)]
    marked = {
        result.treatment: Style("Treatment", GREEN, dashes="--", width=2),
        result.outcome: Style("Outcome", BLUE, width=2.6),
    }
    return draw_graph(result.graph, ax, _range_title(result), strokes, marked)


def _sensitivity_title(result: Sensitivity) -> str:
    caution = "" if result.identified else "\nCaution: this adjustment does not identify it"
    return f"{_subject(result)}\nif a confounder is hidden{caution}"


def _nothing_to_overturn(result: Sensitivity, ax: Axes | None) -> Axes:
    return nothing_to_draw(ax, _subject(result), "The graph has no causal path, so there is no effect to overturn.")


@picture("drift", Sensitivity)
def drift(result: Sensitivity, ax: Axes | None) -> Axes:
    if isnan(result.robustness_value):
        return _nothing_to_overturn(result, ax)
    ax = axes_for(ax, PLOT_WIDTH + 110, 380)
    strength, estimate, low, high = map(np.array, result.drift)
    keys = [
        (ax.plot(strength, estimate, color=BLUE, lw=2)[0], "Estimate"),
        (ax.fill_between(strength, low, high, color=SKY, alpha=0.35, lw=0), f"{coverage(result.alpha)} interval"),
        (ax.axhline(result.threshold, color=GREY, ls="--", lw=1.1), f"Threshold ({result.threshold:g})"),
    ]
    points = [
        (result.robustness_value, result.threshold, "X", VERMILION, f"Overturned at {result.robustness_value:.1%}")
    ]
    for one, marker in zip(result.benchmarks, "^sD"):
        # A benchmark's two shares differ, so it stands at the equal strength that does the same harm.
        place = np.interp(abs(one.estimate - estimate[0]), np.abs(estimate - estimate[0]), strength, right=nan)
        outcome = number(one.estimate) if isfinite(one.estimate) else "explains it all"
        beyond = "" if isfinite(place) else " (off the chart)"
        points.append(
            (float(place), one.estimate, marker, ORANGE, f"Like {shortened(one.node, 26)}: {outcome}{beyond}")
        )
    if result.corrected is not None:
        points.append((0, result.corrected, "P", GREEN, f"Meter error undone: {number(result.corrected)}"))
    for x, y, marker, colour, meaning in points:
        keys.append((ax.plot(x, y, marker, color=colour, ms=9, mew=0, clip_on=False, zorder=3)[0], meaning))
    ax.set_xlim(0, strength[-1])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    pair = {"adjustment": "treatment", "front door": "mediator"}.get(result.route, result.route) + " and outcome"
    axis = f"Confounder's strength: the share that it explains\nof the remaining variance of both {pair}"
    return finish(ax, _sensitivity_title(result), keys, x=axis, y="Effect")


@picture("scenarios", Sensitivity)
def scenarios(result: Sensitivity, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    if isnan(result.robustness_value):
        return _nothing_to_overturn(result, ax)
    rows = [Row("no hidden confounder", result.estimate, _ESTIMATE, result.interval)]
    if result.corrected is not None and result.corrected_interval is not None:
        rows.append(Row("meter error undone", result.corrected, _ESTIMATE, result.corrected_interval))
    for one in result.benchmarks:
        style = FAILED._replace(meaning="Overturned") if one.overturns else Style("Not overturned", ORANGE, "D")
        note = "could explain it all" if isnan(one.estimate) else ""
        rows.append(Row(f"one as strong as {shortened(one.node)}", one.estimate, style, note=note))
    rule = result.threshold, f"Threshold ({result.threshold:g})"
    return draw_rows(rows[:most], ax, _sensitivity_title(result), "Effect", total=len(rows), rule=rule)
