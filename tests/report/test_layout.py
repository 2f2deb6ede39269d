import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

from disproof.graphs import MixedGraph
from disproof.graphs.edges import MARKS
from disproof.report.curves import length_of, point_along
from disproof.report.labels import short_names
from disproof.report.layout import MOST_NODES, Layout, drawable


def random_graph(size, seed, marks=("->",), degree=3):
    rng = np.random.default_rng(seed)
    names = [f"{'long ' * rng.integers(4)}x{number}" for number in rng.permutation(size)]
    pairs = [pair for pair in itertools.combinations(names, 2) if rng.random() < degree / size]
    if len(marks) > 1:
        pairs = [pair[:: rng.choice([1, -1])] for pair in pairs]
    return MixedGraph(names, [(u, str(rng.choice(marks)), v) for u, v in pairs], kind="pag" if marks[1:] else "dag")


GRAPHS = {
    "one node": MixedGraph(["a"]),
    "no edges": MixedGraph(range(12)),
    "cycle": MixedGraph(edges=[("a", "b"), ("b", "c"), ("c", "a")], kind="cpdag"),
    "two edges on a pair": MixedGraph(edges=[(1, "->", ("a", 2)), (1, "<->", ("a", 2)), ("", "->", 1)]),
    "complete": MixedGraph(edges=itertools.combinations(range(7), 2)),
    "dag": random_graph(30, 0),
    "every mark": random_graph(20, 1, MARKS),
}


def inside(layout, curve, margin):
    """The nodes whose box, grown by `margin`, the curve enters."""
    points = np.linspace(curve[:-1], curve[1:], 20).reshape(-1, 2)
    return {
        node
        for node, box in layout.boxes.items()
        if (np.abs(points - box[:2]) < np.array(box[2:4]) / 2 + margin).all(axis=1).any()
    }


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_curves_join_their_boxes_and_enter_none(graph):
    extra = [(u, "", v) for u, v in itertools.combinations(graph.nodes, 2)][::7][:12]
    layout = Layout(graph, extra)
    assert set(layout.edges) == {*graph.edges, *extra}
    assert set(layout.boxes) == set(graph.nodes)
    for (u, _, v), curve in layout.edges.items():
        assert not inside(layout, curve, -0.01)
        assert inside(layout, curve[[0, 0]], 0.01) == {u}
        assert inside(layout, curve[[-1, -1]], 0.01) == {v}
        assert (curve >= 0).all()
        assert (curve <= (layout.width, layout.height)).all()


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_boxes_and_marks_stay_apart(graph):
    layout = Layout(graph)
    for a, b in itertools.combinations(layout.boxes.values(), 2):
        assert abs(a.x - b.x) > (a.width + b.width) / 2 or abs(a.y - b.y) > (a.height + b.height) / 2
    ends = [curve[end] for curve in layout.edges.values() for end in (0, -1)]
    assert all(np.hypot(*(a - b)) > 10 for a, b in itertools.combinations(ends, 2))


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_lines_cross_but_share_no_stretch(graph):
    lines = [point_along(one, np.linspace(0, 1, int(length_of(one)) + 2)) for one in Layout(graph).edges.values()]
    for (_, tree), (line, _) in itertools.permutations([(line, KDTree(line)) for line in lines], 2):
        touching = tree.query(line, distance_upper_bound=1.4)[0] < np.inf
        assert np.diff(np.flatnonzero(np.diff(np.r_[0, touching, 0])))[::2].max(initial=0) <= 20


def test_causes_stand_above_their_effects():
    boxes = Layout(GRAPHS["dag"]).boxes
    assert all(boxes[u].y < boxes[v].y for u, _, v in GRAPHS["dag"].edges)


def test_a_tree_has_no_crossings():
    names = np.random.default_rng(0).permutation(11).tolist()
    curves = Layout(MixedGraph(edges=[(names[(child - 1) // 2], names[child]) for child in range(1, 11)])).edges
    for a, b in itertools.combinations(curves.values(), 2):
        y = np.linspace(max(a[0, 1], b[0, 1]), min(a[-1, 1], b[-1, 1]))
        gaps = np.interp(y, *a.T[::-1]) - np.interp(y, *b.T[::-1])
        assert y[0] >= y[-1] or (gaps > 0).all() or (gaps < 0).all()


def test_the_order_of_nodes_and_edges_does_not_matter():
    graph = GRAPHS["every mark"]
    first, second = Layout(graph), Layout(graph.replace(nodes=graph.nodes[::-1], edges=graph.edges[::-1]))
    assert first.boxes == second.boxes
    assert all(np.array_equal(curve, second.edges[edge]) for edge, curve in first.edges.items())


def test_a_graph_past_the_limit_is_refused():
    graph = MixedGraph(range(MOST_NODES + 1))
    assert not drawable(graph)
    with pytest.raises(ValueError, match="201 nodes"):
        Layout(graph)


def test_a_point_along_a_curve_goes_by_length():
    assert point_along(np.array([[0, 0], [1, 0], [1, 9]])).tolist() == [1, 4]


def test_long_names_stay_distinct():
    labels = short_names([f"{'a' * 50}{middle}{'z' * 50}" for middle in "12"] + [1, "1", "tab\tbed"])
    assert len(set(labels.values())) == 5
    assert max(map(len, labels.values())) < 60
    assert labels["tab\tbed"] == "tab bed"


def test_the_report_package_loads_without_matplotlib():
    code = "import sys, disproof.report.layout; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
