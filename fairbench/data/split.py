"""Rows of a dataset, and batches of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Batch(NamedTuple):
    """Inputs `x`, target classes `y` and sensitive groups `s`."""

    x: Tensor
    y: Tensor
    s: Tensor


def as_input(stored: Tensor) -> Tensor:
    """Stored rows as networks take them: uint8 (B, H, W, 3) images become (B, 3, H, W) in [-1, 1]."""
    if stored.dtype != torch.uint8:
        return stored
    return stored.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def as_stored(x: Tensor) -> Tensor:
    """The reverse of `as_input`."""
    if x.dim() != 4 or x.dtype == torch.uint8:
        return x
    return ((x.permute(0, 2, 3, 1) + 1) * 127.5).round().clamp(0, 255).to(torch.uint8).contiguous()


@dataclass(frozen=True)
class Split:
    """Some `rows` of a `store` of inputs, with their labels. Splits share the store, which may be on disk."""

    store: Tensor
    rows: Tensor
    y: Tensor
    s: Tensor
    weights: Tensor | None = None
    """How many people each row stands for, against the mean row."""

    @classmethod
    def whole(
        cls, store: Tensor, y: np.ndarray | Tensor, s: np.ndarray | Tensor, weights: np.ndarray | None = None
    ) -> "Split":
        y, s = (torch.tensor(np.asarray(part)).long() for part in (y, s))
        return cls(store, torch.arange(len(y)), y, s, None if weights is None else torch.tensor(weights))

    @classmethod
    def unlabelled(cls, store: Tensor) -> "Split":
        return cls.whole(store, *np.zeros((2, len(store))))

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, index: np.ndarray | Tensor | slice) -> "Split":
        weights = None if self.weights is None else self.weights[index]
        return Split(self.store, self.rows[index], self.y[index], self.s[index], weights)

    @property
    def row_weights(self) -> np.ndarray | None:
        """With a mean of 1 over these rows."""
        return None if self.weights is None else (self.weights / self.weights.mean()).cpu().numpy()

    def resampled(self, generator: torch.Generator | None = None) -> "Split":
        """As many rows, without weights: each occurs about as often as its weight says."""
        if self.weights is None:
            return self
        ends = self.weights.double().cpu().cumsum(0)
        start = torch.rand(1, generator=generator) if generator else 0.5
        marks = (torch.arange(len(self), dtype=torch.double) + start) * ends[-1] / len(self)
        index = torch.searchsorted(ends, marks).clamp(max=len(self) - 1).to(self.rows.device)
        return replace(self.subset(index), weights=None)

    def counts(self, classes: int, groups: int) -> Tensor:
        """The number of rows in each (class, group), or their weight."""
        return torch.bincount(self.y * groups + self.s, self.weights, classes * groups).view(classes, groups)

    def to(self, device: torch.device) -> "Split":
        """A copy of its own rows alone."""
        x, y, s = (tensor.to(device) for tensor in self.stored(slice(None)))
        return Split(x, torch.arange(len(self), device=device), y, s, self.weights)

    def stored(self, index: Tensor | slice) -> Batch:
        return Batch(self.store.index_select(0, self.rows[index]), self.y[index], self.s[index])

    def batch(self, index: Tensor | slice, device: torch.device | str = "cpu") -> Batch:
        x, y, s = (tensor.to(device) for tensor in self.stored(index))
        return Batch(as_input(x), y, s)

    def batch_rows(self, device: torch.device | str) -> int:
        """So many that their activations stay in a CPU's cache, or that they keep a GPU busy."""
        values = 2**16 if torch.device(device).type == "cpu" else 2**20
        return min(2048, max(16, values // self.store[0].numel() * 16))

    def batches(self, device: torch.device | str = "cpu") -> Iterator[Batch]:
        """Every row once, in order."""
        size = self.batch_rows(device)
        for start in range(0, len(self), size):
            yield self.batch(slice(start, start + size), device)

    def mapped(self, function: Callable[[Batch], Tensor], device: torch.device | str = "cpu") -> Tensor:
        """The function of every row, on the CPU.

        Libraries sum in an order that follows the shapes. So the last batch is filled up, and a row's result
        is the same to the last bit whichever rows it comes with.
        """
        size, result = self.batch_rows(device), None
        for start in range(0, len(self), size):
            rows = torch.arange(start, start + size).clamp(max=len(self) - 1)
            part = function(self.batch(rows, device))[: len(self) - start]
            # Filled in place: a list of small parts would lie between the activations, and fragment the heap.
            result = torch.empty(len(self), *part.shape[1:], dtype=part.dtype) if result is None else result
            result[start : start + size] = part
        assert result is not None
        return result
