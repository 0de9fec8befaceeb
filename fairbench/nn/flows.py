"""Invertible networks. A layer maps (rows, channels, ...) and gives each row's log |det J|.

The same layers serve vectors, which have no axes after the channels, and images.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pixel_shuffle, pixel_unshuffle

from fairbench.nn.heads import mlp, relu

Mapped = tuple[Tensor, Tensor]
LEAST_VARIANCE = 1e-4


def positions(h: Tensor) -> int:
    return math.prod(h.shape[2:])


class Normalise(nn.Module):
    """Glow's ActNorm: a shift and a scale for each channel of an image."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.shift = nn.Parameter(torch.zeros(channels, 1, 1))
        self.log_scale = nn.Parameter(torch.zeros(channels, 1, 1))

    def start_at(self, inputs: tuple[Any, ...]) -> None:
        deviation, mean = torch.std_mean(inputs[0], (0, 2, 3), correction=0)
        self.shift.copy_(-mean[:, None, None])
        self.log_scale.copy_(-(deviation[:, None, None] + 1e-3).log())

    def forward(self, h: Tensor) -> Mapped:
        return (h + self.shift) * self.log_scale.exp(), self.log_scale.sum() * positions(h)

    def inverse(self, h: Tensor) -> Tensor:
        return h / self.log_scale.exp() - self.shift


