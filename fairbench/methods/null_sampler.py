"""What the invertible networks share: a bijection to [z_y, z_s], and adversaries that read z_y."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fairbench.data.split import Batch
from fairbench.errors import FairbenchError
from fairbench.losses.adversarial import adversary_loss
from fairbench.methods.autoencoder import Autoencoder
from fairbench.nn.heads import Adversary


class NullSampler(Autoencoder):
    """A flow whose last latents take s. Zeroing them and inverting gives an input without s.

    Args:
        bits: The depth to which a flow on pixels quantises each colour, before it adds uniform noise.
        reset_chance: The chance, at each step, that an adversary starts afresh.
    """

    trains_on_y = False
    released = "z_y"
    sensitive = "z_s"
    flow: Any
    adversaries: Any

    def __init__(self, bits: int = 5, reset_chance: float = 1 / 5000, **shared: Any) -> None:
        super().__init__(**shared)
        if not 1 <= bits <= 8:
            raise FairbenchError(f"bits must be from 1 to 8, not {bits}.")
        self.bins = 2**bits
        self.reset_chance = reset_chance

    def oppose(self, sensitive_size: int, adversaries: int, hidden: Sequence[int]) -> None:
        """Divide the latents, and build the adversaries."""
        if not 0 < sensitive_size < self.latents:
            raise FairbenchError(f"sensitive_size must be from 1 to {self.latents - 1}.")
        self.blocks = {"z_y": self.latents - sensitive_size, "z_s": sensitive_size}
        self.adversaries = nn.ModuleList(
            Adversary(self.blocks["z_y"], *hidden, self.groups) for _ in range(adversaries)
        )

    def dequantised(self, x: Tensor, within: Tensor | float) -> Tensor:
        """Each pixel at the share `within` of its bin, still in [-1, 1]."""
        index = ((x + 1) * 127.5).round().div(256 // self.bins, rounding_mode="floor")
        return (index + within) * (2 / self.bins) - 1

    def flow_input(self, x: Tensor) -> Tensor:
        return self.dequantised(x, 0.5)

    def z_y(self, h: Tensor) -> Tensor:
        return self.flow(h)[0][:, : self.blocks["z_y"]]

    def code(self, x: Tensor) -> Tensor:
        return self.z_y(self.flow_input(x))

    def means(self, batch: Batch) -> dict[str, Tensor]:
        z, _ = self.flow(self.flow_input(batch.x))
        return dict(zip(self.blocks, z.split(self.sizes, 1), strict=True))

    def flow_output(self, h: Tensor) -> Tensor:
        return h.clamp(-1, 1)

    def decode(self, codes: dict[str, Tensor]) -> Tensor:
        return self.flow_output(self.flow.inverse(torch.cat(list(codes.values()), 1)))

    def adversarial_terms(self, z: Tensor, s: Tensor, weight: float) -> dict[str, Tensor]:
        z_y, s = self.gather(z[:, : self.blocks["z_y"]]), self.gather(s)
        fooled = torch.stack([adversary_loss(adversary.frozen(z_y), s) for adversary in self.adversaries])
        learnt = torch.stack([adversary_loss(adversary.learning(z_y), s) for adversary in self.adversaries])
        return {"reversal": -weight * fooled.mean(), "adversary": learnt.mean()}

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        for adversary, draw in zip(self.adversaries, torch.rand(len(self.adversaries)).tolist(), strict=True):
            if draw < self.reset_chance:
                adversary.reset()
