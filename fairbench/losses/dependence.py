"""FairDisCo's distance covariance between Gaussian posteriors and groups (Liu et al. 2022)."""

from typing import Any

import torch
from torch import Tensor

from fairbench.losses.precision import without_autocast

TILE = 128
"""Rows on each side of a block of pairs. At 8 latents a block's tensors stay in a CPU core's cache."""


class WeightedOverlap(torch.autograd.Function):
    """sum_ij w_ij K_ij for a symmetric w, where, with t = v_i + v_j,

        K_ij = prod_d (t / 2)^(-1/2) exp(-(m_i - m_j)^2 / 2t)

    The gradient reuses the value's own terms, so both are summed block by block over half of the pairs,
    and no tensor of all pairs and dimensions is kept for the backward pass.
    """

    @staticmethod
    def forward(ctx: Any, mean: Tensor, variance: Tensor, weights: Tensor) -> Tensor:
        m, v = mean.T.contiguous(), variance.T.contiguous()
        total, grad_m, grad_v = m.new_zeros(()), torch.zeros_like(m), torch.zeros_like(v)
        tile = TILE if m.device.type == "cpu" else len(mean)
        blocks = [slice(start, start + tile) for start in range(0, len(mean), tile)]
        for position, i in enumerate(blocks):
            for j in blocks[position:]:
                precision = (v[:, i, None] + v[:, None, j]).reciprocal_()
                gap = m[:, i, None] - m[:, None, j]
                ratio = gap * precision
                # In logs, since the plain product leaves float32's range from about 36 dimensions.
                log_k = (2 * precision).log_().addcmul_(gap, ratio, value=-1).sum(0) / 2
                # The floor keeps far pairs, which add nothing, from becoming slow subnormal numbers.
                terms = log_k.clamp_(-50, 50).exp_() * weights[i, j] * (1 if i == j else 2)
                total += terms.sum()
                by_m = ratio * terms
                by_v = (ratio * by_m).addcmul_(precision, terms, value=-1)
                grad_m[:, i] -= by_m.sum(2)
                grad_m[:, j] += by_m.sum(1)
                grad_v[:, i] += by_v.sum(2) / 2
                grad_v[:, j] += by_v.sum(1) / 2
        ctx.save_for_backward(grad_m.T, grad_v.T)
        return total

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None]:
        grad_m, grad_v = ctx.saved_tensors
        return grads[0] * grad_m, grads[0] * grad_v, None


@without_autocast
def distance_covariance(mean: Tensor, variance: Tensor, one_hot: Tensor) -> Tensor:
    """sum_a integral (q(z, a) - q(z) p(a))^2 dz over the batch, times (4 pi)^(d/2).

    The factor makes the overlap of two equal unit Gaussians 1 in any dimension d.
    """
    centred = (one_hot - one_hot.mean(0)) / len(one_hot)
    return WeightedOverlap.apply(mean, variance, centred @ centred.T)
