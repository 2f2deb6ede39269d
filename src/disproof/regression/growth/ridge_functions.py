"""Curves along a mixture of columns, found by projection pursuit (Friedman and Stuetzle 1981)."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from disproof.regression.least_squares import Projection
from disproof.regression.splines import quantile_knots, spline_basis
from disproof.regression.terms import Block, coordinates
from disproof.regression.workspace import Workspace

_FIRST_STEEPNESS = 6.0
_LAST_SLOPE_ROWS = 10
_POWER_STEPS = 3
_MOST_FOR_PAIRS = 12
_FIRST_FREQUENCY = 1.7
_CLIMBERS = (40, 24, 12, 6, 3)  # how many starts are kept after each step
_MOST_NEWTON_STEPS = 6
_SETTLED = 0.02  # the change of a unit direction
BEND_DOF = 4


@dataclass(frozen=True)
class Ridge(Block):
    """A spline g of the index u = w·z, and the tangents g′(u)·z, which absorb a small error in w."""

    names: tuple[Hashable, ...]
    direction: tuple[float, ...]
    knots: tuple[float, ...]
    curve: tuple[float, ...]
    pursued = True

    def steepest(self, inputs: np.ndarray) -> tuple[float, float]:
        """Where the curve is steepest, away from its ends, and how many times its median slope that is."""
        places = np.quantile(self.direction @ inputs, np.linspace(0.03, 0.97, 95))
        slopes = _tangents(
            np.ones(1), places.clip(self.knots[0], self.knots[-1]), np.array(self.knots), np.array(self.curve)
        )
        slopes = np.abs(slopes - np.median(slopes))
        return float(places[slopes.argmax()]), float(slopes.max() / (np.median(slopes) + 1e-12))

    def index(self, space: Workspace, shard: int) -> np.ndarray:
        return np.asarray(self.direction @ coordinates(space, self.names, shard))

    def functions(self, space: Workspace, shard: int) -> np.ndarray:
        inputs, knots = coordinates(space, self.names, shard), np.array(self.knots)
        index = (self.direction @ inputs).clip(knots[0], knots[-1])
        return np.vstack([spline_basis(index, knots), _tangents(inputs, index, knots, np.array(self.curve))])


@dataclass(frozen=True)
class Threshold(Block):
    """A steep logistic step tanh(w·z + b), such as a cutoff on a score, with its tangents in w and b."""

    names: tuple[Hashable, ...]
    weights: tuple[float, ...]  # w, then b
    pursued = True

    def functions(self, space: Workspace, shard: int) -> np.ndarray:
        return _logistic_block(_with_constant(coordinates(space, self.names, shard)), np.array(self.weights))


def _with_constant(inputs: np.ndarray) -> np.ndarray:
    return np.vstack([inputs, np.ones(inputs.shape[1])])


def _logistic_block(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    step = np.tanh(weights @ inputs)
    return np.vstack([step, (1 - step**2) * inputs])


def _least_squares(
    fit: Projection, block: np.ndarray, residuals: np.ndarray, gram: np.ndarray | None = None
) -> np.ndarray:
    """The fit's `residuals` on a `block` that is cleared of the fit, or that would then have this `gram`."""
    weighted = block if fit.weights is None else block * fit.weights
    gram = weighted @ block.T if gram is None else gram
    return np.linalg.solve(gram + 1e-7 * (np.trace(gram) + 1) / len(gram) * np.eye(len(gram)), weighted @ residuals)


def sharpen(fit: Projection, ridge: Ridge, inputs: np.ndarray, residuals: np.ndarray) -> Threshold:
    """Steepen a step where the ridge is steepest, turning it by Gauss–Newton steps, while it explains more."""
    inputs, weights = (
        _with_constant(inputs),
        _FIRST_STEEPNESS * np.array([*ridge.direction, -ridge.steepest(inputs)[0]]),
    )
    best, most = weights, 0.0
    # Each doubling halves the rows on the slope, down to a handful.
    for doubling in range(max(int(np.log2(len(residuals) / _LAST_SLOPE_ROWS)), 1)):
        steepness = _FIRST_STEEPNESS * 2**doubling
        for _ in range(3):
            weights = weights * (steepness / (weights @ inputs).std())
            block = _logistic_block(inputs, weights)
            height, *turn = _least_squares(fit, block, residuals, fit.rough_gram(block))
            moved = np.abs(turn @ inputs[:, np.abs(weights @ inputs) < 2]).max(initial=0)
            weights = weights + np.sign(height) * np.array(turn) / max(abs(height), moved / 2, 1e-12)
        step = fit.residuals(np.tanh(weights @ inputs)[None])
        explained = float(_least_squares(fit, step, residuals)[0] ** 2 * (step[0] @ step[0]))
        if explained < 0.9 * most:
            break
        if explained > most:
            best, most = weights, explained
    return Threshold(ridge.names, tuple(best))


