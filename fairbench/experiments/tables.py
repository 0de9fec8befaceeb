"""Which runs make the FADES paper's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairbench.data.fetch import fetch
from fairbench.data.layouts import MissingDataError, locate
from fairbench.errors import FairbenchError, require_known
from fairbench.experiments import configs
from fairbench.experiments.jobs import Job
from fairbench.report.published import CONTROLS, METHODS
from fairbench.report.results import TRIALS, read_csv, write_csv

DATASETS = {"table1": ("adult", "utkface", "dogs_cats", "celeba"), "table2": ("cmnist",)}
PHOTOGRAPHS = ("utkface", "dogs_cats", "celeba")


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    missing: list[MissingDataError]
    """The datasets that were left out, and how to get them."""


def rows_of(dataset: str, profile: str) -> list[str]:
    """The methods and controls that have a config for this dataset."""
    return [name for name in (*METHODS, *CONTROLS) if configs.shipped(dataset, name, profile).exists()]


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
    for name in methods or ():
        known = dict.fromkeys(row for dataset in datasets for row in rows_of(dataset, profile))
        require_known(name, known, "method")
    jobs, missing = [], []
    for dataset in dict.fromkeys(datasets):
        if dataset == "cmnist":
            fetch(dataset)
        try:
            locate(dataset)
        except MissingDataError as error:
            missing.append(error)
            continue
        count = seeds or (3 if dataset in PHOTOGRAPHS and profile == "quick" else 5)
        jobs += [
            Job(
                {"table": table, "dataset": dataset, "method": method, "seed": seed, "profile": profile},
                (
                    f"--config={configs.shipped(dataset, method, profile)}",
                    f"--seed_everything={seed}",
                    f"--figures={seed == 0 and method in METHODS}",
                    *extra,
                ),
            )
            for method in rows_of(dataset, profile)
            if not methods or method in methods
            for seed in range(count)
        ]
    if not jobs:
        raise FairbenchError(" ".join(map(str, missing)))
    return Plan(jobs, missing)


def copy_trials(table: str, out: Path) -> None:
    """Put the recorded searches behind the shipped configs beside the results, for the report."""
    searches = [read_csv(path) for path in sorted((configs.CONFIGS / "trials").glob("*.csv"))]
    searches = [trials for trials in searches if trials["dataset"].iloc[0] in DATASETS[table]]
    if searches:
        trials = pd.concat(searches)
        # These datasets have one setting, which serves both profiles.
        shared = trials[~trials["dataset"].isin(PHOTOGRAPHS)].assign(profile="paper")
        write_csv(pd.concat([trials, shared]), out / TRIALS)
