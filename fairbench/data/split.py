"""Rows of a dataset, and batches of them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fairbench.errors import FairbenchError

TRAIN, VAL, TEST = 0, 1, 2


class TooFewRowsError(FairbenchError):
    pass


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

    @classmethod
    def whole(cls, store: Tensor, y: np.ndarray | Tensor, s: np.ndarray | Tensor) -> "Split":
        return cls(store, torch.arange(len(y)), *(torch.tensor(np.asarray(part)).long() for part in (y, s)))

    @classmethod
    def unlabelled(cls, store: Tensor) -> "Split":
        return cls.whole(store, *np.zeros((2, len(store))))

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, index: np.ndarray | Tensor | slice) -> "Split":
        return Split(self.store, self.rows[index], self.y[index], self.s[index])

    def counts(self, classes: int, groups: int) -> Tensor:
        """The number of rows in each (class, group)."""
        return torch.bincount(self.y * groups + self.s, minlength=classes * groups).view(classes, groups)

    def to(self, device: torch.device) -> "Split":
        """A copy of its own rows alone."""
        x, y, s = (tensor.to(device) for tensor in self.stored(slice(None)))
        return Split(x, torch.arange(len(self), device=device), y, s)

    def stored(self, index: Tensor | slice) -> Batch:
        return Batch(self.store.index_select(0, self.rows[index]), self.y[index], self.s[index])

    def batch(self, index: Tensor | slice, device: torch.device | str = "cpu") -> Batch:
        x, y, s = (tensor.to(device) for tensor in self.stored(index))
        return Batch(as_input(x), y, s)

    @property
    def batch_rows(self) -> int:
        """So many that their activations stay in a CPU's cache."""
        return min(2048, max(16, 2**16 // self.store[0].numel() * 16))

    def batches(self, device: torch.device | str = "cpu") -> Iterator[Batch]:
        """Every row once, in order."""
        size = self.batch_rows
        for start in range(0, len(self), size):
            yield self.batch(slice(start, start + size), device)

    def mapped(self, function: Callable[[Batch], Tensor], device: torch.device | str = "cpu") -> Tensor:
        """The function of every row, on the CPU.

        Libraries sum in an order that follows the shapes. So the last batch is filled up, and a row's result
        is the same to the last bit whichever rows it comes with.
        """
        size, result = self.batch_rows, None
        for start in range(0, len(self), size):
            rows = torch.arange(start, start + size).clamp(max=len(self) - 1)
            part = function(self.batch(rows, device))[: len(self) - start]
            # Filled in place: a list of small parts would lie between the activations, and fragment the heap.
            result = torch.empty(len(self), *part.shape[1:], dtype=part.dtype) if result is None else result
            result[start : start + size] = part
        assert result is not None
        return result


def hold_out(y: np.ndarray, s: np.ndarray, seed: int, units: np.ndarray | None = None) -> np.ndarray:
    """A mask of 20% of the rows, stratified on (y, s). The rows of one unit all follow its first."""
    from sklearn.model_selection import train_test_split  # Only now: `transform` splits nothing.

    strata = y * (s.max(initial=0) + 1) + s
    sizes = np.bincount(strata)
    # A stratum of one row cannot be divided, so it stays with the larger part.
    divisible = np.flatnonzero(sizes[strata] > 1)
    if len(divisible) < 5 * max(1, (sizes > 1).sum()):
        raise TooFewRowsError(f"{len(y)} rows are too few to split: each class and group needs about 10.")
    _, held = train_test_split(divisible, test_size=0.2, stratify=strata[divisible], random_state=seed)
    mask = np.isin(np.arange(len(y)), held)
    if units is None:
        return mask
    _, first, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    return mask[first][unit_of_row]


def partition(
    y: np.ndarray, s: np.ndarray, test_seed: int, seed: int, units: np.ndarray | None = None
) -> np.ndarray:
    """TRAIN, VAL or TEST for each row. `seed` draws the validation rows, and never the test rows."""
    parts = np.where(hold_out(y, s, test_seed, units), TEST, TRAIN)
    rest = np.flatnonzero(parts == TRAIN)
    parts[rest[hold_out(y[rest], s[rest], seed, None if units is None else units[rest])]] = VAL
    return parts


def partition_units(
    y: np.ndarray, s: np.ndarray, test_seed: int, seed: int, units: np.ndarray | None
) -> np.ndarray:
    """As `partition`, but it draws units, so that each part has its share of them however few they are."""
    if units is None:
        return partition(y, s, test_seed, seed)
    _, first, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    none = np.zeros(len(first), np.int64)
    for classes, groups in ((y[first], s[first]), (none, s[first]), (none, none)):
        with suppress(TooFewRowsError):
            return partition(classes, groups, test_seed, seed)[unit_of_row]
    raise FairbenchError(f"{len(first)} units are too few to split.")
