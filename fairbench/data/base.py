"""What every dataset gives to methods, to the probe and to the run's record."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from lightning import LightningDataModule
from torch import Tensor

from fairbench.data.loader import EpochLoader
from fairbench.data.split import Batch, Split, as_input
from fairbench.errors import FairbenchError


@dataclass(frozen=True)
class Splits:
    train: Split
    val: Split
    test: Split


class FairDataModule(LightningDataModule):
    """A dataset with a target `y` and a sensitive attribute `s`.

    A subclass gives `description`, `fingerprint` and `load`.

    Args:
        batch_size: Rows a training step, over all devices.
        seed: Draws the validation rows and the batches. The command line links it to `seed_everything`.
    """

    name: str
    biased: ClassVar[bool] = False
    """Whether the training rows are biased on purpose, so that attackers must learn on validation rows."""

    def __init__(self, batch_size: int = 256, seed: int = 0) -> None:
        super().__init__()
        if batch_size < 2:
            raise FairbenchError(f"batch_size must be at least 2, not {batch_size}.")
        self.batch_size = batch_size
        self.seed = seed

    @property
    def description(self) -> dict[str, Any]:
        """All that a method knows of the data, in plain Python values.

        `classes` and `groups` are counts. Images add `shape`, (3, H, W). Tables add `numeric`, the number
        of leading numeric inputs, and `categories`, the width of each one-hot column after them.
        """
        raise NotImplementedError

    @property
    def fingerprint(self) -> str:
        """Changes whenever the files behind the data do. It is part of a run's identity."""
        raise NotImplementedError

    def load(self) -> Splits:
        raise NotImplementedError

    def provenance(self) -> dict[str, Any]:
        """What the record says of the data that a run used."""
        return {f"{name}_rows": len(split) for name, split in vars(self.splits).items()}

    def augment(self, x: Tensor, generator: torch.Generator) -> Tensor:
        """Randomly alter a whole batch of stored training rows."""
        return x

    @cached_property
    def splits(self) -> Splits:
        return self.load()

    def train_dataloader(self) -> EpochLoader:
        assert self.trainer is not None
        if self.batch_size % self.trainer.world_size:
            raise FairbenchError(
                f"batch_size {self.batch_size} cannot be shared evenly by {self.trainer.world_size} devices."
            )
        return EpochLoader(self.splits.train, self.batch_size, self.seed, self.trainer, self.augment)

    def test_dataloader(self) -> Iterator[Batch]:
        # The probe reads whole splits itself. One row is enough for Lightning to run the test hooks.
        return iter([self.splits.test.stored(slice(1))])

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return Batch(as_input(batch.x.to(device)), batch.y.to(device), batch.s.to(device))
