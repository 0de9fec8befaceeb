"""Controls that release no representation and predict y directly.

They take no gradient step. The probe callback fits them from the seed, as it does its own classifier, so
their checkpoints hold no pickled estimator.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from fairbench.catalog.cards import MethodCard, Preset
from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.errors import UnfitError
from fairbench.methods.untrained import Untrained

Scorer = Callable[[Split], np.ndarray]
"""Rows to class scores. The prediction is the class with the highest."""


def features(split: Split) -> np.ndarray:
    return split.batch(slice(None)).x.numpy()


class Predictor(Untrained):
    tables_only = False
    two_classes_only = False

    def __init__(self, data: Description | dict[str, Any]) -> None:
        super().__init__(data)
        if self.tables_only and self.backbone.images:
            raise UnfitError(f"{self.name} runs on tables only.")
        if self.two_classes_only and self.classes != 2:
            raise UnfitError(f"{self.name} needs two classes, and this target has {self.classes}.")

    def code(self, x: Tensor) -> Tensor:
        raise UnfitError(f"{self.name} predicts y itself, and has no representation. The probe scores it.")

    def train_on(self, train: Split, seed: int) -> Scorer:
        raise NotImplementedError


class Majority(Predictor):
    """Always the commonest class of the training rows."""

    card = MethodCard(
        name="majority",
        version=1,
        position=26,
        role="control",
        presets={
            "table": Preset(compare=[]),
            "images": Preset(compare=[]),
            "table/null-sampling": Preset(),
            "images/null-sampling": Preset(),
            "small-images/null-sampling": Preset(),
        },
    )

    def train_on(self, train: Split, seed: int) -> Scorer:
        shares = np.bincount(train.y, minlength=self.classes) / len(train)
        return lambda split: np.tile(shares, (len(split), 1))


class Boosting(Predictor):
    """Boosted trees on a table's inputs."""

    card = MethodCard(
        name="boosting",
        version=1,
        position=24,
        role="control",
        presets={
            "table": Preset(compare=[]),
        },
    )
    tables_only = True

    def trees(self, train: Split, seed: int) -> HistGradientBoostingClassifier:
        model = HistGradientBoostingClassifier(max_iter=300, early_stopping=True, random_state=seed)
        return model.fit(features(train), train.y.numpy())

    def train_on(self, train: Split, seed: int) -> Scorer:
        trees = self.trees(train, seed)
        return lambda split: trees.predict_proba(features(split))


class ThresholdedBoosting(Boosting):
    """Boosted trees with a threshold for each group that equalises odds, by fairlearn.

    Hardt et al., NeurIPS 2016: https://arxiv.org/abs/1610.02413

    The rule is randomised, so its scores are its decisions: 0 or 1.
    """

    card = MethodCard(
        name="boosting-thresholded",
        version=1,
        position=25,
        role="control",
        presets={
            "table": Preset(compare=[]),
        },
    )
    needs_s = True
    two_classes_only = True

    def train_on(self, train: Split, seed: int) -> Scorer:
        from fairlearn.postprocessing import ThresholdOptimizer

        present = train.counts(self.classes, self.groups) > 0
        if (present.any(0) & ~present.all(0)).any():
            raise UnfitError(
                "some group lacks a class in the training rows, so its odds cannot be equalised."
            )
        rule = ThresholdOptimizer(
            estimator=self.trees(train, seed),
            constraints="equalized_odds",
            predict_method="predict_proba",
            prefit=True,
        ).fit(features(train), train.y.numpy(), sensitive_features=train.s.numpy())
        return lambda split: np.eye(2)[
            rule.predict(features(split), sensitive_features=split.s.numpy(), random_state=seed)
        ]


class FairLearn(Predictor):
    """Logistic regression under demographic parity, by exponentiated gradient.

    Agarwal et al., ICML 2018: https://arxiv.org/abs/1803.02453

    Each group's rate of positives may differ from the overall rate by 0.1, as in the null-sampling paper.
    The rule is randomised, so its scores are its decisions: 0 or 1.
    """

    card = MethodCard(
        name="fairlearn",
        position=15,
        version=2,
        presets={
            "table/null-sampling": Preset(),
            "images/null-sampling": Preset(),
            "small-images/null-sampling": Preset(),
        },
    )
    tables_only = True
    two_classes_only = True

    def train_on(self, train: Split, seed: int) -> Scorer:
        from fairlearn.reductions import DemographicParity, ExponentiatedGradient

        model = LogisticRegression(solver="newton-cholesky")
        rule = ExponentiatedGradient(model, DemographicParity(difference_bound=0.1), eps=0.1, max_iter=50)
        rule.fit(features(train).astype(np.float64), train.y.numpy(), sensitive_features=train.s.numpy())
        return lambda split: np.eye(2)[rule.predict(features(split), random_state=seed).astype(int)]
