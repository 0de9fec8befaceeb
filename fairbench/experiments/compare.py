"""The steps of `compare` and `audit`: read the file, search, run, publish and report."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairbench.catalog.cards import Settings
from fairbench.catalog.entries import reference
from fairbench.data.reading.task import Request, Task
from fairbench.data.reading.task_reader import read_task
from fairbench.execution.batch import Ended
from fairbench.experiments.command import Command
from fairbench.experiments.comparison import Aim, Comparison
from fairbench.experiments.comparison_folder import SEARCH, ComparisonFolder
from fairbench.files import digest
from fairbench.machine import release_memory
from fairbench.report.reading import reading_table
from fairbench.results.account import AUDIT, AUDITED, COMPARE, Account
from fairbench.results.selection import choose, pick, rule_of
from fairbench.results.store import RESULTS, TRIALS, read_results, write_csv

VALUES_A_WORKER = 20_000_000
"""Each worker holds the table. Past this size, one run at a time keeps the memory that of one."""
BYTES_A_VALUE = 40


def account_of(request: Request, task: Task, aim: Aim) -> Account:
    return Account(
        Path(request.path).name,
        digest([task.fingerprint, request.name, aim.profile]),
        task.target,
        task.sensitive,
        task.labels["y"].value_counts(sort=False).to_dict(),
        task.labels["s"].value_counts(sort=False).to_dict(),
        {name: [read.kind, read.note] for name, read in task.columns.items()},
        task.skipped,
        task.warnings(),
        aim.goal,
        aim.tolerance,
    )


def begin(
    command: Command, table: str, request: Request, aim: Aim
) -> tuple[Command, Comparison, ComparisonFolder]:
    """Read the file, say how it was read, and fit the command's resources to its size."""
    file_state, task = request.file_state(), read_task(request)
    account = account_of(request, task, aim)
    command.screen.table(reading_table(account))
    resources = replace(command.resources, data_bytes=BYTES_A_VALUE * task.inputs.size)
    if task.inputs.size > VALUES_A_WORKER and resources.slurm is None:
        resources = replace(resources, jobs=resources.jobs or 1)
    out = command.out or Path("runs") / table / f"{request.name}-{task.fingerprint[:6]}"
    return (
        replace(command, resources=resources),
        Comparison(request, task.images, len(task.labels), aim, command.flags),
        ComparisonFolder(out, table, account, request, file_state),
    )


def chosen_settings(folder: ComparisonFolder) -> dict[str, Settings]:
    """For each method that was searched, the setting that the rule chose, or else its most accurate."""
    if not (folder.pending / SEARCH / RESULTS).exists():
        return {}
    runs = read_results(folder.pending / SEARCH)
    rule = rule_of(folder.account, runs)
    trials = pd.concat(choose(own, rule) for _, own in runs.groupby("method", sort=False))
    write_csv(trials, folder.pending / TRIALS)
    ranked = trials.sort_values(["chosen", "acc"], ascending=False).drop_duplicates("method")
    return dict(zip(ranked["method"], map(json.loads, ranked["trial"]), strict=True))


def publish(command: Command, folder: ComparisonFolder, runs: Sequence[Ended], needed: str) -> None:
    """Unless every run of the `needed` method failed."""
    if archive := folder.publish(stands=any(not run.failed for run in runs if run.place.method == needed)):
        command.screen.say(f"The tables of the earlier task in this folder are now in {archive}.")


def compare(command: Command, request: Request, aim: Aim, names: Sequence[str] | None = None) -> list[Ended]:
    command, comparison, folder = begin(command, COMPARE, request, aim)
    release_memory()  # That of the table, which the workers read for themselves.
    methods, out = comparison.methods(names), folder.out
    with folder.locked(command.screen.say):
        with command.runner() as runner:
            if search := comparison.search(methods):
                command.screen.say("The search, on validation rows:")
                runner.run(search, folder.pending / SEARCH, "val", root=out)
            command.screen.say("Each method at its chosen setting, on the test rows:")
            chosen = chosen_settings(folder)
            finals = [job for card in methods for job in comparison.jobs(card, chosen.get(card.name, {}))]
            runs = runner.run(finals, folder.pending, "test", root=out)
        publish(command, folder, runs, reference())
        use = f"\nTo encode new rows: fairbench transform {shlex.quote(str(out))} NEW_DATA --out codes.csv"
        command.conclude(out, [use] if pick(read_results(out), folder.account) else [])
    return runs


def audit(command: Command, request: Request, aim: Aim) -> list[Ended]:
    command, comparison, folder = begin(command, AUDIT, replace(request, only_numbers=True), aim)
    with folder.locked(command.screen.say):
        with command.runner() as runner:
            runs = runner.run(comparison.audit(), folder.pending, "test", root=folder.out)
        publish(command, folder, runs, AUDITED)
        command.conclude(folder.out)
    return runs
