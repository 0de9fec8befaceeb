"""`fairbench reproduce`, `tune`, `sweep`, `write-sweep` and `report`."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from fairbench.catalog.recipes import NAMING, recipe_named
from fairbench.cli.terminal import Terminal
from fairbench.errors import FairbenchError
from fairbench.execution.batch import Ended
from fairbench.execution.resources import Resources
from fairbench.experiments import sweep_file, tables
from fairbench.experiments import tune as tuning
from fairbench.experiments.command import Command
from fairbench.experiments.sweep import run_sweep


def pairs(option: str, settings: Sequence[str]) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise FairbenchError(f"{option} takes KEY=VALUE, not '{setting}'.")
    return dict(setting.lstrip("-").split("=", 1) for setting in settings)


def command_of(options: Namespace) -> Command:
    slurm: dict[str, int | str] | None = None
    if options.slurm is not None:
        given = pairs("--slurm", options.slurm).items()
        slurm = {key: int(text) if text.isdecimal() else text for key, text in given}
    flags = [f"--{key}={value}" for key, value in pairs("--set", options.set).items()]
    resources = Resources(options.jobs, options.devices, slurm)
    return Command(options.out, resources, flags, options.wandb, Terminal())


def exit_status(runs: Sequence[Ended]) -> int:
    if failures := [run for run in runs if run.failed]:
        print(f"fairbench: {len(failures)} run(s) failed:", *failures, sep="\n  ", file=sys.stderr)
    return 1 if failures else 0


def reproduce(options: Namespace) -> int:
    chosen = (options.table, options.profile, options.datasets, options.methods, options.seeds)
    return exit_status(tables.reproduce(command_of(options), *chosen))


def tune(options: Namespace) -> int:
    chosen = (options.profile, options.datasets, options.methods, options.trials, options.seeds)
    return exit_status(tuning.tune(command_of(options), *chosen, options.published, options.protocol))


def sweep(options: Namespace) -> int:
    return exit_status(run_sweep(command_of(options), options.file, options.count))


def write_sweep(options: Namespace) -> int:
    path = sweep_file.write_sweep(recipe_named({key: getattr(options, key) for key in NAMING}), options.out)
    print(f"Wrote {path}, for `fairbench sweep` or `wandb sweep`.")
    return 0


def report(options: Namespace) -> int:
    Command(screen=Terminal()).conclude(options.folder)
    return 0
