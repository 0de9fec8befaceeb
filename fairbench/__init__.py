"""A benchmark suite for fair representation learning."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """`FairEncoder` loads on first use, so that the command starts without torch."""
    if name != "FairEncoder":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("fairbench.estimator").FairEncoder
