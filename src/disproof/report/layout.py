"""Where a graph's nodes and edges go, for the plots and the page alike.

Causes stand above their effects. Lengths are in points, for labels set at `FONT_SIZE`; as in SVG, the origin is
the top left corner and y grows downwards. The layout does not depend on the order of nodes or edges.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from disproof.graphs import Edge, MixedGraph, Node, node_order
from disproof.report.curves import descents, untangled
from disproof.report.labels import FONT_SIZE, block_lines, short_names, text_width, wrapped
from disproof.report.layers import assign_layers, order_rows, space_rows

MOST_NODES = 200
MOST_EDGES = 1500
LINE_HEIGHT = 1.2 * FONT_SIZE

_NODE_GAP, _LAYER_GAP, _LANE, _PORT, _MARGIN, _CLEARANCE = 22.0, 46.0, 10.0, 11.0, 20.0, 3.0
_USUAL_WIDTH = 720.0
_MOST_UNTANGLED = 300  # edges; past this no drawing is read line by line


class Box(NamedTuple):
    """A node's rectangle, by its centre and size, the lines of its label, and the nodes that it stands for."""

    x: float
    y: float
    width: float
    height: float
    lines: tuple[str, ...]
    members: tuple[Node, ...]


def drawable(graph: MixedGraph) -> bool:
    """Whether the graph is small enough for a `Layout`."""
    return len(graph.nodes) <= MOST_NODES and len(graph.edges) <= MOST_EDGES


