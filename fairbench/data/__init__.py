"""One LightningDataModule a dataset. They load on first use, so that `data status` imports no torch."""

from importlib import import_module
from typing import Any

MODULES = {
    "Batch": "split",
    "FairDataModule": "base",
    "Adult": "adult",
    "CelebA": "celeba",
    "ColoredMNIST": "cmnist",
    "DogsCats": "dogs_cats",
    "UTKFace": "utkface",
    "Table": "own",
    "ImageTable": "own",
}


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{MODULES[name]}"), name)
