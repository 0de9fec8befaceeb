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
from fairbench.losses.likelihood import negative_log_likelihood
from fairbench.losses.precision import float32
from fairbench.methods.null_sampler import NullSampler
from fairbench.nn.flows import Chain, Discriminant, PixelFlow, vector_flow
from fairbench.nn.noise import RowNoise
from fairbench.training.schedule import Stage


class INN(NullSampler):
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
        autoencoder_share: The share of the steps that train the autoencoder.
        code_noise: The deviation of the noise on its latent while it trains, which keeps that smooth.
        flow_noise: The same while the flow trains. It dequantises a latent that lies in clusters.
            `release: sample` adds it too, and so releases z_y as the adversaries saw it.
        whitened: Whether the flow on a code starts as the best linear one, found in closed form: it whitens
            the code, and gives z_s the axes on which the groups' means differ. That is not in the paper.
        flow_rate: Multiplies `lr` and `adversary_lr` in the flow's stage.
        reversal_weight: lambda.
        adversaries: The size of the ensemble.
        head_hidden: The widths of an adversary's hidden layers. With none it is linear.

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
                    "release": ["mean", "sample"],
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
                space={
                    "reversal_weight": Range(0.01, 3),
                    "flow_noise": Range(0.2, 1.5),
                    "release": ["mean", "sample"],
                },
                wide={"whitened": [True, False], "flow_rate": [1, 0.1], "depth": [1, 2]},
            ),
            "images/null-sampling": Preset(
                settings={
                    "adversary_lr": 0.05,
                    "autoencoder_share": 0.9,
                    "whitened": True,
                    "flow_rate": 0.1,
                    "depth": 1,
                    "reversal_weight": 0.5,
                },
                space={
                    "reversal_weight": Range(0.1, 10),
                    "flow_noise": Range(0.1, 0.5),
                    "release": ["mean", "sample"],
                },
                wide={"whitened": [True, False]},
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
                space={"reversal_weight": Range(0.2, 4), "flow_noise": Range(0.05, 0.5)},
                wide={"whitened": [False, True]},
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
    variants = (
        MethodCard(
            name="inn-strict",
            title="INN, strict",
            position=7,
            follows="inn",
            fixed={"head_hidden": [64, 64]},
            presets={
                "table/null-sampling": Preset(
                    settings={"adversary_lr": 0.01, "lr": 0.002, "flow_hidden": 64, "flow_noise": 0.35},
                    space={
                        "reversal_weight": Range(1, 30),
                        "flow_noise": Range(0.1, 0.8),
                        "release": ["sample", "mean"],
                    },
                    wide={"latents": [8, 16, 12], "depth": [2, 1, 4], "whitened": [True, False]},
                    starts_slowly=True,
                )
            },
        ),
    )
    dial = "reversal_weight"
    flow: Chain | PixelFlow

    def __init__(
        self,
        flow_on: Literal["code", "pixels"] = "code",
        sensitive_size: int = 1,
        depth: int = 4,
        flow_hidden: int = 64,
        levels: int = 3,
        autoencoder_share: float = 0.4,
        code_noise: float = 0.2,
        flow_noise: float = 0.2,
        reversal_weight: float = 1.0,
        adversaries: int = 1,
        head_hidden: Sequence[int] = (128, 128),
        whitened: bool = False,
        flow_rate: float = 1.0,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        if min(depth, flow_hidden, levels, adversaries) < 1:
            raise FairbenchError("depth, flow_hidden, levels and adversaries start at 1.")
        if not 0 < autoencoder_share < 1:
            raise FairbenchError(f"autoencoder_share must be between 0 and 1, not {autoencoder_share}.")
        if not flow_rate >= 0:
            raise FairbenchError(f"flow_rate must be 0 or more, not {flow_rate}.")
        self.on_pixels = flow_on == "pixels"
        if self.on_pixels:
            shape = self.data.shape
            if not shape or shape[1] % 2**levels:
                raise FairbenchError(f"A flow on pixels needs images of a multiple of {2**levels} px.")
            self.latents = math.prod(shape)
        self.oppose(sensitive_size, adversaries, head_hidden)
        if self.on_pixels:
            self.flow = PixelFlow(self.data.row_shape, levels, depth, flow_hidden)
        else:
            standardise = nn.BatchNorm1d(self.latents, affine=False)
            self.encoder = nn.Sequential(self.backbone.encoder(self.latents), standardise)
            self.decoder = self.backbone.decoder(self.latents)
            self.flow = vector_flow(self.latents, depth, flow_hidden, whitened)
            self.stages = [
                Stage(autoencoder_share, [self.encoder, self.decoder]),
                Stage(1 - autoencoder_share, [self.flow, self.adversaries], flow_rate),
            ]
        self.caveat = "Its flow reads " + ("pixels." if self.on_pixels else "a frozen autoencoder's code.")
        if whitened and not self.on_pixels:
            self.caveat += " It starts as the best linear flow, found in closed form."
        self.code_noise = code_noise
        self.flow_noise = flow_noise
        self.reversal_weight = reversal_weight

    def start_at(self, x: Tensor) -> None:
        if isinstance(self.flow, PixelFlow):
            self.flow.start_at(self.dequantised(x, torch.rand_like(x)))
        else:
            super().start_at(x)

    def enter(self, stage: int) -> None:
        begins = stage > self.stage
        super().enter(stage)
        if begins and isinstance(self.flow, Chain) and isinstance(first := self.flow[0], Discriminant):
            rows = self.dataset.training_rows(labelled=False).resampled()
            with torch.no_grad():
                codes = rows.mapped(lambda batch: self.flow_input(batch.x), self.device)
            first.start_at(codes, rows.s, self.flow_noise)

    def prefers_bfloat16(self, on_gpu: bool) -> bool:
        return super().prefers_bfloat16(on_gpu) and not self.on_pixels

    def flow_input(self, x: Tensor) -> Tensor:
        return super().flow_input(x) if self.on_pixels else self.encoder(x).float()

    def flow_output(self, h: Tensor) -> Tensor:
        return super().flow_output(h) if self.on_pixels else self.decoder(h)

    def release_of(self, x: Tensor, noise: RowNoise | None) -> Tensor:
        if noise is None or self.on_pixels:
            return super().release_of(x, noise)
        return self.z_y(self.flow_input(x) + self.flow_noise * noise(x, self.latents))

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
        terms = self.adversarial_terms(z, batch.s, self.reversal_weight)
        return {"nll": negative_log_likelihood(z, log_det), **terms}
