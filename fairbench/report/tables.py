"""The tables that a report shows."""

import json
from collections.abc import Callable

import pandas as pd

from fairbench.catalog.entries import dataset_title, is_control, method_order, method_title
from fairbench.catalog.metrics import HEADINGS, HEADLINE, RECOVERY, TRIPLE
from fairbench.catalog.papers import SPLIT_UNSTATED, TABLE1_DATASETS
from fairbench.report import notes
from fairbench.report.layout import Cell, Table
from fairbench.results.store import TRANSFER, TRANSFER_MAJORITY
from fairbench.results.summary import Column, Entry


def short(value: float) -> str:
    """0.845 as .845."""
    return "undefined" if pd.isna(value) else f"{value:.3f}".removeprefix("0")


def percent(value: float) -> str:
    return f"{100 * value:.2f}"


def triple(values: dict[str, float]) -> str:
    return "/".join(short(values[name]) for name in TRIPLE) if "acc" in values else ""


def validation_triple(runs: pd.DataFrame) -> str:
    return triple({name: runs[f"val_{name}"].mean() for name in TRIPLE}) if len(runs) else ""


def means(entry: Entry) -> dict[str, float]:
    return {name: estimate.mean for name, estimate in entry.estimates.items()}


def flag(entry: Entry) -> str:
    return "" if entry.sound and not entry.problems else " !"


def name_cell(entry: Entry) -> Cell:
    return Cell(entry.title + (" †" if entry.caveat else "") + flag(entry))


def estimate_cell(column: Column, entry: Entry, metric: str, show: Callable[[float], str] = short) -> Cell:
    if metric not in entry.estimates:
        return Cell("")
    estimate = entry.estimates[metric]
    margin = "" if pd.isna(estimate.mean) else f" ±{show(estimate.margin)}"
    return Cell(show(estimate.mean) + margin, entry.method in column.best[metric])


def sections(rows: dict[str, list[Cell]]) -> list[list[list[Cell]]]:
    """Methods, then controls."""
    parts = [
        [row for method, row in rows.items() if is_control(method) == control] for control in (False, True)
    ]
    return [part for part in parts if part]


def overview(columns: list[Column]) -> Table:
    """Table 1 as the paper lays it out, for the columns of one profile."""
    entries = {(column.dataset, entry.method): entry for column in columns for entry in column.entries}
    caveats = {method: entry.caveat for (_, method), entry in entries.items() if entry.caveat}
    datasets = list(dict.fromkeys([*TABLE1_DATASETS, *(column.dataset for column in columns)]))
    rows = {}
    for method in sorted({method for _, method in entries}, key=method_order):
        found = [entries.get((dataset, method)) for dataset in datasets]
        cells = [Cell(triple(means(entry)) + flag(entry) if entry else "") for entry in found]
        rows[method] = [Cell(method_title(method) + (" †" if method in caveats else "")), *cells]
    run = {column.dataset for column in columns}
    return Table(
        f"Table 1, {columns[0].profile} profile: Acc/EOD/DP",
        ["Method", *map(dataset_title, datasets)],
        sections(rows),
        [
            *(notes.data_note(column.title, column.runs.iloc[0]) for column in columns if len(column.runs)),
            *(notes.absent(name, columns[0].profile) for name in TABLE1_DATASETS if name not in run),
            *(f"† {method_title(method)}: {caveat}" for method, caveat in caveats.items()),
            "! Collapsed, failed, or no better than the majority class. Each dataset's own table says which.",
        ],
    )


