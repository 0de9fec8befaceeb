"""The tables of the speed page, from the records of `make benchmark` and `make gpu-check`."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from fairbench.report.layout import Cell, Table

RECORDS = {"benchmark": "speed.csv", "gpu-check": "checks.csv"}

AUTHORS = {
    "fades-step-cmnist": ("FADES step, Colored MNIST, batch 256", 5),
    "fades-step-cmnist-bfloat16": ("the same, both in bfloat16", 5),
    "fades-step-adult": ("FADES step, Adult, batch 256", 5),
    "fairdisco-epoch": ("FairDisCo epoch, Adult, batch 2,048", 50),
    "fades-to-table2": ("FADES to the same Table 2 result", 10),
    "fades-step-resnet": ("FADES step, ResNet-18 at 64 px, batch 100", None),
    "resnet-peak": ("that step, against the matrix peak", 0.7),
    "resnet-peak-bfloat16": ("the same, both in bfloat16", 0.7),
}
RELEASED = {
    "image-run": ("fit of FADES on UTKFace", 2),
    "adult-column": ("Table 1's Adult column at two seeds, with its report", 1.5),
    "compare-credit": ("compare, 30,000 credit card clients", 2),
    "compare-million": ("compare --methods fades, a million rows", 2),
    "transform-ten": ("transform of 10 rows", 3),
}
"""Each row's title, and the ratio that is its target."""


def duration(seconds: float) -> str:
    if pd.isna(seconds):
        return ""
    return (
        f"{1000 * seconds:.3g} ms"
        if seconds < 1
        else f"{seconds:.3g} s"
        if seconds < 1000
        else f"{seconds:,.0f} s"
    )


def speed_table(title: str, works: dict[str, tuple[str, float | None]], records: pd.DataFrame) -> Table:
    rows = []
    for row in (
        records[records["work"].isin(works)]
        .sort_values("work", key=lambda names: names.map(list(works).index))
        .itertuples()
    ):
        (name, target), ratio = works[row.work], row.baseline_s / row.ours_s
        is_share = "peak" in row.work
        shown = "{:.0%}" if is_share else "{:.1f}x"
        cells = [name, duration(row.baseline_s), duration(row.ours_s)]
        memory = "" if is_share else f"{row.baseline_mb:,.0f} and {row.ours_mb:,.0f}"
        rest = [shown.format(target) if target else "", memory, row.note if pd.notna(row.note) else ""]
        rows.append(
            [*map(Cell, cells), Cell(shown.format(ratio), bool(target) and ratio < target), *map(Cell, rest)]
        )
    return Table(
        title, ["Work", "Baseline", "Ours", "Ratio", "Target", "Memory, MB", "Note"], [rows], prose=True
    )


def gpu_table(device: str, records: pd.DataFrame) -> Table:
    rows = []
    for row in records.itertuples():
        ratio = "" if pd.isna(row.ours_s) else f"{row.baseline_s / row.ours_s:.1f}x"
        texts = (row.work, row.status, duration(row.baseline_s), duration(row.ours_s), ratio)
        rows.append([*map(Cell, texts), Cell(row.note if pd.notna(row.note) else "")])
    return Table(
        device,
        ["Check", "Status", "Baseline", "Ours", "Ratio", "Note"],
        [rows],
        prose=True,
    )


def tables(folder: Path) -> Iterator[tuple[str, list[Table]]]:
    """Each with its mark in the page."""
    if not (path := folder / RECORDS[folder.name]).exists():
        return
    records = pd.read_csv(path)
    if folder.name == "gpu-check":
        yield "gpu-check", [gpu_table(*card) for card in records.groupby("device", sort=False)]
    else:
        yield "authors", [speed_table("Against the authors' way of training", AUTHORS, records)]
        yield "released", [speed_table("Against release 0.1.0", RELEASED, records)]
