import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from fairbench.errors import FairbenchError
from fairbench.execution import resources
from fairbench.execution.jobs import Job
from fairbench.execution.pool import Pool
from fairbench.execution.resources import Resources
from tests.experiments.workload import act


def outcomes(*actions, slots, pool=None):
    with closing(Pool(act)) as own:
        return [outcome for _, outcome in (pool or own).run([Job(None, (one,)) for one in actions], slots)]


def test_a_commands_workers_serve_all_of_its_batches():
    with closing(Pool(act)) as pool:
        first, second = (outcomes("work", slots=[{}], pool=pool)[0].record["pid"] for _ in range(2))
    assert first == second
    assert is_gone(str(first))


def test_workers_are_reused_and_a_failure_costs_one_job():
    first, refused, second, died, third = outcomes("work", "refuse", "work", "die", "work", slots=[{}])
    assert (refused.error, died.error) == ("refused", "Its process died (exit code -9).")
    assert first.record["pid"] == second.record["pid"] != third.record["pid"]


def test_runs_are_spread_over_the_visible_gpus(monkeypatch):
    monkeypatch.setattr(resources, "gpus", lambda: ["2", "5", "6", "7"])
    monkeypatch.setattr(resources, "cores", lambda: 64)
    monkeypatch.setattr(resources, "memory", lambda: 2**40)
    monkeypatch.setattr(resources, "gpu_memory", lambda: 12 * 2**30)

    def cards(large, **options):
        return [slot["CUDA_VISIBLE_DEVICES"] for slot in Resources(**options).slots(large)]

    assert cards(large=True) == ["2", "5", "6", "7"]
    assert cards(large=False) == ["2", "5", "6", "7"] * 4
    assert cards(large=True, devices=2, jobs=3) == ["2,5", "6,7", "2,5"]
    with pytest.raises(FairbenchError, match="asks for 8 GPUs a run, and 4 are visible"):
        cards(large=True, devices=8)
    ran = outcomes("work", "work", slots=Resources().slots(large=True))
    assert {outcome.record["card"] for outcome in ran} == {"2", "5"}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_or_rank_outlives_the_command(stop, tmp_path):
    mark = tmp_path / "pid"
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from fairbench.execution.pool import *; from tests.experiments.workload import act;"
        f"list(Pool(act).run([Job(None, ('hang', {str(mark)!r}))], [dict()]))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as parent:
        assert eventually(lambda: mark.exists() and mark.read_text())
        os.kill(parent.pid, stop)
    assert eventually(lambda: all(map(is_gone, mark.read_text().split())))


KEEPS_NO_RUN = """
import gc, sys
from fairbench.experiments.single import fit_here

for seed in range(2):
    fit_here(["--config=configs/adult/majority.yaml", f"--seed_everything={seed}", *sys.argv[1:]])
    gc.unfreeze()  # Or a run that is frozen would not be listed.
    assert not [one for one in gc.get_objects() if type(one).__name__ == "Adult"]
"""


def test_a_worker_keeps_none_of_its_runs_data(tmp_path):
    subprocess.run([sys.executable, "-c", KEEPS_NO_RUN, f"--trainer.default_root_dir={tmp_path}"], check=True)
