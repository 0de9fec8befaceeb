"""Makes a run's figures, and hands them to its folder and its loggers."""

import shutil
from pathlib import Path

import numpy as np
from lightning.pytorch.loggers import Logger, TensorBoardLogger
from PIL import Image

from fairbench.evaluation import views
from fairbench.methods import Autoencoder, Method
from fairbench.records import FIGURES
from fairbench.report import figures, plots


@plots.style()
def draw(method: Method) -> dict[str, bytes]:
    """Each figure that the method can have, by its file name."""
    data = method.dataset
    val, train = data.splits.val, data.splits.train
    drawn = {}
    if isinstance(method, Autoencoder) and method.backbone.images:
        drawn["counterfactuals.jpeg"] = figures.image_grid(views.counterfactuals(method, val))
        if method.sensitive:
            drawn["interpolation.jpeg"] = figures.image_grid(views.interpolation(method, val))
        if method.sensitive and data.splits.meta is not None:
            grid = views.null_samples(method, {"task set": train, "unbiased": val})
            drawn["null-samples.jpeg"] = figures.image_grid(grid)
    if data.biased:  # On biased rows, a classifier could read one label in place of the other.
        val, train = val.subset(slice(1, None, 2)), val.subset(slice(0, None, 2))
    codes = views.code_views(method, val, train)
    drawn["tsne.png"] = figures.code_maps(codes.maps, codes.y, codes.s)
    drawn["codes.png"] = figures.code_matrix(codes.predictive)
    return {name: plots.render(figure, name.split(".")[1]) for name, figure in drawn.items()}


def save_figures(method: Method, folder: Path) -> None:
    """The `figures` folder appears whole or not at all."""
    partial = folder / f".{FIGURES}"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    for name, content in draw(method).items():
        (partial / name).write_bytes(content)
    partial.replace(folder / FIGURES)


def log_figures(folder: Path, logger: Logger, step: int, upload_images: bool) -> None:
    """Plots go to any logger. Grids of the data's images leave the machine only if `upload_images`."""
    for path in sorted((folder / FIGURES).glob("*")):
        key = f"figures/{path.stem}"
        if hasattr(logger, "log_image"):  # wandb
            if upload_images or path.name in figures.PLOTS:
                logger.log_image(key, [str(path)], caption=[figures.CAPTIONS[path.name]])
        elif isinstance(logger, TensorBoardLogger):
            with Image.open(path) as image:
                logger.experiment.add_image(key, np.asarray(image.convert("RGB")), step, dataformats="HWC")
