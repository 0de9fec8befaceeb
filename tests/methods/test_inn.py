"""The flows, training in stages, and null-sampling."""

from dataclasses import replace

import pytest
import torch
from lightning import Callback

from fairbench.data import ColoredMNIST
from fairbench.data.datasets import cmnist
from fairbench.data.split import Batch, as_stored
from fairbench.errors import FairbenchError
from fairbench.losses.discrepancy import between_groups
from fairbench.losses.likelihood import negative_log_likelihood
from fairbench.methods import CVAE, ERM, INN, PixelINN
from fairbench.nn.conditioned_flow import ConditionedFlow
from fairbench.nn.flows import PixelFlow, vector_flow
from tests.planted import Planted, train

PIXELS = {"flow_on": "pixels", "depth": 1, "flow_hidden": 8, "head_hidden": [8]}


def fitted_flow():
    flow = vector_flow(5, 2, 8, whitened=True)
    flow[0].double().start_at(torch.randn(50, 5) @ torch.randn(5, 5), torch.arange(50) % 2, 0.2)
    return flow


FLOWS = {
    "whitened": (fitted_flow, [5]),
    "vectors": (lambda: vector_flow(5, 3, 8), [5]),
    "pixels": (lambda: PixelFlow([3, 4, 4], 2, 2, 8), [3, 4, 4]),
    "recolouring": (lambda: ConditionedFlow((3, 4, 4), 1, 0, 8), [3, 4, 4]),
    "spatial": (lambda: ConditionedFlow((3, 8, 8), 2, 2, 4).eval(), [3, 8, 8]),
}


def stirred(kind):
    torch.manual_seed(0)
    build, shape = FLOWS[kind]
    flow = build().double()
    for parameter in flow.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return flow, torch.randn(3, *shape, dtype=torch.double)


@pytest.mark.parametrize("kind", FLOWS)
def test_the_inverse_inverts(kind):
    flow, x = stirred(kind)
    z, _ = flow(x)
    assert not torch.allclose(z, x.flatten(1), atol=0.1)
    torch.testing.assert_close(flow.inverse(z), x)


@pytest.mark.parametrize("kind", FLOWS)
def test_the_log_determinant_matches_autograd(kind):
    flow, x = stirred(kind)
    jacobians = [torch.autograd.functional.jacobian(lambda row: flow(row[None])[0][0], row) for row in x]
    torch.testing.assert_close(flow(x)[1], torch.stack(jacobians).flatten(2).slogdet().logabsdet)


def test_an_identity_flow_at_zero_has_the_likelihood_of_the_prior():
    assert negative_log_likelihood(torch.zeros(2, 7), torch.zeros(2)).item() == pytest.approx(0.918939)


def weights(method):
    return {name: tensor.clone() for name, tensor in method.state_dict().items()}


@pytest.mark.parametrize("settings", [{"latents": 4, "hidden": [8]}, PIXELS], ids=["code", "pixels"])
def test_the_labels_of_the_meta_set_change_nothing(settings, monkeypatch):
    def trained():
        data = ColoredMNIST(sigma=0, batch_size=16)
        return weights(train(INN, data, steps=6, **settings)), data.splits.meta.y

    blind, y = trained()
    assert not y.any()
    monkeypatch.setattr(cmnist, "unlabelled", lambda rows: replace(rows, y=torch.arange(len(rows)) % 10))
    sighted, y = trained()
    assert y.any()
    torch.testing.assert_close(sighted, blind, atol=0, rtol=0)


def test_a_stage_leaves_the_networks_of_the_other_alone():
    class Snapshots(Callback):
        def __init__(self):
            self.taken = []

        def on_train_batch_start(self, trainer, method, *_):
            if trainer.global_step in (0, 8):
                self.taken.append(weights(method))

    snapshots = Snapshots()
    method = train(INN, Planted(1000), steps=20, callbacks=[snapshots], latents=4, weight_decay=0.1)

    def changed(before, after):
        return {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}

    assert changed(*snapshots.taken) == {"encoder", "decoder"}
    assert changed(snapshots.taken[1], weights(method)) == {"flow", "adversaries"}


def test_the_pixel_flow_gains_likelihood_and_its_null_sample_has_no_z_s():
    data = ColoredMNIST(sigma=0, batch_size=32)
    method = train(INN, data, steps=40, reversal_weight=0.01, **PIXELS).requires_grad_(False)
    assert method.history[-1]["nll"] < method.history[0]["nll"] - 0.1
    batch = data.splits.val.batch(slice(8))
    codes = method.means(batch)
    assert (method.decode(codes) - batch.x).abs().max() < 1 / 32 + 1e-3
    nulled = torch.cat([codes["z_y"], 0 * codes["z_s"]], 1)
    torch.testing.assert_close(method.flow(method.flow.inverse(nulled))[0], nulled, atol=1e-3, rtol=0)
    torch.testing.assert_close(method.null_sample(batch, "z_y"), method.flow.inverse(nulled).clamp(-1, 1))


