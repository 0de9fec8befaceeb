"""Controls that train the methods' encoder on y alone."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from fairbench.data.split import Batch, Split
from fairbench.errors import UnfitError
from fairbench.methods.base import Method


class ERM(Method):
    """The encoder and a linear classifier, with no fairness term. Releases the encoder's output."""

    name = "erm"

    def __init__(self, **shared: Any) -> None:
        super().__init__(**shared)
        self.encoder = self.backbone.encoder(self.latents)
        self.head = nn.Linear(self.latents, self.classes)

    def code(self, x: Tensor) -> Tensor:
        return self.encoder(x)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        errors = cross_entropy(self.head(self.encoder(batch.x)), batch.y, reduction="none")
        weights = self.row_weights(batch.y, batch.s)
        return {"target": (errors if weights is None else errors * weights).mean()}


class Reweighting(ERM):
    """ERM on rows weighted by P(y) P(s) / P(y, s) (Kamiran and Calders 2012).

    The probe trains with the same weights, since an unweighted one would learn the dependence back.
    """

    name = "reweighting"
    weights: Tensor

    def __init__(self, **shared: Any) -> None:
        super().__init__(**shared)
        self.register_buffer("weights", torch.ones(self.classes, self.groups))

    def on_train_start(self) -> None:
        train = self.dataset.splits.train
        joint = train.counts(self.classes, self.groups) / len(train)
        if (joint > 0).sum(0).max() == 1:
            raise UnfitError("s decides y in the training rows, so the rows that need weight do not exist.")
        self.weights.copy_(torch.where(joint > 0, joint.sum(1, keepdim=True) * joint.sum(0) / joint, 0))

    def row_weights(self, y: Tensor, s: Tensor) -> Tensor:
        return self.weights.to(y.device)[y, s]


class LEACE(ERM):
    """ERM's code after the least change that hides s from every linear classifier (Belrose et al. 2023)."""

    name = "leace"
    projection: Tensor
    centre: Tensor

    def __init__(self, **shared: Any) -> None:
        super().__init__(**shared)
        self.register_buffer("projection", torch.eye(self.latents))
        self.register_buffer("centre", torch.zeros(self.latents))

    def code(self, x: Tensor) -> Tensor:
        return (self.encoder(x) - self.centre) @ self.projection.T + self.centre

    @torch.no_grad()
    def finish(self, train: Split) -> None:
        from concept_erasure import LeaceEraser

        features = torch.cat([self.encoder(batch.x).cpu() for batch in train.batches(self.device)]).double()
        # The default tolerance would leave a weakly encoded group, such as a rare one, unerased.
        eraser = LeaceEraser.fit(features, one_hot(train.s, self.groups).double(), svd_tol=1e-6)
        self.projection.copy_(eraser.P)
        self.centre.copy_(features.mean(0))
