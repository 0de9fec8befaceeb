"""Slurm's variables and files, and machines that offer less than they seem to."""

import json
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import joblib
import pytest
import torch

from fairbench import FairEncoder, machine
from fairbench.cli.main import build_parser
from fairbench.execution import resources, sharing, surroundings
from fairbench.execution.resources import Resources
from tests.cli.test_single_runs import assert_same_result, only_run
from tests.people import people
from tests.planted import fit_args

pytestmark = pytest.mark.usefixtures("short_probe")

ALLOCATION = {"SLURM_JOB_ID": "12", "SLURM_JOB_NAME": "train", "SLURM_PROCID": "0", "SLURM_LOCALID": "0"}


@pytest.fixture
def allocate(monkeypatch):
    def enter(tasks):
        for name, value in (ALLOCATION | {"SLURM_NTASKS": str(tasks)}).items():
            monkeypatch.setenv(name, value)

    return enter


@pytest.mark.parametrize("tasks", [1, 4])
def test_a_run_in_an_allocation_is_the_run_outside_it(tasks, allocate, fairbench, tmp_path, monkeypatch):
    rows = people()
    fit = FairEncoder("erm", max_steps=3).fit_transform
    codes = fit(rows, rows.hired, sensitive_features=rows.sex)
    fairbench("fit", *fit_args(tmp_path / "outside"))
    fairbench("fit", *fit_args(tmp_path / "other", "FADES", "--seed_everything=1"))
    (tmp_path / "inside").mkdir()
    shutil.copy(only_run(tmp_path / "other") / "last.ckpt", tmp_path / "inside" / "hpc_ckpt_1.ckpt")
    monkeypatch.chdir(tmp_path / "inside")
    allocate(tasks)
    fairbench("fit", *fit_args(tmp_path / "inside"))
    assert_same_result(only_run(tmp_path / "outside"), only_run(tmp_path / "inside"))
    assert (fit(rows, rows.hired, sensitive_features=rows.sex) == codes).all()


def test_one_task_may_start_two_ranks(allocate, tmp_path):
    allocate(1)
    command = [sys.executable, "-m", "fairbench", "fit", *fit_args(tmp_path), "--trainer.devices=2"]
    subprocess.run(command, check=True, timeout=300)
    assert json.loads((only_run(tmp_path) / "metrics.json").read_text())["devices"] == 2


def test_sigusr1_requeues_the_job(allocate, monkeypatch):
    allocate(1)
    commands = []
    monkeypatch.setattr(surroundings.subprocess, "run", lambda command, **_: commands.append(command))
    with surroundings.requeued_on_signal(leads=True):
        signal.raise_signal(signal.SIGUSR1)
    assert commands == [["scontrol", "requeue", "12"]]


def test_a_card_with_too_old_a_driver_is_no_gpu_and_is_named_once(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(resources, "cores", lambda: 3)
    monkeypatch.setattr(resources, "memory", lambda: 2**40)
    machine.has_cuda.cache_clear()
    assert Resources().slots(large=True) == Resources().slots(large=False) == [{}] * 3
    assert capsys.readouterr().err.count("Update the driver, or install the build of torch") == 1


def test_quick_is_the_default_profile_on_any_device():
    assert build_parser().parse_args(["reproduce", "table1"]).profile == "quick"


def test_workers_are_as_many_as_the_containers_cores_and_memory_allow(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    assert len(Resources().slots(large=False)) <= 2
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "memory.max").write_text(f"{2**30}\n")
    (tmp_path / "job" / "step" / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "cgroup")
    assert len(Resources().slots(large=False)) == 1
    assert len(Resources(jobs=3).slots(large=False)) == 3


def test_a_run_gives_up_threads_while_it_waits_for_cores_and_takes_them_back(monkeypatch):
    clock, callback, counts = SimpleNamespace(wall=0.0, used=0.0), sharing.SharesCores(), []
    monkeypatch.setattr(
        sharing, "time", SimpleNamespace(monotonic=lambda: clock.wall, thread_time=lambda: clock.used)
    )
    with machine.threads(4):
        callback.on_train_start()
        for seconds, share in ((2, 1), (2, 0.5), (2, 0.5), (2, 1), (30, 1)):
            clock.wall, clock.used = clock.wall + seconds, clock.used + share * seconds
            callback.on_train_batch_end()
            counts.append(torch.get_num_threads())
    assert counts == [4, 2, 1, 1, 4]
