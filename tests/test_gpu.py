"""`make test-gpu`: what only a GPU can show."""

import json
import os

import pytest
import torch
from lightning import Callback, seed_everything

from fairbench import methods
from fairbench.data import UTKFace
from fairbench.execution.process import tune_process
from fairbench.training.replay import WARM_UP
from tests.methods.test_contract import TRAINED
from tests.planted import Planted, quiet_trainer
from tests.shipped import RECIPES, paths_of

pytestmark = pytest.mark.skipif(not os.environ.get("FAIRBENCH_TEST_GPU"), reason="run by `make test-gpu`")

IMAGES = {"backbone": "pooled", "kernel_lr": 0.02}


class Replays(Callback):
    count = 0

    def on_train_batch_end(self, trainer, method, *_):
        self.count += bool(method._replay and method._replay.steps > WARM_UP)


def trained(kind, data, fast, callbacks=(), precision="32-true", **settings):
    """Its weights after 24 steps, and how many of those were replays."""
    tune_process()
    seed_everything(0, verbose=False)
    method, replays = kind(data=data.description, **settings), Replays()
    method.cuda_graphs = data.resident = fast
    options = {"accelerator": "cuda", "devices": 1, "max_steps": 24, "precision": precision}
    quiet_trainer(callbacks=[replays, *callbacks], **options).fit(method, datamodule=data)
    return method.state_dict(), replays.count


def assert_replays_change_nothing(*args, **settings):
    (plain, none), (fast, replays) = (trained(*args, fast, **settings) for fast in (False, True))
    assert none == 0 < replays
    torch.testing.assert_close(fast, plain)


@pytest.mark.parametrize("kind", TRAINED)
def test_replays_train_a_table_as_plain_steps_do(kind):
    assert_replays_change_nothing(kind, Planted(2000, classes=3), bins=4)


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("kind", TRAINED)
def test_replays_train_images_as_plain_steps_do(kind, precision):
    settings = IMAGES | ({"squared_share": 0.5} if kind.decodes else {})
    assert_replays_change_nothing(kind, UTKFace(batch_size=8, shift=0.05), precision=precision, **settings)


def test_replays_train_the_flow_on_pixels_as_plain_steps_do():
    assert_replays_change_nothing(methods.INN, UTKFace(batch_size=8), flow_on="pixels", depth=1)


def test_replays_follow_a_weight_that_a_callback_changes():
    class Raise(Callback):
        def on_train_epoch_start(self, trainer, method):
            method.cmi_weight *= 10

    assert_replays_change_nothing(methods.FADES, Planted(2000), callbacks=[Raise()])


def test_a_method_from_elsewhere_is_replayed_only_if_it_says_so():
    class Annealed(methods.ERM):
        def losses(self, batch):
            return {"target": self.steps_done * super().losses(batch)["target"]}

    class Willing(methods.ERM):
        replayable = True

    assert trained(Annealed, Planted(2000), True)[1] == 0
    assert trained(Willing, Planted(2000), True)[1] > 0


@pytest.mark.parametrize(
    ("config", "flag"),
    [
        *((path, "--figures=true") for path in paths_of("paper") if "utkface" in path),
        *((path, "--figures=true") for path in paths_of("quick") if "cmnist" in path),
        ("configs/adult/fades.yaml", "--figures=true"),
        ("configs/cmnist/null-sampling/inn.yaml", "--figures=true"),
        ("configs/utkface/fades.yaml", "--trainer.precision=16-mixed"),
        ("configs/utkface/fades.yaml", "--trainer.strategy=ddp"),
    ],
)
def test_fit_and_test_agree(fairbench, no_download, tmp_path, config, flag):
    brief = ("--trainer.max_steps=8", "--data.batch_size=8", f"--trainer.default_root_dir={tmp_path}")
    fairbench("fit", f"--config={config}", flag, *brief)
    (path,) = tmp_path.rglob("metrics.json")
    record = json.loads(path.read_text())
    assert record["device"] == (torch.cuda.get_device_name() if RECIPES[config].method.trains else "cpu")
    printed = fairbench(
        "test", "--config", path.parent / "config.yaml", "--ckpt_path", path.parent / "last.ckpt"
    )
    assert f"acc {record['test']['acc']:.4f}" in printed
