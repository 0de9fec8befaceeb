"""Each fairness term reduces a planted bias, which stays when the term's weight is 0."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

from fairbench import methods
from fairbench.evaluation.probe import Probe
from tests.planted import Planted, train

SMALL = {"hidden": [32], "latents": 8, "lr": 0.01}


def sampled_blocks(kind, data, **settings):
    """Samples of each block on the training rows: the terms act on samples, not on means."""
    method = train(kind, data, **(SMALL | settings))
    with torch.no_grad():
        z = method.sample(method.posterior(data.splits.train.batch(slice(None)).x))
    return dict(zip(method.blocks, (part.numpy() for part in z.split(method.sizes, 1)), strict=True))


def readable(z, labels):
    return roc_auc_score(labels, LogisticRegression().fit(z, labels).decision_function(z))


def explained(z, others):
    """The most variance of any one dimension of z that `others` explain."""
    return max(LinearRegression().fit(others, column).score(others, column) for column in z.T)


def s_in_release(blocks, train_rows):
    return readable(blocks.get("z", blocks.get("z_y")), train_rows.s)


def s_outside_z_a(blocks, train_rows):
    return readable(np.hstack([blocks["z_x"], blocks["z_y"]]), train_rows.s)


def y_in_z_r(blocks, train_rows):
    return readable(blocks["z_r"], train_rows.y)


def shared_between_blocks(blocks, _):
    names = ("z_y", "z_r", "z_a")
    return max(explained(blocks[a], np.hstack([blocks[b] for b in names if b != a])) for a in names)


def shared_between_dimensions(blocks, _):
    z = blocks["z"]
    return max(explained(z[:, [d]], np.delete(z, d, 1)) for d in range(z.shape[1]))


CASES = {
    "fades cmi": (methods.FADES, "cmi_weight", 100, {"beta": 0, "tc_weight": 0}, s_in_release),
    "fades bottleneck": (methods.FADES, "beta", 1, {"cmi_weight": 100}, y_in_z_r),
    "fades tc": (methods.FADES, "tc_weight", 30, {"cmi_weight": 0}, shared_between_blocks),
    "gvae": (methods.GVAE, "inhibition_weight", 30, {}, s_outside_z_a),
    "ffvae": (methods.FFVAE, "tc_weight", 30, {}, s_in_release),
    "odvae": (methods.ODVAE, "entropy_weight", 10, {}, s_in_release),
    "fairdisco": (methods.FairDisCo, "dependence_weight", 300, {"latents": 2}, s_in_release),
    "fairfactorvae confusion": (methods.FairFactorVAE, "confusion_weight", 100, {}, s_in_release),
    "fairfactorvae tc": (methods.FairFactorVAE, "tc_weight", 30, {"confusion_weight": 0}, shared_between_dimensions),
}


@pytest.mark.parametrize("case", CASES)
def test_the_term_reduces_the_bias(case):
    kind, weight, strength, fixed, bias = CASES[case]
    data = Planted()
    off, on = (bias(sampled_blocks(kind, data, **fixed, **{weight: w}), data.splits.train) for w in (0, strength))
    print("RESULT", case, off, on)
    assert on < off - 0.08


def probed(kind, **settings):
    probe = Probe()
    train(kind, Planted(6001), steps=200, callbacks=[probe], **settings)
    return probe.results["val"].metrics


def test_reweighting_stops_the_classifier_from_leaning_on_s():
    plain, weighted = probed(methods.ERM, **SMALL), probed(methods.Reweighting, **SMALL)
    assert plain["eod"] > 0.35
    assert weighted["eod"] < 0.15
    assert weighted["acc"] > 0.8


def test_leace_hides_s_from_a_linear_classifier():
    data = Planted()
    rows = data.splits.train
    before, after = (train(kind, data, 100, **SMALL).encode(rows, 0) for kind in (methods.ERM, methods.LEACE))
    assert readable(before.numpy(), rows.s) > 0.95
    torch.testing.assert_close(after[rows.s == 0].mean(0), after[rows.s == 1].mean(0), atol=1e-4, rtol=0)


def test_group_thresholds_close_the_gaps_of_boosted_trees():
    data = Planted(6001)
    eod = []
    for kind in (methods.Boosting, methods.ThresholdedBoosting):
        prediction = kind(data.description).train_on(data.splits.train, 0)(data.splits.val).argmax(1)
        y, s = data.splits.val.y.numpy(), data.splits.val.s.numpy()
        eod.append(sum(abs(np.diff([prediction[(y == c) & (s == g)].mean() for g in (0, 1)])) for c in (0, 1)))
    assert eod[1] < eod[0] - 0.2
