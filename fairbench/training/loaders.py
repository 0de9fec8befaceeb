"""The data behind a trainer, whether one of our data modules or a user's loaders."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from torch.utils.data import DataLoader

from fairbench.data.base import FairDataModule
from fairbench.data.description import Description
from fairbench.data.plain import PlainData
from fairbench.errors import InputError

if TYPE_CHECKING:
    from lightning import Trainer


def own_data(trainer: Trainer) -> FairDataModule | None:
    module = getattr(trainer, "datamodule", None)
    return module if isinstance(module, FairDataModule) else None


def loader_of(loop: Any) -> Iterable[Any] | None:
    """As the user gave it. The trainer's public loaders come later, and hold only one rank's rows."""
    source = loop._data_source
    loader = source.dataloader() if source.is_defined() else None
    if isinstance(loader, Iterator):
        raise InputError("A loader must allow several passes, as a DataLoader does and a generator does not.")
    # Of several validation or test loaders, the first.
    return (
        loader[0]
        if isinstance(loader, list | tuple) and loader and isinstance(loader[0], DataLoader)
        else loader
    )


def data_of(trainer: Trainer, description: Description) -> FairDataModule:
    if data := own_data(trainer):
        return data
    loader = loader_of(trainer.fit_loop)
    return PlainData(description, () if loader is None else loader)
