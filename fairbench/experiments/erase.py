"""`fairbench erase`: fit an eraser on half of a file's rows, and measure it on the others."""

import json
import shlex
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from fairbench.data.reading.task import Request
from fairbench.data.reading.task_reader import read_task
from fairbench.errors import FairbenchError
from fairbench.experiments.command import Screen
from fairbench.experiments.compare import account_of
from fairbench.experiments.comparison import Aim
from fairbench.files import digest, locked, write_text
from fairbench.framework import importing_torch
from fairbench.report.erasure import erasure_table
from fairbench.report.reading import reading_table
from fairbench.results import records
from fairbench.results.account import ACCOUNT
from fairbench.results.erasure import ERASER, ERASURE


def finished(out: Path, setting: str) -> dict[str, object] | None:
    """The folder's record, if it is of this eraser. Another is never replaced: its outputs may be in use."""
    if out.exists() and not out.is_dir():
        raise FairbenchError(f"{out} is a file, and the output is a folder. Choose another.")
    record = records.read_versioned(out / ERASURE)
    if record is not None and record.get("setting") == setting:
        return record
    for name in (ERASURE, ERASER, ACCOUNT, records.METRICS):
        if (out / name).exists():
            raise FairbenchError(f"{out} has the {name} of other work. Choose another --out, or delete it.")
    return None


def erase(request: Request, strength: float, out: Path | None, screen: Screen, command: str) -> None:
    task = read_task(replace(request, only_numbers=True), keeps_constants=True)
    account = account_of(request, task, Aim(command=command))
    screen.table(reading_table(account))
    setting = digest([task.fingerprint, strength])
    out = out or Path("runs") / "erase" / f"{request.name}-{setting[:6]}"
    finished(out, setting)
    with importing_torch():
        import torch

        from fairbench.deployment.eraser import SavedEraser, embeddings
        from fairbench.erasure.assessment import Erase, Thirds, assess, leace
        from fairbench.erasure.fitting import fit_erasure
        from fairbench.evaluation.evaluate import Codes
        from fairbench.execution.checkpoints import is_intact

    with locked(out, screen.say):
        record = finished(out, setting)
        if record is None or not is_intact(out / ERASER):
            rows = Thirds.of(Codes(embeddings(task.table), task.codes("y"), task.codes("s"), task.units))
            screen.say(f"Fitting on {len(rows.own.s):,} rows, and then training the attackers.")
            erasure = fit_erasure(
                torch.from_numpy(rows.own.z), torch.from_numpy(rows.own.s), strength, seed=0
            )
            erasers: dict[str, Erase] = {
                "none": np.asarray,
                "LEACE": leace(rows.own),
                "fairbench": lambda z: erasure.applied(torch.from_numpy(z)).numpy(),
            }
            model = task.reading.pretrained
            record = {
                "setting": setting,
                "strength": strength,
                "pretrained": model and model.name,
                "rows": {name: len(part.s) for name, part in vars(rows).items()},
                "erasers": {name: asdict(assess(one, rows)) for name, one in erasers.items()},
                "account": asdict(account),
            }
            # The record first: it alone says whose the folder is, if the command stops between the two.
            write_text(out / ERASURE, json.dumps({"format": records.FORMAT, **record}, indent=1) + "\n")
            SavedEraser(erasure, task.reading, list(task.table.columns)).save(out)
    screen.table(erasure_table(record))
    screen.say(
        f"To erase new rows: fairbench transform {shlex.quote(str(out))} NEW_DATA --out erased.parquet"
    )
