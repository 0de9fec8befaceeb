"""Each loss against an independent computation."""

import math

import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import cross_entropy, linear, one_hot

from fairbench.losses import adversarial, dependence, products
from fairbench.losses.cmi import conditional_entropies
from fairbench.losses.dependence import distance_covariance
from fairbench.losses.discrepancy import WeightedKernel, mean_discrepancy
from fairbench.nn.decoders import ImageDecoder, TableDecoder
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.heads import PairHead
from fairbench.nn.linear import Linear


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def same_value_and_gradient(ours, theirs, inputs, tolerance=1e-5):
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=tolerance)
    gradients = (torch.autograd.grad(value, inputs, retain_graph=True) for value in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("classes", [2, 10])
def test_cmi_entropies_match_a_loop_over_the_equations(classes):
    head = PairHead(3, 2, 8, classes)
    u, r = torch.randn(12, 3, requires_grad=True), torch.randn(12, 2, requires_grad=True)
    groups = torch.randint(3, (12,))

    def entropy_given(k, rows):
        p = sum(head(u[i], r[k]).softmax(0) for i in rows) / len(rows)
        return -sum(p[c] * p[c].log() for c in range(classes))

    h0 = sum(entropy_given(k, range(12)) for k in range(12)) / 12
    h1 = sum(entropy_given(k, [i for i in range(12) if groups[i] == groups[k]]) for k in range(12)) / 12
    ours = conditional_entropies(head.pairs(u[None], r[None]), groups[None])
    for value, expected in zip(ours, (h0, h1), strict=True):
        same_value_and_gradient(value, expected, [u, r, *head.parameters()])


def test_cmi_is_zero_with_one_group_or_a_head_that_ignores_its_own_code():
    head = PairHead(3, 2, 8, 2)
    u, r = torch.randn(2, 8, 3), torch.randn(2, 8, 2)
    torch.testing.assert_close(*conditional_entropies(head.pairs(u, r), torch.zeros(2, 8)))
    torch.testing.assert_close(*conditional_entropies(head.pairs(0 * u, r), torch.randint(2, (2, 8))))


def test_distance_covariance_matches_quadrature():
    mean, variance, s = torch.randn(7, 1), torch.rand(7, 1) + 0.3, torch.tensor([0, 0, 1, 2, 2, 2, 1])
    z = torch.linspace(-12, 12, 4001)
    density = Normal(mean, variance.sqrt()).log_prob(z).exp()
    gaps = [density[s == a].sum(0) / 7 - density.mean(0) * (s == a).float().mean() for a in range(3)]
    expected = sum(torch.trapezoid(gap**2, z) for gap in gaps) * math.sqrt(4 * math.pi)
    torch.testing.assert_close(distance_covariance(mean, variance, one_hot(s).float()), expected)


@pytest.mark.parametrize("size", [4, 10])
def test_distance_covariance_matches_the_sum_over_groups_across_tiles(monkeypatch, size):
    monkeypatch.setattr(dependence, "TILE", 8)
    mean = torch.randn(21, size, dtype=torch.float64, requires_grad=True)
    variance = (torch.rand(21, size, dtype=torch.float64) + 0.2).requires_grad_()
    s = torch.randint(3, (21,))
    overlap = Normal(mean[:, None], (variance[:, None] + variance).sqrt()).log_prob(mean).sum(2).exp()
    expected = sum(
        g.double().mean() ** 2 * (overlap[g][:, g].mean() - 2 * overlap[g].mean() + overlap.mean())
        for g in (s == a for a in range(3))
    )
    ours = distance_covariance(mean, variance, one_hot(s, 4).double())
    same_value_and_gradient(ours, expected * (4 * math.pi) ** (size / 2), [mean, variance], 1e-10)


def test_distance_covariance_known_values():
    two, ones = torch.tensor([[0.0], [2.0]]), torch.ones(2, 1)
    assert distance_covariance(two, ones, torch.eye(2)) / math.sqrt(4 * math.pi) == pytest.approx(
        0.0445795, 1e-5
    )
    assert distance_covariance(two, ones, torch.eye(2), scaled=False) == pytest.approx(0.0445795, rel=1e-4)
    assert distance_covariance(0 * two, ones, torch.eye(2)) == 0
    assert distance_covariance(two, ones, ones) == 0
    assert distance_covariance(torch.randn(2, 512), torch.ones(2, 512), torch.eye(2)) == pytest.approx(0.25)


@pytest.mark.parametrize("size", [2, 512])
def test_an_unscaled_overlap_counts_as_at_most_one(size):
    mean = (0.1 * torch.randn(9, size, dtype=torch.float64)).requires_grad_()
    variance = torch.logspace(-3, 0, 9).double()[:, None].repeat(1, size).requires_grad_()
    groups = one_hot(torch.arange(9) % 2).double()
    overlap = Normal(mean[:, None], (variance[:, None] + variance).sqrt()).log_prob(mean).sum(2)
    centred = (groups - groups.mean(0)) / 9
    expected = (centred @ centred.T * overlap.clamp(max=0).exp()).sum()
    assert overlap.max() > 0
    ours = distance_covariance(mean, variance, groups, scaled=False)
    same_value_and_gradient(ours, expected, [mean, variance], 1e-10)


def test_distance_covariance_holds_for_very_narrow_and_very_wide_posteriors():
    variance = torch.tensor([1e-8, 1e8]).repeat_interleave(8).repeat(2, 1)
    mean = torch.tensor([[0.0], [1.0]]).expand(2, 16)
    assert distance_covariance(mean, variance, torch.eye(2)) == pytest.approx(0.25, 1e-4)


def test_kl_matches_torch_distributions():
    posterior, prior_mean = Gaussian(torch.randn(5, 3), torch.randn(5, 3)), torch.randn(3)
    expected = kl_divergence(Normal(posterior.mean, (posterior.log_var / 2).exp()), Normal(prior_mean, 1.0))
    torch.testing.assert_close(posterior.kl(prior_mean), expected.mean(0))
    assert Gaussian(torch.zeros(1, 2), torch.zeros(1, 2)).kl(torch.tensor([1.0, 0])).sum() == 0.5


def test_table_error_is_squared_error_plus_a_cross_entropy_for_each_column():
    output = (5 * torch.randn(9, 9)).requires_grad_()
    values, first, second = torch.randn(9, 2), torch.randint(3, (9,)), torch.randint(4, (9,))
    x = torch.cat([values, one_hot(first, 3), one_hot(second, 4)], 1)
    expected = (output[:, :2] - values).square().sum(1).mean()
    expected = expected + cross_entropy(output[:, 2:5], first) + cross_entropy(output[:, 5:], second)
    decoder = TableDecoder(torch.nn.Identity(), [3, 4])
    same_value_and_gradient(decoder.error(output, x), expected, [output])
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(decoder.error(output, x), expected)


def test_image_error_is_summed_over_pixels():
    output, x = torch.randn(4, 3, 2, 2), torch.rand(4, 3, 2, 2)
    decoder = ImageDecoder(torch.nn.Sequential(torch.nn.Identity()), [3, 2, 2])
    gap = np.tanh(output.numpy()) - x.numpy()
    assert decoder.error(output, x) == pytest.approx(np.abs(gap).sum() / 4)
    decoder.squared = True
    assert decoder.error(output, x) == pytest.approx(np.square(gap).sum() / 4)


def test_adversarial_known_values():
    zeros, skewed = torch.zeros(3, 2), torch.tensor([[0.9, 0.1]]).log()
    assert adversarial.confusion(zeros) == pytest.approx(math.log(2))
    assert adversarial.confusion(skewed) == pytest.approx(1.20397, 1e-5)
    assert adversarial.divergence_from_uniform(zeros) == pytest.approx(0, abs=1e-7)
    assert adversarial.divergence_from_uniform(skewed) == pytest.approx(0.36806, 1e-4)


def test_discriminator_loss_is_binary_cross_entropy_with_real_rows_positive():
    logits, real = torch.randn(10), torch.arange(10) < 5
    expected = torch.nn.functional.binary_cross_entropy_with_logits(logits, real.float())
    torch.testing.assert_close(adversarial.discriminator_loss(logits[:5], logits[5:]), expected)


def test_an_adversary_that_reads_nothing_is_best_off_at_uniform():
    logits = torch.zeros(1, 2, requires_grad=True)
    loss = adversarial.adversary_loss(logits.expand(10_000, 2), 1 * (torch.arange(10_000) < 1000))
    assert loss.item() == pytest.approx(-0.9 * math.log(0.9) - 0.1 * math.log(0.1), 1e-4)
    assert torch.autograd.grad(loss, logits)[0].abs().max() < 1e-3


def test_shuffles_keep_what_they_should():
    z = torch.arange(200.0).view(50, 4)
    blocks = adversarial.shuffle_blocks(z.split([3, 1], 1))
    assert sorted(blocks[:, :3].tolist()) == z[:, :3].tolist()
    assert (blocks[:, 3] - blocks[:, 2] != 1).sum() > 40
    columns = adversarial.shuffle_columns(z)
    assert torch.equal(columns.sort(0).values, z)
    assert (columns.diff(dim=1) != 1).float().mean() > 0.8


def test_the_mean_discrepancy_is_that_of_each_pair_of_groups():
    def mmd(points, groups, size=2):
        membership = torch.eye(size)[groups]
        return mean_discrepancy(torch.tensor(points)[:, None], membership, 1.0).item()

    assert mmd([0.0, 1.0], [0, 1]) == pytest.approx(1.26424, abs=1e-5)
    assert mmd([0.0, 1.0], [0, 2], size=3) == pytest.approx(1.26424, abs=1e-5)
    assert mmd([0.0, 1.0, 0.0], [0, 1, 2], size=3) == pytest.approx(2 * 1.26424 / 3, abs=1e-5)
    assert mmd([0.0, 1.0, 1.0, 0.0], [0, 0, 1, 1]) == pytest.approx(0, abs=1e-6)
    assert mmd([0.0, 1.0], [1, 1]) == 0


def test_the_weighted_kernel_has_the_gradient_of_its_sum():
    z, half = torch.randn(512, 10, requires_grad=True), torch.randn(512, 512) / 512
    weights = half + half.T
    expected = (weights * (-(z[:, None] - z).square().sum(2) / 7).exp()).sum()
    same_value_and_gradient(WeightedKernel.apply(z, weights, 7), expected, [z])


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("bias", [True, False])
def test_a_linear_layer_by_onednn_is_torchs_own(monkeypatch, bias):
    monkeypatch.setattr(products, "prefers_onednn", lambda: True)
    layer, wide = Linear(100, 90, bias), torch.randn(300, 120, requires_grad=True)
    inputs = [wide, *layer.parameters()]
    ours, theirs = layer(wide[:, 20:]), linear(wide[:, 20:], layer.weight, layer.bias)
    assert "Affine" in ours.grad_fn.name()
    same_value_and_gradient(ours.mean(), theirs.mean(), inputs)
    same_value_and_gradient(ours.square().mean(), theirs.square().mean(), inputs)
    # A user's method may penalise a gradient, or take one by `torch.func`.
    slopes = [torch.autograd.grad(out.square().sum(), wide, create_graph=True)[0] for out in (ours, theirs)]
    same_value_and_gradient(*(slope.square().mean() for slope in slopes), inputs)
    by_func = torch.func.grad(lambda x: layer(x).square().sum())(wide[:, 20:])
    torch.testing.assert_close(by_func, slopes[1][:, 20:])


def test_the_divergence_between_two_gaussians_matches_torch():
    q, p = (Gaussian(*torch.randn(2, 5, 3)) for _ in range(2))
    normals = (torch.distributions.Normal(g.mean, (g.log_var / 2).exp()) for g in (q, p))
    torch.testing.assert_close(q.relative_to(p).kl(), torch.distributions.kl_divergence(*normals).mean(0))
