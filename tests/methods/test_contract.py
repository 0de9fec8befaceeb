"""What every method must do, and which networks each loss term may train."""

import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import cross_entropy

from fairbench import methods
from fairbench.data.split import Batch
from fairbench.nn.heads import Opponent
from tests.planted import Planted, quiet_trainer, train

VAES = [methods.FADES, methods.GVAE, methods.FFVAE, methods.ODVAE, methods.FairDisCo, methods.FairFactorVAE]
VAES += [methods.CVAE, methods.VFAE, methods.INN, methods.FADESPlus]
TRAINED = [*VAES, methods.ERM, methods.Reweighting, methods.LEACE, methods.LNTL]
TRAINED += [methods.LAFTR, methods.HSIC, methods.GroupDRO]
OWN_LOSSES = ("discriminator", "adversary", "multipliers")


def built(kind, classes=2, groups=2, **settings):
    torch.manual_seed(0)
    data = Planted(400, classes=classes, groups=groups)
    method = kind(data=data.description, **settings)
    if kind is methods.FADESPlus:  # Its first decisions are all one class, with no gap to price.
        torch.nn.init.normal_(method.multipliers.raw)
    return method, data.splits.train.batch(slice(70))


def all_losses(method, batch):
    """The terms of every stage."""
    terms = {}
    for method.stage in range(len(method.stages) or 1):  # noqa: B020
        terms |= method.losses(batch)
    return terms


def trained_by(method, loss):
    names, parameters = zip(*method.named_parameters(), strict=True)
    gradients = torch.autograd.grad(loss, parameters, allow_unused=True, retain_graph=True)
    return {
        name
        for name, gradient in zip(names, gradients, strict=True)
        if gradient is not None and gradient.any()
    }


@pytest.mark.parametrize(("classes", "groups"), [(2, 2), (5, 3)])
@pytest.mark.parametrize("kind", TRAINED)
def test_every_parameter_gets_a_gradient(kind, classes, groups):
    method, batch = built(kind, classes, groups)
    assert trained_by(method, sum(all_losses(method, batch).values())) == set(dict(method.named_parameters()))


@pytest.mark.parametrize("kind", TRAINED)
def test_a_batch_of_one_group_and_one_class_is_finite(kind):
    method, batch = built(kind, 3, 3)
    loss = sum(all_losses(method, Batch(batch.x, 0 * batch.y, 0 * batch.s + 2)).values())
    loss.backward()
    assert loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in method.parameters())


@pytest.mark.parametrize("kind", [*VAES, methods.LNTL, methods.LAFTR])
def test_adversaries_learn_from_their_own_losses_and_nothing_else_does(kind):
    method, batch = built(kind)
    adversaries = {name.split(".")[0] for name, part in method.named_modules() if isinstance(part, Opponent)}
    for term, loss in all_losses(method, batch).items():
        reached = {name.split(".")[0] for name in trained_by(method, loss)}
        own = {term.replace("adversary", "adversaries") if kind is methods.INN else term}
        assert reached == own if term.startswith(OWN_LOSSES) else reached and not reached & adversaries


@pytest.mark.parametrize("kind", VAES)
def test_trains_on_y_is_true_to_the_loss(kind):
    method, batch = built(kind)
    losses = []
    for y in (batch.y, 1 - batch.y):
        torch.manual_seed(1)
        losses.append(sum(all_losses(method, batch._replace(y=y)).values()))
    assert (losses[0] != losses[1]) == kind.trains_on_y


def test_odvae_keeps_its_sensitive_branch_off_the_trunk_and_its_priors_orthogonal():
    method, batch = built(methods.ODVAE, latents=8)
    assert {name.split(".")[0] for name in trained_by(method, method.losses(batch)["sensitive"])} == {
        "to_a",
        "head_s",
    }
    assert method.prior_mean.tolist() == [0, 0, 0, 0, 1, 0, 0, 1]
    method, batch = built(methods.ODVAE, latents=8, detached=False)
    assert any(name.startswith("encoder") for name in trained_by(method, method.losses(batch)["sensitive"]))


