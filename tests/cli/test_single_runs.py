"""`fit` and `test`: identity, resuming, and what goes wrong."""

import errno
import json
import re
import socket
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch

from fairbench.execution.checkpoints import read_checkpoint
from fairbench.methods import Method
from tests.planted import fit_args

pytestmark = pytest.mark.usefixtures("short_probe")


def only_run(root):
    (config,) = root.rglob("config.yaml")
    return config.parent


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same_result(first, second):
    weights = (read_checkpoint(folder / "last.ckpt")["state_dict"] for folder in (first, second))
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    one, other = (
        json.loads((folder / "metrics.json").read_text()) | {"seconds": 0} for folder in (first, second)
    )
    assert one == other


@pytest.fixture
def finished(fairbench, tmp_path):
    fairbench("fit", *fit_args(tmp_path / "first"))
    return only_run(tmp_path / "first")


def retest(folder):
    return "test", "--config", folder / "config.yaml", "--ckpt_path", folder / "last.ckpt"


def test_the_same_seed_gives_the_same_result_without_a_connection(finished, fairbench, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *args: pytest.fail("opened a connection"))
    fairbench(
        "fit", "--config", finished / "config.yaml", f"--trainer.default_root_dir={tmp_path / 'second'}"
    )
    assert_same_result(finished, only_run(tmp_path / "second"))


def test_a_finished_run_is_kept_and_a_changed_one_goes_elsewhere(finished, fairbench, tmp_path):
    before = contents(finished)
    assert "Already finished" in fairbench("fit", *fit_args(tmp_path / "first", "FADES", "--threads=2"))
    changes = ["--model.beta=0.3", "--seed_everything=1", "--data.batch_size=64", "--trainer.max_epochs=1"]
    for change in changes:
        assert "Already finished" not in fairbench("fit", *fit_args(tmp_path / "first", "FADES", change))
    fairbench(*retest(finished))
    assert len(list(finished.parent.iterdir())) == 1 + len(changes)
    assert contents(finished) == before


def test_test_honours_flags_over_the_checkpoint_and_records_them_apart(finished, fairbench):
    before = contents(finished)
    assert fairbench(*retest(finished), "--model.release=sample") != fairbench(*retest(finished))
    (other,) = finished.glob("tests/*/metrics.json")
    assert json.loads(other.read_text())["model"]["release"] == "sample"
    assert before.items() <= contents(finished).items()


def test_test_completes_a_run_that_left_the_test_rows_alone(finished, fairbench, tmp_path):
    fairbench("fit", *fit_args(tmp_path / "second", "FADES", "--score_test=false"))
    second = only_run(tmp_path / "second")
    assert "test" not in json.loads((second / "metrics.json").read_text())
    assert not (second / "predictions.csv").exists()
    fairbench(*retest(second), "--figures=true")
    assert_same_result(finished, second)
    assert (second / "figures" / "tsne.png").exists()


@pytest.mark.parametrize("method", ["FADES", "ODVAE", "LEACE"])
def test_an_interrupted_run_resumes_to_the_same_weights(method, fairbench, tmp_path, monkeypatch):
    fairbench("fit", *fit_args(tmp_path / "whole", method))
    step, steps = Method.training_step, []

    def failing(self, batch, index):
        steps.append(self.global_step)
        if len(steps) == 4:
            raise OSError(errno.EIO, "Input/output error")
        return step(self, batch, index)

    monkeypatch.setattr(Method, "training_step", failing)
    fairbench("fit", *fit_args(tmp_path / "broken", method), status=1)
    assert not (only_run(tmp_path / "broken") / "metrics.json").exists()
    fairbench("fit", *fit_args(tmp_path / "broken", method))
    assert steps == [0, 1, 2, 3, 2, 3, 4, 5]
    assert_same_result(only_run(tmp_path / "whole"), only_run(tmp_path / "broken"))


def test_fit_starts_from_another_runs_weights_and_honours_its_own_flags(finished, fairbench, tmp_path):
    flags = (f"--ckpt_path={finished / 'last.ckpt'}", "--model.lr=1e-9")
    fairbench("fit", *fit_args(tmp_path / "second", "FADES", *flags))
    old, new = (read_checkpoint(run / "last.ckpt") for run in (finished, only_run(tmp_path / "second")))
    torch.testing.assert_close(new["state_dict"], old["state_dict"])
    assert new["lr_schedulers"][0]["base_lrs"] == [1e-9, 1e-9]
    assert new["history"] != old["history"]


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint_whole(
    finished, fairbench, tmp_path, monkeypatch
):
    write, calls = Path.write_bytes, []

    def filling(path, content):
        calls.append(path)
        if len(calls) == 2:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling)
    assert "No space left on device" in fairbench("fit", *fit_args(tmp_path / "full"), status=1)
    folder = only_run(tmp_path / "full")
    assert {path.name for path in folder.iterdir()} - {".lock"} == {"config.yaml", "last.ckpt"}
    fairbench("fit", *fit_args(tmp_path / "full"))
    assert_same_result(finished, folder)


