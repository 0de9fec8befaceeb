"""One LightningModule a file. A method declares its networks, loss terms and representation.

Each class loads on first use, as in `from fairbench.methods import FADES`.
"""

from importlib import import_module
from typing import Any

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.catalog.entries import method_classes
from fairbench.methods.autoencoder import Autoencoder
from fairbench.methods.base import Method

__all__ = ["Autoencoder", "Method", "MethodCard", "Preset", "Range"]
__all__ += [name for name in method_classes() if name not in __all__]


def __getattr__(name: str) -> Any:
    if name not in method_classes():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(method_classes()[name].module), name)
