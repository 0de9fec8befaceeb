"""Submission to Slurm. `make test-slurm` runs the tests that need a real one."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
import submitit

from fairbench.errors import FairbenchError
from fairbench.execution import slurm
from tests.experiments.test_pool import eventually
from tests.planted import fit_args

TABLE = ["reproduce", "table1", "--datasets=utkface", "--methods=erm"]


def test_jobs_go_through_submitit_and_a_failed_one_is_named(fairbench, tmp_path, monkeypatch):
    class Local(submitit.LocalExecutor):
        def __init__(self, folder, options):
            super().__init__(folder)
            self.update_parameters(timeout_min=options["time"])

    monkeypatch.setattr(slurm, "executor", Local)
    options = ("--seeds=1", "--out", tmp_path, "--set=trainer.max_steps=2", "--slurm", "time=5")
    message = fairbench(*TABLE, "--methods=erm,majority", "--set=model.lr=0.01", *options, status=1)
    assert "utkface majority seed 0: failed" in message
    assert "'lr' is not accepted" in message
    assert pd.read_csv(tmp_path / "results.csv").acc.notna().tolist() == [True, False]


def test_a_machine_without_slurm_says_so(fairbench, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs Slurm's `sbatch`" in fairbench(*TABLE, "--out", tmp_path, "--slurm", status=1)


@pytest.mark.parametrize(
    ("given", "minutes"),
    [(90, 90), ("90:30", 91), ("08:00:00", 480), ("1-12", 2160), ("1-00:30", 1470), ("2-01:02:03", 2943)],
)
def test_a_time_limit_reaches_submitit_as_minutes(given, minutes, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert slurm.executor(tmp_path, {"time": given}).parameters["time"] == minutes
    with pytest.raises(FairbenchError, match="not 'a day'"):
        slurm.executor(tmp_path, {"time": "a day"})


def test_a_job_is_awaited_while_slurm_keeps_it_and_no_longer(tmp_path, monkeypatch):
    class Submitted:
        def __init__(self, job_id):
            self.job_id, self.paths = job_id, SimpleNamespace(result_pickle=tmp_path / job_id, stderr="log")

    # Job 0 is suspended, job 1 is pre-empted and requeued, job 2 pre-empted for good, and job 3 forgotten.
    listings = ["7_0 SUSPENDED\n7_1 PREEMPTED\n7_2 PREEMPTED\n", None] + [
        "7_0 SUSPENDED\n7_1 PENDING\n7_2 PREEMPTED\n"
    ] * 4

    def squeue(command, **options):
        if len(listings) == 1:
            for name in ("7_0", "7_1"):
                (tmp_path / name).touch()
        if (listing := listings.pop(0)) is None:
            raise subprocess.CalledProcessError(1, command)
        return SimpleNamespace(stdout=listing)

    monkeypatch.setattr(slurm.subprocess, "run", squeue)
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0)
    monkeypatch.setattr(slurm, "QUEUE_SECONDS", 0)
    waiting, order = [Submitted(f"7_{index}") for index in range(4)], []
    for job in slurm.ended(waiting):
        waiting.remove(job)
        order.append((job.job_id, job.paths.result_pickle.exists()))
    assert order == [("7_2", False), ("7_3", False), ("7_0", True), ("7_1", True)]
    assert "ended with no result" in slurm.outcome_of(Submitted("7_2")).error


real_slurm = pytest.mark.skipif(
    "FAIRBENCH_TEST_SLURM" not in os.environ, reason="needs the Slurm of `make test-slurm`"
)


@real_slurm
@pytest.mark.parametrize(
    ("launch", "devices"),
    [("salloc -n2", 1), ("salloc -n1 -c2", 2), ("salloc -n2", 2), ("srun -n2", 2), ("srun -n2", 1)],
)
def test_fit_gets_the_devices_that_it_asks_for_in_any_real_allocation(launch, devices, tmp_path):
    fit = [sys.executable, "-m", "fairbench", "fit", *fit_args(tmp_path), f"--trainer.devices={devices}"]
    subprocess.run([*launch.split(), "--job-name=train", *fit], check=True, timeout=300)
    (record,) = tmp_path.rglob("metrics.json")
    assert json.loads(record.read_text())["devices"] == devices


@real_slurm
def test_a_requeued_job_on_a_real_slurm_resumes_to_the_same_result(fairbench, tmp_path):
    table = [*TABLE, "--seeds=1", "--set=trainer.max_steps=150", "--set=threads=1"]
    command = [
        sys.executable,
        "-m",
        "fairbench",
        *table,
        "--out",
        tmp_path / "slurm",
        "--slurm",
        "cpus_per_task=1",
        "time=00:30:00",
    ]
    with subprocess.Popen(command) as submitter:
        try:
            assert eventually(lambda: list(tmp_path.glob("slurm/**/last.ckpt")))
            job = subprocess.check_output(["squeue", "--me", "--noheader", "--format=%i"], text=True).strip()
            subprocess.run(["scontrol", "requeue", job], check=True)  # What pre-emption does.
            assert not list(tmp_path.glob("slurm/**/metrics.json"))
            assert submitter.wait(400) == 0
        finally:
            submitter.kill()
    fairbench(*table, "--out", tmp_path / "here")
    tables = [
        pd.read_csv(tmp_path / out / "results.csv").drop(columns="seconds") for out in ("slurm", "here")
    ]
    pd.testing.assert_frame_equal(*tables)
