"""Fresh classifiers that try to read s from a representation."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch.nn.functional import adaptive_avg_pool2d

from fairbench.data.split import as_input
from fairbench.evaluation.applying import classify
from fairbench.evaluation.classifier import Classifier, fit_cnn, fit_mlp
from fairbench.machine import release_memory

LOOKUP = "lookup"
FEW_VALUES, ROWS_A_VALUE = 64, 100
MANY_VALUES = 2**22
"""scikit-learn's copies of more are too large for the holes that training has left in the heap."""


def auc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The area under the ROC curve: a mean of one against the rest, over the labels that occur."""
    present = np.unique(labels)
    if len(present) < 2:
        return float("nan")
    ranked = present[1:] if scores.shape[1] == 2 else present
    return float(
        np.mean([roc_auc_score(labels == label, scores[:, label], sample_weight=weights) for label in ranked])
    )


def thumbnails(images: np.ndarray) -> np.ndarray:
    parts = torch.from_numpy(images).split(1024)
    return torch.cat([adaptive_avg_pool2d(as_input(part), 3).flatten(1) for part in parts]).numpy()


def on_thumbnails(attacker: Classifier, images: np.ndarray) -> np.ndarray:
    return attacker(thumbnails(images))


def fit_lookup(z: np.ndarray, s: np.ndarray, groups: int) -> Classifier:
    """The shares of the groups among the known rows with the same representation, or else among all.

    Equal rows get equal representations, so no noise hides a row that has been seen before. They are matched
    by three random projections on a fine grid, since their last bits depend on the batch.
    """
    generator = np.random.default_rng(0)
    projection = generator.normal(0, 1000 / z.shape[1] ** 0.5, (z.shape[1], 3)).astype(np.float32)
    mixer = generator.integers(2**62, size=3)

    def keys(codes: np.ndarray) -> np.ndarray:
        return np.rint(codes @ projection).astype(np.int64) @ mixer

    places, known = pd.factorize(keys(z))
    # One more row, which counts nothing, for the index -1 of an unseen row.
    counts = csr_array((np.ones(len(s)), (places, s)), (len(known) + 1, groups))
    index, shares = pd.Index(known), np.bincount(s, minlength=groups) / len(s)

    def look_up(codes: np.ndarray) -> np.ndarray:
        seen = counts[index.get_indexer(keys(codes))].toarray() + shares
        return seen / seen.sum(1, keepdims=True)

    return look_up


def combined(learnt: np.ndarray, looked_up: np.ndarray, s: np.ndarray) -> np.ndarray:
    """A classifier's probabilities, with the odds moved by what the lookup adds to the base rates of `s`."""
    joint = learnt * looked_up / np.bincount(s, minlength=learnt.shape[1]).clip(1) + 1e-30
    return joint / joint.sum(1, keepdims=True)


def has_few_values(z: np.ndarray) -> bool:
    """So few for its rows that the lookup knows all that another attacker could learn."""
    most = min(FEW_VALUES, len(z) // ROWS_A_VALUE)
    return len(pd.unique(z[:, 0])) <= most and len(pd.DataFrame(z).drop_duplicates()) <= most


def fit_attackers(
    z: np.ndarray, s: np.ndarray, *, groups: int, seed: int, weights: np.ndarray | None = None
) -> dict[str, Classifier]:
    """A linear model, an MLP, boosted trees and a lookup. On images they read thumbnails, beside a CNN."""
    if z.ndim == 4:
        small = fit_attackers(thumbnails(z), s, groups=groups, seed=seed, weights=weights)
        return {name: partial(on_thumbnails, attacker) for name, attacker in small.items()} | {
            "cnn": partial(classify, fit_cnn(z, s, classes=groups, seed=seed, weights=weights))
        }

    def fitted(model: Any) -> Classifier:
        if z.size > MANY_VALUES:
            release_memory()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(z, s, weights)
        # A column for every group, including any that these rows lack.
        return lambda codes: model.predict_proba(codes) @ np.eye(groups)[model.classes_]

    # Early stopping holds out a tenth of each group, which a tiny group cannot spare.
    can_stop = bool(np.unique(s, return_counts=True)[1].min() >= 10)
    linear, lookup = fitted(LogisticRegression(max_iter=200)), fit_lookup(z, s, groups)
    if has_few_values(z):
        return {"linear": linear, LOOKUP: lookup}
    return {
        "linear": linear,
        "mlp": partial(classify, fit_mlp(z, s, classes=groups, layers=3, seed=seed, weights=weights)),
        "trees": fitted(HistGradientBoostingClassifier(early_stopping=can_stop, random_state=seed)),
        LOOKUP: lookup,
    }
