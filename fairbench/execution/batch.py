"""Runs a command's jobs, here or on a cluster, and keeps their folder's `results.csv` current."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from fairbench.errors import UNFIT
from fairbench.execution.jobs import Job, Outcome, Place, Work, fit_apart
from fairbench.execution.pool import Pool
from fairbench.execution.resources import Resources
from fairbench.execution.slurm import run_on_slurm
from fairbench.results.ownership import require_own
from fairbench.results.store import BIASES, FAILED, NO_RESULT, TRIALS, add_rows, headline, row_of

SAVE_SECONDS = 1.0
"""Runs that end closer together than this, such as skipped ones, share a write of `results.csv`."""


@dataclass(frozen=True)
class Ended:
    place: Place
    row: dict[str, Any]
    """As in `results.csv`."""
    reused: bool

    @property
    def failed(self) -> bool:
        """A method that does not apply to the data has not failed."""
        return self.row["status"].startswith(FAILED)

    def __str__(self) -> str:
        status = self.row["status"]
        return f"{self.place}: {status if status.startswith(NO_RESULT) else headline(self.row)}"


Watcher = Callable[[Iterable[Ended], int], Iterable[Ended]]
"""Passes on each of so many runs as it ends, and may show their progress."""


def unwatched(runs: Iterable[Ended], count: int) -> Iterable[Ended]:
    return runs


def ended_of(job: Job, outcome: Outcome, out: Path) -> Ended:
    if outcome.folder and outcome.record:
        run = Path(os.path.relpath(outcome.folder, out)).as_posix()
        row = (
            job.place.columns()
            | row_of(outcome.record, job.split)
            | {"dataset": job.place.dataset, "run": run}
        )
    else:
        cause = " ".join(str(outcome.error).split())
        row = job.place.columns() | {"status": cause if cause.startswith(UNFIT) else FAILED + cause}
    return Ended(job.place, row, outcome.reused)


class Runner:
    """One for a whole command, so that its workers start once. Close it at the end.

    Args:
        work: How a worker carries out a job in its own process.
        flags: Further arguments for every job.
    """

    def __init__(
        self, resources: Resources, work: Work, flags: Sequence[str] = (), watch: Watcher = unwatched
    ) -> None:
        self.resources = resources
        self.flags = flags
        self.watch = watch
        self.pool = Pool(fit_apart if resources.devices > 1 else work)

    def close(self) -> None:
        self.pool.close()

    def outcomes(self, jobs: Sequence[Job], root: Path) -> Generator[tuple[Job, Outcome], None, None]:
        resources = self.resources
        if resources.devices > 1:
            jobs = [job.plus(f"--trainer.devices={resources.devices}") for job in jobs]
        if resources.slurm is not None:
            options = {"array_parallelism": resources.jobs or 256, **resources.slurm}
            yield from run_on_slurm(jobs, root / "slurm", options)
            return
        for is_large, group in groupby(jobs, lambda job: job.is_large):
            yield from self.pool.run(list(group), resources.slots(is_large, self.pool.size))

    def each(self, jobs: Sequence[Job], out: Path, root: Path) -> Generator[Ended, None, None]:
        """Each job as it ends, with its folder's path from `out`."""
        shared = (*self.flags, f"--trainer.default_root_dir={root.absolute()}")
        scoring = {"test": ("--score_test=True", "--brief=false"), "val": ("--score_test=False",)}
        jobs = [job.plus(*shared, *scoring[job.split], f"--group={job.place.table}") for job in jobs]
        with closing(self.outcomes(jobs, root)) as outcomes:
            for job, outcome in outcomes:
                yield ended_of(job, outcome, out)

    def saved(self, jobs: Sequence[Job], out: Path, root: Path) -> Generator[Ended, None, None]:
        key = ["trial"] if jobs[0].place.trial else ["dataset", "method", "profile", *BIASES]
        unsaved: list[dict[str, Any]] = []
        saved_at = 0.0
        try:
            with closing(self.each(jobs, out, root)) as runs:
                for ended in runs:
                    unsaved.append(ended.row)
                    if time.monotonic() - saved_at > SAVE_SECONDS:
                        add_rows(out, unsaved, key)
                        unsaved, saved_at = [], time.monotonic()
                    yield ended
        finally:
            if unsaved:
                add_rows(out, unsaved, key)

    def run(self, jobs: Sequence[Job], out: Path, split: str, root: Path | None = None) -> list[Ended]:
        """Put the metrics of `split` in `out`'s results. Run folders go in `root`, or else in `out`."""
        require_own(out, jobs[0].place.table, TRIALS)
        with closing(self.saved([replace(job, split=split) for job in jobs], out, root or out)) as runs:
            return list(self.watch(runs, len(jobs)))
