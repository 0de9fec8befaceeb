"""What 1,000 runs cost apart from training: `python -m benchmarks.scheduling`.

Each job returns one real Adult record at once, so all the time goes to the pool and to `results.csv`. The
report then reads 1,000 runs' predictions.
"""

import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import measure, show
from fairbench.catalog.entries import methods
from fairbench.execution import batch
from fairbench.execution.jobs import Job, Outcome, Place
from fairbench.execution.resources import Resources
from fairbench.experiments.single import fit_here
from fairbench.results.records import read_record

RUNS = 1000


def copied(args: Sequence[str]) -> Outcome:
    folder, method, seed = Path(args[0]), args[1], int(args[2])
    return Outcome(folder, replace(read_record(folder), method=method, seed=seed))


def compare(out: Path) -> None:
    real_args = [
        "--config=configs/adult/erm.yaml",
        f"--trainer.default_root_dir={out}",
        "--trainer.max_epochs=1",
    ]
    real = fit_here(real_args).folder
    assert real is not None
    start = time.perf_counter()
    for _ in range(20):
        fit_here(real_args)
    print(
        f"a worker parses a run's config and finds it finished: {(time.perf_counter() - start) * 50:.0f} ms"
    )

    names, jobs = [name for name, card in methods().items() if "table" in card.presets], []
    for index in range(RUNS):
        seed, method = index // len(names), names[index % len(names)]
        folder = shutil.copytree(
            real, out / str(index), copy_function=lambda old, new: Path(new).hardlink_to(old)
        )
        jobs.append(Job(Place("table1", "adult", method, "quick", seed), (str(folder), method, str(seed))))
    start = time.perf_counter()
    # With no pause between writes, as when real runs end seconds apart.
    with closing(batch.Runner(Resources(), copied)) as runner, patch.object(batch, "SAVE_SECONDS", 0):
        runs = runner.run(jobs, out, "test")
    assert {run.row["status"] for run in runs} == {"ok"}
    show("scheduling, for each run", (time.perf_counter() - start) * 1000 / RUNS, 50, "ms")
    show("report", measure("-m", "fairbench", "report", out).seconds * 1000, 10_000, "ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder))
