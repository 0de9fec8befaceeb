"""fades-plus with one part changed at a time: `python -m benchmarks.ablation [DATASET ...]`.

It scores validation rows. Runs go to `runs/ablation`, where finished ones are skipped and `make docs` looks.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.measure import usual
from fairbench.catalog.entries import dataset_title
from fairbench.catalog.metrics import HEADINGS, HEADLINE, RECOVERY
from fairbench.cli.terminal import Terminal
from fairbench.execution.jobs import Job, Place, as_flags
from fairbench.experiments.command import Command
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short

OUT = Path("runs/ablation")
VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "adult": {
        "as shipped": {},
        "no multipliers": {"model.adversary_lr": 0},
        "probabilities, not a decision": {"model.quantise": False},
        "no kernel term": {"model.kernel_weight": 0},
        "means, not a sample": {"model.release": "mean"},
        "no bins (backbone)": {"model.bins": 0},
    },
    "dogs_cats": {
        "as shipped": {},
        "conv and Adam, not pooled and Muon (backbone)": {"model.kernel_lr": None, "model.backbone": "conv"},
    },
    "cmnist": {
        "as shipped": {},
        "no label smoothing": {"model.smoothing": 0},
    },
}
SEEDS = {"adult": 3}


def jobs(dataset: str) -> list[Job]:
    return [
        Job(
            Place("ablation", dataset, "fades-plus", "quick", seed, f"{dataset}: {variant}"),
            (usual(dataset, "fades-plus"), *as_flags(changes | {"seed_everything": seed})),
        )
        for variant, changes in VARIANTS[dataset].items()
        for seed in range(SEEDS.get(dataset, 1))
    ]


def tables(results: pd.DataFrame) -> list[Table]:
    made = []
    for dataset, variants in VARIANTS.items():
        metrics = RECOVERY if dataset == "cmnist" else HEADLINE
        rows = []
        for variant in variants:
            runs = results[results["trial"] == f"{dataset}: {variant}"]
            rows.append([Cell(text) for text in (variant, *map(short, runs[metrics].mean()), str(len(runs)))])
        heading = ["Variant", *(HEADINGS[metric] for metric in metrics), "n"]
        made.append(Table(f"{dataset_title(dataset)}, validation rows", heading, [rows]))
    return made


if __name__ == "__main__":
    wanted = [job for dataset in sys.argv[1:] or VARIANTS for job in jobs(dataset)]
    with Command(screen=Terminal()).runner() as runner:
        runner.run(wanted, OUT, "val")
