"""The one callback that scores every method."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from lightning import Callback, LightningModule, Trainer
from threadpoolctl import threadpool_limits
from torch import Tensor

from fairbench.data.base import FairDataModule
from fairbench.data.cmnist import ColoredMNIST
from fairbench.data.split import Split
from fairbench.evaluation.evaluate import Codes, Scored, evaluate_codes, score_predictions, transfer
from fairbench.evaluation.oracles import oracles_of, recovery
from fairbench.methods import INN, Autoencoder, Method, Predictor
from fairbench.records import VIEW_METRICS, VIEWS


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Limit torch, BLAS and OpenMP to `count` threads."""
    before = torch.get_num_threads()
    with threadpool_limits(count):
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)


class Probe(Callback):
    """Freezes the method, encodes each split once, and trains a classifier for y and attackers for s.

    It logs `val/...` at the end of `fit` and `test/...` in `test`, and keeps both in `results`. Rank 0
    scores whole splits, so each row counts once on any number of devices.

    Args:
        score_test: Whether `fit` also scores the test rows, for the run's record. It never logs them.
    """

    def __init__(self, score_test: bool = False) -> None:
        self.score_test = score_test
        self.results: dict[str, Scored] = {}

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Not `on_train_end`, which is skipped when a finished checkpoint is resumed.
        self.run(trainer, pl_module, "val")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.run(trainer, pl_module, "test")

    def run(self, trainer: Trainer, method: LightningModule, split: str) -> None:
        assert isinstance(method, Method)
        if not trainer.is_global_zero:
            return
        was_training = method.training
        # `test` runs in inference mode, in which the probe could not train.
        with torch.inference_mode(False), torch.no_grad():
            method.to(trainer.strategy.root_device).eval()
            self.results = evaluate(method, method.dataset, with_test=self.score_test or split == "test")
        method.train(was_training)
        metrics = self.results[split].metrics
        logged = {f"{split}/{name}": value for name, value in metrics.items() if isinstance(value, float)}
        trainer.callback_metrics.update({name: torch.tensor(value) for name, value in logged.items()})
        for logger in trainer.loggers:
            logger.log_metrics(logged, trainer.global_step)
            logger.save()


def evaluate(method: Method, data: FairDataModule, with_test: bool) -> dict[str, Scored]:
    train = data.splits.train
    scored = {"val": data.splits.val} | ({"test": data.splits.test} if with_test else {})
    # Classifiers train on one thread: their sums then have one order, whatever the machine's size.
    if isinstance(method, Predictor):
        with threads(1):
            scorer = method.train_on(train, data.seed)
            return {
                name: score_predictions(
                    scorer(split), split.y.numpy(), split.s.numpy(), method.groups, data.units_of(split)
                )
                for name, split in scored.items()
            }
    splits = [train, *scored.values()]
    weights = method.row_weights(train.y, train.s)
    # Each paper's own classifier. On tables, the null-sampling paper's is logistic regression.
    layers = 3 if method.backbone.images else 2 if data.splits.meta is None else 1

    def probed(codes: list[Tensor]) -> dict[str, Scored]:
        pairs = zip(codes, splits, strict=True)
        with threads(1):
            return evaluate_codes(
                *(Codes(z.numpy(), rows.y.numpy(), rows.s.numpy(), data.units_of(rows)) for z, rows in pairs),
                classes=method.classes,
                groups=method.groups,
                layers=layers,
                seed=data.seed,
                weights=None if weights is None else weights.numpy(),
                biased=data.biased,
            )

    codes = [method.encode(split) for split in splits]
    results = probed(codes)
    for label, values in data.further_labels().items():
        with threads(1):
            figures = transfer(
                [z.numpy() for z in codes], [values[split.rows] for split in splits], layers, data.seed
            )
        for own, figure in zip(results.values(), figures, strict=True):
            own.metrics.setdefault("transfer", {})[label] = figure
    if isinstance(method, INN) and data.splits.meta is not None and with_test:
        released = "x_y" if method.release == "preimage" else "z_y"
        for view in VIEWS:
            seen = results if view == released else probed([view_of(method, view, split) for split in splits])
            for name, own in results.items():
                own.metrics.update({f"{view}_{key}": seen[name].metrics[key] for key in VIEW_METRICS})
    if isinstance(data, ColoredMNIST) and data.sigma is None and isinstance(method, Autoencoder):
        with threads(1):
            oracles = oracles_of(data)
            for name, split in scored.items():
                results[name].metrics.update(recovery(method, oracles, split))
    return results


def view_of(method: INN, view: str, split: Split) -> Tensor:
    """One part of the code (z_y, z_s), or the preimage of that part alone (x_y, x_s)."""
    block = "z" + view[1:]
    if view == block:
        return torch.cat([method.means(batch)[block].cpu() for batch in split.batches(method.device)])
    return method.preimages(split, block)
