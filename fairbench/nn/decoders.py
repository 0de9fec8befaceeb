"""Decoders, each with the reconstruction loss that suits its output."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pixel_unshuffle

from fairbench.losses.reconstruction import PixelError, table_error


class TableDecoder(nn.Module):
    """Latents to a table's numeric values and category logits."""

    membership: Tensor

    def __init__(self, network: nn.Module, categories: list[int]) -> None:
        super().__init__()
        self.network = network
        self.categories = categories
        membership = torch.eye(len(categories)).repeat_interleave(
            torch.tensor(categories, dtype=torch.long), 0
        )
        self.register_buffer("membership", membership, persistent=False)

    def forward(self, z: Tensor) -> Tensor:
        return self.network(z).float()

    def harden(self, output: Tensor) -> Tensor:
        """An output as a table's inputs: each categorical column takes its likeliest value."""
        values, *columns = output.split([output.shape[1] - sum(self.categories), *self.categories], 1)
        return torch.cat([values, *(one_hot(logits.argmax(1), logits.shape[1]) for logits in columns)], 1)

    def error(self, z: Tensor, x: Tensor) -> Tensor:
        return table_error(self(z), x, self.membership)


def channels_last_rows(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).flatten(1)


class ImageDecoder(nn.Module):
    """Latents to images in [-1, 1]. The loss is the absolute error, summed over pixels."""

    weight = 1.0
    """Of its error."""
    offset: Tensor
    order: Tensor | None
    """For each value of the network's output, as it lies in memory, its place in a channels-last image."""

    def __init__(self, network: nn.Sequential, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.network = network
        self.squared = False
        """Use the squared error. Early on, the absolute one can drive dark pixels into tanh's flat tail."""
        self.register_buffer("offset", torch.zeros(shape))
        last, (channels, *sides) = network[-1], shape
        self.shuffles, self.is_dense = isinstance(last, nn.PixelShuffle), isinstance(last, nn.Unflatten)
        places = torch.arange(math.prod(shape)).view(1, *sides, channels).permute(0, 3, 1, 2)
        order = places.flatten() if self.is_dense else None
        if isinstance(last, nn.PixelShuffle):
            order = channels_last_rows(pixel_unshuffle(places, last.upscale_factor))[0]
        self.register_buffer("order", order, persistent=False)

    def start_at(self, mean_image: Tensor) -> None:
        self.offset.copy_(mean_image.clamp(-0.9, 0.9).atanh())

    def forward(self, z: Tensor) -> Tensor:
        return (self.network(z).float() + self.offset).tanh_()

    def error(self, z: Tensor, x: Tensor) -> Tensor:
        # The target's values move to where the network has them, which needs no backward pass.
        layers = list(self.network)
        for layer in layers[:-1] if self.shuffles else layers:
            z = layer(z)
        target, offset = (channels_last_rows(images) for images in (x, self.offset[None]))
        if self.order is not None:
            target, offset = target.index_select(1, self.order), offset.index_select(1, self.order)
        output = z.flatten(1) if self.is_dense else channels_last_rows(z)
        return PixelError.apply(output, offset, target, self.squared) / (len(x) / self.weight)
