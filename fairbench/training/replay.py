"""The forward and backward passes as one CUDA graph, which spares a GPU hundreds of launches a step."""

from collections.abc import Callable, Iterable
from functools import cache

import torch
from torch import Tensor, nn

from fairbench.data.split import Batch

WARM_UP = 2
"""Steps that run as usual first, since libraries cannot set themselves up while a graph is recorded."""


@cache
def side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all runs of a process, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)


class Replay:
    """Gives the loss terms of each batch, and keeps their gradients until `hand_over`.

    A graph repeats the kernels of one call of `losses`, so it is right only while `phase` stays the same.
    """

    def __init__(
        self,
        losses: Callable[[Batch], dict[str, Tensor]],
        parameters: Iterable[nn.Parameter],
        phase: object,
    ) -> None:
        self.losses = losses
        self.parameters = list(parameters)
        self.phase = phase
        self.graph = torch.cuda.CUDAGraph()
        self.steps = 0

    def __call__(self, batch: Batch) -> tuple[tuple[str, ...], Tensor]:
        main, side = torch.cuda.current_stream(), side_stream(batch.x.device)
        if self.steps < WARM_UP:
            side.wait_stream(main)
            with torch.cuda.stream(side):
                self.differentiate(batch)
            main.wait_stream(side)
        else:
            if self.steps == WARM_UP:
                self.inputs = Batch(*map(torch.empty_like, batch))
                with torch.cuda.graph(self.graph, stream=side):
                    self.differentiate(self.inputs)
            for held, new in zip(self.inputs, batch, strict=True):
                held.copy_(new)
            self.graph.replay()
        self.steps += 1
        return self.names, self.values.clone()

    def differentiate(self, batch: Batch) -> None:
        for parameter in self.parameters:
            parameter.grad = None
        terms = self.losses(batch)
        values = torch.stack(list(terms.values()))
        with torch.autocast("cuda", enabled=False):
            values.sum().backward()
        self.names, self.values = tuple(terms), values.detach()
        self.gradients = [parameter.grad for parameter in self.parameters]

    def hand_over(self) -> None:
        for parameter, gradient in zip(self.parameters, self.gradients, strict=True):
            parameter.grad = gradient
