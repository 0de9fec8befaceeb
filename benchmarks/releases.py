"""Why some fairness curves are flat: `python -m benchmarks.releases runs/sweeps/adult-*`.

Scores the first seed of each trial twice on validation rows, from the posterior's means and from samples.
Writes `benchmarks/results/releases.csv` and the plot in the docs.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.measure import ROOT
from fairbench.catalog.entries import method_order, method_title
from fairbench.catalog.metrics import HEADLINE, LABELS
from fairbench.evaluation.scoring import evaluate
from fairbench.execution.checkpoints import read_checkpoint
from fairbench.execution.run import Run
from fairbench.report import plots
from fairbench.results.records import CHECKPOINT, CONFIG
from fairbench.results.store import TRIALS, read_csv, read_results, write_csv


def trained(folder: Path, *flags: str) -> Run:
    """A finished run, with its weights and in evaluation mode."""
    run = Run("test", ["--config", str(folder / CONFIG), *flags])
    run.method.eval().load_state_dict(read_checkpoint(folder / CHECKPOINT)["state_dict"])
    return run


def scored_both_ways(folder: Path, row: dict[str, Any]) -> list[dict[str, Any]]:
    """A row of the folder's results, and the same run with the other release, on the same split."""
    other = "sample" if row["release"] == "mean" else "mean"
    run = trained(folder / row["run"], f"--model.release={other}")
    metrics = evaluate(run.method, run.data, with_test=row["split"] == "test")[row["split"]].metrics
    return [row, row | metrics | {"release": other}]


def rescore(sweep: Path) -> list[dict[str, Any]]:
    """The trials that differ from the chosen one in their fairness weight alone."""
    trials, runs = read_csv(sweep / TRIALS), read_results(sweep)
    others = plots.varied(trials).drop(columns=trials["dial"].iloc[0])
    line = trials[(others == others[trials["chosen"]].iloc[0]).all(axis=1)]
    rows = []
    for row in runs[runs["trial"].isin(line["trial"]) & (runs["seed"] == 0)].to_dict("records"):
        for scored in scored_both_ways(sweep, row):
            rows.append({name: scored[name] for name in ("method", "dial", "weight", "release", *HEADLINE)})
    return rows


@plots.style()
def draw(table: pd.DataFrame) -> bytes:
    figure = plots.canvas(11, 6)
    methods = {name: method_title(name) for name in sorted(set(table["method"]), key=method_order)}
    grid = figure.subplots(len(HEADLINE), len(methods), sharex="col", sharey="row")
    for column, (method, title) in zip(grid.T, methods.items(), strict=True):
        rows = table[table["method"] == method].sort_values(["release", "weight"])
        for axes, metric in zip(column, HEADLINE, strict=True):
            for release, line in rows.groupby("release"):
                axes.plot(
                    line["weight"].map("{:g}".format), line[metric], "o-", markersize=4, label=f"{release}s"
                )
        column[0].set_title(title)
        column[-1].set_xlabel(rows["dial"].iloc[0])
        column[-1].tick_params("x", rotation=45)
    for axes, metric in zip(grid[:, 0], HEADLINE, strict=True):
        axes.set_ylabel(LABELS[metric])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return plots.render(figure)


if __name__ == "__main__":
    scores = pd.DataFrame([row for sweep in sys.argv[1:] for row in rescore(Path(sweep))])
    write_csv(scores, ROOT / "benchmarks" / "results" / "releases.csv")
    (ROOT / "docs" / "pictures" / "releases.png").write_bytes(draw(scores))
