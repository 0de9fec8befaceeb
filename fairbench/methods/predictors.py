"""Controls that release no representation and predict y directly."""

from typing import Any, Literal

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import one_hot

from fairbench.catalog.cards import MethodCard, Preset
from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.errors import FairbenchError, UnfitError
from fairbench.methods.boosted import (
    arrays,
    boosted_trees,
    category_shares,
    constant,
    fit_trees,
    logit_trees,
    trees_of,
)
from fairbench.methods.thresholds import CANDIDATES, fit_thresholds
from fairbench.methods.untrained import FittedAtOnce
from fairbench.nn.noise import RowNoise
from fairbench.nn.trees import Trees


class Predictor(FittedAtOnce):
    is_random = False
    """If so its scores are its decisions, 0 or 1. A row always gets the same, as it does a sample's noise."""

    def code(self, x: Tensor) -> Tensor:
        raise UnfitError(f"{self.name} predicts y itself, and has no representation. The probe scores it.")

    def probabilities(self, x: Tensor, s: Tensor) -> Tensor:
        """Of each class or, for a random rule, of each decision."""
        raise NotImplementedError

    def row_noise(self) -> RowNoise | None:
        return RowNoise(self.buffers(), self.data.inputs).to(self.device) if self.is_random else None

    def scores_of(self, x: Tensor, s: Tensor, noise: RowNoise | None) -> Tensor:
        p = self.probabilities(x, s)
        return (
            p
            if noise is None
            else one_hot((torch.special.ndtr(noise(x, 1))[:, 0] < p[:, 1]).long(), 2).float()
        )

    @torch.no_grad()
    def scores(self, split: Split) -> np.ndarray:
        noise = self.row_noise()
        return split.mapped(lambda batch: self.scores_of(batch.x, batch.s, noise), self.device).numpy()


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

    tables_only = False
    shares: Tensor

    def __init__(self, data: Description | dict[str, Any]) -> None:
        super().__init__(data)
        self.register_buffer("shares", torch.zeros(self.classes))

    def fit_on(self, train: Split, seed: int) -> None:
        self.shares.copy_(
            torch.from_numpy(np.bincount(train.y, train.row_weights, self.classes) / len(train))
        )

    def probabilities(self, x: Tensor, s: Tensor) -> Tensor:
        return self.shares.expand(x.shape[0], -1)


class Boosting(Predictor):
    """Boosted trees on a table's inputs."""

    card = MethodCard(
        name="boosting",
        version=2,
        position=24,
        under_certify=True,
        role="control",
        presets={
            "table": Preset(),
        },
    )

    def __init__(self, data: Description | dict[str, Any]) -> None:
        super().__init__(data)
        self.trees = Trees()

    def fit_on(self, train: Split, seed: int) -> None:
        x, y, s = arrays(train)
        projection = category_shares(x, y, s, self.data)
        model = fit_trees(x @ projection, y, train.row_weights, seed)
        self.trees.hold(projection, list(logit_trees(model, range(self.classes), self.classes)))

    def probabilities(self, x: Tensor, s: Tensor) -> Tensor:
        return self.trees(x).softmax(1)


