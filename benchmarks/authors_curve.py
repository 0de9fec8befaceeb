"""FADES on Colored MNIST as its authors train it, epoch by epoch: `python -m benchmarks.authors_curve`.

It has their settings and their two-step loop, with our faster form of the same loss, since the curve does not
depend on the speed. It writes `benchmarks/results/authors-curve.csv`, of validation rows.
"""

from collections.abc import Iterator
from itertools import chain, islice, repeat

import pandas as pd
from lightning import seed_everything
from torch import Tensor

from benchmarks import baselines
from benchmarks.measure import RECORDS
from fairbench.data import Batch, ColoredMNIST
from fairbench.evaluation.oracles import oracles_of, recovery
from fairbench.execution.process import tune_process
from fairbench.methods import FADES

CURVE = RECORDS / "authors-curve.csv"
EPOCHS, BATCH = 101, 256
SETTINGS = {
    "latents": 8,
    "head_hidden": 16,
    "label_weight": 100,
    "cmi_weight": 10,
    "tc_weight": 10,
    "beta": 0.5,
}
RATES = {"lr": 1e-3, "adversary_lr": 1e-4}


def our_loss(method: FADES, *batch: Tensor) -> Tensor:
    return sum(term for name, term in method.losses(Batch(*batch)).items() if name != "discriminator")


def endless(seed: int) -> Iterator[Batch]:
    loader = ColoredMNIST(batch_size=BATCH).train_dataloader()
    loader.seed = seed
    return chain.from_iterable(repeat(loader))


if __name__ == "__main__":
    tune_process()
    seed_everything(0)
    data = ColoredMNIST()
    method, oracles = FADES(data=data.description, pair_rows=BATCH, **SETTINGS, **RATES), oracles_of(data)
    steps, rows = baselines.fades_steps(method, endless(0), endless(1), our_loss), []
    for epoch in range(1, EPOCHS + 1):
        list(islice(steps, len(data.splits.train) // BATCH))
        with method.evaluating():
            scores = recovery(method, oracles, data.splits.val)
        rows.append(
            {"epoch": epoch} | {name: scores[name] for name in ("digit_acc", "color_acc", "recovery")}
        )
        print(rows[-1], flush=True)
    pd.DataFrame(rows).to_csv(CURVE, index=False, float_format="%.4f")
