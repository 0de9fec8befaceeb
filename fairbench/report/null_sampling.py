"""The null-sampling paper's tables and curves."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import pandas as pd

from fairbench.catalog.entries import dataset_title, method_title
from fairbench.catalog.metrics import LABELS, VIEWS
from fairbench.catalog.papers import (
    NULL_BASELINE,
    NULL_METHOD,
    NULL_PUBLISHED,
    NULL_ROWS,
    NULL_TITLES,
    NULL_UNPLOTTED,
    bias_study,
)
from fairbench.report import notes, plots
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import flag, short
from fairbench.results.intervals import share_estimate
from fairbench.results.summary import Column, Entry

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GUIDE = (
    "Training rows are biased on purpose, and test rows are not. The INN and the cVAE learn from an unbiased "
    "meta set without y. Settings are chosen on an unbiased validation split, which also trains the "
    "attackers. The classifier is the paper's: logistic regression on tables, a CNN on images, and an MLP on "
    "their latents. The column MLP is the accuracy of an MLP in place of logistic regression. DP is the "
    "demographic parity difference. The paper's draft never defines its 'Inv.'; in its place are NMI, the "
    "normalised mutual information of prediction and s, and Leak, the AUC with which an attacker reads s "
    "from what the classifier is given. Paper is the accuracy that its authors later published. Results are "
    "means over n seeds, and ± is a 95% interval over seeds and rows. ! marks a row that does not beat the "
    "majority class."
)
VIEW_TITLES = {
    "z_y": "INN, on z_y",
    "z_s": "INN, on z_s",
    "x_y": "INN, on the preimage of z_y",
    "x_s": "INN, on the preimage of z_s",
}
FURTHER = ("dp", "nmi", "leakage")


def is_headline(column: Column) -> bool:
    return column.bias in bias_study(column.dataset).headline


def mean_of(entry: Entry, name: str) -> str:
    return short(entry.runs[name].mean()) if entry.fact(name) is not None else ""


def rows_of(column: Column) -> dict[str, list[str]]:
    """Acc, Paper, MLP, the `FURTHER`, Release, n and Trials, by the row's title."""
    rows = {}
    entries = {entry.method: entry for entry in column.entries}
    for entry in (entries[method] for method in NULL_ROWS if method in entries):
        name, runs = NULL_TITLES.get(entry.method, entry.title), entry.runs
        if runs.empty:
            rows[name] = [re.split("[,.]| in the", entry.problems[0])[0], *[""] * 8]
            continue
        acc, paper = (
            entry.estimates["acc"],
            NULL_PUBLISHED.get((column.dataset, entry.method.partition("-pixels")[0]), {}),
        )
        rows[name] = [
            f"{short(acc.mean)} ±{short(acc.margin)}{flag(entry)}",
            short(paper[column.bias]) if column.bias in paper and column.bias is not None else "",
            *(mean_of(entry, metric) for metric in ("mlp_acc", *FURTHER)),
            *map(str, (entry.fact("release") or "", len(runs), entry.trials)),
        ]
        views = VIEWS if entry.method == NULL_METHOD else ()
        for view in (view for view in views if entry.fact(f"{view}_acc") is not None):
            acc = share_estimate(runs[f"{view}_acc"], int(runs["test_rows"].iloc[0]))
            further = (mean_of(entry, f"{view}_{metric}") for metric in FURTHER)
            mark = " !" if acc.mean <= runs["majority_acc"].mean() else ""
            shown = f"{short(acc.mean)} ±{short(acc.margin)}{mark}"
            rows[VIEW_TITLES[view]] = [shown, "", "", *further, "", "", ""]
    return rows


def overview(columns: list[Column]) -> Table:
    """The paper's table."""
    shown = {column.title: rows_of(column) for column in columns if is_headline(column)}
    names = dict.fromkeys(name for rows in shown.values() for name in rows)
    cells = [
        [name, *(rows[name][0].split(":")[0] if name in rows else "" for rows in shown.values())]
        for name in names
    ]
    reasons = {
        f"{entry.title}: {problem.rsplit(' (', 1)[0]}": None
        for column in columns
        for entry in column.entries
        if entry.runs.empty
        for problem in entry.problems
    }
    return Table(
        f"Null-sampling, {columns[0].profile} profile: accuracy on unbiased test rows",
        ["Method", *shown],
        [[list(map(Cell, row)) for row in cells]],
        list(reasons),
    )


