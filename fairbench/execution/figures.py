"""Hands a run's figures to its folder and to its loggers."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from lightning.pytorch.loggers import Logger, TensorBoardLogger
from PIL import Image

from fairbench.data.base import FairDataModule
from fairbench.methods import Method
from fairbench.results.records import CAPTIONS, FIGURES, PLOTS

Drawer = Callable[[Method, FairDataModule], dict[str, bytes]]
"""Gives each figure by its file name."""


def save_figures(figures: dict[str, bytes], folder: Path) -> None:
    """The `figures` folder appears whole or not at all."""
    partial = folder / f".{FIGURES}"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    for name, content in figures.items():
        (partial / name).write_bytes(content)
    partial.replace(folder / FIGURES)


def log_figures(folder: Path, logger: Logger, step: int, upload_images: bool) -> None:
    """Plots go to any logger. Grids of the data's images leave the machine only if `upload_images`."""
    for path in sorted((folder / FIGURES).glob("*")):
        key = f"figures/{path.stem}"
        if hasattr(logger, "log_image"):  # wandb
            if upload_images or path.name in PLOTS:
                logger.log_image(key, [str(path)], caption=[CAPTIONS[path.name]])
        elif isinstance(logger, TensorBoardLogger):
            with Image.open(path) as image:
                logger.experiment.add_image(key, np.asarray(image.convert("RGB")), step, dataformats="HWC")
