"""The one optimiser of a run: AdamW, and for convolution kernels, if asked, Muon (Jordan et al. 2024)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from fairbench.nn.heads import Opponent
from fairbench.nn.pretrained import Pretrained

MOMENTUM = 0.8
QUINTIC = (3.4445, -4.775, 2.0315)
"""Muon's polynomial, which is steep at 0 and keeps a singular value near 1 once it is there."""


def parameter_groups(
    module: nn.Module, adversary_lr: float, kernel_lr: float, pretrained_lr: float
) -> list[dict[str, Any]]:
    parts = list(module.modules())
    opposed = [p for part in parts if isinstance(part, Opponent) for p in part.parameters()]
    # A convolution without a bias is batch-normalised, so the size of its steps is all that matters.
    normalised = [part.weight for part in parts if isinstance(part, nn.Conv2d) and part.bias is None]
    pretrained = [p for part in parts if isinstance(part, Pretrained) for p in part.parameters()]
    taken: set[Tensor] = {*opposed, *pretrained}
    kernels = [p for p in normalised if kernel_lr and p not in taken]
    taken.update(kernels)
    groups: list[dict[str, Any]] = [
        {"params": [p for p in module.parameters() if p not in taken]},
        {"params": opposed, "lr": adversary_lr, "weight_decay": 0.0},
        {"params": kernels, "lr": kernel_lr, "orthogonal": True},
        {"params": pretrained, "lr": pretrained_lr},
    ]
    return [group for group in groups if group["params"]]


def orthogonalised(update: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """`update`, as a matrix with a row for each output, with its singular values moved to about 1."""
    matrix = update.flatten(1)
    matrix = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    linear, cubic, quintic = QUINTIC
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix.view(update.shape)


class Optimizer(torch.optim.AdamW):
    """AdamW, except that a parameter group marked `orthogonal` takes Muon's steps.

    torch's own Muon is a second optimiser, refuses kernels, and computes in bfloat16, which many CPUs lack.
    """

    dtype = torch.float32
    """That of Muon's matrix products."""

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for kernel in group["params"] if group.get("orthogonal") else ():
                if kernel.grad is not None:
                    self.orthogonal_step(kernel, group["lr"], group["weight_decay"])
        super().step()
        return loss

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        # A fused step pairs values by their place in memory, and a GPU's kernels are stored channels-last.
        for parameter, state in self.state.items():
            for name in state.keys() - {"step"}:
                state[name] = torch.empty_like(parameter).copy_(state[name])

    def orthogonal_step(self, kernel: Tensor, lr: float, weight_decay: float) -> None:
        state = self.state[kernel]
        if not state:  # AdamW looks for a `step` in each state that it loads.
            state.update(momentum=torch.zeros_like(kernel), step=torch.zeros(()))
        momentum = state["momentum"].mul_(MOMENTUM).add_(kernel.grad)
        kernel.mul_(1 - lr * weight_decay).sub_(
            orthogonalised(kernel.grad + MOMENTUM * momentum, self.dtype), alpha=lr
        )
        kernel.grad = None  # So that AdamW passes over it.
