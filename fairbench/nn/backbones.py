"""The encoder and decoder that suit a description of the data."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from torch import nn

from fairbench.errors import FairbenchError
from fairbench.nn import convolutional
from fairbench.nn.decoders import ImageDecoder, TableDecoder
from fairbench.nn.heads import mlp

BackboneName = Literal["mlp", "conv", "resnet18"]


class Backbone:
    """Builds networks. `hidden` is an MLP's widths or the small convolutional encoder's channels."""

    def __init__(self, name: BackboneName, hidden: Sequence[int] | None, data: dict[str, Any]) -> None:
        self.name = name
        self.data = data
        self.images = "shape" in data
        self.hidden = hidden or (
            (16, 32, 64, 128) if name == "conv" else (256, 256) if self.images else (128, 64)
        )
        self.inputs = math.prod(data["shape"]) if self.images else data["numeric"] + sum(data["categories"])
        self.norm = nn.BatchNorm1d if self.images else None
        if min(self.hidden) < 1:
            raise FairbenchError(f"Each hidden width must be at least 1, and these are {self.hidden}.")
        if name != "mlp":
            if not self.images:
                raise FairbenchError(f"The '{name}' backbone reads images. Use 'mlp' for a table.")
            self.size = data["shape"][-1]
            step = 32 if name == "resnet18" else max(8, 2 ** len(self.hidden))
            if self.size % step:
                raise FairbenchError(f"The '{name}' backbone needs a multiple of {step} px, not {self.size}.")

    def trunk(self) -> tuple[nn.Module, int]:
        """The encoder without its last linear layer, and the width of its features."""
        if self.name == "resnet18":
            return convolutional.resnet_trunk()
        if self.name == "conv":
            return convolutional.small_trunk(self.hidden, self.size)
        *layers, _ = mlp([self.inputs, *self.hidden, 1], norm=self.norm)
        return nn.Sequential(nn.Flatten(), *layers), self.hidden[-1]

    def encoder(self, outputs: int) -> nn.Module:
        trunk, width = self.trunk()
        return nn.Sequential(trunk, nn.Linear(width, outputs))

    def decoder(self, latents: int) -> ImageDecoder | TableDecoder:
        if self.name != "mlp":
            build = convolutional.resnet_decoder if self.name == "resnet18" else convolutional.small_decoder
            return ImageDecoder(build(latents, self.size), self.data["shape"])
        layers = mlp([latents, *reversed(self.hidden), self.inputs], norm=self.norm)
        if self.images:
            return ImageDecoder(
                nn.Sequential(*layers, nn.Unflatten(1, self.data["shape"])), self.data["shape"]
            )
        return TableDecoder(nn.Sequential(*layers), self.data["categories"])
