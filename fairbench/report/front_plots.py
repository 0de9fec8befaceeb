"""The figure that opens a report on each dataset, and the plot of a search's trials."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairbench.catalog import entries
from fairbench.catalog.entries import is_control, method_order, method_title
from fairbench.catalog.metrics import HEADLINE, LABELS
from fairbench.catalog.papers import PUBLISHED
from fairbench.report.fronts import first_runs
from fairbench.report.plots import CONTROL_MARKERS, GREY, canvas, colour
from fairbench.results.standings import Standings
from fairbench.results.summary import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 7.0
"""In inches: both columns of a paper, so that its fonts keep their size."""
OWN_MARKERS = "*XPDh"


def looks(methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Ours by colour, controls in grey by marker, and a user's in black by marker."""
    controls, own = cycle(CONTROL_MARKERS), cycle(OWN_MARKERS)
    found: dict[str, dict[str, Any]] = {}
    for method in sorted(methods, key=method_order):
        look = {"color": colour(method), "marker": "o", "markersize": 3.5, "linewidth": 1.1, "zorder": 3}
        if is_control(method):
            look |= {"marker": next(controls), "linestyle": "--", "linewidth": 0.6, "zorder": 2}
        elif method not in entries.methods():
            look |= {"marker": next(own), "markersize": 6, "linewidth": 1.6, "zorder": 4}
        elif any(earlier["color"] == look["color"] for earlier in found.values()):
            look |= {"marker": "s", "linestyle": ":"}  # There are more methods than colours to tell apart.
        found[method] = look
    return found


def trade_offs(points: pd.DataFrame, gaps: Sequence[str], published: dict[str, dict[str, float]]) -> Figure:
    """A panel for each gap, from rows of `method`, `gap`, `achieved`, `acc` and `noise_floor_95`."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    styles = looks(list(points["method"].unique()))
    ring: dict[str, Any] = {
        "marker": "o",
        "markersize": 5,
        "markerfacecolor": "white",
        "linestyle": "none",
        "zorder": 5,
    }
    legend: list[Any] = [
        Line2D([], [], label=method_title(method), **look) for method, look in styles.items()
    ]
    figure = canvas(WIDTH, 3.1 + 0.16 * math.ceil((len(legend) + 2) / 5))
    panels = figure.subplots(1, len(gaps), sharey=True, squeeze=False)[0]
    floor = points["noise_floor_95"].median()
    for axes, gap in zip(panels, gaps, strict=True):
        for method, rows in points[points["gap"] == gap].sort_values("achieved").groupby("method"):
            axes.plot(rows["achieved"], rows["acc"], **styles[method])
        for method, paper in published.items():
            if gap in paper:
                axes.plot(paper[gap], paper["acc"], color=colour(method), **ring)
        if gap == "eod" and pd.notna(floor):
            axes.axvspan(0, floor, color="#e8e8e8", zorder=0)
            legend.append(Patch(color="#e8e8e8", label="chance level (95%)"))
        axes.set_xlabel(f"{LABELS[gap]}, lower is fairer")
        axes.locator_params("x", nbins=4)
        axes.set_xlim(left=min(0.5, axes.get_xlim()[0]) if gap == "leakage" else 0)
        axes.grid(axis="y", color="#f0f0f0")
        axes.set_axisbelow(True)
    panels[0].set_ylabel("Accuracy")
    if published:
        legend.append(Line2D([], [], color=GREY, label="published", **ring))
    figure.legend(handles=legend, loc="outside lower center", ncols=5, fontsize=8, columnspacing=1.2)
    return figure


def of_fronts(standings: Standings, in_paper: bool) -> Figure | None:
    points = standings.points
    published = {
        method: PUBLISHED[standings.dataset, method]
        for method in standings.methods
        if in_paper and "acc" in PUBLISHED.get((standings.dataset, method), {})
    }
    return trade_offs(points, standings.gaps, published) if len(points) else None


def of_column(column: Column) -> Figure | None:
    """Each method is one point."""
    gaps = [gap for gap in HEADLINE[1:] if any(gap in entry.estimates for entry in column.entries)]
    points = [
        (
            entry.method,
            gap,
            entry.estimates[gap].mean,
            entry.estimates["acc"].mean,
            entry.runs["noise_floor_95"].mean(),
        )
        for entry in column.entries
        for gap in gaps
        if entry.sound and gap in entry.estimates
    ]
    frame = pd.DataFrame(points, columns=["method", "gap", "achieved", "acc", "noise_floor_95"])
    published = {entry.method: entry.published for entry in column.entries if entry.published}
    return trade_offs(frame, gaps, published) if points else None


def by_weight(standings: Standings) -> Figure | None:
    """A panel for each method: every trial's validation metrics against its fairness weight."""
    runs = first_runs(standings)
    runs = runs[runs.groupby("method")["weight"].transform("nunique") > 1] if len(runs) else runs
    if runs.empty:
        return None
    methods = sorted(runs["method"].unique(), key=method_order)
    across = min(4, len(methods))
    down = math.ceil(len(methods) / across)
    figure = canvas(1.3 * WIDTH, 0.5 + 1.9 * down)
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, method in zip(panels, methods, strict=False):
        own = runs[runs["method"] == method]
        for metric in HEADLINE:
            axes.plot(
                own["weight"], own[f"val_{metric}"], "o", markersize=3, label=LABELS[metric], clip_on=False
            )
        axes.set_xscale("symlog", linthresh=own.loc[own["weight"] > 0, "weight"].min(), linscale=0.5)
        axes.xaxis.get_major_locator().set_params(numticks=4)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(title=method_title(method), xlabel=own["dial"].iloc[0], ylim=(0, 1))
    for axes in panels[len(methods) :]:
        axes.set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure
