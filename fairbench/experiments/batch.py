"""Runs a list of jobs into one output folder, here or on a cluster, and keeps its `results.csv` current."""

import os
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from fairbench.errors import UNFIT, FairbenchError
from fairbench.experiments.jobs import Job, Outcome, fit_apart, fit_here
from fairbench.experiments.pool import run_jobs
from fairbench.experiments.slurm import run_on_slurm
from fairbench.experiments.tables import PHOTOGRAPHS
from fairbench.machine import cores, gpus, memory
from fairbench.report.ownership import require_own
from fairbench.report.results import BIASES, FAILED, TRIALS, add_rows, row_of

SMALL_RUNS_A_CARD = 4
WORKER_BYTES = 3 * 2**29
"""What a worker holds beside its data: torch, Lightning and a small run."""
SAVE_SECONDS = 1.0
"""Runs that end closer together than this, such as skipped ones, share a write of `results.csv`."""


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    """Runs at a time."""
    devices: int = 1
    """GPUs, or CPU processes, for each run."""
    slurm: dict[str, Any] | None = None
    """Slurm's options, if the runs go there."""
    data_bytes: int = 0
    """What each process takes to hold the data."""

    def slots(self, large: bool) -> list[dict[str, str]]:
        """The environment of each worker: the cards that it may use."""
        cards = gpus()
        if 0 < len(cards) < self.devices:
            raise FairbenchError(
                f"--devices asks for {self.devices} GPUs a run, and {len(cards)} are visible."
            )
        teams = [cards[i : i + self.devices] for i in range(0, len(cards) - self.devices + 1, self.devices)]
        count = max(1, cores() // self.devices)
        if teams:
            count = len(teams) if large else max(len(teams), min(count, SMALL_RUNS_A_CARD * len(teams)))
        needed = self.devices * (WORKER_BYTES * (3 if large else 1) + self.data_bytes)
        count = max(1, min(count, memory() // needed))
        return [
            {"CUDA_VISIBLE_DEVICES": ",".join(teams[slot % len(teams)])} if teams else {}
            for slot in range(self.jobs or count)
        ]

    def run(self, jobs: Sequence[Job], out: Path) -> Generator[tuple[Job, Outcome], None, None]:
        if self.devices > 1:
            jobs = [job.plus(f"--trainer.devices={self.devices}") for job in jobs]
        if self.slurm is not None:
            yield from run_on_slurm(jobs, out / "slurm", {"array_parallelism": self.jobs or 256} | self.slurm)
            return
        for large, group in groupby(jobs, is_large):
            yield from run_jobs(list(group), self.slots(large), fit_apart if self.devices > 1 else fit_here)


def is_large(job: Job) -> bool:
    """Whether it can keep a GPU busy alone."""
    return job.labels["profile"] == "paper" and job.labels["dataset"] in PHOTOGRAPHS


def run_batch(
    jobs: Sequence[Job], out: Path, split: str, resources: Resources, root: Path | None = None
) -> Generator[dict[str, Any], None, None]:
    """Yield each run's row, with the metrics of `split`, as it ends. Run folders go in `root` or `out`."""
    table = jobs[0].labels["table"]
    require_own(out, table, TRIALS)
    shared = (
        f"--trainer.default_root_dir={(root or out).absolute()}",
        f"--score_test={split == 'test'}",
        f"--group={table}",
    )
    key = ["trial"] if "trial" in jobs[0].labels else ["dataset", "method", "profile", *BIASES]
    unsaved: list[dict[str, Any]] = []
    saved_at = 0.0
    try:
        with closing(resources.run([job.plus(*shared) for job in jobs], root or out)) as outcomes:
            for job, outcome in outcomes:
                if outcome.folder and outcome.record:
                    run = Path(os.path.relpath(outcome.folder, out)).as_posix()
                    row = job.labels | row_of(outcome.record, split) | {"run": run}
                else:
                    cause = " ".join(str(outcome.error).split())
                    row = job.labels | {"status": cause if cause.startswith(UNFIT) else FAILED + cause}
                unsaved.append(row)
                if time.monotonic() - saved_at > SAVE_SECONDS:
                    add_rows(out, unsaved, key)
                    unsaved, saved_at = [], time.monotonic()
                yield row | {"reused": outcome.reused}
    finally:
        if unsaved:
            add_rows(out, unsaved, key)
