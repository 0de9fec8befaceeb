import math
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn

from fairbench.data.split import Batch
from fairbench.errors import FairbenchError
from fairbench.losses.adversarial import adversary_loss
from fairbench.losses.likelihood import negative_log_likelihood
from fairbench.methods.autoencoder import Autoencoder
from fairbench.methods.schedule import Stage
from fairbench.nn.flows import Chain, PixelFlow, vector_flow
from fairbench.nn.heads import Adversary


class INN(Autoencoder):
    """The null-sampling invertible network (Kehrenberg et al., ECCV 2020). Releases z_y, and never sees y.

    A bijection f(x) = [z_y, z_s] keeps everything, and adversaries drive s out of z_y and so into the few
    latents of z_s. The null-sample f^-1([z_y, 0]) is then an input without s; `release: preimage` gives it.

        NLL / dim(z) - lambda mean_k CE(adv_k(z_y), s)

    On `code`, the flow reads a frozen autoencoder's standardised code, which the first stage of the same
    `fit` trains. Only the flow on `pixels` loses no information. Departures: the flow on pixels has Glow's
    normalisation, the adversaries are plain MLPs, and the autoencoder's code gets noise.

    Args:
        flow_on: What the flow reads. `pixels` ignores `backbone`, `hidden` and `latents`.
        sensitive_size: The size of z_s. It should have room for s and for no more.
        depth: Coupling steps; on pixels, for each level.
        flow_hidden: The width of the couplings' networks.
        levels: How often the flow on pixels halves the image.
        bits: The depth to which the flow on pixels quantises each colour, before it adds uniform noise.
        autoencoder_share: The share of the steps that train the autoencoder.
        code_noise: The deviation of the noise on its code while it trains, which keeps the code smooth.
        flow_noise: The same while the flow trains. It dequantises a code that lies in clusters.
        reversal_weight: lambda.
        adversaries: The size of the ensemble.
        head_hidden: The widths of an adversary's hidden layers. With none it is linear.
        reset_chance: The chance, at each step, that an adversary starts afresh.
    """

    name = "inn"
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
            shape = self.backbone.data.get("shape")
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
            self.flow = PixelFlow(self.backbone.data["shape"], levels, depth, flow_hidden)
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
        z, log_det = self.flow(h)
        z_y, s = self.gather(z[:, : self.blocks["z_y"]]), self.gather(batch.s)
        fooled = torch.stack([adversary_loss(adversary.frozen(z_y), s) for adversary in self.adversaries])
        learnt = torch.stack([adversary_loss(adversary.learning(z_y), s) for adversary in self.adversaries])
        return {
            "nll": negative_log_likelihood(z, log_det),
            "reversal": -self.reversal_weight * fooled.mean(),
            "adversary": learnt.mean(),
        }

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        for adversary, draw in zip(self.adversaries, torch.rand(len(self.adversaries)).tolist(), strict=True):
            if draw < self.reset_chance:
                adversary.reset()