def test_a_logger_gets_the_loss_terms_and_validation_figures_only(fairbench, tmp_path):
    logger = ("--trainer.logger=CSVLogger", f"--trainer.logger.save_dir={tmp_path}")
    fairbench("fit", *fit_args(tmp_path, "FADES", *logger))
    logged = set(pd.read_csv(next(tmp_path.rglob("metrics.csv"))))
    assert {
        "loss/cmi",
        "loss/bottleneck",
        "loss/kl_z_r",
        "val/acc",
        "val/eod",
        "val/dp",
        "val/score",
    } <= logged
    assert not any(name.startswith("test") for name in logged)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--model=FADS", "Unknown method 'FADS'. Did you mean 'FADES'?"),
        ("--data=Adlt", "Unknown dataset 'Adlt'. Did you mean 'Adult'?"),
        ("--model.cmi_wieght=1", "cmi_wieght"),
        ("--trainer.max_epoch=1", "max_epoch"),
        ("--model.beta=high", "beta"),
        ("--config=configs/adult/fads.yaml", "There is no config file at configs/adult/fads.yaml"),
        ("--ckpt_path=nowhere.ckpt", "There is no checkpoint at nowhere.ckpt"),
        ("--model.latents=2", "2 latents cannot hold"),
        ("--model.backbone=conv", "reads images"),
        ("--trainer.accumulate_grad_batches=2", "accumulate_grad_batches would change"),
        ("--trainer.accelerator=abacus", "abacus"),
        ("--name=../up", "also a folder's"),
        ("--model.tc_weight=.nan", "'total_correlation' of fades became nan in step 1 of epoch 1"),
        ("--model.lr=1e9", "Lower model.lr"),
    ],
)
def test_a_mistake_ends_in_one_short_line(change, cause, fairbench, tmp_path):
    message = fairbench("fit", *fit_args(tmp_path, "FADES", change), status=1)
    assert cause in message
    assert message.count("\n") == 1
    assert len(message) < 320
    assert not list(tmp_path.rglob("metrics.json"))


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_wrong_damaged_or_unsafe_checkpoint_is_refused(finished, fairbench, tmp_path):
    assert "needs --ckpt_path" in fairbench(*retest(finished)[:3], status=1)
    assert "does not fit this config" in fairbench(*retest(finished), "--model.latents=16", status=1)
    checkpoint = finished / "last.ckpt"
    torch.save(read_checkpoint(checkpoint) | {"extra": Payload(tmp_path / "ran")}, checkpoint)
    assert "not a fairbench checkpoint" in fairbench(*retest(finished), status=1)
    assert not (tmp_path / "ran").exists()
    checkpoint.write_bytes(checkpoint.read_bytes()[:500])
    assert "not a fairbench checkpoint" in fairbench(*retest(finished), status=1)


def test_report_reads_a_folder_of_single_runs(finished, fairbench, tmp_path):
    fairbench("fit", *fit_args(tmp_path / "first", "FADES", "--model.beta=0.3"))
    assert len(re.findall(r"\nfades \w+  ", fairbench("report", tmp_path / "first"))) == 2
    assert (tmp_path / "first" / "report.html").exists()


def test_compiling_changes_no_result(fairbench, tmp_path, monkeypatch):
    graphs = []

    def counted(graph, _):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=counted))
    losses = []
    for flags in ([], ["--compile"]):
        out = tmp_path / str(len(flags))
        brief = ("--trainer.max_steps=4", "--score_test=false", f"--trainer.default_root_dir={out}")
        fairbench("fit", "--config=configs/utkface/fades.yaml", "--trainer.precision=32-true", *brief, *flags)
        (record,) = out.rglob("metrics.json")
        losses.append(json.loads(record.read_text())["history"][0])
    assert len(graphs) == 1
    assert losses[1] == pytest.approx(losses[0], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("capable", "args", "precision"),
    [
        (True, ["--config=configs/utkface/erm.yaml"], "bf16-mixed"),
        (False, ["--config=configs/utkface/erm.yaml"], "32-true"),
        (True, ["--config=configs/utkface/erm.yaml", "--trainer.precision=32-true"], "32-true"),
        (True, ["--config=configs/cmnist/erm.yaml"], "32-true"),
        (True, ["--model=docs.laftr.LAFTR", "--data=UTKFace", "--model.backbone=pooled"], "32-true"),
    ],
)
def test_bfloat16_is_the_default_for_our_methods_on_photographs_on_a_cpu_that_has_it(
    capable, args, precision, fairbench, tmp_path, monkeypatch
):
    monkeypatch.setattr("fairbench.execution.run.has_bfloat16", lambda on_gpu: capable)
    fairbench(
        "fit", *args, "--trainer.max_steps=1", "--score_test=false", f"--trainer.default_root_dir={tmp_path}"
    )
    assert json.loads((only_run(tmp_path) / "metrics.json").read_text())["precision"] == precision
