"""The audit's graph as shapes for an inline SVG, each line tied to its findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from disproof.audit import Finding
from disproof.graphs import ENDS, MixedGraph, Node
from disproof.report.curves import length_of, point_along
from disproof.report.layout import Box, Layout, drawable

_MOST_GAPS = 12
_MOST_IN_PART = 50
_HEAD_LENGTH, _HEAD_WIDTH, _CIRCLE = 8.0, 3.4, 3.0


class Stroke(NamedTuple):
    """An edge, or an undrawn link that the data show. `line` and each of `heads` are SVG point lists.

    A line at the box of covariates has the `findings` of several, the worst first, and a `tag` if not of all.
    """

    findings: list[Finding]
    line: str
    heads: list[str]
    circles: list[tuple[float, float]]
    middle: tuple[float, float]
    tag: str


class Drawing(NamedTuple):
    """`gaps` counts the undrawn links that have a line, and all of them; the weaker ones would clutter it."""

    width: float
    height: float
    boxes: dict[Node, Box]
    strokes: list[Stroke]
    gaps: tuple[int, int]


def draw(
    graph: MixedGraph, findings: Sequence[Finding], focus: Iterable[Node], captions: Mapping[Node, Sequence[str]]
) -> Drawing | None:
    """The whole graph or, if it is too large, the part around the first nodes of `focus`. Findings come worst first."""
    if not drawable(graph):
        graph = _part(graph, focus)
    if not graph.nodes or not drawable(graph):
        return None
    nodes = set(graph.nodes)
    failed = [found for found in findings if not found.mark and found.status == "ruled out"]
    gaps = [(found.x, "", found.y) for found in failed if {found.x, found.y} <= nodes][:_MOST_GAPS]
    layout, lines = Layout(graph, gaps, captions), defaultdict(list)
    for found in findings:
        if (found.x, found.mark, found.y) in layout.edges:
            lines[layout.home[found.x], found.mark, layout.home[found.y]].append(found)
    strokes = []
    for (u, _, v), own in lines.items():
        block = max(len(layout.boxes[end].members) for end in (u, v))
        tag = f"{len(own)} of {block}" * (len(own) < block)
        strokes.append(_stroke(own, layout.edges[own[0].x, own[0].mark, own[0].y], tag))
    # The keyboard follows the order of the page, so go from top to bottom.
    strokes.sort(key=lambda stroke: stroke.middle[::-1])
    return Drawing(layout.width, layout.height, layout.boxes, strokes, (len(gaps), len(failed)))


def _part(graph: MixedGraph, focus: Iterable[Node]) -> MixedGraph:
    kept = set(islice(dict.fromkeys(focus), _MOST_IN_PART))
    return MixedGraph(
        [node for node in graph.nodes if node in kept],
        [edge for edge in graph.edges if edge[0] in kept and edge[2] in kept],
        kind=graph.kind,
        latent=kept.intersection(graph.latent),
        selection=kept.intersection(graph.selection),
    )


def _stroke(findings: list[Finding], curve: np.ndarray, tag: str) -> Stroke:
    """Marks are shapes and not SVG markers, which need ids that two reports in one notebook would share."""
    length = max(length_of(curve), 2 * _HEAD_LENGTH)
    heads, circles, line = [], [], curve
    for mark, path in zip(ENDS[findings[0].mark or "--"], (curve, curve[::-1])):
        tip = path[0]
        if mark != "-":
            back = point_along(path, (_HEAD_LENGTH if mark == ">" else 2 * _CIRCLE) / length)
            line = np.vstack([back, line[np.hypot(*(line - tip).T) > np.hypot(*(back - tip))]])
            side = (back - tip)[::-1] * [1, -1] * _HEAD_WIDTH / _HEAD_LENGTH
            if mark == ">":
                heads.append(_points(np.array([tip, back + side, back - side])))
            else:
                circles.append(_rounded((tip + back) / 2))
        line = line[::-1]
    return Stroke(findings, _points(line), heads, circles, _rounded(point_along(curve)), tag)


def _rounded(point: np.ndarray) -> tuple[float, float]:
    return round(float(point[0]), 1), round(float(point[1]), 1)


def _points(curve: np.ndarray) -> str:
    sparse = curve if len(curve) <= 120 else curve[np.linspace(0, len(curve) - 1, 120).round().astype(int)]
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in sparse)
