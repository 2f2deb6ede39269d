"""The outcome's regression on a cause: its slope, the curve in it, and how covariates change it.

With the covariates z partialled out, the model is  y = g(z) + x (β + γ'h(z)) + c(x) (1 + δ'k(z)) + noise,  with a
coefficient for each product. Blocks of h, c and k enter where a score test asks for them. Every effect is then a linear
function of the coefficients, and so of the outcomes.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np

from disproof.effects.estimators.sample import NoEstimateError, Sample
from disproof.independence import LEAST_RESIDUAL_DOF
from disproof.regression import DETERMINED, Projection, all_products, quantile_knots, spline_basis

ENTRY = 0.01  # the p-value below which a block enters
ROWS_PER_TERM = 10
_INNER_KNOTS = (1, 6)
_GUARD_KNOTS = 3
_ROUNDS = 3


class Regression:
    """Weighted least squares of `outcome` on the rows of `terms`, given the sample's covariates."""

    def __init__(self, sample: Sample, outcome: np.ndarray, terms: np.ndarray, cause: Hashable) -> None:
        left = sample.residuals(np.vstack([outcome, terms]))
        if sample.residual_dof - len(terms) < LEAST_RESIDUAL_DOF:
            raise NoEstimateError("few_rows", "there are too few rows for so many adjustment columns")
        self.sample, self.outcome, self.terms = sample, left[0], left[1:]
        self.gram = (self.terms * sample.weights) @ self.terms.T
        sizes = sample.centred(terms) ** 2 @ sample.weights + 1e-100
        if self.gram[0, 0] <= DETERMINED * sizes[0]:
            raise NoEstimateError("determined", "the adjustment leaves no variation in {x} to learn from", x=cause)
        # So slight a ridge changes no estimate, but gives a huge variance to what the rows cannot tell.
        self.ridged = self.gram + np.diag(1e-12 * sizes)
        # Where a term repeats, the inverse has entries of 10¹², whose rounding would reach the fifth digit.
        scale = 1 / np.sqrt(np.maximum(sizes, self.gram.diagonal()))
        values, vectors = np.linalg.eigh(self.ridged * scale * scale[:, None])
        self._root = (vectors / np.sqrt(values.clip(1e-12))).T * scale
        self.axes = self._root @ self.terms  # orthonormal under the weights
        self.coefficients = self.axes @ (sample.weights * self.outcome) @ self._root
        self.noise = self.outcome - self.coefficients @ self.terms

    def row_weights(self, gradient: np.ndarray) -> np.ndarray:
        """The weights on the outcomes that give `gradient @ coefficients`."""
        return np.asarray(gradient @ self._root.T @ self.axes * self.sample.weights)

    def beyond_terms(self, block: np.ndarray) -> np.ndarray:
        """What the terms leave of rows that are already free of the covariates."""
        return np.asarray(block - (block * self.sample.weights) @ self.axes.T @ self.axes)

    @cached_property
    def unshrunk_noise(self) -> np.ndarray:
        """The noise, restored in rows that pull the later terms towards themselves. The error allows for the rest."""
        leverage = np.einsum("ij,ij->j", self.axes, self.axes) - self.terms[0] ** 2 / self.gram[0, 0]
        leverage = np.clip(leverage * self.sample.weights, 0, 0.9)
        return np.asarray(self.noise * np.sqrt((1 - leverage.mean()) / (1 - leverage)))


class Curve:
    """The departures from a straight line that a cubic spline with `count` inner knots allows."""

    def __init__(self, values: np.ndarray, count: int) -> None:
        seen = np.unique(values)  # a pile of equal values, such as zeros, must not draw the knots together
        self._degree = min(len(seen) - 1, 3 + count)
        self._knots = quantile_knots(seen, max(self._degree - 3, 0), seen[0], seen[-1], stretch=1.0)
        self.size = self._degree - 1

    def __call__(self, values: np.ndarray) -> np.ndarray:
        splines = spline_basis(values, self._knots)
        # With a line, the inner splines span all the others. Three values can show one bend only.
        return splines[1:-1] if self._degree > 2 else splines[1:2] + splines[2:3]


