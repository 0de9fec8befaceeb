"""Datasets as LightningDataModules. They load on first use, so that `data status` imports no torch."""

from importlib import import_module
from typing import Any

from fairbench.catalog.entries import dataset_classes

SHARED = {
    "Batch": "split",
    "Split": "split",
    "Splits": "base",
    "FairDataModule": "base",
    "Description": "description",
    "Table": "own",
    "ImageTable": "own",
}


def module_names() -> list[str]:
    """The classes that `--data` can name."""
    return [*dataset_classes(), "Table", "ImageTable"]


def __getattr__(name: str) -> Any:
    if name in SHARED:
        return getattr(import_module(f"{__name__}.{SHARED[name]}"), name)
    if name[:1].isupper() and name in dataset_classes():
        return getattr(import_module(dataset_classes()[name].module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