class Layout:
    """A layered drawing of a graph of any kind, valid or not.

    A curve is an array of (x, y) points, to be joined by straight lines. It runs from the border of one box to
    the border of another, and through no third.

    Parameters
    ----------
    graph : graph
    extra : iterable of (u, mark, v)
        Lines to draw besides the graph's edges. Like those, each gets a lane of its own.
    captions : mapping of node to sequence of str
        Further lines for these nodes' boxes.

    Attributes
    ----------
    boxes : dict of node to Box
        The graph's covariates share one box, which stands under the first of them.
    home : dict of node to node
        Under which node each has its box.
    edges : dict of (u, mark, v) to curve
        Each from u to v. No two end at the same point, so their marks stay apart. The edges between the covariates
        and one other node are one line, and those among the covariates are left out.
    width, height : float
        The size of a canvas that holds every box and curve.

    Raises
    ------
    ValueError
        If the graph is not `drawable`.
    """

    def __init__(
        self, graph: MixedGraph, extra: Iterable[Edge] = (), captions: Mapping[Node, Sequence[str]] = {}
    ) -> None:
        if not drawable(graph):
            raise ValueError(
                f"The graph has {len(graph.nodes):,} nodes and {len(graph.edges):,} edges; "
                f"a drawing holds at most {MOST_NODES:,} and {MOST_EDGES:,}."
            )
        block = tuple(node_order(graph.covariates))
        self.home = {node: block[0] if node in block else node for node in node_order(graph.nodes)}
        members = {node: block if node in block else (node,) for node in self.home.values()}
        number = {node: at for at, node in enumerate(members)}
        ends = {
            edge: (number[self.home[edge[0]]], edge[1], number[self.home[edge[2]]]) for edge in (*graph.edges, *extra)
        }
        lines = sorted({line for line in ends.values() if line[0] != line[2]})
        drawn = {ends[edge] for edge in graph.edges}
        arrows = [line[::2] for line in lines if line in drawn and line[1] in ("->", "o->")]

        names = short_names(self.home)
        labels = [
            (block_lines([names[one] for one in own]) if own[1:] else wrapped(names[node]))
            + tuple(dict.fromkeys(line for one in own for line in captions.get(one, ())))
            for node, own in members.items()
        ]
        # A page scrolls down, but shrinks what is too wide.
        fitting = _USUAL_WIDTH / (np.mean([max(map(text_width, label)) for label in labels]) + 2 * _NODE_GAP)
        room = round(max(5, 0.8 * len(members) ** 0.5, min(fitting, 1.5 * len(members) ** 0.5)))
        self._layer = assign_layers(len(members), [line[::2] for line in lines], arrows, room)
        chains = [self._chain(*line[::2]) for line in lines]
        self._place(labels, chains)
        self.boxes = {
            node: Box._make([*self._centres[at].tolist(), *(2 * self._halves[at]).tolist(), labels[at], members[node]])
            for node, at in number.items()
        }
        curves = {
            line: curve[:: 1 if chain[0] == line[0] else -1]
            for line, chain, curve in zip(lines, chains, self._curves(chains))
        }
        self.edges: dict[Edge, np.ndarray] = {edge: curves[line] for edge, line in ends.items() if line in curves}

    def _chain(self, u: int, v: int) -> list[int]:
        """The edge's stops from the top down. It gets a new stop, and so a lane, in each layer that it passes."""
        top, bottom = sorted((u, v), key=self._layer.__getitem__)
        first = len(self._layer)
        self._layer += range(self._layer[top] + 1, self._layer[bottom])
        return [top, *range(first, len(self._layer)), bottom]

    def _place(self, labels: Sequence[tuple[str, ...]], chains: Sequence[list[int]]) -> None:
        layer, count = np.array(self._layer), len(labels)
        above: list[list[int]] = [[] for _ in layer]
        below: list[list[int]] = [[] for _ in layer]
        for chain in chains:
            for upper, lower in zip(chain, chain[1:]):
                below[upper].append(lower)
                above[lower].append(upper)
        widths = np.array([
            max(max(map(text_width, lines)) + 16, _PORT * (max(len(above[node]), len(below[node]), 2) + 1))
            for node, lines in enumerate(labels)
        ])  # fmt: skip
        rows = order_rows([np.flatnonzero(layer == level).tolist() for level in range(layer.max() + 1)], above, below)
        x = space_rows(rows, above, below, np.concatenate([widths + _NODE_GAP, np.full(len(layer) - count, _LANE)]))
        heights = np.zeros(len(rows))
        np.maximum.at(heights, layer[:count], [LINE_HEIGHT * len(lines) + 10 for lines in labels])
        halves = np.column_stack([np.concatenate([widths / 2, np.zeros(len(layer) - count)]), heights[layer] / 2])
        x += _MARGIN - (x - halves[:, 0]).min()
        self.width = float((x + halves[:, 0]).max() + _MARGIN)
        # Many edges, or edges across a wide drawing, would lie too flat to tell apart.
        crossing = np.bincount(layer, [len(lower) for lower in below])
        gaps = np.clip(np.maximum(self.width / 16, 3 * crossing), _LAYER_GAP, 2.2 * _LAYER_GAP)
        bottoms = np.cumsum(heights + gaps) - gaps + _MARGIN / 2
        self.height = float(bottoms[-1] + _MARGIN)
        self._bands = np.column_stack([bottoms - heights, bottoms])
        self._centres = np.column_stack([x, (bottoms - heights / 2)[layer]])
        self._halves = halves[:count]

    def _ports(self, chains: Sequence[list[int]]) -> dict[tuple[int, int], float]:
        """Where each chain meets each of its two boxes: spread along the border, in the order they leave in."""
        sides = defaultdict(list)
        for index, chain in enumerate(chains):
            sides[chain[0], "bottom"].append((self._centres[chain[1], 0], index))
            sides[chain[-1], "top"].append((self._centres[chain[-2], 0], index))
        ports = {}
        for (node, _), leaving in sides.items():
            spacing = min(2 * self._halves[node, 0] / (len(leaving) + 1), 2 * _PORT)
            for place, (_, index) in enumerate(sorted(leaving)):
                ports[index, node] = self._centres[node, 0] + spacing * (place - (len(leaving) - 1) / 2)
        return ports

    def _curves(self, chains: Sequence[list[int]]) -> list[np.ndarray]:
        """For each chain, from the top down, the smoothest curve that is clear of other boxes and other curves."""
        ports, choices = self._ports(chains), []
        for index, chain in enumerate(chains):
            passes = [ports[index, chain[0]], *self._centres[chain[1:-1], 0], ports[index, chain[-1]]]
            heights = self._bands[self._layer[chain[0]] : self._layer[chain[-1]] + 1].ravel()[1:-1]
            *smooth, safe = descents(np.repeat(passes, 2)[1:-1], heights)
            choices.append([*(curve for curve in smooth if self._is_clear(curve)), safe])
        if len(chains) > _MOST_UNTANGLED:
            return [own[0] for own in choices]
        return untangled(choices, self._is_clear, self.width, self.height)

    def _is_clear(self, curve: np.ndarray) -> bool:
        """Whether a curve from the top down stays on the canvas, between its ends' layers, and out of all boxes."""
        (x, y), levels = curve.T, self._centres[: len(self._halves), 1]
        if x.min() < 0 or x.max() > self.width or y.min() < y[0] - 1e-6 or y.max() > y[-1] + 1e-6:
            return False
        passed = np.flatnonzero((levels > y[0]) & (levels < y[-1]))
        # Whole steps are tested, as a flat one can jump over a corner.
        middles, spans = (curve[1:] + curve[:-1]) / 2, np.abs(np.diff(curve, axis=0)) / 2
        apart = np.abs(middles[:, None] - self._centres[passed]) - spans[:, None] - self._halves[passed]
        return bool((apart.max(axis=2) > _CLEARANCE).all())
