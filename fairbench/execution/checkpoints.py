"""Reads checkpoints, and runs no code from them."""

import zipfile
from pathlib import Path
from typing import Any

import torch

from fairbench.data import module_names
from fairbench.errors import FairbenchError


def is_intact(path: Path) -> bool:
    """By the checksums of its zip archive, which torch does not read."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, FileNotFoundError, EOFError, ValueError, NotImplementedError):
        return False


def data_state(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """What one of our data modules has stored in it."""
    return next((checkpoint[name] for name in module_names() if name in checkpoint), {})


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise FairbenchError(f"There is no checkpoint at {path}.")
    problem = (
        f"{path} is not a fairbench checkpoint: it is damaged, or holds more than tensors and plain values."
    )
    if not is_intact(path):
        raise FairbenchError(problem)
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise FairbenchError(problem) from error
    if not isinstance(checkpoint, dict) or not {"state_dict", "history"} <= checkpoint.keys():
        raise FairbenchError(problem)
    return checkpoint
