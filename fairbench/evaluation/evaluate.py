"""Evaluation as plain functions of arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler

from fairbench.errors import FairbenchError
from fairbench.evaluation.attackers import LOOKUP, auc, combined, fit_attackers
from fairbench.evaluation.classifier import Classifier, fit_cnn, fit_mlp
from fairbench.evaluation.counts import dependence, noise_floor, noise_floor_of_units, status
from fairbench.evaluation.metric import FairnessMetric


@dataclass(frozen=True)
class Codes:
    z: np.ndarray
    """Vectors, or uint8 images of shape (rows, H, W, channels)."""
    y: np.ndarray
    s: np.ndarray
    units: np.ndarray | None = None
    """A number that the rows of one unit share."""


@dataclass(frozen=True)
class Scored:
    """One split's metrics, and the class scores of each of its rows."""

    metrics: dict[str, Any]
    scores: np.ndarray


def defined(values: dict[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in values.items()}


def score_predictions(
    scores: np.ndarray, y: np.ndarray, s: np.ndarray, groups: int, units: np.ndarray | None = None
) -> Scored:
    """Every metric of a classifier. One that is undefined on these rows is None."""
    metric = FairnessMetric(scores.shape[1], groups, sync_on_compute=False)
    metric.update(*map(torch.from_numpy, (scores.argmax(1), y, s)))
    values = {name: value.item() for name, value in metric.compute().items()}
    counts = metric.counts.numpy()
    cells = np.stack([s, y, scores.argmax(1)])
    floor = noise_floor(counts) if units is None else noise_floor_of_units(counts, cells, units)
    values["noise_floor"], values["noise_floor_95"] = floor
    values["auc"], values["nmi"] = auc(y, scores), dependence(counts)
    # A single objective for hosted sweeps. A constant gets 1 / classes, the same as a coin.
    values["score"] = values["balanced_acc"] - values["eod"] / 2
    return Scored({"status": status(counts), **defined(values), "counts": counts.tolist()}, scores)


def standardiser(z: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    return np.asarray if z.ndim == 4 else StandardScaler().fit(z).transform


def fit_probe(
    z: np.ndarray, y: np.ndarray, classes: int, layers: int, seed: int, weights: np.ndarray | None = None
) -> Classifier:
    if z.ndim == 4:
        return fit_cnn(z, y, classes=classes, seed=seed)
    return fit_mlp(z, y, classes=classes, layers=layers, seed=seed, weights=weights)


def transfer(
    codes: list[np.ndarray], labels: list[np.ndarray], layers: int, seed: int
) -> list[dict[str, float | None]]:
    """Train a probe for a further label on the first split, and score the others. A label of -1 is none."""
    classes, standardised = max(int(y.max()) for y in labels) + 1, standardiser(codes[0])
    (z, y), *scored = (
        (standardised(z)[y >= 0], y[y >= 0].astype(np.int64)) for z, y in zip(codes, labels, strict=True)
    )
    if len(y) < 2 or any(len(truth) == 0 for _, truth in scored):
        return [{"acc": None, "majority_acc": None} for _ in scored]
    probe = fit_probe(z, y, classes, layers, seed)
    return [
        {"acc": float((probe(z).argmax(1) == y).mean()), "majority_acc": float(np.bincount(y).max() / len(y))}
        for z, y in scored
    ]


def evaluate_codes(
    train: Codes,
    val: Codes,
    test: Codes | None = None,
    *,
    classes: int,
    groups: int,
    layers: int = 2,
    seed: int = 0,
    weights: np.ndarray | None = None,
    biased: bool = False,
) -> dict[str, Scored]:
    """Train the probe and the attackers, then score `val` and, if given, `test`.

    Args:
        layers: The probe's depth. At 1 it is logistic regression, and `mlp_acc` adds an MLP's accuracy.
        weights: Of the probe's training rows.
        biased: The training rows tie s to y on purpose, so an attacker trained on them could read y in
            place of s. Attackers then learn on half of `val`, and the other half picks among them.
    """
    splits = {"val": val} if test is None else {"val": val, "test": test}
    if not all(np.isfinite(codes.z).all() for codes in (train, *splits.values())):
        raise FairbenchError("The representations hold NaN or infinite values, so training has diverged.")
    standardised = standardiser(train.z)
    train_z, val_z = standardised(train.z), standardised(val.z)
    probe = fit_probe(train_z, train.y, classes, layers, seed, weights)
    if layers == 1:
        deeper = fit_mlp(train_z, train.y, classes=classes, layers=2, seed=seed, weights=weights)

    unseen = slice(1, None, 2) if biased else slice(None)
    known = (val_z[::2], val.s[::2]) if biased else (train_z, train.s)
    attackers = fit_attackers(*known, groups=groups, seed=seed)
    strength = {name: auc(val.s[unseen], attacker(val_z[unseen])) for name, attacker in attackers.items()}
    strongest = max(attackers, key=strength.__getitem__)
    learner = max((name for name in attackers if name != LOOKUP), key=strength.__getitem__)

    results = {}
    for name, codes in splits.items():
        z = standardised(codes.z)
        results[name] = score_predictions(probe(z), codes.y, codes.s, groups, codes.units)
        if layers == 1:
            results[name].metrics["mlp_acc"] = float((deeper(z).argmax(1) == codes.y).mean())
        rows = unseen if name == "val" else slice(None)
        y, s = codes.y[rows], codes.s[rows]
        guesses = {name: attackers[name](z[rows]) for name in (learner, LOOKUP)}
        within = np.mean([auc(s[y == label], guesses[strongest][y == label]) for label in np.unique(y)])
        leakage = defined(
            {
                "leakage": auc(s, guesses[strongest]),
                "leakage_within_y": float(within),
                "leakage_combined": auc(s, combined(guesses[learner], guesses[LOOKUP], known[1])),
            }
        )
        results[name].metrics.update(leakage, attacker=strongest)
    return results
