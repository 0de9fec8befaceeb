"""The linear layer of our MLPs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from fairbench.losses.products import product, suits_onednn


class Affine(torch.autograd.Function):
    """`linear`, with all three of its products by `product`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        (grad,), (x, weight), (for_x, for_weight, for_bias) = grads, ctx.saved_tensors, ctx.needs_input_grad
        return (
            product(grad, weight.T) if for_x else None,
            product(grad.T, x.T) if for_weight else None,
            grad.sum(0) if for_bias else None,
        )


class Linear(nn.Linear):
    """It trains by oneDNN where that is faster. Encoding and exports take torch's usual path."""

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        learns = self.training and torch.is_grad_enabled()
        # `torch.func` needs a kind of Function whose calls are several times slower.
        if learns and suits_onednn(x, weight) and not torch._C._are_functorch_transforms_active():
            return Affine.apply(x, weight, bias)
        return linear(x, weight, bias)
