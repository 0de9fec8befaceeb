"""`fairbench compare`, `audit` and `transform`."""

import shlex
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from fairbench.cli.batches import console, fit_flags, profile_of, run_all, show
from fairbench.data.cells import FileOptions
from fairbench.data.task import Request, read_task
from fairbench.errors import FairbenchError
from fairbench.experiments.compare import SEARCH, Comparison, account_of, open_folder
from fairbench.report.comparison import Account
from fairbench.report.layout import terminal
from fairbench.report.results import read_results
from fairbench.report.sheets import SUFFIXES, write_table
from fairbench.report.verdict import pick

CELLS_A_WORKER = 20_000_000
"""Each worker holds the table. Past this size, one run at a time keeps the memory that of one."""


def begin(options: Namespace, only_numbers: bool = False) -> tuple[Comparison, Account, Path]:
    """Read the file, and say how it was read."""
    given = {field.name: getattr(options, field.name) for field in fields(Request) if field.name in options}
    request = Request(**given, only_numbers=only_numbers)
    task, profile = read_task(request), profile_of(options)
    account = account_of(request, task, profile, options.goal, options.tolerance)
    out = options.out or Path("runs") / options.command / f"{request.name}-{task.fingerprint[:6]}"
    screen = console()
    screen.print(terminal(account.table(), screen.width))
    if task.inputs.size > CELLS_A_WORKER and options.slurm is None:
        options.jobs = options.jobs or 1
    comparison = Comparison(
        request, task.images, len(task.labels), profile, options.seeds, options.goal, fit_flags(options)
    )
    return comparison, account, out


def compare(options: Namespace) -> int:
    comparison, account, out = begin(options)
    methods = comparison.rows(options.methods)
    open_folder(account, out, options.command)
    if search := comparison.search(methods):
        console().print("The search, on validation rows:")
        run_all(search, out / SEARCH, "val", options, root=out)
    console().print("Each method at its chosen setting, on the test rows:")
    failures = run_all(comparison.finals(methods, out, account), out, "test", options)
    use = f"\nTo encode new rows: fairbench transform {shlex.quote(str(out))} NEW_DATA --out codes.csv"
    return show(out, failures, [use] if pick(read_results(out), account) else [], options.wandb)


def audit(options: Namespace) -> int:
    comparison, account, out = begin(options, only_numbers=True)
    open_folder(account, out, options.command)
    return show(out, run_all(comparison.audit(), out, "test", options), wandb=options.wandb)


def transform(options: Namespace) -> int:
    if bool(options.path) != bool(options.out) or not (options.out or options.export):
        raise FairbenchError("Give DATA and --out FILE for codes, or --export FILE for the encoder, or both.")
    if options.out and options.out.suffix.lower() not in SUFFIXES:
        raise FairbenchError(f"--out must end in one of {', '.join(SUFFIXES)}.")
    for written in filter(None, (options.out, options.export)):
        if options.path and written.exists() and written.samefile(options.path):
            raise FairbenchError(f"{written} is the data, which writing there would destroy.")
    from fairbench.experiments.encoder import Encoder

    encoder = Encoder.load(options.run, options.model)
    if options.out:
        layout = FileOptions(options.header, options.sheet, options.encoding)
        rows = encoder.read(Path(options.path), layout, options.decimal, options.keep)
        codes = encoder.codes(rows)
        write_table(rows.kept.join(codes, lsuffix=" (kept)"), options.out)
        for note in rows.notes:
            print(note)
        if empty := int(codes.iloc[:, 0].isna().sum()):
            print(f"{empty:,} row(s) have empty codes, since their image is absent or unreadable.")
        print(f"Wrote {len(codes):,} rows of {codes.shape[1]} values to {options.out}")
    if options.export:
        encoder.export(options.export)
        print(f"Wrote the encoder to {options.export}")
    return 0
