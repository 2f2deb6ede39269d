"""Rank candidate graphs by held-out fit and size, beside each one's verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from math import comb, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from disproof.adapters import Graph, read_graph
from disproof.checks.compare.losses import Loss, held_out_loss
from disproof.checks.compare.result import Candidate, GraphComparison
from disproof.checks.constraints import ConstraintTest, check_constraints
from disproof.checks.graph_test import check_graph
from disproof.graphs import one_or_several
from disproof.independence import simes
from disproof.notes import Note
from disproof.options import Options, Seed
from disproof.parallel import single_threaded
from disproof.results import Verdict, decide
from disproof.study import Study, open_study
from disproof.table import column_names
from disproof.variance import Moments
from disproof.wording import listing

# The share of alpha with which a rejection alone tells a graph from one that stands. The paired test has the rest.
_VERDICT_SHARE = 0.2
_INVALID = "{name} is not a valid {kind}, so it is scored on the claims that hold however it is mended. {problem}"


def compare(
    graphs: Mapping[Hashable, Any],
    data: Any,
    test: Any = "auto",
    *,
    alpha: float = 0.05,
    latent: Iterable[Hashable] = (),
    selection: Iterable[Hashable] = (),
    time: Hashable | bool | None = None,
    cluster: Hashable | list[Hashable] | None = None,
    weights: Hashable | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> GraphComparison:
    """Rank graphs by held-out fit and size, and say which differences the data can tell.

    Graphs that imply the same tie. A p-value is no score: it grows with every needless arrow.

    Parameters
    ----------
    graphs : dict of name to graph
        Of any kinds and in any forms that `as_graph` reads, over the same measured nodes.
    latent, selection : nodes
        Each applies to the graphs that have it.
    data, test, alpha, time, cluster, weights, tolerance, rng, n_jobs, progress
        As in `test_graph`.

    Returns
    -------
    GraphComparison

    Examples
    --------
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 500)).cumsum(axis=0)
    >>> graphs = {"chain": ["a -> b -> c"], "fork": ["b -> a", "b -> c"], "collider": ["a -> b", "c -> b"]}
    >>> result = compare(graphs, {"a": a, "b": b, "c": c})
    >>> result.ranking, result.best
    (('chain', 'fork', 'collider'), ('chain', 'fork'))
    """
    options = Options.of(locals())
    read = _read(graphs, data, options)
    study = open_study(read[min(read, key=str)], data, replace(options, latent=(), selection=()))
    return check_comparison(study, read)


def _read(graphs: Any, data: Any, options: Options) -> dict[Hashable, Graph]:
    if not isinstance(graphs, Mapping):
        raise TypeError(
            f"graphs must be a dict of name to graph, such as {{'mine': graph}}; got {type(graphs).__name__}."
        )
    if not graphs:
        raise ValueError("graphs is empty; give at least one.")
    read = {}
    for name, obj in graphs.items():
        try:
            read[name] = read_graph(obj, columns=column_names(data), spare=options.row_columns).graph
        except (TypeError, ValueError) as error:
            raise type(error)(f"In the graph {name!r}: {error}") from None
    known = [node for graph in read.values() for node in graph.nodes]
    roles = {role: one_or_several(getattr(options, role), known) for role in ("latent", "selection")}
    for role, nodes in roles.items():
        if unknown := [repr(node) for node in nodes if node not in known]:
            raise ValueError(f"{role} names {listing(unknown)}, which no graph has.")
    for name, graph in read.items():
        own = {role: [*getattr(graph, role), *(one for one in roles[role] if one in graph.nodes)] for role in roles}
        read[name] = graph.replace(**own)
    measured = dict.fromkeys(node for graph in read.values() for node in graph.observed)
    for name, graph in read.items():
        if lacking := [repr(node) for node in measured if node not in graph.observed]:
            raise ValueError(
                f"The graphs must have the same measured nodes, but {name!r} lacks {listing(lacking)}. Add each as a "
                "node without edges if that is meant, or name it in latent= if it was not measured."
            )
    return read


class _Class(NamedTuple):
    """What equivalent graphs share. `misfit` is the statistic of their worst constraint, where one fails."""

    loss: Loss
    misfit: float
    size: int
    p_value: float

    @property
    def fit(self) -> float:
        return 0.0 - self.loss.total - self.misfit / 2


def check_comparison(study: Study, graphs: Mapping[Hashable, Graph]) -> GraphComparison:
    """`compare` on an open study, for graphs over its observed nodes."""
    alpha, price = study.options.alpha, log(study.table.n_rows) / 2
    constraints = {name: check_constraints(study, graph) for name, graph in graphs.items()}
    verdicts = {name: _verdict(study, graph, constraints[name]) for name, graph in graphs.items()}
    groups: dict[tuple[Graph, frozenset[Any]], list[Hashable]] = defaultdict(list)
    for name in sorted(graphs, key=str):
        implied = frozenset((one.kind, frozenset(map(frozenset, one.pairs))) for one in constraints[name].constraints)
        groups[_representative(graphs[name]), implied].append(name)

    classes, twins = {}, {}
    for (member, implied), names in groups.items():
        claims = member.claims("local")
        size = comb(len(member.observed), 2) - len({frozenset(claim.pair) for claim in claims})
        size = min([size, *(len(graphs[name].edges) for name in names if implied)])
        failed = constraints[names[0]]
        misfit = max([0.0, *(one.statistic - 2 * one.dof for one in failed.violations)])
        with single_threaded():
            loss = held_out_loss(study, claims)
        shared = _Class(
            loss._replace(pairs=(*loss.pairs, *failed.suspects)), misfit, size, _verdict(study, member, failed)[1]
        )
        classes.update(dict.fromkeys(names, shared))
        twins.update({name: tuple(other for other in names if other != name) for name in names})

    def standing(name: Hashable) -> tuple[bool, float]:
        own = classes[name]
        return own.p_value <= _VERDICT_SHARE * alpha and any_stands, price * own.size - own.fit

    any_stands = any(own.p_value > alpha for own in classes.values())
    ranking = sorted(graphs, key=lambda name: (standing(name), str(name)))
    places, candidates = [standing(name) for name in ranking], []
    for name in ranking:
        own, p_worse = classes[name], _p_worse(study, classes[name], classes[ranking[0]])
        candidates.append(
            Candidate(
                name, places.index(standing(name)) + 1, own.fit - price * own.size, own.fit, own.size, *verdicts[name],
                p_worse > alpha, p_worse, twins[name], own.loss.pairs,
            )
        )  # fmt: skip
    notes = [
        Note("invalid_graph", _INVALID, name=name, kind=graph.kind.upper(), problem=graph.problems[0])
        for name, graph in graphs.items()
        if graph.problems
    ]
    return GraphComparison(
        ranking=tuple(ranking),
        best=tuple(one.name for one in candidates if one.in_best),
        candidates=tuple(candidates),
        graphs={name: graphs[name] for name in ranking},
        alpha=alpha,
        n_rows=study.table.n_rows,
        rows=study.rows,
        notes=(*notes, *study.table.notes),
    )


def _representative(graph: Graph) -> Graph:
    """One member, the same for all graphs with the same independences. A faulty or cyclic one is its own."""
    return graph if graph.problems or graph.loops else graph.pag().member()


def _verdict(study: Study, graph: Graph, constraints: ConstraintTest) -> tuple[Verdict, float]:
    results = [result for result in (check_graph(study, graph), constraints) if result.verdict != "untestable"]
    p_value = simes(np.array([result.p_value for result in results]))
    return decide(p_value, study.options.alpha, testable=bool(results)), p_value


def _p_worse(study: Study, own: _Class, first: _Class) -> float:
    """From the rows' paired differences (Vuong 1989), or from its rejection where the first stands."""
    if own is first:
        return 1.0
    moments = Moments.of(study.table, (own.loss.by_row - first.loss.by_row)[None])
    shortfall = moments.totals[0] + (own.misfit - first.misfit) / 2
    variance = moments.covariance[0, 0] + (own.misfit + first.misfit) * (own.misfit != first.misfit)
    paired = special.stdtr(min(moments.dof, 1e9), -shortfall / sqrt(variance)) if variance > 0 else 1.0
    rejection = own.p_value if first.p_value > study.options.alpha else 1.0
    return float(min(paired / (1 - _VERDICT_SHARE), rejection / _VERDICT_SHARE, 1))
