"""`fairbench compare`, `audit` and `transform`."""

import shlex
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import pandas as pd

from fairbench.cli.batches import console, fit_flags, run_all, show
from fairbench.data.reading.cells import FileOptions
from fairbench.data.reading.task import Request
from fairbench.data.reading.task_reader import read_task
from fairbench.errors import FairbenchError
from fairbench.experiments.compare import Comparison, account_of
from fairbench.experiments.comparison_folder import SEARCH, ComparisonFolder
from fairbench.experiments.destinations import require_destinations, require_nothing_added, training_table
from fairbench.experiments.jobs import Job
from fairbench.report.comparison import AUDITED, REFERENCE
from fairbench.report.layout import terminal
from fairbench.report.results import read_results
from fairbench.report.sheets import write_table
from fairbench.report.verdict import pick

CELLS_A_WORKER = 20_000_000
"""Each worker holds the table. Past this size, one run at a time keeps the memory that of one."""
BYTES_A_CELL = 40


def begin(options: Namespace, only_numbers: bool = False) -> tuple[Comparison, ComparisonFolder]:
    """Read the file, and say how it was read."""
    given = {field.name: getattr(options, field.name) for field in fields(Request) if field.name in options}
    request = Request(**given, only_numbers=only_numbers)
    file_state, task = request.file_state(), read_task(request)
    account = account_of(request, task, options.profile, options.goal, options.tolerance)
    out = options.out or Path("runs") / options.command / f"{request.name}-{task.fingerprint[:6]}"
    screen = console()
    screen.print(terminal(account.table(), screen.width))
    options.data_bytes = BYTES_A_CELL * task.inputs.size
    if task.inputs.size > CELLS_A_WORKER and options.slurm is None:
        options.jobs = options.jobs or 1
    comparison = Comparison(
        request,
        task.images,
        len(task.labels),
        options.profile,
        options.seeds,
        options.goal,
        fit_flags(options),
    )
    return comparison, ComparisonFolder(out, options.command, account, request, file_state)


def conclude(jobs: Sequence[Job], needed: str, folder: ComparisonFolder, options: Namespace) -> list[str]:
    """Run the last jobs, and publish the tables unless the `needed` method failed. Returns the failures."""
    failures = run_all(jobs, folder.pending, "test", options, root=folder.out)
    failed = sum(line.startswith(f"{folder.request.name} {needed} seed ") for line in failures)
    if archive := folder.publish(stands=failed < options.seeds):
        console().print(
            f"The tables of the earlier task in this folder are now in {archive}.", soft_wrap=True
        )
    return failures


def compare(options: Namespace) -> int:
    comparison, folder = begin(options)
    methods, out = comparison.rows(options.methods), folder.out
    with folder.locked(console().print):
        if search := comparison.search(methods):
            console().print("The search, on validation rows:")
            run_all(search, folder.pending / SEARCH, "val", options, root=out)
        console().print("Each method at its chosen setting, on the test rows:")
        failures = conclude(
            comparison.finals(methods, folder.pending, folder.account), REFERENCE, folder, options
        )
        use = f"\nTo encode new rows: fairbench transform {shlex.quote(str(out))} NEW_DATA --out codes.csv"
        return show(out, failures, [use] if pick(read_results(out), folder.account) else [], options.wandb)


def audit(options: Namespace) -> int:
    comparison, folder = begin(options, only_numbers=True)
    with folder.locked(console().print):
        return show(folder.out, conclude(comparison.audit(), AUDITED, folder, options), wandb=options.wandb)


def transform(options: Namespace) -> int:
    if bool(options.path) != bool(options.out) or not (options.out or options.export):
        raise FairbenchError("Give DATA and --out FILE for codes, or --export FILE for the encoder, or both.")
    require_destinations(options.run, options.path and Path(options.path), options.out, options.export)
    from fairbench.experiments.encoder import Encoder

    encoder = Encoder.load(options.run, options.model)
    if options.out:
        layout = FileOptions(options.header, options.sheet, options.encoding)
        rows = encoder.read(Path(options.path), layout, options.decimal, options.keep)
        require_nothing_added(options.out, rows.columns)
        codes = encoder.codes(rows)
        kept = rows.kept.rename(columns=lambda name: f"{name} (kept)" if name in codes else name)
        write_table(pd.concat([kept, codes], axis=1), options.out)
        for note in rows.notes:
            print(note)
        if (trained := training_table(options.run)) and trained.exists() and trained.samefile(options.path):
            print("Most of these rows trained the encoder, so an audit of their codes would be too good.")
        if empty := int(codes.iloc[:, 0].isna().sum()):
            print(f"{empty:,} row(s) have empty codes, since their image is absent or unreadable.")
        print(f"Wrote {len(codes):,} rows of {codes.shape[1]} values to {options.out}")
    if options.export:
        encoder.export(options.export)
        print(f"Wrote the encoder to {options.export}")
    return 0
