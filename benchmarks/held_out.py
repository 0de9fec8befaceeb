"""The search behind each cell of Tables 1 and 2 that misses its thresholds, beside the published point."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairbench.catalog.entries import dataset_title, method_title
from fairbench.catalog.metrics import HEADINGS, is_lower_better
from fairbench.catalog.papers import PUBLISHED
from fairbench.catalog.recipes import PROFILES
from fairbench.report.plots import COLOURS, GREY, canvas
from fairbench.results.cells import standings, thresholds

ACROSS = 3


def front(trials: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Those that are higher in `y` than every one that is better in `x`."""
    ranked = trials.sort_values([x, y], ascending=[is_lower_better(x), False])
    return ranked[ranked[y] == ranked[y].cummax()]


def panel(axes: Axes, cell: pd.Series, trials: pd.DataFrame) -> None:
    pair = cell["dataset"], cell["method"]
    y, x = limits = thresholds(*pair)
    for profile, colour in zip(PROFILES, COLOURS, strict=False):
        own = trials[trials["profile"] == profile]
        is_pruned = own["length"] < 1  # A sweep's trials have no length.
        whole, short = own[~is_pruned], own[is_pruned]
        axes.plot(x, y, "o", data=whole, color=colour, markersize=4, label=f"{profile} trial")
        axes.plot(x, y, "o", data=short, color=colour, markersize=4, fillstyle="none", label="_")
    axes.plot(x, y, data=front(trials, x, y), color=GREY, linewidth=0.8, zorder=1, label="front")
    axes.plot(cell[x], cell[y], "kx", label="ours, on test rows")
    axes.plot(PUBLISHED[pair][x], PUBLISHED[pair][y], "k*", markersize=8, label="published")
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    best = 0 if is_lower_better(x) else right
    axes.fill_between([best, limits[x]], limits[y], top, color="#e3f1e3", zorder=0, label="reproduces")
    axes.set(xlabel=HEADINGS[x], ylabel=HEADINGS[y], xlim=(min(left, best), right), ylim=(None, top))
    axes.set_title(f"{method_title(pair[1])} on {dataset_title(pair[0])}")


def figure(runs: pd.DataFrame, trials: pd.DataFrame) -> Figure:
    """Trials are on validation rows. A pruned one has a hollow mark."""
    cells = standings(runs).query("not met").set_index(["dataset", "method"], drop=False)
    cells = cells[cells.index.isin(PUBLISHED)]
    # A search that serves both profiles is listed under each.
    trials = trials.drop_duplicates(["dataset", "method", "trial", "eod"])
    searches = trials[trials["eligible"]].groupby(["dataset", "method"])
    down = math.ceil(len(cells) / ACROSS)
    drawn = canvas(9, 0.4 + 2.5 * down)
    for place, (pair, cell) in enumerate(cells.iterrows(), 1):
        panel(drawn.add_subplot(down, ACROSS, place), cell, searches.get_group(pair))
    drawn.legend(*drawn.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return drawn
