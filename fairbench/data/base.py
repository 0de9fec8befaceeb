"""What every dataset gives to methods, to the probe and to the run's record."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor

from fairbench.data.loader import EpochLoader
from fairbench.data.split import Batch, Split, as_input
from fairbench.data.three_way import divide
from fairbench.errors import FairbenchError

RESIDENT_SHARE = 1 / 8
"""Of a GPU's free memory. The rest is for the networks, and for other runs."""


@dataclass(frozen=True)
class Splits:
    train: Split
    val: Split
    test: Split
    meta: Split | None = None
    """Unbiased rows without y, if `train` is the biased task set of the three-way protocol."""


class FairDataModule(LightningDataModule):
    """A dataset with a target `y` and a sensitive attribute `s`.

    A subclass gives `description`, `fingerprint` and `load`.

    Args:
        batch_size: Rows a training step, over all devices.
        seed: Draws the validation rows and the batches. The command line links it to `seed_everything`.
        eta: Turns on the three-way protocol. Half of the training rows lose their y and become the meta
            set. In the rest, 0 leaves only rows with s = y, 0.5 all rows, and 1 only those with s != y.
    """

    name: str
    draws_test_rows = False
    """Whether its test rows depend on what its files hold, so that a checkpoint must remember them."""

    def __init__(self, batch_size: int = 256, seed: int = 0, eta: float | None = None) -> None:
        super().__init__()
        if batch_size < 2:
            raise FairbenchError(f"batch_size must be at least 2, not {batch_size}.")
        if eta is not None and not 0 <= eta <= 1:
            raise FairbenchError(f"eta must be from 0 to 1, not {eta}.")
        self.batch_size = batch_size
        self.seed = seed
        self.eta = eta
        self.resident = True
        """Whether training rows that fit on a GPU move there once, and not batch by batch."""
        self.biased = eta is not None
        """Whether the training rows are biased on purpose. Attackers then learn on validation rows."""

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
        rows = {f"{name}_rows": len(split) for name, split in vars(self.splits).items() if split is not None}
        if (units := self.units_of(self.splits.test)) is not None:
            rows["test_units"] = int(units.max()) + 1
        if self.eta is None:
            return rows
        whole = len(self.loaded.train) + len(self.loaded.val) + len(self.loaded.test)
        return rows | {"eta": self.eta, "rows_before_bias": whole}

    def further_labels(self) -> dict[str, np.ndarray]:
        """For transfer: labels that no method sees, for each row of the store. -1 is none."""
        return {}

    @property
    def units(self) -> np.ndarray | None:
        """For each row of the store, a number that one person's rows share. None if each row is its own."""
        return None

    def units_of(self, split: Split) -> np.ndarray | None:
        """Numbered from 0."""
        return None if self.units is None else np.unique(self.units[split.rows], return_inverse=True)[1]

    def augment(self, x: Tensor, generator: torch.Generator) -> Tensor:
        """Randomly alter a whole batch of stored training rows."""
        return x

    @cached_property
    def loaded(self) -> Splits:
        return self.load()

    @cached_property
    def splits(self) -> Splits:
        if self.eta is None:
            return self.loaded
        task, meta = divide(self.loaded.train, self.eta, self.description["groups"], self.seed)
        return replace(self.loaded, train=task, meta=meta)

    def training_rows(self, labelled: bool) -> Split:
        """What a method learns from: the meta set, if there is one and the method needs no y."""
        return self.splits.train if labelled or self.splits.meta is None else self.splits.meta

    def train_dataloader(self) -> EpochLoader:
        assert self.trainer is not None
        if self.batch_size % self.trainer.world_size:
            raise FairbenchError(
                f"batch_size {self.batch_size} cannot be shared evenly by {self.trainer.world_size} devices."
            )
        rows = self.training_rows(bool(self.trainer.lightning_module.trains_on_y))
        device = self.trainer.strategy.root_device
        if self.resident and device.type == "cuda":
            free, _ = torch.cuda.mem_get_info(device)
            rows = rows.to(device) if len(rows) * rows.store[0].nbytes < RESIDENT_SHARE * free else rows
        return EpochLoader(rows, self.batch_size, self.seed, self.trainer, self.augment)

    def test_dataloader(self) -> Iterator[Batch]:
        # The probe reads whole splits itself. One row is enough for Lightning to run the test hooks.
        return iter([self.splits.test.stored(slice(1))])

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return Batch(as_input(batch.x.to(device)), batch.y.to(device), batch.s.to(device))
