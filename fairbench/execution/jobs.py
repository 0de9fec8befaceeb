"""A `fit` command that waits to be run, and what came of it."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from fairbench.errors import FairbenchError
from fairbench.results.records import Record, read_record

FOLDER_LINES = ("Run folder: ", "Already finished: ")
"""How `fit` ends its output, for a new run and for an old one."""

QUIET = "--trainer.enable_progress_bar=false"


@dataclass(frozen=True)
class Place:
    """Where a run belongs in `results.csv`."""

    table: str
    dataset: str
    method: str
    profile: str
    seed: int
    trial: str | None = None
    sigma: float | None = None
    eta: float | None = None

    def columns(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        biases = [
            f"{name} {value:g}" for name in ("sigma", "eta") if (value := getattr(self, name)) is not None
        ]
        return " ".join(
            [*filter(None, (self.dataset, self.method, self.trial)), *biases, f"seed {self.seed}"]
        )


@dataclass(frozen=True)
class Job:
    place: Place
    args: tuple[str, ...]
    """The arguments of `fairbench fit`."""
    is_large: bool = False
    """Whether it can keep a GPU busy alone."""
    split: str = "test"
    """The rows whose metrics go in its row. With `val` the test rows are not scored."""

    def plus(self, *args: str) -> "Job":
        return replace(self, args=self.args + args)


@dataclass(frozen=True)
class Outcome:
    """A finished run's folder and record, or the reason why there is none."""

    folder: Path | None = None
    record: Record | None = None
    reused: bool = False
    error: str | None = None


Work = Callable[[Sequence[str]], Outcome]
"""Carries out a job's arguments."""


def as_flags(values: Mapping[str, Any]) -> list[str]:
    texts = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in values.values()
    )
    return [f"--{key}={text}" for key, text in zip(values, texts, strict=True)]


def from_flags(words: Sequence[str]) -> dict[str, Any]:
    """`--key=value` and `--key value` pairs as a mapping."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if len(parts) % 2 or not all(key.startswith("--") for key in parts[::2]):
        raise FairbenchError(f"Expected options of the form --key=value, and got: {' '.join(words)}")
    return {key[2:]: yaml.safe_load(value) for key, value in zip(parts[::2], parts[1::2], strict=True)}


def fit_apart(args: Sequence[str]) -> Outcome:
    """As a command of its own. Lightning starts further ranks by repeating the process's command line."""
    # In a Slurm job, Lightning would wait for Slurm to start those ranks, and would requeue on its own.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
    command = [sys.executable, "-m", "fairbench", "fit", *args, QUIET]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    for line in ended.stdout.splitlines():
        for reused, start in enumerate(FOLDER_LINES):
            if line.startswith(start):
                folder = Path(line.removeprefix(start))
                return Outcome(folder, read_record(folder), bool(reused))
    lines = ended.stderr.splitlines()
    causes = [line.removeprefix("fairbench: ") for line in lines if line.startswith("fairbench: ")]
    if ended.returncode < 0:
        causes.append(f"Killed by {signal.Signals(-ended.returncode).name}.")
    return Outcome(error=causes[0] if causes else " ".join([f"Exit code {ended.returncode}.", *lines[-1:]]))
