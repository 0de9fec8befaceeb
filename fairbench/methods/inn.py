import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch, Split
from fairbench.errors import FairbenchError
from fairbench.losses.adversarial import adversary_loss
from fairbench.losses.likelihood import negative_log_likelihood
from fairbench.losses.precision import float32
from fairbench.methods.autoencoder import Autoencoder
from fairbench.nn.flows import Chain, PixelFlow, vector_flow
from fairbench.nn.heads import Adversary
from fairbench.training.schedule import Stage


class INN(Autoencoder):
    """The null-sampling invertible neural network. Releases z_y, and never sees y.

    Kehrenberg et al., ECCV 2020: https://arxiv.org/abs/2008.05248

    A bijection f(x) = [z_y, z_s] keeps everything, and adversaries drive s out of z_y and so into the few
    latents of z_s. The null-sample f^-1([z_y, 0]) is then an input without s; `release: preimage` gives it.

        negative log-likelihood / dim(z) - lambda mean_k CE(adv_k(z_y), s)

    On `code`, the flow reads a frozen autoencoder's standardised latent, which the first stage of the same
    `fit` trains. Only the flow on `pixels` loses no information. Departures: the flow on pixels has Glow's
    normalisation, the adversaries are plain MLPs, and the autoencoder's latent gets noise.

    Args:
        flow_on: What the flow reads. `pixels` ignores `backbone`, `hidden` and `latents`.
        sensitive_size: The size of z_s. It should have room for s and for no more.
        depth: Coupling steps; on pixels, for each level.
        flow_hidden: The width of the couplings' networks.
        levels: How often the flow on pixels halves the image.
        bits: The depth to which the flow on pixels quantises each colour, before it adds uniform noise.
        autoencoder_share: The share of the steps that train the autoencoder.
        code_noise: The deviation of the noise on its latent while it trains, which keeps that smooth.
        flow_noise: The same while the flow trains. It dequantises a latent that lies in clusters.
        reversal_weight: lambda.
        adversaries: The size of the ensemble.
        head_hidden: The widths of an adversary's hidden layers. With none it is linear.
        reset_chance: The chance, at each step, that an adversary starts afresh.

    Example:
        >>> method = INN(data=describe(x, y, s), latents=6, sensitive_size=1)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 5])
    """

    card = MethodCard(
        name="inn",
        title="INN",
        version=1,
        position=7,
        presets={
            "table": Preset(
                settings={"lr": 0.006, "depth": 2, "head_hidden": [64, 64], "flow_noise": 0.7},
                search={"reversal_weight": [0, 0.1, 0.5, 10], "weight_decay": [0, 1]},
                space={
                    "reversal_weight": Range(0.01, 10),
                    "latents": Range(4, 32, whole=True),
                    "flow_noise": Range(0.05, 1),
                },
            ),
            "images": Preset(
                settings={
                    "adversary_lr": 0.006,
                    "autoencoder_share": 0.6,
                    "sensitive_size": 2,
                    "depth": 1,
                    "reversal_weight": 0.5,
                    "flow_noise": 0.6,
                },
                search={"reversal_weight": [0.1, 0.5, 2]},
                space={"reversal_weight": Range(0.03, 10), "flow_noise": Range(0.1, 1)},
            ),
            "images/paper": Preset(
                settings={"adversary_lr": 0.001},
                search={"reversal_weight": [0, 0.1, 0.5, 2], "flow_noise": [0.2, 0.7]},
            ),
            "small-images": Preset(
                settings={"adversary_lr": 0.01, "autoencoder_share": 0.7, "sensitive_size": 3},
                search={"reversal_weight": [0.2, 1], "weight_decay": [0.05, 0.3]},
            ),
            "table/null-sampling": Preset(
                settings={
                    "adversary_lr": 0.003,
                    "depth": 1,
                    "flow_hidden": 20,
                    "head_hidden": [],
                    "reset_chance": 0,
                    "autoencoder_share": 0.25,
                },
                search={"reversal_weight": [0.25, 0.5], "flow_noise": [0.4, 0.7]},
            ),
            "images/null-sampling": Preset(
                settings={
                    "adversary_lr": 0.01,
                    "autoencoder_share": 0.5,
                    "sensitive_size": 2,
                    "depth": 2,
                    "reversal_weight": 0.5,
                },
                length=2,
            ),
            "small-images/null-sampling": Preset(
                settings={
                    "release": "preimage",
                    "adversary_lr": 0.01,
                    "autoencoder_share": 0.5,
                    "sensitive_size": 3,
                    "flow_hidden": 128,
                },
                search={"reversal_weight": [0.5, 1]},
                length=2,
            ),
            "images/null-sampling/paper": Preset(
                settings={
                    "flow_on": "pixels",
                    "release": "preimage",
                    "lr": 0.0003,
                    "flow_hidden": 512,
                    "head_hidden": [512, 512],
                    "reversal_weight": 0.01,
                    "depth": 32,
                    "sensitive_size": 12,
                    "adversaries": 10,
                }
            ),
            "small-images/null-sampling/paper": Preset(
                settings={
                    "flow_on": "pixels",
                    "release": "preimage",
                    "lr": 0.0003,
                    "flow_hidden": 512,
                    "head_hidden": [512, 512],
                    "reversal_weight": 0.01,
                    "depth": 24,
                    "sensitive_size": 6,
                    "adversaries": 3,
                }
            ),
        },
    )
    trains_on_y = False
    dial = "reversal_weight"
    released = "z_y"
    sensitive = "z_s"
    flow: Chain | PixelFlow

    def __init__(
        self,
        flow_on: Literal["code", "pixels"] = "code",
        sensitive_size: int = 1,
        depth: int = 4,
        flow_hidden: int = 64,
        levels: int = 3,
        bits: int = 5,
        autoencoder_share: float = 0.4,
        code_noise: float = 0.2,
        flow_noise: float = 0.2,
        reversal_weight: float = 1.0,
        adversaries: int = 1,
        head_hidden: Sequence[int] = (128, 128),
        reset_chance: float = 1 / 5000,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        if min(depth, flow_hidden, levels, adversaries) < 1 or not 1 <= bits <= 8:
            raise FairbenchError("depth, flow_hidden, levels and adversaries start at 1, and bits is 1 to 8.")
        if not 0 < autoencoder_share < 1:
            raise FairbenchError(f"autoencoder_share must be between 0 and 1, not {autoencoder_share}.")
        self.on_pixels = flow_on == "pixels"
        if self.on_pixels:
            shape = self.data.shape
            if not shape or shape[1] % 2**levels:
                raise FairbenchError(f"A flow on pixels needs images of a multiple of {2**levels} px.")
            self.latents = math.prod(shape)
        if not 0 < sensitive_size < self.latents:
            raise FairbenchError(f"sensitive_size must be from 1 to {self.latents - 1}.")
        self.blocks = {"z_y": self.latents - sensitive_size, "z_s": sensitive_size}
        self.adversaries: Any = nn.ModuleList(
            Adversary(self.blocks["z_y"], *head_hidden, self.groups) for _ in range(adversaries)
        )
        if self.on_pixels:
            self.flow = PixelFlow(self.data.row_shape, levels, depth, flow_hidden)
        else:
            standardise = nn.BatchNorm1d(self.latents, affine=False)
            self.encoder = nn.Sequential(self.backbone.encoder(self.latents), standardise)
            self.decoder = self.backbone.decoder(self.latents)
            self.flow = vector_flow(self.latents, depth, flow_hidden)
            self.stages = [
                Stage(autoencoder_share, [self.encoder, self.decoder]),
                Stage(1 - autoencoder_share, [self.flow, self.adversaries]),
            ]
        self.caveat = "Its flow reads " + ("pixels." if self.on_pixels else "a frozen autoencoder's code.")
        self.bins = 2**bits
        self.code_noise = code_noise
        self.flow_noise = flow_noise
        self.reversal_weight = reversal_weight
        self.reset_chance = reset_chance

    def start_at(self, x: Tensor) -> None:
        if isinstance(self.flow, PixelFlow):
            self.flow.start_at(self.dequantised(x, torch.rand_like(x)))
        else:
            super().start_at(x)

    @property
    def prefers_bfloat16(self) -> bool:
        return super().prefers_bfloat16 and not self.on_pixels

    def dequantised(self, x: Tensor, within: Tensor | float) -> Tensor:
        """Each pixel at the share `within` of its bin, still in [-1, 1]."""
        index = ((x + 1) * 127.5).round().div(256 // self.bins, rounding_mode="floor")
        return (index + within) * (2 / self.bins) - 1

    def flow_input(self, x: Tensor) -> Tensor:
        return self.dequantised(x, 0.5) if self.on_pixels else self.encoder(x).float()

    def code(self, x: Tensor) -> Tensor:
        return self.flow(self.flow_input(x))[0][:, : self.blocks["z_y"]]

    def means(self, batch: Batch) -> dict[str, Tensor]:
        z, _ = self.flow(self.flow_input(batch.x))
        return dict(zip(self.blocks, z.split(self.sizes, 1), strict=True))

    def decode(self, codes: dict[str, Tensor]) -> Tensor:
        h = self.flow.inverse(torch.cat(list(codes.values()), 1))
        return h.clamp(-1, 1) if self.on_pixels else self.decoder(h)

    def views(self) -> dict[str, Callable[[Split], Tensor] | None]:
        def part(split: Split, block: str) -> Tensor:
            return torch.cat([self.means(batch)[block].cpu() for batch in split.batches(self.device)])

        views: dict[str, Callable[[Split], Tensor] | None] = {
            "z_y": partial(part, block="z_y"),
            "z_s": partial(part, block="z_s"),
            "x_y": partial(self.preimages, kept="z_y"),
            "x_s": partial(self.preimages, kept="z_s"),
        }
        return views | {"x_y" if self.release == "preimage" else "z_y": None}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self.on_pixels:
            h = self.dequantised(batch.x, self.noise(batch.x, torch.rand))
        elif self.stage == 0:
            h = self.flow_input(batch.x)
            return {"reconstruction": self.decoder.error(h + self.code_noise * self.noise(h), batch.x)}
        else:
            with torch.no_grad():
                h = self.flow_input(batch.x)
            h += self.flow_noise * self.noise(h)
        with nullcontext() if self.on_pixels else float32(h):  # The flow on a latent is small.
            z, log_det = self.flow(h)
        z_y, s = self.gather(z[:, : self.blocks["z_y"]]), self.gather(batch.s)
        fooled = torch.stack([adversary_loss(adversary.frozen(z_y), s) for adversary in self.adversaries])
        learnt = torch.stack([adversary_loss(adversary.learning(z_y), s) for adversary in self.adversaries])
        return {
            "nll": negative_log_likelihood(z, log_det),
            "reversal": -self.reversal_weight * fooled.mean(),
            "adversary": learnt.mean(),
        }

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        for adversary, draw in zip(self.adversaries, torch.rand(len(self.adversaries)).tolist(), strict=True):
            if draw < self.reset_chance:
                adversary.reset()
