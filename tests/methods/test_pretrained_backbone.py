"""`backbone: pretrained`, with made-up weights in place of the download."""

import pytest
import timm
import torch

from fairbench.data import UTKFace
from fairbench.errors import FairbenchError
from fairbench.methods import ERM
from fairbench.nn.pretrained import Pretrained
from tests.planted import quiet_trainer, train

SMALL = {"backbone": "pretrained", "pretrained": "test_resnet.r160_in1k"}


@pytest.fixture
def downloads(monkeypatch):
    asked = []

    def create(name, pretrained=False, create=timm.create_model, **options):
        model = create(name, **options)
        if pretrained:
            asked.append(name)
            torch.nn.init.constant_(next(model.parameters()), 0.25)
        return model

    monkeypatch.setattr(timm, "create_model", create)
    return asked


def first_kernel(method):
    return next(next(part for part in method.modules() if isinstance(part, Pretrained)).parameters())


def test_only_a_new_fit_downloads_and_those_weights_learn_at_their_own_rate(downloads, tmp_path):
    data = UTKFace(image_size=32, batch_size=8)
    assert (first_kernel(train(ERM, data, steps=3, **SMALL)) - 0.25).abs().max() > 1e-4
    method, trainer = ERM(data=data.description, pretrained_lr=0, **SMALL), quiet_trainer(max_steps=3)
    trainer.fit(method, datamodule=data)
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    assert (first_kernel(ERM.load_from_checkpoint(tmp_path / "last.ckpt")) == 0.25).all()
    assert downloads == [SMALL["pretrained"]] * 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"pretrained": "resnet18.nope"}, "no pretrained model"), ({"dropped_stages": 9}, "no feature map")],
)
def test_impossible_settings_are_explained(settings, cause):
    with pytest.raises(FairbenchError, match=cause):
        ERM(data=UTKFace().description, **SMALL | settings)


def test_a_failed_download_says_what_to_do(monkeypatch):
    def refuse(*_, **__):
        raise OSError("no route")

    model = Pretrained(SMALL["pretrained"], 0, 32)
    monkeypatch.setattr(timm, "create_model", refuse)
    with pytest.raises(FairbenchError, match=r"HF_HUB_OFFLINE.*no route"):
        model.fetch()