class ThresholdedBoosting(Boosting):
    """Boosted trees with thresholds for each group.

    Hardt et al., NeurIPS 2016: https://arxiv.org/abs/1610.02413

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
    is_random = True
    two_classes_only = True
    thresholds: Tensor
    chances: Tensor

    def __init__(
        self, data: Description | dict[str, Any], strength: float = 1.0, parity: bool = False
    ) -> None:
        super().__init__(data)
        if not 0 <= strength <= 1:
            raise FairbenchError(f"strength must be from 0 to 1, not {strength}.")
        self.strength, self.parity = strength, parity
        for name in ("thresholds", "chances"):
            self.register_buffer(name, torch.zeros(self.groups, CANDIDATES))

    def fit_on(self, train: Split, seed: int) -> None:
        present = train.counts(self.classes, self.groups) > 0
        if not self.parity and (present.any(0) & ~present.all(0)).any():
            raise UnfitError(
                "some group lacks a class in the training rows, so its odds cannot be equalised."
            )
        super().fit_on(train, seed)
        train = train.resampled()
        scores = train.mapped(lambda batch: self.trees(batch.x).softmax(1))[:, 1].numpy()
        found = fit_thresholds(
            scores, train.y.numpy(), train.s.numpy(), self.data, self.strength, self.parity
        )
        self.thresholds, self.chances = (torch.from_numpy(part).float() for part in found)

    def probabilities(self, x: Tensor, s: Tensor) -> Tensor:
        passes = super().probabilities(x, s)[:, 1:] > self.thresholds[s]
        positive = (passes * self.chances[s]).sum(1)
        return torch.stack([1 - positive, positive], 1)


class FairLearn(Predictor):
    """fairlearn's reduction: a mixture of classifiers under a constraint, by exponentiated gradient.

    Agarwal et al., ICML 2018: https://arxiv.org/abs/1803.02453

    The defaults are the null-sampling paper's.

    Args:
        bound: How far each group's rate of positives may lie from the overall rate.
        parity: Bound that rate over all rows, not within each class.
        learner: Logistic regression, or the trees of `boosting`.
    """

    card = MethodCard(
        name="fairlearn",
        position=27,
        version=3,
        role="control",
        for_parity={"parity": True},
        left_out_of=["reproduce", "compare"],
        presets={
            "table": Preset(
                settings={"learner": "trees"},
                space={"bound": [0.01, 0.03, 0.002], "parity": [False, True]},
            ),
            "table/null-sampling": Preset(),
            "images/null-sampling": Preset(),
            "small-images/null-sampling": Preset(),
        },
    )
    dial = "bound"
    is_random = True
    two_classes_only = True
    chances: Tensor
    lines: Tensor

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
        self.trees = Trees()
        for name in ("chances", "lines"):
            self.register_buffer(name, torch.zeros(0))

    def fit_on(self, train: Split, seed: int) -> None:
        from fairlearn.reductions import DemographicParity, EqualizedOdds, ErrorRate, ExponentiatedGradient

        x, y, s = arrays(train.resampled())
        projection = category_shares(x, y, s, self.data) if self.learner == "trees" else np.eye(x.shape[1])
        model = (
            boosted_trees(seed, y)
            if self.learner == "trees"
            else LogisticRegression(solver="newton-cholesky")
        )
        constraint = (DemographicParity if self.parity else EqualizedOdds)(difference_bound=self.bound)
        costs = ErrorRate(costs={"fp": 2 * self.data.threshold, "fn": 2 - 2 * self.data.threshold})
        rule = ExponentiatedGradient(model, constraint, objective=costs, eps=self.bound, max_iter=50)
        rule.fit(x @ projection, y, sensitive_features=s)

        # Each member's logit is a line in x, plus its trees.
        chances = rule.weights_[rule.weights_ > 1e-9]
        lines, trees = np.zeros((x.shape[1], len(chances))), []
        for place, (member, output) in enumerate(
            zip(rule.predictors_[chances.index], np.eye(len(chances)), strict=True)
        ):
            if hasattr(member, "constant"):  # Its rows' labels were all alike.
                trees.append(constant((member.constant - 0.5) * output))
            elif self.learner == "trees":
                trees += trees_of(member, output[None])
            else:
                lines[:, place] = member.coef_[0]
                trees.append(constant(member.intercept_ * output))
        self.trees.hold(projection if self.learner == "trees" else projection[:, :1], trees)
        self.chances, self.lines = torch.tensor(chances.to_numpy()).float(), torch.tensor(lines).float()

    def probabilities(self, x: Tensor, s: Tensor) -> Tensor:
        positive = (x @ self.lines + self.trees(x) > 0).float() @ self.chances
        return torch.stack([1 - positive, positive], 1)
