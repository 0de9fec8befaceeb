"""Trains a small flow on Colored MNIST's pixels, and follows its likelihood and its inverse.

`python -m benchmarks.pixel_flow` writes `benchmarks/results/pixel-flow.csv`.
"""

import math

import pandas as pd
import torch
from lightning import Callback, Trainer, seed_everything

from benchmarks.measure import RECORDS
from fairbench.data import ColoredMNIST
from fairbench.losses.likelihood import negative_log_likelihood
from fairbench.methods import INN

STEPS = 1500
EVERY = 250


class Follow(Callback):
    def __init__(self) -> None:
        self.rows: list[dict[str, float]] = []

    @torch.no_grad()
    def measure(self, method: INN) -> None:
        x = method.dataset.splits.val.batch(slice(500)).x
        h = method.dequantised(x, torch.rand(x.shape, generator=torch.Generator().manual_seed(0)))
        z, log_det = method.flow(h)
        nats = negative_log_likelihood(z, log_det).item() + math.log(method.bins / 2)
        error = (method.flow.inverse(z) - h).abs().max().item()
        self.rows.append(
            {"step": method.global_step, "bits_per_dim": nats / math.log(2), "inverse_error": error}
        )
        print(self.rows[-1], flush=True)

    def on_train_start(self, trainer: Trainer, method: INN) -> None:
        self.measure(method)

    def on_train_batch_end(self, trainer: Trainer, method: INN, *_: object) -> None:
        if method.global_step % EVERY == 0:
            self.measure(method)


if __name__ == "__main__":
    seed_everything(0)
    data, follow = ColoredMNIST(sigma=0, batch_size=32), Follow()
    settings = {
        "depth": 3,
        "flow_hidden": 48,
        "sensitive_size": 6,
        "reversal_weight": 0.01,
        "head_hidden": [64],
    }
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(
        devices=1,
        max_steps=STEPS,
        callbacks=[follow],
        enable_model_summary=False,
        limit_val_batches=0,
        **quiet,
    )
    trainer.fit(INN(data=data.description, flow_on="pixels", lr=2e-3, **settings), datamodule=data)
    pd.DataFrame(follow.rows).to_csv(RECORDS / "pixel-flow.csv", index=False, float_format="%.4g")
