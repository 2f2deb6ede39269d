"""Which variance suits these rows. Score tests, estimates and comparisons of groups all ask here."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from disproof.regression import STRETCH_ROWS, Workspace
from disproof.table import Table, are_long, wanders, without_means
from disproof.variance.clustered import MIN_CLUSTERS, Clustered, cluster_covariance, outermost
from disproof.variance.independent import sandwich
from disproof.variance.serial import Serial, cosine_covariance, span_of

_MANY_CLUSTERS = 30


def _few_and_long(table: Table, count: float) -> bool:
    """Whether `count` clusters say more about the rows within them than about how clusters differ."""
    long = table.clusters is not None and are_long(table.clusters)
    return bool(long and count < _MANY_CLUSTERS - 1e-6)


def _choose(table: Table, shards: Sequence[np.ndarray | slice]) -> Clustered | Serial | None:
    design = table.design
    if design.groupings:
        clustered = Clustered(table, shards)
        # The fits remove the offsets of found batches and panels, whose order showed whether anything else is left.
        known_within = design.serial or (design.found and design.kind != "clusters")
        if not (known_within and _few_and_long(table, clustered.dof + 1)):
            return clustered
    return Serial(table.n_rows, len(shards), STRETCH_ROWS) if table.serial else None


def dependence_of(space: Workspace) -> Clustered | Serial | None:
    """How sums of residual products over these rows vary, or None if the rows are independent."""
    return space.keep("dependence", lambda: _choose(space.table, space.shards))


def is_series(table: Table) -> bool:
    """Whether sampling error is learnt from the rows' autocorrelation, and not from how rows or clusters differ."""
    return table.serial and isinstance(_choose(table, []), Serial)


def covariance_of(
    table: Table, influence: np.ndarray, *, fitted: int = 0, information: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """The covariance of the sums of the rows of `influence` over the table, and the degrees of freedom behind it.

    Parameters
    ----------
    influence : ndarray of shape (n_estimates, n_rows)
        Each table row's part in each estimate's error: centred, and already multiplied by any weights.
    fitted : int
        How many terms were fitted beside the means.
    information : ndarray of shape (n_rows,), optional
        How much each row says about the estimates, such as a squared regressor. By default its squared weight.
    """
    if is_series(table):
        if table.design.stacks is None:
            return cosine_covariance(influence, fitted)
        information = np.ones(table.n_rows) if information is None else information
        return _stacked_covariance(table.design.stacks, influence, fitted, information)
    if information is None and table.weights is not None:
        information = table.weights**2
    if table.design.groupings:
        information = np.ones(table.n_rows) if information is None else information
        covariance, dof = cluster_covariance(outermost(table.design.groupings), influence, information)
    else:
        covariance, dof = sandwich(influence, information)
    return covariance * (table.n_rows / max(table.n_rows - fitted, 1)), dof


def _stacked_covariance(
    stacks: np.ndarray, influence: np.ndarray, fitted: int, information: np.ndarray
) -> tuple[np.ndarray, float]:
    """A cross-section that is stacked by a node, such as its treatment. That much of its order is only a sort.

    So the stacks' means count row by row, as do whole stacks that show no dependence. Cosines get what is left, and
    the two parts' degrees of freedom combine as Satterthwaite's.
    """
    serial = without_means(influence, stacks) * (stacks > 0)
    rowwise, rows_dof = sandwich(influence - serial, information)
    slow, slow_dof = cosine_covariance(serial, fitted, span_of(information * (stacks > 0)))
    covariance = slow + rowwise * (len(stacks) / max(len(stacks) - fitted, 1))
    share = np.trace(slow) / (np.trace(covariance) + 1e-300)
    return covariance, min(rows_dof, 1 / (share**2 / slow_dof + (1 - share) ** 2 / rows_dof))


def standard_error(
    table: Table, influence: np.ndarray, regressor: np.ndarray, *, fitted: int, between: int
) -> tuple[float, float]:
    """The standard deviation of the sum of `influence`, and the degrees of freedom behind it.

    `regressor` is the residualised column whose slope is estimated, and `fitted` counts the regression's slopes.
    Where clusters are compared, `between` counts the other terms that are constant in each: they use up a cluster each.
    """
    covariance, dof = covariance_of(table, influence[None], fitted=max(fitted - between, 0), information=regressor**2)
    variance = covariance[0, 0]
    if between and table.clusters is not None and not is_series(table):
        count = table.design.n_clusters - 1
        variance, dof = variance * count / (count - between), min(dof, count - between)
    return float(np.sqrt(variance)), dof


def clusters_hold_groups(clusters: np.ndarray, groups: np.ndarray) -> bool:
    """Whether groups differ mostly between clusters, so that removing the clusters' means would remove them too."""
    spans = np.bincount(_meetings(clusters, groups)[0])
    return bool((spans[clusters] == 1).mean() > 0.9)


def enough_clusters(table: Table, groups: np.ndarray) -> bool:
    """Whether to learn the variance from how clusters differ. Otherwise each is read as a series."""
    if table.clusters is None:
        return False
    fewest = np.bincount(_meetings(table.clusters, groups)[1]).min()
    if clusters_hold_groups(table.clusters, groups):
        return bool(fewest > 1)
    return bool(fewest >= MIN_CLUSTERS and not (table.serial and _few_and_long(table, fewest)))


def _meetings(clusters: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    width = groups.max() + 1
    return np.divmod(np.unique(clusters * width + groups), width)


def drifts(table: Table, groups: np.ndarray, residuals: np.ndarray) -> bool:
    """Whether groups come in blocks of rows whose noise wanders, though the columns themselves did not.

    Inputs drawn afresh in each row hide a sensor's drift. A table sorted within its groups only looks like this.
    """
    if table.design.unordered or np.count_nonzero(np.diff(groups)) > len(groups) / 4 or not wanders(residuals):
        return False
    inside = np.diff(groups) == 0
    steps = (np.diff(column.values)[inside] for column in table.columns.values() if not column.categorical)
    return not any((step > 0).any() != (step < 0).any() for step in steps)
