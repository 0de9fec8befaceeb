import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, one_hot

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.errors import FairbenchError, UnfitError
from fairbench.losses.discrepancy import between_groups, mean_discrepancy
from fairbench.losses.likelihood import negative_log_likelihood
from fairbench.losses.precision import float32
from fairbench.methods.base import Release
from fairbench.methods.null_sampler import NullSampler
from fairbench.nn.conditioned_flow import ConditionedFlow

FEATURES, PIXELS, COARSE_SIDE = 16, 200, 8
"""The statistic has so many random features of about so many pixels, and pools z_y to this side."""
GOLDEN = (5**0.5 - 1) / 2


class PixelINN(NullSampler):
    """Null-sampling by an exact bijection of the image. Releases the null-sample, and never sees y.

    Kehrenberg et al., ECCV 2020: https://arxiv.org/abs/2008.05248

    z_s is a few pixels plus a summary of all the others, and conditions the flow of those others to z_y.
    K is the variance between groups, less its sampling part, of each image's mean random Fourier features
    of its z_y pixels. With spatial couplings, K also has the groups' MMD^2 on a coarse map of z_y:

        negative log-likelihood / dim(z) + lambda K

    Departures: the flow is not the authors' Glow, which `inn` has as `flow_on: pixels`, and K takes the
    place of their adversaries.

    Args:
        penalty_weight: lambda.
        adversaries: If above 0, so many adversaries take the place of K, as in the paper.
        head_hidden: The widths of an adversary's hidden layers.
        sensitive_pixels: The pixels that z_s takes. It has three latents for each.
        depth: Spatial couplings. With none, the flow can only recolour an image.
        flow_hidden: The width of the flow's networks.
        release: The null-sample.

    Example:
        >>> images = torch.rand(200, 3, 8, 8) * 2 - 1
        >>> method = PixelINN(data=describe(images, y, s))
        >>> trainer.fit(method, DataLoader(TensorDataset(images, y, s), 64))
        >>> method(images).shape
        torch.Size([200, 3, 8, 8])
    """

    card = MethodCard(
        name="inn-pixels",
        version=2,
        position=7,
        ignores=("hidden", "latents", "decoder_scale", "pixel_weight", "squared_share"),
        presets={
            "images/null-sampling": Preset(
                settings={"depth": 2, "flow_hidden": 32, "lr": 0.005, "beta2": 0.95},
                space={"penalty_weight": Range(0.3, 300), "lr": Range(0.002, 0.02)},
                wide={"trainer.max_steps": [800]},
            ),
            "small-images/null-sampling": Preset(
                settings={"lr": 0.015, "beta2": 0.95},
                space={"penalty_weight": Range(20, 300), "lr": Range(0.005, 0.03)},
                wide={"trainer.max_steps": [2500]},
                starts_slowly=True,
            ),
        },
    )
    variants = (
        MethodCard(
            name="inn-pixels-adversary",
            position=7,
            follows="inn-pixels",
            fixed={"adversaries": 3},
            presets={
                "small-images/null-sampling": Preset(
                    settings={"penalty_weight": 0.1, "adversary_lr": 0.001, "head_hidden": [64]},
                    space={"penalty_weight": Range(0.01, 10), "lr": Range(0.005, 0.03)},
                    wide={"trainer.max_steps": [2500]},
                    starts_slowly=True,
                ),
            },
        ),
    )
    dial = "penalty_weight"
    dither: Tensor

    def __init__(
        self,
        penalty_weight: float = 30.0,
        adversaries: int = 0,
        head_hidden: Sequence[int] = (128,),
        sensitive_pixels: int = 1,
        depth: int = 0,
        flow_hidden: int = 64,
        release: Release = "preimage",
        **shared: Any,
    ) -> None:
        super().__init__(release=release, **shared)
        shape = self.data.shape
        if not shape or shape[0] != 3 or shape[1] != shape[2] or shape[1] % COARSE_SIDE:
            raise UnfitError(f"it needs square RGB images, of a multiple of {COARSE_SIDE} px.")
        if min(depth, adversaries, flow_hidden - 1) < 0:
            raise FairbenchError("depth and adversaries start at 0, and flow_hidden at 1.")
        self.latents = math.prod(shape)
        self.oppose(3 * sensitive_pixels, adversaries, head_hidden)
        self.flow = ConditionedFlow(self.data.row_shape, sensitive_pixels, depth, flow_hidden)
        self.penalty_weight = penalty_weight
        evenly = (torch.arange(self.latents, dtype=torch.double) * GOLDEN).frac().float().view(shape)
        self.register_buffer("dither", (evenly - 0.5) / 127.5, persistent=False)
        self.caveat = "Its flow is this project's own, and reads pixels. " + (
            "The paper's adversaries keep s out of z_y."
            if adversaries
            else "A kernel statistic takes the place of the paper's adversaries."
        )

    @property
    def replayable(self) -> bool:
        return False  # A matrix exponential reads its norm on the CPU.

    def start_at(self, x: Tensor) -> None:
        """It has no decoder, and no use for the backbone."""

    def prefers_bfloat16(self, on_gpu: bool) -> bool:
        return False

    def flow_output(self, h: Tensor) -> Tensor:
        """Adds a fixed pattern of under half an 8-bit step. Rounding could otherwise turn a trace of s into
        a whole step of the entire background, which a classifier learns in place of y.
        """
        return super().flow_output(h + self.dither)

    def statistic(self, z_y: Tensor, s: Tensor) -> Tensor:
        pixels, groups = z_y.unflatten(1, (3, -1)), one_hot(self.gather(s), self.groups).float()
        # Drawn anew at each step, so that the flow cannot fit the features in place of the kernel.
        frequencies = (
            torch.randn(3, FEATURES, device=s.device)
            * torch.linspace(-1, 0, FEATURES, device=s.device).exp2()
        )
        step = (pixels.shape[2] // PIXELS) | 1  # Odd, so that it meets every column.
        angles = pixels[:, :, ::step].mT @ frequencies
        features = (angles + 2 * math.pi * torch.rand(FEATURES, device=s.device)).cos().mean(1)
        statistic = between_groups(self.gather(features), groups)
        if self.flow.couplings:
            image = self.flow.image_of(pixels)
            coarse = self.gather(avg_pool2d(image, image.shape[-1] // COARSE_SIDE).flatten(1))
            # In units of its spread, or the flow could shrink the coarse map to lower the MMD.
            statistic = statistic + mean_discrepancy(coarse / coarse.var(0).sum().sqrt(), groups, 2.0)
        return statistic

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        with float32(batch.x):
            z, log_det = self.flow(self.dequantised(batch.x, self.noise(batch.x, torch.rand)))
            nll = {"nll": negative_log_likelihood(z, log_det)}
            if self.adversaries:
                return nll | self.adversarial_terms(z, batch.s, self.penalty_weight)
            return nll | {"kernel": self.penalty_weight * self.statistic(z[:, : self.blocks["z_y"]], batch.s)}
