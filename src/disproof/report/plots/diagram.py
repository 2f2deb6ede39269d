"""A graph, with findings drawn on it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyBboxPatch, Patch, Polygon
from matplotlib.text import Text

from disproof.graphs import ENDS, Edge, MixedGraph
from disproof.report.curves import point_along
from disproof.report.labels import FONT_SIZE, text_width
from disproof.report.layout import Box, Layout
from disproof.report.plots.style import GREY, PLOT_WIDTH, Style, axes_for, finish, folded, literal

_PLAIN = Style("", GREY, width=1.1)
_ARROW_LENGTH, _CIRCLE_RADIUS = 8.0, 3.2
_TAG_SIZE = 0.85 * FONT_SIZE
_LARGEST_FIGURE = 2400.0  # points


class Stroke(NamedTuple):
    """A line from `u` to `v`, with a short `tag` on it. It restyles the edge ``u mark v`` if the graph has that."""

    u: Hashable
    mark: str
    v: Hashable
    style: Style
    tag: str = ""


def restyled(graph: MixedGraph, x: Hashable, y: Hashable, style: Style, tag: str = "") -> list[Stroke]:
    """Strokes for whatever edges join the pair."""
    return [Stroke(*edge, style, tag) for edge in graph.edges if {edge[0], edge[2]} == {x, y}]


class _Label(Text):
    """Text sized in data units, so that it fits its box on axes of any size."""

    def __init__(self, x: float, y: float, text: str, size: float, **properties: Any) -> None:
        super().__init__(x, y, text, ha="center", va="center", fontsize=size, **literal(text), **properties)
        self._size = size
        self.set(in_layout=False, clip_on=False)

    def draw(self, renderer: Any) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (self._size, 0)])
        self.set_fontsize(max(abs(right - left) / renderer.points_to_pixels(1), 1))
        super().draw(renderer)


def draw_graph(
    graph: MixedGraph,
    ax: Axes | None,
    title: str,
    strokes: Sequence[Stroke] = (),
    marked: Mapping[Hashable, Style] | None = None,
) -> Axes:
    """The graph with `strokes` on top, the most important first, and the `marked` nodes outlined."""
    layout, marked = Layout(graph, [stroke[:3] for stroke in strokes]), dict(marked or {})
    marked.update(dict.fromkeys(graph.latent, Style("Not measured", GREY, dashes="--", width=1.1)))
    marked.update(dict.fromkeys(graph.selection, Style("Selects the rows", GREY, dashes="-.", width=2)))
    strokes = [stroke for stroke in strokes if stroke[:3] in layout.edges]
    keys = [stroke.style._replace(marker="").key() for stroke in strokes]
    keys += [(Patch(**_outline(style)), style.meaning) for style in marked.values()]
    width, height = max(layout.width, 240), max(layout.height, 130)
    zoom = min(_LARGEST_FIGURE / max(width, height), 1.15 if width < PLOT_WIDTH else 1)
    tall = height * zoom + 30 + 14 * folded(title).count("\n") + 14 * len({meaning for _, meaning in keys})
    # In the drawing's own proportions: in a narrower figure, constrained layout lets the title run off the top.
    ax = axes_for(ax, max(tall * width / height + 10, PLOT_WIDTH + 70), tall)

    taken = [box[:4] for box in layout.boxes.values()]
    lines: dict[Edge, Stroke] = {}
    for stroke in (*strokes, *(Stroke(*edge, _PLAIN) for edge in layout.edges)):
        lines.setdefault((layout.home[stroke.u], stroke.mark, layout.home[stroke.v]), stroke)
    for stroke in lines.values():
        curve = layout.edges[stroke[:3]]
        _draw_curve(ax, curve, stroke.mark, stroke.style, zorder=1 if stroke.style is _PLAIN else 2)
        if stroke.tag:
            taken.append(_draw_tag(ax, curve, stroke, np.array(taken)))
    for box in layout.boxes.values():
        _draw_node(ax, box, next(filter(None, map(marked.get, box.members)), None))

    ax.set_xlim((layout.width - width) / 2, (layout.width + width) / 2)
    ax.set_ylim((layout.height + height) / 2, (layout.height - height) / 2)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return finish(ax, title, keys)


def _outline(style: Style) -> dict[str, Any]:
    return {"edgecolor": style.colour, "facecolor": (style.colour, 0.12), "ls": style.dashes, "lw": style.width}


def _draw_node(ax: Axes, box: Box, style: Style | None) -> None:
    corner = box.x - box.width / 2, box.y - box.height / 2
    outline = _outline(style or Style("", mpl.rcParams["text.color"], width=0.8))
    if style is None:
        outline["facecolor"] = GREY, 0.08
    ax.add_artist(FancyBboxPatch(corner, box.width, box.height, "round,pad=0,rounding_size=4", zorder=3, **outline))
    ax.add_artist(_Label(box.x, box.y, "\n".join(box.lines), FONT_SIZE, zorder=5))


def _draw_curve(ax: Axes, curve: np.ndarray, mark: str, style: Style, zorder: int) -> None:
    for end in ENDS[mark]:
        curve = _draw_end(ax, curve, end, style)[::-1]
    ax.plot(*curve.T, color=style.colour, ls=style.dashes, lw=style.width, zorder=zorder)


def _draw_end(ax: Axes, curve: np.ndarray, end: str, style: Style) -> np.ndarray:
    """Put a mark at the curve's start, and return the part of the curve that is left to draw."""
    if end == "-":
        return curve
    tip, length = curve[0], _ARROW_LENGTH if end == ">" else 2 * _CIRCLE_RADIUS + 1
    rest = curve[np.argmax(np.hypot(*(curve - tip).T) > length) :]
    along = (rest[0] - tip) / np.hypot(*(rest[0] - tip))
    base = tip + length * along
    if end == ">":
        across = (2.2 + 0.6 * style.width) * along[::-1] * (1, -1)
        ax.add_artist(Polygon([tip, base + across, base - across], color=style.colour, lw=0, zorder=4))
    else:
        centre = tuple(base - _CIRCLE_RADIUS * along)
        ax.add_artist(Circle(centre, _CIRCLE_RADIUS, ec=style.colour, fc=ax.get_facecolor(), lw=1.1, zorder=4))
    return np.vstack([base, rest])


def _draw_tag(ax: Axes, curve: np.ndarray, stroke: Stroke, taken: np.ndarray) -> tuple[float, float, float, float]:
    """Put the tag as near the curve's middle as the `taken` rectangles allow, and return its own."""
    size = np.array([text_width(stroke.tag), FONT_SIZE + 4])
    places = np.array([point_along(curve, share) for share in (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)])
    room = (np.abs(places[:, None] - taken[:, :2]) - (taken[:, 2:] + size) / 2).max(axis=2).min(axis=1)
    x, y = places[np.argmax(np.minimum(room, 4))]
    frame = {"boxstyle": "round,pad=0.2", "fc": ax.get_facecolor(), "ec": stroke.style.colour, "lw": 0.8}
    ax.add_artist(_Label(x, y, stroke.tag, _TAG_SIZE, bbox=frame, zorder=6))
    return x, y, size[0], size[1]
