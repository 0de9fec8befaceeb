"""The maximum mean discrepancy between groups."""

import math
from typing import Any

import torch
from torch import Tensor

from fairbench.losses.precision import without_autocast
from fairbench.losses.products import product


def gaussian_kernel(z: Tensor, width: float) -> Tensor:
    """exp(-d^2 / width) for each pair of rows."""
    # One product gives 2 z_i z_j - |z_i|^2 - |z_j|^2, and powers of 2 are several times faster than of e.
    norms = -z.square().sum(1, keepdim=True)
    ones = torch.ones_like(norms)
    left, right = torch.cat([2 * z, norms, ones], 1), torch.cat([z, ones, norms], 1)
    return product(left * (math.log2(math.e) / width), right).exp2_()


class WeightedKernel(torch.autograd.Function):
    """sum_ij w_ij exp(-d_ij^2 / width) for a symmetric w. No tensor of pairs reaches the backward pass."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, weights: Tensor, width: float) -> Tensor:
        terms = gaussian_kernel(z, width).mul_(weights)
        totals = terms.sum(1, keepdim=True)
        ctx.save_for_backward((product(terms, z.T) - totals * z) * (4 / width))
        return totals.sum()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return grads[0] * ctx.saved_tensors[0], None, None


@without_autocast
def mean_discrepancy(z: Tensor, membership: Tensor, width: float) -> Tensor:
    """The biased MMD^2 under the kernel exp(-d^2 / width), as a mean over the pairs of groups with rows.

    `membership` is (rows, groups), one-hot.
    """
    sizes = membership.sum(0)
    shares, present = membership / sizes.clamp(min=1), (sizes > 0).sum()
    own = shares.sum(1, keepdim=True)
    weights = product((present * shares - own) / (present * (present - 1) / 2).clamp(min=1), shares)
    return WeightedKernel.apply(z, weights, width)


def between_groups(features: Tensor, membership: Tensor) -> Tensor:
    """The variance of the groups' mean features, summed over features, less what sampling alone gives."""
    centred, sizes = features - features.mean(0), membership.sum(0)
    between = ((membership.T @ centred).square().sum(1) / sizes.clamp(min=1)).sum()
    rows, present = len(features), (sizes > 0).sum()
    within = (centred.square().sum() - between) / (rows - present).clamp(min=1)
    return (between - (present - 1) * within) / rows
