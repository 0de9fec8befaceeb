"""Controls that release no code and predict y directly.

They take no gradient step. The probe callback fits them from the seed, as it does its own classifier, so
their checkpoints hold no pickled estimator.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from fairbench.data.split import Split
from fairbench.errors import FairbenchError
from fairbench.methods.base import Method

Scorer = Callable[[Split], np.ndarray]
"""Rows to class scores. The prediction is the class with the highest."""


def features(split: Split) -> np.ndarray:
    return split.batch(slice(None)).x.numpy()


class Predictor(Method):
    def __init__(self, data: dict[str, Any]) -> None:
        super().__init__(data)

    def train_on(self, train: Split, seed: int) -> Scorer:
        raise NotImplementedError

    def configure_optimizers(self) -> None:
        """There is nothing to optimise."""


class Majority(Predictor):
    """Always the commonest class of the training rows."""

    name = "majority"

    def train_on(self, train: Split, seed: int) -> Scorer:
        shares = np.bincount(train.y, minlength=self.classes) / len(train)
        return lambda split: np.tile(shares, (len(split), 1))


class Boosting(Predictor):
    """Boosted trees on a table's inputs."""

    name = "boosting"

    def __init__(self, data: dict[str, Any]) -> None:
        super().__init__(data)
        if self.backbone.images:
            raise FairbenchError(f"{self.name} runs on tables only.")

    def trees(self, train: Split, seed: int) -> HistGradientBoostingClassifier:
        model = HistGradientBoostingClassifier(max_iter=300, early_stopping=True, random_state=seed)
        return model.fit(features(train), train.y.numpy())

    def train_on(self, train: Split, seed: int) -> Scorer:
        trees = self.trees(train, seed)
        return lambda split: trees.predict_proba(features(split))


class ThresholdedBoosting(Boosting):
    """Boosted trees with a threshold for each group that equalises odds (Hardt et al. 2016), by fairlearn.

    The rule is randomised, so its scores are its decisions: 0 or 1.
    """

    name = "boosting-thresholded"
    needs_s = True

    def __init__(self, data: dict[str, Any]) -> None:
        super().__init__(data)
        if self.classes != 2:
            raise FairbenchError(f"{self.name} needs two classes, and this target has {self.classes}.")

    def train_on(self, train: Split, seed: int) -> Scorer:
        from fairlearn.postprocessing import ThresholdOptimizer

        rule = ThresholdOptimizer(
            estimator=self.trees(train, seed),
            constraints="equalized_odds",
            predict_method="predict_proba",
            prefit=True,
        ).fit(features(train), train.y.numpy(), sensitive_features=train.s.numpy())
        return lambda split: np.eye(2)[
            rule.predict(features(split), sensitive_features=split.s.numpy(), random_state=seed)
        ]
