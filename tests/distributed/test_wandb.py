import json
import math
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import wandb

from fairbench.execution import tracking
from tests.distributed.wandb_mock import MockWandb
from tests.planted import fit_args

pytestmark = pytest.mark.usefixtures("short_probe")


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """wandb talks to a mock or to nobody, and keeps its files in the test's folder."""
    mock = MockWandb()
    threading.Thread(target=mock.serve_forever, args=[0.01]).start()
    settings = {f"WANDB_{name}_DIR": str(tmp_path) for name in ("CONFIG", "CACHE", "DATA")}
    settings |= {"WANDB_BASE_URL": mock.url, "WANDB_API_KEY": "0" * 40, "WANDB_ERROR_REPORTING": "false"}
    settings |= {
        "no_proxy": "127.0.0.1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tracking.Tracker, "failed_at", -math.inf)
    yield mock
    mock.shutdown()
    mock.server_close()


def test_the_real_agent_completes_two_trials_of_a_written_sweep(server, tmp_path, fairbench):
    # The file names a config by a relative path, so a brief one here takes the shipped one's place.
    brief = tmp_path / "configs" / "adult" / "odvae.yaml"
    brief.parent.mkdir(parents=True)
    brief.write_text("{model: ODVAE, data: tests.planted.Planted, brief: true, trainer: {max_epochs: 1}}")
    fairbench("write-sweep", "adult", "odvae")
    sweep = "adult-odvae.yaml"
    subprocess.run(
        ["wandb", "sweep", "--project", "fairbench", "--entity", "team", sweep], check=True, timeout=120
    )
    subprocess.run(["wandb", "agent", "--count", "2", "team/fairbench/sweep1"], check=True, timeout=300)
    records = [json.loads(path.read_text()) for path in tmp_path.glob("runs/**/metrics.json")]
    assert [record["model"]["weight"] for record in records] == [1000, 1000]
    assert sorted(run["val/score"] for run in server.history.values()) == sorted(
        r["val"]["score"] for r in records
    )


def test_offline_runs_hold_their_metrics_and_pictures_and_the_table_its_own(fairbench, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    command = (
        "reproduce",
        "table1",
        "--datasets=utkface",
        "--methods=fades",
        "--seeds=1",
        "--out=out",
        "--wandb",
    )
    fairbench(*command, "--set=trainer.max_steps=3")
    wandb.teardown()
    run, table = sorted(tmp_path.glob("out/wandb/offline-run-*"))
    log = next(run.glob("*.wandb")).read_bytes()
    for text in (b"table1/utkface/fades", b"loss/cmi", b"val/eod", b"val/leakage", b"model.cmi_weight"):
        assert text in log
    assert sorted(path.name.split("_")[0] for path in run.glob("files/media/images/**/*.*")) == [
        "codes",
        "tsne",
    ]
    assert len(list(table.glob("files/media/images/**/*.png"))) >= 2
    rows = json.loads(next(table.glob("files/media/table/*.json")).read_text())
    assert rows["data"][0][:3] == ["utkface", "fades", 0]


@pytest.mark.parametrize("stage", ["init", "log", "finish"])
def test_a_failure_in_wandb_costs_no_result(stage, fairbench, tmp_path, monkeypatch):
    class Failing:
        def __getattr__(self, name):
            def call(*args, **kwargs):
                if name == stage:
                    raise wandb.errors.CommError("unreachable")
                return self

            return call

    monkeypatch.setattr(wandb, "init", Failing().init)
    fairbench("fit", *fit_args(tmp_path), "--wandb")
    (folder,) = tmp_path.glob("planted/fades/*")
    assert "test" in json.loads((folder / "metrics.json").read_text())
    assert "\nwandb:" not in (folder / "config.yaml").read_text()


def test_photographs_are_uploaded_when_asked_for(fairbench, tmp_path, monkeypatch):
    logged = []
    monkeypatch.setattr(tracking.Tracker, "log", lambda self, values: logged.extend(values))
    brief = ("--trainer.max_steps=2", "--figures=true", "--wandb", "--upload_images=true")
    fairbench("fit", "--config=configs/utkface/fades.yaml", *brief)
    assert "figures/counterfactuals" in logged


@pytest.mark.parametrize("refused", ["", "file_stream"], ids=["from the start", "at the end"])
def test_a_server_that_answers_503_is_given_up_on(refused, server, tmp_path, monkeypatch, capsys):
    server.refuses = lambda path: path.endswith(refused)
    monkeypatch.setattr(tracking, "FINISH_SECONDS" if refused else "START_SECONDS", 1)
    wandb.teardown()
    for _ in range(2):
        tracker = tracking.Tracker(tmp_path)
        tracker.log({"loss": 1.0})
        tracker.finish()
    wandb.teardown()
    assert capsys.readouterr().err.count("Warning: wandb failed") == 1


def test_tune_makes_one_sweep_for_each_method_and_a_run_with_the_fronts(
    server, fairbench, in_process, no_plots, monkeypatch
):
    wandb.teardown()
    command = ("tune", "--datasets=compas", "--methods=hsic,laftr", "--trials=1", "--seeds=1", "--wandb")
    for _ in range(2):
        fairbench(*command, "--set=trainer.max_steps=20")
    wandb.teardown()
    assert [sweep["name"] for sweep in server.sweeps] == ["compas-hsic", "compas-laftr"]
    assert server.sweeps[1]["parameters"]["model.gamma"]["distribution"] == "log_uniform_values"
    assert "sweep1" in server.joined
    assert "WANDB_SWEEP_ID" not in os.environ
    monkeypatch.setenv("WANDB_MODE", "offline")  # A table is an artifact, which the mock does not store.
    monkeypatch.setattr(tracking.Tracker, "failed_at", -math.inf)
    fairbench(*command, "--set=trainer.max_steps=20")
    wandb.teardown()
    table = json.loads(next(Path("runs/tune").rglob("media/table/fronts*.json")).read_text())
    assert {row[1] for row in table["data"]} == {"hsic", "laftr"}
