"""A flow on pixels in which z_s sees the whole image, and then conditions every other latent."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from fairbench.nn.convolutional import small_trunk
from fairbench.nn.flows import Mapped
from fairbench.nn.heads import mlp, relu

POINTWISE, TRUNK, CONTEXT_SIDE = 16, (16, 32, 64), 8


def near_zero(layer: nn.Module) -> nn.Module:
    """So that the coupling that ends in it starts near the identity."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(0.01)
    return layer


def as_pixels(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).flatten(1, 2)


class Summary(nn.Module):
    """Of an image: the mean and the maximum of a layer on each pixel and, if `spatial`, convolutions too."""

    def __init__(self, shape: tuple[int, ...], outputs: int, hidden: int, spatial: bool) -> None:
        super().__init__()
        self.pointwise = nn.Sequential(nn.Linear(shape[0], POINTWISE), relu())
        self.trunk: nn.Module | None
        self.trunk, width = small_trunk(TRUNK, shape[1]) if spatial else (None, 0)
        self.head = nn.Sequential(*mlp([2 * POINTWISE + width, hidden, outputs]))

    def forward(self, image: Tensor) -> Tensor:
        each = self.pointwise(as_pixels(image[:, :, ::2, ::2]))
        seen = [each.mean(1), each.max(1).values, *([self.trunk(image)] if self.trunk else [])]
        return self.head(torch.cat(seen, 1))


class SpatialCoupling(nn.Module):
    """The other pixels and z_s scale and shift those that `moved` marks."""

    moved: Tensor

    def __init__(self, moved: Tensor, channels: int, conditions: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("moved", moved, persistent=False)
        self.first = nn.Conv2d(channels, hidden, 4, 2, 1)
        self.context = nn.Linear(conditions, hidden * CONTEXT_SIDE**2)
        last = near_zero(nn.Conv2d(hidden, 8 * channels, 3, padding=1))
        self.rest = nn.Sequential(relu(), nn.Conv2d(hidden, hidden, 1), relu(), last, nn.PixelShuffle(2))

    def affine(self, image: Tensor, z_s: Tensor) -> tuple[Tensor, Tensor]:
        h = self.first(image * (1 - self.moved))
        context = self.context(z_s).unflatten(1, (-1, CONTEXT_SIDE, CONTEXT_SIDE))
        log_scale, shift = self.rest(h + interpolate(context, h.shape[2:])).chunk(2, 1)
        return log_scale.tanh() * self.moved, shift * self.moved

    def forward(self, image: Tensor, z_s: Tensor) -> Mapped:
        log_scale, shift = self.affine(image, z_s)
        return (image + shift) * log_scale.exp(), log_scale.sum((1, 2, 3))

    def inverse(self, image: Tensor, z_s: Tensor) -> Tensor:
        log_scale, shift = self.affine(image, z_s)
        return image / log_scale.exp() - shift


class ConditionedFlow(nn.Module):
    """Images to flat latents [z_y, z_s] of the same size.

    z_s is the first `held` pixels plus a summary of the others. It then gives all other pixels one bias and
    one matrix exponential, which can recolour them, and conditions `depth` couplings on a checkerboard.
    """

    def __init__(self, shape: tuple[int, ...], held: int, depth: int, hidden: int) -> None:
        super().__init__()
        channels, side, _ = self.shape = shape
        self.held, size = held, held * channels
        self.log_scale = nn.Parameter(torch.full((size,), math.log(0.1)))
        self.summary = Summary(shape, size, hidden, spatial=depth > 0)
        *layers, last = mlp([size, hidden, hidden, channels * (1 + channels)])
        self.colouring = nn.Sequential(*layers, near_zero(last))
        squares = (torch.arange(side)[:, None] + torch.arange(side)) % 2
        is_free = torch.arange(side**2).view(side, side) >= held
        self.couplings: Any = nn.ModuleList(
            SpatialCoupling(((squares == step % 2) & is_free).float(), channels, size, hidden)
            for step in range(depth)
        )

    def image_of(self, rest: Tensor) -> Tensor:
        """With zeros for the held pixels."""
        pixels = nn.functional.pad(rest, (0, 0, self.held, 0))
        return pixels.unflatten(1, self.shape[1:]).permute(0, 3, 1, 2)

    def colours(self, z_s: Tensor) -> tuple[Tensor, Tensor]:
        """A bias, and the logarithm of a matrix."""
        rows = self.colouring(z_s).unflatten(1, (-1, self.shape[0]))
        return rows[:, :1], rows[:, 1:]

    def forward(self, x: Tensor) -> Mapped:
        held, rest = as_pixels(x).tensor_split([self.held], 1)
        z_s = held.flatten(1) * self.log_scale.exp() + self.summary(self.image_of(rest))
        bias, log_matrix = self.colours(z_s)
        rest = (rest - bias) @ log_matrix.contiguous().matrix_exp()
        log_det = self.log_scale.sum() + rest.shape[1] * log_matrix.diagonal(dim1=1, dim2=2).sum(1)
        image = self.image_of(rest)
        for coupling in self.couplings:
            image, own = coupling(image, z_s)
            log_det = log_det + own
        return torch.cat([as_pixels(image)[:, self.held :].flatten(1), z_s], 1), log_det

    def inverse(self, z: Tensor) -> Tensor:
        z_y, z_s = z.tensor_split([-len(self.log_scale)], 1)
        image = self.image_of(z_y.unflatten(1, (-1, self.shape[0])))
        for coupling in reversed(self.couplings):
            image = coupling.inverse(image, z_s)
        bias, log_matrix = self.colours(z_s)
        rest = as_pixels(image)[:, self.held :] @ (-log_matrix).contiguous().matrix_exp() + bias
        held = (z_s - self.summary(self.image_of(rest))) / self.log_scale.exp()
        pixels = torch.cat([held.unflatten(1, (self.held, -1)), rest], 1)
        return pixels.unflatten(1, self.shape[1:]).permute(0, 3, 1, 2)
