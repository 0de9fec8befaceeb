from typing import Any

import torch
from torch import Tensor

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch, Split
from fairbench.errors import FairbenchError
from fairbench.losses.adversarial import adversary_loss, confusion
from fairbench.methods.autoencoder import Conditional
from fairbench.nn.flows import Discriminant
from fairbench.nn.heads import Adversary
from fairbench.nn.noise import RowNoise

RIDGE = 0.2
"""Whitening does not magnify an axis whose deviation is far below this, such as an unused latent."""


class CVAE(Conditional):
    """The conditional VAE that the null-sampling paper sets against its INN. Releases z, and never sees y.

    Kehrenberg et al., ECCV 2020: https://arxiv.org/abs/2008.05248

    The decoder reads [z, s], and an adversary keeps s out of z. Its null-sample is z decoded with no s:

        reconstruction + beta KL + lambda CE(adv(z), uniform)

    Departure: the encoder pushes the adversary to the base rates; the authors reverse its gradient.

    Args:
        kl_weight: beta.
        confusion_weight: lambda.
        head_hidden: The width of the adversary's two hidden layers.
        whitened: Whether a released z is whitened, and loses the axes on which the groups' means differ. This
            is not in the paper. It gives the cVAE the help that the INN has from its option of this name.

    Example:
        >>> method = CVAE(data=describe(x, y, s), confusion_weight=100)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 32])
    """

    card = MethodCard(
        name="cvae",
        title="cVAE",
        version=1,
        position=10,
        presets={
            "table/null-sampling": Preset(
                settings={"adversary_lr": 0.01, "head_hidden": 64},
                search={"confusion_weight": [10, 100], "release": ["mean", "preimage"]},
                space={
                    "confusion_weight": Range(1, 1000),
                    "kl_weight": Range(0.02, 1),
                    "release": ["mean", "preimage", "sample"],
                },
            ),
            "images/null-sampling": Preset(
                settings={"adversary_lr": 0.002, "kl_weight": 0.3, "confusion_weight": 300, "whitened": True},
                space={
                    "confusion_weight": Range(10, 10_000),
                    "kl_weight": Range(0.1, 3),
                    "release": ["mean", "sample"],
                },
                wide={"whitened": [True, False]},
            ),
            "small-images/null-sampling": Preset(
                settings={"release": "preimage", "adversary_lr": 0.01, "kl_weight": 1},
                search={"confusion_weight": [30, 300]},
                space={"confusion_weight": Range(3, 1000), "kl_weight": Range(0.1, 3)},
            ),
        },
    )
    trains_on_y = False
    dial = "confusion_weight"
    whitens = False

    def __init__(
        self,
        kl_weight: float = 0.1,
        confusion_weight: float = 10.0,
        head_hidden: int = 128,
        whitened: bool = False,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self.adversary = Adversary(self.latents, head_hidden, head_hidden, self.groups)
        self.kl_weight = kl_weight
        self.confusion_weight = confusion_weight
        if whitened:
            if self.latents < self.groups:
                raise FairbenchError(f"whitened needs at least {self.groups} latents, one for each group.")
            self.whitens, self.discriminant = True, Discriminant(self.latents)
            if self.release != "preimage":
                self.caveat = "Its code is whitened, and loses the axes on which the groups' means differ."

    @property
    def awaits_finish(self) -> bool:
        return self.whitens and super().awaits_finish

    @torch.no_grad()
    def finish(self, train: Split) -> None:
        means = train.mapped(lambda batch: self.posterior(batch.x).mean, self.device)
        self.discriminant.start_at(means, train.s, RIDGE)

    def release_of(self, x: Tensor, noise: RowNoise | None) -> Tensor:
        z = super().release_of(x, noise)
        if not self.whitens or self.release == "preimage":
            return z
        return self.discriminant(z)[0][:, : 1 - self.groups]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        z = self.sample(posterior)
        joint = self.gather(z)
        return {
            "reconstruction": self.error(z, batch),
            **self.kl_terms(self.kl_weight * posterior.kl()),
            "confusion": self.confusion_weight * confusion(self.adversary.frozen(joint)),
            "adversary": adversary_loss(self.adversary.learning(joint), self.gather(batch.s)),
        }
