"""Runs jobs on a Slurm cluster, through submitit."""

import getpass
import math
import re
import shutil
import subprocess
import time
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairbench.errors import FairbenchError
from fairbench.execution.jobs import Job, Outcome, fit_apart

ARRAY_SIZE = 1000
"""The largest job array that Slurm takes by default."""

DEFAULTS = {"job_name": "fairbench", "time": 240, "cpus_per_task": 2}
GRACE_SECONDS = 120
POLL_SECONDS, QUEUE_SECONDS = 1, 30
"""How often to look for results, and to ask Slurm for the jobs' states."""

ENDED = (
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
)
"""The states in which `squeue` still lists a job that is over. One that is requeued is pending again."""
DURATION = re.compile(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?")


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


def minutes(duration: object) -> int:
    """Slurm's time formats. submitit can requeue a job only if its limit is a number."""
    if not (parts := DURATION.fullmatch(str(duration))):
        raise FairbenchError(f"--slurm time takes minutes, HH:MM:SS or DAYS-HH:MM:SS, not '{duration}'.")
    days, first, second, third = (int(part or 0) for part in parts.groups())
    if parts[1] is None and parts[4] is None:  # Minutes, and perhaps seconds.
        return first + math.ceil(second / 60)
    return (24 * days + first) * 60 + second + math.ceil(third / 60)


def living_jobs() -> set[str] | None:
    """This user's jobs that have not ended, suspended ones too. None if Slurm does not answer.

    submitit asks `sacct`, which knows nothing where accounting is off, and takes a suspended job for ended.
    """
    command = [
        "squeue",
        f"--user={getpass.getuser()}",
        "--all",
        "--array",
        "--noheader",
        "--states=all",
        "--format=%i %T",
    ]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return {job for job, state, *_ in map(str.split, listing.splitlines()) if state not in ENDED}


def outcome_of(submitted: Any) -> Outcome:
    from submitit.core.utils import UncompletedJobError

    if submitted.paths.result_pickle.exists():
        with suppress(UncompletedJobError):
            return submitted.result()
    return Outcome(error=f"Slurm job {submitted.job_id} ended with no result. See {submitted.paths.stderr}.")


def ended(waiting: Collection[Any]) -> Iterator[Any]:
    """Each job as it ends. The caller removes it from `waiting`."""
    missed: set[str] = set()
    asked_at = time.monotonic()
    while waiting:
        time.sleep(POLL_SECONDS)
        gone: set[str] = set()
        if time.monotonic() - asked_at >= QUEUE_SECONDS:
            asked_at, living = time.monotonic(), living_jobs()
            absent = set() if living is None else {job.job_id for job in waiting} - living
            # Twice in a row, since a requeue passes through an ended state, and files take time to show.
            gone, missed = absent & missed, absent
        yield from [job for job in waiting if job.job_id in gone or job.paths.result_pickle.exists()]


def executor(folder: Path, options: dict[str, Any]) -> Any:
    try:
        import submitit
    except ImportError as error:
        raise FairbenchError("--slurm needs submitit: run `pip install submitit`.") from error
    if not shutil.which("sbatch"):
        raise FairbenchError("--slurm needs Slurm's `sbatch`, which is not on the PATH.")
    cluster = submitit.SlurmExecutor(folder / "%j", max_num_timeout=20)
    options = DEFAULTS | options
    try:
        cluster.update_parameters(**options | {"time": minutes(options["time"])})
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
        for submitted in ended(waiting):
            yield waiting.pop(submitted), outcome_of(submitted)
    finally:
        for submitted in waiting:
            submitted.cancel(check=False)
