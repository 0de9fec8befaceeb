"""Runs jobs on a Slurm cluster, through submitit."""

import shutil
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairbench.errors import FairbenchError
from fairbench.experiments.jobs import Job, Outcome, fit_apart

ARRAY_SIZE = 1000
"""The largest job array that Slurm takes by default."""

DEFAULTS = {"job_name": "fairbench", "time": 240, "cpus_per_task": 2}
GRACE_SECONDS = 120


@dataclass(frozen=True)
class Task:
    args: tuple[str, ...]

    def __call__(self) -> Outcome:
        outcome = fit_apart(self.args)
        if outcome.error and "SIGTERM" in outcome.error:
            # Slurm is about to kill this job or requeue it. A result written now would be taken as final.
            time.sleep(GRACE_SECONDS)
        return outcome

    def checkpoint(self) -> Any:
        """Asks submitit to requeue at pre-emption or the time limit. `fit` then resumes by itself."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def executor(folder: Path, options: dict[str, Any]) -> Any:
    try:
        import submitit
    except ImportError as error:
        raise FairbenchError("--slurm needs submitit: run `pip install submitit`.") from error
    if not shutil.which("sbatch"):
        raise FairbenchError("--slurm needs Slurm's `sbatch`, which is not on the PATH.")
    cluster = submitit.SlurmExecutor(folder / "%j", max_num_timeout=20)
    try:
        cluster.update_parameters(**(DEFAULTS | options))
    except ValueError as error:
        raise FairbenchError(f"--slurm: {' '.join(str(error).split())}") from error
    return cluster


def run_on_slurm(
    jobs: Sequence[Job], folder: Path, options: dict[str, Any]
) -> Generator[tuple[Job, Outcome], None, None]:
    """Yield each job with its outcome as it ends. Those that are left when this stops are cancelled.

    Args:
        folder: For Slurm's logs.
        options: submitit's names for sbatch's options.
    """
    cluster = executor(folder, options)
    from submitit.core.utils import UncompletedJobError

    waiting: dict[Any, Job] = {}
    try:
        for start in range(0, len(jobs), ARRAY_SIZE):
            part = jobs[start : start + ARRAY_SIZE]
            try:
                waiting.update(zip(cluster.submit_array([Task(job.args) for job in part]), part, strict=True))
            except UncompletedJobError as error:
                raise FairbenchError(f"Slurm refused the jobs: {' '.join(str(error).split())}") from error
        while waiting:
            time.sleep(1)
            for submitted in [submitted for submitted in waiting if submitted.done()]:
                try:
                    outcome = submitted.result()
                except UncompletedJobError:
                    log = submitted.paths.stderr
                    outcome = Outcome(error=f"Slurm job {submitted.job_id} ended with no result. See {log}.")
                yield waiting.pop(submitted), outcome
    finally:
        for submitted in waiting:
            submitted.cancel(check=False)
