"""The encoder and decoder that suit a description of the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from fairbench.errors import FairbenchError
from fairbench.losses.reconstruction import image_error, table_error
from fairbench.nn.heads import mlp

BackboneName = Literal["mlp", "conv", "resnet18"]


class Decoder(nn.Module):
    """Codes to inputs: images in [-1, 1], or a table's numeric values and category logits."""

    membership: Tensor | None

    def __init__(self, network: nn.Module, categories: list[int] | None = None) -> None:
        super().__init__()
        self.network = network
        membership = None
        if categories is not None:
            widths = torch.tensor(categories, dtype=torch.long)
            membership = torch.eye(len(categories)).repeat_interleave(widths, 0)
        self.register_buffer("membership", membership, persistent=False)

    def forward(self, z: Tensor) -> Tensor:
        return self.network(z).float()

    def error(self, z: Tensor, x: Tensor) -> Tensor:
        """The reconstruction loss."""
        if self.membership is None:
            return image_error(self(z), x)
        return table_error(self(z), x, self.membership)


@dataclass(frozen=True)
class Backbone:
    name: BackboneName
    hidden: Sequence[int]
    data: dict[str, Any]

    def __post_init__(self) -> None:
        if self.name != "mlp" and not self.images:
            raise FairbenchError(f"The '{self.name}' backbone reads images. Use 'mlp' for a table.")

    @property
    def images(self) -> bool:
        return "shape" in self.data

    @property
    def inputs(self) -> int:
        return (
            math.prod(self.data["shape"])
            if self.images
            else self.data["numeric"] + sum(self.data["categories"])
        )

    def trunk(self) -> tuple[nn.Module, int]:
        """The encoder without its last linear layer, and the width of its features."""
        *layers, _ = mlp([self.inputs, *self.hidden, 1], norm=nn.BatchNorm1d if self.images else None)
        return nn.Sequential(nn.Flatten(), *layers), self.hidden[-1]

    def encoder(self, outputs: int) -> nn.Module:
        trunk, width = self.trunk()
        return nn.Sequential(trunk, nn.Linear(width, outputs))

    def decoder(self, latents: int) -> Decoder:
        layers = mlp(
            [latents, *reversed(self.hidden), self.inputs], norm=nn.BatchNorm1d if self.images else None
        )
        if not self.images:
            return Decoder(nn.Sequential(*layers), self.data["categories"])
        return Decoder(nn.Sequential(*layers, nn.Tanh(), nn.Unflatten(1, self.data["shape"])))
