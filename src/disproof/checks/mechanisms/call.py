"""Test each mechanism of a fitted gcm model against the rows, and find one that fits where it fails."""

from __future__ import annotations

from collections.abc import Hashable
from math import isnan, nan
from typing import Any

import numpy as np

from disproof.checks.evidence.own_fits import as_outcome
from disproof.checks.mechanisms import gcm
from disproof.checks.mechanisms.draws import ASPECTS, MOST_ROWS, Finding, Node
from disproof.checks.mechanisms.result import MechanismTest, TestedMechanism
from disproof.independence import cauchy, holm, simes
from disproof.notes import Note
from disproof.options import Options, Seed
from disproof.parallel import single_threaded
from disproof.results import decide
from disproof.study import Study, open_study
from disproof.table import as_frame, with_node_names

_WEIGHTS = dict(zip(ASPECTS, (0.4, 0.35, 0.25)))
_CLEAR = 0.002  # an earlier aspect is named before a later one at this p-value
_PASSES, _PASSES_WELL = 0.01, 0.2
_NOTES = {
    "fresh_rows": "These are not the {trained:,} rows that the model was fitted to, so its own error is allowed for.",
    "unknown_training": "The model does not record its training rows. They are taken to be as many as these.",
    "mechanisms_untested": "{nodes:list} could not be tested: there are too few rows, clusters or stretches of time.",
    "memorised": "The mechanism of {nodes:list} gives back every value that it was fitted to, so these rows cannot "
    "test it. Pass rows that the model has not seen.",
    "rows_sampled": "Each mechanism was tested on {most:,} rows, drawn at random.",
}


def test_mechanisms(
    model: Any,
    data: Any,
    *,
    alpha: float = 0.05,
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
) -> MechanismTest:
    """Test whether each node's values are distributed as its mechanism draws them, for all values of its parents.

    Parameters
    ----------
    model : fitted dowhy ``gcm`` model
        With any mechanisms, your own too: only their ``draw_samples`` is needed. It is not changed.
    data : DataFrame
        The rows that it was fitted to, or fresh ones.
    alpha, time, cluster, weights, tolerance
        As in `test_graph`.
    rng : int or Generator, optional
        For the draws. Calls repeat without it.

    Returns
    -------
    MechanismTest

    Examples
    --------
    >>> import networkx as nx, pandas as pd
    >>> from dowhy import gcm
    >>> dose, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> data = pd.DataFrame({"dose": dose, "pain": dose**2 + noise})
    >>> model = gcm.StructuralCausalModel(nx.DiGraph([("dose", "pain")]))
    >>> model.set_causal_mechanism("dose", gcm.EmpiricalDistribution())
    >>> model.set_causal_mechanism("pain", gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor()))
    >>> gcm.fit(model, data)
    >>> result = test_mechanisms(model, data)
    >>> print(result.failures, result.mechanisms[0].aspect, result.mechanisms[0].suggestion)
    ('pain',) mean gcm.AdditiveNoiseModel(gcm.ml.create_polynom_regressor(degree=2))
    """
    options = Options.of(locals())
    gcm.check_model(model)
    return check_mechanisms(open_study(model, data, options), model, data)


test_mechanisms.__test__ = False  # type: ignore[attr-defined]


