"""An encoder or a classifier as a `torch.export` program, without fairbench or the rest of its method."""

import copy
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from fairbench.deployment.destinations import PREPROCESSING
from fairbench.files import replacing

if TYPE_CHECKING:
    from fairbench.methods import Method


class Released(nn.Module):
    """A method's representation, of inputs that are first clipped to `limits`, the lowest and the highest."""

    limits: Tensor | None

    def __init__(self, method: "Method", limits: Tensor | None) -> None:
        super().__init__()
        self.noise = method.row_noise()
        self.method = method
        self.register_buffer("limits", limits)

    def clipped(self, x: Tensor) -> Tensor:
        return x if self.limits is None else x.clamp(*self.limits)

    def forward(self, x: Tensor) -> Tensor:
        return self.method.release_of(self.clipped(x), self.noise)


class Reads(TorchFunctionMode):
    """Notes every tensor that is read while it is on."""

    def __init__(self) -> None:
        super().__init__()
        self.ids: set[int] = set()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.ids.update(map(id, tree_leaves((args, kwargs))))
        return func(*args, **kwargs or {})


def drop_unread(module: nn.Module, example: Tensor) -> None:
    """Remove the weights that a forward pass does not read: decoders, adversaries and heads."""
    with Reads() as reads:
        module(example)
    for part in module.modules():
        for name, tensor in [*part.named_parameters(recurse=False), *part.named_buffers(recurse=False)]:
            if id(tensor) not in reads.ids:
                setattr(part, name, None)


def export(whole: Released, preparation: dict[str, Any], path: Path) -> None:
    example, released = torch.zeros(2, *whole.method.data.row_shape), copy.deepcopy(whole).cpu()
    drop_unread(released, example)
    save_program(released, example, preparation, path)


def save_program(module: nn.Module, example: Tensor, preparation: dict[str, Any], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"), replacing(path) as partial, partial.open("wb") as file:
        program = torch.export.export(module, (example,), dynamic_shapes=({0: torch.export.Dim.AUTO},))
        for graph in program.graph_module.modules():
            for node in graph.graph.nodes:
                node.meta.pop("stack_trace", None)  # It names this machine's folders.
        torch.export.save(program, file, extra_files={PREPROCESSING: json.dumps(preparation)})
