"""FairDisCo's distance covariance between Gaussian posteriors and groups (Liu et al. 2022)."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from fairbench.losses.precision import without_autocast

TILE = 128
"""Rows on each side of a block of pairs. At 8 latents a block's tensors stay in a CPU core's cache."""


class WeightedOverlap(torch.autograd.Function):
    """sum_ij (a_i . a_j) K_ij, where, with t = v_i + v_j,

        K_ij = exp(log_factor) prod_d (t / 2)^(-1/2) exp(-(m_i - m_j)^2 / 2t)

    With a factor other than 1, no K_ij counts as more than 1.
    The gradient reuses the value's own terms, so both are summed block by block over half of the pairs,
    and no tensor of all pairs and dimensions is kept for the backward pass.
    """

    @staticmethod
    def forward(ctx: Any, mean: Tensor, variance: Tensor, a: Tensor, log_factor: float) -> Tensor:
        rows, size = mean.shape
        # Up to a multiple of four dimensions, with unit Gaussians, which add a factor of 1.
        spare = (0, 0, 0, -size % 4)
        m, v = pad(mean.T / 2**0.5, spare).contiguous(), pad(variance.T / 2, spare, value=0.5).contiguous()
        by_row, by_column = m.new_zeros(2, *m.shape), m.new_zeros(2, *m.shape)
        total = m.new_zeros(())
        tile = TILE if m.device.type == "cpu" else rows
        blocks = [slice(start, start + tile) for start in range(0, rows, tile)]
        for position, i in enumerate(blocks):
            m_i, v_i, a_i, sums = m[:, i, None], v[:, i, None], a[i], by_row[:, :, i]
            for j in blocks[position:]:
                precision = (v_i + v[:, None, j]).reciprocal_()
                gap = m_i - m[:, None, j]
                ratio = gap * precision
                # A log for four dimensions, since a product of many more could leave float32's range.
                first, second, third, fourth = precision.chunk(4)
                log_k = (first * second).mul_(third).mul_(fourth).log_().sum(0) - gap.mul_(ratio).sum(0)
                if log_factor:
                    is_below = log_k.add_(2 * log_factor).clamp_(max=0) < 0
                # The floor keeps far pairs, which add nothing, from becoming slow subnormal numbers.
                terms = log_k.mul_(0.5).clamp_(-50, 50).exp_().mul_(a_i @ a[j].T)
                total.add_(terms.sum(), alpha=1 if i == j else 2)
                if log_factor:
                    terms.mul_(is_below)
                by_v = precision.addcmul_(ratio, ratio, value=-1).mul_(terms)
                by_m = ratio.mul_(terms)
                sums[0] += by_m.sum(2)
                sums[1] += by_v.sum(2)
                if i != j:
                    by_column[0, :, j] += by_m.sum(1)
                    by_column[1, :, j] += by_v.sum(1)
        grad_m, grad_v = 2**0.5 * (by_column[0] - by_row[0]), (by_column[1] + by_row[1]) / -2
        ctx.save_for_backward(grad_m[:size].T, grad_v[:size].T)
        return total

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        grad_m, grad_v = ctx.saved_tensors
        return grads[0] * grad_m, grads[0] * grad_v, None, None


@without_autocast
def distance_covariance(mean: Tensor, variance: Tensor, one_hot: Tensor, scaled: bool = True) -> Tensor:
    """sum_a integral (q(z, a) - q(z) p(a))^2 dz over the batch and, if `scaled`, times (4 pi)^(d/2).

    The factor makes the overlap of two equal unit Gaussians 1 in any dimension d. Without it an overlap is
    capped at 1: in hundreds of dimensions a row's own can leap from nothing to 1e20 in one step.
    """
    centred = (one_hot - one_hot.mean(0)) / len(one_hot)
    return WeightedOverlap.apply(
        mean, variance, centred, 0 if scaled else -mean.shape[1] / 2 * math.log(4 * math.pi)
    )
