"""What the checks that do their own fits share: the rows for a few columns, and the size of a misfit."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from math import sqrt

import numpy as np

from disproof.independence import Outcomes, blank_records
from disproof.regression import Workspace
from disproof.study import Study
from disproof.table import Table
from disproof.variance import Evidence


def workspace_with(study: Study, names: Iterable[Hashable]) -> Workspace:
    """The study's own workspace, with all that it has fitted, unless these columns need other rows.

    Removing the clusters' means would leave nothing of a column that is measured once for each. Then the rows are
    pooled, and the clusters only widen the variance.
    """
    names = list(dict.fromkeys(names))
    table = study.table if study.table.usable(names) is None else study.table.complete(names)
    if table.clusters is not None:
        inside = np.diff(table.clusters) == 0
        if not all(np.diff(table.columns[name].values)[inside].any() for name in names):
            table = table.redesigned(clusters=None, groupings=table.design.groupings)
    return study.engine.space if table is study.table else Workspace(table, study.options.seed)


def by_value(table: Table) -> np.ndarray:
    """The rows in an order that their values alone decide, for dealing random numbers to them."""
    keys = []
    for column in table.columns.values():
        places = np.argsort(np.argsort(list(map(str, column.levels or ()))))
        keys.append(places[column.values.astype(int)] if column.levels else column.values)
    return np.asarray(np.lexsort(keys))


def sampled(table: Table, most: int, seed: int) -> Table:
    """At most `most` rows of a table without gaps: the same ones however it is sorted."""
    if table.n_rows <= most:
        return table
    return table.take(np.sort(np.random.default_rng(seed).choice(by_value(table), most, replace=False)))


def as_outcome(evidence: Evidence, p_value: float, n_rows: int) -> Outcomes:
    """As the engine's record, which gives a size on the scale of a partial correlation, and tests a tolerance."""
    record, error = blank_records(1, n_rows), sqrt(evidence.inflation / n_rows) or 1.0
    record["p_value"], record["correlation"] = p_value, np.tanh(sqrt(evidence.statistic) * error)
    record["directions"], record["error"], record["error_dof"] = max(evidence.dof, 1), error, evidence.variance_dof
    return Outcomes(record)
