"""The reconstruction errors of a table's rows and of images."""

from typing import Any

import torch
from torch import Tensor

from fairbench.losses.precision import without_autocast


@without_autocast
def table_error(output: Tensor, x: Tensor, membership: Tensor) -> Tensor:
    """The squared error of each numeric column plus the cross-entropy of each categorical one.

    `membership` is (one-hot inputs, categorical columns), with a 1 where an input belongs to a column.
    One product with it gives the softmax normaliser of every column at once.
    """
    sizes = [x.shape[1] - len(membership), len(membership)]
    values, logits = output.split(sizes, 1)
    true_values, one_hot = x.split(sizes, 1)
    # exp(±60) is far inside float32's range, and a gap of 120 is a certainty already.
    logits = logits.clamp(-60, 60)
    entropy = (logits.exp() @ membership).log().sum() - (logits * one_hot).sum()
    return ((values - true_values).square().sum() + entropy) / len(x)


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
