"""Which terms of the growing fit an effect takes."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from disproof.regression import (
    DETERMINED,
    SURVEY,
    Given,
    Partition,
    Term,
    Terms,
    Workspace,
    columns_of,
    fit_with,
    grown_terms,
    noise_of,
    shared_terms,
)
from disproof.table import Table

_CLUSTERS_PER_FUNCTION = 10


def terms_for(space: Workspace, given: Given, targets: Given) -> Terms:
    """What each target needs and, for two, what they share with either sign: the effect hides which it is."""
    if len(targets) != 2 or not given:
        return grown_terms(space, given, targets)

    def grow() -> Terms:
        terms = grown_terms(space, given, targets[:1]) | grown_terms(space, given, targets[1:])
        left, right = (noise_of(space, name, fit_with(space, given, SURVEY, terms), SURVEY) for name in targets)
        if min(left.raw.var(), right.raw.var()) <= DETERMINED:
            return terms
        along = left.clipped * (left.clipped @ right.clipped) / (left.clipped @ left.clipped + 1e-300)
        for other in sorted((right.clipped, right.clipped - 2 * along), key=lambda one: -(one @ left.clipped)):
            terms = shared_terms(space, given, terms, left.clipped, other, [left.fitted, right.fitted])
        return terms

    return space.keep(("effect terms", targets, given), grow)


def affordable_terms(space: Workspace, rows: Table, terms: Terms) -> Terms:
    """Where clusters are compared, a number measured once for each passes for their code, and would leave nothing."""

    def uses_up_clusters(term: Term) -> bool:
        if any(len(varying_clusters(rows, name)) for name in columns_of(term)):
            return False
        size = term.cells(space, 0)[1] if isinstance(term, Partition) else len(term.functions(space, 0))
        return size * _CLUSTERS_PER_FUNCTION >= rows.design.n_clusters

    return frozenset(term for term in terms if not uses_up_clusters(term))


def varying_clusters(rows: Table, name: Hashable) -> np.ndarray:
    """The clusters within which the column varies, in order, with repeats."""
    assert rows.clusters is not None
    return rows.clusters[1:][(np.diff(rows.columns[name].values) != 0) & (np.diff(rows.clusters) == 0)]