def check_mechanisms(study: Study, model: Any, data: Any) -> MechanismTest:
    """`test_mechanisms` on an open study of `data`. Mechanisms get their parents as `data` holds them."""
    alpha, tolerance, nodes = study.options.alpha, study.options.tolerance, list(model.graph.nodes)
    if hidden := [node for node in nodes if node not in study.table.columns]:
        raise ValueError(f"Every node of a gcm model must be observed, and {hidden[0]!r} is not.")
    frame = with_node_names(as_frame(data, nodes), nodes)
    trained, same = gcm.training_rows(model, frame)
    # An estimate from m rows strays by as much as m fresh rows do.
    allowance = 0.0 if same else 1 / (trained or study.table.n_rows)

    def rows_of(node: Hashable) -> Node:
        return Node(study, frame, node, tuple(gcm.parents_of(model, node)))

    tested, memorised = [], []
    with single_threaded():
        for node in nodes:
            rows, mechanism = rows_of(node), model.causal_mechanism(node)
            memorised += [node] * (same and rows.is_memorised(mechanism))
            found = {} if node in memorised else rows.test(mechanism, allowance)
            tested.append(_judge(rows, mechanism, found, tolerance))
        answered = [at for at, one in enumerate(tested) if not isnan(one.p_holm)]
        deciding = np.array([tested[at].p_holm for at in answered])
        for at, adjusted in zip(answered, holm(deciding).tolist()):
            one = tested[at]._replace(p_holm=adjusted)
            if adjusted <= alpha:
                tested[at] = one._replace(status="violated", suggestion=_suggest(rows_of(one.node), one, tolerance))
            else:
                tested[at] = one._replace(aspect=None, parent=None)
    tested.sort(key=lambda one: (np.nan_to_num(one.p_holm, nan=2), -one.effect_size, str(one.node)))

    untested = tuple(one.node for one in tested if one.status == "untested" and one.node not in memorised)
    fields: dict[str, dict[str, Any]] = {
        **({} if same else {"fresh_rows": {"trained": trained}} if trained else {"unknown_training": {}}),
        **({"mechanisms_untested": {"nodes": untested}} if untested else {}),
        **({"memorised": {"nodes": tuple(memorised)}} if memorised else {}),
        **({"rows_sampled": {"most": MOST_ROWS}} if study.table.n_rows > MOST_ROWS else {}),
    }
    p_value = simes(deciding)
    # Roots alone say nothing for a model whose every link is untested.
    links = [one.status != "untested" for one in tested if one.parents]
    return MechanismTest(
        verdict=decide(p_value, alpha, testable=any(links or [bool(answered)])),
        p_value=p_value,
        alpha=alpha,
        failures=tuple(one.node for one in tested if one.rejected),
        mechanisms=tuple(tested),
        fresh=not same,
        n_rows=study.table.n_rows,
        rows=study.rows,
        tolerance=tolerance,
        graph=study.graph,
        notes=(*(Note(code, _NOTES[code], **own) for code, own in fields.items()), *study.notes),
    )


def _judge(node: Node, mechanism: Any, found: dict[str, Finding], tolerance: float | None) -> TestedMechanism:
    """One node judged alone: its `p_holm` is not yet adjusted."""
    about = node.name, node.parents, _name(mechanism)
    if not found:
        return TestedMechanism(*about, "untested", None, None, nan, nan, nan, nan, nan, nan, None, node.n_rows)
    deciding = _beyond(found, node.n_rows, tolerance)
    clearest = min(deciding, key=deciding.__getitem__)
    aspect = next((aspect for aspect, p_value in deciding.items() if p_value < _CLEAR), clearest)
    finding, p_values = found[aspect], {aspect: finding.p_value for aspect, finding in found.items()}
    size = float(as_outcome(finding.evidence, finding.p_value, node.n_rows).effect_size[0])
    return TestedMechanism(
        *about, "not rejected", aspect, finding.parent, _together(p_values), _together(deciding),
        p_values.get("mean", nan), p_values.get("spread", nan), p_values.get("shape", nan), size, None, node.n_rows,
    )  # fmt: skip


def _suggest(node: Node, failed: TestedMechanism, tolerance: float | None) -> str | None:
    """The first of dowhy's mechanisms that passes once it is fitted to these rows."""
    real = node.real(labels=gcm.holds_labels(node.values))
    for code, mechanism in gcm.candidates(real, node.inputs, failed.aspect == "mean"):
        found = node.test(gcm.fit(mechanism, real, node.inputs, node.seed), 0.0)
        if failed.aspect not in found:
            continue
        p_value, left = _together(_beyond(found, node.n_rows, tolerance)), found[failed.aspect]
        # On few rows a mechanism can scrape through with the fault still there.
        mended = as_outcome(left.evidence, left.p_value, node.n_rows).effect_size[0] < failed.effect_size / 2
        if p_value > (_PASSES if mended else _PASSES_WELL):
            return code
    return None


def _beyond(found: dict[str, Finding], n_rows: int, tolerance: float | None) -> dict[str, float]:
    return {
        aspect: float(as_outcome(one.evidence, one.p_value, n_rows).p_beyond(tolerance)[0])
        for aspect, one in found.items()
    }


def _together(p_values: dict[str, float]) -> float:
    weights = np.array([_WEIGHTS[aspect] for aspect in p_values])
    return float(cauchy(np.array(list(p_values.values())), weights / weights.sum()))


def _name(mechanism: Any) -> str:
    """dowhy's description, or the class of a mechanism that has none."""
    text = str(mechanism)
    return type(mechanism).__name__ if " at 0x" in text else text
