"""A flow on pixels in which z_s sees the whole image, and then conditions every other latent."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softsign

from fairbench.nn.convolutional import small_trunk
from fairbench.nn.flows import Mapped
from fairbench.nn.heads import mlp, relu

POINTWISE, TRUNK, SUMMARY_SIDE = 16, (16, 32, 64), 16
SLOPE = 0.2
"""Plain ReLUs often die before they tell the colours apart."""
PATCH = 4
"""Couplings read patches of this side, since convolutions at the full size take four times as long."""


def near_zero(layer: nn.Module) -> nn.Module:
    """So that the coupling that ends in it starts near the identity."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(0.01)
    return layer


def interlaced(image: Tensor) -> Tensor:
    """The even and the odd rows of each patch, as (2, images, down, across, values)."""
    count, channels, side, _ = image.shape
    cells = side // PATCH
    parts = image.reshape(count, channels, cells, PATCH // 2, 2, cells, PATCH)
    return parts.permute(4, 0, 2, 5, 1, 3, 6).flatten(4)


def deinterlaced(halves: Tensor, shape: tuple[int, ...]) -> Tensor:
    return halves.unflatten(4, (shape[0], PATCH // 2, PATCH)).permute(1, 4, 2, 5, 0, 3, 6).reshape(-1, *shape)


class Summary(nn.Module):
    """Of an image: the mean and the maximum of a layer on each pixel and, if `spatial`, convolutions too."""

    def __init__(self, shape: tuple[int, ...], outputs: int, hidden: int, spatial: bool) -> None:
        super().__init__()
        self.step = max(1, shape[1] // SUMMARY_SIDE)
        self.pointwise = nn.Sequential(nn.Linear(shape[0], POINTWISE), relu(SLOPE))
        self.trunk: nn.Module | None
        self.trunk, width = small_trunk(TRUNK, shape[1]) if spatial else (None, 0)
        self.head = nn.Sequential(*mlp([2 * POINTWISE + width, hidden, outputs], slope=SLOPE))

    def forward(self, image: Tensor) -> Tensor:
        # Not the first row: the grey of its held pixels would hide dark colours from the maximum.
        each = self.pointwise(image[:, :, 1 :: self.step, 1 :: self.step].flatten(2).mT.contiguous())
        seen = [each.mean(1), each.max(1).values]
        if self.trunk:
            seen.append(self.trunk(image.contiguous(memory_format=torch.channels_last)))
        return self.head(torch.cat(seen, 1))


class SpatialCoupling(nn.Module):
    """One half of an `interlaced` image and z_s scale and shift the values of the other that are `free`."""

    free: Tensor

    def __init__(self, free: Tensor, conditions: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("free", free, persistent=False)
        _, down, across, values = free.shape
        self.neighbours = nn.Conv2d(values, hidden, 3, padding=1)
        self.context = nn.Linear(conditions, down * across * hidden)
        self.relu = relu()
        self.log_scale, self.shift = (near_zero(nn.Linear(hidden, values)) for _ in range(2))

    def affine(self, kept: Tensor, z_s: Tensor) -> tuple[Tensor, Tensor]:
        h = self.neighbours(kept.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        h = self.relu(h + self.context(z_s).view(h.shape))
        return 2 * self.free * softsign(self.log_scale(h)), self.free * self.shift(h)

    def forward(self, moved: Tensor, kept: Tensor, z_s: Tensor) -> Mapped:
        log_scale, shift = self.affine(kept, z_s)
        return (moved + shift) * log_scale.exp(), log_scale.flatten(1).sum(1)

    def inverse(self, moved: Tensor, kept: Tensor, z_s: Tensor) -> Tensor:
        log_scale, shift = self.affine(kept, z_s)
        return moved / log_scale.exp() - shift


class ConditionedFlow(nn.Module):
    """Images to flat latents [z_y, z_s] of the same size. z_y has one channel after another.

    z_s is the first `held` pixels plus a summary of the others. It then gives all other pixels one bias and
    one matrix exponential, which can recolour them, and conditions `depth` couplings of odd and even rows.
    """

    def __init__(self, shape: tuple[int, ...], held: int, depth: int, hidden: int) -> None:
        super().__init__()
        channels, side, _ = self.shape = shape
        self.held, size = held, held * channels
        self.log_scale = nn.Parameter(torch.full((size,), math.log(0.1)))
        self.summary = Summary(shape, size, hidden, spatial=depth > 0)
        *layers, last = mlp([size, hidden, hidden, channels * (1 + channels)], slope=SLOPE)
        self.colouring = nn.Sequential(*layers, near_zero(last))
        free = interlaced(self.image_of(torch.ones(1, channels, side**2 - held)))
        self.couplings: Any = nn.ModuleList(
            SpatialCoupling(free[step % 2], size, hidden) for step in range(depth)
        )

    def image_of(self, rest: Tensor) -> Tensor:
        """From (images, channels, pixels), with zeros for the held pixels."""
        return pad(rest, (self.held, 0)).unflatten(2, self.shape[1:])

    def rest_of(self, halves: list[Tensor]) -> Tensor:
        return deinterlaced(torch.stack(halves), self.shape).flatten(2)[:, :, self.held :]

    def colours(self, z_s: Tensor) -> tuple[Tensor, Tensor]:
        """A bias, and the logarithm of a matrix."""
        columns = self.colouring(z_s).unflatten(1, (self.shape[0], -1))
        return columns[:, :, :1], columns[:, :, 1:].contiguous()

    def forward(self, x: Tensor) -> Mapped:
        held, rest = (part.contiguous() for part in x.flatten(2).tensor_split([self.held], 2))
        z_s = held.flatten(1) * self.log_scale.exp() + self.summary(self.image_of(rest))
        bias, log_matrix = self.colours(z_s)
        matrix = log_matrix.matrix_exp()
        rest = torch.baddbmm(-matrix @ bias, matrix, rest)
        log_det = self.log_scale.sum() + rest.shape[2] * log_matrix.diagonal(dim1=1, dim2=2).sum(1)
        if self.couplings:
            halves = list(interlaced(self.image_of(rest)))
            for step, coupling in enumerate(self.couplings):
                halves[step % 2], own = coupling(halves[step % 2], halves[1 - step % 2], z_s)
                log_det = log_det + own
            rest = self.rest_of(halves)
        return torch.cat([rest.flatten(1), z_s], 1), log_det

    def inverse(self, z: Tensor) -> Tensor:
        z_y, z_s = z.tensor_split([-len(self.log_scale)], 1)
        halves = list(interlaced(self.image_of(z_y.unflatten(1, (self.shape[0], -1)))))
        for step, coupling in reversed(list(enumerate(self.couplings))):
            halves[step % 2] = coupling.inverse(halves[step % 2], halves[1 - step % 2], z_s)
        bias, log_matrix = self.colours(z_s)
        rest = torch.baddbmm(bias, (-log_matrix).matrix_exp(), self.rest_of(halves))
        held = (z_s - self.summary(self.image_of(rest))) / self.log_scale.exp()
        return torch.cat([held.unflatten(1, (-1, self.held)), rest], 2).unflatten(2, self.shape[1:])
