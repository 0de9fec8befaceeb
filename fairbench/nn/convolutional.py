"""Encoders and decoders for photographs. Decoders end before the tanh."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from fairbench.catalog.cards import PHOTOGRAPH
from fairbench.nn.heads import relu


def convolution(inputs: int, outputs: int, kernel: int, stride: int, padding: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs), relu()]


def small_trunk(channels: Sequence[int], size: int) -> tuple[nn.Module, int]:
    """One strided convolution for each width in `channels`. Returns it with the width of its features."""
    layers = convolution(3, channels[0], 4, 2)
    for inputs, outputs in pairwise(channels):
        layers += convolution(inputs, outputs, 3, 2)
    return nn.Sequential(*layers, nn.Flatten()), channels[-1] * (size // 2 ** len(channels)) ** 2


class Residual(nn.Sequential):
    def forward(self, h: Tensor) -> Tensor:
        return h + super().forward(h)


class ChannelsLastGradient(torch.autograd.Function):
    """The identity. Layers before it get gradients in their own layout, without which they are far slower."""

    @staticmethod
    def forward(ctx: Any, h: Tensor) -> Tensor:
        return h.view_as(h)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        return grads[0].contiguous(memory_format=torch.channels_last)


class MeansAndLayout(nn.Module):
    """Each channel's mean, which generalises best, then the whole map, which a decoder needs.

    The map is scaled down, so that a classifier leans on it only where the means fall short.
    """

    def forward(self, h: Tensor) -> Tensor:
        h = ChannelsLastGradient.apply(h) if h.requires_grad else h
        return torch.cat([h.mean((2, 3)), h.flatten(1) / (h.shape[2] * h.shape[3]) ** 0.5], 1)


def pooled_side(channels: Sequence[int], size: int) -> int:
    return size // 2 ** (len(channels) + (size >= PHOTOGRAPH))


def pooled_trunk(channels: Sequence[int], size: int) -> tuple[nn.Module, int]:
    """A convolution and a max pool for each width in `channels`, then one residual convolution.

    In about the same time it reads texture far better than `small_trunk`.
    """
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((3, *channels)):
        kernel, stride = (4, 2) if not layers and size >= PHOTOGRAPH else (3, 1)
        weights, *activation = convolution(inputs, outputs, kernel, stride)
        layers += [weights, nn.MaxPool2d(2), *activation]  # Pooling first leaves a quarter to normalise.
    last = Residual(*convolution(channels[-1], channels[-1], 3, 1))
    return nn.Sequential(*layers, last, MeansAndLayout()), channels[-1] * (
        1 + pooled_side(channels, size) ** 2
    )


class AsMap(nn.Unflatten):
    """Vectors as channels-last feature maps, on which convolutions need no change of layout."""

    def forward(self, h: Tensor) -> Tensor:
        return super().forward(h).contiguous(memory_format=torch.channels_last)


def small_decoder(latents: int, size: int, width: int) -> nn.Sequential:
    """It works at a quarter of the size, where convolutions are cheap, and ends in a pixel shuffle."""
    side = size // 8
    return nn.Sequential(
        nn.Linear(latents, width * side**2),
        relu(),
        AsMap(1, (width, side, side)),
        nn.ConvTranspose2d(width, width, 4, 2, 1, bias=False),
        nn.BatchNorm2d(width),
        relu(),
        nn.Conv2d(width, 3 * 16, 1),
        nn.PixelShuffle(4),
    )


def resnet_trunk() -> tuple[nn.Module, int]:
    """torchvision's ResNet-18, untrained and without its classifier."""
    from torchvision.models import resnet18

    network = resnet18()
    network.fc = nn.Identity()
    for module in list(network.modules()):
        if hasattr(module, "relu"):
            module.relu = relu()
    return network, 512


class UpBlock(nn.Module):
    """ResNet's basic block in reverse: it doubles the size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False),
            nn.BatchNorm2d(outputs),
            relu(),
            *convolution(outputs, outputs, 3, 1)[:-1],
        )
        self.shortcut = nn.Sequential(
            *convolution(inputs, outputs, 1, 1, 0)[:-1], nn.Upsample(scale_factor=2)
        )
        self.relu = relu()

    def forward(self, h: Tensor) -> Tensor:
        return self.relu(self.residual(h) + self.shortcut(h))


def resnet_decoder(latents: int, size: int, width: int) -> nn.Sequential:
    """One block for each halving, down to `width` channels. At 32 it has ResNet-18's widths in reverse."""
    side, widths = size // 32, [width * 2**level for level in range(4, -1, -1)]
    return nn.Sequential(
        nn.Linear(latents, widths[0] * side**2),
        relu(),
        AsMap(1, (widths[0], side, side)),
        *(UpBlock(inputs, outputs) for inputs, outputs in pairwise(widths)),
        nn.ConvTranspose2d(width, 3, 4, 2, 1),
    )
