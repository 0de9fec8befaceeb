"""Small networks that read latents."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from fairbench.losses.precision import float32
from fairbench.nn.linear import Linear


def relu(slope: float = 0.0) -> nn.Module:
    """At slope 0 this is ReLU, with a backward pass several times faster than `nn.ReLU`'s on AVX2 CPUs."""
    return nn.LeakyReLU(slope, inplace=True)


def mlp(
    sizes: Sequence[int], *, norm: Callable[[int], nn.Module] | None = None, slope: float = 0.0
) -> list[nn.Module]:
    """Linear layers of these widths, with a ReLU (leaky, given a `slope`) between each two."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes[:-1]):
        layers.append(Linear(inputs, outputs, bias=norm is None))
        if norm:
            layers.append(norm(outputs))
        layers.append(relu(slope))
    return [*layers, Linear(sizes[-2], sizes[-1])]


class Small(nn.Sequential):
    """It stays in float32 under mixed precision, since its casts would take longer than its products."""

    def forward(self, z: Tensor) -> Tensor:
        with float32(z):
            return super().forward(z.float())


class Head(Small):
    """A classifier that learns together with the encoder."""

    def __init__(self, *sizes: int) -> None:
        super().__init__(*mlp(sizes))


class PairLogit(torch.autograd.Function):
    """b + sum_h w_h relu(own_hi + shared_hk), for inputs of shape (units, sets, rows).

    Each pass makes one large tensor, and keeps none, so that all of them take the same place in the cache.
    """

    @staticmethod
    def forward(ctx: Any, own: Tensor, shared: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(own, shared, weight)
        # relu(a + b) = max(a, -b) + b, which takes one pass over the pairs and not two.
        larger = torch.maximum(own[:, :, None, :], -shared[:, :, :, None])
        rest = torch.addmv(bias, shared.flatten(1).T, weight)
        return (weight @ larger.flatten(1)).view(larger.shape[1:]).add_(rest.view(*shared.shape[1:], 1))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        own, shared, weight = ctx.saved_tensors
        passed = own[:, :, None, :] + shared[:, :, :, None]
        torch.ops.aten.leaky_relu_backward.grad_input(
            grads[0].contiguous(), passed, 0, False, grad_input=passed
        )
        by_own, by_shared, scale = passed.sum(2), passed.sum(3), weight[:, None, None]
        by_weight = (by_own * own).addcmul_(by_shared, shared).sum((1, 2))
        return by_own.mul_(scale), by_shared.mul_(scale), by_weight, grads[0].sum()


class PairHead(nn.Module):
    """A classifier with one hidden layer that reads two latent blocks, its own `u` and a shared `r`."""

    def __init__(self, own: int, shared: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.own = nn.Linear(own, hidden)
        self.shared = nn.Linear(shared, hidden, bias=False)
        self.relu = relu()
        self.out = nn.Linear(hidden, classes)

    def forward(self, u: Tensor, r: Tensor) -> Tensor:
        with float32(u):
            return self.out(self.relu(self.own(u) + self.shared(r)))

    def pairs(self, u: Tensor, r: Tensor) -> Tensor:
        """Logits (classes, sets, k, i) of each pair (u_i, r_k), for blocks of shape (sets, rows, size).

        The first layer is linear, so it runs once a row and the pairs are formed by broadcasting. Two classes
        get one logit, that of the second against the first.
        """
        with float32(u):
            # Features first, so that every operation runs along the long axis of pairs.
            own, shared = (part.permute(2, 0, 1).contiguous() for part in (self.own(u), self.shared(r)))
            weight, bias = self.out.weight, self.out.bias
            if len(bias) == 2:
                return PairLogit.apply(own, shared, weight[1] - weight[0], bias[1] - bias[0])[None]
            hidden = self.relu(own[:, :, None, :] + shared[:, :, :, None])
            return torch.addmm(bias[:, None], weight, hidden.flatten(1)).unflatten(1, hidden.shape[1:])


class Opponent(nn.Module):
    """A part with a loss of its own, set against the encoder's. It learns at `adversary_lr`."""


class Adversary(Opponent, Small):
    """A classifier that the encoder tries to fool. One backward pass trains both, each on its own loss."""

    def __init__(self, *sizes: int) -> None:
        super().__init__(*mlp(sizes, slope=0.2))

    def reset(self) -> None:
        for layer in self:
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()

    def learning(self, z: Tensor) -> Tensor:
        """Logits whose gradient reaches only the adversary."""
        return self(z.detach())

    def frozen(self, z: Tensor) -> Tensor:
        """Logits whose gradient reaches only `z`."""
        with float32(z):
            z = z.float()
            for layer in self:
                if isinstance(layer, nn.Linear):
                    z = linear(z, layer.weight.detach(), layer.bias.detach())
                else:
                    z = layer(z)
        return z

    def real_and_shuffled(self, real: Tensor, shuffled: Tensor) -> tuple[Tensor, ...]:
        """A discriminator's `learning` logits for both kinds of row, from one call."""
        return self.learning(torch.cat([real, shuffled])).chunk(2)
