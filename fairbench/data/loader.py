"""The loaders of our data modules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from fairbench.data.split import Batch, Split, as_input

if TYPE_CHECKING:
    from lightning import Trainer


def derive_seed(*parts: int) -> int:
    """A seed for an independent stream, such as one epoch of one run."""
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


@dataclass
class EpochLoader:
    """Shuffles by (seed, epoch), so that a resumed run sees the batches of an unbroken one.

    `batch_size` is the global size, and each rank takes its share, so the batches are the same on any number
    of devices. The short last batch is dropped. Without a trainer, each pass is the next epoch. Weighted rows
    are drawn anew for each epoch, so that every method's losses follow the weights.
    """

    split: Split
    batch_size: int
    seed: int
    trainer: Trainer | None
    augment: Callable[[Tensor, torch.Generator], Tensor]
    passes: int = 0

    def __post_init__(self) -> None:
        self.ranks = self.trainer.world_size if self.trainer else 1
        self.batch_size = min(self.batch_size, len(self.split) // self.ranks * self.ranks)

    def __len__(self) -> int:
        return len(self.split) // self.batch_size

    def __iter__(self) -> Iterator[Batch]:
        epoch, rank, device = self.passes, 0, torch.device("cpu")
        if trainer := self.trainer:
            epoch, rank, device = trainer.current_epoch, trainer.global_rank, trainer.strategy.root_device
        self.passes += 1
        generator = torch.Generator().manual_seed(derive_seed(self.seed, epoch))
        split = self.split.resampled(generator)
        order = torch.randperm(len(split), generator=generator).to(self.split.rows.device)
        share = self.batch_size // self.ranks
        mine = slice(rank * share, (rank + 1) * share)
        shuffled = split.subset(order)
        for start in range(0, len(self) * self.batch_size, self.batch_size):
            x, y, s = shuffled.stored(slice(start, start + self.batch_size))
            # Images move as bytes, and become floats on the device.
            yield Batch(as_input(self.augment(x, generator)[mine].to(device)), y[mine], s[mine])


class Rows(Dataset[Batch]):
    """A split as a PyTorch dataset."""

    def __init__(self, split: Split) -> None:
        self.split = split

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, row: int) -> Batch:
        return self.__getitems__([row])[0]

    def __getitems__(self, rows: Sequence[int]) -> list[Batch]:
        return list(map(Batch, *self.split.batch(torch.tensor(rows))))


def ordered_loader(split: Split, batch_size: int) -> DataLoader[Batch]:
    """Every row once, in order."""
    return DataLoader(Rows(split), batch_size=batch_size)
