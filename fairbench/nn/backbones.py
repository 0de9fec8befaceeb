"""The encoder and decoder that suit a description of the data."""

from collections.abc import Sequence
from typing import Literal

from torch import nn

from fairbench.catalog.cards import PHOTOGRAPH
from fairbench.data.description import Description
from fairbench.errors import FairbenchError
from fairbench.nn import convolutional
from fairbench.nn.bins import MOST_INPUTS, Bins
from fairbench.nn.decoders import ImageDecoder, TableDecoder
from fairbench.nn.heads import mlp
from fairbench.nn.pretrained import pretrained_trunk

BackboneName = Literal["mlp", "conv", "pooled", "resnet18", "pretrained"]

CHANNELS = {"conv": (16, 32, 64, 128), "pooled": (16, 48, 96)}
IMAGE_WIDTHS, TABLE_WIDTHS = (256, 256), (128, 64)
IMAGENET_RESNET = "resnet18.a1_in1k"


class Backbone:
    """Builds networks. `Method` documents the arguments; `pretrained` is a name and its dropped stages."""

    def __init__(
        self,
        name: BackboneName,
        hidden: Sequence[int] | None,
        data: Description,
        bins: int = 0,
        decoder_scale: float = 1.0,
        pretrained: tuple[str, int] = (IMAGENET_RESNET, 0),
    ) -> None:
        if not decoder_scale > 0 or pretrained[1] < 0:
            raise FairbenchError("decoder_scale must be above 0, and dropped_stages 0 or more.")
        self.name = name
        self.decoder_scale = decoder_scale
        self.pretrained = pretrained
        self.data = data
        self.images = data.shape is not None
        self.hidden = hidden or CHANNELS.get(name, IMAGE_WIDTHS if self.images else TABLE_WIDTHS)
        self.inputs = data.inputs
        self.norm = nn.BatchNorm1d if self.images else None
        if min(self.hidden) < 1:
            raise FairbenchError(f"Each hidden width must be at least 1, and these are {self.hidden}.")
        if bins < 0 or (bins and self.images):
            raise FairbenchError(f"bins must be 0 or more for a table, and 0 for images, not {bins}.")
        self.bins = min(bins, MOST_INPUTS // data.numeric) if data.numeric else 0
        self.decodes_by_mlp = name == "mlp"
        if name != "mlp":
            if not self.images:
                raise FairbenchError(f"The '{name}' backbone reads images. Use 'mlp' for a table.")
            self.size = data.row_shape[-1]
            if data.row_shape != (3, self.size, self.size):
                raise FairbenchError(f"The '{name}' backbone needs square RGB images, not {data.shape}.")
            self.decodes_by_mlp = name == "pooled" and self.size < PHOTOGRAPH
            step = {"conv": max(8, 2 ** len(self.hidden)), "pooled": 8}.get(name, 32)
            if self.size % step and not self.decodes_by_mlp:
                raise FairbenchError(f"The '{name}' backbone needs a multiple of {step} px, not {self.size}.")
            if name == "pooled" and not convolutional.pooled_side(self.hidden, self.size):
                raise FairbenchError(f"{self.size} px is too small for {len(self.hidden)} pooled layers.")

    @property
    def is_large(self) -> bool:
        return self.name in ("resnet18", "pretrained")

    @property
    def title(self) -> str:
        """As a record names it."""
        return f"timm/{self.pretrained[0].removeprefix('timm/')}" if self.name == "pretrained" else self.name

    def trunk(self) -> tuple[nn.Module, int]:
        """The encoder without its last linear layer, and the width of its features."""
        if self.name == "pretrained":
            return pretrained_trunk(*self.pretrained, self.size)
        if self.name == "resnet18":
            return convolutional.resnet_trunk()
        if self.name != "mlp":
            build = convolutional.small_trunk if self.name == "conv" else convolutional.pooled_trunk
            return build(self.hidden, self.size)
        binned = self.data.numeric if self.bins > 1 else 0
        *layers, _ = mlp([self.inputs + binned * (self.bins - 1), *self.hidden, 1], norm=self.norm)
        return nn.Sequential(Bins(binned, self.bins) if binned else nn.Flatten(), *layers), self.hidden[-1]

    def encoder(self, outputs: int) -> nn.Module:
        trunk, width = self.trunk()
        return nn.Sequential(trunk, nn.Linear(width, outputs))

    def scaled(self, width: int) -> int:
        return max(1, round(self.decoder_scale * width))

    def decoder(self, latents: int) -> ImageDecoder | TableDecoder:
        if not self.decodes_by_mlp:
            build = convolutional.resnet_decoder if self.is_large else convolutional.small_decoder
            return ImageDecoder(build(latents, self.size, self.scaled(32)), self.data.row_shape)
        widths = list(map(self.scaled, self.hidden if self.name == "mlp" else IMAGE_WIDTHS))
        layers = mlp([latents, *reversed(widths), self.inputs], norm=self.norm)
        if self.images:
            return ImageDecoder(
                nn.Sequential(*layers, nn.Unflatten(1, self.data.row_shape)), self.data.row_shape
            )
        return TableDecoder(nn.Sequential(*layers), list(self.data.categories))