def test_the_statistic_is_the_variance_of_the_groups_means_and_0_without_one():
    torch.manual_seed(0)
    s = torch.randint(2, (2000, 40))
    membership, noise = torch.nn.functional.one_hot(s, 3).float(), torch.randn(2000, 40, 1)
    found = torch.vmap(between_groups)
    assert found(noise, membership).mean().item() == pytest.approx(0, abs=0.005)
    assert found(noise + 2 * s[..., None], membership).mean().item() == pytest.approx(1, abs=0.05)


def test_the_conditioned_flow_takes_most_of_the_colour_out_of_null_samples():
    data = ColoredMNIST(sigma=0, batch_size=40)
    method = train(PixelINN, data, steps=300, lr=0.01, penalty_weight=300).requires_grad_(False)
    batch = data.splits.val.batch(slice(None))
    assert (method.decode(method.means(batch)) - batch.x).abs().max() < 1 / 32 + 1 / 255 + 1e-3
    groups = torch.nn.functional.one_hot(batch.s).float()
    before, after = (between_groups(x.mean((2, 3)), groups) for x in (batch.x, method(batch.x)))
    assert after < before / 2


def test_rounding_a_null_sample_does_not_magnify_a_faint_difference():
    method = PixelINN(data=ColoredMNIST(sigma=0).description)
    backgrounds = torch.tensor([3.45, 3.55])[:, None, None, None].expand(2, 3, 32, 32) / 127.5 - 1
    stored = as_stored(method.flow_output(backgrounds)).float().mean((1, 2, 3))
    assert stored.tolist() == pytest.approx([3.45, 3.55], abs=0.01)


def test_a_sample_of_the_inn_has_the_noise_that_its_adversaries_saw():
    data = Planted(400)
    method, x = (
        INN(data=data.description, latents=4, flow_noise=0.5).eval(),
        data.splits.val.batch(slice(80)).x,
    )
    mean, method.release = method(x), "sample"
    assert (method(x) - mean).std().item() == pytest.approx(0.5, abs=0.1)
    torch.testing.assert_close(method(x)[:5], method(x[:5]))


def gap_between_means(method, rows):
    z = method(rows.batch(slice(None)).x)
    means = torch.stack([z[rows.s == group].mean(0) for group in rows.s.unique()])
    return (means.std(0) / z.std(0)).max().item()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (INN, {"sensitive_size": 2, "flow_rate": 0, "depth": 1}),
        (INN, {"sensitive_size": 2, "flow_rate": 0, "depth": 2}),
        (CVAE, {}),
    ],
)
def test_whitening_releases_no_difference_between_the_groups_means(kind, settings):
    data = Planted(400, groups=3)
    plain, whitened = (train(kind, data, steps=8, latents=6, whitened=on, **settings) for on in (False, True))
    assert gap_between_means(plain, data.splits.train) > 0.5
    assert gap_between_means(whitened, data.splits.train) < 0.02


def test_adversaries_start_afresh_by_chance():
    def moved(chance):
        method = train(INN, Planted(400), steps=4, latents=4, adversaries=2, reset_chance=chance, lr=1e-9)
        return [adversary[0].weight for adversary in method.adversaries]

    assert all((kept - reset).abs().max() > 0.1 for kept, reset in zip(moved(0), moved(1), strict=True))


def test_the_preimage_of_a_cvae_does_not_read_s():
    data = Planted(400)
    x, y, s = data.splits.val.batch(slice(9))
    method = CVAE(data=data.description, whitened=True, release="preimage")
    assert method(x).shape == x.shape
    assert torch.equal(method.null_sample(Batch(x, y, s), "z"), method.null_sample(Batch(x, y, 1 - s), "z"))


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        (INN, {"flow_on": "pixels"}, "needs images"),
        (INN, {"latents": 4, "sensitive_size": 4}, "from 1 to 3"),
        (CVAE, {"latents": 1, "whitened": True}, "at least 2 latents"),
        (PixelINN, {}, "square RGB images"),
        (ERM, {"release": "preimage"}, "no decoder"),
    ],
)
def test_impossible_settings_are_explained(kind, settings, cause):
    with pytest.raises(FairbenchError, match=cause):
        kind(data=Planted().description, **settings)
