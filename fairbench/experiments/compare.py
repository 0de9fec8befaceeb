"""Which runs compare the methods on a user's own data, or audit codes made elsewhere."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairbench.data.reading.task import Request, Task
from fairbench.errors import require_known
from fairbench.experiments import configs
from fairbench.experiments.comparison_folder import SEARCH
from fairbench.experiments.jobs import Job, as_flags
from fairbench.experiments.selection import FAIR_RULE, choose
from fairbench.records import digest
from fairbench.report.comparison import AUDIT, AUDITED, COMPARE, REFERENCE, Account
from fairbench.report.results import RESULTS, TRIALS, read_results, write_csv

CONTROLS = (REFERENCE, "reweighting", "leace", "boosting", "boosting-thresholded", "majority")
EPOCHS = 20
FEWEST_STEPS, USUAL_STEPS = 500, 1500
LARGEST_BATCH = 1024
TRAINING_SHARE = 0.64
ROWS_A_BIN = 750


def training_length(rows: float) -> tuple[int, int]:
    """The batch size and the steps for a table: about 20 epochs if it is small, and at least 4 if not."""
    batch_size = 256
    while batch_size < LARGEST_BATCH and 4 * rows > USUAL_STEPS * batch_size:
        batch_size *= 2
    epoch = rows / batch_size
    return batch_size, int(np.clip(EPOCHS * epoch, FEWEST_STEPS, max(USUAL_STEPS, 4 * epoch)))


def for_rows(settings: dict[str, Any], rows: float) -> dict[str, Any]:
    """A method's settings for Adult, with fewer bins for a smaller table, which would overfit them."""
    return settings | ({"bins": min(settings["bins"], int(rows // ROWS_A_BIN))} if "bins" in settings else {})


def account_of(request: Request, task: Task, profile: str, goal: str, tolerance: float) -> Account:
    return Account(
        Path(request.path).name,
        digest([task.fingerprint, request.name, profile]),
        task.target,
        task.sensitive,
        task.labels["y"].value_counts(sort=False).to_dict(),
        task.labels["s"].value_counts(sort=False).to_dict(),
        {name: [read.kind, read.note] for name, read in task.columns.items()},
        task.skipped,
        task.warnings(),
        goal,
        tolerance,
    )


@dataclass(frozen=True)
class Comparison:
    request: Request
    images: bool
    size: int
    """The number of rows."""
    profile: str
    seeds: int
    goal: str = "eod"
    extra: Sequence[str] = ()
    """Further arguments for the `fit` of each run."""

    @property
    def grids(self) -> dict[str, dict[str, list[float]]]:
        return configs.read(configs.CONFIGS / "compare.yaml")["images" if self.images else "tables"]

    def rows(self, wanted: Sequence[str] | None) -> list[str]:
        """The methods to run. Every cost in accuracy is measured from the reference, so that always runs."""
        usable = [name for name in CONTROLS if not (self.images and name.startswith("boosting"))]
        known = [*self.grids, *usable]
        named = [name for asked in wanted or ["all"] for name in (known if asked == "all" else [asked])]
        checked = [name if "." in name else require_known(name, known, "method") for name in named]
        return list(dict.fromkeys([*checked, REFERENCE]))

    def job(self, table: str, name: str, config: dict[str, Any], seed: int, **labels: str) -> Job:
        """The config's networks, on these data and for a number of steps that suits their size."""
        data = config.get("data", {}).get("init_args", {})
        data = {key: value for key, value in data.items() if key in ("batch_size", "image_size")}
        rows = TRAINING_SHARE * self.size
        batch_size, steps = training_length(rows)
        if self.images:
            batch_size, most = data["batch_size"], config.get("trainer", {}).get("max_steps", 1)
            steps = min(most, max(FEWEST_STEPS // 2, int(EPOCHS * rows / batch_size)))
        request = replace(self.request, path=str(Path(self.request.path).absolute()))
        sections = {
            "data": {
                "class_path": f"fairbench.data.{'ImageTable' if self.images else 'Table'}",
                "init_args": data | {"table": asdict(request), "batch_size": batch_size},
            },
            "model": config["model"],
            "trainer.max_epochs": -1,
            "trainer.max_steps": steps,
            "seed_everything": seed,
            "name": name,
        }
        place = {
            "table": table,
            "dataset": request.name,
            "method": name,
            "profile": self.profile,
            "seed": seed,
        }
        return Job(place | labels, (*as_flags(sections), *self.extra))

    def jobs(self, method: str, setting: dict[str, Any], **labels: str) -> list[Job]:
        like = "utkface" if self.images else "adult"
        if "." in method:
            config = configs.for_class(method, like, self.profile)
        else:
            config = configs.read(configs.shipped(like, method, self.profile))
        if method == "fades-plus" and self.goal != "eod":
            setting = setting | {"parity": True}
        if settings := config["model"].get("init_args", {}) | setting:
            config["model"]["init_args"] = for_rows(settings, TRAINING_SHARE * self.size)
        return [
            self.job(COMPARE, configs.row_name(method), config, seed, **labels) for seed in range(self.seeds)
        ]

    def search(self, methods: Sequence[str]) -> list[Job]:
        return [
            job
            for method in methods
            for key, values in self.grids.get(method, {}).items()
            for value in values
            for job in self.jobs(method, {key: value}, trial=json.dumps({key: value}))
        ]

    def finals(self, methods: Sequence[str], out: Path, account: Account) -> list[Job]:
        """Each method at the setting that its search chose, or else at its most accurate one."""
        settings = {}
        if (out / SEARCH / RESULTS).exists():
            runs = read_results(out / SEARCH)
            trials = pd.concat(
                choose(own, FAIR_RULE, "minimize", account.gap(runs), account.tolerance, len(account.classes))
                for _, own in runs.groupby("method", sort=False)
            )
            write_csv(trials, out / TRIALS)
            ranked = trials.sort_values(["chosen", "acc"], ascending=False).drop_duplicates("method")
            settings = dict(zip(ranked["method"], map(json.loads, ranked["trial"]), strict=True))
        return [job for method in methods for job in self.jobs(method, settings.get(method, {}))]

    def audit(self) -> list[Job]:
        models = {AUDITED: "Naive", "majority": "Majority"}
        return [
            self.job(AUDIT, name, {"model": f"fairbench.methods.{model}"}, seed)
            for name, model in models.items()
            for seed in range(self.seeds)
        ]
