"""Matrix products by the faster of torch's two libraries for this CPU."""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import linear

LEAST_PRODUCTS = 2_500_000
"""Under this many multiplications, a call of oneDNN costs more than it saves."""


@cache
def prefers_onednn() -> bool:
    """On an AMD CPU with AVX-512, torch's usual library, MKL, reaches half of oneDNN's float32 rate."""
    cpu = torch.cpu.get_capabilities()
    is_amd = "AMD" in str(cpu.get("cpu_name"))
    return is_amd and bool(cpu.get("avx512_f")) and torch.backends.mkldnn.is_available()


def suits_onednn(x: Tensor, weight: Tensor) -> bool:
    return (
        not torch.compiler.is_compiling()
        and x.dim() == 2
        and x.shape[0] * weight.numel() >= LEAST_PRODUCTS
        and x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and prefers_onednn()
    )


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight.T + bias. oneDNN's has no gradient, so it serves only where none is being recorded."""
    if torch.is_grad_enabled() or not suits_onednn(x, weight):
        return linear(x, weight, bias)
    if not (weight.is_contiguous() or weight.T.is_contiguous()):
        weight = weight.contiguous()  # Any other layout would take oneDNN's slow reference code.
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