def _tangents(inputs: np.ndarray, index: np.ndarray, knots: np.ndarray, curve: np.ndarray) -> np.ndarray:
    from scipy.interpolate import BSpline

    return np.asarray(BSpline.construct_fast(knots, curve, 3)(index, nu=1) * inputs)


def curved_directions(sphered: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The unit vectors along which the residuals hold the strongest waves, which are the peaks of |Σ r·exp(iw·z)|.

    Newton's steps climb from principal Hessian directions (Li 1992), their cubic counterpart, and pairs of axes.
    """
    sizes, axes = np.linalg.eigh((sphered * residuals) @ sphered.T)
    bowls = axes.T[np.argsort(-np.abs(sizes))[:3]]
    bends = np.vstack([bowls, sphered @ (residuals * np.einsum("ij,ij->j", sphered, sphered))])
    for _ in range(_POWER_STEPS):
        bends /= np.abs(bends).max(axis=1, keepdims=True) + 1e-300
        bends = ((bends @ sphered) ** 2 * residuals) @ sphered.T
        bends /= np.linalg.norm(bends, axis=1, keepdims=True) + 1e-300
    unit = np.eye(len(sphered) if len(sphered) <= _MOST_FOR_PAIRS else 0, len(sphered))
    pairs = [(first + sign * second) / np.sqrt(2) for first, second in combinations(unit, 2) for sign in (1, -1)]
    waves = _FIRST_FREQUENCY * np.vstack([bowls, bends, *pairs])
    points = sphered.astype(np.float32)
    moments = (np.vstack([np.ones(len(residuals)), sphered]) * residuals).T.astype(np.float32)
    for kept in _CLIMBERS:
        angles = waves.astype(np.float32) @ points
        sums = np.cos(angles) @ moments + 1j * (np.sin(angles) @ moments)
        best = np.argsort(-np.abs(sums[:, 0]))[:kept]
        steps = -(sums[best, 1:] / (sums[best, :1] + 1e-6)).imag
        waves = waves[best] + steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True) / 0.7, 1)
    return waves / (np.linalg.norm(waves, axis=1, keepdims=True) + 1e-300)


def bend_evidence(indexes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each index of unit variance, the χ² of residuals of unit variance on a quintic in it."""
    powers = np.ones((len(indexes), 6, indexes.shape[1]), np.float32)
    bounded = indexes.clip(-2.5, 2.5)
    for degree in range(1, 6):
        np.multiply(powers[:, degree - 1], bounded, out=powers[:, degree])
    gram, scores = (powers @ powers.transpose(0, 2, 1)).astype(float), (powers @ residuals).astype(float)
    return np.einsum("si,si->s", np.linalg.solve(gram + 1e-3 * np.eye(6), scores[:, :, None])[:, :, 0], scores)


def pursue(
    fit: Projection,
    names: tuple[Hashable, ...],
    inputs: np.ndarray,
    direction: np.ndarray,
    residuals: np.ndarray,
    size: int,
) -> Ridge:
    """Turn `direction` by Gauss–Newton steps, until a spline along it explains most of what `fit` left."""

    for step in range(_MOST_NEWTON_STEPS):
        direction = direction / (direction @ inputs).std()
        index = direction @ inputs
        knots = quantile_knots(index, size - 3, index.min(), index.max(), stretch=1.1)
        splines = fit.residuals(spline_basis(index, knots))
        curve = _least_squares(fit, splines, residuals)
        if step == _MOST_NEWTON_STEPS - 1:
            break
        tangents = fit.residuals(_tangents(inputs, index, knots, curve))
        turn = _least_squares(fit, np.vstack([splines, tangents]), residuals)[len(splines) :]
        moved = turn @ inputs
        # Stretching the index is the spline's job.
        along = np.cov(moved, index, bias=True)[0, 1]
        turn, length = turn - along * direction, (moved - along * index).std()
        if length < _SETTLED:
            break
        direction = direction + turn * min(1, 0.5 / length)
    return Ridge(names, tuple(direction), tuple(knots), tuple(curve))
