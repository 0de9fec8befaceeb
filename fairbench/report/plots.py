"""Plots of results and of searches."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairbench.catalog import entries as catalog
from fairbench.catalog.entries import dataset_title, is_control, method_title
from fairbench.catalog.metrics import HEADLINE, LABELS
from fairbench.results.ownership import PDF_CREATOR
from fairbench.results.summary import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7a4fa3", "#8c1515", "#8a8a00"]
COLOURS += ["#f28cff", "#00d5d5", "#a6d800"]
"""After Okabe and Ito, for the methods of a search and then the others, in the order of the catalogue."""
GREY = "#666666"
CONTROL_MARKERS = "sv^D<>+x1"


@contextmanager
def style() -> Iterator[None]:
    import matplotlib as mpl  # Only now, so that a report's tables do not wait for it.
    from matplotlib.rcsetup import cycler

    settings: Any = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "legend.frameon": False,
        "font.size": 9,
        "text.parse_math": False,
        "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    }
    with mpl.rc_context(settings):
        yield


def canvas(width: float, height: float) -> Figure:
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=130, layout="constrained")


def render(figure: Figure, kind: str = "png") -> bytes:
    buffer = io.BytesIO()
    metadata = {"Creator": PDF_CREATOR, "CreationDate": None} if kind == "pdf" else None
    figure.savefig(buffer, format=kind, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()


def colour(method: str) -> str:
    if is_control(method):
        return GREY
    ours = [card for card in catalog.methods().values() if not card.is_control]
    names = [
        card.name for card in sorted(ours, key=lambda card: not {"table", "images"} & card.presets.keys())
    ]
    return COLOURS[names.index(method) % len(COLOURS)] if method in names else "black"


def against_paper(column: Column) -> Figure:
    entries = [entry for entry in column.entries if entry.published and entry.estimates]
    metrics = list(entries[0].published)
    figure = canvas(6.2, 4)
    for axes, metric in zip(figure.subplots(1, len(metrics), sharey=True), metrics, strict=True):
        ours = [entry.estimates[metric] for entry in entries]
        names = [entry.title for entry in entries]
        axes.errorbar([e.mean for e in ours], names, xerr=[e.margin for e in ours], fmt="o", label="ours")
        axes.plot(
            [e.published[metric] for e in entries], names, "o", color=GREY, fillstyle="none", label="paper"
        )
        axes.set(xlabel=LABELS[metric], ylim=(len(entries) - 0.5, -0.5))
        axes.grid(axis="y", color="#eeeeee")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def leakage(column: Column) -> Figure:
    entries = [entry for entry in column.entries if "leakage" in entry.estimates]
    figure = canvas(6.2, 4)
    axes = figure.subplots()
    names = [f"{entry.title} ({entry.fact('release')})" for entry in entries]
    values = [entry.estimates["leakage"] for entry in entries]
    axes.barh(
        names,
        [value.mean - 0.5 for value in values],
        left=0.5,
        xerr=[value.margin for value in values],
        color=[colour(entry.method) for entry in entries],
    )
    within = [entry.runs["leakage_within_y"].mean() for entry in entries]
    axes.plot(within, names, "D", color="black", markerfacecolor="white", label="within each class of y")
    axes.set(xlabel="AUC of the strongest attacker for s (0.5 is none)", xlim=(0.48, 1))
    axes.invert_yaxis()
    figure.legend(loc="outside upper center")
    return figure


def varied(trials: pd.DataFrame) -> pd.DataFrame:
    """The settings that differ between trials, as columns."""
    settings = pd.DataFrame([json.loads(trial) for trial in trials["trial"]], index=trials.index)
    settings = settings.rename(columns=lambda key: key.rsplit(".", 1)[-1]).map(
        lambda value: value if isinstance(value, int | float) else str(value)
    )
    return settings.loc[:, settings.nunique() > 1]


def curves(trials: pd.DataFrame) -> Figure | None:
    """Each metric against the fairness weight or, if that was not searched, the first numeric setting."""
    settings = varied(trials)
    numeric = list(settings.select_dtypes("number"))
    if not numeric:
        return None
    key = next((name for name in trials["dial"].dropna() if name in numeric), numeric[0])
    others = settings.drop(columns=key)
    lines = pd.Series(
        [", ".join(f"{k} {v}" for k, v in row.items()) for _, row in others.iterrows()], others.index
    )
    joined = lines.nunique() <= 9
    metrics = (
        ["digit_acc", "color_acc", "acc", "leakage"]
        if trials.get("digit_acc", pd.Series()).notna().any()
        else HEADLINE
    )
    positive = settings.loc[settings[key] > 0, key]
    figure = canvas(6.2, 4.6)
    for axes, metric in zip(figure.subplots(2, 2, sharex=True).flat, metrics, strict=True):
        for label, index in (
            lines.groupby(lines, sort=False).groups.items() if joined else [("", lines.index)]
        ):
            x = settings.loc[index, key].sort_values()
            axes.plot(x, trials.loc[x.index, metric], "o-" if joined else "o", label=label or None)
        chosen = trials["chosen"]
        ring = {"markersize": 12, "fillstyle": "none", "label": "chosen"}
        axes.plot(settings.loc[chosen, key], trials.loc[chosen, metric], "ko", **ring)
        if positive.max() > 8 * positive.min():
            axes.set_xscale("symlog", linthresh=positive.min(), linscale=0.5)
            axes.xaxis.set_major_formatter("{x:g}")
        if settings[key].nunique() <= 8:
            axes.set_xticks(settings[key].unique())
            axes.minorticks_off()
        axes.set(ylabel=LABELS[metric], ymargin=0.12)
    first = trials.iloc[0]
    figure.supxlabel(f"{key} of {method_title(first['method'])} on {dataset_title(first['dataset'])}", size=9)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def trial_trade_off(trials: pd.DataFrame) -> Figure:
    figure = canvas(6.2, 4.6)
    axes = figure.subplots()
    for method, rows in sorted(trials.groupby("method"), key=lambda group: catalog.method_order(group[0])):
        axes.plot(rows["eod"], rows["acc"], "o", color=colour(method), label=method_title(method))
    chosen = trials[trials["chosen"]]
    axes.plot(chosen["eod"], chosen["acc"], "ko", markersize=12, fillstyle="none", label="chosen")
    axes.set(xlabel="Validation EOD (lower is fairer)", ylabel="Validation accuracy", xlim=(0, None))
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def parallel_coordinates(trials: pd.DataFrame) -> Figure:
    """A line for each trial, through its settings, evenly spaced in order, and its metrics."""
    table = varied(trials).join(trials[HEADLINE].dropna(axis=1, how="all"))
    figure = canvas(6.2, 4.6)
    axes = figure.subplots()
    heights = []
    for position, (name, values) in enumerate(table.items()):
        scale = values if name in HEADLINE else values.rank(method="dense")
        height = (scale - scale.min()) / ((scale.max() - scale.min()) or 1)
        heights.append(height)
        axes.axvline(position, color=GREY, linewidth=0.6)
        few = name not in HEADLINE and values.nunique() <= 8
        for row in height.drop_duplicates().index if few else (height.idxmin(), height.idxmax()):
            label = f"{values[row]:.3g}" if isinstance(values[row], float) else str(values[row])
            axes.annotate(label, (position, height[row]), (3, 3), textcoords="offset points", size=8)
    for line, chosen in zip(np.transpose(heights), trials["chosen"], strict=True):
        axes.plot(line, color=COLOURS[4] if chosen else COLOURS[0], alpha=1 if chosen else 0.35)
    axes.set_xticks(range(len(table.columns)), [LABELS.get(name, name) for name in table], rotation=20)
    axes.set_yticks([])
    axes.spines[:].set_visible(False)
    return figure