class Response:
    """The fit of `outcome` on the column `cause`.

    `modifiers` are centred functions of the covariates that change its slope; `benders` change its shape.
    """

    def __init__(
        self, sample: Sample, cause: Hashable, outcome: np.ndarray, modifiers: Sequence[np.ndarray] = (),
        curve: Curve | None = None, others: Sequence[np.ndarray] = (), benders: Sequence[np.ndarray] = (),
    ) -> None:  # fmt: skip
        self.sample, self.cause, self.outcome, self.curve, self.others = sample, cause, outcome, curve, others
        self.x, self.benders = sample.values(cause), benders
        self.modifiers = np.vstack([np.ones(len(outcome)), *modifiers])
        own = np.vstack([sample.centred(self.x) * self.modifiers, *self._bends(self.x)])
        self._terms, self.n_own = np.vstack([own, *others, *self._guards(len(own) > 1, curve is not None)]), len(own)
        self.fit = Regression(sample, outcome, self._terms, cause)
        self.varies = False

    def _bends(self, doses: np.ndarray | float) -> list[np.ndarray]:
        """The terms that are no straight line in the cause, at each row's dose."""
        if self.curve is None:
            return []
        bends = np.broadcast_to(self.curve(np.atleast_1d(doses)), (self.curve.size, len(self.x)))
        return [bends, *(all_products(bends, block) for block in self.benders)]

    def _guards(self, slopes: bool, curves: bool) -> list[np.ndarray]:
        """The terms again, at the cause's fitted values. Without them they would pick up the covariates' misfit."""
        if not slopes or not self.sample.given or not self.sample.space.features(self.cause).ordered:
            return []
        centred = self.sample.centred(self.x)
        fitted = np.round(centred - self.sample.residuals(centred[None])[0], 9)
        bends = [Curve(fitted, _GUARD_KNOTS)(fitted)] if curves and len(np.unique(fitted[:500])) > 20 else []
        bends += [all_products(bends[0], block) for block in self.benders if bends]
        return [fitted * self.modifiers[1:], *bends]

    def changed(
        self, modifiers: Sequence[np.ndarray] = (), curve: Curve | None = None, sample: Sample | None = None,
        benders: Sequence[np.ndarray] = (),
    ) -> Response:  # fmt: skip
        """The fit with more modifiers or benders, another curve or another fit of the covariates."""
        grown = Response(
            sample or self.sample, self.cause, self.outcome, [self.modifiers[1:], *modifiers], curve or self.curve,
            self.others, [*self.benders, *benders],
        )  # fmt: skip
        grown.varies = self.varies
        return grown

    @property
    def net_outcome(self) -> np.ndarray:
        return np.asarray(self.outcome - self.fit.coefficients @ self._terms)

    @property
    def fitted_part(self) -> np.ndarray:
        """The part of each outcome that the cause's own terms give."""
        return np.asarray(self.fit.coefficients[: self.n_own] @ self._terms[: self.n_own])

    def change(self, start: np.ndarray | float, end: np.ndarray | float) -> np.ndarray:
        """How each of the cause's terms changes in each row, when the cause goes from `start` to `end`."""
        changes = [self.modifiers * (end - start)]
        changes += [after - before for before, after in zip(self._bends(start), self._bends(end))]
        return np.vstack([*changes, np.zeros((len(self._terms) - self.n_own, len(self.x)))])

    def slopes(self) -> np.ndarray:
        """Each term's slope in each row, over a short step that reaches the next value seen on either side."""
        if self.curve is None:
            return self.change(0.0, 1.0)
        seen, at = np.unique(self.x, return_inverse=True)
        step = np.ptp(np.quantile(seen, [0.25, 0.75])) / len(self.x) ** (1 / 3)
        low = np.minimum(seen[np.maximum(at - 1, 0)], self.x - step).clip(seen[0])
        high = np.maximum(seen[np.minimum(at + 1, len(seen) - 1)], self.x + step).clip(None, seen[-1])
        return self.change(low, high) / (high - low)

    def grown(self, room: int) -> Response:
        """Add the blocks that the noise asks for, up to `room` terms, and then refit the covariates to what is left."""
        response, sample = self, self.sample
        curves = [Curve(self.x, count) for count in _INNER_KNOTS] if sample.space.features(self.cause).ordered else []
        for _ in range(_ROUNDS):
            fit, before = response.fit, response
            free = room - len(fit.terms)
            tests = response._curve_tests([curve for curve in curves if curve.size <= free])
            if tests and min(p_value for p_value, _ in tests) < ENTRY / len(tests):
                # The small curve is tried first, so the large one must improve on it.
                curve = curves[0] if response.curve is None and tests[0][0] < ENTRY else tests[-1][1]
                response, curves = response.changed(curve=curve), curves[curves.index(curve) + 1 :]
                response.varies = True
            found = response.asked_for(response.fit.noise, room - len(response.fit.terms), of_slope=True)
            if found:
                response = response.changed([block for _, block in found])
                response.varies |= min(p_value for p_value, _ in found) < ENTRY / len(sample.given)
            if response is before:
                break
        return response._refitted() if response.varies and sample.given else response

    def _refitted(self) -> Response:
        """The covariates were fitted to the whole outcome, whose shape differs from theirs where the effect varies."""
        followed = self.cause if self.cause in self.sample.targets else None
        return self.changed(sample=self.sample.growing_on(followed, self.net_outcome))

    def bent(self, room: int) -> Response:
        """Let covariates change the curve's shape where the noise asks for it, the clearest first."""
        if not (self.varies and self.sample.space.features(self.cause).ordered):
            return self
        response, sample, cubic = self, self.sample, Curve(self.x, 0)
        curve, bends = self.curve or Curve(self.x, 1), cubic(self.x)
        columns = [list(_line_and_curves(sample, name)) for name in sample.given]
        blocks = [np.vstack(own[:count]) for own in columns for count in range(1, len(own) + 1)]
        for _ in range(_ROUNDS):
            fit, trials = response.fit, []
            left = Projection(fit.terms[: len(response.modifiers)]).residuals(sample.residuals(bends))
            affordable = [block for block in blocks if (curve.size + 7) * len(block) <= room - len(fit.terms)]
            hints = [sample.p_value(all_products(left, block), fit.noise) for block in affordable]
            # The cheap score only shortlists. The test that counts clears the products of all that is fitted.
            for block in (affordable[at] for at in np.argsort(hints)[:_ROUNDS] if hints[at] < 10 * ENTRY):
                held = response.changed([block], curve)
                new = held.fit.beyond_terms(sample.residuals(all_products(bends, block)))
                trials.append((sample.p_value(new, held.fit.noise), held, block))
            if not trials or (best := min(trials, key=lambda trial: trial[0]))[0] > ENTRY / len(blocks):
                break
            response, blocks = best[1].changed(benders=[best[2]]), [block for block in blocks if block is not best[2]]
        return response if response is self else response._refitted()

    def _curve_tests(self, curves: Sequence[Curve]) -> list[tuple[float, Curve]]:
        if not curves:
            return []
        sample, blocks = self.sample, [curve(self.x) for curve in curves]
        left = self.fit.beyond_terms(sample.residuals(np.vstack([*blocks, *self._guards(True, True)])))
        *blocks, guards = np.split(left, np.cumsum([len(block) for block in blocks]))
        guarded = Projection(guards[guards.std(axis=1) > 1e-6], weights=sample.rows.weights)
        return [
            (sample.p_value(guarded.residuals(block), self.fit.noise), curve) for block, curve in zip(blocks, curves)
        ]

    def asked_for(self, noise: np.ndarray, room: int, *, of_slope: bool) -> list[tuple[float, np.ndarray]]:
        """The modifiers that predict `noise`, on their own or as changes of slope, clearest first."""
        sample, found = self.sample, []
        for block, level in candidate_modifiers(sample):
            if of_slope:
                # Only the part of a block that is new can help, as weighted by the cause's own variation.
                block = block - (block * self._information) @ self.modifiers.T @ self._unmixing @ self.modifiers
            if len(block) <= room and block.any():
                p_value = sample.p_value(block * self.fit.terms[0] if of_slope else block, noise)
                found += [(p_value, block)] * (p_value < level)
        found.sort(key=lambda pair: pair[0])
        sizes = np.cumsum([len(block) for _, block in found])
        return [(p_value, sample.centred(block)) for (p_value, block), size in zip(found, sizes) if size <= room]

    @cached_property
    def _information(self) -> np.ndarray:
        return np.asarray(self.sample.weights * self.fit.terms[0] ** 2)

    @cached_property
    def _unmixing(self) -> np.ndarray:
        return np.linalg.pinv((self.modifiers * self._information) @ self.modifiers.T, hermitian=True)


def candidate_modifiers(sample: Sample) -> Iterator[tuple[np.ndarray, float]]:
    """For each covariate its line or contrasts and then its curves, each with the p-value at which it enters."""
    for name in sample.given:
        yield from zip(_line_and_curves(sample, name), (ENTRY, ENTRY / len(sample.given)))


def _line_and_curves(sample: Sample, name: Hashable) -> Iterator[np.ndarray]:
    features = sample.space.features(name)
    yield sample.centred(features.whole(slice(None)))
    if features.ordered:
        curves, line = sample.centred(features.rank_basis(slice(None))[1:]), sample.centred(features.values)
        yield curves - np.outer(sample.mean(curves * line) / sample.mean(line**2), line)
