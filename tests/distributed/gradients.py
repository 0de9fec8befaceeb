"""Saves each rank's gradient of each loss term, and its final weights: `python -m ... FOLDER DEVICES`."""

import sys
from pathlib import Path

import torch
from lightning import Callback, seed_everything
from torch import nn

from fairbench.methods import INN
from fairbench.training.schedule import Stage
from tests.methods.test_contract import TRAINED
from tests.planted import Planted, quiet_trainer


class TermByTerm(Callback):
    """A step differentiates one new term alone and changes no weight. With none left, it trains as usual."""

    def __init__(self, method):
        self.gradients, self.term = {}, None
        losses = method.losses

        def one_term(batch):
            terms = losses(batch)
            self.term = next((name for name in terms if name not in self.gradients), None)
            return {name: value * (self.term in (name, None)) for name, value in terms.items()}

        method.losses = one_term

    def on_before_optimizer_step(self, trainer, method, optimizer):
        if self.term:
            networks = nn.ModuleList(method.stages[method.stage].networks) if method.stages else method
            self.gradients[self.term] = torch.cat([p.grad.flatten() for p in networks.parameters()])
            method.zero_grad(set_to_none=False)


def record(folder, devices):
    results = {}
    for kind in TRAINED:
        seed_everything(0)
        data = Planted(classes=3, groups=3)
        method = kind(data=data.description)
        if kind is INN:  # Batch statistics are held fixed, since CPU ranks cannot share them.
            method.encoder[1] = nn.Identity()
            method.stages[0] = Stage(1 / 16, method.stages[0].networks)
        callback = TermByTerm(method)
        trainer = quiet_trainer(max_steps=16, devices=devices, callbacks=[callback])
        trainer.fit(method, datamodule=data)
        results[kind.name] = {"gradients": callback.gradients, "weights": method.state_dict()}
    torch.save(results, folder / f"rank{trainer.global_rank}of{devices}.pt")
    trainer.strategy.barrier()


if __name__ == "__main__":
    record(Path(sys.argv[1]), int(sys.argv[2]))
