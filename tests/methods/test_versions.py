"""A declared version stands for its numbers. `python -m tests.methods.test_versions` records a new one."""

import json
from pathlib import Path

import pytest
import torch
from lightning import seed_everything

from fairbench import data
from fairbench.catalog import entries
from fairbench.data.split import as_stored
from fairbench.errors import UnfitError
from fairbench.evaluation.scoring import evaluate
from fairbench.results.records import EVALUATION
from tests import miniature
from tests.planted import Planted, train

RECORDED = Path(__file__).with_name("versions.json")


class Pictures(Planted):
    @property
    def description(self):
        return data.Description(2, 2, (3, 8, 8))

    def load(self):
        splits = super().load()
        store = as_stored(splits.train.store[:, :3, None, None].tanh() * torch.linspace(-1, 1, 64).view(8, 8))
        parts = (splits.train, splits.val, splits.test)
        return data.Splits(*(data.Split(store, part.rows, part.y, part.s) for part in parts))


def method_numbers(card):
    """Each loss term over a few seeded steps, and the size of the representations after them."""
    kind = entries.import_class(card.class_path, "Method")
    if not card.trains:
        planted = Planted(400)
        metrics = evaluate(train(kind, planted, steps=1), planted, with_test=False)["val"].metrics
        return [metrics[name] for name in ("acc", "dp", "auc")]
    numbers = []
    for module, settings in (
        (Planted(400, batch_size=80), {"bins": 4}),
        (Pictures(400, batch_size=80), {"backbone": "pooled", "hidden": [4], "kernel_lr": 0.01}),
    ):
        try:
            method = train(kind, module, steps=6, **settings)
        except UnfitError:
            continue
        method.release = "mean"  # A sample's noise follows the last bits of the weights.
        numbers += [value for epoch in method.history for value in epoch.values()]
        numbers.append(method.encode(module.splits.val).abs().mean().item())
    return numbers


def dataset_numbers(card):
    module = entries.import_class(card.class_path, "FairDataModule")(batch_size=16)
    batches = (
        next(iter(module.train_dataloader())),
        module.splits.val.batch(slice(16)),
        module.splits.test.batch(slice(16)),
    )
    order = torch.arange(16) + 1
    return [
        (order * part.double().reshape(16, -1).mean(1)).sum().item() for batch in batches for part in batch
    ]


def evaluation_numbers(_):
    seed_everything(0, verbose=False)
    planted = Planted(1000)
    method = entries.import_class("fairbench.methods.Naive", "Method")(data=planted.description)
    metrics = evaluate(method, planted, with_test=True)["test"].metrics
    return [value for value in metrics.values() if isinstance(value, float)]


CASES = {
    f"{card.name} {card.version}": (numbers, card)
    for numbers, cards in ((method_numbers, entries.methods()), (dataset_numbers, entries.datasets()))
    for card in cards.values()
    if card.version
} | {f"evaluation {EVALUATION}": (evaluation_numbers, None)}


def test_every_built_in_class_declares_a_version():
    declared = (*entries.method_classes().values(), *entries.dataset_classes().values())
    assert all(one.attributes["card"].version for one in declared if "card" in one.attributes)


@pytest.mark.parametrize("case", CASES)
def test_a_version_keeps_its_numbers(case):
    numbers, card = CASES[case]
    recorded = json.loads(RECORDED.read_text())
    assert case in recorded, f"Record it with `python -m {__name__}`."
    assert numbers(card) == pytest.approx(recorded[case], rel=5e-3, abs=2e-3), "raise the version"


if __name__ == "__main__":
    import os
    import tempfile

    with tempfile.TemporaryDirectory() as root:
        os.environ.update(FAIRBENCH_DATA=root, FAIRBENCH_CACHE=root)
        miniature.write_all(Path(root))
        earlier = json.loads(RECORDED.read_text())
        found = {
            case: earlier.get(case) or [float(f"{value:.5g}") for value in numbers(card)]
            for case, (numbers, card) in CASES.items()
        }
    lines = (f"{json.dumps(case)}: {json.dumps(values)}" for case, values in found.items())
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
