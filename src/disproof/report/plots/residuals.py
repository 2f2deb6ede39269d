"""The picture behind one claim: what is left of its two columns once the conditioning columns are fitted."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from disproof.checks import GraphTest, HoldoutTest, PairsTest, label_environments, ways_of
from disproof.graphs import node_order
from disproof.groups import rows_with
from disproof.independence import TEST_NAMES, in_time, left_in_time, resolve_test, space_for
from disproof.notes import Note
from disproof.options import Options
from disproof.parallel import single_threaded
from disproof.regression import Workspace, partial_out
from disproof.report.labels import short_names, shortened
from disproof.report.plots.claims import Tested, claims_title, tested
from disproof.report.plots.registry import picture
from disproof.report.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    PLOT_WIDTH,
    SKY,
    SMALL,
    VERMILION,
    axes_for,
    finish,
    literal,
    nothing_to_draw,
    short_given,
)
from disproof.table import MIN_ROWS, Origin, as_frame, read_table
from disproof.wording import counted, p_text

_MOST_POINTS, _MOST_LEVELS, _MOST_BINS, _ROWS_PER_BIN = 3000, 12, 12, 25


class _Side(NamedTuple):
    """One column's residuals: a single series, or one for the indicator of each of its `levels`."""

    name: str
    left: np.ndarray
    levels: list[str]
    members: np.ndarray


@picture("residuals", GraphTest, PairsTest, HoldoutTest)
def residuals(
    result: Tested | HoldoutTest, ax: Axes | None, *, data: Any = None, claim: Any = None, cluster: Any = None
) -> Axes:
    found = tested(result)
    if data is None:
        raise ValueError("A result holds no rows, so the residual picture needs data=, the table that was tested.")
    if claim is None and not found.implications:
        return nothing_to_draw(ax, claims_title(found), "There is no tested claim to look behind.")
    claim = _find(found.implications, 0 if claim is None else claim)
    data = _rows_of(result, data)
    space = space_for(_read_as_tested(found, data, cluster), claim.x, claim.y, claim.given)
    size = f"effect size {claim.effect_size:.2f}, " if np.isfinite(claim.effect_size) else ""
    evidence = f"adjusted {p_text(claim.p_holm)}" if np.isfinite(claim.p_holm) else p_text(claim.p_value)
    title = (
        f"{shortened(claim.x)} and {shortened(claim.y)}{short_given(claim.given, most=5)}\n"
        f"{claim.status.capitalize()}: {size}{evidence}"
    )
    title += "" if _origin(found).matches(data) else "\nThese are not the rows that were tested"
    if space.n_rows < MIN_ROWS:
        return nothing_to_draw(ax, title, "These data have too few complete rows for this claim.")
    # A test of the caller's own keeps its fit to itself, so the default's stands in.
    test = resolve_test(found.test if found.test in TEST_NAMES else "auto")
    if in_time(test, space) and (
        pair := left_in_time(space, claim.x, claim.y, claim.given, ways=ways_of(claim.rule), curved=test.flexible)
    ):
        return _draw_in_time(axes_for(ax, PLOT_WIDTH + 110, 390), title, *pair)
    with single_threaded():
        x, y = (_side(space, name, claim, test.linear) for name in (claim.x, claim.y))

    ax = axes_for(ax, PLOT_WIDTH + 110, 390)
    unit = ", less its fit" if claim.given else ", less its mean"
    if x.levels and y.levels:
        return _draw_cells(ax, title, x, y)
    if x.levels or y.levels:
        return _draw_levels(ax, title, *((x, y) if x.levels else (y, x)), unit)
    return _draw_cloud(ax, title, x, y, unit)


def _rows_of(result: Tested | HoldoutTest, data: Any) -> Any:
    """The rows that were held out, if any, with the labels that an audit cut from dates."""
    if isinstance(result, HoldoutTest):
        frame = as_frame(data, result.graph_test.graph.observed)
        return frame.iloc[result.held_out] if len(result.held_out) and result.held_out[-1] < len(frame) else frame
    options = _origin(result).options
    environment = options.get("environment")
    return data if environment is None else label_environments(data, environment, options.get("periods"))[0]


def _origin(found: Tested) -> Origin:
    assert found.origin is not None
    return found.origin


def _read_as_tested(found: Tested, data: Any, cluster: Any) -> Workspace:
    """The table read as the test read it: with its options, its further columns and, in an audit, its baseline."""
    options, nodes = _origin(found).options, found.graph.observed
    cluster = options.get("cluster") if cluster is None else cluster
    shared = Options(time=options.get("time"), cluster=cluster, weights=options.get("weights"))
    strata = [name for name in _origin(found).columns if name not in (*nodes, *shared.row_columns)]
    table = read_table(data, nodes, time=shared.time, cluster=cluster, weights=shared.weights, strata=strata)
    for note in found.notes:
        if isinstance(note, Note) and note.code == "baseline rows":
            table = table.take(rows_with(table, note.fields["regime"], [note.fields["baseline"]]))
    return Workspace(table, options["seed"])


