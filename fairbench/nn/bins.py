"""The piecewise-linear encoding of numeric columns (Gorishniy et al., NeurIPS 2022)."""

import torch
from torch import Tensor, nn

MOST_INPUTS = 1024
"""A table with many numeric columns gets fewer bins for each, so that they add up to no more than this."""


class Bins(nn.Module):
    """Replaces each of a row's leading `numeric` values by how far it has crossed each of its column's bins.

    An MLP can then draw a sharp step, such as the one that a tax band leaves in an amount.
    """

    lower: Tensor
    slope: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, numeric: int, bins: int) -> None:
        super().__init__()
        for name in ("lower", "slope", "centre", "scale"):
            self.register_buffer(name, torch.zeros(numeric, bins))

    def start_at(self, x: Tensor) -> None:
        """Set the bins to quantiles of these training rows, and standardise the outputs on them."""
        numeric, bins = self.lower.shape
        for column in range(numeric):
            values, counts = x[:, column].unique(return_counts=True)
            # Without the cap, a column that is mostly 0 would spend nearly all of its bins on 0.
            mass = counts.clamp(max=max(1, len(x) // (4 * bins))).cumsum(0)
            edges = values[torch.searchsorted(mass, mass[-1] * torch.arange(bins + 1) // bins)]
            self.lower[column] = edges[:-1]
            self.slope[column] = torch.where(edges.diff() > 0, 1 / edges.diff(), 0)
        crossed = self.crossed(x)
        self.centre.copy_(crossed.mean(0))
        self.scale.copy_(1 / crossed.std(0, correction=0).clamp(min=0.05))

    def crossed(self, x: Tensor) -> Tensor:
        return ((x[:, : len(self.lower), None] - self.lower) * self.slope).clamp_(0, 1)

    def forward(self, x: Tensor) -> Tensor:
        encoded = self.crossed(x).sub_(self.centre).mul_(self.scale)
        return torch.cat([encoded.flatten(1), x[:, len(self.lower) :]], 1)
