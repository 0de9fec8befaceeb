"""Our cells of Tables 1 and 2, beside the published ones."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from fairbench.catalog.entries import dataset_order, dataset_title, method_order, method_title
from fairbench.catalog.metrics import HEADINGS, RECOVERY
from fairbench.catalog.papers import NULL_SAMPLING, PUBLISHED, SEEN_IN_PRETRAINING
from fairbench.catalog.recipes import QUICK
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import percent, short
from fairbench.results.cells import FEWEST_SEEDS, TOLERANCES, margins, standings, thresholds
from fairbench.results.summary import Column


def figures(values: Mapping[str, Any], names: Iterable[str] = ("acc", "eod")) -> str:
    return "/".join((percent if name in RECOVERY else short)(values[name]) for name in names)


def count(cells: pd.DataFrame) -> str:
    """Of the published cells among these standings."""
    cells = cells[[pair in PUBLISHED for pair in zip(cells["dataset"], cells["method"], strict=True)]]
    met = cells[cells["met"]]
    scratch = sum(QUICK in profiles for profiles in met["met_in"])
    said = f"{len(met)} of {len(cells)} published cells reproduce"
    if scratch == len(met):
        return f"{said}."
    return f"{said}: {scratch} from scratch, and {len(met) - scratch} only with a pretrained encoder."


def beside_paper(columns: list[Column]) -> Table | None:
    """Table 1, with each cell in the profile that validation rows choose."""
    runs = pd.concat([column.runs for column in columns])
    if runs.empty or (cells := standings(runs)).empty:
        return None
    found = {(cell["dataset"], cell["method"]): cell for cell in cells.to_dict("records")}
    datasets = sorted(set(cells["dataset"]), key=dataset_order)

    def pair(dataset: str, method: str) -> list[Cell]:
        if not (cell := found.get((dataset, method))):
            return [Cell(""), Cell("")]
        marks = " P" * int(cell["pretrained"]) + f" (n = {cell['seeds']})" * int(cell["seeds"] < FEWEST_SEEDS)
        aim = PUBLISHED.get((dataset, method)) or thresholds(dataset, method)
        return [Cell(figures(cell) + marks, bool(cell["met"])), Cell(figures(aim))]

    rows = [
        [Cell(method_title(method)), *(cell for dataset in datasets for cell in pair(dataset, method))]
        for method in sorted(set(cells["method"]), key=method_order)
    ]
    heading = ["Method", *(text for dataset in datasets for text in (dataset_title(dataset), "Paper"))]
    return Table(
        "Table 1 beside the paper: Acc/EOD on test rows",
        heading,
        [rows],
        [
            count(cells),
            f"Bold marks those: over at least {FEWEST_SEEDS} seeds, accuracy at most "
            f"{short(TOLERANCES['acc'])} below the paper's and EOD at most {short(TOLERANCES['eod'])} above. "
            "A method that is not in the paper has this project's target in its place, with no tolerance.",
            "P: validation rows chose the paper profile, whose encoder is pretrained.",
            *(
                SEEN_IN_PRETRAINING[name]
                for name in cells.loc[cells["pretrained"], "dataset"].unique()
                if name in SEEN_IN_PRETRAINING
            ),
        ],
    )


def choices(trials: pd.DataFrame) -> Table:
    """What each search for a cell chose."""
    rows = []
    for (dataset, method, setup), own in trials.groupby(["dataset", "method", "setup"]):
        protocol = NULL_SAMPLING if setup.startswith(NULL_SAMPLING) else None
        chosen, limits = own[own["chosen"]], thresholds(dataset, method, protocol)
        recovers = own[RECOVERY[0]].notna().any()
        names = list(limits) or (["acc"] if protocol else RECOVERY[:2] if recovers else ["acc", "eod"])
        texts = [dataset_title(dataset), method_title(method), str(len(own))]
        texts += ["/".join(HEADINGS[name] for name in names)]
        texts += [
            figures(chosen.iloc[0], names) if len(chosen) else "none is eligible",
            figures(limits, limits),
        ]
        texts += [f"{margins(chosen, limits).iloc[0]:+.1f}" if limits and len(chosen) else ""]
        rows.append(list(map(Cell, texts)))
    return Table(
        "The trial chosen for each cell, on validation rows",
        ["Dataset", "Method", "Trials", "Chosen by", "Its figures", "Thresholds", "Margin"],
        [rows],
        ["The margin is the worst one, in tolerances. From 0 up, every threshold is met."],
    )
