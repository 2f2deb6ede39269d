"""Changes of slope, read from the row-to-row moves of a series whose noise has memory.

Slow noise can tilt a whole group's line, but hardly disturbs those moves. Offsets and spreads get no such
help: an offset shows only where its group starts and ends, and the size of the moves depends on the memory too.
"""

from __future__ import annotations

import numpy as np
from scipy import linalg

from disproof.groups.noise import MOST_ENTRIES, GroupNoise
from disproof.variance import SerialNoise, accumulated

_LEAST_MEMORY = 0.5
# Past this, the few rows at which a series restarts would outweigh the others.
_MOST_MEMORY = 0.9


def quasi_differenced_slopes(rowwise: GroupNoise, response: int) -> tuple[np.ndarray, ...] | None:
    """The terms that are slopes, other weights that measure them, and each sum's variance and degrees of freedom.

    None if there is no slope, too little memory in the `response` to gain from, or so many rows that none is needed.
    """
    design = rowwise.design
    slopes = np.flatnonzero(design.testable & (design.aspect == "slope"))
    order = np.argsort(design.groups, kind="stable")
    noise = rowwise.left[response, order][None]
    memory = min(float(noise[0, 1:] @ noise[0, :-1] / (noise[0] @ noise[0] + 1e-300)), _MOST_MEMORY)
    if memory < _LEAST_MEMORY or not 0 < len(slopes) * len(order) <= MOST_ENTRIES:
        return None
    terms, means = (
        design.residuals(design.values[own].toarray()) * design.weights
        for own in (slopes, np.flatnonzero(design.aspect == "mean"))
    )

    def moves(block: np.ndarray) -> np.ndarray:
        return np.hstack([block[:, :1], block[:, 1:] - memory * block[:, :-1]])

    def leftover(steps: np.ndarray) -> np.ndarray:
        series = np.empty(steps.shape)
        series[:, order] = accumulated(steps, memory)
        return moves(design.beyond_groups(design.residuals(series))[:, order])

    offsets = linalg.orth(means.T, rcond=1e-8)

    def within_groups(block: np.ndarray) -> np.ndarray:
        """Otherwise the jumps between groups would let their offsets pass for slopes."""
        return block - block @ offsets @ offsets.T

    weights = np.empty(terms.shape)
    weights[:, order] = moves(moves(within_groups(terms)[:, order])[:, ::-1])[:, ::-1]
    weights = within_groups(design.residuals(weights / design.weights) * design.weights)
    weights *= (
        design.sum_of_squares[slopes] / np.maximum(np.einsum("ij,ij->i", weights, terms / design.weights), 1e-9)
    )[:, None]
    # The same sums, written as weights on the moves, whose variance a restart or a wrong memory does not hide.
    on_moves = accumulated(weights[:, order[::-1]], memory)[:, ::-1]
    steps = SerialNoise(moves(noise), design.leverage[order], rowwise.parts[order], (), leftover)
    variance, dof = steps.guarded(on_moves)
    return slopes, weights, variance[0], dof[0]
