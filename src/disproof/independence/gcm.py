"""The generalised covariance measure (Shah and Peters 2020), with our own fit or any scikit-learn learner."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from disproof.independence.base import Haste, IndependenceTest
from disproof.independence.outcomes import Statement, blank_records
from disproof.independence.residual_features import Residuals, one_by_one, plain_residuals
from disproof.independence.scores import score_claims
from disproof.obstacles import Obstacle
from disproof.options import check_count
from disproof.regression import DETERMINED, Given, Terms, Workspace, fit_with, fold_rows, grown_terms, linear_fit

_LEAST_ROWS_PER_FOLD = 4


@dataclass(frozen=True)
class GCM(IndependenceTest):
    """Tests whether two columns' residuals are correlated.

    It is only as good as its learners: errors that both regressions share read as dependence. It is
    blind to dependence that leaves the conditional covariance zero.

    Parameters
    ----------
    learner : scikit-learn regressor, optional
        Cloned for every fit. It is trained on all rows outside the fold, however many. The default is least
        squares, without folds, on the basis that the default test grows.
    classifier : scikit-learn classifier with ``predict_proba``, optional
        For categorical columns. By default `learner` is fitted to their contrasts.
    folds : int
        Folds are contiguous and gapped for serial rows, and hold whole clusters.
    """

    learner: Any = None
    classifier: Any = None
    folds: int = 5

    name = "gcm"
    batch_size = 8

    def __post_init__(self) -> None:
        check_count("folds", self.folds, least=2)
        for option, needed in (("learner", "predict"), ("classifier", "predict_proba")):
            model = getattr(self, option)
            if model is not None and (
                isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, needed))
            ):
                raise TypeError(f"{option} must be a scikit-learn estimator with fit and {needed}; got {model!r}.")

    def answer(self, space: Workspace, claims: Sequence[Statement], haste: Haste) -> np.ndarray:
        records = blank_records(len(claims), space.n_rows, Obstacle.FEW_ROWS)
        if space.n_rows < _LEAST_ROWS_PER_FOLD * self.folds:
            return records
        if self.learner is not None and len(space.shards) > 1:
            space = space.keep("unsharded", partial(Workspace, space.table, space.seed, shard_rows=space.n_rows))
        for scores in score_claims(space, claims, self._pair):
            if scores.pairing.sizes[0] > 1 or any(
                space.features(name).discrete for name in claims[scores.claims[0]][:2]
            ):
                records[scores.claims] = scores.records(scores.chi_square[:, 0], scores.dof[:, 0], space.n_rows)
                continue
            # n·mean²/variance of the products, from their uncentred form.
            share = np.minimum(scores.unguarded[:, 0] / (space.n_rows - 1), 1 - 1e-12)
            found = scores.records(space.n_rows * share / (1 - share), np.ones(len(share)), space.n_rows)
            found["statistic"] = np.sign(scores.totals[:, 0]) * np.sqrt(found["statistic"])
            records[scores.claims] = found
        return records

    def _pair(
        self, space: Workspace, x: Hashable, y: Hashable, given: Given, shard: int
    ) -> tuple[Residuals, Residuals]:
        terms = grown_terms(space, given, (x, y) if self.learner is None else ())
        return one_by_one(("gcm", terms), partial(self._residuals, terms=terms))(space, x, y, given, shard)

    def _residuals(self, space: Workspace, name: Hashable, given: Given, shard: int, terms: Terms) -> Residuals:
        targets, means = space.column_block(name, shard, "whole"), linear_fit(space, (), shard)
        linear = linear_fit(space, given, shard).residuals(targets)
        discrete = space.features(name).discrete
        # A learner's errors on an exact identity would pass for noise.
        if not given or np.mean(linear**2) <= DETERMINED:
            return plain_residuals(linear, means, discrete=discrete)
        if self.learner is None and not (discrete and self.classifier is not None):
            # No folds: with so many functions, held-out errors are correlated, which the variance would miss.
            fit = fit_with(space, given, shard, terms)
            return plain_residuals(fit.residuals(targets), fit, discrete=discrete)
        inputs = np.vstack([space.column_block(other, shard, "linear") for other in given])
        if means.cells is not None:
            inputs = np.vstack([inputs, means.residuals(inputs)])
        left = targets.copy()
        for train, test in fold_rows(space, shard, self.folds):
            if means.weights is not None:
                # Not every learner takes weights, but any can be given rows in proportion to them.
                chances = means.weights[train] / means.weights[train].sum()
                train = np.random.default_rng(space.seed).choice(train, len(train), p=chances)
            left[:, test] -= self._predict(space, name, shard, inputs.T, train, test)
        return plain_residuals(left if means.cells is None else means.residuals(left), means, discrete=discrete)

    def _predict(
        self, space: Workspace, name: Hashable, shard: int, inputs: np.ndarray, train: np.ndarray, test: np.ndarray
    ) -> np.ndarray:
        from sklearn.base import is_classifier

        features, targets, learner = space.features(name), space.column_block(name, shard, "whole"), self.learner
        classifier = learner if self.classifier is None and is_classifier(learner) else self.classifier
        if classifier is not None and features.discrete:
            codes = features.codes[space.shards[shard]][train]
            _, first_rows = np.unique(codes, return_index=True)
            model = _fresh(classifier, space.seed).fit(inputs[train], codes)
            return np.asarray(targets[:, train][:, first_rows] @ model.predict_proba(inputs[test]).T)
        if is_classifier(learner):
            raise TypeError(f"Column {name!r} holds numbers, so GCM's learner must be a regressor; got {learner!r}.")
        return np.array(
            [_fresh(learner, space.seed).fit(inputs[train], row[train]).predict(inputs[test]) for row in targets]
        ).reshape(len(targets), -1)


def _fresh(model: Any, seed: int) -> Any:
    """An unfitted copy that does not draw on the global random state."""
    from sklearn.base import clone

    model = clone(model)
    unseeded = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
    return model.set_params(**dict.fromkeys(unseeded, seed))
