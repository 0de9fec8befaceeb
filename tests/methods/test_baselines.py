"""What the further baselines and the controls' knobs do to a planted bias."""

import numpy as np
import pytest
import torch
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from fairbench import methods
from fairbench.evaluation.probe import Probe
from fairbench.methods.boosted import boosted_trees, logit_trees
from fairbench.methods.thresholds import fit_thresholds, gap_rates
from fairbench.nn.trees import Trees
from tests.planted import Planted, train


def probed(kind, **settings):
    probe = Probe(brief=True)
    train(
        kind, Planted(4001, batch_size=256), steps=300, callbacks=[probe], hidden=[32], latents=1, **settings
    )
    return probe.results["val"].metrics


@pytest.mark.parametrize(
    ("kind", "weight", "gap", "settings"),
    [
        (methods.LAFTR, 5, "eod", {}),
        (methods.LAFTR, 5, "dp", {"parity": True}),
        (methods.HSIC, 30, "eod", {}),
        (methods.HSIC, 30, "dp", {"parity": True}),
        (methods.GroupDRO, 0.05, "eod", {}),
        (methods.Reweighting, 1, "eod", {}),
    ],
)
def test_the_fairness_weight_closes_its_gap(kind, weight, gap, settings):
    plain, fair = (probed(kind, **{kind.dial: value}, **settings) for value in (0, weight))
    assert fair[gap] < plain[gap] - 0.15
    assert fair["acc"] > 0.65


def test_pca_gives_scikit_learns_components():
    data = Planted(400)
    x = data.splits.train.batch(slice(None)).x
    expected = torch.from_numpy(PCA(2).fit_transform(x.numpy()))
    torch.testing.assert_close(train(methods.PCA, data, latents=2)(x), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("groups", [2, 3])
@pytest.mark.parametrize("parity", [False, True])
def test_group_thresholds_remove_their_share_of_the_gap_and_at_1_match_fairlearn(parity, groups):
    x, y, s = (part.numpy() for part in Planted(30_000, groups=groups).splits.train.batch(slice(None)))
    x = x.astype(float)
    model = LogisticRegression().fit(x, y)
    scores = model.predict_proba(x)[:, 1]

    def gap_and_accuracy(decisions):
        rates = [gap_rates(y[s == group], decisions[s == group], parity) for group in range(groups)]
        return np.ptp(rates, axis=0).sum(), (decisions == y).mean()

    def decisions_at(strength):
        thresholds, chances = fit_thresholds(
            scores, y, s, Planted(groups=groups).description, strength, parity
        )
        return ((scores[:, None] > thresholds[s]) * chances[s]).sum(1) > np.random.default_rng(0).random(
            len(s)
        )

    plain, half, whole = (gap_and_accuracy(decisions_at(strength)) for strength in (0, 0.5, 1))
    assert (half[0], whole[0]) == pytest.approx((gap_and_accuracy(scores > 0.5)[0] / 2, 0), abs=0.03)
    assert half[1] > (plain[1] + whole[1]) / 2
    constraint = "demographic_parity" if parity else "equalized_odds"
    theirs = ThresholdOptimizer(
        estimator=model, constraints=constraint, predict_method="predict_proba", prefit=True
    )
    decisions = theirs.fit(x, y, sensitive_features=s).predict(x, sensitive_features=s, random_state=0)
    assert whole[1] == pytest.approx((decisions == y).mean(), abs=0.005)


@pytest.mark.parametrize("labels", [[0, 1], [0, 2], [0, 1, 3]])
def test_trees_as_tensors_give_scikit_learns_probabilities(labels):
    x, y, _ = (part.numpy() for part in Planted(2000, classes=len(labels)).splits.train.batch(slice(None)))
    x, y = x.round(1), np.array(labels)[y]
    model, trees = boosted_trees(0, y).fit(x, y), Trees()
    trees.hold(np.eye(6), list(logit_trees(model, range(4), 4)))
    between = np.concatenate([x, (x[1:] + x[:-1]) / 2])
    found = trees(torch.from_numpy(between)).softmax(1)[:, labels]
    np.testing.assert_allclose(found, model.predict_proba(between), atol=1e-5)
