"""How far sums under the groups' terms stray by chance, in bounded memory however many rows and groups there are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from disproof.groups.design import MANY_GROUPS, GroupDesign
from disproof.regression import joint_cells
from disproof.table import intersection
from disproof.variance import ClusterNoise, RowNoise, SerialNoise, drifts

MOST_ENTRIES = 2_000_000
"""Terms times rows, held at once."""
_SERIES_TOGETHER = 8

Variances = tuple[np.ndarray, np.ndarray]


class GroupNoise:
    """Learnt from `left`, which `beyond_groups` left of some responses. Its last rows are the squares of `squared`."""

    def __init__(self, design: GroupDesign, left: np.ndarray, squared: Sequence[int] = ()) -> None:
        self.design, self.left, self._squared = design, left, squared
        table = design.space.table
        self.serial = not design.clusterings and (table.serial or drifts(table, design.groups, left))

    def of_terms(self) -> Variances:
        """The guarded variance of each response's score on each term, and its degrees of freedom."""
        design = self.design
        if not self._by_own_rows(design.values):
            return self._in_chunks(design.values, pooled=True)
        weights = design.values.copy()
        weights.data *= design.weights[weights.indices]
        # The pooled fit spreads a little of each term over the other groups. That is allowed for by its size alone.
        variance, dof = self._on_own_rows(weights, design.owner, guarded=True)
        return variance * np.maximum(design.sum_of_squares / design.raw_sum_of_squares, 1e-12), dof

    def of(self, weights: np.ndarray | sparse.csr_array, owners: np.ndarray) -> Variances:
        """The variance of each response's sum under each row of `weights`, which is about the group in `owners`."""
        if sparse.issparse(weights) and self._by_own_rows(weights):
            return self._on_own_rows(weights, owners, guarded=False)
        return self._in_chunks(sparse.csr_array(weights), pooled=False)

    def _by_own_rows(self, weights: sparse.csr_array) -> bool:
        return bool(len(self.design.members) >= MANY_GROUPS and np.prod(weights.shape, dtype=float) > MOST_ENTRIES)

    def _in_chunks(self, values: sparse.csr_array, *, pooled: bool) -> Variances:
        design, step, found = self.design, max(MOST_ENTRIES // values.shape[1], 1), []
        for start in range(0, values.shape[0], step):
            weights = values[start : start + step].toarray()
            weights = design.residuals(weights) * design.weights if pooled else weights
            if design.clusterings:
                found.append(self._clustered(weights, slice(None), self._axes, guarded=pooled))
            else:
                found.append(self._whole.guarded(weights) if pooled else self._whole.variance(weights))
        variance, dof = zip(*found)
        return np.hstack(variance), np.hstack(dof)

    def _on_own_rows(self, weights: sparse.csr_array, owners: np.ndarray, *, guarded: bool) -> Variances:
        design, groups = self.design, list(self.design.members)
        variance, dof = np.ones((2, len(self.left), len(owners)))
        # A series shows its slowest swings only beside others.
        for batch in np.array_split(groups, len(groups) // (_SERIES_TOGETHER if self.serial else 1)):
            rows = np.sort(np.concatenate([design.members[group] for group in batch]))
            if not len(own := np.flatnonzero(np.isin(owners, batch))):
                continue
            entries = slice(weights.indptr[own[0]], weights.indptr[own[-1] + 1])
            block = weights[own][:, rows].toarray() if self.serial else weights.data[entries].reshape(len(own), -1)
            if design.clusterings:
                centred = block - block.mean(axis=1, keepdims=True)
                found = self._clustered(block, rows, linalg.orth(centred.T, rcond=1e-8).T, guarded=guarded)
            elif self.serial:
                centred = block - block.mean(axis=1, keepdims=True)
                found = self._series(rows).variance(centred)
                found = found[0] * np.sum(block**2, axis=1) / np.sum(centred**2, axis=1), found[1]
            else:
                found = RowNoise(self.left[:, rows], design.leverage[rows]).variance(block)
            variance[:, own], dof[:, own] = found
            if guarded:
                # A group that happens to miss the rare large values must not pass for a quiet one.
                variance[:, own] = np.maximum(found[0], self._rowwise.level * np.sum(block**2, axis=1))
        return variance, dof

    @cached_property
    def _rowwise(self) -> RowNoise:
        return RowNoise(self.left, self.design.leverage)

    @cached_property
    def _whole(self) -> RowNoise:
        return self._series(slice(None)) if self.serial else self._rowwise

    @cached_property
    def _axes(self) -> np.ndarray:
        """Axes for what fitting the groups takes from the residuals; if that is large, their offsets."""
        design = self.design
        fitted = design.straight_terms
        fitted = (
            fitted if len(fitted) * len(design.groups) <= 4 * MOST_ENTRIES else fitted[design.aspect[fitted] == "mean"]
        )
        return np.asarray(linalg.orth(design.residuals(design.values[fitted].toarray()).T, rcond=1e-5).T)

    def _clustered(
        self, weights: np.ndarray, rows: np.ndarray | slice, axes: np.ndarray, *, guarded: bool
    ) -> Variances:
        """Crossed groupings add their variances, less what they share (Cameron, Gelbach and Miller 2011)."""
        left, leverage, found = self.left[:, rows], self.design.leverage[rows], []
        for codes in self.design.clusterings:
            order = np.argsort(codes[rows], kind="stable")
            noise = ClusterNoise(left[:, order], leverage[order], codes[rows][order], axes[:, order])
            found.append((noise.guarded if guarded else noise.variance)(weights[:, order]))
        if len(found) == 1:
            return found[0]
        (variances, dofs), shared = map(np.array, zip(*found)), RowNoise(left, leverage).variance(weights)[0]
        largest = variances.argmax(axis=0)[None]
        return variances.sum(axis=0) - (len(found) - 1) * shared, np.take_along_axis(dofs, largest, axis=0)[0]

    @cached_property
    def parts(self) -> np.ndarray:
        """Each row's combination of group, `within` and cluster, whose noise may have a memory of its own."""
        design = self.design
        cells = joint_cells(design.space, design.within, slice(None))
        if (clusters := design.space.table.clusters) is not None:
            cells = intersection(cells, clusters)
        return intersection(cells, design.groups)

    def _series(self, rows: np.ndarray | slice) -> SerialNoise:
        design = self.design
        labels = [design.groups[rows], *(design.space.table.columns[name].values[rows] for name in design.within)]
        interleaved = (codes for codes in labels if np.count_nonzero(np.diff(codes)) > len(codes) / 8)

        def leftover(waves: np.ndarray) -> np.ndarray:
            placed = np.zeros((len(waves), len(design.groups)))
            placed[:, rows] = waves
            return design.beyond_groups(design.residuals(placed))[:, rows]

        parts = np.unique(self.parts[rows], return_inverse=True)[1]
        orders = [np.argsort(codes, kind="stable") for codes in interleaved]
        return SerialNoise(self.left[:, rows], design.leverage[rows], parts, orders, leftover, self._squared)
