from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.losses.gaps import kernel_gap
from fairbench.methods.base import Method
from fairbench.nn.heads import Head


class HSIC(Method):
    """A classifier's encoder, penalised by the Hilbert-Schmidt independence criterion. Releases its output.

    Pérez-Suay et al., ECML PKDD 2017: https://arxiv.org/abs/1710.05578

        CE_y + l HSIC(z, s)

    The kernel on z is Gaussian, and that on s is 1 / P(s) within a group and 0 between groups. For equalised
    odds the criterion is taken within each class.

    Departures: the source penalises a kernel regression, and this a network. The estimate is unbiased. z is
    standardised, or the encoder would shrink it out of the kernel's sight, and the probe scale it up again.

    Args:
        dependence_weight: l.
        parity: Aim at demographic parity, not at equalised odds.

    Example:
        >>> method = HSIC(data=describe(x, y, s), latents=4, dependence_weight=30)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 4])
    """

    card = MethodCard(
        name="hsic",
        title="HSIC",
        version=1,
        position=17,
        for_parity={"parity": True},
        left_out_of=["reproduce"],
        presets={
            "table": Preset(
                settings={"latents": 2},
                space={
                    "dependence_weight": Range(0.1, 300),
                    "parity": [False, True],
                    "latents": Range(1, 32, whole=True),
                },
            ),
            "images": Preset(
                settings={"latents": 2},
                space={
                    "dependence_weight": Range(0.1, 300),
                    "parity": [False, True],
                    "latents": Range(1, 32, whole=True),
                },
            ),
        },
    )
    dial = "dependence_weight"
    shares: Tensor

    def __init__(self, dependence_weight: float = 3.0, parity: bool = False, **shared: Any) -> None:
        super().__init__(**shared)
        self.dependence_weight = dependence_weight
        self.parity = parity
        standardise = nn.BatchNorm1d(self.latents, affine=False)
        self.encoder = nn.Sequential(self.backbone.encoder(self.latents), standardise)
        self.head = Head(self.latents, self.classes)
        self.register_buffer("shares", torch.ones(1 if parity else self.classes, self.groups))

    def on_train_start(self) -> None:
        counts = self.dataset.training_counts(self.classes, self.groups) + 0.5
        self.shares.copy_(counts.sum(0, keepdim=True) if self.parity else counts)

    def code(self, x: Tensor) -> Tensor:
        return self.encoder(x)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        trunk, standardise = self.encoder
        features, y, s = map(self.gather, (trunk(batch.x).float(), batch.y, batch.s))
        z = standardise(features)
        dependence = kernel_gap(z, 0 * y if self.parity else y, s, self.shares, 2 * self.latents)
        return {"target": cross_entropy(self.head(z), y), "dependence": self.dependence_weight * dependence}
