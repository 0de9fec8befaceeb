"""Draws the paper's figures for one run."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fairbench.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def image_grid(rows: dict[str, np.ndarray]) -> Figure:
    """Labelled rows of images, each (count, H, W, 3)."""
    count, side = next(iter(rows.values())).shape[:2]
    figure = canvas(1.2 + 0.62 * count, 0.1 + 0.62 * len(rows))
    axes = figure.subplots()
    axes.imshow(np.vstack([np.hstack(list(images)) for images in rows.values()]), interpolation="nearest")
    axes.set_yticks((np.arange(len(rows)) + 0.5) * side, list(rows))
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def code_maps(maps: dict[str, np.ndarray], y: np.ndarray, s: np.ndarray) -> Figure:
    figure = canvas(6.2, 3.4)
    grid = figure.subplots(
        2, len(maps), squeeze=False, subplot_kw={"xticks": [], "yticks": [], "box_aspect": 1}
    )
    for row, (label, values) in zip(grid, {"by y": y, "by s": s}.items(), strict=True):
        for axes, points in zip(row, maps.values(), strict=True):
            axes.scatter(*points.T, c=values % 10, s=4, cmap="tab10", vmin=-0.5, vmax=9.5)
            axes.spines[:].set(visible=True, color="#cccccc")
        row[0].set_ylabel(label)
    for axes, name in zip(grid[0], maps, strict=True):
        axes.set_title(name)
    return figure


def code_matrix(predictive: dict[str, tuple[float, float]]) -> Figure:
    figure = canvas(6.2, 2.4)
    axes = figure.subplots()
    values = np.transpose(list(predictive.values()))
    figure.colorbar(axes.imshow(values, cmap="Blues", vmin=0.5, vmax=1), label="AUC")
    for (row, column), value in np.ndenumerate(values):
        axes.text(
            column, row, f"{value:.2f}", ha="center", va="center", color="white" if value > 0.8 else "black"
        )
    axes.set_xticks(range(len(predictive)), list(predictive))
    axes.set_yticks([0, 1], ["y", "s"])
    return figure
