"""The public call, and the question that a static effect must ask of a log first."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from disproof.adapters import Graph
from disproof.effects.dynamics.feedback import Feedback, feedback_in, follows_a_law
from disproof.effects.dynamics.gains import Reading
from disproof.effects.dynamics.grid import LEAST_STEPS
from disproof.effects.dynamics.identification import Equation, Identified, standardised
from disproof.effects.dynamics.paths import back_doors, opened, other_inputs
from disproof.effects.dynamics.result import StepResponse
from disproof.effects.question import as_number, levels_note, measured_ends
from disproof.graphs import node_order
from disproof.independence import timeline_of
from disproof.notes import Note
from disproof.obstacles import Unanswerable
from disproof.options import Options, Seed
from disproof.parallel import single_threaded
from disproof.regression import Given, Workspace
from disproof.study import Study, open_study

_LEAST_SPAN = 2  # time constants; a shorter log shows only the start of a response
_LEAST_HORIZON = 10
_NO_PATH = "The graph has no path from {lever} to {outcome}, so the response is 0 by the graph, not by the data."
_HIDDEN = "no measured set blocks the common causes of {lever} and {outcome} in every graph of this kind"
_FEW_STEPS = f"the log is too short: it has no unbroken stretch of {LEAST_STEPS} rows"
_SHORT = (
    "the log is too short, or too fine, to show a gain: {outcome} is still moving at the end of what "
    "{steps:count step} can show. Log for longer; more rows in the same time will not help. A level or a stock "
    "may never settle"
)
_UNEVEN = Note(
    "uneven_steps", "The rows are unevenly spaced. Each counts as one step, so only the gain keeps its meaning."
)
_INSTANT = (
    "The whole response comes within one step, so the log is too coarse to show its direction: that rests on the graph."
)
_MEANS = "The log is much finer than the response, which was read from means of {stride} rows."
_UNDRAWN = "{finding}. It was allowed for; a hidden common cause, or a noisy reading of {lever}, would look alike."


def step_response(
    graph: Any,
    data: Any,
    treatment: Hashable,
    outcome: Hashable,
    *,
    alpha: float = 0.05,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> StepResponse:
    """Estimate what a held step in a treatment does to an outcome over time, with the treatment's controllers off.

    The outcome is fitted as a Box–Jenkins transfer function of the treatment and of the inputs that the graph says
    to allow for. Dead times and orders are chosen from the data. Other loops stay on.

    Parameters
    ----------
    graph, data
        As in `test_graph`, with rows in time. An arrow means "now or after a delay", and the graph may be cyclic.
    treatment, outcome : node
        Columns of numbers, or of two labels.
    alpha : float
        One minus the level of the intervals.
    time : column name or True, optional
        The clock. By default the rows are taken in the order given.
    latent, selection, cluster, weights, rng, n_jobs, progress
        As in `test_graph`. Each cluster is one series. Nothing here is random, so every `rng` gives the same result.

    Returns
    -------
    StepResponse

    Examples
    --------
    >>> from disproof import as_graph, datasets
    >>> plant = datasets.ore_plant(dynamics=True)
    >>> response = step_response(as_graph(plant.graph, kind="cyclic"), plant.data, "feed_rate", "energy")
    >>> response.delay, response.interval[0] < plant.true_effect < response.interval[1]
    (3, True)
    """
    options = Options.of(locals())
    if time is not None and isinstance(time, (bool, np.bool_)) and not time:
        raise ValueError("step_response needs rows in time, so time cannot be False. Use effect_range instead.")
    study = open_study(graph, data, options)
    if not study.table.design.in_time:
        study = open_study(study.graph, data, replace(options, time=True, latent=(), selection=()))
    return check_step_response(study, treatment, outcome)


def check_step_response(study: Study, treatment: Hashable, outcome: Hashable) -> StepResponse:
    """`step_response` on a study that is already open."""
    graph, alpha, ends = study.graph, study.options.alpha, {"lever": treatment, "outcome": outcome}
    if not study.table.design.in_time:
        raise Unanswerable("A step response needs rows in time; name the clock with time=.")
    space, notes = numeric_space(study, treatment, outcome)
    blank = StepResponse(
        treatment, outcome, np.nan, (np.nan, np.nan), None, None, (), (), (), (), None, alpha, study.rows,
        (*study.notes, *notes),
    )  # fmt: skip
    if outcome not in graph.possible_descendants(treatment):
        flat = {"curve": (0.0,) * _LEAST_HORIZON, "band": ((0.0, 0.0),) * _LEAST_HORIZON, "interval": (0.0, 0.0)}
        return replace(blank, gain=0.0, notes=(*blank.notes, Note("no_path", _NO_PATH, **ends)), **flat)  # type: ignore[arg-type]
    with single_threaded():
        feedback = feedback_in(space, graph, treatment, outcome)
        equation = equation_for(space, graph, treatment, outcome, alpha)
        found = Note("not_identified", _HIDDEN, **ends) if equation is None else _identify(equation, graph, feedback)
        blank = replace(blank, feedback=feedback, adjusted=equation.inputs if equation else ())
        return replace(blank, obstacle=found) if isinstance(found, Note) else _described(blank, space, found)


def numeric_space(study: Study, treatment: Hashable, outcome: Hashable) -> tuple[Workspace, list[Note]]:
    """The table with both ends as numbers, and the notes that say how labels were counted."""
    ends = [as_number(*pair) for pair in zip(measured_ends(study, treatment, outcome), ("treatment", "outcome"))]
    notes = [levels_note(end.name, levels) for end, levels in ends if levels]
    return Workspace(study.table.with_columns(*(end for end, _ in ends))), notes


def equation_for(
    space: Workspace, graph: Graph, lever: Hashable, outcome: Hashable, alpha: float, inputs: Given | None = None
) -> Equation | None:
    """The equation with these `inputs` or, by default, those that the graph asks for; None if it has no valid set."""
    if inputs is None and (inputs := other_inputs(graph, lever, outcome)) is None:
        return None
    inputs = space.table.varying(inputs)
    apart = back_doors(opened(graph, lever), lever)
    confounders = tuple(name for name in inputs if apart.problems or not apart.separated(name, lever, ()))
    return Equation(space, lever, outcome, inputs, confounders, alpha=alpha)


def _identify(equation: Equation, graph: Graph, feedback: tuple[Feedback, ...]) -> Identified | Note:
    """A controller that reads a node on the way passes that node's upsets to the lever, so it gets an equation."""
    space, lever, outcome = equation.space, equation.lever, equation.outcome
    if equation.log is None:
        return Note("too_short", _FEW_STEPS)
    if not feedback:
        return equation.open_loop()
    read = [found.measured for found in feedback]
    if not set(read) <= set(graph.observed):
        read = [outcome]
    if follows_a_law(space, lever, (*equation.inputs, *read)):
        return Feedback(lever, read[-1], "law").note
    cut = opened(graph, lever)
    upstream = [node for node in read if node != outcome and outcome not in cut.ancestors(node)]
    upstream.sort(key=lambda node: len(cut.ancestors(node)))
    apart = back_doors(cut, lever)

    def instruments(own: Equation) -> Given:
        causes = cut.parents(lever).intersection(graph.observed).difference(own.inputs)
        numbers = space.table.varying(node_order(causes))
        return tuple(name for name in numbers if apart.separated(name, own.outcome, own.inputs))

    through: dict[Hashable, Reading] = {}
    notes: tuple[Note, ...] = ()
    for node in (*upstream, outcome):
        own = equation if node == outcome else equation_for(space, graph, lever, node, equation.alpha)
        if own is None or space.table.columns[node].categorical:
            return Note("not_identified", _HIDDEN, lever=lever, outcome=node)
        if before := {name: reading for name, reading in through.items() if name in cut.ancestors(node)}:
            own = replace(own, inputs=(*own.inputs, *before), through=before)
        looped = node != outcome or len(upstream) < len(read)
        found = own.closed_loop(instruments(own)) if looped else own.identified(own.search())
        if isinstance(found, Note):
            return found
        through[node], notes = found.readings[0], (*notes, *found.notes)
    return found._replace(notes=notes)  # type: ignore[union-attr]