def test_fades_terms_follow_its_objective():
    weights = {"label_weight": 3, "cmi_weight": 5, "tc_weight": 7, "beta": 0.25}
    method, (x, y, s) = built(methods.FADES, 3, 2, pair_rows=70, **weights)
    method.sample = lambda posterior: posterior.mean
    terms = method.losses(Batch(x, y, s))
    mean, log_var = method.encoder(x).chunk(2, 1)
    _, z_y, z_r, z_a = mean.chunk(4, 1)

    def c(head, u, g):
        p = head(u.expand(70, -1, -1), z_r[:, None].expand(-1, 70, -1)).softmax(2)
        within = torch.stack([p[k, g == g[k]].mean(0) for k in range(70)])
        h0, h1 = (torch.special.entr(q).sum(1).mean() for q in (p.mean(1), within))
        return 0.75 * h0 - h1

    expected = (
        (method.decoder(mean) - x).square().sum(1).mean()
        + kl_divergence(Normal(mean, (log_var / 2).exp()), Normal(0, 1)).sum(1).mean()
        + 3 * (cross_entropy(method.head_y(z_y, z_r), y) + cross_entropy(method.head_s(z_a, z_r), s) / 2)
        + 7 * method.discriminator(mean[:, 8:]).mean()
        + 5 * (c(method.head_y, z_y, s) + c(method.head_s, z_a, y)) / 2
    )
    torch.testing.assert_close(sum(terms.values()) - terms["discriminator"], expected)
    torch.testing.assert_close(method.code(x).mean, z_y)


@pytest.mark.parametrize("kind", TRAINED)
def test_a_reloaded_method_releases_the_same_code(kind, tmp_path):
    data = Planted(400)
    method = train(kind, data, steps=4)
    method.trainer.save_checkpoint(tmp_path / "last.ckpt")
    again = kind.load_from_checkpoint(tmp_path / "last.ckpt", weights_only=True).eval()
    assert torch.equal(again.encode(data.splits.val), method.encode(data.splits.val))


def test_sampled_codes_do_not_depend_on_batching(monkeypatch):
    method, _ = built(methods.FairDisCo)
    split = Planted(400).splits.val
    whole = method.encode(split)
    monkeypatch.setattr(
        type(split), "batches", lambda self, _: (self.batch(slice(i, i + 7)) for i in range(0, 80, 7))
    )
    torch.testing.assert_close(method.encode(split), whole)


def test_gradients_are_clipped_by_group():
    method, batch = built(methods.FADES)
    method.trainer = quiet_trainer(max_steps=1)
    optimizer = method.configure_optimizers()["optimizer"]
    sum(method.losses(batch).values()).backward()
    method.configure_gradient_clipping(optimizer, 1e-3)
    norms = [
        torch.nn.utils.get_total_norm([p.grad for p in group["params"]]) for group in optimizer.param_groups
    ]
    assert norms == pytest.approx([1e-3, 1e-3], rel=1e-3)


@pytest.mark.parametrize("kind", VAES)
def test_the_losses_compile_as_one_graph(kind):
    method, batch = built(kind)
    method.stage = len(method.stages) and 1
    terms = []
    for losses in (method.losses, torch.compile(method.losses, fullgraph=True, backend="eager")):
        torch.manual_seed(0)
        terms.append(losses(batch))
    torch.testing.assert_close(*terms)


@pytest.mark.parametrize("kind", TRAINED)
def test_it_trains_under_bfloat16(kind):
    data = Planted(400)
    method = kind(data=data.description)
    quiet_trainer(max_steps=4, precision="bf16-mixed").fit(method, datamodule=data)
    assert all(parameter.isfinite().all() for parameter in method.parameters())
    assert torch.tensor(list(method.history[-1].values())).isfinite().all()
