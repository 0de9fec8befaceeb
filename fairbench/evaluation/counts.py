"""Metrics as functions of counts by (group, class, prediction).

Plain numpy, so that reports can use them. Leading axes are kept, and an undefined value is NaN.
"""

import math

import numpy as np
from scipy.special import entr

COLLAPSE = 0.1
"""A classifier has collapsed if it leaves its favourite class less than this share as often as it should."""


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def count_metrics(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Accuracy and the gaps between groups, from `counts` of shape (..., groups, classes, classes).

    A gap is the highest group's rate minus the lowest's. With more than two classes, each is taken against
    the rest and the worst is reported. `eod` is the TPR gap plus the FPR gap of that one class.
    """
    hits = np.diagonal(counts, axis1=-2, axis2=-1)
    labelled, predicted = counts.sum(-1), counts.sum(-2)
    group_rows = labelled.sum(-1, keepdims=True)
    recall = ratio(hits, labelled)
    positive = slice(1, None) if counts.shape[-1] == 2 else slice(None)

    def gap(rates: np.ndarray) -> np.ndarray:
        return np.ptp(rates, axis=-2)[..., positive]

    tpr, fpr = gap(recall), gap(ratio(predicted - hits, group_rows - labelled))
    worst = (tpr + fpr).argmax(-1, keepdims=True)
    tpr, fpr = (np.take_along_axis(gaps, worst, -1)[..., 0] for gaps in (tpr, fpr))
    rows = counts.sum((-3, -2, -1))
    return {
        "acc": ratio(hits.sum((-2, -1)), rows),
        "eod": tpr + fpr,
        "dp": gap(ratio(predicted, group_rows)).max(-1),
        "tpr_gap": tpr,
        "fpr_gap": fpr,
        "balanced_acc": ratio(hits.sum(-2), labelled.sum(-2)).mean(-1),
        "worst_group_acc": recall.min((-2, -1)),
        "majority_acc": ratio(labelled.sum(-2).max(-1), rows),
    }


def weighted_accuracies(counts: np.ndarray, threshold: float) -> dict[str, np.ndarray]:
    """A positive row weighs 1 - threshold and a negative one the threshold, so deciding there is best."""
    metrics = count_metrics(counts * np.array([[threshold], [1 - threshold]]))
    return {f"weighted_{name}": metrics[name] for name in ("acc", "majority_acc")}


def count_rows(cells: np.ndarray, shape: tuple[int, ...], weights: np.ndarray | None) -> np.ndarray:
    """From each row's group, class and prediction, of shape (3, rows)."""
    return np.bincount(np.ravel_multi_index(tuple(cells), shape), weights, math.prod(shape)).reshape(shape)


def dependence(counts: np.ndarray) -> float:
    """The mutual information of prediction and s, over the mean of their entropies: from 0 to 1."""
    joint = counts.sum(1) / counts.sum()
    of_s, of_prediction, of_both = (entr(p).sum() for p in (joint.sum(1), joint.sum(0), joint))
    return float(ratio(2 * np.maximum(0, of_s + of_prediction - of_both), of_s + of_prediction))


def noise_floor(counts: np.ndarray, draws: int = 2000) -> tuple[float, float]:
    """The chance level: the mean and the 95th percentile of `eod` when s is shuffled within each class.

    That is what a perfectly fair classifier with the same errors would show on these rows.
    """
    if not counts.sum(-1).all():
        return math.nan, math.nan
    draws = min(draws, 20_000_000 // counts.size)
    generator = np.random.default_rng(0)
    shuffled = np.zeros((draws, *counts.shape), np.int64)
    for label in range(counts.shape[1]):
        left = np.tile(counts[:, label].sum(0), (draws, 1))
        for group, size in enumerate(counts[:, label].sum(1)):
            # Deal this group its rows from those left, one predicted class after another.
            wanted, others = np.full(draws, size), left.sum(1)
            for prediction in range(counts.shape[2]):
                others = others - left[:, prediction]
                dealt = generator.hypergeometric(left[:, prediction], others, wanted)
                shuffled[:, group, label, prediction] = dealt
                wanted = wanted - dealt
            left = left - shuffled[:, group, label]
    return floor_of(shuffled)


def noise_floor_of_units(
    counts: np.ndarray, cells: np.ndarray, units: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """As `noise_floor`, but the rows of one unit, class and group change their group together.

    Args:
        cells: Each row's group, class and prediction, of shape (3, rows).
    """
    if not counts.sum(-1).all():
        return math.nan, math.nan
    s, y, prediction = cells
    blocks, block_of_row = np.unique(np.stack([y, s, units]), axis=1, return_inverse=True)
    classes = np.split(blocks[1], np.flatnonzero(np.diff(blocks[0])) + 1)
    generator, shuffled = np.random.default_rng(0), []
    for _ in range(int(np.clip(10_000_000 // max(len(y), counts.size), 40, 2000))):
        groups = np.concatenate([generator.permutation(own) for own in classes])[block_of_row.ravel()]
        shuffled.append(count_rows(np.stack([groups, y, prediction]), counts.shape, weights))
    return floor_of(np.array(shuffled))


def floor_of(shuffled: np.ndarray) -> tuple[float, float]:
    eod = count_metrics(shuffled)["eod"]
    return float(eod.mean()), float(np.quantile(eod, 0.95))


def status(counts: np.ndarray) -> str:
    """`ok`, or why these metrics must not be taken at face value."""
    rows = counts.sum()
    if rows - counts.sum((0, 1)).max() < COLLAPSE * (rows - counts.sum((0, 2)).max()):
        return "collapsed"
    if empty := np.argwhere(counts.sum(-1) == 0).tolist():
        return "undefined: no row has s={} and y={}".format(*empty[0])
    return "ok"
