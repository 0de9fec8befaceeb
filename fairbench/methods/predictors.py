"""Controls that release no representation and predict y directly.

They take no gradient step. The probe callback fits them from the seed, as it does its own classifier, so
their checkpoints hold no pickled estimator.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from fairbench.catalog.cards import MethodCard, Preset
from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.errors import FairbenchError, UnfitError
from fairbench.methods.thresholds import GroupThresholds
from fairbench.methods.untrained import Untrained

Scorer = Callable[[Split], np.ndarray]
"""Rows to class scores. The prediction is the class with the highest."""


def features(split: Split) -> np.ndarray:
    return split.batch(slice(None)).x.numpy()


def boosted_trees(seed: int) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(max_iter=300, early_stopping=True, random_state=seed)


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
            "table": Preset(),
            "images": Preset(),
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
            "table": Preset(),
        },
    )
    tables_only = True

    def train_on(self, train: Split, seed: int) -> Scorer:
        trees = boosted_trees(seed).fit(features(train), train.y.numpy())
        return lambda split: trees.predict_proba(features(split))


class ThresholdedBoosting(Boosting):
    """Boosted trees with thresholds for each group.

    Hardt et al., NeurIPS 2016: https://arxiv.org/abs/1610.02413

    The rule is randomised, so its scores are its decisions: 0 or 1.

    Args:
        strength: The share of the plain trees' gap to remove, on the training rows.
        parity: Aim at demographic parity, not at equalised odds.
    """

    card = MethodCard(
        name="boosting-thresholded",
        version=2,
        position=25,
        role="control",
        for_parity={"parity": True},
        presets={"table": Preset(space={"strength": [1, 0.5, 0.8, 0.25, 0.9], "parity": [False, True]})},
    )
    dial = "strength"
    needs_s = True
    two_classes_only = True

    def __init__(
        self, data: Description | dict[str, Any], strength: float = 1.0, parity: bool = False
    ) -> None:
        super().__init__(data)
        if not 0 <= strength <= 1:
            raise FairbenchError(f"strength must be from 0 to 1, not {strength}.")
        self.strength, self.parity = strength, parity

    def train_on(self, train: Split, seed: int) -> Scorer:
        present = train.counts(self.classes, self.groups) > 0
        if not self.parity and (present.any(0) & ~present.all(0)).any():
            raise UnfitError(
                "some group lacks a class in the training rows, so its odds cannot be equalised."
            )
        plain = super().train_on(train, seed)
        rule = GroupThresholds.fit(
            plain(train)[:, 1], train.y.numpy(), train.s.numpy(), self.groups, self.strength, self.parity
        )
        return lambda split: np.eye(2)[rule.decide(plain(split)[:, 1], split.s.numpy(), seed)]


class FairLearn(Predictor):
    """fairlearn's reduction: a mixture of classifiers under a constraint, by exponentiated gradient.

    Agarwal et al., ICML 2018: https://arxiv.org/abs/1803.02453

    The defaults are the null-sampling paper's. The rule is randomised, so its scores are its decisions.

    Args:
        bound: How far each group's rate of positives may lie from the overall rate.
        parity: Bound that rate over all rows, not within each class.
        learner: Logistic regression, or the trees of `boosting`.
    """

    card = MethodCard(
        name="fairlearn",
        position=15,
        version=2,
        role="control",
        for_parity={"parity": True},
        left_out_of=["reproduce", "compare"],
        presets={
            "table": Preset(
                settings={"learner": "trees"},
                space={"bound": [0.01, 0.03, 0.003, 0.06], "parity": [False, True]},
            ),
            "table/null-sampling": Preset(),
            "images/null-sampling": Preset(),
            "small-images/null-sampling": Preset(),
        },
    )
    dial = "bound"
    tables_only = True
    two_classes_only = True

    def __init__(
        self,
        data: Description | dict[str, Any],
        bound: float = 0.1,
        parity: bool = True,
        learner: Literal["linear", "trees"] = "linear",
    ) -> None:
        super().__init__(data)
        if not bound > 0:
            raise FairbenchError(f"bound must be above 0, not {bound}.")
        self.bound, self.parity, self.learner = bound, parity, learner

    def train_on(self, train: Split, seed: int) -> Scorer:
        from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient

        model = (
            boosted_trees(seed) if self.learner == "trees" else LogisticRegression(solver="newton-cholesky")
        )
        constraint = (DemographicParity if self.parity else EqualizedOdds)(difference_bound=self.bound)
        rule = ExponentiatedGradient(model, constraint, eps=self.bound, max_iter=50)
        rule.fit(features(train).astype(np.float64), train.y.numpy(), sensitive_features=train.s.numpy())
        return lambda split: np.eye(2)[rule.predict(features(split), random_state=seed).astype(int)]
