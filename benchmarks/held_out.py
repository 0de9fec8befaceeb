"""The search behind each cell of Table 1 that misses its thresholds, beside the published point."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairbench.catalog.entries import dataset_title, method_title
from fairbench.catalog.papers import PUBLISHED
from fairbench.catalog.recipes import PROFILES
from fairbench.report.plots import COLOURS, GREY, canvas
from fairbench.results.cells import standings, thresholds

ACROSS = 3


def front(trials: pd.DataFrame) -> pd.DataFrame:
    """Those that are more accurate than every fairer one."""
    ranked = trials.sort_values(["eod", "acc"], ascending=[True, False])
    return ranked[ranked["acc"] == ranked["acc"].cummax()]


def panel(axes: Axes, cell: pd.Series, trials: pd.DataFrame) -> None:
    pair = cell["dataset"], cell["method"]
    for profile, colour in zip(PROFILES, COLOURS, strict=False):
        own = trials[trials["profile"] == profile]
        whole, short = own[own["length"] == 1], own[own["length"] < 1]
        axes.plot("eod", "acc", "o", data=whole, color=colour, markersize=4, label=f"{profile} trial")
        axes.plot("eod", "acc", "o", data=short, color=colour, markersize=4, fillstyle="none", label="_")
    axes.plot("eod", "acc", data=front(trials), color=GREY, linewidth=0.8, zorder=1, label="front")
    axes.plot(cell["eod"], cell["acc"], "kx", label="ours, on test rows")
    axes.plot(PUBLISHED[pair]["eod"], PUBLISHED[pair]["acc"], "k*", markersize=8, label="published")
    limits, top = thresholds(*pair), axes.get_ylim()[1]
    axes.fill_between([0, limits["eod"]], limits["acc"], top, color="#e3f1e3", zorder=0, label="reproduces")
    title = f"{method_title(pair[1])} on {dataset_title(pair[0])}"
    axes.set(title=title, xlabel="EOD", ylabel="Accuracy", xlim=(0, None), ylim=(None, top))


def figure(runs: pd.DataFrame, trials: pd.DataFrame) -> Figure:
    """Trials are on validation rows. A pruned one has a hollow mark."""
    cells = standings(runs).query("not met").set_index(["dataset", "method"], drop=False)
    cells = cells[cells.index.isin(PUBLISHED)]
    searches = trials[trials["eligible"]].groupby(["dataset", "method"])
    down = math.ceil(len(cells) / ACROSS)
    drawn = canvas(9, 0.4 + 2.5 * down)
    for place, (pair, cell) in enumerate(cells.iterrows(), 1):
        panel(drawn.add_subplot(down, ACROSS, place), cell, searches.get_group(pair))
    drawn.legend(*drawn.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return drawn
