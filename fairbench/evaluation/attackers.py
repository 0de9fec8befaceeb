"""Fresh classifiers that try to read s from a code."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import adaptive_avg_pool2d

from fairbench.data.split import as_input
from fairbench.evaluation.classifier import Classifier, fit_cnn, fit_mlp


def auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """The area under the ROC curve: a mean of one against the rest, over the labels that occur."""
    present = np.unique(labels)
    if len(present) < 2:
        return float("nan")
    areas = []
    for label in present[1:] if scores.shape[1] == 2 else present:
        ranks = rankdata(scores[:, label].astype(np.float64))[labels == label]
        areas.append((ranks.mean() - (len(ranks) + 1) / 2) / (len(labels) - len(ranks)))
    return float(np.mean(areas))


def thumbnails(images: np.ndarray) -> np.ndarray:
    parts = torch.from_numpy(images).split(1024)
    return torch.cat([adaptive_avg_pool2d(as_input(part), 3).flatten(1) for part in parts]).numpy()


def on_thumbnails(attacker: Classifier, images: np.ndarray) -> np.ndarray:
    return attacker(thumbnails(images))


def fit_attackers(z: np.ndarray, s: np.ndarray, *, groups: int, seed: int) -> dict[str, Classifier]:
    """A linear model, an MLP and boosted trees. On images they read thumbnails, and a CNN joins them."""
    if z.ndim == 4:
        small = fit_attackers(thumbnails(z), s, groups=groups, seed=seed)
        return {name: partial(on_thumbnails, attacker) for name, attacker in small.items()} | {
            "cnn": fit_cnn(z, s, classes=groups, seed=seed)
        }

    def fitted(model: Any) -> Classifier:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(z, s)
        # A column for every group, including any that these rows lack.
        return lambda codes: model.predict_proba(codes) @ np.eye(groups)[model.classes_]

    # Early stopping holds out a tenth of each group, which a tiny group cannot spare.
    can_stop = bool(np.unique(s, return_counts=True)[1].min() >= 10)
    return {
        "linear": fitted(LogisticRegression(max_iter=200)),
        "mlp": fit_mlp(z, s, classes=groups, layers=3, seed=seed),
        "trees": fitted(HistGradientBoostingClassifier(early_stopping=can_stop, random_state=seed)),
    }
