"""Which offers join the fit: each is cleared of what the fit holds, and must pass a robust F test."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import special

from disproof.regression.growth.offers import Offer
from disproof.regression.least_squares import Projection
from disproof.regression.terms import (
    MOST_FUNCTIONS,
    Block,
    Partition,
    Polynomial,
    Product,
    Season,
    Term,
    Terms,
)
from disproof.regression.workspace import Workspace

_PRICE = 4.0  # of a function, in χ², where offers compete
_FAIR_PART = 0.3
_STRETCHES = 40
_MOST_DUMMIES = 2500
_FEW_FUNCTIONS = 7
_MOST_ENTRIES = 1_000_000  # cleared at once


def accepted(
    space: Workspace,
    shard: int,
    fit: Projection,
    residuals: np.ndarray,
    offers: list[Offer],
    terms: Terms,
    level: float,
    *,
    thrifty: bool = False,
) -> dict[Term, float]:
    """The offers that pass, best first, with the share that each explains of what the better ones leave.

    If `thrifty`, a dense block must also gain more than its price.
    """
    offers = [offer for offer in dict.fromkeys(offers) if offer.term not in terms]
    if not offers:
        return {}
    root = np.ones(fit.n_rows) if fit.weights is None else np.sqrt(fit.weights)
    cleared = _cleared(space, shard, fit, [offer.term for offer in offers if isinstance(offer.term, Block)])
    spans = {offer: _Span(space, shard, cleared, offer.term, root) for offer in offers}
    residuals, dof, dense = residuals * root, fit.residual_dof, len(fit.basis)
    starts = _dependent_runs(space, shard)
    shares: dict[Term, float] = {}
    # One partition of any size can take the place of the cells. The others enter a Gram matrix.
    top, cells_free = 0.0, space.table.clusters is None and len(fit.cell_sizes) <= _MOST_DUMMIES
    while spans:
        gains = {}
        for offer, span in spans.items():
            if span.axes is not None:
                affordable = dense + span.rank <= MOST_FUNCTIONS
            else:
                affordable = span.rank <= _MOST_DUMMIES or (cells_free and not getattr(offer.term, "slope", None))
            if affordable and 0 < span.rank < dof - fit.n_rows / 3:
                p_value, gain = span.test(residuals, dof, starts, offer.searched)
                if p_value * offer.tries < level and not (thrifty and gain < 0 and span.axes is not None):
                    gains[offer] = max(gain, 1 / span.rank)
        if not gains:
            break
        gains = _contenders(gains)
        best = max(gains, key=gains.__getitem__)
        # What is left of a near miss is better judged after the refit.
        if shares and gains[best] < _FAIR_PART**2 * top:
            break
        span, top = spans[best], max(top, gains[best])
        explained = span.project(residuals)
        shares[best.term] = float(explained @ explained / (residuals @ residuals))
        residuals, dof = residuals - explained, dof - span.rank
        cells_free &= span.rank <= _MOST_DUMMIES
        dense += 0 if span.axes is None else span.rank
        spans = {offer: spans[offer] for offer in gains if offer != best}
    return shares


def _cleared(space: Workspace, shard: int, fit: Projection, blocks: list[Block]) -> Iterator[np.ndarray]:
    """What the fit leaves of each block's functions, of length 1. One pass over its basis serves several."""
    parts = []
    for count, block in enumerate(blocks, 1):
        parts.append(block.functions(space, shard))
        if count == len(blocks) or sum(part.size for part in parts) > _MOST_ENTRIES:
            functions, ends, parts = np.concatenate(parts), np.cumsum([len(part) for part in parts]), []
            functions *= 1 / np.sqrt(np.einsum("ij,ij->i", functions, functions) + 1e-300)[:, None]
            yield from np.split(fit.residuals(functions), ends[:-1])


def _contenders(gains: dict[Offer, float]) -> dict[Offer, float]:
    """A sharp shape that does a fair part of the job may do all of it, once the next round builds on it."""

    def sharp(term: Term) -> bool:
        return isinstance(term, (Partition, Season)) or (isinstance(term, Product) and len(term.factors) == 1)

    top, chosen = max(gains.values()), {offer: gain for offer, gain in gains.items() if sharp(offer.term)}
    if max(chosen.values(), default=0) > _FAIR_PART * top:
        return chosen
    if sum(gain for offer, gain in gains.items() if isinstance(offer.term, Product)) > top:
        return {offer: gain for offer, gain in gains.items() if not isinstance(offer.term, Polynomial)}
    return gains


def _dependent_runs(space: Workspace, shard: int) -> np.ndarray | None:
    """Where each run of rows starts that may move together: a cluster, or a stretch of a series."""
    if (clusters := space.clusters(shard)) is not None and clusters[-1] >= _STRETCHES / 4:
        return np.flatnonzero(np.diff(clusters, prepend=-1))
    return np.arange(_STRETCHES) * space.shard_size(shard) // _STRETCHES if space.table.dependent else None


class _Span:
    """The directions that a term adds to a fit, in rows scaled by the root of their weight.

    A partition is not cleared of the fit, which would make it dense. That can only understate what it explains.
    A block takes the next of `cleared`.
    """

    def __init__(
        self, space: Workspace, shard: int, cleared: Iterator[np.ndarray], term: Term, root: np.ndarray
    ) -> None:
        self.axes: np.ndarray | None = None
        if isinstance(term, Partition):
            self._cells, values = term.cells(space, shard)[0], root
            if term.slope is not None:
                row = term.slope.row(space, shard)
                means = np.bincount(self._cells, row * root**2) / (np.bincount(self._cells, root**2) + 1e-300)
                values = (row - means[self._cells]) * root
            norms = np.sqrt(np.bincount(self._cells, values**2))
            self._values = values * np.divide(1, norms, np.zeros(len(norms)), where=norms > 1e-6)[self._cells]
            self.rank, self._leverage = int((norms > 1e-6).sum()), self._values**2
            return
        new = next(cleared) if space.table.weights is None else next(cleared) * root
        sizes, directions = np.linalg.eigh(new @ new.T)
        self.axes = (directions[:, sizes > 1e-9] / np.sqrt(sizes[sizes > 1e-9])).T @ new
        self.rank, self._leverage = len(self.axes), np.einsum("ij,ij->j", self.axes, self.axes)

    def project(self, residuals: np.ndarray) -> np.ndarray:
        if self.axes is None:
            return np.asarray(self._values * np.bincount(self._cells, self._values * residuals)[self._cells])
        return np.asarray(self.axes @ residuals @ self.axes)

    def test(self, residuals: np.ndarray, dof: int, starts: np.ndarray | None, searched: float) -> tuple[float, float]:
        """The p-value of the F test, with the noise measured where the term acts; and the gain, net of its price."""
        explained = self.project(residuals)
        left, dof = residuals - explained, dof - self.rank
        energy, rest = float(explained @ explained), float(left @ left) + 1e-300
        squares = left**2 / (1 - self._leverage.clip(max=0.9))
        if self.rank > _FEW_FUNCTIONS:
            # A row that gets a function to itself is fitted whatever its noise, so it is no evidence.
            squares = np.where(self._leverage > 0.5, residuals**2, squares)
        noise = max(rest / dof, self._leverage @ squares / self.rank * len(left) / (dof + self.rank))
        if starts is not None and self.axes is not None:
            runs = np.add.reduceat(self.axes * left, starts, axis=1)
            noise = max(noise, float(np.sum(runs**2)) / self.rank * len(left) / dof)
        count = self.rank + searched
        return float(special.fdtrc(count, dof, energy / noise / count)), dof * np.log1p(energy / rest) - _PRICE * count
