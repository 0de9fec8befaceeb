"""What the datasets of photographs share."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from fairbench.data.assignment import Assignment
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.decoding import Decoded, decode
from fairbench.data.description import Description
from fairbench.data.fetch import obtain
from fairbench.data.layouts import Located
from fairbench.data.parts import partition
from fairbench.data.split import Split
from fairbench.errors import FairbenchError, require_known


@dataclass(frozen=True)
class Listing:
    """The labelled files of a copy of a dataset."""

    paths: list[str]
    labels: dict[str, np.ndarray]
    skipped: dict[str, int] = field(default_factory=dict)
    """How many files were left out, by reason."""
    partition: np.ndarray | None = None
    """TRAIN, VAL or TEST for each file, if the dataset has an official split."""


class ImageDataModule(FairDataModule):
    """Photographs, decoded once. Training flips them at random and shifts them by a few pixels.

    A subclass gives `attributes` and `listing`.

    Args:
        image_size: The side to which images are resized.
        root: The folder above the dataset's own. By default `$FAIRBENCH_DATA`, or the user's cache folder.
        split_seed: Draws the test rows of a dataset with no official split. Every run shares them.
        shift: The most that training moves an image, as a share of its side.
        transfer: Further labels of the dataset, which the encoder never sees. The probe predicts each too.
    """

    crop: ClassVar[bool] = False
    draws_test_rows = True
    attributes: ClassVar[dict[str, int]] = {}
    """The number of values of each label that has more than two."""

    def __init__(
        self,
        target: str,
        sensitive: str,
        image_size: int = 64,
        root: str | None = None,
        split_seed: int = 0,
        shift: float = 0.0,
        transfer: list[str] | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        if target == sensitive:
            raise FairbenchError(f"The target and the sensitive attribute are both '{target}'.")
        if not 1 <= image_size <= 1024 or not 0 <= shift < 1:
            raise FairbenchError("image_size must be from 1 to 1024, and shift from 0 to under 1.")
        self.target = target
        self.sensitive = sensitive
        self.image_size = image_size
        self.root = root
        self.split_seed = split_seed
        self.transfer = [name for name in transfer or [] if name not in (target, sensitive)]
        self.shift = round(shift * image_size)

    def listing(self, located: Located) -> Listing:
        raise NotImplementedError

    @cached_property
    def listed(self) -> Listing:
        listing = self.listing(obtain(self.card, self.root))
        if not listing.paths:
            raise FairbenchError(f"None of the images of {self.name} has labels: {listing.skipped}.")
        return listing

    @cached_property
    def decoded(self) -> Decoded:
        return decode(self.listed.paths, self.image_size, self.crop)

    @property
    def description(self) -> Description:
        classes, groups = (self.attributes.get(label, 2) for label in (self.target, self.sensitive))
        return Description(classes, groups, (3, self.image_size, self.image_size))

    @property
    def fingerprint(self) -> str:
        content = hashlib.sha256(str(self.decoded.hashes).encode())
        for labels in (
            self.listed.labels[self.target],
            self.listed.labels[self.sensitive],
            self.listed.partition,
        ):
            content.update(b"" if labels is None else labels.astype(np.int64).tobytes())
        return content.hexdigest()

    @property
    def readable(self) -> np.ndarray:
        return np.array([content is not None for content in self.decoded.hashes])

    def further_labels(self) -> dict[str, np.ndarray]:
        labels = self.listed.labels
        return {name: labels[require_known(name, labels, "label")][self.readable] for name in self.transfer}

    def state_dict(self) -> dict[str, Any]:
        """The checkpoint keeps how images were fitted to the size that its encoder expects, and its split."""
        return {"crop": self.crop} | (self.assignment.state() if self.draws_test_rows else {})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if stored := Assignment.from_state(state_dict):
            self.assignment = stored

    @cached_property
    def hashes(self) -> np.ndarray:
        """Of each readable file."""
        return np.array([content for content in self.decoded.hashes if content])

    @cached_property
    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        y, s = (self.listed.labels[name][self.readable] for name in (self.target, self.sensitive))
        return y.astype(np.int64), s.astype(np.int64)

    @property
    def weights(self) -> np.ndarray | None:
        return None

    def partition(self) -> np.ndarray:
        if self.listed.partition is not None:
            return self.listed.partition[self.readable]
        # Identical files stay together, so that no test image has a copy among the training rows.
        return partition(*self.labels, self.split_seed, self.seed, self.hashes)

    @cached_property
    def assignment(self) -> Assignment:
        return Assignment.of(self.hashes, self.partition())

    def load(self) -> Splits:
        places = self.assignment.find(self.hashes, f"The images of {self.name}")
        for name, own in zip(("training", "validation", "test"), places, strict=False):
            if len(own) < 2:
                raise FairbenchError(
                    f"This copy of {self.name} has too few images from the {name} partition."
                )
        rows = Split.whole(torch.from_numpy(self.decoded.pixels), *self.labels, self.weights)
        return Splits.of(rows, places)

    def provenance(self) -> dict[str, float | str]:
        skipped = self.listed.skipped | {"unreadable": self.decoded.hashes.count(None)}
        return super().provenance() | {
            "full_rows": self.card.source.rows or int(self.readable.sum()),
            "image_size": self.image_size,
            "source_size": self.decoded.source_size,
            "skipped": ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count),
        }

    def augment(self, x: Tensor, generator: torch.Generator) -> Tensor:
        count, side = len(x), self.image_size
        offsets = torch.randint(-self.shift, self.shift + 1, (2, count, 1), generator=generator)
        rows, columns = (torch.arange(side) + offsets).clamp(0, side - 1)
        columns = torch.where(torch.rand(count, 1, generator=generator) < 0.5, columns.flip(1), columns)
        places = torch.stack([rows + torch.arange(count)[:, None] * side, columns])
        # A plain copy would wait until the GPU has finished the step before.
        rows, columns = places.pin_memory().to(x.device, non_blocking=True) if x.is_cuda else places
        pixels = (rows[:, :, None] * side + columns[:, None, :]).flatten()
        return x.view(-1, 3).index_select(0, pixels).view_as(x)
