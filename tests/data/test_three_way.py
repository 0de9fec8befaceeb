import pytest
import torch

from fairbench.data import Adult, ColoredMNIST
from fairbench.errors import FairbenchError


def cells(split):
    return (split.s == split.y).sum().item(), (split.s != split.y).sum().item()


def test_eta_biases_the_task_set_alone():
    plain, natural = Adult().splits, Adult(eta=0.5).splits
    assert sorted(torch.cat([natural.meta.rows, natural.train.rows]).tolist()) == plain.train.rows.tolist()
    aligned, opposed = cells(natural.train)
    for eta, expected in {0: (aligned, 0), 0.25: (aligned, opposed / 2), 1: (0, opposed)}.items():
        splits = Adult(eta=eta).splits
        assert cells(splits.train) == pytest.approx(expected, rel=0.03)
        assert not splits.meta.y.any()
        for name, same in {"meta": natural.meta, "val": plain.val, "test": plain.test}.items():
            assert torch.equal(getattr(splits, name).rows, same.rows)


def test_sigma_is_the_variance_of_a_colour_that_is_the_digit():
    exact, noisy = (ColoredMNIST(sigma=sigma).splits for sigma in (0, 0.01))
    assert cells(exact.train)[1] == 0
    assert cells(exact.test)[0] < len(exact.test) / 4
    assert len(exact.meta) / (len(exact.meta) + len(exact.train)) == pytest.approx(0.4, abs=0.01)
    before, after = (splits.train.store.amax((1, 2)) / 255 for splits in (exact, noisy))
    assert len(before.unique(dim=0)) == 10
    unclipped = (before > 0.4) & (before < 0.6)
    assert (after - before)[unclipped].std().item() == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(Adult, {"eta": 1.5}), (ColoredMNIST, {"eta": 0}), (ColoredMNIST, {"sigma": 0, "bias": 0.9})],
)
def test_a_bias_that_cannot_be_had_is_refused(kind, settings):
    with pytest.raises(FairbenchError, match=r"eta|sigma"):
        kind(**settings)
