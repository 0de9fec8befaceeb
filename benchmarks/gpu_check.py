"""`make gpu-check`: what only a GPU can show, in at most 9 minutes, with no network and no data but Adult.

It rewrites `runs/gpu-check/checks.csv` after every part, and `make docs` puts that in the speed page. With
`--rehearse` it takes the same path on a CPU, at sizes that show nothing, into `runs/gpu-check-rehearsal`.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pandas as pd
import torch

from benchmarks import steps
from benchmarks.measure import ROOT, usual
from fairbench.catalog.metrics import TRIPLE
from fairbench.execution.jobs import Job, Place
from fairbench.execution.resources import Resources
from fairbench.experiments.command import Command
from fairbench.files import write_text
from fairbench.machine import gpus
from fairbench.results.intervals import Estimate
from tests.miniature import write_mnist

SECONDS = 9 * 60 - 30
"""The rest is for starting, and for stopping the workers."""
PLAIN = ("--cuda_graphs=false", "--resident=false", "--trainer.precision=32-true")
PATHS = {
    "CUDA graphs": "--cuda_graphs=true",
    "resident data": "--resident=true",
    "bfloat16": "--trainer.precision=bf16-mixed",
    "compile": "--compile=true",
}
BRIEF = "--brief=true"
RESNET, IMAGES = "fades-step-resnet", 100
EPOCHS = 20


class Check(NamedTuple):
    work: str
    status: str = "ok"
    baseline_s: float | None = None
    ours_s: float | None = None
    note: str = ""


class OutOfTime(BaseException):
    """No part may catch it."""


@contextmanager
def limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise OutOfTime

    before = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-3))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@dataclass
class Checker:
    scratch: Path
    rehearse: bool
    times: dict[tuple[str, ...], float] = field(default_factory=dict)

    def seconds(self, work: str, side: str, *flags: str) -> float:
        small = ["--data.batch_size=4"]
        if work == RESNET:
            small += [
                "--data.image_size=32",
                "--data.rows=8",
                "--model.latents=128",
                "--model.decoder_scale=0.1",
            ]
        if (work, side, *flags) not in self.times:
            given = [*flags, *small] if self.rehearse else flags
            self.times[work, side, *flags] = steps.seconds(work, side, given, 1 if self.rehearse else None)
        return self.times[work, side, *flags]

    def runs(self, dataset: str, seeds: int, flags: Sequence[str] = (), devices: int = 1) -> pd.DataFrame:
        """Whole runs of FADES, as many at a time as fit."""
        flags = [usual(dataset, "fades"), *flags]
        if self.rehearse:
            flags, seeds = [*flags, "--trainer.max_steps=2"], min(seeds, 2)
        jobs = [
            Job(Place("check", dataset, "fades", "quick", seed), (*flags, f"--seed_everything={seed}"))
            for seed in range(seeds)
        ]
        with Command(resources=Resources(devices=devices)).runner() as runner:
            ended = runner.run(jobs, Path(tempfile.mkdtemp(dir=self.scratch)), "val")
        if failures := [str(run) for run in ended if run.failed]:
            raise RuntimeError(failures[0])
        return pd.DataFrame(run.row for run in ended)

    def tests(self) -> Check:
        only = ["--collect-only"] if self.rehearse else ["--numprocesses=6"]
        command = [sys.executable, "-m", "pytest", "-q", "tests/test_gpu.py", *only]
        ended = subprocess.run(
            command, cwd=ROOT, env=os.environ | {"FAIRBENCH_TEST_GPU": "1"}, capture_output=True, text=True
        )
        write_text(self.scratch.parent / "tests.log", ended.stdout + ended.stderr)
        return Check(
            "", "failed" if ended.returncode else "ok", note=ended.stdout.strip().rpartition("\n")[2]
        )

    def resnet(self) -> Check:
        flag = PATHS["bfloat16"]
        baseline, ours = self.seconds(RESNET, "baseline", *PLAIN), self.seconds(RESNET, "ours", flag)
        return Check("", "ok", baseline, ours, f"{IMAGES / ours:,.0f} images a second; ours in bfloat16")

    def path(self, flag: str) -> Check:
        return Check(
            "", "ok", self.seconds(RESNET, "ours", *PLAIN), self.seconds(RESNET, "ours", *PLAIN, flag)
        )

    def full_card(self, dataset: str) -> Check:
        """Seconds a run: the baseline's training alone, against our whole runs, from start to probe."""
        baseline, start = (
            EPOCHS * self.seconds(f"fades-epoch-{dataset}", "baseline", *PLAIN),
            time.perf_counter(),
        )
        count = len(self.runs(dataset, 2 * len(Resources().slots(large=False))))
        ours = (time.perf_counter() - start) / count
        return Check("", "ok", baseline, ours, f"{60 / ours:.1f} runs a minute")

    @cached_property
    def plain(self) -> pd.DataFrame:
        return self.runs("adult", 4, [*PLAIN, BRIEF])

    def same_metrics(self, flags: Sequence[str] = (), devices: int = 1, seeds: int = 4) -> Check:
        """Whether each mean is within the 95% interval that the seeds of both sides give."""
        fast = self.runs("adult", seeds, [*PLAIN, BRIEF, *flags], devices)
        pairs = {name: [Estimate(runs[name].to_numpy()) for runs in (self.plain, fast)] for name in TRIPLE}
        note = ", ".join(
            f"{name} {one.mean:.3f} and {other.mean:.3f}" for name, (one, other) in pairs.items()
        )
        return Check(
            "", "ok" if all(one.ties(other) for one, other in pairs.values()) else "differs", note=note
        )

    def two_cards(self) -> Check:
        if len(gpus()) < 2:
            return Check("", "skipped", note="it needs two cards")
        return self.same_metrics(devices=2, seeds=1)

    def parts(self) -> dict[str, tuple[Callable[[], Check], int]]:
        """Each with the most seconds that it may take. Compiling is slow, and so comes last."""
        quick = {name: flag for name, flag in PATHS.items() if name != "compile"}
        return {
            "FADES step, ResNet-18 at 128 px, against the baseline": (self.resnet, 90),
            **{
                f"That step with {name} alone, against plain": (partial(self.path, flag), 45)
                for name, flag in quick.items()
            },
            "Adult runs with the card full": (partial(self.full_card, "adult"), 70),
            "Colored MNIST runs with the card full": (partial(self.full_card, "cmnist"), 110),
            "The GPU tests": (self.tests, 150),
            **{
                f"Adult's metrics with {name}": (partial(self.same_metrics, [flag]), 60)
                for name, flag in quick.items()
            },
            "Adult's metrics on two cards": (self.two_cards, 60),
            "Adult's metrics with compile": (partial(self.same_metrics, [PATHS["compile"]]), 120),
            "The ResNet step with compile alone, against plain": (partial(self.path, PATHS["compile"]), 150),
        }


