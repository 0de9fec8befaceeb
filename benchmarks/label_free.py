"""What photographs give without y or any fairness term: `python -m benchmarks.label_free`.

The probe reads the pixels' leading principal components, on the validation rows of the cells' searches.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.catalog.entries import dataset_title
from fairbench.evaluation.scoring import evaluate
from fairbench.execution.run import Run
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.store import RESULTS, write_csv

OUT = Path("runs/label-free")
DATASETS = ("celeba", "utkface", "dogs_cats")
COMPONENTS = (8, 32, 128, 512, 2048)


def scores() -> Iterator[dict[str, Any]]:
    for dataset in DATASETS:
        config = json.dumps({"dataset": dataset, "method": "pca"})
        for count in COMPONENTS:
            run = Run("fit", [f"--config={config}", f"--model.latents={count}", "--seed_everything=0"])
            metrics = evaluate(run.method, run.data, with_test=False, brief=True)["val"].metrics
            yield {"dataset": dataset, "components": count, "acc": metrics["acc"], "eod": metrics["eod"]}


def table(results: pd.DataFrame) -> Table:
    rows = [
        [Cell(dataset_title(dataset))]
        + [Cell(f"{short(row.acc)}/{short(row.eod)}") for row in own.itertuples()]
        for dataset, own in results.groupby("dataset", sort=False)
    ]
    heading = ["Components", *map(str, COMPONENTS)]
    return Table("PCA of the pixels: Acc/EOD on validation rows, one seed", heading, [rows])


if __name__ == "__main__":
    write_csv(pd.DataFrame(scores()), OUT / RESULTS)
