"""Runs a list of jobs into one output folder, and keeps its `results.csv` current."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from fairbench.errors import FairbenchError
from fairbench.experiments.pool import Job, run_jobs
from fairbench.report.results import FAILED, RESULTS, add_row, read_results, row_of


def run_batch(jobs: Sequence[Job], out: Path, split: str, workers: int | None) -> Iterator[dict[str, Any]]:
    """Yield each run's row, with the metrics of `split`, as the run ends."""
    if (out / RESULTS).exists():
        others = set(read_results(out)["table"]) - {job.labels["table"] for job in jobs}
        if others:
            raise FairbenchError(f"{out} holds the results of {others.pop()}. Choose another --out.")
    shared = (f"--trainer.default_root_dir={out}", f"--score_test={split == 'test'}")
    with closing(run_jobs([Job(job.labels, job.args + shared) for job in jobs], workers)) as outcomes:
        for job, outcome in outcomes:
            if outcome.folder and outcome.record:
                row = row_of(outcome.record, split) | {"run": outcome.folder.relative_to(out).as_posix()}
            else:
                row = {"status": FAILED + " ".join(str(outcome.error).split())}
            row = job.labels | row
            add_row(out, row, key=["trial"] if "trial" in row else ["dataset", "method", "profile"])
            yield row | {"reused": outcome.reused}