def attempt(part: Callable[[], Check], seconds: float) -> Check:
    try:
        with limit(seconds):
            return part()
    except OutOfTime:
        return Check("", "out of time")
    except Exception as error:
        return Check("", "failed", note=" ".join(f"{type(error).__name__}: {error}".split())[:200])


def check(out: Path, rehearse: bool, seconds: float = SECONDS, only: str = "") -> list[Check]:
    """With `only`, the parts whose names lack that pattern keep their rows of the record."""
    deadline, checks, path = time.monotonic() + seconds, [], out / "checks.csv"
    rows = (
        {row["work"]: row for row in pd.read_csv(path).to_dict("records")} if only and path.exists() else {}
    )
    device = "CPU rehearsal" if rehearse else f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as name:
        scratch = Path(name).absolute()
        # Made-up digits of MNIST's number and size. The time of a run does not depend on what they show.
        write_mnist(scratch, *((600, 200) if rehearse else (60_000, 10_000)))
        settings = {"FAIRBENCH_DATA": str(scratch), "FAIRBENCH_CACHE": str(scratch)}
        with (
            patch.dict(os.environ, settings | ({"TORCHDYNAMO_DISABLE": "1"} if rehearse else {})),
            torch.compiler.set_stance("force_eager" if rehearse else "default"),
        ):
            parts = Checker(scratch, rehearse).parts()
            for work in filter(re.compile(only).search, parts):
                (part, most), left = parts[work], deadline - time.monotonic()
                checks.append(attempt(part, left if rehearse else min(most, left))._replace(work=work))
                print(*filter(None, checks[-1]), sep="; ", flush=True)
                rows[work] = checks[-1]._asdict() | {"device": device}
                record = pd.DataFrame([rows[name] for name in parts if name in rows])
                write_text(path, record.to_csv(index=False, float_format="%.5g"))
    return checks


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the parts whose names match")
    options = parser.parse_args()
    if not options.rehearse and not gpus():
        raise SystemExit("There is no usable GPU. `make gpu-check ARGS=--rehearse` rehearses on a CPU.")
    folder = Path("runs/gpu-check-rehearsal" if options.rehearse else "runs/gpu-check")
    done = check(folder, options.rehearse, only=options.only)
    raise SystemExit(any(one.status in ("failed", "differs") for one in done))
