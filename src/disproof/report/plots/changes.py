"""What changed between environments, and in experiments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate
from math import isfinite, nan
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from disproof.checks import Comparison, InterventionTest, InvarianceTest, Prediction, Shift, Slope, aspect_text
from disproof.report.labels import shortened
from disproof.report.plots.claims import UNTESTED
from disproof.report.plots.diagram import Stroke, draw_graph
from disproof.report.plots.registry import picture
from disproof.report.plots.rows import DOUBTFUL, FAILED, MOST_ROWS, SURVIVED, UNADJUSTED, Row, draw_rows, draw_sizes
from disproof.report.plots.style import BLUE, GREEN, VERMILION, Style, headline
from disproof.wording import coverage, listing, number


def _name(name: Any) -> str:
    return shortened(name, 30)


def _subject(found: Slope | Shift) -> str:
    return _name(found.node) + ("" if found.level is None else f" = {_name(found.level)}")


def _change(found: Comparison | Prediction) -> str:
    return f"{aspect_text(found.aspect, _name(found.link))} differs" if found.rejected else ""


def _across(result: InvarianceTest) -> str:
    return f"across {listing(map(_name, result.environment))}"


def _slopes_tell(result: InvarianceTest) -> bool:
    """Whether there are slopes and, if a mechanism differs, one of them shows how."""
    changed = {(one.node, one.link) for one in result.failures if one.aspect == "slope"}
    return any((slope.node, slope.parent) in changed or not result.unstable for slope in result.slopes)


@picture("slopes", InvarianceTest, shows=_slopes_tell)
def slopes(result: InvarianceTest, ax: Axes | None, *, node: Hashable = None, most: int = MOST_ROWS) -> Axes:
    """Links differ in units, so each has its own scale unless there is only one."""
    if node is not None and node not in (sloped := dict.fromkeys(slope.node for slope in result.slopes)):
        raise ValueError(f"node must be one with a slope ({listing(map(repr, sloped)) or 'none has'}); got {node!r}.")
    compared = {(one.node, one.column, one.environment): (rank, one) for rank, one in enumerate(result.comparisons)}
    links = defaultdict(list)
    for slope in result.slopes:
        if (node is None or slope.node == node) and isfinite(slope.slope):
            rank, found = compared.get((slope.node, slope.column, slope.environment), (len(compared), None))
            row = _slope_row(slope, found)
            urgency = row.style.marker != FAILED.marker, rank
            links[slope.node, slope.parent, slope.column, slope.level].append((urgency, row))

    groups: list[list[Row]] = []
    for link in sorted(links.values(), key=lambda link: min(urgency for urgency, _ in link)):
        if groups and sum(map(len, groups)) + len(link) > most:
            break
        worst = sorted(range(len(link)), key=lambda at: link[at][0])[:most]
        groups.append([link[at][1] for at in sorted(worst)])
    axis = f"Slope, with {coverage(result.alpha)} interval"
    several = len(groups) > 1
    return draw_rows(
        [row for group in groups for row in (_on_own_scale(group) if several else group)], ax,
        f"{headline(result)}: slopes {_across(result)}", axis + " (each link on its own scale)" * several,
        total=sum(map(len, links.values())), empty="No link has a slope that could be compared.",
        expected="If one curve held everywhere", ticks=[] if several else None,
        breaks=list(accumulate(map(len, groups)))[:-1],
    )  # fmt: skip


def _slope_row(slope: Slope, found: Comparison | None) -> Row:
    if found is None or not found.rejected:
        style = SURVIVED if found else Style("Not tested", BLUE, ".")
    elif found.aspect == "slope" and found.link == slope.parent:
        style = FAILED._replace(meaning="This slope differs")
    else:
        style = DOUBTFUL._replace(meaning="Differs in another way")
    other = f"; {_change(found)}" if found and style.marker == DOUBTFUL.marker else ""
    label = f"{_subject(slope)} on {_name(slope.parent)}\n{_name(slope.column)} = {_name(slope.environment)}"
    return Row(label, slope.slope, style, slope.interval, f"{number(slope.slope)}{other}", slope.expected)


def _on_own_scale(rows: Sequence[Row]) -> list[Row]:
    numbers = np.concatenate([row.numbers() for row in rows])
    return [row.rescaled(numbers.min(), np.ptp(numbers)) for row in rows]


def _size_row(found: Comparison | Prediction, where: str) -> Row:
    style = FAILED if found.rejected else SURVIVED
    return Row(f"{_name(found.node)}\n{where}", found.effect_size, style, note=_change(found))


@picture("comparisons", InvarianceTest)
def comparisons(result: InvarianceTest, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    rows = [_size_row(one, f"{_name(one.column)} = {_name(one.environment)}") for one in result.comparisons[:most]]
    title = f"{headline(result)}: how far mechanisms differ {_across(result)}"
    return draw_sizes(rows, ax, title, total=len(result.comparisons), tolerance=result.tolerance)


@picture("graph", InvarianceTest)
def unstable_nodes(result: InvarianceTest, ax: Axes | None) -> Axes:
    marked = dict.fromkeys(result.unstable, Style("Mechanism differs", VERMILION, width=2.6))
    marked.update(dict.fromkeys(result.untestable, UNTESTED))
    return draw_graph(result.graph, ax, f"{headline(result)}: mechanisms {_across(result)}", marked=marked)


@picture("shifts", InterventionTest)
def shifts(result: InterventionTest, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    """Nodes differ in units, so each row has its own scale, around no shift."""
    failures = {(failure.regime, failure.node): failure for failure in result.failures}
    rank = {pair: place for place, pair in enumerate(failures)}
    predicted = [shift for shift in result.shifts if isfinite(shift.predicted) and isfinite(shift.observed)]
    predicted.sort(key=lambda one: (rank.get((one.regime, one.node), len(rank)), one.role != "descendant", -_miss(one)))
    rows = []
    for shift in predicted[:most]:
        failure = failures.get((shift.regime, shift.node))
        note = f"{number(shift.observed)}, predicted {number(shift.predicted)}"
        if failure:
            # A mechanism can change while the mean lands where it should.
            note += "; mechanism differs" if failure.rule == "same mechanism" else f"; {_change(failure)}"
        style = (FAILED if failure else SURVIVED)._replace(
            meaning=f"Observed: {'fails' if failure else 'not rejected'}"
        )
        label = f"{_subject(shift)}\nin {_name(shift.regime)}"
        row = Row(label, shift.observed, style, (nan, nan), note, shift.predicted, shift.predicted_interval)
        rows.append(row.rescaled(0, np.abs(row.numbers()).max()))
    return draw_rows(
        rows, ax, f"{headline(result)}: predicted and observed shifts",
        "Shift of the mean from baseline (each row on its own scale)" + UNADJUSTED, total=len(predicted),
        empty="The graph predicts no shift that these rows can show.", rule=(0, ""), expected="Predicted",
        ticks=[0], limits=(-1.08, 1.08),
    )  # fmt: skip


def _miss(shift: Shift) -> float:
    width = shift.predicted_interval[1] - shift.predicted_interval[0]
    return abs(shift.observed - shift.predicted) / width if width > 0 else 0.0


@picture("predictions", InterventionTest)
def predictions(result: InterventionTest, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    rows = [_size_row(one, f"in {_name(one.regime)}: {one.rule}") for one in result.predictions[:most]]
    title = f"{headline(result)}: departures from the graph's predictions"
    return draw_sizes(rows, ax, title, total=len(result.predictions), tolerance=result.tolerance)


@picture("graph", InterventionTest)
def failed_nodes(result: InterventionTest, ax: Axes | None) -> Axes:
    marked = {node: UNTESTED._replace(meaning="Not tested in every regime") for _, node in result.untestable}
    marked.update({node: Style("Target", GREEN, dashes="--", width=2) for _, nodes in result.targets for node in nodes})
    marked.update({failure.node: Style("Not as predicted", VERMILION, width=2.6) for failure in result.failures})
    settled = Style("Direction settled by the experiments", GREEN, width=2.4)
    strokes = [Stroke(arrow.cause, "->", arrow.effect, settled) for arrow in result.settled]
    graph = result.graph
    for stroke in strokes:
        graph = graph.add_edge(*stroke[:3])
    return draw_graph(graph, ax, f"{headline(result)}: the experiments", strokes, marked)
