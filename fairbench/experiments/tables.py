"""Which runs make the papers' tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairbench.data.fetch import fetch
from fairbench.data.layouts import locate
from fairbench.errors import FairbenchError, require_known
from fairbench.experiments import configs, null_sampling
from fairbench.experiments.jobs import Job, as_flags
from fairbench.experiments.null_sampling import Cell
from fairbench.report.published import CONTROLS, METHODS, NULL_SAMPLING
from fairbench.report.results import TRIALS, read_csv, write_csv

DATASETS = {
    "table1": ("adult", "utkface", "dogs_cats", "celeba"),
    "table2": ("cmnist",),
    NULL_SAMPLING: ("adult", "cmnist", "celeba"),
}
PHOTOGRAPHS = ("utkface", "dogs_cats", "celeba")


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    missing: list[FairbenchError]
    """The datasets that were left out, and how to get them."""


def cells_of(table: str, dataset: str, profile: str, seeds: int | None) -> list[Cell]:
    if table == NULL_SAMPLING:
        return list(null_sampling.cells(dataset, seeds))
    count = seeds or (3 if dataset in PHOTOGRAPHS and profile == "quick" else 5)
    names = [name for name in (*METHODS, *CONTROLS) if configs.shipped(dataset, name, profile).exists()]
    return [Cell(name, count, name in METHODS) for name in names]


def plan(
    table: str,
    profile: str,
    datasets: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    seeds: int | None = None,
    extra: Sequence[str] = (),
) -> Plan:
    """The runs of a table. `extra` are further arguments for the `fit` of each."""
    datasets = [
        require_known(name, DATASETS[table], f"dataset of {table}") for name in datasets or DATASETS[table]
    ]
    cells = {dataset: cells_of(table, dataset, profile, seeds) for dataset in datasets}
    own = [name for name in methods or () if "." in name]
    known = ["all", *dict.fromkeys(cell.method for column in cells.values() for cell in column)]
    wanted = [require_known(name, known, "method") for name in methods or ["all"] if name not in own]
    if own and table == NULL_SAMPLING:
        raise FairbenchError("Your own method can join table1 and table2. Here, use `fit` with --data.eta.")
    jobs, missing = [], []
    for dataset in cells:
        try:
            if dataset == "cmnist":
                fetch(dataset)
            locate(dataset)
        except FairbenchError as error:
            missing.append(error)
            continue
        labels = {"table": table, "dataset": dataset, "profile": profile}
        column = [cell for cell in cells[dataset] if "all" in wanted or cell.method in wanted]
        for cell in column + [Cell(name, cells[dataset][0].seeds) for name in own]:
            name = configs.row_name(cell.method)
            config = [f"--config={configs.shipped(dataset, cell.method, profile, table)}"]
            if cell.method in own:
                config = as_flags(configs.for_class(cell.method, dataset, profile) | {"name": name})
            for seed in range(cell.seeds):
                flags = (f"--seed_everything={seed}", f"--figures={seed == 0 and cell.draws_figures}")
                place = labels | {"method": name, "seed": seed} | cell.labels
                jobs.append(Job(place, (*config, *flags, *cell.flags, *extra)))
    if not jobs:
        raise FairbenchError(" ".join(map(str, missing)))
    return Plan(jobs, missing)


def copy_trials(table: str, out: Path) -> None:
    """Put the recorded searches behind the shipped configs beside the results, for the report."""
    paths = sorted((configs.CONFIGS / "trials").glob("*.csv"))
    searches = [read_csv(path) for path in paths if ("-null-" in path.name) == (table == NULL_SAMPLING)]
    searches = [trials for trials in searches if trials["dataset"].iloc[0] in DATASETS[table]]
    if searches:
        trials = pd.concat(searches)
        # A search of a config that serves both profiles counts for both.
        shared = [
            configs.shipped(dataset, method, "paper", table)
            == configs.shipped(dataset, method, "quick", table)
            for dataset, method in zip(trials["dataset"], trials["method"], strict=True)
        ]
        write_csv(pd.concat([trials, trials[shared].assign(profile="paper")]), out / TRIALS)
