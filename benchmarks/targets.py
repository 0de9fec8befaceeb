"""The targets that were set for fades-plus, against its records."""

import pandas as pd

from fairbench.catalog import papers
from fairbench.catalog.entries import dataset_title
from fairbench.catalog.metrics import HEADINGS, is_lower_better
from fairbench.catalog.recipes import QUICK
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.cells import standing

TARGETS = {
    **papers.TARGETS,
    ("adult", "fades-plus-parity"): {"acc": 0.830, "dp": 0.02, "leakage": 0.55},
    ("cmnist", "fades-plus"): {
        **{"digit_acc": 0.967, "color_acc": 0.977},
        **{"swap_digit_kept": 0.95, "swap_color_taken": 0.95},
    },
}


def verdict(metric: str, target: float, runs: pd.DataFrame) -> str:
    found = runs[metric].mean()
    return "met" if (found <= target if is_lower_better(metric) else found >= target) else "missed"


def table(results: pd.DataFrame) -> Table:
    rows = []
    for (dataset, method), targets in TARGETS.items():
        runs = results[(results["dataset"] == dataset) & (results["method"] == method)]
        profile = standing(runs)["profile"] if (dataset, method) in papers.TARGETS else QUICK
        runs = runs[runs["profile"] == profile]
        paper = papers.PUBLISHED[dataset, "fades"] if method == "fades-plus" else {}
        for metric, target in targets.items():
            task = dataset_title(dataset) if paper else f"{dataset_title(dataset)}, parity"
            figures = [short(paper[metric]) if metric in paper else "", short(target)]
            found = f"{runs[metric].mean():.4f}".removeprefix("0")
            said = verdict(metric, target, runs)
            cells = map(Cell, (task, profile, HEADINGS[metric], *figures, found, str(len(runs))))
            rows.append([*cells, Cell(said, bold=said == "missed")])
    heading = ["Task", "Profile", "Metric", "The paper's FADES", "Target", "fades-plus", "n", ""]
    return Table("Means over seeds, on test rows", heading, [rows], prose=True)
