"""Submission to Slurm. `make test-slurm` runs the tests that need a real one."""

import os
import subprocess
import sys

import pandas as pd
import pytest
import submitit

from fairbench.experiments import slurm
from tests.experiments.test_pool import eventually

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


@pytest.mark.skipif("FAIRBENCH_TEST_SLURM" not in os.environ, reason="needs the Slurm of `make test-slurm`")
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
