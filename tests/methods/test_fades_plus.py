"""What fades-plus claims, each with a control."""

import numpy as np
import pytest
import torch
from sklearn.metrics.pairwise import rbf_kernel
from torch.nn.functional import one_hot

from fairbench.errors import FairbenchError
from fairbench.evaluation.probe import Probe
from fairbench.losses.gaps import kernel_gap, rate_gaps
from fairbench.methods import FADESPlus
from tests.planted import Planted, train

SMALL = {"hidden": [32], "latents": 8, "lr": 0.01}


def probed(data=None, **settings):
    probe = Probe()
    train(FADESPlus, data or Planted(6001), steps=300, callbacks=[probe], **(SMALL | settings))
    return probe.results["val"].metrics


def test_the_dial_closes_the_gaps_of_a_probe_that_knows_nothing_of_them():
    plain, fair = probed(strength=0), probed()
    assert plain["eod"] > 0.35
    assert fair["eod"] < 0.12
    assert fair["acc"] > 0.8


def test_a_probe_undoes_the_multipliers_unless_the_decision_is_quantised():
    assert probed(quantise=False)["eod"] > 0.35


def test_parity_closes_dp_and_hides_s():
    odds, parity = probed(strength=50), probed(strength=50, parity=True)
    assert odds["dp"] > 0.25
    assert parity["dp"] < 0.07
    assert parity["leakage"] < 0.6 < odds["leakage"]


def test_multipliers_serve_many_classes_and_groups():
    plain, fair = (probed(Planted(9001, classes=3, groups=3), strength=strength) for strength in (0, 20))
    assert fair["eod"] < plain["eod"] - 0.2


def test_the_code_is_an_exact_decision_and_a_noisy_content_that_need_no_labels():
    data = Planted(601)
    method, rows = train(FADESPlus, data, steps=20, **SMALL), data.splits.val
    z, other = method.encode(rows), method.code(rows.batch(slice(None)).x).mean
    assert set(map(tuple, z[:, :2].tolist())) == {(0, 1), (1, 0)}
    assert torch.equal(z[:, :2], other[:, :2])
    assert not torch.allclose(z[:, 2:], other[:, 2:])
    assert torch.equal(z, method.encode(type(rows).unlabelled(rows.stored(slice(None)).x)))


def test_on_biased_rows_it_decides_without_their_base_rates():
    test = Planted(3001, agreement=0).splits.test.batch(slice(None))
    accuracy = []
    for biased in (False, True):
        method = train(FADESPlus, Planted(agreement=0.9), steps=200, strength=0, biased=biased, **SMALL)
        accuracy.append((method.code(test.x).mean[:, 1] == test.y).float().mean())
    assert accuracy[1] > accuracy[0] + 0.08


@pytest.mark.parametrize("rows", [16, 400])
def test_the_kernel_gap_estimates_the_mmd_without_bias_even_from_tiny_cells(rows):
    generator = np.random.default_rng(0)
    y, s = generator.integers(2, size=2000), (generator.random(2000) < 0.2).astype(int)
    z = generator.normal(size=(2000, 2)) * (1 - 0.8 * s[:, None]) + (y * s)[:, None]
    expected = 0
    for label, group in np.ndindex(2, 2):
        own = s[y == label] == group
        weights = own / own.sum() - 1 / len(own)
        expected += own.mean() * weights @ rbf_kernel(z[y == label], gamma=1 / 3) @ weights
    z, y, s = torch.tensor(z).float(), torch.tensor(y), torch.tensor(s)
    shares = torch.bincount(2 * y + s).view(2, 2) / 2000
    batches = generator.integers(2000, size=(40_000 // rows, rows))
    gaps = [kernel_gap(z[index], y[index], s[index], shares, 3) for index in batches]
    assert np.mean(gaps) == pytest.approx(expected, rel=0.15)


def test_rate_gaps_leave_out_empty_cells():
    y, s, decision = torch.tensor([[0, 0, 0, 0, 1], [0, 0, 1, 1, 2], [1, 1, 1, 0, 1]])
    gaps = rate_gaps(one_hot(decision).float(), y, s, 2, 3)
    assert gaps[..., 1].tolist() == [[0.25, -0.25, 0], [0, 0, 0]]


@pytest.mark.parametrize("settings", [{"code_size": 30}, {"latents": 3}, {"strength": -1}, {"smoothing": 1}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(FairbenchError):
        FADESPlus(data=Planted().description, **settings)
