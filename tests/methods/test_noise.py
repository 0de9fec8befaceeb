"""The noise of released samples, and the attacker that looks codes up."""

import numpy as np
import pytest
import torch
from scipy.stats import kstest

from fairbench.evaluation.evaluate import Codes, evaluate_codes
from fairbench.nn.noise import RowNoise, chacha

WEIGHTS = [torch.arange(6.0), torch.ones(2, 2)]
ROWS = torch.randn(4000, 5, generator=torch.Generator().manual_seed(0))


def test_the_cipher_gives_the_block_of_rfc_8439():
    key = torch.tensor(np.frombuffer(bytes(range(32)), "<u4").astype(np.int64))
    block = chacha(key, torch.tensor([[1], [0x09000000], [0x4A000000], [0]]), rounds=20)
    assert block[[0, 1, 2, 3, 15], 0].tolist() == [0xE4E7F110, 0x15593BD1, 0x1FDD0F50, 0xC47120A3, 0x4E3C50A2]


@pytest.mark.parametrize(
    "rows", [ROWS, torch.arange(4000.0)[:, None].expand(-1, 5) / 100], ids=["random", "in line"]
)
def test_it_is_standard_normal_and_tells_nothing_of_the_row_or_of_its_neighbour(rows):
    noise = RowNoise(WEIGHTS, 5)(rows, 40)
    assert kstest(noise.flatten(), "norm").pvalue > 0.01
    correlations = torch.cat([noise, noise.roll(1, 0), rows[:, :1]], 1).T.corrcoef().fill_diagonal_(0)
    assert correlations.abs().max() < 0.08


def test_it_depends_on_the_row_and_on_every_weight_and_on_nothing_else():
    noise = RowNoise(WEIGHTS, 5)(ROWS, 8)
    torch.manual_seed(1)
    assert torch.equal(RowNoise(WEIGHTS[::-1], 5)(ROWS.flip(0)[:-7], 8), noise[7:].flip(0))
    nudged = [WEIGHTS[0].nextafter(torch.tensor(9.0)), WEIGHTS[1]]
    assert (
        torch.stack([RowNoise(nudged, 5)(ROWS, 8).flatten(), noise.flatten()]).corrcoef()[0, 1].abs() < 0.03
    )
    rounded = RowNoise(WEIGHTS, 5)(ROWS.nextafter(torch.tensor(9.0)), 8)
    assert (rounded == noise).all(1).float().mean() > 0.995


def test_codes_of_pure_noise_leak_the_group_of_rows_that_were_seen_before():
    generator = np.random.default_rng(0)
    row = generator.integers(1500, size=6000)
    z = generator.normal(size=(1500, 2))[row] * (1 + generator.normal(0, 1e-7, (6000, 2)))
    z, y, s = z.astype(np.float32), generator.integers(2, size=6000), row % 2
    train, val = (Codes(z[part], y[part], s[part]) for part in (slice(5000), slice(5000, None)))
    metrics = evaluate_codes(train, val, classes=2, groups=2)["val"].metrics
    assert metrics["attacker"] == "lookup"
    assert min(metrics["leakage"], metrics["leakage_combined"]) > 0.97
