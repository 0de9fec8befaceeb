"""fades-plus with one part changed at a time: `python -m benchmarks.ablation [DATASET ...]`.

It scores validation rows. Runs go to `runs/ablation`, where finished ones are skipped and `make docs` looks.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.experiments.batch import Resources, run_batch
from fairbench.experiments.jobs import Job, as_flags
from fairbench.report.layout import Cell, Table
from fairbench.report.published import DATASETS
from fairbench.report.results import HEADLINE, RECOVERY, headline
from fairbench.report.tables import NAMES, short

OUT = Path("runs/ablation")
VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "adult": {
        "as shipped": {},
        "no prices": {"model.adversary_lr": 0},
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
    labels = {"table": "ablation", "dataset": dataset, "profile": "quick"}
    return [
        Job(
            labels | {"trial": f"{dataset}: {variant}", "method": "fades-plus", "seed": seed},
            (f"--config=configs/{dataset}/fades-plus.yaml", *as_flags(changes | {"seed_everything": seed})),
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
        heading = ["Variant", *(NAMES[metric] for metric in metrics), "n"]
        made.append(Table(f"{DATASETS[dataset]}, validation rows", heading, [rows]))
    return made


if __name__ == "__main__":
    wanted = [job for dataset in sys.argv[1:] or VARIANTS for job in jobs(dataset)]
    for row in run_batch(wanted, OUT, "val", Resources()):
        print(f"{row['trial']}, seed {row['seed']}: {headline(row)}", flush=True)
