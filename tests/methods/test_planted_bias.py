"""What each fairness term does to a planted bias, and what it fails to do."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks import planted
from benchmarks.measure import RECORDS
from benchmarks.planted import ADVERSARIAL, SMALL
from fairbench import methods
from fairbench.evaluation.probe import Probe
from tests.planted import Planted, train


def readable(z, labels):
    return roc_auc_score(labels, LogisticRegression().fit(z, labels).decision_function(z))


def explained(z, others):
    """The most variance of any one dimension of z that `others` explain."""
    z, others = np.asarray(z), np.asarray(others)
    return max(LinearRegression().fit(others, column).score(others, column) for column in z.T)


def gap(logits, s):
    p = logits.softmax(1)[:, 1]
    return abs(p[s == 0].mean() - p[s == 1].mean())


def s_in_release(method, z, rows):
    return readable(z[method.released], rows.s)


def y_in_z_r(method, z, rows):
    return readable(z["z_r"], rows.y)


def shared_between_blocks(method, z, rows):
    names = ("z_y", "z_r", "z_a")
    return max(explained(z[a], np.hstack([z[b] for b in names if b != a])) for a in names)


def shared_between_dimensions(method, z, rows):
    return max(explained(z["z"][:, [d]], np.delete(z["z"], d, 1)) for d in range(method.latents))


# Terms other than a method's fairness weight: the method, the term's weight and strength, other settings,
# and the measure of the bias.
CASES = {
    "fades bottleneck": (methods.FADES, "beta", 1, {"cmi_weight": 100}, y_in_z_r),
    "fades tc": (methods.FADES, "tc_weight", 30, ADVERSARIAL | {"cmi_weight": 0}, shared_between_blocks),
    "odvae prior": (methods.ODVAE, "prior_weight", 1, {}, s_in_release),
    "fairfactorvae tc": (
        *(methods.FairFactorVAE, "tc_weight", 300, ADVERSARIAL | {"confusion_weight": 0}),
        shared_between_dimensions,
    ),
}
# On large inputs the KL hardly counts. On small ones it removes these biases with no help from the term.
SCALES = {"fairfactorvae tc": 5}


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


# The releases in which the fairness weight hides s from fresh attackers, as docs/results.md reports.
HIDES = dict.fromkeys(("gvae", "fairdisco"), ("mean", "sample")) | dict.fromkeys(
    ("fades", "odvae", "inn"), ()
)


@pytest.mark.parametrize("name", planted.CASES)
def test_the_fairness_weight_hides_s_from_fresh_attackers_where_the_docs_say(name):
    recorded = pd.read_csv(RECORDS / "planted" / "results.csv").query(
        "method == @name and weight == 0 and seed == 0"
    )
    plain, fair = recorded.set_index("release"), planted.attacked(name, planted.CASES[name][1])
    hidden = [run["release"] for run in fair if run["leakage"] < plain.leakage[run["release"]] - 0.2]
    assert tuple(hidden) == HIDES.get(name, ("sample",))
    assert max(run["acc"] for run in fair) > 0.7


def test_the_inn_hides_s_from_a_linear_attacker():
    data, (_, strong, settings, _) = Planted(), planted.CASES["inn"]
    rows = data.splits.train
    kept, hidden = (
        train(methods.INN, data, reversal_weight=w, **SMALL | settings).encode(rows) for w in (0, strong)
    )
    assert readable(hidden, rows.s) < readable(kept, rows.s) - 0.08


def test_lntl_keeps_its_classifier_from_leaning_on_s():
    data = Planted()
    x, _, s = data.splits.train.batch(slice(None))
    settings = SMALL | ADVERSARIAL | {"latents": 2}
    plain, fair = (train(methods.LNTL, data, reversal_weight=w, entropy_weight=w, **settings) for w in (0, 1))
    assert gap(fair.head(fair.code(x)), s) < gap(plain.head(plain.code(x)), s) - 0.08


def probed(kind, **settings):
    probe = Probe(brief=True)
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
    positive = train(methods.FairLearn, data).scores(rows).argmax(1)
    assert max(abs(positive[rows.s == group].mean() - positive.mean()) for group in (0, 1)) == pytest.approx(
        0.1, abs=0.04
    )


def test_group_thresholds_close_the_gaps_of_boosted_trees():
    data = Planted(6001)
    eod = []
    for kind in (methods.Boosting, methods.ThresholdedBoosting):
        prediction = train(kind, data).scores(data.splits.val).argmax(1)
        y, s = data.splits.val.y.numpy(), data.splits.val.s.numpy()
        eod.append(
            sum(abs(np.diff([prediction[(y == c) & (s == g)].mean() for g in (0, 1)])) for c in (0, 1))
        )
    assert eod[1] < eod[0] - 0.2
