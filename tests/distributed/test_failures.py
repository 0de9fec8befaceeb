"""A long job that is killed, and two that share a folder."""

import subprocess
import sys

import pandas as pd
import pytest
import yaml

from tests.experiments.test_pool import eventually

SWEEP = {
    "method": "grid",
    "command": ["fairbench", "fit", "--config=base.yaml", "--brief=true", "${args}"],
    "parameters": {"seed_everything": {"values": [0, 1, 2]}},
}
CONFIG = {
    "model": {"class_path": "FADES"},
    "data": {"class_path": "tests.planted.Planted"},
    "trainer": {"max_epochs": 5},
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base.yaml").write_text(yaml.safe_dump(CONFIG))
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(SWEEP))
    started = []

    def start(out):
        command = [sys.executable, "-m", "fairbench", "sweep", "sweep.yaml", "--jobs=1", "--out", out]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_killed_command_and_two_at_once_give_the_same_table(start, tmp_path):
    twins = [start("shared"), start("shared")]
    printed = "".join(process.communicate(timeout=300)[0] for process in twins)
    assert [process.returncode for process in twins] == [0, 0]
    assert printed.count("(finished earlier)") == 3

    killed = start("broken")
    assert eventually(lambda: list(tmp_path.glob("broken/*/*/seed1-*/last.ckpt")))
    killed.kill()
    (folder,) = tmp_path.glob("broken/*/*/seed1-*")
    (folder / "metrics.json").unlink(missing_ok=True)  # On a busy machine the run may have ended first.
    half_written = folder / ".99999.last.ckpt"
    half_written.write_bytes(b"PK")
    again = start("broken")
    assert "(finished earlier)" in again.communicate(timeout=300)[0].splitlines()[0]
    assert not half_written.exists()
    tables = [
        pd.read_csv(tmp_path / out / "results.csv").drop(columns="seconds") for out in ("shared", "broken")
    ]
    assert len(tables[0]) == 3
    pd.testing.assert_frame_equal(*tables)
