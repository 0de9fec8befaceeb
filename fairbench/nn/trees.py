"""Decision trees as tensors, so that a checkpoint or an export holds them without a pickle."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

VALUES_AT_ONCE = 2**18
"""Of one pass's tests, which then stay in a CPU's cache."""


class Tree(NamedTuple):
    features: np.ndarray
    thresholds: np.ndarray
    """Each test is whether its feature is at most its threshold."""
    paths: np.ndarray
    """(leaves, tests): 1 where a leaf needs the test to hold, -1 where it needs it to fail, and else 0."""
    values: np.ndarray
    """(leaves, outputs)"""


class Trees(nn.Module):
    """The sum of the trees' leaves, on the features x @ `projection`. It is empty until `hold`."""

    projection: Tensor
    features: Tensor
    thresholds: Tensor
    paths: Tensor
    values: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("projection", *Tree._fields):
            self.register_buffer(name, torch.zeros(0))

    def hold(self, projection: np.ndarray, trees: Sequence[Tree]) -> None:
        leaves = max(2, *(len(tree.values) for tree in trees))
        shapes = [(leaves - 1,), (leaves - 1,), (leaves, leaves - 1), (leaves, trees[0].values.shape[1])]
        features, thresholds, paths, values = (
            np.stack(
                [
                    np.pad(part, [(0, most - size) for most, size in zip(shape, part.shape, strict=True)])
                    for part in parts
                ]
            )
            for shape, parts in zip(shapes, zip(*trees, strict=True), strict=True)
        )
        rounded = thresholds.astype(np.float32)  # Downwards, so that every float32 stays on its side.
        rounded = np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded)
        self.projection, self.thresholds = torch.tensor(projection).float(), torch.tensor(rounded)
        self.features, self.values = torch.tensor(features).long(), torch.tensor(values).float()
        self.paths = torch.tensor(paths).to(torch.int8)

    def forward(self, x: Tensor) -> Tensor:
        features, paths = (x @ self.projection).T, self.paths.float()
        # A row is in the leaf whose signed sum of tests reaches the number of those that must hold.
        offsets, values = 1 - paths.relu().sum(2, keepdim=True), self.values.flatten(0, 1).T.contiguous()

        def summed(part: Tensor) -> Tensor:
            tests = (
                part.contiguous().index_select(0, self.features.flatten()).unflatten(0, self.features.shape)
            )
            tests.le_(self.thresholds[:, :, None])  # In place, it stays a float.
            return (values @ torch.baddbmm(offsets, paths, tests).relu_().flatten(0, 1)).T

        if torch.compiler.is_exporting():
            return summed(features)
        rows = 16 * max(1, VALUES_AT_ONCE // values.shape[1] // 16)
        return torch.cat([summed(part) for part in features.split(rows, 1)])
