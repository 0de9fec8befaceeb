"""Lightning's base classes, or stand-ins in a process that only encodes rows.

Importing Lightning takes about as long as all else that `fairbench transform` does for a small file.
"""

from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightning import LightningDataModule, LightningModule

__all__ = ["LightningDataModule", "LightningModule", "forgo_lightning"]

stand_ins: dict[str, type] = {}


def forgo_lightning() -> None:
    """Methods that this process imports from now on can encode, and cannot train."""
    import torch

    class Module(torch.nn.Module):
        def save_hyperparameters(self, *args: Any, **kwargs: Any) -> None:
            self.hparams: dict[str, Any] = {}

        @property
        def device(self) -> torch.device:
            return next(chain(self.parameters(), self.buffers(), [torch.zeros(0)])).device

    stand_ins.update(LightningModule=Module, LightningDataModule=object)


def __getattr__(name: str) -> type:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return stand_ins.get(name) or getattr(import_module("lightning"), name)