def _described(blank: StepResponse, space: Workspace, found: Identified) -> StepResponse:
    """The readings in the caller's units. Intervals span those of every reading."""
    columns, first, stride = (found.thinned or space).table.columns, found.readings[0], found.stride
    unit = standardised(columns[blank.outcome])[1] / standardised(columns[blank.treatment])[1]
    length = first.fit.log.typical_length
    low, high = (
        unit * pick(reading.interval[side] for reading in found.readings) for side, pick in enumerate((min, max))
    )
    settles = np.isfinite([low, high]).all() and _LEAST_SPAN * first.steps_to(0.63, length) <= length
    horizon = max(round(1.25 * first.steps_to(0.99, 4 * length)), _LEAST_HORIZON) if settles else length // 2
    curves = np.array([reading.curve(horizon) for reading in found.readings])
    reaches = np.array([reading.quantile * reading.errors(horizon) for reading in found.readings])
    band = unit * np.column_stack([(curves - reaches).min(axis=0), (curves + reaches).max(axis=0)])
    settling = stride * first.steps_to(0.95, horizon) if settles and found.seen else None
    notes = [*blank.notes, *found.notes, *[_UNEVEN] * (timeline_of(space).nearness is not None)]
    notes += [
        Note("feedback", _UNDRAWN, finding=one.note, lever=one.lever) for one in blank.feedback if one.kind != "drawn"
    ]
    notes += [Note("too_coarse", _INSTANT)] * (settling == 0 and not blank.feedback)
    notes += [Note("too_fine", _MEANS, stride=stride)] * (stride > 1)
    if not settles:
        low, high = (low, np.inf) if low > 0 else (-np.inf, high) if high < 0 else (-np.inf, np.inf)
    return replace(
        blank,
        gain=unit * first.gain if settles else np.nan,
        interval=(float(low), float(high)),
        delay=stride * first.dead_time(horizon) if found.seen else None,
        settling=settling,
        curve=tuple((unit * curves[0]).repeat(stride).tolist()),
        band=tuple(map(tuple, band.repeat(stride, axis=0).tolist())),
        obstacle=None if settles else Note("too_short", _SHORT, outcome=blank.outcome, steps=stride * length),
        notes=tuple(notes),
    )