class Mix(nn.Module):
    """An invertible 1x1 convolution, W = L U with its rows reversed. It starts as that reversal alone.

    One matrix holds L below its diagonal, U above it, and the log of U's diagonal on it.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.factors = nn.Parameter(torch.zeros(channels, channels))

    def matrix(self) -> Tensor:
        upper = self.factors.triu(1) + self.factors.diagonal().exp().diag()
        return torch.addmm(upper, self.factors.tril(-1), upper).flip(0)

    def forward(self, h: Tensor) -> Mapped:
        with torch.autocast(h.device.type, enabled=False):
            mixed = (h.movedim(1, -1) @ self.matrix().T).movedim(-1, 1)
        # The gradient of `trace` would wait for the GPU.
        return mixed, self.factors.diagonal().sum() * positions(h)

    def inverse(self, h: Tensor) -> Tensor:
        with torch.autocast(h.device.type, enabled=False):
            undone = self.matrix().double().inverse().to(h.dtype)
            return (h.movedim(1, -1) @ undone.T).movedim(-1, 1)


class Coupling(nn.Module):
    """Half of the channels scale and shift the rest. A scale stays within 0.5 and 1.5, as in the authors'."""

    def __init__(self, channels: int, layers: Callable[[int, int], list[Any]]) -> None:
        super().__init__()
        self.sizes = [channels // 2, channels - channels // 2]
        self.network = nn.Sequential(*layers(self.sizes[0], 2 * self.sizes[1]))
        with torch.no_grad():  # Near the identity.
            for parameter in self.network[-1].parameters():
                parameter.mul_(0.01)

    def affine(self, kept: Tensor) -> tuple[Tensor, Tensor]:
        scale, shift = self.network(kept).to(kept.dtype).chunk(2, 1)
        return scale.sigmoid() + 0.5, shift

    def forward(self, h: Tensor) -> Mapped:
        kept, moved = h.split(self.sizes, 1)
        scale, shift = self.affine(kept)
        return torch.cat([kept, torch.addcmul(shift, moved, scale)], 1), scale.log().flatten(1).sum(1)

    def inverse(self, h: Tensor) -> Tensor:
        kept, moved = h.split(self.sizes, 1)
        scale, shift = self.affine(kept)
        return torch.cat([kept, (moved - shift) / scale], 1)


class Discriminant(nn.Module):
    """A fixed layer that whitens vectors, and orders their axes by how far the groups' means differ on each.

    No linear flow has a higher likelihood. Of k groups, the means differ on the last k - 1 axes alone, or on
    the first if `descending`.
    """

    centre: Tensor
    matrix: Tensor
    log_det: Tensor

    def __init__(self, size: int, descending: bool = False) -> None:
        super().__init__()
        self.descending = descending
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("matrix", torch.eye(size))
        self.register_buffer("log_det", torch.zeros(()))

    def start_at(self, h: Tensor, s: Tensor, noise: float) -> None:
        """From rows to which noise of this deviation will be added."""
        centre = h.double().mean(0)
        centred, membership = h.double() - centre, one_hot(s).double()
        variances, axes = torch.linalg.eigh(centred.T @ centred / len(h))
        scales = (variances.clamp(min=0) + noise**2 + LEAST_VARIANCE).rsqrt()
        means = membership.T @ centred @ (axes * scales) / membership.sum(0).clamp(min=1).sqrt()[:, None]
        _, turn = torch.linalg.eigh(means.T @ means)
        self.centre.copy_(centre)
        self.matrix.copy_(axes * scales @ (turn.flip(1) if self.descending else turn))
        self.log_det.copy_(scales.log().sum())

    def forward(self, h: Tensor) -> Mapped:
        return (h - self.centre) @ self.matrix, self.log_det

    def inverse(self, h: Tensor) -> Tensor:
        return h @ self.matrix.double().inverse().to(h.dtype) + self.centre


class Chain(nn.ModuleList):
    def forward(self, h: Tensor) -> Mapped:
        total = h.new_zeros(h.shape[0])
        for layer in self:
            h, log_det = layer(h)
            total = total + log_det
        return h, total

    def inverse(self, h: Tensor) -> Tensor:
        layers: Iterable[Any] = reversed(list(self))
        for layer in layers:
            h = layer.inverse(h)
        return h


def vector_flow(size: int, depth: int, hidden: int, whitened: bool = False) -> Chain:
    """If `whitened`, its first layer is a `Discriminant`, whose axes of s come last after every reversal."""

    def layers(inputs: int, outputs: int) -> list[nn.Module]:
        return mlp([inputs, hidden, hidden, outputs])

    first = [Discriminant(size, descending=depth % 2 == 0)] if whitened else []
    steps = [layer for _ in range(depth) for layer in (Mix(size), Coupling(size, layers))]
    return Chain([*first, *steps, Mix(size)])


class PixelFlow(nn.Module):
    """Glow (Kingma and Dhariwal 2018) with a last 1x1 convolution. Images to flat latents of the same size.

    Each level squeezes 2x2 pixels into channels and takes `depth` steps. Then half of the channels leave,
    and come before those of later levels in the latent. So its last entries are the deepest.
    """

    def __init__(self, shape: tuple[int, ...], levels: int, depth: int, hidden: int) -> None:
        super().__init__()

        def layers(inputs: int, outputs: int) -> list[nn.Module]:
            first, last = nn.Conv2d(inputs, hidden, 3, padding=1), nn.Conv2d(hidden, outputs, 3, padding=1)
            return [first, relu(), nn.Conv2d(hidden, hidden, 1), relu(), last]

        self.levels: Any = nn.ModuleList()
        self.shapes = []
        """Of what leaves at each level."""
        channels, side = shape[0], shape[1]
        for level in range(1, levels + 1):
            channels, side = 4 * channels, side // 2
            steps = [(Normalise(channels), Mix(channels), Coupling(channels, layers)) for _ in range(depth)]
            last = [Mix(channels)] if level == levels else []
            self.levels.append(Chain([*(layer for step in steps for layer in step), *last]))
            channels //= 1 if level == levels else 2
            self.shapes.append((channels, side, side))

    @torch.no_grad()
    def start_at(self, x: Tensor) -> None:
        """Set each normalisation so that it standardises these images."""
        hooks = [
            layer.register_forward_pre_hook(type(layer).start_at)
            for layer in self.modules()
            if isinstance(layer, Normalise)
        ]
        self(x)
        for hook in hooks:
            hook.remove()

    def forward(self, x: Tensor) -> Mapped:
        parts, h, total = [], x, x.new_zeros(x.shape[0])
        for level, (leaving, *_) in zip(self.levels, self.shapes, strict=True):
            h, log_det = level(pixel_unshuffle(h, 2))
            parts.append(h[:, :leaving].flatten(1))
            h, total = h[:, leaving:], total + log_det
        return torch.cat(parts, 1), total

    def inverse(self, z: Tensor) -> Tensor:
        parts = z.split([math.prod(shape) for shape in self.shapes], 1)
        later: list[Tensor] = []
        for level, shape, part in reversed(list(zip(self.levels, self.shapes, parts, strict=True))):
            later = [pixel_shuffle(level.inverse(torch.cat([part.unflatten(1, shape), *later], 1)), 2)]
        return later[0]
