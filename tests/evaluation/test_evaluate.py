import numpy as np
import pytest
import torch

from fairbench.data.datasets.cmnist import ColoredMNIST
from fairbench.data.split import Batch
from fairbench.errors import FairbenchError
from fairbench.evaluation.evaluate import Codes, evaluate_codes
from fairbench.evaluation.oracles import Oracles, recovery
from tests.miniature import write_mnist


def codes(seed, hide=lambda s, noise: noise, agreement=0.0, rows=1500):
    generator = np.random.default_rng(seed)
    y, s = generator.integers(2, size=(2, rows))
    s = np.where(generator.random(rows) < agreement, y, s)
    z = np.stack([y + generator.normal(0, 0.2, rows), hide(s, generator.normal(size=rows))], 1)
    return Codes(z.astype(np.float32), y, s)


def evaluated(*splits, **options):
    return evaluate_codes(*splits, classes=2, groups=2, **options)


@pytest.mark.parametrize(
    ("hide", "low", "high"),
    [
        (lambda s, noise: noise, 0.45, 0.55),
        (lambda s, noise: 1e-4 * (s + noise / 4), 0.95, 1),
        (lambda s, noise: np.sign(noise) * (1 + s), 0.95, 1),
    ],
    ids=["absent", "tiny", "not linear"],
)
def test_attackers_find_s_only_where_it_is(hide, low, high):
    metrics = evaluated(*(codes(seed, hide) for seed in range(3)))["test"].metrics
    assert low <= metrics["leakage"] <= high
    assert metrics["acc"] > 0.97


def test_leakage_within_a_class_discounts_what_y_tells():
    metrics = evaluated(*(codes(seed, agreement=0.6) for seed in range(2)))["val"].metrics
    assert metrics["leakage"] > 0.75
    assert metrics["leakage_within_y"] == pytest.approx(0.5, abs=0.06)


def test_attackers_do_not_learn_on_biased_rows():
    def hide(s, noise):
        return s + noise / 2

    splits = codes(0, hide, agreement=1), codes(1, hide), codes(2, hide)
    assert evaluated(*splits, biased=True)["test"].metrics["leakage"] > 0.9
    assert evaluated(*splits)["test"].metrics["leakage"] < 0.85


def test_test_rows_change_nothing_else_and_the_random_state_is_kept():
    state = torch.get_rng_state()
    alone = evaluated(codes(0), codes(1))["val"].metrics
    assert torch.equal(torch.get_rng_state(), state)
    assert evaluated(codes(0), codes(1), codes(2, lambda s, noise: 100 * noise))["val"].metrics == alone


def test_codes_that_are_not_finite_are_refused():
    with pytest.raises(FairbenchError, match="NaN"):
        evaluated(codes(0), codes(1, lambda s, noise: noise * np.nan))


class Perfect:
    """An autoencoder whose codes are the grey image and its tint."""

    device, sensitive = "cpu", "tint"

    def means(self, batch: Batch):
        pixels = (batch.x.flatten(2) + 1) / 2
        return {"grey": 1.0 * (pixels.sum(1) > 0), "tint": pixels.amax(2)}

    def decode(self, codes):
        return (codes["tint"][:, :, None] * codes["grey"][:, None] * 2 - 1).view(-1, 3, 28, 28)


def test_a_perfect_autoencoder_scores_what_the_oracles_do(tmp_path):
    write_mnist(tmp_path, train=3000)
    data = ColoredMNIST(root=str(tmp_path))
    torch.manual_seed(0)
    oracles = Oracles()
    oracles.fit(data.oracle_rows())
    metrics = recovery(Perfect(), oracles.eval(), data.splits.test)
    assert metrics["digit_acc"] == metrics["oracle_digit_acc"] > 0.95
    assert metrics["color_acc"] == metrics["oracle_color_acc"] > 0.95
    assert min(metrics["swap_digit_kept"], metrics["swap_color_taken"]) > 0.95
