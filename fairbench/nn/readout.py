"""The networks that read a label from a representation: an MLP on vectors, and a CNN on images."""

from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn

from fairbench.data.split import as_input
from fairbench.nn.convolutional import convolution
from fairbench.nn.heads import mlp

WIDTH = 64
CONVOLUTIONS = ((16, 4, 2), (32, 3, 2), (32, 3, 1), (64, 3, 2), (64, 3, 1))
"""The channels, kernel and stride of each."""


class Readout(nn.Module):
    """Representations to class probabilities.

    Args:
        inputs: The length of a vector, or the channels of an image.
        layers: The MLP's depth. 0 is the CNN.
    """

    centre: Tensor
    scale: Tensor
    sizes: Tensor

    def __init__(self, inputs: int, classes: int, layers: int) -> None:
        super().__init__()
        self.reads_images = layers == 0
        if self.reads_images:
            steps = pairwise(((inputs,), *CONVOLUTIONS))
            self.network = nn.Sequential(
                *(layer for before, own in steps for layer in convolution(before[0], *own)),
                nn.AdaptiveAvgPool2d(4),
                nn.Flatten(),
                nn.Linear(16 * CONVOLUTIONS[-1][0], classes),
            )
        else:
            self.network = nn.Sequential(*mlp([inputs, *[WIDTH] * (layers - 1), classes]))
        self.register_buffer("sizes", torch.tensor([inputs, classes, layers]))
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> "Readout":
        readout = cls(*state["sizes"].tolist())
        readout.load_state_dict(state)
        return readout.eval().requires_grad_(False)

    def forward(self, z: Tensor) -> Tensor:
        return self.network(as_input(z) if self.reads_images else (z - self.centre) / self.scale).softmax(1)
