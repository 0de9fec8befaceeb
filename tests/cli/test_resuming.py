"""Runs that are stopped, and files that are cut off."""

import json
import signal

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fairbench import FairEncoder
from fairbench.methods import Method
from tests.cli.test_single_runs import assert_same_result, contents, only_run
from tests.planted import fit_args

pytestmark = pytest.mark.usefixtures("short_probe")


def stop_at(patch, step):
    training_step = Method.training_step

    def stopping(self, batch, index):
        if self.global_step == step:
            raise KeyboardInterrupt
        return training_step(self, batch, index)

    patch.setattr(Method, "training_step", stopping)


@settings(max_examples=6)
@given(
    method=st.sampled_from(["FADESPlus", "ODVAE", "INN", "LEACE"]),
    batch_size=st.sampled_from([1000, 150, 100]),
    length=st.sampled_from(["max_steps=12", "max_steps=13", "max_epochs=12"]),
    stops=st.lists(st.integers(0, 11), min_size=1, max_size=2, unique=True),
)
@example(method="ODVAE", batch_size=1000, length="max_steps=12", stops=[5])
def test_a_run_stopped_at_any_step_resumes_to_the_unbroken_one(
    fairbench, tmp_path_factory, method, batch_size, length, stops
):
    whole, broken = (tmp_path_factory.mktemp(name) for name in ("whole", "broken"))
    flags = (f"--data.batch_size={batch_size}", "--trainer.max_epochs=-1", f"--trainer.{length}")
    fairbench("fit", *fit_args(whole, method, *flags))
    for step in sorted(stops):
        with pytest.MonkeyPatch.context() as patch:
            stop_at(patch, step)
            assert "stopped" in fairbench("fit", *fit_args(broken, method, *flags), status=130)
    fairbench("fit", *fit_args(broken, method, *flags))
    assert_same_result(only_run(whole), only_run(broken))


@pytest.mark.parametrize("method", ["inn", "lntl"])
def test_only_a_method_that_learns_from_the_meta_set_trains_once_for_every_eta(
    fairbench, tmp_path, monkeypatch, method
):
    def fit(out, eta, *flags, status=0):
        config = f"--config=configs/adult/null-sampling/{method}.yaml"
        brief = ("--trainer.max_steps=4", f"--trainer.default_root_dir={tmp_path / out}", "--brief=true")
        fairbench("fit", config, f"--data.eta={eta}", *brief, *flags, status=status)

    fit("both", 0)
    fit("alone", 1)
    stop_at(monkeypatch, 0)
    fit("both", 1, "--seed_everything=1", status=130)
    fit("both", 1, "--model.lr=0.1", status=130)
    fit("both", 1, status=0 if method == "inn" else 130)
    if method == "inn":
        alone = only_run(tmp_path / "alone")
        assert_same_result(alone, tmp_path / "both" / alone.relative_to(tmp_path / "alone"))


@pytest.mark.parametrize("method", ["INN", "CVAE"])
def test_what_is_fitted_in_closed_form_survives_a_stop(fairbench, tmp_path, method):
    flags = ("--model.whitened=true", "--model.latents=4", "--data.batch_size=150")
    fairbench("fit", *fit_args(tmp_path / "whole", method, *flags))
    with pytest.MonkeyPatch.context() as patch:
        stop_at(patch, 5)
        fairbench("fit", *fit_args(tmp_path / "broken", method, *flags), status=130)
    fairbench("fit", *fit_args(tmp_path / "broken", method, *flags))
    assert_same_result(only_run(tmp_path / "whole"), only_run(tmp_path / "broken"))


def test_ctrl_c_in_python_is_a_keyboard_interrupt_and_still_works_afterwards(monkeypatch):
    stop_at(monkeypatch, 2)
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        FairEncoder("erm").fit(np.random.default_rng(0).random((40, 2)), [0, 1] * 20, [0, 0, 1, 1] * 10)
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("epochs", ["-1", "null"])
def test_a_time_limit_alone_is_refused(epochs, fairbench, tmp_path):
    flags = (f"--trainer.max_epochs={epochs}", "--trainer.max_time=00:00:00:02")
    assert "max_time alone is not enough" in fairbench("fit", *fit_args(tmp_path, "ERM", *flags), status=1)


@pytest.mark.parametrize("name", ["last.ckpt", "predictions.csv", "metrics.json", "config.yaml"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_file_that_is_cut_off_is_made_again(name, share, fairbench, tmp_path):
    fairbench("fit", *fit_args(tmp_path, "ERM"))
    folder = only_run(tmp_path)
    weights, before = torch.load(folder / "last.ckpt")["state_dict"], contents(folder)
    (folder / name).write_bytes(before[folder / name][: int(share * len(before[folder / name]))])
    if name in ("predictions.csv", "metrics.json"):
        assert name in fairbench("report", tmp_path, status=1)
    else:
        assert name in fairbench("transform", folder, "--export", tmp_path / "e.pt2", status=1)
    fairbench("fit", *fit_args(tmp_path, "ERM"))
    torch.testing.assert_close(torch.load(folder / "last.ckpt")["state_dict"], weights, atol=0, rtol=0)
    for path in (folder / "predictions.csv", folder / "config.yaml"):
        assert path.read_bytes() == before[path]
    assert (
        json.loads((folder / "metrics.json").read_text())["test"]
        == json.loads(before[folder / "metrics.json"])["test"]
    )


def test_a_run_of_an_older_evaluation_is_scored_again_and_not_trained(fairbench, tmp_path, monkeypatch):
    fairbench("fit", *fit_args(tmp_path, "FairDisCo"))
    path = only_run(tmp_path) / "metrics.json"
    current = json.loads(path.read_text())
    old = {key: value for key, value in current.items() if key != "evaluation"} | {"format": 1, "seconds": 77}
    path.write_text(json.dumps(old | {"test": old["test"] | {"leakage": 0.1}}))
    stored = path.read_bytes()
    monkeypatch.setattr(Method, "training_step", lambda *args: pytest.fail("trained again"))
    fairbench("fit", *fit_args(tmp_path, "FairDisCo", "--score_test=false"))
    assert json.loads(path.read_text()) == current | {"seconds": 77}
    assert path.with_name("metrics.v1.json").read_bytes() == stored
    assert "Already finished" in fairbench("fit", *fit_args(tmp_path, "FairDisCo"))
