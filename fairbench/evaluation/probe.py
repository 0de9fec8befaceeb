"""The one callback that scores every method."""

from collections.abc import Iterable
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from fairbench.data.base import FairDataModule
from fairbench.data.plain import PlainData
from fairbench.errors import InputError
from fairbench.evaluation.evaluate import Scored
from fairbench.evaluation.scoring import evaluate
from fairbench.methods import Method
from fairbench.training.loaders import loader_of, own_data


class Probe(Callback):
    """Freezes the method, encodes each split once, and trains a classifier for y and attackers for s.

    It logs `val/...` at the end of `fit` and `test/...` in `test`, and keeps both in `results`. It needs
    validation data. Rank 0 scores whole splits, so each row counts once on any number of devices.

    Args:
        score_test: Whether `fit` also scores the test rows of one of our data modules. It never logs them.
        brief: Leave out the attackers and the further labels, which take most of its time.
    """

    def __init__(self, score_test: bool = False, brief: bool = False) -> None:
        self.brief = brief
        self.score_test = score_test
        self.results: dict[str, Scored] = {}
        self.loaders: tuple[Iterable[Any], Iterable[Any]] | None = None
        """A user's training and validation loaders, which the trainer forgets when `test` begins."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if not isinstance(pl_module, Method):
            raise InputError(f"The probe scores subclasses of Method, and not {type(pl_module).__name__}.")
        if own_data(trainer) or stage not in ("fit", "test"):
            return
        if stage == "test" and self.loaders:  # Setting the data up again could draw another split.
            return
        if stage == "test" and (module := getattr(trainer, "datamodule", None)):
            module.setup("fit")
        train, val = loader_of(trainer.fit_loop), loader_of(trainer.fit_loop.epoch_loop.val_loop)
        if train is not None and val is not None:
            self.loaders = train, val
        else:
            raise InputError(
                "The probe needs training and validation rows. Give `fit` both loaders, or use a data module "
                "with `train_dataloader` and `val_dataloader`."
            )

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Not `on_train_end`, which is skipped when a finished checkpoint is resumed.
        self.run(trainer, pl_module, "val")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.run(trainer, pl_module, "test")

    def data(self, trainer: Trainer, method: Method, split: str) -> FairDataModule:
        if data := own_data(trainer):
            return data
        assert self.loaders is not None
        return PlainData(
            method.data, *self.loaders, loader_of(trainer.test_loop) if split == "test" else None
        )

    def run(self, trainer: Trainer, method: LightningModule, split: str) -> None:
        assert isinstance(method, Method)
        if not trainer.is_global_zero:
            return
        with_test = split == "test" or (self.score_test and own_data(trainer) is not None)
        # `test` runs in inference mode, in which the probe could not train.
        with torch.inference_mode(False), torch.no_grad(), method.evaluating():
            device = method.device
            method.to(trainer.strategy.root_device)
            self.results = evaluate(method, self.data(trainer, method, split), with_test, self.brief)
            method.to(device)
        metrics = self.results[split].metrics
        logged = {f"{split}/{name}": value for name, value in metrics.items() if isinstance(value, float)}
        if split == "test":
            method.log_dict(logged, rank_zero_only=True)
            return
        # Lightning's own logging is closed by the end of `fit`.
        trainer.callback_metrics.update({name: torch.tensor(value) for name, value in logged.items()})
        for logger in trainer.loggers:
            logger.log_metrics(logged, trainer.global_step)
            logger.save()
