"""Controls that train the methods' encoder on y alone."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fairbench.catalog.cards import MethodCard, Preset
from fairbench.data.split import Batch, Split
from fairbench.errors import UnfitError
from fairbench.methods.base import Method
from fairbench.nn.leace import leace_projection


class ERM(Method):
    """Empirical risk minimisation: the encoder and a linear classifier, trained on CE_y alone.

    It releases the encoder's output.

    Example:
        >>> method = ERM(data=describe(x, y, s), latents=4)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 4])
    """

    card = MethodCard(
        name="erm",
        version=1,
        position=21,
        role="reference",
        presets={
            "table": Preset(search={"lr": [0.0003, 0.003], "weight_decay": [1, 3]}, metric="acc"),
            "images": Preset(),
        },
    )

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
    """ERM with each row's CE_y weighted by P(y) P(s) / P(y, s).

    Kamiran and Calders 2012: https://doi.org/10.1007/s10115-011-0463-8

    The probe trains with the same weights, since an unweighted one would learn the dependence back.

    Args:
        strength: The power to which the weights are raised: 0 is ERM, and 1 the paper's.

    Example:
        >>> method = Reweighting(data=describe(x, y, s), latents=4)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 4])
    """

    card = MethodCard(
        name="reweighting",
        version=1,
        position=22,
        role="control",
        follows="erm",
        presets={
            "table": Preset(space={"strength": [1, 0.5, 1.5, 0.75, 2, 3]}),
            "images": Preset(space={"strength": [1, 0.5, 1.5, 0.75, 2, 3]}),
            "table/null-sampling": Preset(settings={"lr": 0.0003}),
            "images/null-sampling": Preset(),
            "small-images/null-sampling": Preset(),
        },
    )
    dial = "strength"
    weights: Tensor

    def __init__(self, strength: float = 1.0, **shared: Any) -> None:
        super().__init__(**shared)
        self.strength = strength
        self.register_buffer("weights", torch.ones(self.classes, self.groups))

    def on_train_start(self) -> None:
        counts = self.dataset.training_counts(self.classes, self.groups)
        joint = counts / counts.sum()
        if (joint > 0).sum(0).max() == 1:
            raise UnfitError("s decides y in the training rows, so the rows that need weight do not exist.")
        weights = (joint.sum(1, keepdim=True) * joint.sum(0) / joint) ** self.strength
        self.weights.copy_(torch.where(joint > 0, weights, 0))

    def row_weights(self, y: Tensor, s: Tensor) -> Tensor:
        return self.weights.to(y.device)[y, s]


class LEACE(ERM):
    """ERM's representation after the least change that hides s from every linear classifier.

    Belrose et al., NeurIPS 2023: https://arxiv.org/abs/2306.03819

    It trains on CE_y alone, and fits the eraser in closed form after the last step.

    Example:
        >>> method = LEACE(data=describe(x, y, s), latents=4)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 4])
    """

    card = MethodCard(
        name="leace",
        version=1,
        position=23,
        role="control",
        follows="erm",
        presets={
            "table": Preset(),
            "images": Preset(),
        },
    )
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
        features = torch.cat([self.encoder(batch.x).cpu() for batch in train.batches(self.device)]).double()
        self.projection.copy_(leace_projection([(features, train.s)], self.latents, self.groups))
        self.centre.copy_(features.mean(0))
