from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.losses.adversarial import discriminator_loss, shuffle_blocks
from fairbench.methods.autoencoder import Autoencoder
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.heads import Adversary


class FFVAE(Autoencoder):
    """Flexibly fair VAE. Releases z, and never sees y.

    Creager et al., ICML 2019: https://arxiv.org/abs/1906.02589

    The latent is [z, b]. b is deterministic: the logit of s, or one logit a group if there are more than
    two. It comes on top of the latents, and has no KL. A discriminator estimates the total correlation (TC)
    by telling [z, b] from its two blocks shuffled apart:

        reconstruction + KL(z) + alpha CE(b, s) + gamma TC(z, b)

    Departures: the discriminator learns in the encoder's step, and downstream b is dropped, as in the FADES
    paper, where the source replaces it with noise.

    Args:
        head_hidden: The width of the discriminator's two hidden layers.
        sensitive_weight: alpha.
        tc_weight: gamma.

    Example:
        >>> method = FFVAE(data=describe(x, y, s), tc_weight=30)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 32])
    """

    card = MethodCard(
        name="ffvae",
        title="FFVAE",
        version=1,
        position=3,
        presets={
            "table": Preset(
                settings={"adversary_lr": 0.01, "sensitive_weight": 10},
                search={"tc_weight": [0, 1, 10, 1000], "weight_decay": [0, 1]},
                space={
                    "tc_weight": Range(1, 10_000),
                    "sensitive_weight": Range(3, 1000),
                    "latents": Range(2, 32, whole=True),
                    "release": ["mean", "sample"],
                },
            ),
            "images": Preset(
                settings={"adversary_lr": 0.005, "head_hidden": 256, "sensitive_weight": 1000},
                search={"tc_weight": [10, 100, 1000]},
                space={
                    "tc_weight": Range(10, 10_000),
                    "sensitive_weight": Range(100, 10_000),
                    "release": ["mean", "sample"],
                },
                wide={"tc_weight": Range(0.5, 3000)},
            ),
            "images/paper": Preset(
                settings={"adversary_lr": 0.001},
                search={"tc_weight": [0, 30, 256, 3000], "sensitive_weight": [1000, 4000]},
                wide={"tc_weight": Range(0.5, 3000)},
            ),
            "small-images": Preset(
                settings={"tc_weight": 3},
                search={"sensitive_weight": [100, 600], "weight_decay": [0.05, 0.3]},
                space={"tc_weight": Range(0.3, 30), "sensitive_weight": Range(30, 1000)},
            ),
        },
    )
    trains_on_y = False
    dial = "tc_weight"
    released = "z"
    sensitive = "b"

    def __init__(
        self, head_hidden: int = 64, sensitive_weight: float = 100.0, tc_weight: float = 10.0, **shared: Any
    ) -> None:
        super().__init__(**shared)
        self.blocks = {"z": self.latents}
        self.logits = 1 if self.groups == 2 else self.groups
        self.encoder = self.backbone.encoder(2 * self.latents + self.logits)
        self.decoder = self.backbone.decoder(self.latents + self.logits)
        self.discriminator = Adversary(self.latents + self.logits, head_hidden, head_hidden, 1)
        self.sensitive_weight = sensitive_weight
        self.tc_weight = tc_weight

    def posterior_and_b(self, x: Tensor) -> tuple[Gaussian, Tensor]:
        gaussian, b = self.encoder(x).float().split([2 * self.latents, self.logits], 1)
        return Gaussian.from_output(gaussian), b

    def posterior(self, x: Tensor) -> Gaussian:
        return self.posterior_and_b(x)[0]

    def means(self, batch: Batch) -> dict[str, Tensor]:
        posterior, b = self.posterior_and_b(batch.x)
        return {"z": posterior.mean, "b": b}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior, b = self.posterior_and_b(batch.x)
        latent = torch.cat([self.sample(posterior), b], 1)
        joint = self.gather(latent)
        shuffled = shuffle_blocks(joint.split([self.latents, self.logits], 1))
        # A single logit is that of group 1, against a zero for group 0.
        logits = pad(b, (self.groups - self.logits, 0))
        return {
            "reconstruction": self.decoder.error(latent, batch.x),
            **self.kl_terms(posterior.kl()),
            "sensitive": self.sensitive_weight * cross_entropy(logits, batch.s),
            "total_correlation": self.tc_weight * self.discriminator.frozen(joint).mean(),
            "discriminator": discriminator_loss(*self.discriminator.real_and_shuffled(joint, shuffled)),
        }
