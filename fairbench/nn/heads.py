"""Small networks that read codes."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call


def mlp(sizes: Sequence[int], *, batch_norm: bool = False, slope: float = 0.0) -> list[nn.Module]:
    """Linear layers of these widths, with a ReLU (leaky, given a `slope`) between each two."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes[:-1]):
        layers.append(nn.Linear(inputs, outputs, bias=not batch_norm))
        if batch_norm:
            layers.append(nn.BatchNorm1d(outputs))
        layers.append(nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True))
    return [*layers, nn.Linear(sizes[-2], sizes[-1])]


class Head(nn.Sequential):
    """A classifier that learns together with the encoder."""

    def __init__(self, *sizes: int) -> None:
        super().__init__(*mlp(sizes))


class PairHead(nn.Module):
    """A classifier with one hidden layer that reads two codes, its own `u` and a shared `r`."""

    def __init__(self, own: int, shared: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.own = nn.Linear(own, hidden)
        self.shared = nn.Linear(shared, hidden, bias=False)
        self.out = nn.Linear(hidden, classes)

    def forward(self, u: Tensor, r: Tensor) -> Tensor:
        return self.out((self.own(u) + self.shared(r)).relu())

    def pairs(self, u: Tensor, r: Tensor) -> Tensor:
        """Logits (sets, k, classes, i) of each pair (u_i, r_k), for codes of shape (sets, rows, size).

        The first layer is linear, so it runs once a row and the pairs are formed by broadcasting.
        """
        hidden = (self.own(u)[:, None] + self.shared(r)[:, :, None]).relu_()
        return self.out(hidden).transpose(2, 3).float()


class Adversary(nn.Sequential):
    """A classifier that the encoder tries to fool. One backward pass trains both, each on its own loss."""

    def __init__(self, *sizes: int) -> None:
        super().__init__(*mlp(sizes, slope=0.2))

    def learning(self, z: Tensor) -> Tensor:
        """Logits whose gradient reaches only the adversary."""
        return self(z.detach()).float()

    def frozen(self, z: Tensor) -> Tensor:
        """Logits whose gradient reaches only `z`."""
        weights = {name: parameter.detach() for name, parameter in self.named_parameters()}
        return functional_call(self, weights, z, tie_weights=False).float()

    def real_and_shuffled(self, real: Tensor, shuffled: Tensor) -> tuple[Tensor, ...]:
        """A discriminator's `learning` logits for both kinds of row, from one call."""
        return self.learning(torch.cat([real, shuffled])).chunk(2)
