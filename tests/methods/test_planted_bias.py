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
# An adversary must learn much faster than the encoder, or the encoder outruns it and hides nothing.
ADVERSARIAL = {"lr": 0.001, "adversary_lr": 0.01}


class FADESWithoutSharedCode(methods.FADES):
    """Its heads cannot read z_r, which would otherwise take all of y when the CMI's weight is 0."""

    def __init__(self, **settings):
        super().__init__(**settings)
        for head in (self.head_y, self.head_s):
            head.shared.weight.requires_grad_(False).zero_()


def readable(z, labels):
    return roc_auc_score(labels, LogisticRegression().fit(z, labels).decision_function(z))


def explained(z, others):
    """The most variance of any one dimension of z that `others` explain."""
    return max(LinearRegression().fit(others, column).score(others, column) for column in z.T)


def gap(logits, s):
    p = logits.softmax(1)[:, 1]
    return abs(p[s == 0].mean() - p[s == 1].mean())


def s_in_release(method, z, rows):
    return readable(z[method.released], rows.s)


def s_outside_z_a(method, z, rows):
    return readable(np.hstack([z["z_x"], z["z_y"]]), rows.s)


def y_in_z_r(method, z, rows):
    return readable(z["z_r"], rows.y)


def target_head_gap(method, z, rows):
    return gap(method.head_y(z["z_y"], z["z_r"]), rows.s)


def s_head_gap_on_z_y(method, z, rows):
    return gap(method.head_s(z["z_y"]), rows.s)


def shared_between_blocks(method, z, rows):
    names = ("z_y", "z_r", "z_a")
    return max(explained(z[a], np.hstack([z[b] for b in names if b != a])) for a in names)


def shared_between_dimensions(method, z, rows):
    return max(explained(z["z"][:, [d]], np.delete(z["z"], d, 1)) for d in range(method.latents))


# The method, the term's weight and strength, other settings, and the measure of the bias.
CASES = {
    "fades cmi": (FADESWithoutSharedCode, "cmi_weight", 300, {"beta": 0, "tc_weight": 0}, target_head_gap),
    "fades bottleneck": (methods.FADES, "beta", 1, {"cmi_weight": 100}, y_in_z_r),
    "fades tc": (methods.FADES, "tc_weight", 30, ADVERSARIAL | {"cmi_weight": 0}, shared_between_blocks),
    "gvae": (methods.GVAE, "inhibition_weight", 1000, ADVERSARIAL | {"label_weight": 3}, s_outside_z_a),
    "ffvae": (methods.FFVAE, "tc_weight", 100, ADVERSARIAL, s_in_release),
    # This term hides s from ODVAE's own head alone, and not from a fresh attacker: see docs/results.md.
    "odvae entropy": (methods.ODVAE, "entropy_weight", 10, {}, s_head_gap_on_z_y),
    "odvae prior": (methods.ODVAE, "prior_weight", 1, {}, s_in_release),
    "fairdisco": (methods.FairDisCo, "dependence_weight", 3000, {"latents": 2}, s_in_release),
    "fairfactorvae confusion": (methods.FairFactorVAE, "confusion_weight", 300, ADVERSARIAL, s_in_release),
    "cvae": (methods.CVAE, "confusion_weight", 300, ADVERSARIAL | {"kl_weight": 0.001}, s_in_release),
    "vfae": (methods.VFAE, "discrepancy_weight", 1000, {"label_weight": 30}, s_in_release),
    "fairfactorvae tc": (
        *(methods.FairFactorVAE, "tc_weight", 300, ADVERSARIAL | {"confusion_weight": 0}),
        shared_between_dimensions,
    ),
}
# On large inputs the KL hardly counts. On small ones it removes these biases with no help from the term.
SCALES = {"ffvae": 3, "fairdisco": 5, "fairfactorvae tc": 5}


def bias_at(case, strength):
    kind, weight, _, settings, measure = CASES[case]
    data = Planted(scale=SCALES.get(case, 1))
    method = train(kind, data, **(SMALL | settings | {weight: strength}))
    with torch.no_grad():
        # Samples, since that is what the terms act on.
        z = method.sample(method.posterior(data.splits.train.batch(slice(None)).x))
        return measure(
            method, dict(zip(method.blocks, z.split(method.sizes, 1), strict=True)), data.splits.train
        )


@pytest.mark.parametrize("case", CASES)
def test_the_term_reduces_the_bias(case):
    assert bias_at(case, CASES[case][2]) < bias_at(case, 0) - 0.08


def test_the_inn_moves_s_out_of_z_y():
    data = Planted()
    rows, settings = data.splits.train, {"hidden": [32], "latents": 4, "lr": 0.002, "adversary_lr": 0.01}
    kept, hidden = (train(methods.INN, data, reversal_weight=w, **settings).encode(rows) for w in (0, 1))
    assert readable(hidden, rows.s) < readable(kept, rows.s) - 0.08


def test_lntl_keeps_its_classifier_from_leaning_on_s():
    data = Planted()
    x, _, s = data.splits.train.batch(slice(None))
    settings = SMALL | ADVERSARIAL | {"latents": 2}
    plain, fair = (train(methods.LNTL, data, reversal_weight=w, entropy_weight=w, **settings) for w in (0, 1))
    assert gap(fair.head(fair.code(x)), s) < gap(plain.head(plain.code(x)), s) - 0.08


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
    before, after = (train(kind, data, 100, **SMALL).encode(rows) for kind in (methods.ERM, methods.LEACE))
    assert readable(before.numpy(), rows.s) > 0.95
    torch.testing.assert_close(after[rows.s == 0].mean(0), after[rows.s == 1].mean(0), atol=1e-4, rtol=0)


def test_fairlearn_uses_the_slack_that_its_bound_gives():
    data = Planted(3001, agreement=0.8)
    rows = data.splits.train
    positive = methods.FairLearn(data.description).train_on(rows, 0)(rows).argmax(1)
    assert max(abs(positive[rows.s == group].mean() - positive.mean()) for group in (0, 1)) == pytest.approx(
        0.1, abs=0.04
    )


def test_group_thresholds_close_the_gaps_of_boosted_trees():
    data = Planted(6001)
    eod = []
    for kind in (methods.Boosting, methods.ThresholdedBoosting):
        prediction = kind(data.description).train_on(data.splits.train, 0)(data.splits.val).argmax(1)
        y, s = data.splits.val.y.numpy(), data.splits.val.s.numpy()
        eod.append(
            sum(abs(np.diff([prediction[(y == c) & (s == g)].mean() for g in (0, 1)])) for c in (0, 1))
        )
    assert eod[1] < eod[0] - 0.2