def _find(claims: Sequence[Any], wanted: Any) -> Any:
    if isinstance(wanted, Integral):
        if not -len(claims) <= int(wanted) < len(claims):
            raise ValueError(f"claim={wanted} is past the end of the {len(claims):,} tested claims.")
        return claims[int(wanted)]
    if not isinstance(wanted, (tuple, list)) or len(wanted) < 2:
        raise TypeError(f"claim must be one of the implications, its position, or a pair of nodes; got {wanted!r}.")
    x, y, *rest = wanted
    for claim in claims:
        if {claim.x, claim.y} == {x, y} and (not rest or set(claim.given) == set(rest[0])):
            return claim
    given = f" given {tuple(rest[0])!r}" if rest else ""
    raise ValueError(f"No tested claim is about {x!r} and {y!r}{given}; see to_frame().")


def _side(space: Workspace, name: Hashable, claim: Any, linear: bool) -> _Side:
    column, features, label = space.table.columns[name], space.features(name), shortened(name)
    series, levels = column.values[None], []
    if features.discrete:
        values, counts = np.unique(column.values, return_counts=True)
        named = {column.levels[int(value)] if column.levels else float(value): value for value in values}
        count = dict(zip(named, counts))
        common = node_order(sorted(node_order(named), key=lambda level: -count[level])[:_MOST_LEVELS])
        series = np.array([column.values == named[level] for level in common], float)
        levels = list(short_names((level if column.levels else f"{level:g}" for level in common), 20).values())
        label += f" ({len(common)} commonest of {len(values):,} levels)" if len(values) > len(common) else ""
    left, _ = partial_out(space, series, claim.given, targets=(claim.x, claim.y), linear=linear)
    return _Side(label, left, levels, series > 0)


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray) -> tuple[Any, str]:
    shown = np.random.default_rng(0).permutation(len(x))[:_MOST_POINTS]
    ax.axhline(0, color=GREY, ls="--", lw=1.1)
    points = ax.scatter(x[shown], y[shown], s=9, color=SKY, alpha=0.7 if len(x) < 500 else 0.4, lw=0)
    return points, "Rows" if len(shown) == len(x) else f"{len(shown):,} of {len(x):,} rows"


def _summarise(ax: Axes, places: Sequence[float], groups: Sequence[np.ndarray], line: str) -> list[tuple[Any, str]]:
    low, high = np.array([np.quantile(group, [0.25, 0.75]) for group in groups]).T
    means = ax.plot(places, [group.mean() for group in groups], marker="o", ls=line, color=VERMILION, zorder=4)[0]
    halves = ax.vlines(places, low, high, color=BLUE, lw=2, zorder=3)
    return [(means, "Mean: near 0 if independent"), (halves, "Middle half")]


def _draw_cloud(ax: Axes, title: str, x: _Side, y: _Side, unit: str) -> Axes:
    across, up = x.left[0], y.left[0]
    # Edges, not equal counts: tied values split by row order could show a trend that is not there.
    edges = np.quantile(across, np.linspace(0, 1, int(np.clip(len(up) // _ROWS_PER_BIN, 2, _MOST_BINS)) + 1)[1:-1])
    bins = np.searchsorted(edges, across)
    groups = [bins == number for number in np.unique(bins)]
    keys = [_scatter(ax, across, up)]
    keys += _summarise(ax, [across[rows].mean() for rows in groups], [up[rows] for rows in groups], "-")
    return finish(ax, title, keys, x=x.name + unit, y=y.name + unit)


def _draw_in_time(ax: Axes, title: str, cause: Hashable, effect: Hashable, lag: int, *left: np.ndarray) -> Axes:
    names = shortened(cause) + f" {counted(lag, 'step')} earlier" * bool(lag), shortened(effect)
    x, y = (_Side(name, values[None], [], values) for name, values in zip(names, left))
    return _draw_cloud(ax, title, x, y, ", less its fit to the past")


def _draw_levels(ax: Axes, title: str, labels: _Side, numbers: _Side, unit: str) -> Axes:
    groups = [numbers.left[0, members] for members in labels.members]
    places = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    keys = [_scatter(ax, places + np.random.default_rng(0).uniform(-0.3, 0.3, len(places)), np.concatenate(groups))]
    keys += _summarise(ax, range(len(groups)), groups, "none")
    _label_levels(ax, labels.levels)
    return finish(ax, title, keys, x=labels.name, y=numbers.name + unit)


def _draw_cells(ax: Axes, title: str, x: _Side, y: _Side) -> Axes:
    """Summed products of the indicators' residuals are each cell's rows beyond those that independence expects."""
    excess = y.left @ x.left.T
    surprise = excess / np.sqrt(y.left**2 @ x.left.T**2 + 1)
    colours, reach = LinearSegmentedColormap.from_list("excess", [SKY, "white", ORANGE]), max(abs(surprise).max(), 5)
    ax.imshow(surprise, cmap=colours, vmin=-reach, vmax=reach, aspect="auto")
    for (row, column), count in np.ndenumerate(excess):
        text = f"{round(count):+,}" if round(count) else "0"
        ax.text(column, row, text, ha="center", va="center", fontsize=SMALL, color="black")
    _label_levels(ax, x.levels)
    ax.set_yticks(range(len(y.levels)), y.levels, fontsize=SMALL, **literal(*y.levels))
    ax.grid(False)
    return finish(ax, f"{title}\nRows beyond those expected if independent", x=x.name, y=y.name)


def _label_levels(ax: Axes, levels: list[str]) -> None:
    crowded = len(levels) * max(map(len, levels)) > 60
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(len(levels)), levels, fontsize=SMALL, **slant, **literal(*levels))
