"""What every dataset gives to methods, to the probe and to the run's record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from fairbench.catalog.cards import DatasetCard
from fairbench.data.description import EVEN, Description
from fairbench.data.loader import EpochLoader, ordered_loader
from fairbench.data.split import Batch, Split
from fairbench.data.three_way import divide
from fairbench.errors import FairbenchError
from fairbench.framework import LightningDataModule

RESIDENT_SHARE = 1 / 8
"""Of a GPU's free memory. The rest is for the networks, and for other runs."""


@dataclass(frozen=True)
class Splits:
    train: Split
    val: Split
    test: Split
    meta: Split | None = None
    """Unbiased rows without y, if `train` is the biased task set of the three-way protocol."""
    certify: Split | None = None
    """Rows that no choice may depend on, one for each unit, from which a certificate is made."""

    @classmethod
    def of(cls, rows: Split, places: Sequence[np.ndarray]) -> "Splits":
        """From the places of the training, validation, test and any certifying rows."""
        train, val, test, *others = map(rows.subset, places)
        return cls(train, val, test, certify=next(filter(len, others), None))


class FairDataModule(LightningDataModule):
    """A dataset with a target `y` and a sensitive attribute `s`.

    A subclass gives `description`, `fingerprint` and `load`. Its loaders yield `Batch(x, y, s)`, to any
    LightningModule.

    Args:
        batch_size: Rows a training step, over all devices.
        seed: Draws the validation rows and the batches. The command line links it to `seed_everything`.
        eta: Turns on the three-way protocol. Half of the training rows lose their y and become the meta
            set. In the rest, 0 leaves only rows with s = y, 0.5 all rows, and 1 only those with s != y.
    """

    card: ClassVar[DatasetCard] = DatasetCard(name="")
    name = ""
    """By default its card's, or else the class's in lower case."""
    draws_test_rows = False
    """Whether its test rows depend on what its files hold, so that a checkpoint must remember them."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.card.name if "card" in vars(cls) else cls.__name__.lower()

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
    def description(self) -> Description:
        raise FairbenchError(f"{type(self).__name__} needs a `description`, as `fairbench.describe` gives.")

    @property
    def fingerprint(self) -> str:
        """Changes whenever the files behind the data do. It is part of a run's identity."""
        raise FairbenchError(f"{type(self).__name__} needs a `fingerprint`, such as a hash of its files.")

    def load(self) -> Splits:
        raise FairbenchError(f"{type(self).__name__} needs a `load` method, which returns its `Splits`.")

    def provenance(self) -> dict[str, float | str]:
        """What the record says of the data that a run used."""
        rows: dict[str, float | str] = {
            f"{name}_rows": len(split) for name, split in vars(self.splits).items() if split is not None
        }
        if (units := self.units_of(self.splits.test)) is not None:
            rows["test_units"] = int(units.max()) + 1
        if (threshold := self.description.threshold) != EVEN:
            rows["threshold"] = threshold
        if self.eta is None:
            return rows
        whole = len(self.loaded.train) + len(self.loaded.val) + len(self.loaded.test)
        return rows | {"eta": self.eta, "rows_before_bias": whole}

    @property
    def class_names(self) -> list[str] | None:
        """What `predict` calls the classes, if not 0, 1 and so on."""
        return None

    @property
    def has_oracles(self) -> bool:
        """Whether classifiers of y and s, trained on `oracle_rows`, score reconstructions, as in Table 2."""
        return False

    def oracle_rows(self) -> Split:
        raise NotImplementedError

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
        task, meta = divide(self.loaded.train, self.eta, self.description.groups, self.seed)
        return replace(self.loaded, train=task, meta=meta)

    def training_rows(self, labelled: bool) -> Split:
        """What a method learns from: the meta set, if there is one and the method needs no y."""
        return self.splits.train if labelled or self.splits.meta is None else self.splits.meta

    def training_sample(self, labelled: bool, most: int) -> Tensor:
        """The inputs of at most about `most` training rows, evenly spaced."""
        rows = self.training_rows(labelled)
        return rows.batch(slice(None, None, 1 + len(rows) // most)).x

    def training_counts(self, classes: int, groups: int) -> Tensor:
        """The number of labelled training rows in each (class, group)."""
        return self.splits.train.counts(classes, groups)

    def train_dataloader(self) -> EpochLoader:
        trainer = self.trainer
        rows = self.training_rows(getattr(trainer and trainer.lightning_module, "trains_on_y", True))
        if trainer and self.batch_size % trainer.world_size:
            raise FairbenchError(
                f"batch_size {self.batch_size} cannot be shared evenly by {trainer.world_size} devices."
            )
        if trainer and self.resident and (device := trainer.strategy.root_device).type == "cuda":
            free, _ = torch.cuda.mem_get_info(device)
            rows = rows.to(device) if len(rows) * rows.store[0].nbytes < RESIDENT_SHARE * free else rows
        return EpochLoader(rows, self.batch_size, self.seed, trainer, self.augment)

    def val_dataloader(self) -> DataLoader[Batch]:
        return ordered_loader(self.splits.val, self.batch_size)

    def test_dataloader(self) -> DataLoader[Batch]:
        return ordered_loader(self.splits.test, self.batch_size)

    def predict_dataloader(self) -> DataLoader[Batch]:
        return self.test_dataloader()

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Batch:
        """Lightning's own walks through any nesting, which these batches do not need."""
        return Batch(*(tensor.to(device) for tensor in batch))
