"""Cheaper imports of torch and Lightning, down to stand-ins in a process that only encodes rows.

Importing Lightning takes about as long as all else that `fairbench transform` does for a small file.
"""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightning import LightningDataModule, LightningModule

__all__ = ["LightningDataModule", "LightningModule", "forgo_lightning"]

stand_ins: dict[str, type] = {}


def mute_errors() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def freeze_objects() -> None:
    """Keeps the collector off all that lives now, for good. At exit, Triton would list its own as leaks."""
    gc.freeze()
    atexit.register(mute_errors)


@contextmanager
def unused_imports_deferred() -> Iterator[None]:
    """Lightning imports TorchMetrics, which spends a second on libraries that our metrics never use."""
    if sys.version_info < (3, 15):  # On a GPU image.
        yield
        return

    def is_deferred(importer: str | None, name: str, _: object) -> bool:
        return str(importer).startswith("torchmetrics.") and name.startswith(("transformers", "torchvision"))

    mode, rule = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(is_deferred)
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(rule)


@contextmanager
def importing_torch() -> Iterator[None]:
    """Keeps the garbage collector off all that torch's first import makes, now and at the process's exit.

    It would free nothing there, and take as long as half of the import.
    """
    if "torch" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        with unused_imports_deferred():
            yield
    finally:
        freeze_objects()
        gc.enable()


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
