"""How groups differ, within each class or over all rows."""

from torch import Tensor

from fairbench.losses.discrepancy import gaussian_kernel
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
    kernel = gaussian_kernel(z, width)
    pairs = (stratum == stratum[:, None]).float().fill_diagonal_(0)
    others = pairs.sum(1, keepdim=True)
    surprise = (group == group[:, None]) * (shares.sum(1, keepdim=True) / shares)[stratum, group] - 1
    return (kernel * (pairs * surprise / (others * (others + 1)).clamp(min=1))).sum()
