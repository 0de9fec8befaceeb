"""One run, with its figures if it asks for them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fairbench.execution.jobs import QUIET, Outcome
from fairbench.framework import importing_torch
from fairbench.machine import release_memory

if TYPE_CHECKING:
    from fairbench.execution.run import Run


def prepare(command: str, args: Sequence[str]) -> "Run":
    """Only this imports torch, so that the process which hands out jobs never does."""
    with importing_torch():
        from fairbench.execution.process import tune_process
        from fairbench.execution.run import Run
        from fairbench.experiments.pictures import draw

    tune_process()  # Before there is a run, which it would keep alive with its data.
    return Run(command, list(args), draw)


def fit_here(args: Sequence[str]) -> Outcome:
    outcome = prepare("fit", [*args, QUIET]).fit()
    if not outcome.reused:
        release_memory()  # A trainer, its method and its data form cycles, which would pile up in a worker.
    return outcome
