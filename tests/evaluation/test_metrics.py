import numpy as np
import pytest
import torch
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from sklearn.metrics import balanced_accuracy_score, normalized_mutual_info_score, roc_auc_score

from fairbench.data.description import Description
from fairbench.evaluation.attackers import auc
from fairbench.evaluation.counts import count_metrics, dependence, noise_floor
from fairbench.evaluation.evaluate import Codes, score_predictions
from fairbench.evaluation.metric import FairnessMetric


def random_case(seed, classes, groups, rows=900):
    generator = np.random.default_rng(seed)
    y, s = generator.integers(classes, size=rows), generator.integers(groups, size=rows)
    right = generator.random(rows) < generator.uniform(0.3, 0.9, groups)[s]
    return np.where(right, y, generator.integers(classes, size=rows)), y, s


def scored(prediction, y, s, classes=2, groups=2, **more):
    rows = Codes(np.eye(classes)[prediction], np.array(y), np.array(s), **more)
    return score_predictions(rows.z, rows, Description(classes, groups)).metrics


@pytest.mark.parametrize(
    ("seed", "classes", "groups"), [(0, 2, 2), (1, 2, 2), (2, 2, 4), (3, 3, 2), (4, 4, 3)]
)
def test_metrics_agree_with_fairlearn(seed, classes, groups):
    prediction, y, s = random_case(seed, classes, groups)
    rates = {"dp": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate}
    gaps = [
        MetricFrame(
            metrics=rates, y_true=1 * (y == c), y_pred=1 * (prediction == c), sensitive_features=s
        ).difference()
        for c in ([1] if classes == 2 else range(classes))
    ]
    worst = max(gaps, key=lambda gap: gap["tpr"] + gap["fpr"])
    ours = scored(prediction, y, s, classes, groups)
    assert ours["acc"] == pytest.approx(np.mean(prediction == y))
    assert ours["balanced_acc"] == pytest.approx(balanced_accuracy_score(y, prediction))
    assert ours["dp"] == pytest.approx(max(gap["dp"] for gap in gaps))
    assert (ours["tpr_gap"], ours["fpr_gap"]) == pytest.approx((worst["tpr"], worst["fpr"]))
    assert ours["eod"] == pytest.approx(worst["tpr"] + worst["fpr"])


def test_any_batching_gives_the_same_result_even_when_batches_lack_a_group():
    prediction, y, s = map(torch.from_numpy, random_case(0, 3, 3))
    whole, batched = FairnessMetric(3, 3), FairnessMetric(3, 3)
    whole.update(prediction, y, s)
    for rows in s.argsort(descending=True).split(7):
        batched.update(prediction[rows], y[rows], s[rows])
    assert batched.compute() == whole.compute()


def test_opposite_gaps_do_not_cancel():
    counts = np.array([[[9, 1], [1, 9]], [[7, 3], [3, 7]]])
    assert count_metrics(counts)["eod"] == pytest.approx(0.4)


def test_an_empty_cell_is_undefined_and_named():
    metrics = scored([0, 1, 0, 1], y=[0, 1, 0, 0], s=[0, 0, 1, 1])
    assert metrics["eod"] is None
    assert metrics["status"] == "undefined: no row has s=1 and y=1"
    assert metrics["dp"] == 0


def test_a_nearly_constant_classifier_has_collapsed_and_cannot_win_a_sweep():
    prediction, y, s = random_case(0, 2, 2)
    constant = scored(1 * (np.arange(900) < 5), y, s)
    assert constant["status"] == "collapsed"
    assert scored(prediction, y, s)["status"] == "ok"
    assert scored(np.where(np.arange(900) % 5, y, 1 - y), y, s)["score"] > constant["score"] + 0.2


def test_labels_coded_from_one_are_refused():
    with pytest.raises(ValueError, match="y must be coded from 0 to 1"):
        FairnessMetric().update(torch.tensor([0, 1]), torch.tensor([1, 2]), torch.tensor([0, 1]))


@pytest.mark.parametrize(("classes", "groups"), [(2, 2), (3, 3)])
def test_the_noise_floor_matches_shuffling_the_rows(classes, groups):
    prediction, y, s = random_case(5, classes, groups)
    generator, eods = np.random.default_rng(1), []
    counts = np.array(scored(prediction, y, s, classes, groups)["counts"])
    for _ in range(1000):
        for label in range(classes):
            s[y == label] = generator.permutation(s[y == label])
        shuffled = np.zeros_like(counts)
        np.add.at(shuffled, (s, y, prediction), 1)
        eods.append(count_metrics(shuffled)["eod"])
    assert noise_floor(counts) == pytest.approx((np.mean(eods), np.quantile(eods, 0.95)), rel=0.07)


def test_auc_agrees_with_sklearn():
    generator = np.random.default_rng(0)
    labels, scores = generator.integers(3, size=200), generator.dirichlet([1, 1, 1], 200)
    assert auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores, multi_class="ovr"))
    tied = scores[:, :2].round(1)
    assert auc(labels % 2, tied) == pytest.approx(roc_auc_score(labels % 2, tied[:, 1]))


def test_nmi_agrees_with_scikit_learn():
    prediction, y, s = np.random.default_rng(0).integers(3, size=(3, 200))
    prediction[:80] = s[:80]
    counts = np.zeros((3, 3, 3))
    np.add.at(counts, (s, y, prediction), 1)
    assert dependence(counts) == pytest.approx(normalized_mutual_info_score(s, prediction))


def test_copies_of_a_row_do_not_lower_the_noise_floor():
    s, y, prediction = np.random.default_rng(0).integers(2, size=(3, 200))
    once = scored(prediction, y, s)["noise_floor_95"]
    copies = (prediction.repeat(9), y.repeat(9), s.repeat(9))
    assert scored(*copies)["noise_floor_95"] < once / 2
    assert scored(*copies, units=np.arange(200).repeat(9))["noise_floor_95"] == pytest.approx(once, rel=0.1)


def test_a_weight_counts_as_that_many_rows():
    s, y, prediction, extra = np.random.default_rng(0).integers(2, size=(4, 200))
    copies = 1 + 3 * extra * s
    weighted = scored(prediction, y, s, weights=copies / copies.mean())
    repeated = scored(prediction.repeat(copies), y.repeat(copies), s.repeat(copies))
    for name in ("acc", "eod", "dp", "auc", "nmi", "balanced_acc"):
        assert weighted[name] == pytest.approx(repeated[name])
    assert weighted["noise_floor_95"] > repeated["noise_floor_95"]
