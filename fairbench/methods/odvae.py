from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.losses.adversarial import divergence_from_uniform
from fairbench.methods.autoencoder import Autoencoder
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.heads import Head


class ODVAE(Autoencoder):
    """Orthogonal disentanglement, with a decoder added. Releases z_y.

    Sarhan et al., ECCV 2020: https://arxiv.org/abs/2003.05707

    One trunk feeds the Gaussian blocks [z_x, z_y, z_a]; z_a reads it detached. Heads predict y from z_y and
    s from z_a. The head for s, shown z_y, should be uniform, and the priors of z_y and z_a have orthogonal
    means. There is no adversary:

        reconstruction + KL(z_x)
            + w [CE_y + CE_s + l_E KL(head_s(z_y) || uniform) + l_OD (KL(z_y) + KL(z_a))]

    The bracket is the source's whole objective. The decoder, z_x and w are added, because the FADES paper
    reconstructs images with this method. l_E and l_OD grow with the share of training that is done, where
    the source counts epochs in thirties.

    Args:
        code_size: The size of each of z_y and z_a. By default a quarter of the latents.
        head_hidden: The width of the heads' two hidden layers.
        label_weight: w.
        entropy_weight: l_E at the start.
        prior_weight: l_OD at the start.
        entropy_growth: The factor by which l_E changes over the whole of training.
        prior_growth: The same for l_OD.
        detached: If not, z_a also trains the trunk, so that what the decoder needs of s can reach it.

    Example:
        >>> method = ODVAE(data=describe(x, y, s), entropy_weight=3)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 8])
    """

    card = MethodCard(
        name="odvae",
        title="ODVAE",
        version=1,
        position=4,
        presets={
            "table": Preset(
                settings={"prior_weight": 0.01},
                search={"entropy_weight": [0, 3, 30, 1000], "weight_decay": [0, 1]},
                space={
                    "entropy_weight": Range(0.1, 1000),
                    "prior_weight": Range(0.01, 3),
                    "code_size": Range(1, 8, whole=True),
                    "release": ["mean", "sample"],
                },
            ),
            "images": Preset(
                settings={
                    "code_size": 16,
                    "label_weight": 10000,
                    "entropy_weight": 0.1,
                    "prior_weight": 0.001,
                },
                search={"entropy_weight": [0.1, 1, 10]},
                space={
                    "entropy_weight": Range(0.1, 100),
                    "prior_weight": Range(0.0003, 0.1),
                    "release": ["mean", "sample"],
                },
                wide={"code_size": [16, 4, 2]},
            ),
            "images/paper": Preset(
                settings={"code_size": 32, "head_hidden": 256},
                search={"entropy_weight": [0, 0.1, 1, 10], "prior_weight": [0.01, 0.063]},
            ),
            "small-images": Preset(
                settings={"label_weight": 300, "prior_weight": 0.003},
                search={"label_weight": [300, 600], "weight_decay": [0.05, 0.3]},
                space={"entropy_weight": Range(0.03, 10), "prior_weight": Range(0.001, 0.03)},
                wide={"label_weight": [300, 30, 1000], "detached": [False, True]},
            ),
        },
    )
    dial = "entropy_weight"
    released = "z_y"
    sensitive = "z_a"
    prior_mean: Tensor
    progress: Tensor

    def __init__(
        self,
        code_size: int | None = None,
        head_hidden: int = 64,
        label_weight: float = 30.0,
        entropy_weight: float = 0.55,
        prior_weight: float = 0.037,
        entropy_growth: float = 1.66,
        prior_growth: float = 0.8,
        detached: bool = True,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self.blocks = self.divide(("z_y", "z_a"), code_size)
        size = self.blocks["z_y"]
        self.encoder, width = self.backbone.trunk()
        self.to_x_and_y = nn.Linear(width, 2 * (self.latents - size))
        self.to_a = nn.Linear(width, 2 * size)
        self.decoder = self.backbone.decoder(self.latents)
        self.head_y = Head(size, head_hidden, head_hidden, self.classes)
        self.head_s = Head(size, head_hidden, head_hidden, self.groups)

        first_half = (torch.arange(size) < size / 2).float()
        means = [half / half.sum().clamp_min(1) for half in (first_half, 1 - first_half)]
        self.register_buffer("prior_mean", torch.cat([torch.zeros(self.blocks["z_x"]), *means]))
        self.register_buffer("progress", torch.zeros(()))
        self.label_weight = label_weight
        self.entropy_weight = entropy_weight
        self.prior_weight = prior_weight
        self.entropy_growth = entropy_growth
        self.prior_growth = prior_growth
        self.detached = detached

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self.progress.fill_(self.steps_done)

    def posterior(self, x: Tensor) -> Gaussian:
        features = self.encoder(x)
        outputs = self.to_x_and_y(features), self.to_a(features.detach() if self.detached else features)
        parts = map(Gaussian.from_output, outputs)
        return Gaussian(*(torch.cat(halves, 1) for halves in zip(*parts, strict=True)))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        z = self.sample(posterior)
        _, z_y, z_a = z.split(self.sizes, 1)
        kl = self.kl_terms(posterior.kl(self.prior_mean))
        w = self.label_weight
        l_e = self.entropy_weight * self.entropy_growth**self.progress
        l_od = self.prior_weight * self.prior_growth**self.progress
        return {
            "reconstruction": self.decoder.error(z, batch.x),
            "kl_z_x": kl["kl_z_x"],
            "kl_z_y": w * l_od * kl["kl_z_y"],
            "kl_z_a": w * l_od * kl["kl_z_a"],
            "target": w * cross_entropy(self.head_y(z_y), batch.y),
            "sensitive": w * cross_entropy(self.head_s(z_a), batch.s),
            "entropy": w * l_e * divergence_from_uniform(self.head_s(z_y).float()),
        }
