"""Tested claims: on the graph, and by size."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite
from typing import Any, TypeVar, Union

from matplotlib.axes import Axes

from disproof.checks import STEADY, BlanketTest, GraphTest, HoldoutTest, PairsTest, beyond_text
from disproof.graphs import ONE_WAY
from disproof.report.labels import shortened
from disproof.report.layout import drawable
from disproof.report.plots.diagram import Stroke, draw_graph, restyled
from disproof.report.plots.registry import picture
from disproof.report.plots.rows import DOUBTFUL, FAILED, MOST_ROWS, SURVIVED, Row, draw_rows, draw_sizes
from disproof.report.plots.style import BLUE, GREEN, ORANGE, SKY, VERMILION, Style, headline, short_given
from disproof.wording import counted, coverage

MOST_STROKES = 12
FAILED_CLAIM = Style("Failed claim, with its effect size", VERMILION, dashes=(0, (4, 2)), width=1.8)
UNSETTLED_EDGE = Style("", ORANGE, width=2.4)
_CLOSEST = FAILED_CLAIM._replace(meaning="Closest to failing, with its effect size", width=1.1)
UNTESTED = Style("Could not be tested", BLUE, dashes=":", width=1.4)
STATUSES = {
    "violated": FAILED,
    "not rejected": SURVIVED,
    "inconclusive": DOUBTFUL,
    "within tolerance": Style("Within tolerance", GREEN, "s"),
    "untested": UNTESTED,
    "seen": Style("Dependent, as predicted", SKY, "^"),
    "not seen": Style("Predicted, but not told from chance", ORANGE, "v"),
}

Tested = Union[GraphTest, PairsTest]
_Item = TypeVar("_Item")


def tested(result: Tested | HoldoutTest) -> Tested:
    """The result that holds the claims."""
    return result.graph_test if isinstance(result, HoldoutTest) else result


def graph_fits(result: Any) -> bool:
    return drawable(tested(result).graph)


def first_of(items: Sequence[_Item], style: Style, most: int) -> list[tuple[_Item, Style]]:
    """The first `most` items, each with a style whose meaning owns up to the rest."""
    if len(items) > most:
        style = style._replace(meaning=f"{style.meaning} ({most:,} of {len(items):,} shown)")
    return [(item, style) for item in items[:most]]


def failure_strokes(failed: Sequence[Any], most: int, style: Style = FAILED_CLAIM) -> list[Stroke]:
    """A line for each pair among the `failed` claims, which come worst first."""
    worst: dict[frozenset[Any], Any] = {}
    for claim in failed:
        worst.setdefault(frozenset((claim.x, claim.y)), claim)
    return [
        Stroke(claim.x, "--", claim.y, shown, f"{claim.effect_size:.2f}" if isfinite(claim.effect_size) else "")
        for claim, shown in first_of(list(worst.values()), style, most)
    ]


def claim_strokes(result: Tested, most: int) -> list[Stroke]:
    """The failed claims, or in their absence those that together reject, and the pairs left untested."""
    strokes = failure_strokes(result.violations, most)
    if result.rejected and not strokes:
        strokes = failure_strokes([claim for claim in result.implications if isfinite(claim.p_holm)][:3], 3, _CLOSEST)
    missing = [pair for pair in result.untestable if not result.graph.adjacent(*pair)]
    return strokes + [Stroke(x, "--", y, style) for (x, y), style in first_of(missing, UNTESTED, most)]


def claims_title(result: Tested) -> str:
    claims = [claim for claim in result.implications if isfinite(claim.p_holm)]
    if not claims:
        return f"{headline(result)}: no claim could be tested"
    beyond = beyond_text(result.tolerance)
    alone = " on its own" if result.rejected and not result.violations else ""
    return f"{headline(result)}: {len(result.violations):,} of {counted(len(claims), 'claim')} failed{alone}{beyond}"


@picture("graph", GraphTest, shows=graph_fits)
def failed_claims(result: GraphTest, ax: Axes | None, *, most: int = MOST_STROKES) -> Axes:
    return draw_graph(result.graph, ax, claims_title(result), claim_strokes(result, most))


@picture("graph", PairsTest, shows=graph_fits)
def pairs_graph(result: PairsTest, ax: Axes | None, *, most: int = MOST_STROKES) -> Axes:
    style = UNSETTLED_EDGE._replace(meaning="Edge that the data do not support")
    unsupported = [stroke for x, y in result.unsupported_edges for stroke in restyled(result.graph, x, y, style)]
    return draw_graph(result.graph, ax, claims_title(result), claim_strokes(result, most) + unsupported)


@picture("graph", HoldoutTest, shows=graph_fits)
def holdout_graph(result: HoldoutTest, ax: Axes | None, *, most: int = MOST_STROKES) -> Axes:
    held_out = result.graph_test
    style = UNSETTLED_EDGE._replace(meaning="Unsteady edge, with its share of resamples")
    strokes = claim_strokes(held_out, most)
    for edge in result.edge_stability:
        if edge.mark and edge.frequency < STEADY:
            strokes += restyled(held_out.graph, edge.x, edge.y, style, f"{edge.frequency:.0%}")
    return draw_graph(held_out.graph, ax, f"{claims_title(held_out)}\non rows that the search never saw", strokes)


def _pair_text(claim: Any) -> str:
    x, y = shortened(claim.x, 30), shortened(claim.y, 30)
    return f"earlier {x} and later {y}" if claim.rule in ONE_WAY else f"{x} and {y}"


@picture("claims", GraphTest, PairsTest, HoldoutTest)
def claim_sizes(result: Tested | HoldoutTest, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    found = tested(result)
    rows = [
        Row(
            f"{_pair_text(claim)}\n{short_given(claim.given).strip()}".rstrip(),
            claim.effect_size,
            STATUSES[claim.status],
            claim.interval,
        )
        for claim in found.implications[:most]
    ]
    total, level = len(found.implications), coverage(found.alpha)
    return draw_sizes(rows, ax, claims_title(found), total=total, tolerance=found.tolerance, level=level)


@picture("stability", HoldoutTest)
def edge_stability(result: HoldoutTest, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    drawn, missing = Style("In the graph", BLUE, "o"), Style("Not in the graph", ORANGE, "D")
    # Where not all fit, keep those on which the resamples most disagree with the graph.
    shown = set(sorted(result.edge_stability, key=lambda edge: -abs(bool(edge.mark) - edge.frequency))[:most])
    rows = [
        Row(
            f"{shortened(edge.x, 30)} {edge.mark or 'and'} {shortened(edge.y, 30)}",
            edge.frequency,
            drawn if edge.mark else missing,
            note=f"this direction in {edge.forward:.0%}" if edge.mark in ("->", "o->") else "",
        )
        for edge in result.edge_stability
        if edge in shown
    ]
    return draw_rows(
        rows, ax, f"Edges found in {counted(result.n_resamples, 'resample')}", "Share of resamples with an edge",
        total=len(result.edge_stability), empty="No resample gave an edge.", limits=(0, 1.02),
    )  # fmt: skip


@picture("outsiders", BlanketTest)
def outsiders(result: BlanketTest, ax: Axes | None, *, most: int = MOST_ROWS) -> Axes:
    helps, idle = FAILED._replace(meaning="Improves the forecast"), SURVIVED._replace(meaning="No gain shown")
    rows = [
        Row(shortened(one.column), one.effect_size, helps if one.improves else idle, one.interval)
        for one in result.outsiders[:most]
    ]
    title = f"{headline(result)}: what columns outside the blanket of {shortened(result.node)} add to its forecast"
    return draw_sizes(
        rows, ax, title, total=len(result.outsiders), tolerance=result.tolerance, level=coverage(result.alpha)
    )
