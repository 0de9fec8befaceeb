"""The batch loader: one index operation a batch, and the same batches on any number of devices."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from lightning import Trainer
from torch import Tensor

from fairbench.data.split import Batch, Split


def derive_seed(*parts: int) -> int:
    """A seed for an independent stream, such as one epoch of one run."""
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


@dataclass
class EpochLoader:
    """Shuffles by (seed, epoch), so that a resumed run sees the batches of an unbroken one.

    `batch_size` is the global size; each rank takes its share. The short last batch is dropped.
    """

    split: Split
    batch_size: int
    seed: int
    trainer: Trainer
    augment: Callable[[Tensor, torch.Generator], Tensor]

    def __post_init__(self) -> None:
        ranks = self.trainer.world_size
        self.batch_size = min(self.batch_size, len(self.split) // ranks * ranks)

    def __len__(self) -> int:
        return len(self.split) // self.batch_size

    def __iter__(self) -> Iterator[Batch]:
        generator = torch.Generator().manual_seed(derive_seed(self.seed, self.trainer.current_epoch))
        order = torch.randperm(len(self.split), generator=generator).to(self.split.rows.device)
        share = self.batch_size // self.trainer.world_size
        mine = slice(self.trainer.global_rank * share, (self.trainer.global_rank + 1) * share)
        for index in order.split(self.batch_size)[: len(self)]:
            x, y, s = self.split.stored(index)
            yield Batch(self.augment(x, generator)[mine], y[mine], s[mine])