def detail(column: Column) -> Table:
    heading = ["Method", "Acc", "Paper", "MLP", "DP", "NMI", "Leak", "Release", "n", "Trials"]
    rows = [[name, *row] for name, row in rows_of(column).items()]
    filled = [index for index in range(len(heading)) if any(row[index] for row in rows)]
    shown = (entry for entry in column.entries if entry.method in NULL_ROWS)
    caveats = [f"{entry.title}: {entry.caveat}" for entry in shown if entry.caveat]
    return Table(
        f"{column.title}, {column.profile} profile",
        [heading[index] for index in filled],
        [[[Cell(row[index]) for index in filled] for row in rows]],
        [notes.data_note(column.title, column.runs.iloc[0]), *caveats] if len(column.runs) else [],
    )


def curve(columns: list[Column], metric: str) -> pd.DataFrame:
    """One dataset's means, by method and by eta or sigma."""
    runs = pd.concat([column.runs for column in columns])
    means = runs.pivot_table(metric, "method", columns[0].bias_name)
    return means.loc[[method for method in NULL_ROWS if method in means.index]]


def size_curve(columns: list[Column]) -> pd.DataFrame:
    """The INN's first seed under the strongest bias, by the size of z_s."""
    runs = pd.concat([column.runs for column in columns])
    runs = runs[(runs[columns[0].bias_name] == 0) & (runs["seed"] == 0)]
    runs = runs[runs["method"].str.match(f"{NULL_METHOD}($|-zs)")]
    return runs.groupby("sensitive_size")[["acc", "leakage"]].mean().T if len(runs) else pd.DataFrame()


def curve_table(means: pd.DataFrame, name: str) -> Table:
    """Rows of one point, which belong to the table alone, are left out."""
    means = means.dropna(thresh=2)
    titles = NULL_TITLES | LABELS
    rows = [
        [titles.get(key, method_title(key)), *("" if pd.isna(value) else short(value) for value in values)]
        for key, values in means.iterrows()
    ]
    return Table(name, ["", *(f"{value:g}" for value in means)], [[list(map(Cell, row)) for row in rows]])


def curve_plot(columns: list[Column], metric: str) -> Figure:
    """Ours in solid lines and, for accuracy, the authors' later results in dotted ones."""
    dataset = columns[0].dataset
    figure = plots.canvas(6.2, 4)
    axes = figure.subplots()
    means = curve(columns, metric).dropna(thresh=2)
    colours = dict(zip(NULL_ROWS[3:], plots.COLOURS, strict=False)) | {NULL_BASELINE: "black"}
    for method, values in means.drop(list(NULL_UNPLOTTED), errors="ignore").iterrows():
        axes.plot(
            values.dropna(),
            "o-",
            color=colours.get(method),
            label=NULL_TITLES.get(method, method_title(method)),
        )
        if metric == "acc" and (paper := NULL_PUBLISHED.get((dataset, method))):
            axes.plot(list(paper), list(paper.values()), "o:", color=colours[method], markerfacecolor="white")
    if metric == "acc":
        axes.plot([], [], "o:", color=plots.GREY, markerfacecolor="white", label="published")
    axes.set(xlabel=f"{columns[0].bias_name} of {dataset_title(dataset)}", ylabel=LABELS[metric])
    figure.legend(loc="outside right center")
    return figure


def size_plot(means: pd.DataFrame) -> Figure:
    figure = plots.canvas(6.2, 4)
    axes = figure.subplots()
    for metric, values in means.iterrows():
        axes.plot(values, "o-", label=LABELS[metric])
    axes.set(xlabel="The size of z_s", xticks=list(means))
    figure.legend(loc="outside upper center", ncols=2)
    return figure
