"""The reconstruction errors of a table's rows and of images."""

from typing import Any

import torch
from torch import Tensor

from fairbench.losses.precision import without_autocast


class TableError(torch.autograd.Function):
    """The gradient is made beside the value, from its terms, in a third of autograd's operations."""

    @staticmethod
    def forward(ctx: Any, output: Tensor, x: Tensor, membership: Tensor) -> Tensor:
        numeric = x.shape[1] - len(membership)
        errors = output[:, :numeric] - x[:, :numeric]
        # exp(±60) is far inside float32's range, and a gap of 120 is a certainty already.
        logits, one_hot = output[:, numeric:].clamp(-60, 60), x[:, numeric:]
        odds = logits.exp()
        totals = membership.T @ odds.T  # MKL is four times slower at the transpose of this product.
        misses = odds.mul_(totals.reciprocal().T @ membership.T).sub_(one_hot)
        misses = torch.ops.aten.hardtanh_backward(misses, logits, -60, 60)  # None passes the clamp.
        ctx.save_for_backward(torch.cat([2 * errors, misses], 1))
        return (errors.square().sum() + totals.log().sum() - logits.mul_(one_hot).sum()) / len(x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        (slope,) = ctx.saved_tensors
        return slope * (grads[0] / len(slope)), None, None


@without_autocast
def table_error(output: Tensor, x: Tensor, membership: Tensor) -> Tensor:
    """The squared error of each numeric column plus the cross-entropy of each categorical one.

    `membership` is (one-hot inputs, categorical columns), with a 1 where an input belongs to a column.
    One product with it gives the softmax normaliser of every column at once.
    """
    return TableError.apply(output, x, membership)


class PixelError(torch.autograd.Function):
    """The sum of |tanh(output + offset) - x|, or of its square. The three should share a memory layout.

    These are a step's largest tensors, so the gradient is made while they are at hand, and in place. The tanh
    comes from a sigmoid, which is several times faster on some CPUs.
    """

    @staticmethod
    def forward(ctx: Any, output: Tensor, offset: Tensor, x: Tensor, squared: bool) -> Tensor:
        share = torch.add(2 * offset, output.to(x.dtype), alpha=2).sigmoid_()
        error = torch.sub(x, share, alpha=2).add_(1)  # x - tanh
        slope = error if squared else error.sign()
        # With tanh = 2 share - 1, its derivative is 4 share (1 - share).
        ctx.save_for_backward(torch.ops.aten.sigmoid_backward(slope, share).to(output.dtype))
        ctx.factor = -8 if squared else -4
        return error.mul_(slope).sum()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None, None]:
        return ctx.saved_tensors[0] * (ctx.factor * grads[0]), None, None, None
