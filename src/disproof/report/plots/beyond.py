"""The checks beyond independence: constraints, directions, mechanisms, and graphs compared."""

from __future__ import annotations

from math import isfinite

from matplotlib.axes import Axes

from disproof.checks import ConstraintTest, Directions, GraphComparison, MechanismTest
from disproof.report.labels import shortened
from disproof.report.plots.claims import (
    FAILED_CLAIM,
    MOST_STROKES,
    STATUSES,
    UNSETTLED_EDGE,
    UNTESTED,
    first_of,
    graph_fits,
)
from disproof.report.plots.diagram import Stroke, draw_graph, restyled
from disproof.report.plots.registry import picture
from disproof.report.plots.rows import FAILED, MOST_ROWS, Row, draw_rows, draw_sizes
from disproof.report.plots.style import BLUE, GREEN, VERMILION, Style, folded, headline
from disproof.wording import counted, coverage


def _constraints_title(result: ConstraintTest) -> str:
    decided = sum(isfinite(constraint.p_holm) for constraint in result.constraints)
    if not decided:
        return f"{headline(result)}: no constraint has an answer"
    return f"{headline(result)}: {len(result.violations):,} of {counted(decided, 'constraint')} failed"


@picture("constraints", ConstraintTest)
def constraint_sizes(result: ConstraintTest, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    rows = [
        Row(folded(shortened(one.statement, 100), 52), one.effect_size, STATUSES[one.status], one.interval)
        for one in result.constraints[:most]
    ]
    title, level = _constraints_title(result), coverage(result.alpha)
    return draw_sizes(rows, ax, title, total=len(result.constraints), tolerance=result.tolerance, level=level)


@picture("graph", ConstraintTest)
def suspect_pairs(result: ConstraintTest, ax: Axes | None, *, most: int = MOST_STROKES) -> Axes:
    suspect = FAILED_CLAIM._replace(meaning="An edge here could explain it")
    marked = first_of(result.suspects, suspect, most) + first_of(result.untestable, UNTESTED, most)
    strokes = [Stroke(x, "--", y, style) for (x, y), style in marked]
    return draw_graph(result.graph, ax, _constraints_title(result), strokes)


def _directions_title(result: Directions) -> str:
    leans = sum(arrow.leaning != "undecided" for arrow in result.arrows)
    return f"The noise leans one way for {leans:,} of {counted(len(result.arrows), 'open edge')}\nLeads, not proof"


@picture("graph", Directions, shows=graph_fits)
def leanings(result: Directions, ax: Axes | None) -> Axes:
    """Each edge that leans is drawn that way, even against the graph."""
    agrees = Style("The noise leans this way", GREEN, width=2.4)
    against = Style("Against the drawing: the noise leans this way", VERMILION, dashes="--", width=2.4)
    graph, strokes = result.graph, []
    for arrow in result.arrows:
        cause, effect = (arrow.y, arrow.x) if arrow.leaning == "reversed" else (arrow.x, arrow.y)
        if arrow.leaning == "undecided":
            strokes += restyled(graph, cause, effect, UNSETTLED_EDGE._replace(meaning="Undecided", dashes=":"))
        elif effect in graph.parents(cause):
            strokes.append(Stroke(cause, "->", effect, against))
        else:
            strokes.append(Stroke(cause, "->", effect, agrees))
    return draw_graph(graph, ax, _directions_title(result), strokes)


@picture("misfits", Directions)
def misfits(result: Directions, ax: Axes | None, *, most: int = MOST_ROWS // 2) -> Axes:
    rows = [
        Row(
            f"{shortened(cause, 30)} -> {shortened(effect, 30)}", misfit,
            Style("The noise leans this way", GREEN, "s") if arrow.leaning == way else Style("Other ways", BLUE, "o"),
            note="" if isfinite(misfit) else "not fitted",
        )
        for arrow in result.arrows[:most]
        for cause, effect, misfit, way in (
            (arrow.x, arrow.y, arrow.misfit_as_drawn, "as drawn"),
            (arrow.y, arrow.x, arrow.misfit_reversed, "reversed"),
        )
    ]  # fmt: skip
    return draw_rows(
        rows, ax, _directions_title(result), "How much the noise depends on the cause", total=2 * len(result.arrows),
        empty="No edge is open.", rule=(1, "Chance"), limits=(0, None), breaks=range(2, len(rows), 2),
    )  # fmt: skip


def _mechanisms_title(result: MechanismTest) -> str:
    return f"{headline(result)}: {len(result.failures):,} of {counted(len(result.mechanisms), 'mechanism')} failed"


@picture("graph", MechanismTest, shows=graph_fits)
def failed_mechanisms(result: MechanismTest, ax: Axes | None) -> Axes:
    dashes = {"mean": "-", "spread": "--", "shape": "-."}
    marked = {one.node: UNTESTED for one in result.mechanisms if one.status == "untested"}
    for one in result.mechanisms:
        if one.aspect is not None:
            marked[one.node] = Style(f"The {one.aspect} is off", VERMILION, dashes=dashes[one.aspect], width=2.6)
    return draw_graph(result.graph, ax, _mechanisms_title(result), marked=marked)


@picture("mechanisms", MechanismTest)
def mechanism_sizes(result: MechanismTest, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    rows = [
        Row(shortened(one.node), one.effect_size, STATUSES[one.status], note=one.aspect or "")
        for one in result.mechanisms[:most]
    ]
    return draw_sizes(rows, ax, _mechanisms_title(result), total=len(result.mechanisms), tolerance=result.tolerance)


@picture("scores", GraphComparison)
def scores(result: GraphComparison, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    best, worse = Style("Cannot be told from the first", BLUE, "o"), FAILED._replace(meaning="Fits worse")
    top = result.candidates[0].score
    rows = [
        Row(
            shortened(one.name), one.score - top, best if one.in_best else worse, note=f"size {one.size}, {one.verdict}"
        )
        for one in result.candidates[:most]
    ]
    axis = "Held-out log-likelihood less a price for size, against the first"
    title = f"{counted(len(result.ranking), 'graph')}, best first"
    return draw_rows(rows, ax, title, axis, total=len(result.ranking), rule=(0, ""))
