"""The benchmark's baselines do the same work as the methods that they are timed against."""

import pytest
import torch

from benchmarks import baselines
from fairbench.data import ColoredMNIST
from fairbench.methods import FADES, FairDisCo
from tests.planted import Planted


def same(method, ours, theirs):
    torch.testing.assert_close(theirs, ours)
    for name, parameter in method.named_parameters():
        if not name.startswith("discriminator"):
            expected, found = (
                torch.autograd.grad(loss, parameter, retain_graph=True)[0] for loss in (ours, theirs)
            )
            assert (found - expected).norm() <= 1e-4 * expected.norm(), name


@pytest.mark.parametrize("build", [lambda: Planted(groups=3), ColoredMNIST], ids=["table", "images"])
def test_fades(build):
    data = build()
    method, batch = (
        FADES(data=data.description, latents=8, pair_rows=150),
        data.splits.train.batch(slice(150)),
    )
    torch.manual_seed(0)
    terms = method.losses(batch)
    del terms["discriminator"]
    torch.manual_seed(0)
    same(method, sum(terms.values()), baselines.fades_loss(method, *batch))


def test_fairdisco():
    data = Planted(groups=3)
    method, batch = (
        FairDisCo(data=data.description, dependence_weight=100),
        data.splits.train.batch(slice(300)),
    )
    torch.manual_seed(0)
    ours = sum(method.losses(batch).values())
    torch.manual_seed(0)
    same(method, ours, baselines.fairdisco_loss(method, batch.x, batch.s))


def test_the_baselines_loader_gives_our_inputs():
    split = ColoredMNIST().splits.train
    torch.testing.assert_close(baselines.Rows(split)[3][0], split.batch(slice(3, 4)).x[0])
