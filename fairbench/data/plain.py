"""Rows from any PyTorch loader, so that methods and the probe need none of our data modules."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from fairbench.data.base import FairDataModule, Splits
from fairbench.data.description import Description
from fairbench.data.split import Batch, Split
from fairbench.errors import InputError


def as_inputs(x: Tensor) -> Tensor:
    """In float32, with uint8 images scaled to [-1, 1]."""
    return x / 127.5 - 1 if x.dtype == torch.uint8 and x.dim() == 4 else x.float()


def parts_of(batch: Any) -> Sequence[Tensor]:
    parts = [batch.get(key) for key in Batch._fields] if isinstance(batch, Mapping) else batch
    if not isinstance(parts, list | tuple) or [isinstance(part, Tensor) for part in parts] != [True] * 3:
        raise InputError("A batch must be three tensors (x, y, s), or a mapping with the keys x, y and s.")
    return cast(Sequence[Tensor], parts)


def as_batch(batch: Any) -> Batch:
    """From (x, y, s), or a mapping with those keys, in whatever numeric types a user's dataset has."""
    x, y, s = parts_of(batch)
    return Batch(as_inputs(x), y.flatten().long(), s.flatten().long())


def checked_batches(loader: Iterable[Any], data: Description) -> Iterator[Batch]:
    """On the CPU, and refused if they are not what `data` describes."""
    for given in loader:
        x, y, s = batch = Batch(*(tensor.cpu() for tensor in as_batch(given)))
        for name, labels in zip("ys", parts_of(given)[1:], strict=True):
            if labels.is_floating_point() and (labels != labels.round()).any():
                raise InputError(f"{name} must be whole numbers.")
        if x.shape[1:] != data.row_shape:
            raise InputError(
                f"A row of x has the shape {tuple(x.shape[1:])}, and `data` has {data.row_shape}."
            )
        if not x.isfinite().all():
            raise InputError("x holds NaN or infinite values. Fill them in, or use FairEncoder, which does.")
        for name, labels, count in (("y", y, data.classes), ("s", s, data.groups)):
            if len(labels) != len(x) or labels.min() < 0 or labels.max() >= count:
                raise InputError(f"{name} must be one label a row, from 0 to {count - 1}, as `data` says.")
        yield batch


def collect(batches: Iterable[Batch], data: Description) -> Split:
    """One pass, with the inputs in a temporary file, since they may not fit in memory."""
    labels = []
    with tempfile.TemporaryFile() as file:
        for x, y, s in batches:
            file.write(x.numpy().tobytes())
            labels.append(torch.stack([y, s]))
        if not labels:
            raise InputError("A loader gave no rows.")
        file.flush()
        store = np.memmap(file, np.float32, "c").reshape(-1, *data.row_shape)
    return Split.whole(torch.from_numpy(store), *torch.cat(labels, 1).numpy())


class PlainData(FairDataModule):
    """A user's loaders behind the interface of our data modules. It reads only as much as is asked for."""

    def __init__(
        self,
        data: Description,
        train: Iterable[Any],
        val: Iterable[Any] | None = None,
        test: Iterable[Any] | None = None,
    ) -> None:
        super().__init__()
        self.data, self.train, self.val, self.test = data, train, val, test

    @property
    def description(self) -> Description:
        return self.data

    @cached_property
    def train_rows(self) -> Split:
        return collect(checked_batches(self.train, self.data), self.data)

    def training_rows(self, labelled: bool) -> Split:
        return self.train_rows

    def training_sample(self, labelled: bool, most: int) -> Tensor:
        parts = []
        for batch in checked_batches(self.train, self.data):
            parts.append(batch.x)
            if len(parts) * len(parts[0]) >= most:
                break
        if not parts:
            raise InputError("The training loader gave no rows.")
        return torch.cat(parts)[:most]

    def training_counts(self, classes: int, groups: int) -> Tensor:
        pairs = torch.cat([y * groups + s for _, y, s in checked_batches(self.train, self.data)])
        return torch.bincount(pairs, minlength=classes * groups).view(classes, groups)

    def load(self) -> Splits:
        val, test = (
            self.train_rows.subset(slice(0))
            if loader is None
            else collect(checked_batches(loader, self.data), self.data)
            for loader in (self.val, self.test)
        )
        return Splits(self.train_rows, val, test)
