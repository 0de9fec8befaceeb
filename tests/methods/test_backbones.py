"""The binned inputs, the pooled encoder, and the orthogonal steps that any method can use."""

import copy

import pytest
import torch
from torch import nn

from fairbench import methods
from fairbench.data import Description
from fairbench.errors import FairbenchError
from fairbench.nn.backbones import Backbone
from fairbench.nn.bins import MOST_INPUTS, Bins
from fairbench.training.optimizer import Optimizer, orthogonalised
from tests.planted import Planted, train


def binned(x, numeric=1, bins=8):
    module = Bins(numeric, bins)
    module.start_at(x)
    return module


def test_bins_follow_the_rare_values_of_a_column_that_is_mostly_zero():
    x = torch.cat([torch.zeros(900), torch.arange(1.0, 101)])[:, None]
    module = binned(x)
    assert (module.slope > 0).sum() >= 6
    # Piecewise linear: the crossed shares of the bins add up to the value again.
    widths = torch.where(module.slope > 0, 1 / module.slope, 0)
    torch.testing.assert_close((module.crossed(x) * widths).sum(2), x)


def test_bins_are_finite_on_constant_columns_and_far_values_and_keep_the_other_inputs():
    x = torch.tensor([[1.0, 0, 7], [1, 1, 8]])
    encoded = binned(x, numeric=2)(torch.tensor([[1e30, -1e30, 9]]))
    assert encoded.shape == (1, 17)
    assert encoded.abs().max() == encoded[0, -1] == 9


def test_bins_come_from_the_training_rows_and_are_saved(tmp_path):
    data = Planted(400)
    method = train(methods.ODVAE, data, steps=2, bins=4)
    assert torch.equal(method.encoder[0].lower[:, 0], data.splits.train.stored(slice(None)).x.min(0).values)
    method.trainer.save_checkpoint(tmp_path / "last.ckpt")
    again = methods.ODVAE.load_from_checkpoint(tmp_path / "last.ckpt", weights_only=True).eval()
    assert torch.equal(again.encode(data.splits.val), method.encode(data.splits.val))


@pytest.mark.parametrize("numeric", [0, 100, 3000])
def test_a_wide_table_gets_fewer_bins(numeric):
    trunk, _ = Backbone("mlp", None, Description(2, 2, None, numeric, (2,)), bins=32).trunk()
    assert trunk[1].in_features <= max(numeric, MOST_INPUTS) + 2
    assert trunk(torch.zeros(3, numeric + 2)).shape == (3, 64)


@pytest.mark.parametrize("size", [8, 28, 48, 72])
def test_the_pooled_backbone_fits_any_size(size):
    backbone, x = Backbone("pooled", None, Description(2, 2, (3, size, size))), torch.zeros(2, 3, size, size)
    assert backbone.decoder(5)(backbone.encoder(5)(x)).shape == x.shape


@pytest.mark.parametrize(
    ("size", "bins", "cause"), [(4, 0, "too small"), (50, 0, "multiple"), (64, 8, "bins")]
)
def test_what_it_cannot_take_is_explained(size, bins, cause):
    with pytest.raises(FairbenchError, match=cause):
        Backbone("pooled", None, Description(2, 2, (3, size, size)), bins)


def test_an_orthogonalised_update_keeps_the_directions_and_evens_out_their_sizes():
    torch.manual_seed(0)
    update = torch.randn(8, 4, 3, 3) * torch.logspace(0, 1, 8)[:, None, None, None]
    u, _, v = torch.linalg.svd(update.flatten(1), full_matrices=False)
    inner = u.T @ orthogonalised(update).flatten(1) @ v.T
    torch.testing.assert_close(inner, inner.diag().diag(), atol=1e-4, rtol=0)
    assert 0.6 < inner.diag().min() < inner.diag().max() < 1.3


def test_only_marked_groups_take_orthogonal_steps_and_they_resume_exactly():
    def built():
        torch.manual_seed(0)
        layer = nn.Conv2d(2, 4, 3)
        return layer, Optimizer(
            [{"params": [layer.bias]}, {"params": [layer.weight], "orthogonal": True}], 0.1
        )

    def step(layer, optimizer):
        optimizer.zero_grad()
        optimizer.step(lambda: layer(x).square().sum().backward())

    x, (layer, optimizer), (again, resumed) = torch.randn(9, 2, 5, 5), built(), built()
    step(layer, optimizer)
    assert (layer.bias - again.bias).abs().tolist() == pytest.approx([0.1] * 4, abs=1e-3)
    assert torch.linalg.svdvals((layer.weight - again.weight).flatten(1)).max() < 0.13
    again.load_state_dict(layer.state_dict())
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    step(layer, optimizer)
    step(again, resumed)
    assert torch.equal(layer.weight, again.weight)


def test_a_run_resumes_in_another_memory_layout():
    def stepped(first_layout):
        torch.manual_seed(0)
        values, gradients = torch.randn(4, 3, 2, 2), torch.randn(2, 4, 3, 2, 2)
        state = None
        for layout, gradient in zip((first_layout, torch.contiguous_format), gradients, strict=True):
            kernel = torch.nn.Parameter(values.contiguous(memory_format=layout))
            optimizer = Optimizer([kernel], 0.1, fused=True)
            if state:
                optimizer.load_state_dict(state)
            kernel.grad = gradient.contiguous(memory_format=layout)
            optimizer.step()
            values, state = kernel.detach(), optimizer.state_dict()
        return values

    torch.testing.assert_close(stepped(torch.channels_last), stepped(torch.contiguous_format))


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("name", ["mlp", "conv", "resnet18"])
def test_an_image_decoders_error_is_that_of_its_images(name, squared):
    torch.manual_seed(0)
    decoder = Backbone(name, None, Description(2, 2, (3, 32, 32))).decoder(4)
    z, x = torch.randn(5, 4, requires_grad=True), torch.rand(5, 3, 32, 32) * 2 - 1
    decoder.start_at(x[0])
    decoder.squared = squared
    found, expected = decoder.error(z, x), (decoder(z) - x).abs().pow(1 + squared).sum() / 5
    torch.testing.assert_close(found, expected)
    ours, theirs = (torch.autograd.grad(3 * loss, z)[0] for loss in (found, expected))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()
