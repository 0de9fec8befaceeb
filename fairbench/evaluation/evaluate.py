"""Evaluation as plain functions of arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler

from fairbench.catalog.metrics import EVEN
from fairbench.data.description import Description
from fairbench.errors import FairbenchError
from fairbench.evaluation.applying import classify
from fairbench.evaluation.attackers import LOOKUP, auc, combined, fit_attackers
from fairbench.evaluation.classifier import fit_cnn, fit_mlp
from fairbench.evaluation.counts import (
    count_metrics,
    count_rows,
    dependence,
    noise_floor,
    noise_floor_of_units,
    status,
    weighted_accuracies,
)
from fairbench.nn.readout import Readout


@dataclass(frozen=True)
class Codes:
    z: np.ndarray
    """Vectors, or uint8 images of shape (rows, H, W, channels)."""
    y: np.ndarray
    s: np.ndarray
    units: np.ndarray | None = None
    """A number that the rows of one unit share."""
    weights: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray | slice) -> "Codes":
        parts = (self.z, self.y, self.s, self.units, self.weights)
        return Codes(*(None if part is None else part[rows] for part in parts))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Scored:
    """One split's metrics, and the class scores of each of its rows."""

    metrics: dict[str, Any]
    scores: np.ndarray
    probe: Readout | None = None
    """The classifier that gave them, unless the method is its own."""


def defined(values: dict[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in values.items()}


def score_predictions(scores: np.ndarray, rows: Codes, data: Description) -> Scored:
    """Every metric of a classifier on these rows. One that is undefined there is None."""
    cells = np.stack([rows.s, rows.y, data.decide(scores)])
    counts = count_rows(cells, (data.groups, data.classes, data.classes), rows.weights)
    found = count_metrics(counts) | (
        {} if data.threshold == EVEN else weighted_accuracies(counts, data.threshold)
    )
    values = {name: float(value) for name, value in found.items()}
    if rows.units is None and rows.weights is None:
        floor = noise_floor(counts)
    else:
        units = np.arange(len(scores)) if rows.units is None else rows.units
        floor = noise_floor_of_units(counts, cells, units, rows.weights)
    values["noise_floor"], values["noise_floor_95"] = floor
    values["auc"], values["nmi"] = auc(rows.y, scores, rows.weights), dependence(counts)
    # A single objective for hosted sweeps. A constant gets 1 / classes, the same as a coin.
    values["score"] = values["balanced_acc"] - values["eod"] / 2
    return Scored({"status": status(counts), **defined(values), "counts": counts.round(4).tolist()}, scores)


def standardiser(z: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    return np.asarray if z.ndim == 4 else StandardScaler().fit(z).transform


def fit_probe(
    z: np.ndarray, y: np.ndarray, classes: int, layers: int, seed: int, weights: np.ndarray | None = None
) -> Readout:
    """It reads representations as they are, and standardises them itself."""
    if z.ndim == 4:
        return fit_cnn(z, y, classes=classes, seed=seed, weights=weights)
    scaler = StandardScaler().fit(z)
    probe = fit_mlp(scaler.transform(z), y, classes=classes, layers=layers, seed=seed, weights=weights)
    probe.centre, probe.scale = (torch.from_numpy(part).float() for part in (scaler.mean_, scaler.scale_))
    return probe


def accuracy(probe: Readout, rows: Codes) -> float:
    return float(np.average(classify(probe, rows.z).argmax(1) == rows.y, weights=rows.weights))


def transfer(splits: list[Codes], layers: int, seed: int) -> list[dict[str, float | None]]:
    """Train a probe for a further label on the first split, and score the others. A `y` of -1 is none."""
    classes = max(int(rows.y.max()) for rows in splits) + 1
    train, *scored = (rows[rows.y >= 0] for rows in splits)
    if len(train.y) < 2 or any(len(rows.y) == 0 for rows in scored):
        return [{"acc": None, "majority_acc": None} for _ in scored]
    probe = fit_probe(train.z, train.y.astype(np.int64), classes, layers, seed, train.weights)
    shares = (np.bincount(rows.y, rows.weights) for rows in scored)
    return [
        {"acc": accuracy(probe, rows), "majority_acc": float(own.max() / own.sum())}
        for rows, own in zip(scored, shares, strict=True)
    ]


def leakages(
    train: Codes, splits: dict[str, Codes], *, groups: int, seed: int, biased: bool = False
) -> dict[str, dict[str, Any]]:
    """Train the attackers, pick the strongest on `val`, and score it on each of the `splits`."""
    standardised, val = standardiser(train.z), splits["val"]
    known, picking = (val[::2], val[1::2]) if biased else (train, val)
    attackers = fit_attackers(standardised(known.z), known.s, groups=groups, seed=seed, weights=known.weights)
    z = standardised(picking.z)
    strength = {name: auc(picking.s, attacker(z), picking.weights) for name, attacker in attackers.items()}
    strongest = max(attackers, key=strength.__getitem__)
    learner = max((name for name in attackers if name != LOOKUP), key=strength.__getitem__)

    def scored(rows: Codes) -> dict[str, Any]:
        z = standardised(rows.z)
        guesses = {name: attackers[name](z) for name in (learner, LOOKUP)}
        guessed, joint = (
            replace(rows, z=guesses[strongest]),
            combined(guesses[learner], guesses[LOOKUP], known.s),
        )
        within = (guessed[rows.y == label] for label in np.unique(rows.y))
        found = {
            "leakage": auc(rows.s, guessed.z, rows.weights),
            "leakage_within_y": float(np.mean([auc(own.s, own.z, own.weights) for own in within])),
            "leakage_combined": auc(rows.s, joint, rows.weights),
        }
        return {**defined(found), "attacker": strongest}

    return {name: scored(rows) for name, rows in (splits | {"val": picking}).items()}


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
    threshold: float = EVEN,
    attacked: bool = True,
) -> dict[str, Scored]:
    """Train the probe and the attackers, then score `val` and, if given, `test`.

    Args:
        layers: The probe's depth. At 1 it is logistic regression, and `mlp_acc` adds an MLP's accuracy.
        weights: Of the probe's training rows, on top of their own.
        biased: The training rows tie s to y on purpose, so an attacker trained on them could read y in
            place of s. Attackers then learn on half of `val`, and the other half picks among them.
    """
    splits = {"val": val} if test is None else {"val": val, "test": test}
    if not all(np.isfinite(codes.z).all() for codes in (train, *splits.values())):
        raise FairbenchError("The representations hold NaN or infinite values, so training has diverged.")
    if train.weights is not None:
        weights = train.weights if weights is None else weights * train.weights
    probe = fit_probe(train.z, train.y, classes, layers, seed, weights)
    deeper = fit_probe(train.z, train.y, classes, 2, seed, weights) if layers == 1 else None

    leaks = leakages(train, splits, groups=groups, seed=seed, biased=biased) if attacked else {}
    results, data = {}, Description(classes, groups, threshold=threshold)
    for name, codes in splits.items():
        results[name] = replace(score_predictions(classify(probe, codes.z), codes, data), probe=probe)
        if deeper:
            results[name].metrics["mlp_acc"] = accuracy(deeper, codes)
        results[name].metrics.update(leaks.get(name, {}))
    return results
