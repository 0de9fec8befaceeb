"""`fairbench reproduce`, `sweep` and `report`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console

from fairbench.errors import FairbenchError
from fairbench.experiments import tables
from fairbench.experiments.batch import Resources, run_batch
from fairbench.experiments.jobs import Job
from fairbench.experiments.sweep import Sweep
from fairbench.report.ownership import BEST, PAGE, require_replaceable
from fairbench.report.results import BIASES, FAILED, RESULTS, failed, headline


def console() -> Console:
    """Text is never read as markup, and a pipe or a log file has no width to fit."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)


def pairs(option: str, settings: Sequence[str]) -> dict[str, Any]:
    for setting in settings:
        if "=" not in setting:
            raise FairbenchError(f"{option} takes KEY=VALUE, not '{setting}'.")
    return dict(setting.lstrip("-").split("=", 1) for setting in settings)


def fit_flags(options: Namespace) -> list[str]:
    return [f"--{key}={value}" for key, value in pairs("--set", options.set).items()]


def resources_of(options: Namespace) -> Resources:
    slurm = None
    if options.slurm is not None:
        given = pairs("--slurm", options.slurm).items()
        slurm = {key: int(text) if text.isdecimal() else text for key, text in given}
    return Resources(options.jobs, options.devices, slurm, getattr(options, "data_bytes", 0))


def run_all(
    jobs: Sequence[Job], out: Path, split: str, options: Namespace, root: Path | None = None
) -> list[str]:
    """Run them under a progress bar, with a line for each. Returns the lines of those that failed."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    if options.wandb:
        jobs = [job.plus("--wandb=true") for job in jobs]
    rows = run_batch(jobs, out, split, resources_of(options), root)
    failures = []
    screen = console()
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        "runs,",
        TimeElapsedColumn(),
        "so far,",
        TimeRemainingColumn(),
    )
    # Runs end minutes apart, so the estimate needs a long memory.
    progress = Progress(*columns, "left", console=screen, transient=True, speed_estimate_period=7200)
    with progress, closing(rows):
        task = progress.add_task("", total=len(jobs))
        for done, row in enumerate(rows, 1):
            name = " ".join(row[key] for key in ("dataset", "method", "trial") if key in row)
            name += "".join(f" {key} {row[key]:g}" for key in BIASES if key in row)
            line = f"{name} seed {row['seed']}: {row['status'] if failed(row) else headline(row)}"
            failures += [line] * row["status"].startswith(FAILED)
            screen.print(
                f"[{done}/{len(jobs)}] {line}{' (finished earlier)' * row['reused']}", soft_wrap=True
            )
            if row["reused"]:  # These take no time, and must not count towards the speed.
                progress.reset(task, completed=done)
            else:
                progress.advance(task)
    return failures


def show(folder: Path, failures: Sequence[str] = (), last: Sequence[object] = (), wandb: bool = False) -> int:
    """Print the folder's tables, and write its report. Returns the exit status."""
    from fairbench.report.build import Report
    from fairbench.report.layout import terminal

    built = Report.read(folder)
    screen = console()
    try:
        screen.print("", *(terminal(table, screen.width) for table in built.tables if not table.prose))
        for text in built.guide:
            screen.print(text, style="dim")
        for text in built.verdict:
            screen.print("\n" + text, style="bold")
    finally:  # A closed pipe ends the command at its next print.
        sections = built.write()
    for line in (
        *last,
        f"\nRecords: {folder / RESULTS}" if (folder / RESULTS).exists() else "",
        f"Report: {folder / PAGE}",
    ):
        screen.print(str(line), soft_wrap=True)
    if wandb:
        from fairbench.experiments.tracking import log_table

        log_table(built.name, folder, sections)
    if failures:
        print(f"fairbench: {len(failures)} run(s) failed:", *failures, sep="\n  ", file=sys.stderr)
    return 1 if failures else 0


def reproduce(options: Namespace) -> int:
    out = options.out or Path("runs") / options.table
    plan = tables.plan(
        options.table, options.profile, options.datasets, options.methods, options.seeds, fit_flags(options)
    )
    failures = run_all(plan.jobs, out, "test", options)
    tables.copy_trials(options.table, out)
    return show(out, failures, plan.missing, options.wandb)


def sweep(options: Namespace) -> int:
    search = Sweep.read(options.file, options.count)
    out = options.out or Path("runs") / "sweeps" / search.name
    extra = fit_flags(options)
    require_replaceable(out, BEST)
    failures = run_all(search.jobs(extra), out, "val", options)
    chosen = search.conclude(out, extra)["chosen"].any()
    return show(
        out,
        failures,
        [f"Chosen config: {out / BEST}" if chosen else "No setting is eligible."],
        options.wandb,
    )


def report(options: Namespace) -> int:
    return show(options.folder)
