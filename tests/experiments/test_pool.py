import os
import signal
import subprocess
import sys
import time

import pytest

from fairbench.experiments import pool
from fairbench.experiments.pool import Job, run_jobs
from tests.experiments.workload import act


def outcomes(*actions, **options):
    return [
        outcome for _, outcome in run_jobs([Job({}, (action,)) for action in actions], work=act, **options)
    ]


def test_workers_are_reused_and_a_failure_costs_one_job():
    first, refused, second, died, third = outcomes("work", "refuse", "work", "die", "work", workers=1)
    assert (refused.error, died.error) == ("refused", "Its process died (exit code -9).")
    assert first.record["pid"] == second.record["pid"] != third.record["pid"]


def test_each_visible_gpu_gets_a_worker(monkeypatch):
    monkeypatch.setattr(pool, "gpus", lambda: ["2", "5"])
    assert {outcome.record["card"] for outcome in outcomes("work", "work")} == {"2", "5"}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_parent(stop, tmp_path):
    mark = tmp_path / "pid"
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from fairbench.experiments.pool import *; from tests.experiments.workload import act;"
        f"list(run_jobs([Job(dict(), ('hang', {str(mark)!r}))], work=act))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as parent:
        assert eventually(lambda: mark.exists() and mark.read_text())
        os.kill(parent.pid, stop)
    assert eventually(lambda: is_gone(mark.read_text()))
