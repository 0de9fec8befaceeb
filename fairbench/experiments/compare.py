"""The steps of `compare` and `audit`: read the file, search, run, publish and report."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from fairbench.catalog.configs import merged
from fairbench.catalog.datasets import file_dataset
from fairbench.catalog.entries import reference
from fairbench.data.parts import MOST_CERTIFYING
from fairbench.data.reading.proxies import proxies
from fairbench.data.reading.task import Request, Task
from fairbench.data.reading.task_reader import read_task
from fairbench.errors import FairbenchError
from fairbench.execution.batch import Ended, Runner
from fairbench.experiments.certifying import certify
from fairbench.experiments.command import Command
from fairbench.experiments.comparison import Aim, Comparison
from fairbench.experiments.comparison_folder import ComparisonFolder
from fairbench.experiments.search import Search
from fairbench.experiments.searching import Searching
from fairbench.files import digest, file_hash
from fairbench.machine import release_memory
from fairbench.report.reading import reading_table
from fairbench.results.account import AUDIT, AUDITED, COMPARE, SEARCH, Account
from fairbench.results.ledger import Ledger, rows_in
from fairbench.results.records import versions
from fairbench.results.selection import choose, pick, rule_of
from fairbench.results.store import TRIALS, VALIDATED, as_judged, read_results, write_csv

VALUES_A_WORKER = 20_000_000
"""Each worker holds the table. Past this size, one run at a time keeps the memory that of one."""
BYTES_A_VALUE = 40


def account_of(request: Request, task: Task, aim: Aim) -> Account:
    return Account(
        Path(request.path).name,
        digest([task.fingerprint, request.name, aim.profile, *["certify"] * bool(aim.certify)]),
        task.target,
        task.sensitive,
        task.labels["y"].value_counts(sort=False).to_dict(),
        task.labels["s"].value_counts(sort=False).to_dict(),
        {name: [read.kind, read.note] for name, read in task.columns.items()},
        task.skipped,
        task.warnings(),
        aim.goal,
        aim.tolerance,
        task.threshold,
        proxies(task.plain_inputs, task.codes("s"), task.units),
        aim.command,
        file_hash(request.path),
        versions(),
    )


def begin(
    command: Command, table: str, request: Request, aim: Aim
) -> tuple[Command, Comparison, ComparisonFolder]:
    """Read the file, say how it was read, and fit the command's resources to its size."""
    if aim.certify:
        request.require_certifiable()
    file_state, task = request.file_state(), read_task(request)
    account = account_of(request, task, aim)
    command.screen.table(reading_table(account))
    values = (task.inputs if task.images else task.table).size
    resources = replace(command.resources, data_bytes=BYTES_A_VALUE * values)
    if values > VALUES_A_WORKER and resources.slurm is None:
        resources = replace(resources, jobs=resources.jobs or 1)
    out = command.out or Path("runs") / table / f"{request.name}-{task.fingerprint[:6]}"
    data = file_dataset(request.name, asdict(request.pinned_as(task)), task.images, len(task.labels))
    if aim.certify:
        if task.images:
            raise FairbenchError("--certify needs a table, and these are images.")
        data = replace(data, config=merged(data.config, {"data": {"certify": MOST_CERTIFYING}}))
    return (
        replace(command, resources=resources),
        Comparison(data, account, aim, command.flags),
        ComparisonFolder(out, table, account, request, file_state),
    )


def search_all(
    searches: Sequence[Search], runner: Runner, folder: ComparisonFolder, command: Command
) -> Searching:
    """Finished run folders are what resumes it. Other methods' trials and fronts in the folder stay."""
    names, place = {search.pair[1] for search in searches}, folder.pending / SEARCH
    kept = [row for row in rows_in(place) if row["method"] not in names and pd.notna(row.get("number"))]
    searching = Searching(searches, Ledger(place, kept), runner, folder.out, command.screen.say)
    searching.choose()
    searching.score()
    runs = as_judged(searching.ledger.frame()).query("length == 1")
    runs = runs.drop(columns=["status", *VALIDATED], errors="ignore").rename(
        columns=lambda name: name.removeprefix("val_")
    )
    rule = rule_of(folder.account, runs)
    write_csv(pd.concat(choose(own, rule) for _, own in runs.groupby("method")), folder.pending / TRIALS)
    return searching


def publish(command: Command, folder: ComparisonFolder, runs: Sequence[Ended], needed: str) -> None:
    """Unless every run of the `needed` method failed."""
    if archive := folder.publish(stands=any(not run.failed for run in runs if run.place.method == needed)):
        command.screen.say(f"The tables of the earlier task in this folder are now in {archive}.")


def compare(command: Command, request: Request, aim: Aim, names: Sequence[str] | None = None) -> list[Ended]:
    command, comparison, folder = begin(command, COMPARE, request, aim)
    release_memory()  # That of the table, which the workers read for themselves.
    searches, out = comparison.searches(names), folder.out
    with folder.locked(command.screen.say):
        with command.runner() as runner:
            searching, certified = search_all(searches, runner, folder, command), None
            if aim.certify:
                certificate, certified = certify(searching, aim.certify)
                folder = replace(folder, account=replace(folder.account, certificate=certificate))
            command.screen.say("Each method at its chosen setting, on the test rows:")
            finals = [job for search in searches for job in comparison.finals(search, certified)]
            runs = runner.run(finals, folder.pending, "test", root=out)
        publish(command, folder, runs, reference())
        results, shown = read_results(out), shlex.quote(str(out))
        uses = [
            f"To {verb} new rows: fairbench {name} {shown} NEW_DATA --out {file}"
            for verb, name, file in (
                ("classify", "predict", "predictions.csv"),
                ("encode", "transform", "codes.csv"),
            )
            if pick(results, folder.account, encoder=name == "transform")
        ]
        command.conclude(out, ["", *uses])
    return runs


def audit(command: Command, request: Request, aim: Aim) -> list[Ended]:
    command, comparison, folder = begin(command, AUDIT, replace(request, only_numbers=True), aim)
    with folder.locked(command.screen.say):
        with command.runner() as runner:
            runs = runner.run(comparison.audit(), folder.pending, "test", root=folder.out)
        publish(command, folder, runs, AUDITED)
        command.conclude(folder.out)
    return runs
