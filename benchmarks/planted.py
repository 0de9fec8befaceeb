"""Does each fairness weight hide s from fresh attackers? `python -m benchmarks.planted`.

Each method trains as it ships on the tests' table with a planted bias, at weight 0 and at a strong weight.
The probe's attackers then read its representation, as means and as samples, on validation rows.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from fairbench import methods
from fairbench.catalog.entries import method_title
from fairbench.evaluation.scoring import evaluate
from fairbench.machine import threads
from fairbench.methods import Method
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.store import write_csv
from tests.planted import Planted, train

RECORDS = Path("runs/planted/results.csv")
SEEDS = 3
SMALL = {"hidden": [32], "latents": 8, "lr": 0.01}
# An adversary must learn much faster than the encoder, or the encoder outruns it and hides nothing.
ADVERSARIAL = {"lr": 0.001, "adversary_lr": 0.01}
# The method, its strong weight, other settings, and the scale of the inputs. On small inputs the KL alone
# would remove some biases.
CASES: dict[str, tuple[type[Method], float, dict[str, Any], float]] = {
    "fades": (methods.FADES, 3000, {"beta": 0.5}, 1),
    "gvae": (methods.GVAE, 1000, ADVERSARIAL | {"label_weight": 3}, 1),
    "ffvae": (methods.FFVAE, 100, ADVERSARIAL, 3),
    "odvae": (methods.ODVAE, 10, {}, 1),
    "fairdisco": (methods.FairDisCo, 3000, {"latents": 2}, 5),
    "fairfactorvae": (methods.FairFactorVAE, 300, ADVERSARIAL, 1),
    "inn": (methods.INN, 1, {"latents": 4, "lr": 0.002, "adversary_lr": 0.01}, 1),
    "fades-plus": (methods.FADESPlus, 50, {"parity": True}, 1),
    "cvae": (methods.CVAE, 300, ADVERSARIAL | {"kl_weight": 0.001}, 1),
    "vfae": (methods.VFAE, 1000, {"label_weight": 30}, 1),
}


def attacked(name: str, weight: float, seed: int = 0) -> list[dict[str, Any]]:
    """A row for each release."""
    kind, _, settings, scale = CASES[name]
    data = Planted(scale=scale, seed=seed)
    method = train(kind, data, **SMALL | settings | {kind.dial: weight})
    shipped, rows = method.release, []
    for method.release in ("mean",) if kind is methods.INN else ("mean", "sample"):
        metrics = evaluate(method, data, with_test=False)["val"].metrics
        labels = {"method": name, "weight": weight, "seed": seed, "release": method.release}
        rows.append(
            labels
            | {"shipped": method.release == shipped, "acc": metrics["acc"], "leakage": metrics["leakage"]}
        )
    return rows


def table(records: pd.DataFrame) -> Table:
    rows = []
    for name, runs in records.groupby("method", sort=False):
        cells = [Cell(method_title(name)), Cell(f"{CASES[name][0].dial} {CASES[name][1]:g}")]
        for release in ("mean", "sample"):
            own = runs[runs["release"] == release]
            means = own.groupby("weight")[["leakage", "acc"]].mean()
            cells += [Cell(" to ".join(map(short, means[metric])), own["shipped"].any()) for metric in means]
        rows.append(cells)
    heading = ["Method", "Strong weight", "Means: Leak", "Acc", "Samples: Leak", "Acc"]
    return Table("A planted bias, from weight 0 to a strong weight", heading, [rows])


if __name__ == "__main__":
    with threads(1):
        plan = [
            (name, weight, seed)
            for name, case in CASES.items()
            for weight in (0, case[1])
            for seed in range(SEEDS)
        ]
        write_csv(pd.DataFrame([row for run in plan for row in attacked(*run)]), RECORDS)
