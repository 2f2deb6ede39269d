"""What the grown fit still misses in both of two columns.

If both regressions miss the same feature of the conditioning columns, the residuals are correlated although the
columns are conditionally independent. Then one row's residual also predicts the *other* column's residual in
neighbouring rows, which a real dependence never does.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from disproof.regression.conditioning import Given
from disproof.regression.growth.ridge_functions import Ridge
from disproof.regression.nugget import without_surface
from disproof.regression.partitions import equal_bins
from disproof.regression.terms import Terms, columns_of
from disproof.regression.workspace import SURVEY, Workspace

UNSEEN = 3.0
"""Neighbours are some way apart, so the misfit is taken to be up to this multiple of what they show."""
# Standard errors. Less will do where the fit has already had to grow by several terms.
_EVIDENCE, _EVIDENCE_AFTER_GROWTH = 3.5, 2.3
# Standard errors. A claim that fails by more is not saved by a rough surface, which is costly to measure.
_SAVED, _SAVED_AFTER_GROWTH = 4.5, 12.0
_NEIGHBOURS = (2, 8)
_TIE = 1e-5
_MOST_VIEWS = 4
# Misfit that makes a correlation r shows in about r·√(4·probes) standard errors at best.
_LEAST_VISIBLE = 3.0
_LEAST_ROWS = 60
_FEWEST_PROBES, _MOST_PROBES = 48, 400
_MOST_DISTANCES = 500_000  # held at once


def neighbour_correlation(
    space: Workspace,
    given: Given,
    terms: Terms,
    left: np.ndarray,
    right: np.ndarray,
    size: float = 0.0,
    lean: float = 0.0,
    fitted: Sequence[np.ndarray] = (),
) -> float:
    """The correlation of either residual with the other's mean in the nearest rows, or 0 if it may be chance.

    The residuals are those of the survey rows. Rows are near in all of `given`, in the columns or along the index of
    a grown term, where more may be missing, or in the two columns' `fitted` values. A correlation `size` that misfit
    would have to explain spares needless work. Misfit is expected to have the sign of that, or else of `lean`.
    """
    if not given or len(left) < _LEAST_ROWS:
        return 0.0
    pair = np.array([left, right]) * (1 if (weights := space.weights(SURVEY)) is None else weights)
    pair /= np.sqrt(np.mean(pair**2, axis=1, keepdims=True)) + 1e-300
    subsets = {tuple(name for name in given if name in columns_of(term)) for term in terms} - {given}
    views = [given, *sorted(subsets, key=lambda view: (len(view), repr(view)))[:_MOST_VIEWS]]
    found = [_among_neighbours(space, view, pair, size, _MOST_PROBES // (1 if terms else 2)) for view in views]
    if not space.table.dependent:
        ridges = sorted((term for term in terms if isinstance(term, Ridge)), key=lambda term: term.knots)
        indexes = [*fitted, *(ridge.index(space, SURVEY) for ridge in ridges[:_MOST_VIEWS])]
        found += [_along(index, pair) for index in indexes]
    lax = _EVIDENCE_AFTER_GROWTH + (len(found) - 1) / 10 if len(terms) > 1 else _EVIDENCE
    shown = [0.0]
    for correlation, evidence in found:
        expected = correlation * (size or lean) > 0
        shown += [correlation] if (evidence > lax if expected else evidence > _EVIDENCE and not size) else []
    return round(max(shown, key=lambda own: abs(own)), 4)


def _along(index: np.ndarray, pair: np.ndarray) -> tuple[float, float]:
    """As `_among_neighbours`, for all rows, with the others in a narrow bin of `index` as neighbours."""
    cells = equal_bins(index, len(index) // _NEIGHBOURS[-1])
    sizes, left, right, product, left_square, right_square = (
        np.bincount(cells, values) for values in (None, *pair, pair[0] * pair[1], *pair**2)
    )
    others = np.maximum(sizes - 1, 1)
    total = float((left * right - product) @ (1 / others))
    variance = (left_square * right_square + product**2) @ ((sizes > 1) / others**2)
    return total / len(index), abs(total) / np.sqrt(variance + 1e-12)


def _among_neighbours(space: Workspace, given: Given, pair: np.ndarray, size: float, most: int) -> tuple[float, float]:
    """The correlation, and its size in standard errors. Only the rows with the largest residuals are probed."""
    n_rows = pair.shape[1]
    count = int(min(max(12 / (size**2 + 1e-9), _FEWEST_PROBES), most, n_rows / 2))
    if 0 < size**2 * count < _LEAST_VISIBLE:
        return 0.0, 0.0
    norms = np.einsum("ij,ij->j", pair, pair)
    probes = np.flatnonzero(norms >= np.partition(norms, -count)[-count] * (1 - 1e-9))[: 2 * _MOST_PROBES]
    points = np.concatenate([space.column_block(name, SURVEY, "position") for name in given], dtype=np.float32)
    half_squares = np.einsum("ij,ij->j", points, points) / 2

    products, step = [], max(_MOST_DISTANCES // n_rows, 1)
    for rows in (probes[start : start + step] for start in range(0, len(probes), step)):
        distances = points[:, rows].T @ points
        np.subtract(half_squares, distances, out=distances)
        _bar_companions(space, distances, rows)
        nearest = np.sort(np.partition(distances, _NEIGHBOURS[-1] - 1)[:, : _NEIGHBOURS[-1]])
        # The closest rows share fine misfit, and a wider circle averages more noise away: half the weight to each.
        owners, others = np.divmod(np.flatnonzero(distances <= np.minimum(nearest[:, -1:] + _TIE, 1e30)), n_rows)
        close = distances[owners, others] <= nearest[owners, _NEIGHBOURS[0] - 1] + _TIE
        shares = 1 / np.bincount(owners)[owners] + close / np.bincount(owners, close)[owners]
        crossed = pair[0, rows[owners]] * pair[1, others] + pair[1, rows[owners]] * pair[0, others]
        products.append(np.bincount(owners, crossed * shares / 2, len(rows)))
    found = np.concatenate(products)
    # Rows can be each other's neighbours, which adds up to half to the variance.
    evidence = abs(found.mean()) * np.sqrt(len(found) / 1.3) / (found.std() + 1e-300)
    return float(found.sum() / norms[probes].sum()), float(evidence)


def _bar_companions(space: Workspace, distances: np.ndarray, rows: np.ndarray) -> None:
    """A row shares a real dependence with itself, with its cluster, and with the rows just before and after it."""
    distances[np.arange(len(rows)), rows] = np.inf
    if space.table.serial:
        gap = distances.shape[1] // 50
        for own, row in zip(distances, rows.tolist()):
            own[max(row - gap, 0) : row + gap + 1] = np.inf
    elif (clusters := space.clusters(SURVEY)) is not None:
        distances[clusters[rows, None] == clusters] = np.inf


def misfit_share(
    space: Workspace,
    given: Given,
    left: np.ndarray,
    right: np.ndarray,
    terms: Terms = frozenset(),
    fitted: Sequence[np.ndarray] = (),
) -> float:
    """The share of the two residuals' correlation that misfit may explain, from 0 to 1. They are on the survey rows."""
    root = 1 if (weights := space.weights(SURVEY)) is None else np.sqrt(weights)
    ours, theirs = left * root, right * root
    correlation = float(ours @ theirs / np.sqrt((ours @ ours) * (theirs @ theirs) + 1e-300))
    shown = neighbour_correlation(space, given, terms, left, right, correlation, fitted=fitted)
    share = UNSEEN * shown / correlation if shown else 0.0
    if share < 1 and 0 < abs(correlation) * len(left) ** 0.5 < (_SAVED_AFTER_GROWTH if terms else _SAVED):
        nugget = without_surface(space, given, SURVEY, terms, ours, theirs)
        # A surface that works against the claim's dependence casts no doubt on it.
        if (kept := nugget @ theirs / (ours @ theirs)) < 1:
            share = max(share, 1 - kept * np.linalg.norm(ours) / np.linalg.norm(nugget))
    return float(np.clip(share, 0, 1))
