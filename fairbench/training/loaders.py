"""The data behind a trainer, whether one of our data modules or a user's loaders."""

from collections.abc import Iterable
from typing import Any

from lightning import Trainer

from fairbench.data.base import FairDataModule
from fairbench.data.description import Description
from fairbench.data.plain import PlainData


def own_data(trainer: Trainer) -> FairDataModule | None:
    module = getattr(trainer, "datamodule", None)
    return module if isinstance(module, FairDataModule) else None


def loader_of(loop: Any) -> Iterable[Any] | None:
    """As the user gave it. The trainer's public loaders come later, and hold only one rank's rows."""
    source = loop._data_source
    return source.dataloader() if source.is_defined() else None


def data_of(trainer: Trainer, description: Description) -> FairDataModule:
    return own_data(trainer) or PlainData(description, loader_of(trainer.fit_loop) or ())
