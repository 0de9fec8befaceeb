from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.losses.adversarial import adversary_loss, confusion
from fairbench.methods.autoencoder import Autoencoder
from fairbench.nn.heads import Adversary, Head


class GVAE(Autoencoder):
    """Guided VAE, guided by both labels as in the FADES paper. Releases z_y.

    Ding et al., CVPR 2020: https://arxiv.org/abs/2004.01255

    The latent is [z_x, z_y, z_a]. Heads predict y from z_y and s from z_a (excitation). An adversary for
    each label reads all the other blocks, and the encoder pushes its output to uniform (inhibition):

        reconstruction + KL + w (CE_y + CE_s) + l (CE(adv_y, uniform) + CE(adv_s, uniform))

    Departures: the source's three steps are one, heads and adversaries have no BatchNorm, adversaries are
    given the base rates, and inhibition has a weight of its own where the source has l = w.

    Args:
        code_size: The size of each of z_y and z_a. By default a quarter of the latents.
        head_hidden: The width of the two hidden layers of heads and adversaries.
        label_weight: w.
        inhibition_weight: l.

    Example:
        >>> method = GVAE(data=describe(x, y, s), inhibition_weight=100)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 8])
    """

    card = MethodCard(
        name="gvae",
        title="GVAE",
        version=1,
        position=2,
        presets={
            "table": Preset(
                settings={"adversary_lr": 0.01, "label_weight": 50},
                search={"inhibition_weight": [0, 10, 100, 10000], "weight_decay": [0, 1]},
                space={
                    "inhibition_weight": Range(10, 100_000),
                    "label_weight": Range(10, 1000),
                    "code_size": Range(1, 8, whole=True),
                    "release": ["mean", "sample"],
                },
            ),
            "images": Preset(
                settings={
                    "adversary_lr": 0.005,
                    "code_size": 16,
                    "head_hidden": 64,
                    "label_weight": 10000,
                    "inhibition_weight": 3000,
                },
                search={"inhibition_weight": [300, 3000, 30000]},
                space={
                    "inhibition_weight": Range(300, 300_000),
                    "label_weight": Range(1000, 30_000),
                    "release": ["mean", "sample"],
                },
                wide={"code_size": [16, 4, 2]},
            ),
            "images/paper": Preset(
                settings={"adversary_lr": 0.001, "code_size": 32, "head_hidden": 256},
                search={"inhibition_weight": [0, 200, 1000, 10000], "label_weight": [1000, 4000]},
            ),
            "small-images": Preset(
                settings={"label_weight": 600},
                search={"label_weight": [300, 600], "weight_decay": [0.05, 0.3]},
                space={"inhibition_weight": Range(3, 1000), "label_weight": Range(100, 2000)},
            ),
        },
    )
    dial = "inhibition_weight"
    released = "z_y"
    sensitive = "z_a"

    def __init__(
        self,
        code_size: int | None = None,
        head_hidden: int = 32,
        label_weight: float = 30.0,
        inhibition_weight: float = 30.0,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self.blocks = self.divide(("z_y", "z_a"), code_size)
        size = self.blocks["z_y"]
        self.encoder = self.backbone.encoder(2 * self.latents)
        self.decoder = self.backbone.decoder(self.latents)
        self.head_y = Head(size, head_hidden, head_hidden, self.classes)
        self.head_s = Head(size, head_hidden, head_hidden, self.groups)
        widths = (self.latents - size, head_hidden, head_hidden)
        self.adversary_y = Adversary(*widths, self.classes)
        self.adversary_s = Adversary(*widths, self.groups)
        self.label_weight = label_weight
        self.inhibition_weight = inhibition_weight

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        z = self.sample(posterior)
        z_x, z_y, z_a = self.gather(z).split(self.sizes, 1)
        y, s = self.gather(batch.y), self.gather(batch.s)
        not_y, not_s = torch.cat([z_x, z_a], 1), torch.cat([z_x, z_y], 1)
        return {
            "reconstruction": self.decoder.error(z, batch.x),
            **self.kl_terms(posterior.kl()),
            "target": self.label_weight * cross_entropy(self.head_y(z_y), y),
            "sensitive": self.label_weight * cross_entropy(self.head_s(z_a), s),
            "inhibition_y": self.inhibition_weight * confusion(self.adversary_y.frozen(not_y)),
            "inhibition_s": self.inhibition_weight * confusion(self.adversary_s.frozen(not_s)),
            "adversary_y": adversary_loss(self.adversary_y.learning(not_y), y),
            "adversary_s": adversary_loss(self.adversary_s.learning(not_s), s),
        }