def classification(column: Column) -> Table:
    """One dataset's column of Table 1 in full, beside the paper's."""
    split = column.runs["split"].iloc[0] if len(column.runs) else "test"
    optional: dict[str, Callable[[Entry], str]] = {}
    table_notes = notes.column_notes(column)
    if any(entry.published for entry in column.entries):
        optional["Paper"] = lambda entry: triple(entry.published)
    if column.dataset in SPLIT_UNSTATED and split == "test":
        optional["Validation"] = lambda entry: validation_triple(entry.runs)
        table_notes.append("The validation results are those of the rows used for selection.")
    rows = {}
    for entry in column.entries:
        runs = entry.runs
        texts = [
            *(text_of(entry) for text_of in optional.values()),
            short(entry.estimates["leakage"].mean) if "leakage" in entry.estimates else "",
            short(runs["noise_floor"].mean()) if len(runs) else "",
            str(entry.fact("release") or ""),
            " ".join(label for label, fact in (("y", "trains_on_y"), ("s", "needs_s")) if entry.fact(fact)),
            str(len(runs)),
            str(entry.trials),
        ]
        estimates = [estimate_cell(column, entry, name) for name in TRIPLE]
        rows[entry.method] = [name_cell(entry), *estimates, *map(Cell, texts)]
    return Table(
        f"{column.title}, {column.profile} profile, {'test' if split == 'test' else 'validation'} rows",
        ["Method", "Acc", "EOD", "DP", *optional, "Leak", "Chance", "Release", "Uses", "n", "Trials"],
        sections(rows),
        table_notes,
    )


def recovery(column: Column) -> Table:
    """Table 2."""
    rows = {}
    for entry in column.entries:
        digit, color, *swap = (estimate_cell(column, entry, name, percent) for name in RECOVERY)
        paper = "/".join(map(percent, entry.published.values()))
        counts = (Cell(str(len(entry.runs))), Cell(str(entry.trials)))
        rows[entry.method] = [
            name_cell(entry),
            digit,
            color,
            Cell(paper),
            *(Cell(c.text) for c in swap),
            *counts,
        ]
    return Table(
        f"Table 2, {column.profile} profile: {column.title}",
        [
            "Method",
            "Digit",
            "Colour",
            "Paper",
            HEADINGS["swap_digit_kept"],
            HEADINGS["swap_color_taken"],
            "n",
            "Trials",
        ],
        sections(rows),
        notes.recovery_notes(column) + notes.column_notes(column),
    )


def transfer(column: Column) -> Table | None:
    """The probe's accuracy on further labels, if any were probed."""
    runs = column.runs.dropna(axis=1, how="all")
    labels = [name.removeprefix(TRANSFER) for name in runs if name.startswith(TRANSFER)]
    if not labels:
        return None
    means = runs.groupby("method")[[TRANSFER + label for label in labels]].mean().dropna(how="all")
    rows = {
        name: [method_title(name), *map(short, means.loc[name])]
        for name in sorted(means.index, key=method_order)
    }
    rows["majority"] = ["majority", *(short(runs[TRANSFER_MAJORITY + label].mean()) for label in labels)]
    return Table(
        f"{column.title}: accuracy on labels that no encoder saw",
        ["Method", *labels],
        sections({name: list(map(Cell, row)) for name, row in rows.items()}),
    )


def search(trials: pd.DataFrame, name: str) -> Table:
    """Each setting of a sweep."""
    settings = [json.loads(trial) for trial in trials["trial"]]
    keys = list(dict.fromkeys(key for setting in settings for key in setting))
    metrics = [metric for metric in HEADINGS if metric in trials and metric in HEADLINE + RECOVERY]
    rows = []
    for setting, trial in zip(settings, trials.to_dict("records"), strict=True):
        verdict = "chosen" if trial["chosen"] else "" if trial["eligible"] else "not eligible"
        texts = [
            *(str(setting.get(key, "")) for key in keys),
            *("" if pd.isna(trial[metric]) else short(trial[metric]) for metric in metrics),
            str(trial["seeds"]),
            verdict if trial["status"] == "ok" else trial["status"],
        ]
        rows.append([Cell(text, trial["chosen"] and text == "chosen") for text in texts])
    return Table(
        f"{name.capitalize()}: means over seeds, on validation rows",
        [*(key.removeprefix("model.") for key in keys), *(HEADINGS[metric] for metric in metrics), "n", ""],
        [rows],
        ["A setting is not eligible if its fairness weight is 0 or it does not beat the majority class."],
    )
