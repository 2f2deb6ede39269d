"""Whether one slope between values in the same row can stand for an effect in a log."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from disproof.adapters import Graph
from disproof.effects.dynamics.call import equation_for, numeric_space
from disproof.effects.dynamics.delays import delayed_inputs
from disproof.effects.dynamics.feedback import feedback_in
from disproof.effects.dynamics.identification import Equation, curved_part
from disproof.independence import acts_at_once, fit_past, is_log
from disproof.notes import Note
from disproof.parallel import single_threaded
from disproof.regression import Given, Workspace
from disproof.study import Study
from disproof.table import Column

_AS_WELL = 4.0  # times the variance that lags leave
_DELAYED = "the effect of {cause} on {outcome} is spread over later rows, which a slope within rows leaves out"


def static_obstacle(study: Study, treatment: Hashable, outcome: Hashable, given: Given | None = None) -> Note | None:
    """A clause that says why no static effect may be given, or None. `given` is the effect's adjustment set.

    Its code is "feedback", "controllers_law" or "delayed". Rows that are no series have no obstacle.
    """
    graph = study.graph
    if not study.table.design.in_time or graph.problems or outcome not in graph.possible_descendants(treatment):
        return None
    space = numeric_space(study, treatment, outcome)[0]
    with single_threaded():
        equation = equation_for(space, graph, treatment, outcome, study.options.alpha, given)
        found = _obstacle(space, graph, treatment, outcome, equation)
        if found is None or found.code == "controllers_law" or equation is None or not is_log(space):
            return found
        # Both searches would let lags stand in for a curve or a jump in a slow cause, so they must do without those.
        inputs = (treatment, *equation.inputs)
        bend, past = curved_part(space, outcome, inputs), fit_past(space, outcome, inputs, curved=False)
        # On a short log a curve can also stand in for lags, but then it foretells the outcome far less well.
        if bend is None or past is None or bend.left > _AS_WELL * past.sum_of_squares / past.fit.residual_dof:
            return found
        bends = {treatment: curved_part(space, treatment, equation.confounders), outcome: bend}
        straight = [Column(name, space.table.columns[name].values - own.curve) for name, own in bends.items() if own]
        space = Workspace(space.table.with_columns(*straight))
        return found if _obstacle(space, graph, treatment, outcome, replace(equation, space=space)) else None


def _obstacle(
    space: Workspace, graph: Graph, treatment: Hashable, outcome: Hashable, equation: Equation | None
) -> Note | None:
    if feedback := feedback_in(space, graph, treatment, outcome):
        return feedback[-1].note
    if equation is None or not is_log(space) or acts_at_once(space, outcome, (treatment, *equation.inputs)):
        return None
    causes = delayed_inputs(equation, (treatment, *equation.confounders))[0]
    return Note("delayed", _DELAYED, cause=causes[0], outcome=outcome) if causes else None
