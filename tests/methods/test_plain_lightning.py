"""Methods, the probe and our data modules each work with plain Lightning, and need none of the others."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Callback, LightningDataModule, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

from fairbench import Probe, data, describe, methods
from fairbench.catalog import entries
from fairbench.errors import FairbenchError
from tests.planted import Planted, quiet_trainer

CLASSES = sorted({card.class_path.rpartition(".")[2] for card in entries.methods().values()})
TRAINED = [name for name in CLASSES if not issubclass(getattr(methods, name), methods.Untrained)]
README = (Path(__file__).parents[2] / "README.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, short_probe):
    monkeypatch.chdir(tmp_path)


def rows(count=200):
    return Planted(1000).splits.train.batch(slice(count))


def loader(*tensors, size=64, **options):
    return DataLoader(TensorDataset(*tensors), size, **options)


@pytest.mark.parametrize("name", CLASSES)
def test_the_readmes_example_runs_for_every_method(name):
    example = re.search(r"```python\n(.*?)```", README, re.DOTALL)[1].replace("FADES", name)
    example = re.sub(r"max_epochs=\d+", "max_epochs=3", example)
    names = {}
    if name == "PixelINN":
        with pytest.raises(FairbenchError, match="needs square RGB images"):
            exec(example, names)
        return
    if not getattr(methods, name).encodes and name != "Naive":  # These give no representation of x alone.
        with pytest.raises(FairbenchError, match="no representation"):
            exec(example, names)
    else:
        exec(example, names)
        torch.testing.assert_close(names["z"], names["trainer"].lightning_module(names["x"]))
        assert names["z"].std(0).max() > 0
    assert 0.4 < names["trainer"].callback_metrics["val/acc"] <= 1


@pytest.mark.parametrize("name", TRAINED)
def test_a_docstring_has_an_example_that_runs_and_a_link(name):
    kind, (x, y, s) = getattr(methods, name), rows()
    names = {name: kind, "describe": describe, "DataLoader": DataLoader, "TensorDataset": TensorDataset}
    names |= {"torch": torch, "x": x, "y": y, "s": s, "trainer": quiet_trainer(max_epochs=1)}
    (example,) = doctest.DocTestFinder(recurse=False).find(kind, globs=names)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert failed == 0 < attempted
    assert "https://" in kind.__doc__ or name == "ERM"


class Strangers(LightningDataModule):
    """Mappings of loosely typed tensors, with one row left over for the last batch."""

    def setup(self, stage):
        x, y, s = rows(387)
        if self.images:
            x = (x[:, :3, None, None].expand(-1, -1, 8, 8) * 30 + 128).clamp(0, 255).to(torch.uint8)
        samples = [{"x": a, "y": b.float()[None], "s": c.bool()} for a, b, c in zip(x, y, s, strict=True)]
        self.parts = samples[:129], samples[129:258], samples[258:]
        self.description = describe(x, y, s)

    def train_dataloader(self):
        return DataLoader(self.parts[0], batch_size=32, shuffle=True)

    def val_dataloader(self):
        return DataLoader(self.parts[1], batch_size=32)

    def test_dataloader(self):
        return DataLoader(self.parts[2], batch_size=32)

    predict_dataloader = test_dataloader


@pytest.mark.parametrize(
    ("name", "images"),
    [(name, images) for name in TRAINED for images in (False, True) if images or name != "PixelINN"],
)
def test_a_method_fits_tests_and_predicts_on_a_strangers_data_module(name, images):
    module = Strangers()
    module.images = images
    module.setup("fit")
    method = getattr(methods, name)(data=module.description, hidden=[16])
    trainer = Trainer(max_epochs=2, callbacks=[Probe()], enable_progress_bar=False, accelerator="cpu")
    trainer.fit(method, datamodule=module)
    (scores,) = trainer.test(method, datamodule=module, verbose=False)
    assert {"test/acc", "test/eod", "test/dp", "test/leakage"} <= scores.keys()
    x = torch.stack([sample["x"] for sample in module.parts[2]])
    torch.testing.assert_close(torch.cat(trainer.predict(method, datamodule=module)), method(x))


def test_the_probe_scores_plain_loaders_as_it_does_our_data_modules():
    planted = Planted(1000)
    train, val, test = (loader(*split.batch(slice(None))) for split in vars(planted.splits).values() if split)
    method, probe = methods.FADES(data=planted.description), Probe()
    trainer = quiet_trainer(max_epochs=3, callbacks=[probe])
    trainer.fit(method, train, val)
    plain = trainer.test(method, test, verbose=False)
    assert plain == trainer.test(method, datamodule=planted, verbose=False)
    assert plain[0]["test/acc"] > 0.7
    predicted = torch.cat(trainer.predict(method, datamodule=planted))
    torch.testing.assert_close(predicted, method.encode(planted.splits.test))


def test_the_first_weights_are_set_before_they_move_to_the_trainers_device():
    class Elsewhere(Callback):
        def setup(self, trainer, method, stage):
            method._device = torch.device("meta")  # As Lightning does with a GPU.

    x, y, s = rows()
    method = methods.ERM(data=describe(x, y, s), bins=4)
    quiet_trainer(max_epochs=1, callbacks=[Elsewhere()]).fit(method, loader(x, y, s))
    assert method.encoder[0][0].slope.all()


def test_a_closed_form_fit_follows_early_stopping_and_a_second_fit_keeps_the_bins():
    x, y, s = rows()
    method = methods.LEACE(data=describe(x, y, s), bins=4)
    stop = EarlyStopping("val/loss", min_delta=9, patience=1, check_on_train_epoch_end=True)
    quiet_trainer(max_epochs=50, callbacks=[stop], limit_val_batches=1.0).fit(method, *[loader(x, y, s)] * 2)
    z = method(x)
    assert len(method.history) == 2
    torch.testing.assert_close(z[s == 0].mean(0), z[s == 1].mean(0), atol=1e-3, rtol=0)
    edges = method.encoder[0][0].lower.clone()
    quiet_trainer(max_epochs=1).fit(method, loader(x + 1, y, s))
    assert torch.equal(method.encoder[0][0].lower, edges)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda x, y, s: (x, y), {}, "three tensors"),
        (lambda x, y, s: (x[:, :5], y, s), {}, r"has the shape \(5,\)"),
        (lambda x, y, s: (x, y, s + 1), {}, "s must be one label a row, from 0 to 1"),
        (lambda x, y, s: (x, y / 2, s), {}, "y must be whole numbers"),
        (lambda x, y, s: (x / 0, y, s), {}, "NaN or infinite"),
        (lambda *batch: batch, {"callbacks": [Probe()]}, "needs training and validation rows"),
        (lambda *batch: batch, {"max_epochs": -1}, "needs the length of training"),
    ],
)
def test_a_mistake_is_named_before_training(change, options, cause):
    method = methods.FADES(data=describe(*rows()))
    with pytest.raises(FairbenchError, match=cause):
        quiet_trainer(**{"max_epochs": 1} | options).fit(method, loader(*change(*rows())))


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (torch.zeros(2, 3), ["no", "yes"], "For text labels"),
        (torch.zeros(2, 3), [-1, 1], "whole numbers from 0"),
        (torch.zeros(2, 3), [0, 1, 1], "each of x's 2 rows"),
        (torch.zeros(2, 3), [1, 1], "at least two values"),
        (torch.zeros(2, 8, 8, 3), [0, 1], "channels, height, width"),
    ],
)
def test_describe_refuses(x, y, cause):
    with pytest.raises(ValueError, match=cause):
        describe(x, y, [0, 1])


@pytest.mark.parametrize("options", [{"val_check_interval": 2}, {"check_val_every_n_epoch": 2}])
def test_any_checkpoint_has_its_closed_form_fit(options):
    x, y, s = rows()
    trainer = quiet_trainer(max_epochs=3, enable_checkpointing=True, limit_val_batches=1.0, **options)
    trainer.fit(methods.LEACE(data=describe(x, y, s)), loader(x, y, s), [loader(x, y, s)] * 2)
    z = methods.LEACE.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)(x.numpy())
    torch.testing.assert_close(z[s == 0].mean(0), z[s == 1].mean(0), atol=1e-3, rtol=0)


def test_a_subclass_that_fixes_an_argument_returns_from_a_checkpoint_of_numpy_settings():
    class Narrow(methods.FADES):
        def __init__(self, **shared):
            super().__init__(latents=8, **shared)

    x, y, s = rows()
    method = Narrow(data=describe(x, y, s, np.array([2])), lr=np.float64(0.01), hidden=[np.int64(8)])
    trainer = quiet_trainer(max_epochs=3, callbacks=[EarlyStopping("loss/target")])
    trainer.fit(method, loader(x, y, s))
    trainer.save_checkpoint("last.ckpt")
    assert torch.equal(Narrow.load_from_checkpoint("last.ckpt")(x), method(x))


def test_a_stream_trains_and_loaders_that_cannot_are_refused():
    class Stream(IterableDataset):
        def __iter__(self):
            return zip(*rows(), strict=True)

    def fit(batches):
        trainer = quiet_trainer(max_steps=5)
        trainer.fit(methods.FADESPlus(data=describe(*rows())), batches)
        return trainer.global_step

    assert fit(DataLoader(Stream(), 100)) == 5
    with pytest.raises(FairbenchError, match="several passes"):
        fit(iter(loader(*rows())))
    with pytest.raises(FairbenchError, match="needs at least two"):
        fit(loader(*rows(), size=1))


class Classifier(LightningModule):
    def __init__(self, description):
        super().__init__()
        self.linear = torch.nn.Linear(description.inputs, description.classes)
        self.seen = {"val": 0, "test": 0}

    def training_step(self, batch, index):
        x, y, _ = batch
        return cross_entropy(self.linear(x.flatten(1)), y)

    def validation_step(self, batch, index):
        self.seen["val"] += len(self.linear(batch.x.flatten(1)))

    def test_step(self, batch, index):
        self.seen["test"] += len(self.linear(batch.x.flatten(1)))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.001)


@pytest.mark.parametrize("name", entries.dataset_classes())
def test_our_data_modules_serve_a_strangers_model_and_a_plain_loop(name):
    module = getattr(data, name)(batch_size=32 if name != "Adult" else 4096)
    batches = module.train_dataloader()
    first, second = (next(iter(batches)) for _ in range(2))
    assert (first.x.dtype, first.x.shape[1:]) == (torch.float32, module.description.row_shape)
    assert not torch.equal(first.x, second.x)
    model, trainer = (
        Classifier(module.description),
        quiet_trainer(max_epochs=1, limit_val_batches=1.0, num_sanity_val_steps=0),
    )
    trainer.fit(model, datamodule=module)
    trainer.test(model, datamodule=module, verbose=False)
    assert model.seen == {"val": len(module.splits.val), "test": len(module.splits.test)}
