from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Concatenate

import torch
from torch import Tensor


def float32(like: Tensor) -> AbstractContextManager[object]:
    """Turns mixed precision off on this tensor's device."""
    device = like.device.type
    return torch.autocast(device, enabled=False) if torch.is_autocast_enabled(device) else nullcontext()


def without_autocast[**P, R](
    loss: Callable[Concatenate[Tensor, P], R],
) -> Callable[Concatenate[Tensor, P], R]:
    """Keep a loss's matrix products in float32 under mixed precision, which `.float()` alone does not."""

    @wraps(loss)
    def exact(first: Tensor, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with float32(first):
            return loss(first, *args, **kwargs)

    return exact
