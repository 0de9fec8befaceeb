"""Keeps Lightning from acting on what it finds around it: Slurm's variables and files, and signals."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from fairbench.machine import gpus


def in_slurm_job() -> bool:
    return SLURMEnvironment.detect()


def count_of(devices: int | str | list[int]) -> int:
    """How many a trainer's `devices` asks for on each node."""
    if isinstance(devices, list) or "," in str(devices):
        return len(re.findall(r"\d+", str(devices)))
    return int(devices) if str(devices).isdecimal() else max(1, len(gpus()))


def cluster_environment(ranks: int, nodes: int) -> ClusterEnvironment:
    """For a run inside a Slurm job. Slurm's tasks are its ranks only if `srun` has started just as many."""
    if TorchElasticEnvironment.detect() and ranks > 1:
        return TorchElasticEnvironment()
    if 1 < ranks == int(os.environ.get("SLURM_STEP_NUM_TASKS", 0)):
        os.environ.setdefault("SLURM_NTASKS_PER_NODE", str(ranks // nodes))
        return SLURMEnvironment(auto_requeue=False)
    environment = LightningEnvironment()
    environment.set_global_rank(0)  # Or loggers would take the task's number for a rank.
    return environment


def slurm_settings(plugins: list[Any], folder: Path, devices: Any = 1, nodes: int = 1) -> dict[str, Any]:
    """A trainer's settings, with these plugins.

    In a Slurm job Lightning loads any `hpc_ckpt_*` in its root folder, so that must be the run's `folder`.
    """
    if not in_slurm_job():
        return {"plugins": plugins}
    if not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
        plugins = [*plugins, cluster_environment(nodes * count_of(devices), nodes)]
    return {"plugins": plugins, "default_root_dir": folder}


@contextmanager
def requeued_on_signal(leads: bool) -> Iterator[None]:
    """In a Slurm job SIGUSR1 requeues it, as Lightning's users expect. The run then resumes."""

    def requeue(*_: object) -> None:
        if leads:
            subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]], check=False)

    if not in_slurm_job() or threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGUSR1, requeue)
    try:
        yield
    finally:
        signal.signal(signal.SIGUSR1, before)


@contextmanager
def interruptible() -> Iterator[None]:
    """Lightning turns Ctrl-C into exit status 1, and ignores the key from then on. This undoes both."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, handler)
        raise KeyboardInterrupt from None
