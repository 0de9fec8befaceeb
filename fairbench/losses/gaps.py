"""How groups differ, within each class or over all rows."""

import torch
from torch import Tensor

from fairbench.losses.discrepancy import WeightedKernel
from fairbench.losses.precision import without_autocast


def rate_gaps(decision: Tensor, stratum: Tensor, group: Tensor, strata: int, groups: int) -> Tensor:
    """Each (stratum, group)'s rate of each one-hot decision, minus the mean over its stratum's groups.

    A pair without rows gets zeros, and is left out of that mean.
    """
    cells = decision.new_zeros(strata * groups, decision.shape[1])
    counts = cells.index_add(0, stratum * groups + group, decision).unflatten(0, (strata, groups))
    sizes = counts.sum(2, keepdim=True)
    rates, present = counts / sizes.clamp(min=1), sizes > 0
    return (rates - rates.sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp(min=1)) * present


@without_autocast
def kernel_gap(z: Tensor, stratum: Tensor, group: Tensor, shares: Tensor, width: float) -> Tensor:
    """The sum over strata c and groups g of P(g | c) MMD^2(z given c and g, z given c).

    The kernel is exp(-d^2 / width), and `shares` is P(c, g). With those in place of the batch's own counts,
    and no row paired with itself, the estimate is unbiased however rare a subgroup. A biased one is gamed:
    the encoder draws the rows of rare subgroups together.
    """
    groups = shares.shape[1]
    cell, cells = stratum * groups + group, torch.arange(shares.numel(), device=z.device)[:, None]
    pairs = (cells // groups == stratum).to(z.dtype)
    others = pairs.sum(1, keepdim=True) - 1
    surprise = (cells == cell) * (shares.sum(1, keepdim=True) / shares)[stratum, group] - 1
    # A pair's weight depends on its first row through that row's (stratum, group) alone.
    by_cell = pairs * surprise / (others * (others + 1)).clamp(min=1)
    return WeightedKernel.apply(z, by_cell.index_select(0, cell).fill_diagonal_(0), width)
