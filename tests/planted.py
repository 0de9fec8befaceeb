"""A small table with a known bias."""

from functools import partial

import numpy as np
import torch
from lightning import Trainer, seed_everything
from sklearn.ensemble import HistGradientBoostingClassifier

from fairbench.data.base import FairDataModule, Splits
from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.execution.pool import Pool, attempt


class Planted(FairDataModule):
    """y follows s for `agreement` of the rows. Three inputs show y through noise, and three show s."""

    name = "planted"

    def __init__(
        self,
        rows: int = 3001,
        agreement: float = 0.5,
        classes: int = 2,
        groups: int = 2,
        scale: float = 1.0,
        batch_size: int = 128,
        seed: int = 0,
        eta: float | None = None,
    ):
        super().__init__(batch_size, seed, eta)
        self.rows, self.agreement, self.classes, self.groups = rows, agreement, classes, groups
        self.scale = scale

    @property
    def description(self):
        return Description(self.classes, self.groups, numeric=6)

    @property
    def fingerprint(self):
        return "planted"

    def load(self):
        generator = np.random.default_rng(0)
        s = generator.integers(self.groups, size=self.rows)
        follows = generator.random(self.rows) < self.agreement
        y = np.where(follows, s % self.classes, generator.integers(self.classes, size=self.rows))
        signal = np.stack([2 * y + generator.normal(size=self.rows), 3 * s], 1).repeat(3, 1)
        x = signal - signal.mean(0) + generator.normal(0, 0.3, (self.rows, 6))
        rows = Split.whole(torch.tensor(x * self.scale, dtype=torch.float32), y, s)
        fifth = self.rows // 5
        parts = (slice(3 * fifth), slice(3 * fifth, 4 * fifth), slice(4 * fifth, None))
        return Splits(*map(rows.subset, parts))


def quiet_trainer(**options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return Trainer(
        enable_model_summary=False, **(quiet | {"accelerator": "cpu", "limit_val_batches": 0} | options)
    )


def train(kind, data, steps=500, callbacks=(), **settings):
    seed_everything(data.seed, verbose=False)
    method = kind(data=data.description, **settings)
    quiet_trainer(max_steps=steps, callbacks=list(callbacks)).fit(method, datamodule=data)
    return method.eval()


def fit_args(out, method="FADES", *more):
    """The arguments of a `fit` that takes well under a second."""
    return [
        *(f"--model={method}", "--data=tests.planted.Planted", "--data.rows=601", "--trainer.max_epochs=3"),
        *(f"--trainer.default_root_dir={out}", "--trainer.enable_progress_bar=false", *more),
    ]


def run_jobs_here(monkeypatch, most=None, flags=()):
    """Spares a test the seconds that a worker takes to import Lightning."""

    def run(pool, jobs, slots):
        return ((job, attempt(pool.work, (*job.args, *flags))) for job in jobs[:most])

    monkeypatch.setattr(Pool, "run", run)
    monkeypatch.setattr("fairbench.experiments.single.release_memory", lambda: None)


def shorten_probe(monkeypatch):
    """For a test of the plumbing. On few rows, a whole probe takes longer than the run that it scores."""
    monkeypatch.setattr("fairbench.evaluation.classifier.MAX_EPOCHS", 1)
    monkeypatch.setattr("fairbench.evaluation.classifier.PIXELS_SEEN", 0)
    few_trees = partial(HistGradientBoostingClassifier, max_iter=2, max_bins=16)
    monkeypatch.setattr("fairbench.evaluation.attackers.HistGradientBoostingClassifier", few_trees)
